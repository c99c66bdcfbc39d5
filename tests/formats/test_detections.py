import numpy as np
import pytest

from wayfix.errors import InputError
from wayfix.formats.detections import read_detections

BOXES = [[[10, 20, 40, 80, 0.9]], [[12, 20, 42, 80, 0.8]], [], [[16, 20, 46, 80, 0.7]]]


@pytest.fixture
def read(tmp_path):
    def run(text, **options):
        (tmp_path / "det.txt").write_text(text.replace("|", "\n"))
        return read_detections(tmp_path / "det.txt", **options)

    return run


@pytest.mark.parametrize(
    "text",
    [
        "1,-1,10,20,30,60,0.9,-1,-1,-1|2,-1,12,20,30,60,0.8,-1,-1,-1|4,-1,16,20,30,60,0.7,-1,-1,-1",
        "3 7 16 20 30 60 0.7|0 7 10 20 30 60 0.9|1 7 12 20 30 60 0.8",
        "Frame;x1;y1;x2;y2;Conf;class|1;10;20;40;80;0,9;car|2;12;20;42;80;0,8;car|4;16;20;46;80;0,7;car",
        "time (ms),cx,cy,w,h,score|0,25,50,30,60,0.9|100,27,50,30,60,0.8|200,,,,,|300,31,50,30,60,0.7",
        "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z|1,-1,10,20,30,60,0.9,-1,-1,-1|"
        "2,-1,12,20,30,60,0.8,-1,-1,-1|4,-1,16,20,30,60,0.7,-1,-1,-1",
    ],
)
def test_every_layout_gives_the_same_boxes(read, text):
    indices, times, boxes = zip(*read(text, rate=10))
    assert (indices, [each.tolist() for each in boxes]) == ((0, 1, 2, 3), BOXES)
    assert times == pytest.approx([0, 0.1, 0.2, 0.3])


def test_frames_that_the_detector_skipped_are_no_misses(read):
    assert read("|".join(f"{n},-1,1,2,3,4,1" for n in (1, 6, 16, 21))).frames.tolist() == [0, 5, 10, 15, 20]


def test_scores_on_another_scale_keep_their_order(read):
    found = read("1,-1,1,2,3,4,80|1,-1,1,2,3,4,-3")
    assert (found.values[:, 4].tolist(), len(found.notes)) == ([1, 0.75], 1)


def test_points_bring_their_covariances(read):
    found = read("t,x (cm),y (cm),cov_x_x,cov_x_y,cov_y_y|0,100,200,4,1,9")
    assert found.values == pytest.approx(np.array([[1, 2, 4e-4, 1e-4, 1e-4, 9e-4]]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,10,20,40,80,0.9", "6 columns and no headings"),
        ("frame,x,y,w,h|1,2,3,4,5", "corner or its centre"),
        ("frame,cx,cy,w,h|1,0.5,0.5,0.1,0.2", "shares of the picture"),
        ("left,top,right,bottom|1,2,3,4", "frame or time"),
        ("frame,left,top,right,bottom|1,10,10,20,20|2,10,10,5,20", "line 3: a box's width"),
        ("frame,left,top,right,bottom|1,10,10,,20", "line 2: a detection needs"),
        ("1.5,-1,1,2,3,4,1", "must be whole"),
        ("1,-1,1,2,3,4,1|1e12,-1,1,2,3,4,1", "line 2: frames may span"),
        ("frame,time,x,y,sd|1,5,0,0,1|2,4,0,0,1", "line 3: a later frame"),
        ("time,x,y|0,1,2", "standard deviation"),
        ("time,x,y,sd|0,1,2,-1", "must be positive"),
    ],
)
def test_a_fault_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "timestamp,x,y,sd|1700000000500,1,2,1|1700000000600,1,2,1",
        "time,x1,y1,x2,y2|0,10,20,40,80|0,50,20,90,80|33.3,12,20,42,80",
    ],
)
def test_milliseconds_are_not_taken_for_seconds(read, text):
    with pytest.raises(InputError, match=r"in seconds.*ms"):
        read(text)
    assert np.ptp(read(text.replace(",", "_ms,", 1)).times) < 0.11


def test_slow_times_are_read_where_they_are_plausible_or_stated(read):
    assert read("time,x,y,sd|0,1,2,1|12,1,2,1").times.tolist() == [0, 12]
    assert read("time (s),x1,y1,x2,y2|0,10,20,40,80|12,12,20,42,80").times.tolist() == [0, 12]
    assert read("frame,time,x1,y1,x2,y2|1,0,10,20,40,80|2,40,12,20,42,80", rate=25).times[1] == 0.04


@pytest.mark.parametrize("units", ["-,px,px,px,px,-", ",[px],[px],[px],[px],", "-,-,-,-,-,-"])
def test_a_row_of_units_may_stand_under_the_headings(read, units):
    assert read(f"frame,x1,y1,x2,y2,score|{units}|1,10,20,40,80,0.9").values.tolist() == BOXES[0]
