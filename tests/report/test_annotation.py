import numpy as np
import pytest

from wayfix.report.annotation import label


@pytest.mark.parametrize("corner", [(-50, -50), (318, 100), (100, 1e4)])
def test_a_label_stays_whole_inside_the_picture(corner):
    pictures = np.zeros((2, 240, 320, 3), np.uint8)
    for picture, place in zip(pictures, [corner, (100, 100)]):
        label(picture, "(12)", place, (0, 0, 255))
    assert pictures[0].sum() == pictures[1].sum() > 0
