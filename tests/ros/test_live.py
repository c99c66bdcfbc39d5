"""The live localizer on a simulated robot, without ROS."""

import gc
import subprocess
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher

from wayfix import InputError
from wayfix.formats.parameters import Parameters
from wayfix.formats.saved_pose import LastPose
from wayfix.geometry.planar import between, compose
from wayfix.odometry.measurements import OdometryReading
from wayfix.ros.live import LiveLocalizer, Start
from wayfix.sim.lidar import Kidnap, Lidar, Route, aisles, building, drive, warehouse

SCENE = warehouse()
GRID = SCENE.world.grid(0.05)


def update(live, sample):
    return live.update(sample.scan, sample.odometry, [OdometryReading(sample.scan.time, sample.odometry)])


def follow(live, samples):
    """The error of each correction that is sent, and NaN where there is none."""
    reports = [(update(live, sample), *sample[1:]) for sample in samples]
    return np.array(
        [
            np.hypot(*between(compose(report.correction, odometry), truth)[:2])
            if report.correction
            else np.nan
            for report, odometry, truth in reports
        ]
    )


@pytest.fixture
def live():
    live = LiveLocalizer(Parameters({}))
    live.set_map(GRID)
    return live


def test_a_kidnapped_robot_gets_no_wrong_transform_and_is_found(live):
    errors = follow(live, islice(drive(SCENE.world, SCENE.route, kidnap=Kidnap(5, 20)), 200))
    assert errors[40:50].max() < 0.1 and errors[-20:].max() < 0.1
    assert (errors > 0.5).sum() <= 2


def test_a_start_that_came_before_the_map_is_moved_on_by_the_odometry():
    live, samples = LiveLocalizer(Parameters({})), list(islice(drive(SCENE.world, SCENE.route), 40))
    live.set_start(Start(samples[0].truth, None, samples[0].odometry))
    assert update(live, samples[1]) is None
    live.set_map(GRID)
    assert follow(live, samples[35:]).max() < 0.1


def test_a_wrong_start_is_answered_and_then_refuted(live):
    samples = list(islice(drive(SCENE.world, SCENE.route), 100))
    live.set_start(Start((20, 6, 2)))
    assert update(live, samples[0]).amcl_pose is not None
    assert follow(live, samples[1:])[-10:].max() < 0.1


def test_new_settings_keep_the_pose(live):
    samples = list(islice(drive(SCENE.world, SCENE.route), 45))
    follow(live, samples[:40])
    live.set_parameters(Parameters({"laser_max_range": 8.0}))
    assert follow(live, samples[40:]).max() < 0.1


def test_among_like_aisles_no_guess_is_published_and_a_start_stands():
    scene, live = aisles(), LiveLocalizer(Parameters({"laser_max_range": 4.0}))
    live.set_map(scene.world.grid(0.05))
    pose = scene.route.at(scene.route.duration / 4)
    samples = list(drive(scene.world, Route([0, 6], [pose, pose])))
    for sample in samples[:10]:
        report = update(live, sample)
        assert (report.correction, report.amcl_pose) == (None, None)
    live.set_start(Start(pose))
    assert follow(live, samples[10:]).max() < 0.3


@pytest.mark.parametrize("pose", [(70, 5, 0), (10, 12, 0)])
def test_a_start_off_the_map_or_in_a_rack_is_refused_and_changes_nothing(live, pose):
    samples = list(islice(drive(SCENE.world, SCENE.route), 20))
    follow(live, samples[:15])
    with pytest.raises(InputError):
        live.set_start(Start(pose))
    assert follow(live, samples[15:]).max() < 0.1


def test_a_new_map_starts_a_search_and_the_same_map_does_not(live):
    follow(live, islice(drive(SCENE.world, SCENE.route), 15))
    first, upstairs = live.localizer, building(3)
    live.set_map(SCENE.world.grid(0.05))
    assert live.localizer is first
    live.set_map(upstairs.world.grid(0.05))
    errors = follow(live, islice(drive(upstairs.world, upstairs.route, start_time=60), 20))
    assert np.nanmax(errors) < 0.1 and errors[-1] < 0.1 and live.localizer.odometry is first.odometry


def test_a_saved_pose_never_outweighs_the_scans(live):
    samples = list(islice(drive(SCENE.world, SCENE.route), 15))
    live.saved = LastPose(live.map_digest, 0.0, (20, 6, 2), np.eye(3) * 1e-6, (0, 0, 0))
    errors = follow(live, samples)
    assert np.nanmax(errors) < 0.1 and errors[-1] < 0.1


def test_always_broadcast_sends_the_best_guess():
    scene, live = aisles(), LiveLocalizer(Parameters({"laser_max_range": 4.0, "always_broadcast": True}))
    live.set_map(scene.world.grid(0.05))
    *_, report = (update(live, sample) for sample in islice(drive(scene.world, scene.route), 5))
    assert report.correction and not report.drivable and live.last is None


def print_kernels_that_warming_up_misses():
    def loaded():
        kernels = [each for each in gc.get_objects() if issubclass(type(each), Dispatcher)]
        return {(kernel.__name__, signature) for kernel in kernels for signature in kernel.signatures}

    samples = list(islice(drive(SCENE.world, SCENE.route, Lidar(sweep_time=0.08), kidnap=Kidnap(5, 20)), 150))
    live = LiveLocalizer(Parameters({}))
    live.warm_up()
    warm = loaded()
    live.set_map(GRID)
    follow(live, samples)
    live.set_start(Start(samples[0].truth))
    follow(live, samples[:5])
    print(*sorted(name for name, _ in loaded() - warm), end="")


def test_no_kernel_is_left_to_compile_while_the_robot_moves():
    """In a new process, where no other test has loaded one."""
    script = "from tests.ros.test_live import *; print_kernels_that_warming_up_misses()"
    root = Path(__file__).parents[2]
    missed = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True, text=True)
    assert (missed.returncode, missed.stdout) == (0, ""), missed.stderr
