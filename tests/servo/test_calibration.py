"""Self-calibration, against the simulator's true errors."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

pytest.importorskip("mujoco")

from tests.arm.trained import SEVEN_JOINTS
from tests.servo.test_loop import OnlyTheProtocol, cut_link
from wayfix.arm.moves import pose_change
from wayfix.errors import InputError
from wayfix.formats.calibrations import read_calibration, write_calibration
from wayfix.formats.urdf import read_arm
from wayfix.servo import CalibrationError, Frame, calibrate
from wayfix.servo.outline_fit import JointHistory, OutlineFit
from wayfix.sim.grasp.passes import random_pass
from wayfix.sim.grasp.robot import SimulatedRobot
from wayfix.sim.grasp.workcell import ModelErrors, Workcell, nao_workcell


def robot_with(workcell, degrees, moving=None):
    errors = ModelErrors.random(
        np.radians(degrees), len(workcell.station.ready), np.random.default_rng(degrees)
    )
    return SimulatedRobot(workcell, moving, errors=errors)


@cache
def calibrated_nao():
    return calibrate(robot_with(nao_workcell(), 2), nao_workcell().station)


def check_against_truth(robot, found):
    errors = robot.errors
    camera = pose_change(robot.camera.pose @ errors.camera, found.camera_pose)
    misses = np.concatenate([camera, [found.delay - errors.delay], found.offsets - errors.offsets])
    assert np.abs(misses / found.deviations[: len(misses)]).max() < 3
    assert np.abs(camera[3:]).max() < np.radians(1) and abs(misses[6]) < 0.003
    assert robot.data.time < 15


@pytest.mark.parametrize("urdf, degrees", [(None, 5), (None, 12), (SEVEN_JOINTS, 5)])
def test_it_finds_the_errors_within_its_stated_uncertainty(urdf, degrees):
    workcell = Workcell.around(read_arm(urdf)) if urdf else nao_workcell()
    robot = robot_with(workcell, degrees)
    check_against_truth(robot, calibrate(OnlyTheProtocol(robot), workcell.station))


def test_it_bears_wrong_shapes_a_changing_exposure_and_a_thing_that_rides_past():
    station, rng = nao_workcell().station, np.random.default_rng(0)
    shapes = [replace(shape, radius=shape.radius * rng.uniform(0.8, 1.2)) for shape in station.shapes]
    robot = robot_with(nao_workcell(), 4, random_pass(0, 0.05))

    def flicker(frame):
        return frame and Frame(frame.time, (frame.image * rng.uniform(0.8, 1)).astype(np.uint8))

    check_against_truth(
        robot, calibrate(OnlyTheProtocol(robot, frame=flicker), replace(station, shapes=shapes))
    )


def test_the_fits_jacobian_is_the_derivative_of_its_residuals_on_the_outline():
    robot, rng = robot_with(nao_workcell(), 2), np.random.default_rng(0)
    posture = np.array([0.3, -0.2, -0.6, 0.8, 0.0])
    readings = [replace(robot.read(), q=posture + 0.01 * step) for step in range(20)]
    outlines = rng.uniform(40, 200, (2, 400, 2))
    fit = OutlineFit(
        nao_workcell().station, robot.camera, JointHistory(readings), np.array([0.1, 0.3]), outlines
    )
    residuals, jacobian = fit.outline_residuals(np.zeros(fit.unknowns))
    near, steps = np.abs(residuals) < 1, 1e-6 * np.eye(fit.unknowns)
    differences = np.transpose([fit.outline_residuals(step)[0] - residuals for step in steps]) / 1e-6
    assert near.sum() > 5
    np.testing.assert_allclose(
        jacobian[near], differences[near], rtol=0.05, atol=0.01 * np.abs(jacobian).max()
    )


@pytest.mark.parametrize(
    "faults, cause",
    [
        ({"frame": lambda frame: None}, "0 pictures"),
        ({"frame": lambda frame: frame and Frame(frame.time, 0 * frame.image)}, "nothing moved"),
        ({"frame": lambda frame: frame and Frame(frame.time, frame.image[::-1, ::-1])}, "not found"),
        ({"read": cut_link}, "link is cut"),
    ],
)
def test_a_calibration_that_fails_says_why(faults, cause):
    with pytest.raises(CalibrationError, match=cause):
        calibrate(OnlyTheProtocol(robot_with(nao_workcell(), 2), **faults), nao_workcell().station)


def test_a_saved_calibration_is_read_whole(tmp_path):
    write_calibration(tmp_path / "saved.yaml", calibrated_nao())
    np.testing.assert_equal(vars(read_calibration(tmp_path / "saved.yaml")), vars(calibrated_nao()))


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ("format_version: 1", "format_version: 2", "format version 2"),
        ("delay:", "lag:", "has no delay"),
        ("offsets: [", "offsets: [0, ", "offsets must hold 5"),
        ("0.0, 1.0]", "0.0, 2.0]", "pose"),
    ],
)
def test_an_altered_calibration_is_refused(tmp_path, old, new, cause):
    write_calibration(path := tmp_path / "saved.yaml", calibrated_nao())
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=rf"saved\.yaml.*{cause}"):
        read_calibration(path)
