"""Tracking.

In twenty rendered scenes (7 s, 640 x 480, noise of 3 grey levels), a 4 cm ball with a shadow weaves at 0.1
m/s over a textured table, 0.5 m from a barrel lens. NEES is per degree of freedom: 1 is ideal, less is
cautious, and correlated frames allow a factor of two. In forty rendered throws with no air, a tennis ball
flies toward that lens from 3 to 4 m, and its landing is predicted half-way. `ball_toss` is a real throw
with no truth, whose acceleration should be steady. In the four labelled videos, on which the tracker was
developed, an object is a connected region, tracked if a track is in its box; those under 300 pixels need
none.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from benchmarks.cdnet import MOVING, SEQUENCES, labelled
from benchmarks.harness import Figure, data_folder, figures
from wayfix.arrays import Array
from wayfix.filters.consistency import nees
from wayfix.formats.video import read_video
from wayfix.sim.tabletop import CAMERA, RADIUS, Throw, film, film_throw, random_ball
from wayfix.tracking import Track, Tracker
from wayfix.vision import body_pose

SCENES, SECONDS, AHEAD = range(100, 120), 7.0, 0.2
CATCHER = CAMERA.at(body_pose((0, 0, 1)))
THROWS, TENNIS_BALL = range(100, 140), 0.068
THROWER = 100
"""Pixels from the left edge of `ball_toss`, within which the hands stay."""


def scene(seed: int) -> tuple[int, Array]:
    """The number of tracks, and for each row the errors now and ahead, and the three NEES."""
    ball, tracker, rows, ids = random_ball(np.random.default_rng(seed)), Tracker(CAMERA, RADIUS), [], set()
    for time, frame in film([ball], SECONDS, seed=seed):
        for track in tracker.update(frame, time):
            ahead = track.predict(AHEAD)
            error, miss = track.belief.mean - ball.state(time), (ahead.mean - ball.state(time + AHEAD))[:2]
            consistency = nees(error[:2], track.covariance[:2, :2]) / 2, nees(error, track.covariance) / 6
            rows.append(
                [
                    np.hypot(*error[:2]),
                    np.hypot(*miss),
                    *consistency,
                    nees(miss, ahead.covariance[:2, :2]) / 2,
                ]
            )
            ids.add(track.id)
    return len(ids), np.array(rows)


def ball_toss() -> list[Track]:
    """The rows of every track that is away from the thrower."""
    tracker = Tracker()
    footage = read_video(data_folder() / "video" / "ball_toss" / "BallTossOut.mp4")
    return [
        track
        for time, frame in footage
        for track in tracker.update(frame, time)
        if track.position[0] > THROWER
    ]


def random_throw(rng: np.random.Generator) -> Throw:
    """From 3 to 4 m away, to land 1 to 1.6 m before the camera."""
    start = np.array([rng.uniform(3, 4), rng.uniform(-0.6, 0.6), rng.uniform(0.9, 1.4)])
    upward = Throw(tuple(start), (0, 0, rng.uniform(2, 3.2)))
    level = (np.array([rng.uniform(1, 1.6), rng.uniform(-0.4, 0.4)]) - start[:2]) / upward.duration
    return replace(upward, velocity=(*level, upward.velocity[2]))


def landing(seed: int, **settings: Any) -> tuple[float, float, float]:
    """Half-way through a throw: the error of the landing point, its NEES, and the NEES of the position."""
    throw = random_throw(np.random.default_rng(seed))
    tracker = Tracker(CATCHER, throw.radius, **settings)
    for time, frame in film_throw(throw, CATCHER, seed=seed):
        if time > throw.duration / 2:
            break
        tracks = tracker.update(frame, time)
    if len(tracks) != 1:
        return np.inf, np.inf, np.inf
    position = nees(tracks[0].position - throw.centre(tracks[0].time), tracks[0].covariance[:3, :3]) / 3
    if not (lands := tracks[0].landing(throw.radius)):
        return np.inf, np.inf, position
    error = lands.place.mean - throw.centre(throw.duration)[:2]
    return np.hypot(*error), nees(error, lands.place.covariance) / 2, position


def on_objects(name: str) -> tuple[float, float]:
    """The share of objects of 300 pixels or more that have a track, and of tracks that are on an object."""
    tracker, objects, tracks = Tracker(), [], []
    for index, (frame, truth) in enumerate(labelled(data_folder() / "video" / name)):
        positions = [track.position for track in tracker.update(frame, index / 30)]
        if truth is not None:
            regions = cv2.connectedComponentsWithStats((truth == MOVING).view(np.uint8))[2][1:]
            offsets = tracker.pixels(positions)[:, None] + 0.5 - regions[:, :2]
            inside = ((offsets >= 0) & (offsets <= regions[:, 2:4])).all(axis=2)
            objects += inside.any(axis=0)[regions[:, 4] >= 300].tolist()
            tracks += inside.any(axis=1).tolist()
    return float(np.mean(objects)), float(np.mean(tracks))


def videos() -> Iterator[Figure]:
    shares = np.array([on_objects(name) for name in SEQUENCES]).T
    for what, values in zip(("Objects with a track", "Tracks on an object"), shares):
        yield Figure(what, f"{values.mean():.0%}, least {values.min():.0%}", "", "85%", values.mean() >= 0.85)


def throws() -> Iterator[Figure]:
    for what, size in ("size given", TENNIS_BALL), ("size unknown", None):
        errors, consistency, _ = np.array([landing(seed, ballistic=True, size=size) for seed in THROWS]).T
        near, inside = np.sum(errors <= 0.05), np.sum(2 * consistency <= 5.99)
        figure = f"median {100 * np.median(errors):.1f} cm, worst {100 * errors.max():.1f} cm"
        yield Figure(f"Landing error, {what}", figure, "", "5 cm, all", near == len(errors))
        figure = f"{inside} of {len(errors)}, mean NEES {consistency.mean():.2f}"
        yield Figure("Inside its 95% region", figure, "", "95%", inside >= 0.95 * len(errors))


def measure() -> str:
    cv2.setNumThreads(1)
    counts, scenes = zip(*map(scene, SCENES))
    position, prediction, *consistency = np.concatenate(scenes).T
    rows = [Figure("Scenes with exactly one track", f"{counts.count(1)} of {len(counts)}")]
    for what, errors, limit in ("Position error", position, 3), (f"Error {AHEAD} s ahead", prediction, 5):
        median, worst = 1000 * np.percentile(errors, [50, 100])
        figure = f"median {median:.1f} mm, worst {worst:.1f} mm"
        rows.append(Figure(what, figure, "", f"{limit} mm, all", worst <= limit))
    means = np.mean(consistency, axis=1)
    figure, met = ", ".join(f"{mean:.2f}" for mean in means), means.min() >= 0.5 and means.max() <= 2
    rows.append(Figure("Mean NEES: position, whole state, prediction", figure, "", "0.5 to 2", met))
    toss = ball_toss()
    balls, falls = len({track.id for track in toss}), [track.acceleration[1] for track in toss]
    rows.append(
        Figure("`ball_toss`, tracks of the ball", f"{balls}, over {len(toss)} frames", "", "1", balls == 1)
    )
    rows.append(
        Figure(
            "Its downward acceleration",
            f"{np.mean(falls):,.0f} ± {np.std(falls):.0f} px/s²",
        )
    )
    return figures([*rows, *throws(), *videos()])
