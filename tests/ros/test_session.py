"""Messages in and reports out, through the worker's thread, with stand-ins for the publishers and the log."""

import queue
import time
from dataclasses import replace
from itertools import islice
from unittest.mock import Mock

import numpy as np
import pytest

from tests.ros.test_live import GRID, SCENE
from wayfix.formats.bags.writer import BagWriter
from wayfix.formats.messages import typestore
from wayfix.formats.parameters import Parameters
from wayfix.geometry.planar import compose
from wayfix.ros.live import Start
from wayfix.ros.pose_store import PoseStore, digest_of
from wayfix.ros.session import Session
from wayfix.sim.lidar import Lidar, drive


class Wire:
    """Takes the place of a bag, and hands what is written to a session."""

    def __init__(self, session):
        self.session, add = session, session.intake.add_transforms
        self.takers = {"/map": session.on_map, "/scan": session.on_scan, "/tf": add}
        self.takers["/tf_static"] = lambda message: add(message, static=True)

    def add_connection(self, topic, kind, **_):
        return topic, kind

    def write(self, connection, _, data):
        self.takers[connection[0]](typestore("cdr").deserialize_cdr(data, connection[1]))
        self.session.pass_on_scans()


class Run:
    """A session with its robot. `sent` has each transform and each warning."""

    def __init__(self, folder, **settings):
        self.sent, self.store = queue.Queue(), PoseStore(folder / "poses")
        self.outputs = Mock(transform=lambda *fields: self.sent.put(fields))
        settings |= {"base_frame_id": "base_link", "saved_pose_filepath": str(folder / "amcl")}
        self.session = Session(Parameters(settings), self.outputs, Mock(warning=self.sent.put), self.store)
        self.robot, self.session.reporter.active = BagWriter(Wire(self.session), None), True

    def pose_at(self, sample):
        """Send a scan, and wait for its transform."""
        self.robot.add(sample.scan, sample.odometry)
        while True:
            fields = self.sent.get(timeout=300)
            assert fields[:2] == ("map", "odom"), fields  # or it is a warning
            if fields[2][-1] > sample.scan.time + 0.995:
                return compose(fields[3], sample.odometry)

    def close(self):
        self.session.reporter.pause("")
        self.session.close()


def test_a_robot_that_drives_off_before_the_map_comes_keeps_its_start(tmp_path):
    run, samples = Run(tmp_path), list(islice(drive(SCENE.world, SCENE.route), 25))
    run.session.set_start(Start(samples[0].truth))
    for scan, odometry, _ in samples[:-1]:
        run.robot.add(scan, odometry)
    run.robot.add_map(GRID, 0.0)
    np.testing.assert_allclose(run.pose_at(samples[-1]), samples[-1].truth, atol=0.1)
    assert {call.args[0].status for call in run.outputs.health.call_args_list} <= {"tracking"}
    run.close()


@pytest.mark.parametrize(
    ("rate", "update_period", "updates"), [(40, 0.1, 10), (40, 0.0, 40), (20, 0.1, 20), (15, 0.1, 40)]
)
def test_every_scan_of_a_fast_lidar_is_answered_and_some_are_localized(
    tmp_path, rate, update_period, updates
):
    run = Run(tmp_path, update_period=update_period)
    samples = list(islice(drive(SCENE.world, SCENE.route, Lidar(rate=rate)), 40))
    run.robot.add_map(GRID, 0.0)
    run.session.set_start(Start(samples[0].truth))
    for sample in samples:
        np.testing.assert_allclose(run.pose_at(sample), sample.truth, atol=0.1)
        while not run.session._worker.idle:
            time.sleep(0.001)
    assert run.outputs.pose.call_count == updates
    run.close()


def test_the_yaw_of_the_origin_is_ignored_as_in_the_costmap(tmp_path):
    run, sample = Run(tmp_path), next(drive(SCENE.world, SCENE.route))
    run.robot.add_map(replace(GRID, origin=(*GRID.origin[:2], 1.0)), 0.0)
    run.session.set_start(Start(sample.truth))
    np.testing.assert_allclose(run.pose_at(sample), sample.truth, atol=0.1)
    run.close()


def test_the_last_pose_is_kept_for_each_map_and_a_damaged_one_is_named(tmp_path):
    run, samples = Run(tmp_path), list(islice(drive(SCENE.world, SCENE.route), 12))
    run.robot.add_map(GRID, 0.0)
    run.session.set_start(Start(samples[0].truth))
    for sample in samples:
        run.pose_at(sample)
    run.close()
    np.testing.assert_allclose(run.store.read(digest_of(GRID)).pose, samples[-1].truth, atol=0.15)
    assert run.store.read(digest_of(replace(GRID, resolution=0.1))) is None
    (path,) = run.store.folder.glob("*.json")
    path.write_text(path.read_text()[:60])
    run = Run(tmp_path)
    run.robot.add_map(GRID, 0.0)
    assert path.name in run.sent.get(timeout=60)
    run.close()


def test_version_1_of_the_last_pose_opens(tmp_path):
    (tmp_path / "ab.json").write_text(
        '{"version": 1, "map_digest": "ab", "time": 5.5, "pose": [1, 2, 3e-1], '
        '"covariance": [[1, 0, 0], [0, 1, 0], [0, 0, 1e-05]], "odometry": [4, 5, 0.5]}'
    )
    last = PoseStore(tmp_path).read("ab")
    assert (last.time, last.pose, last.odometry, last.covariance[2, 2]) == (
        5.5,
        (1, 2, 0.3),
        (4, 5, 0.5),
        1e-5,
    )
