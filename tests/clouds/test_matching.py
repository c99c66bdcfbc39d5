import numpy as np
import pytest
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from tests.clouds.scenes import hall, local, seen_at, tunnel
from wayfix import Cloud, InputError
from wayfix.clouds.downsampling import AT_REST, downsample
from wayfix.clouds.flattening import BEAMS, planar_ranges
from wayfix.clouds.map import CloudMap
from wayfix.clouds.registration import COARSE, FINE, register
from wayfix.clouds.scoring import score
from wayfix.clouds.surfels import NORMAL, THICKNESS, nearest, surfels_of
from wayfix.clouds.voxels import centroids
from wayfix.geometry import spatial
from wayfix.geometry.angles import wrap
from wayfix.sim.cloud import CloudLidar, CloudScene, block

PLACE, ANGLES = [0, 1, 3], [2, 4, 5]
PRIOR = np.diag(np.array([0.5, 0.5, 0.1, 0.5, 0.1, 0.1]) ** -2)


def assert_near(pose, truth, metres=0.02, radians=0.003):
    assert np.linalg.norm((pose - truth)[PLACE]) < metres
    assert np.abs(wrap(pose - truth)[ANGLES]).max() < radians


def test_each_cube_keeps_the_mean_of_its_points():
    points = np.random.default_rng(0).uniform(-1, 1, (500, 3)).astype(np.float32)
    cubes = np.floor(points / 0.5)
    expected = [points[(cubes == cube).all(1)].mean(0) for cube in np.unique(cubes, axis=0)]
    assert len(kept := centroids(points, 0.5)) == len(expected)
    assert cKDTree(kept).query(expected)[0].max() < 1e-6


def test_the_nearest_surfel_is_exact_within_half_a_cell():
    rng = np.random.default_rng(0)
    surfels = surfels_of(rng.uniform(-2, 2, (300, 3)).astype(np.float32), 1.0)
    queries = rng.uniform(-2, 2, (200, 3))
    distances, rows = cKDTree(surfels.rows[:, :3]).query(queries)
    with np.errstate(over="ignore"):
        found = np.array([nearest(*surfels, *query) for query in queries.tolist()])
    assert (distances < 0.5).sum() > 100 and (found == rows)[distances < 0.5].all()


def test_a_surfel_has_the_normal_and_thickness_of_its_plane():
    turn = Rotation.from_rotvec([0.4, -0.9, 0.2]).as_matrix()
    points = np.random.default_rng(0).normal(0, (2, 2, 0.01), (3000, 3)) @ turn.T
    rows = surfels_of(points.astype(np.float32), 0.5).rows
    assert np.median(np.abs(rows[:, NORMAL : NORMAL + 3] @ turn[:, 2])) > 0.999
    assert np.median(rows[:, THICKNESS]) ** 0.5 == pytest.approx(0.01, rel=0.15)


def test_a_cloud_on_the_ramp_is_registered_from_half_a_metre_off():
    scene, site = hall()
    cloud, truth = seen_at(scene, 47.0)
    truth = local(site, truth)
    start = truth[None] + (0.4, -0.3, 0.08, 0.2, 0.05, -0.05)
    assert truth[4] < -0.15
    assert_near(register(site.levels, downsample(cloud), start, start, PRIOR, COARSE + FINE)[0][0], truth)


def test_the_sweep_is_solved_for_when_its_velocity_is_unknown():
    scene, site = hall()
    turning = np.abs(np.diff(scene.path[:, 2])).argmax() / 100
    cloud, truth = seen_at(scene, turning, CloudLidar())
    truth = local(site, truth)[None]
    rigid = register(site.levels, downsample(cloud), truth, truth, PRIOR, FINE)[0][0]
    assert abs(wrap(rigid - truth[0])[2]) > 0.006
    unsure = downsample(cloud)._replace(sweep_deviations=(2.0, 1.0))
    assert_near(register(site.levels, unsure, truth, truth, PRIOR, COARSE + FINE)[0][0], truth[0], 0.03)
    twist = spatial.log(spatial.from_matrix(np.linalg.solve(*scene.poses(turning + np.array([0, 0.1])))))
    known = downsample(cloud, tuple(10 * float(entry) for entry in twist))
    assert_near(register(site.levels, known, truth, truth, PRIOR, FINE)[0][0], truth[0])


def test_a_tunnel_tells_nothing_along_itself():
    scene, site = tunnel()
    cloud, truth = seen_at(scene, 10.0)
    start = local(site, truth)[None] + (0.3, 0.1, 0, 0, 0, 0)
    (pose,), (information,), _ = register(site.levels, downsample(cloud), start, start, PRIOR, COARSE + FINE)
    deviations = np.linalg.inv(information + PRIOR).diagonal() ** 0.5
    assert deviations[0] > 0.49 and deviations[1:].max() < 0.01
    assert_near(pose, start[0] - (0, 0.1, 0, 0, 0, 0))


@pytest.mark.parametrize("time", [1.0, 30.0, 47.0, 66.0])
def test_one_cloud_is_found_under_the_deck_on_the_ramp_and_on_top(time):
    scene, site = hall()
    cloud, truth = seen_at(scene, time)
    cloud = downsample(cloud)
    poses = site.search.candidates(cloud, 0)
    poses = register(site.levels, cloud, poses, poses, PRIOR, FINE)[0]
    assert_near(max(poses, key=lambda pose: score(site.levels[0], cloud, pose)), local(site, truth))


def test_a_tilted_map_in_utm_is_levelled_and_keeps_its_accuracy():
    scene, level = hall()
    moved = np.eye(4)
    moved[:3] = np.c_[Rotation.from_euler("ZYX", [1.0, 0.45, 0.25]).as_matrix(), (500_000, 5_400_000, 300)]
    site = CloudMap(
        np.r_[level.points() @ moved[:3, :3].T + moved[:3, 3], [[0, 0, 0], [np.nan, 1, 1], [1, 1, 1]]]
    )
    assert spatial.to_matrix(site.origin)[:3, 2] @ moved[:3, 2] > np.cos(0.01)
    cloud, truth = seen_at(scene, 20.0)
    poses = site.search.candidates(cloud := downsample(cloud), 0)[:1]
    assert_near(register(site.levels, cloud, poses, poses, PRIOR, FINE)[0][0], local(site, moved @ truth))


@pytest.mark.parametrize(("scale", "cause"), [(1e-3, "only"), (1e5, "km from its middle")])
def test_a_map_in_other_units_is_refused(scale, cause):
    with pytest.raises(InputError, match=cause):
        CloudMap(hall()[1].points() * scale)


def test_a_tilted_cloud_is_flattened_to_the_walls_without_floor_or_ceiling():
    walls = [block((x, 0, 1), (0.2, 12, 3)) for x in (-6.1, 6.1)] + [
        block((0, y, 1), (12, 0.2, 3)) for y in (-4.1, 4.1)
    ]
    slabs = [block((0, 0, z), (12, 12, 0.2)) for z in (-0.1, 2.1)]
    room = CloudScene(np.array(walls + slabs), np.empty((0, 15)), np.array([[0, 0, 0, 0, 0.15]] * 2))
    lidar = CloudLidar(32, 900, (-0.6, 0.6), sweep_time=0.0)
    cloud, truth = seen_at(room, 0.0, lidar)
    ranges, (x, y) = planar_ranges(cloud, tuple(truth[2, :3].tolist()), AT_REST, 10**5), cloud.mount[:2]
    angles = np.arange(BEAMS) * 2 * np.pi / BEAMS - np.pi
    off = np.maximum(np.abs(x + ranges * np.cos(angles)) - 6, np.abs(y + ranges * np.sin(angles)) - 4)
    assert (
        np.isfinite(ranges).mean() > 0.95 and np.nanmax(np.abs(off)) < 0.06 and abs(np.nanmean(off)) < 0.005
    )
    assert np.isnan(planar_ranges(Cloud(np.empty((0, 3))), (0.0, 0.0, 1.0), AT_REST, 9)).all()
