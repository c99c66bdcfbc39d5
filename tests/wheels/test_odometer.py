import numpy as np
import pytest

from wayfix.errors import InputError
from wayfix.wheels.odometer import Odometer, as_reading


def jumps(xs):
    odometer = Odometer()
    return [row for row, x in enumerate(xs) if odometer.jumped((float(x), 0.0, 0.0))]


@pytest.mark.parametrize(
    "odometry", [None, (np.nan, 0, 0), (0, np.inf, 0), (0, 0, 1e256), (-1e256, 1e256, 0)]
)
def test_an_absurd_reading_is_none(odometry):
    assert as_reading(odometry) is None


def test_a_reading_of_the_wrong_shape_is_an_error():
    with pytest.raises(InputError, match=r"shape \(2,\)"):
        as_reading((1, 2))


@pytest.mark.parametrize(
    ("xs", "expected"),
    [
        ([9, 9.2, 0, 0.2], [2]),
        ([9, 9.2, 0.15, 0.35], [2]),
        ([9, 9.2, 0, 9.6, 9.8], [2, 3]),
        ([9, 9.2, 4e6, 4e6 + 0.2], [2]),
        ([0, 0, 2, 4], []),
        ([4.1, 2.1, 0.1, -1.9], []),
    ],
    ids=["reset", "reset while driving", "stray zero", "new frame", "leaving zero", "passing zero"],
)
def test_only_faults_are_distrusted(xs, expected):
    assert jumps(xs) == expected
