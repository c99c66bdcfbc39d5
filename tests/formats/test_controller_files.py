import numpy as np
import pytest

pytest.importorskip("mujoco")

from tests.arm.trained import stored_controller
from wayfix.arm.network import weight_count
from wayfix.errors import InputError
from wayfix.formats.controllers import read_controller, write_controller


@pytest.fixture
def saved(tmp_path):
    write_controller(tmp_path / "controller.npz", stored_controller())
    return tmp_path / "controller.npz"


def test_a_saved_controller_takes_the_same_steps(saved):
    q, dx = [0.1, 0.3, 0.2, 0.8, 0], [0.01, 0.02, 0]
    assert read_controller(saved).names == stored_controller().names
    np.testing.assert_array_equal(read_controller(saved).step(q, dx), stored_controller().step(q, dx))


def test_the_file_that_0_2_0_wrote_takes_the_step_that_it_took_then():
    step = stored_controller().step([0.1, -0.4, 0.2, 0.8, 0], [0.01, 0.02, -0.01])
    np.testing.assert_allclose(step, [0.024041, 0.156312, -0.012674, -0.123208, -0.017948], atol=1e-5)


def test_version_1_keeps_its_meaning(tmp_path):
    """A change to the network's layout or inputs needs a new version, and a migration from this one."""
    weights = 0.2 * np.sin(np.arange(weight_count(10, 6)) ** 2.0)
    arrays = {"names": ["a", "b"], "limits": [[-1, -1], [1, 2]], "lever": 0.1, "activation": "relu"}
    np.savez(
        tmp_path / "1.npz", format_version=1, effect=weights, position_gain=weights, pose_gain=[], **arrays
    )
    step = read_controller(tmp_path / "1.npz").step([0.3, 0.5], [0.01, 0.02, -0.01])
    np.testing.assert_allclose(step, [-0.042239, 0.123926], rtol=1e-4)


@pytest.mark.parametrize(
    "change, cause",
    [
        ({"format_version": 2}, "format version 2"),
        ({"effect": np.zeros(5)}, "effect must hold"),
        ({"lever": np.nan}, "lever must be positive"),
        ({"names": np.array([{}], object)}, "not a whole controller"),
    ],
)
def test_altered_arrays_are_refused(saved, change, cause):
    with np.load(saved) as file:
        arrays = dict(file)
    np.savez(saved, **arrays | change)
    with pytest.raises(InputError, match=cause):
        read_controller(saved)


def test_a_file_cut_short_is_refused(saved):
    saved.write_bytes(saved.read_bytes()[:5000])
    with pytest.raises(InputError, match="not a whole controller"):
        read_controller(saved)
