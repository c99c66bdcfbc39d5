"""Maps, from laps of one room, and landmarks, from laps of one hall."""

from functools import cache, partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.interfaces import Case, each, minor
from wayfix.evaluation.pose_error import associate
from wayfix.formats.landmarks import read_run
from wayfix.formats.landmarks.tables import write_run
from wayfix.landmarks.geometry import sight
from wayfix.landmarks.sensor import BROAD_NOISE, RangeBearing
from wayfix.landmarks.sightings import LandmarkMap
from wayfix.localization.landmarks import LandmarkLocalizer, localize
from wayfix.mapping import landmarks, slam
from wayfix.mapping.known_poses import map_along
from wayfix.sim.landmarks import simulate
from wayfix.sim.lidar import Lidar, Route, Scene, box, drive

SCRATCH = TemporaryDirectory()
ROOM = Scene(box(0, 0, 9, 7), (), Route.through([(-3, -2), (3, -2), (3, 2), (-3, 2)] * 20)).furnished(8, 5)
hall = cache(partial(simulate, 5))


@cache
def lidar_run(scans):
    samples = drive(ROOM.world, ROOM.route, Lidar(beams=450, rate=4), seed=5)
    return list(islice(samples, scans))


def mapping(scans, **settings):
    return partial(slam.build_map, [sample[:2] for sample in lidar_run(scans)], **settings)


def merging(scans):
    log = [sample[:2] for sample in lidar_run(2 * scans)]
    return partial(slam.build_map, log[scans:], log[:scans])


def drawing(scans):
    log, truth = zip(*((sample[:2], sample.truth) for sample in lidar_run(scans)))
    times = np.array([scan.time for scan, _ in log])
    return partial(map_along, log, lambda at: associate(at, times, np.array(truth)), 0.05)


def reading(laps):
    write_run(Path(SCRATCH.name, str(laps)), hall(laps))
    return partial(read_run, Path(SCRATCH.name, str(laps)))


def localizing(laps):
    return partial(localize, hall(laps).landmarks, hall(laps).odometry, hall(laps).sightings)


def mapping_landmarks(laps):
    return partial(landmarks.build_map, hall(laps).odometry, hall(laps).sightings.anonymous())


def live(count, build, method):
    """A robot passes `count` landmarks that look alike, one a second, and sees the nearest six."""
    points = np.column_stack([np.arange(count + 6), np.random.default_rng(5).uniform(2, 6, count + 6)])
    points[::2, 1] *= -1
    views = [np.column_stack(sight((x, 0, 0), points[x : x + 6].T)) for x in range(count)]
    given = [LandmarkMap(points)] if build is LandmarkLocalizer else []

    def run():
        robot = build(*given, (0, 0, 0), method, sensor=RangeBearing(noise=BROAD_NOISE / 100), particles=200)
        for time, view in enumerate(views):
            robot.drive(time, 1.0, 0.0)
            robot.update(time, view)

    return run


def live_by(build, *methods):
    return each(*(partial(live, build=build, method=method) for method in methods))


CASES = [
    Case("`slam.build_map`", 50, "scans", mapping),
    Case("... `update`", 50, "scans", partial(mapping, update=ROOM.world.grid())),
    Case("... two logs", 50, "scans each", merging),
    *minor(
        Case("... `filter_only`", 20, "scans", partial(mapping, filter_only=True)),
        Case("`map_along`", 100, "scans", drawing),
        Case("`read_run`", 2, "laps", reading),
        Case("`landmarks.localize`", 1, "lap", localizing),
        Case("`landmarks.build_map`, no identities", 1, "lap", mapping_landmarks),
        Case(
            "`LandmarkLocalizer`, four methods",
            *(50, "landmarks"),
            live_by(LandmarkLocalizer, "mht", "ekf", "ukf", "particle"),
        ),
        Case(
            "`LandmarkSlam`, both FastSLAMs",
            50,
            "landmarks",
            live_by(landmarks.LandmarkSlam, "fastslam1", "fastslam2"),
        ),
        Case("`LandmarkSlam`, `ekf-slam`", 20, "landmarks", live_by(landmarks.LandmarkSlam, "ekf-slam")),
    ),
]
