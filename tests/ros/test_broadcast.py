import numpy as np
import pytest

from tests.ros.closed_loop import TransformBuffer
from wayfix.formats.messages import TRANSFORMS, encode_transforms, links_of, typestore
from wayfix.geometry.spatial import Transform
from wayfix.poses.estimate import NO_GUESS, Estimate
from wayfix.ros.broadcast import PostDating, is_drivable


@pytest.mark.parametrize(
    ("status", "followed", "deviations", "expected"),
    [
        ("tracking", False, (0.01, 0.01), True),
        ("ambiguous", True, (5.0, 0.02), True),
        ("ambiguous", True, (0.9, 0.9), True),
        ("ambiguous", True, (5.0, 1.1), False),
        ("ambiguous", False, (0.01, 0.01), False),
    ],
)
def test_a_followed_place_with_one_known_direction_is_drivable(status, followed, deviations, expected):
    turn = np.array([[0.8, -0.6, 0], [0.6, 0.8, 0], [0, 0, 1]])
    covariance = turn @ np.diag([*np.square(deviations), 0.01]) @ turn.T
    assert is_drivable(Estimate(np.zeros(3), covariance, status, followed=followed), 1.0) == expected
    assert not is_drivable(NO_GUESS, 1.0)


def test_each_jump_takes_effect_at_once_and_a_small_correction_sends_one_stamp():
    post_dating, buffer, counts = PostDating(), TransformBuffer(), []
    for scan in [*range(20), 21, 23]:
        correction = (0.001 * scan if scan < 20 else scan - 18.0, 0.0, 0.0)
        stamps = post_dating.stamps(scan / 10, 1.0, correction, (0.0, 0.0, 0.0))
        counts.append(len(stamps))
        for stamp in stamps:
            buffer.add(stamp, correction)
    assert counts[:-2] == [1] * 20
    assert [buffer.at(time / 100)[0] for time in range(231, 330)] == pytest.approx([5.0] * 99)


@pytest.mark.parametrize("length", range(9))
def test_transforms_are_encoded_as_rosbags_reads_them(length):
    parent, child, pose = "m" * length, "é" + "o" * (2 * length), Transform(1, 2, 3, 0.5, -0.5, 0.5, 0.5)
    data = encode_transforms(parent, child, [1.25, 1.7e9, 3.0], pose)
    links = links_of(typestore("cdr").deserialize_cdr(data, TRANSFORMS))
    assert links == [(parent, child, stamp, pose) for stamp in (1.25, 1.7e9, 3.0)]
