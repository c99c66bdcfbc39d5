"""Simulated sites, each built once."""

from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from wayfix.clouds.map import CloudMap
from wayfix.geometry.spatial import to_matrix
from wayfix.sim.cloud import CloudLidar, CloudScene, block, path_along, two_levels
from wayfix.sim.lidar import Route

INSTANT = CloudLidar(sweep_time=0.0)


@cache
def hall():
    scene = two_levels()
    return scene, CloudMap(scene.survey(3.0))


@cache
def tunnel():
    walls = [block((0, y, 2), (400, 0.2, 4)) for y in (-2.5, 2.5)]
    slabs = [block((0, 0, z), (400, 5, 0.2)) for z in (-0.1, 4)]
    scene = CloudScene(
        np.array(walls + slabs), np.empty((0, 15)), path_along(Route.through([(-20, 0), (20, 0)], 2))
    )
    return scene, CloudMap(scene.survey())


def seen_at(scene, time, lidar=INSTANT, seed=0):
    """A cloud, and the true pose at its stamp."""
    poses = scene.poses(time + np.arange(lidar.columns) / lidar.columns * lidar.sweep_time)
    blocks = np.concatenate([scene.building, scene.goods])
    return lidar.cloud(blocks, poses, time, np.random.default_rng(seed)), poses[0]


def local(site, pose):
    """A 4 x 4 pose in the map frame as x, y, yaw, z, pitch and roll in the map's own level frame."""
    pose = to_matrix(site.origin.inverse()) @ pose
    yaw, pitch, roll = Rotation.from_matrix(pose[:3, :3]).as_euler("ZYX")
    return np.array([pose[0, 3], pose[1, 3], yaw, pose[2, 3], pitch, roll])
