"""Runs among landmarks, in each layout and as people save them."""

from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat
from scipy.sparse import csc_matrix

from tests.landmarks.runs import flawed
from wayfix.errors import InputError
from wayfix.formats.landmarks import read_robot, read_run
from wayfix.formats.landmarks.robot import RobotModels, describe, write_robot
from wayfix.formats.landmarks.tables import write_run
from wayfix.landmarks.sensor import RangeBearing, SensorErrors
from wayfix.sim.lidar import World, box
from wayfix.sim.lidar.world import pillar
from wayfix.wheels.steering import Steering

CSV = {
    "odometry.csv": "time,speed,turn_rate\n0,1,0.5\n2,1,0.5\n",
    "sightings.csv": "time,range,bearing,id\n1,2.5,0.5,7\n",
}
UTIAS = {
    "Barcodes.dat": "# Subject #    Barcode #\n 1 \t 5 \n 2 \t 14 \n 6 \t 63 \n",
    "Robot2_Odometry.dat": "# Time [s]\n10.0 \t 0.1 \t 0.0\n12.0 \t 0.1 \t 0.0\n",
    "Robot2_Measurement.dat": "10.5 \t 63 \t 2.0 \t 0.1\n10.5 \t 5 \t 1.0 \t 0.2\n11.0 \t 99 \t 1.0 \t 0.2\n",
}


@pytest.fixture
def folder(tmp_path):
    def write(files):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        return tmp_path

    return write


def test_a_run_survives_writing_and_reading(tmp_path):
    run = flawed()
    write_run(tmp_path, run)
    again = read_run(tmp_path)
    np.testing.assert_allclose(again.odometry, run.odometry, atol=1e-6)
    np.testing.assert_allclose(again.sightings.bearings, run.sightings.bearings, atol=1e-6)
    np.testing.assert_allclose(again.landmarks.positions, run.landmarks.positions, atol=1e-6)
    np.testing.assert_array_equal(again.sightings.identities, run.sightings.identities)


def test_a_robot_survives_writing_and_reading(tmp_path):
    robot = RobotModels(sensor=RangeBearing(SensorErrors(depth=0.9)), steering=Steering(2.0, 0.5))
    write_robot(tmp_path / "robot.yaml", robot)
    assert describe(read_robot(tmp_path / "robot.yaml")) == describe(robot)


def test_units_order_and_gaps(folder):
    sightings = (
        "Tag;Bearing (deg);range_cm;time [ms]\n;90;250,0;1500\n7;-45;100,5;500\n7;0;0;600\n7;0;1;9000\n"
    )
    run = read_run(folder(CSV | {"sightings.csv": sightings}))
    assert run.sightings.times.tolist() == [0.5, 1.5]
    assert run.sightings.ranges == pytest.approx([1.005, 2.5])
    assert run.sightings.bearings == pytest.approx([-np.pi / 4, np.pi / 2])
    assert run.sightings.identities.tolist() == [7, -1]
    assert len(run.notes) == 2


def test_a_car_needs_its_wheelbase(folder):
    files = CSV | {"odometry.csv": "time,speed,steering (deg)\n0,2,45\n2,2,45\n"}
    with pytest.raises(InputError, match="wheelbase"):
        read_run(folder(files))
    run = read_run(folder(files | {"robot.yaml": "steering: {wheelbase: 4}"}))
    assert run.odometry[0] == pytest.approx((0, 2, 0.5))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("sightings.csv", "time,range,bearing\n1,2,45\n", r"line 2: .*bearing \(deg\)"),
        ("sightings.csv", "time,range,bearing\n1000,2,0\n", "one clock"),
        ("sightings.csv", "time,range,bearing,id\n1,2,0,door\n", "line 2.*door"),
        ("sightings.csv", "time,bearing\n1,0\n", "headed range"),
        ("odometry.csv", "time,speed,turn_rate\n0,1,0\n9e9,1,0\n", "times in seconds"),
        ("odometry.csv", "time,speed,turn_rate\n0,500,0\n1,500,0\n", "metres and radians"),
        ("landmarks.csv", "id,x,y\n1,0,0\n1,2,2\n", "identity 1"),
        ("robot.yaml", "format_version: 2", "upgrade"),
        ("robot.yaml", "sensor: {dept: 1}", "depth.*dept"),
        ("robot.yaml", "wheels: {speed_scale: 0}", "speed_scale"),
    ],
)
def test_a_bad_file_is_named_with_its_mend(folder, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_run(folder(CSV | {name: text}))


def test_utias_without_truth_or_map(folder):
    run = read_run(folder(UTIAS))
    assert (run.truth, run.landmarks) == (None, None)
    assert run.sightings.identities.tolist() == [6]
    assert len(run.notes) == 2
    with pytest.raises(InputError, match="robots 2: choose"):
        read_run(folder(UTIAS), 3)


def test_isam_text_by_itself(folder):
    step = "ODOMETRY {} {} 0.5 0 0 100 0 0 500 0 500\n".format
    text = step(0, 1) + "LANDMARK 1 2 3 4 1.5 0 1.5\n" + step(1, 3)
    run = read_run(folder({"victoriaPark.txt": text}) / "victoriaPark.txt")
    assert (run.sightings.ranges.tolist(), run.sightings.identities.tolist()) == ([5], [2])
    assert run.sightings.times[0] * run.odometry[0, 1] == pytest.approx(0.5)
    with pytest.raises(InputError, match="line 2"):
        read_run(folder({"victoriaPark.txt": text.replace("LANDMARK 1", "LANDMARK 0")}))


def test_victoria_park_as_recorded_has_its_trees_found_in_the_scans(tmp_path):
    world = World(np.vstack([pillar(8, -6, 0.3), pillar(12, 5, 0.25), box(20, 0, 1, 6)]), (0, 0))
    ranges = world.cast(np.zeros(361), np.zeros(361), np.linspace(-np.pi / 2, np.pi / 2, 361))
    words = np.minimum(100 * ranges, 8183).round().astype(np.uint16) | 0x4000  # with a flag set
    savemat(tmp_path / "aa3_lsr2.mat", {"TLsr": [[1000], [1500]], "LASER": [words, words]})
    with pytest.raises(InputError, match=r"aa3_dr\.mat"):
        read_run(tmp_path)
    savemat(tmp_path / "aa3_dr.mat", {"time": [900, 1200], "speed": [0, 0], "steering": [0, 0]})
    run = read_run(tmp_path)
    assert (run.sightings.times.tolist(), run.robot.sensor.errors.x) == ([1, 1], 3.78)
    assert run.sightings.ranges == pytest.approx([10, 13], abs=0.06)
    assert run.sightings.bearings == pytest.approx(np.arctan2([-6, 5], [8, 12]), abs=0.005)


@pytest.mark.parametrize(
    ("scans", "words", "cut"),
    [
        (2, np.ones((361, 2)), 0),
        (2, csc_matrix(np.ones((2, 361))), 0),
        (0, np.ones((0, 361)), 0),
        (17_000, np.broadcast_to(np.uint8(1), (17_000, 361)), 0),
        (2, np.ones((2, 361)), 12),
    ],
    ids=["transposed", "sparse", "empty", "huge", "damaged"],
)
def test_a_wrong_matlab_file_is_named(tmp_path, scans, words, cut):
    savemat(tmp_path / "aa3_dr.mat", {"time": [0, 1000], "speed": [0, 0], "steering": [0, 0]})
    path = tmp_path / "aa3_lsr2.mat"
    savemat(path, {"TLsr": np.arange(scans), "LASER": words}, do_compression=True)
    content = path.read_bytes()
    path.write_bytes(content[:138] + b"\xff" * cut + content[138 + cut :])
    with pytest.raises(InputError, match=r"aa3_lsr2\.mat is not"):
        read_run(tmp_path)


def test_tables_come_before_the_scans_that_they_were_made_from(folder):
    assert read_run(folder(CSV | {"aa3_lsr2.mat": ""})).sightings.identities.tolist() == [7]


def test_a_run_stored_by_release_0_2_opens_whole():
    run = read_run(Path(__file__).parent / "stored" / "landmarks-1")
    seen, robot = run.sightings, run.robot
    assert run.odometry.tolist() == [[0, 0.5, 0], [1, 0.5, 0.1], [2, 0, 0]]
    rows = np.column_stack([seen.times, seen.ranges, seen.bearings, seen.identities])
    assert rows.tolist() == [[0.5, 3.75, 0, 7], [1.5, 4.6, 0.4, -1]]
    assert run.landmarks.positions.tolist() == [[4, 0], [5, 2]]
    assert run.landmarks.identities.tolist() == [7, -1]
    assert run.truth.poses.tolist() == [[0, 0, 0], [1, 0.025, 0.1]]
    assert robot.wheels.errors == (0.96, 1.08, 0.1, 0.02, 0.003, 0.04, 0.15)
    assert robot.sensor.errors == (0.15, -0.05, 0.03, 1.04, 0.02, 0.9, 0.01, 0.005, -0.02, 0.04, 0.06)
    assert (1000 * robot.wheels.noise).ravel() == pytest.approx(range(1, 16))
    assert (1000 * robot.sensor.noise).ravel() == pytest.approx(range(1, 9))
    assert robot.steering == Steering(2.83, 0.76)
    assert not run.notes
