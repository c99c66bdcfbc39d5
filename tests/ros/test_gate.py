import numpy as np
import pytest

from wayfix.poses.estimate import Estimate
from wayfix.ros.gate import Gate

STATUS = {"T": "tracking", "a": "ambiguous", "l": "lost", "b": "lost"}


def sent(statuses, speed=0.0, offsets=None, start=None):
    """For each scan, a second apart, whether a correction is sent. A "b" is a blind scan."""
    gate, marks = Gate(hold_time=3.0, hold_distance=1.0), ""
    if start is not None:
        gate.trust((start, 0, 0), (0, 0, 0), 0)
    for time, (status, offset) in enumerate(zip(statuses, offsets or [5] * len(statuses))):
        estimate = Estimate([offset + speed * time, 0, 0], np.eye(3), STATUS[status])
        gate.update(estimate, (speed * time, 0, 0), time, blind=status == "b")
        marks += "." if gate.correction is None else str(round(gate.correction[0]))
    return marks


@pytest.mark.parametrize(
    ("statuses", "options", "expected"),
    [
        ("laTTTT", {}, "....55"),
        ("TTaTTT", {}, ".....5"),
        ("TTTTT", {"offsets": [5, 5, 8, 8, 8]}, "....8"),
        ("TTTaaaaTTT", {"offsets": [5, 5, 5, 8, 8, 8, 8, 5, 5, 5]}, "..5555...5"),
        ("TTTaaa", {"speed": 0.4}, "..555."),
        ("TTTaT", {}, "..555"),
        ("TTTaTTT", {"offsets": [5, 5, 5, 5, 8, 8, 8]}, "..55..8"),
        ("TTTTTT", {"offsets": [5, 5, 5, 8, 8, 8]}, "..5..8"),
        ("TTTlTTT", {}, "..5...5"),
        ("TTTbbbb", {}, "..5555."),
    ],
)
def test_hold_stop_and_resume(statuses, options, expected):
    assert sent(statuses, **options) == expected


@pytest.mark.parametrize(
    ("statuses", "options", "expected"),
    [
        ("T", {}, "5"),
        ("aaaaaaa", {"speed": 1.0}, "5555555"),
        ("bbbbbbT", {}, "5555555"),
        ("bbb", {"speed": 0.6}, "55."),
        ("al", {}, "5."),
        ("aaaaa", {"offsets": [8] * 5}, "5555."),
        ("TTT", {"offsets": [8] * 3}, "..8"),
    ],
)
def test_an_initial_pose_stands_until_scans_refute_it(statuses, options, expected):
    assert sent(statuses, start=5, **options) == expected
