import numpy as np
import pytest

from wayfix import Cloud, InputError


def test_a_cloud_does_not_change_under_its_holder():
    points = np.ones((4, 3), np.float32)
    cloud = Cloud(points, time=3.0, times=[-0.01, 0, 0.02, 0.09], mount=np.eye(4))
    points[:] = 0
    assert cloud.points.min() == 1 and not cloud.points.flags.writeable
    assert cloud.duration == pytest.approx(0.09) and cloud.mount.qw == 1


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"points": np.ones((3, 4))}, r"\(n, 3\)"),
        ({"points": "abc"}, "numbers"),
        ({"time": np.nan}, "finite"),
        ({"times": [0.0]}, "as the points do"),
        ({"times": [0, 1e8]}, "seconds from the stamp"),
        ({"mount": np.ones((4, 4))}, "mount"),
    ],
)
def test_a_bad_cloud_is_refused_with_the_cause(given, cause):
    with pytest.raises(InputError, match=cause):
        Cloud(**{"points": np.ones((2, 3))} | given)
