"""Two balls roll across a table, half a metre from a webcam with a barrel lens."""

import math
import shlex
from pathlib import Path

import numpy as np

from wayfix.cli.jobs.track import TrackRequest, track
from wayfix.cli.jobs.viewpoint import Viewpoint
from wayfix.cli.terminal import finish, job, note, progress
from wayfix.formats.cameras import write_camera
from wayfix.formats.tables import write_table
from wayfix.formats.tracks import STATE
from wayfix.formats.video import VideoWriter
from wayfix.sim.tabletop import CAMERA, EYE, RADIUS, RATE, Ball, film, random_ball

SECONDS = 7.0


def demo(out: Path, seed: int) -> None:
    """Write `table.avi`, `camera.yaml` and `truth.csv`, then track the video."""
    balls = [
        random_ball(np.random.default_rng(seed)),
        Ball((0.5, 0.12), math.pi, turn=0.25, colour=(30, 30, 30)),
    ]
    pose = f"{EYE[0]},{EYE[1]},{EYE[2]},0,{math.atan2(EYE[2] - RADIUS, -EYE[0]):.5f},0"
    with job(out) as folder:
        video, calibration, truth = folder / "table.avi", folder / "camera.yaml", []
        with VideoWriter(video, RATE) as writer:
            for time, frame in progress(film(balls, SECONDS, seed=seed), "Simulating", round(RATE * SECONDS)):
                writer.write(frame)
                truth += [[time, number, *ball.state(time)] for number, ball in enumerate(balls, 1)]
        write_camera(calibration, CAMERA)
        write_table(folder / "truth.csv", ["time", "ball", *STATE], truth)
        outcome = track(
            TrackRequest(str(video), Viewpoint(calibration, pose=pose, height=RADIUS)), folder, []
        )
    files = shlex.join([str(out / video.name), "--camera", str(out / calibration.name)])
    note(f"That was: wayfix track {files} --pose={pose} --height {RADIUS}")
    finish(out, outcome)
