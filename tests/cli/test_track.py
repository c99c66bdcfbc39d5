import csv
import json
import math
import os
import signal

import cv2
import numpy as np
import pytest

from tests.formats.test_video import STORE, bag, message
from tests.vision.scenes import ground, shot
from wayfix.cli.jobs.viewpoint import Viewpoint
from wayfix.formats.cameras import write_camera
from wayfix.formats.video import VideoWriter
from wayfix.report import tracks as report
from wayfix.sim.crowd import crowd
from wayfix.sim.tabletop import CAMERA, RADIUS, Ball, Throw, film, film_throw
from wayfix.tracking import Tracker
from wayfix.vision import body_pose

BALL = Ball((0.0, 0.2), -math.pi / 2, speed=0.2)
SMALL = CAMERA.resized((320, 240))
POSE = "--pose=-0.3,0,0.42,0,53.13deg,0"


@pytest.fixture(scope="module")
def frames():
    return [next(film([], 1, SMALL))[1], *(frame for _, frame in film([BALL], 1.5, SMALL))][:40]


@pytest.fixture(scope="module")
def clip(tmp_path_factory, frames):
    """A ball that is there from the second frame, and its camera, calibrated at twice the size."""
    folder = tmp_path_factory.mktemp("clip")
    with VideoWriter(folder / "<b>clip.avi", 30) as writer:
        for frame in frames:
            writer.write(frame)
    write_camera(folder / "camera.yaml", CAMERA)
    return folder / "<b>clip.avi"


@pytest.fixture
def track(cli, tmp_path):
    def run(*args):
        result = cli("track", *args, "-o", tmp_path / "out")
        table = tmp_path / "out" / "tracks.csv"
        result.rows = list(csv.DictReader(table.read_text().splitlines())) if table.exists() else None
        return result

    return run


def numbers(row, *names):
    return np.array([float(row[name]) for name in names])


def test_the_demo_tracks_its_two_balls_and_its_video_plays(cli, tmp_path, browse):
    assert cli("demo", "track", "-o", tmp_path).status == 0
    assert json.loads((tmp_path / "summary.json").read_text())["tracks"] == 2
    truth = np.loadtxt(tmp_path / "truth.csv", delimiter=",", skiprows=1).reshape(-1, 2, 8)
    rows = [row for row in csv.DictReader((tmp_path / "tracks.csv").read_text().splitlines()) if row["area"]]
    errors = [np.hypot(*(truth[int(row["frame"]), :, 2:4] - numbers(row, "x", "y")).T).min() for row in rows]
    assert max(errors) < 0.003
    assert max(np.hypot(*numbers(row, "ax", "ay")) for row in rows) < 0.2
    with browse(tmp_path / "report.html") as page:
        page.wait_for_function("document.querySelector('video').videoWidth == 640")
        assert page.locator(".js-plotly-plot").count() == 2


def test_metres_and_the_prediction(track, clip, tmp_path):
    result = track(clip, "--camera", clip.with_name("camera.yaml"), POSE, "--height", RADIUS, "--ahead", 0.3)
    last = result.rows[-1]
    time = float(last["time"]) - 1 / 30
    assert (result.status, last["status"], float(last["z"])) == (0, "seen", RADIUS)
    assert "scaled to 320 x 240" in result.err
    assert numbers(last, "x", "y") == pytest.approx(BALL.state(time)[:2], abs=0.002)
    assert numbers(last, "ahead_x", "ahead_y") == pytest.approx(BALL.state(time + 0.3)[:2], abs=0.005)
    assert 0 < float(last["cov_x_x"]) < float(last["ahead_cov_x_x"])
    assert "<b>clip" not in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_a_bag_gives_its_own_calibration_but_not_another_cameras(track, frames, tmp_path):
    images = [
        message("Image", 1.7e9 + index / 30, 240, 320, "bgr8", 0, 960, frame.ravel())
        for index, frame in enumerate(frames)
    ]
    region = STORE.types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
    lens = CAMERA.distortion, CAMERA.matrix.ravel(), np.eye(3).ravel(), np.zeros(12)
    info = [message("CameraInfo", 0, 480, 640, "plumb_bob", *lens, 0, 0, region)]
    other = track(bag(tmp_path / "a.bag", {"/rgb/image": images, "/depth/camera_info": info}), POSE)
    assert (other.status, "needs a lens" in other.err) == (2, True)
    own = bag(tmp_path / "b.bag", {"/rgb/image": images, "/rgb/camera_info": info})
    last = track(own, POSE, "--height", RADIUS).rows[-1]
    assert float(last["time"]) == pytest.approx(1.7e9 + 39 / 30, abs=1e-6, rel=0)
    assert numbers(last, "x", "y") == pytest.approx(BALL.state(38 / 30)[:2], abs=0.002)


@pytest.mark.parametrize("options", [[], ["--detector", "vibe"], ["--fov", "60"]])
def test_with_no_place_for_the_camera_tracks_are_in_pixels(track, clip, tmp_path, options):
    last = track(clip, "--no-video", *options).rows[-1]
    assert numbers(last, "x", "y") == pytest.approx(SMALL.project([*BALL.state(38 / 30)[:2], RADIUS]), abs=5)
    assert numbers(last, "x", "y") == pytest.approx(numbers(last, "pixel_x", "pixel_y"))
    assert last["z"] == ""
    assert sorted(os.listdir(tmp_path / "out")) == [
        ".wayfix-files.json",
        "report.html",
        "summary.json",
        "tracks.csv",
    ]


def test_a_facing_plane_has_x_to_the_right_and_y_up():
    camera = Viewpoint(fov="90", distance=2.0).camera((200, 100))
    assert camera.locate((199.5, -0.5)).mean == pytest.approx([2, 1])


def test_head_joints_place_the_camera(data):
    pytest.importorskip("mujoco")
    urdf = str(next((data / "robots").rglob("nao*.urdf")))
    built_in = Viewpoint(head="0.3,10deg", robot="nao-bottom").camera((320, 240))
    for link in ("CameraBottom_frame", "CameraBottom_optical_frame"):
        described = Viewpoint(fov="60.9x47.6", head="0.3 0.174533", robot=urdf, link=link).camera((320, 240))
        assert described.pose == pytest.approx(built_in.pose, abs=1e-4)
        assert described.matrix == pytest.approx(built_in.matrix)


def test_a_video_cut_short_keeps_its_tracks(track, clip, tmp_path):
    (tmp_path / "cut.avi").write_bytes(clip.read_bytes()[: clip.stat().st_size * 3 // 4])
    result = track(tmp_path / "cut.avi", "--no-video")
    assert result.status == 0
    assert "cut short" in result.err
    assert 20 < int(result.rows[-1]["frame"]) < 35


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_ends_a_webcam_run_with_its_results(track, frames, monkeypatch, stop):
    handler = signal.getsignal(stop)

    class Capture:
        def __init__(self, _):
            self.frames = 0

        def isOpened(self):
            return True

        def read(self):
            self.frames += 1
            if self.frames == 30:
                signal.raise_signal(stop)
            return True, frames[self.frames - 1]

        def get(self, what):
            return 33 * self.frames if what == cv2.CAP_PROP_POS_MSEC else 30

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    result = track(0, "--no-video")
    assert (result.status, result.rows[-1]["frame"]) == (0, "29")
    assert signal.getsignal(stop) is handler


@pytest.mark.parametrize(
    ("options", "why"),
    [
        (["--seconds", "0.05"], "No target seen"),
        (["--fov", "60", "--pose", "0,0,1,0,-1,0"], "rays miss the plane"),
    ],
)
def test_no_target_is_status_1_with_a_report(track, clip, tmp_path, options, why):
    result = track(clip, "--no-video", *options)
    assert (result.status, result.rows) == (1, [])
    assert why in result.err
    assert (tmp_path / "out" / "report.html").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--fov", "1.06"], "--fov is in degrees"),
        (["--fov", "60", "--pose", "0,0,1"], "--pose must be X,Y,Z,ROLL,PITCH,YAW"),
        (["--fov", "60", "--pose", "0,0,1,0,45,0"], "write 45deg"),
        (["--fov", "60", "--distance", "0"], "--distance must be a positive"),
        (["--fov", "60", "--distance", "1", POSE], "only one of --pose"),
        (["--distance", "1"], "needs a lens too"),
        (["--height", "1"], "--height needs the camera's place"),
        (["--fov", "60", "--head", "0,0", "--robot", "pepper"], "--robot must be nao-top"),
        (["--camera", "none.yaml"], "none.yaml: No such file"),
        (["--size", "0.1"], "need the camera's place"),
        (["--fov", "60", POSE, "--size", "-1"], "size must be a positive"),
        (["--patience", "-1"], "patience must be"),
        (["--min-area", "nan"], "min_area must be"),
        (["--anchor", "foot"], "needs --detections"),
        (["--ahead", "nan"], "--ahead must be"),
        (["--fps", "0"], "frame rate must be"),
        (["--detector", "mog2"], "choose default or vibe"),
    ],
)
def test_a_bad_option_is_named_and_nothing_is_written(track, clip, tmp_path, options, message):
    result = track(clip, *options)
    assert result.status == 2
    assert message in result.err
    assert not (tmp_path / "out").exists()


def test_a_calibration_for_another_shape_is_named(track, clip, tmp_path):
    (tmp_path / "wide.yaml").write_text(clip.with_name("camera.yaml").read_text().replace("480", "360"))
    result = track(clip, "--camera", tmp_path / "wide.yaml")
    assert result.status == 2
    assert (
        "wide.yaml: the calibration is for 640 x 360 pictures, which is another shape than 320 x 240"
        in result.err
    )


def test_the_reports_log_is_bounded_and_spans_the_run(frames, monkeypatch):
    monkeypatch.setattr(report, "MOST_ROWS", 100)
    tracker, log = Tracker(), report.TrackLog()
    tracks = [tracker.update(frame, index / 30) for index, frame in enumerate(frames)][-1]
    for index in range(5000):
        log.add(report.TrackedFrame(index, index, tracks, tracker.pixels))
    (rows,) = log.longest().values()
    assert 50 <= len(rows) <= 100
    assert rows[-1, 0] > 4900


@pytest.fixture
def detections(tmp_path):
    """Three walkers in MOTChallenge's layout, of whom the detector sees nothing in frames 16 to 20."""
    (tmp_path / "seqinfo.ini").write_text("[Sequence]\nframeRate=25\nimWidth=320\nimHeight=240\n")
    frames = list(crowd(3, 40, missed=0, seed=3))
    lines = [
        f"{number},-1,{left},{top},{right - left},{bottom - top},{score},-1,-1,-1\n"
        for number, (boxes, _) in enumerate(frames, 1)
        for left, top, right, bottom, score in boxes
        if not 16 <= number <= 20
    ]
    (tmp_path / "det.txt").write_text("".join(lines))
    return tmp_path / "det.txt", [truth for _, truth in frames]


@pytest.mark.parametrize("filmed", [False, True], ids=["alone", "with the video"])
def test_smoothed_detections_come_out_whole_in_motchallenges_layout(
    track, detections, clip, tmp_path, filmed
):
    result = track(*[clip] * filmed, "--detections", detections[0], "--smooth")
    rows = np.loadtxt(tmp_path / "out" / "tracks.txt", delimiter=",")
    assert (result.status, rows.shape, set(rows[:, 1])) == (0, (120, 10), {1, 2, 3})
    rows[:, 4:6] += rows[:, 2:4]
    assert max(np.abs(detections[1][int(row[0]) - 1] - row[2:6]).max(axis=1).min() for row in rows) < 4
    assert float(result.rows[-1]["time"]) == pytest.approx(39 / (30 if filmed else 25))
    assert (tmp_path / "out" / "annotated.webm").exists() == filmed


def test_a_boxs_foot_is_placed_on_the_ground(track, detections):
    last = track("--detections", detections[0], "--fov", 60, "--pose", "0,0,3,0,60deg,0").rows[-1]
    left, _, right, bottom = numbers(last, "left", "top", "right", "bottom")
    assert numbers(last, "pixel_x", "pixel_y") == pytest.approx([(left + right) / 2, bottom], abs=4)
    assert float(last["z"]) == 0


def test_a_table_of_points_is_tracked_in_metres(track, tmp_path):
    rows = [f"{t / 10},{100 * t},{5000},{1000 + 20 * t},50" for t in range(30)]
    (tmp_path / "radar.csv").write_text("\n".join(["time,x (mm),y (mm),z (mm),sd (mm)", *rows]))
    last = track("--detections", tmp_path / "radar.csv").rows[-1]
    assert numbers(last, "x", "y", "z", "vx", "vz") == pytest.approx([2.9, 5, 1.58, 1, 0.2], abs=0.02)


def test_the_ignore_mask_and_the_least_area_each_hide_the_ball(track, clip, tmp_path):
    mask = np.full((240, 320), 255, np.uint8)
    mask[:10] = 0
    cv2.imwrite(str(tmp_path / "mask.png"), mask)
    assert track(clip, "--no-video", "--ignore", tmp_path / "mask.png").status == 1
    assert track(clip, "--no-video", "--min-area", 2000).status == 1
    cv2.imwrite(str(tmp_path / "mask.png"), mask[:100])
    assert "is 320 x 100, but the frames are 320 x 240" in track(clip, "--ignore", tmp_path / "mask.png").err


def filmed(path, pictures):
    with VideoWriter(path, 30) as writer:
        for picture in pictures:
            writer.write(picture)
    return path


def test_a_throws_landing_is_in_the_table(track, clip, tmp_path):
    throw, camera = Throw((2.5, 0.2, 1.0), (-1.5, -0.3, 2.2), 0.05), SMALL.at(body_pose((0, 0, 1)))
    video = filmed(tmp_path / "throw.avi", (frame for _, frame in film_throw(throw, camera)))
    lens = "--camera", clip.with_name("camera.yaml"), "--pose", "0,0,1,0,0,0"
    row = track(video, *lens, "--ballistic", "--size", 0.1, "--height", 0.05).rows[10]
    assert numbers(row, "landing_x", "landing_y") == pytest.approx(throw.centre(throw.duration)[:2], abs=0.05)


def test_a_pan_is_told_of(track, tmp_path):
    wide = ground(shape=(120, 300))
    video = filmed(tmp_path / "pan.avi", (shot(wide[:, 3 * i : 3 * i + 160], i) for i in range(40)))
    result = track(video, "--no-video")
    assert (result.status, result.rows) == (1, [])
    assert "the camera turned" in result.err


def test_median_acceleration_is_a_size():
    angles = np.linspace(0, 2 * math.pi, 50)
    circle = np.array([angles, *[np.cos(angles), np.sin(angles)] * 3]).T
    assert report._table_row(1, circle, "m", True)["Median acceleration (m/s²)"] == "1.000"
