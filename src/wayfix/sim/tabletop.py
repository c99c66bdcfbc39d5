"""Balls that roll over a textured table or fly, filmed through a real lens, with exact truth."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from wayfix.arrays import Array
from wayfix.errors import needs_extra
from wayfix.vision import Camera, look_at

with needs_extra("vision"):
    import cv2

RADIUS = 0.02
"""Of a ball, and so the height of the plane in which its centre moves."""
EYE = (-0.3, 0.0, 0.42)
"""Half a metre from the middle of that plane."""
CAMERA = Camera(
    (640, 480),
    np.array([[545.0, 0, 326], [0, 548, 233], [0, 0, 1]]),
    np.array([-0.25, 0.08, 0.002, -0.001, 0]),
    pose=look_at(EYE, (0, 0, RADIUS)),
)
"""A webcam with a barrel lens, which moves the corners by some forty pixels."""
GRAVITY = 9.81
RATE = 30
"""Frames per second."""
SHADE, SHADOW_OFFSET = 0.7, (0.012, -0.016, 0.0)
"""The share of the light left in a ball's shadow, and how many metres from under the ball it falls."""
SUBPIXELS = 8
"""Across each pixel, for the share of it that an outline covers."""
_TURNS = np.linspace(0, 2 * math.pi, 96, endpoint=False)
CIRCLE = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)])


@dataclass(frozen=True)
class Ball:
    """It leaves `start` at a steady speed, and turns at `turn + weave * cos(2 pi t / period)` rad/s."""

    start: tuple[float, float]
    heading: float
    speed: float = 0.1
    turn: float = 0.0
    weave: float = 0.0
    period: float = 4.0
    colour: tuple[int, int, int] = (40, 60, 210)

    def state(self, time: float) -> Array:
        """x, y, vx, vy, ax, ay. Vectors are complex numbers here, and the position is a quadrature."""
        nodes, weights = _GAUSS_LEGENDRE
        position = complex(*self.start) + time / 2 * weights @ self._velocity(time * (nodes + 1) / 2)
        turning = self.turn + self.weave * math.cos(2 * math.pi * time / self.period)
        velocity = self._velocity(np.array(time))
        return np.array([position, velocity, 1j * turning * velocity]).view(np.float64)

    def _velocity(self, time: Array) -> Array:
        pace = 2 * math.pi / self.period
        return self.speed * np.exp(
            1j * (self.heading + self.turn * time + self.weave / pace * np.sin(pace * time))
        )


_GAUSS_LEGENDRE = np.polynomial.legendre.leggauss(64)


def random_ball(rng: np.random.Generator, speed: float = 0.1) -> Ball:
    """A ball that comes in from the left or the right, and weaves across the view."""
    side = rng.choice([-1, 1])
    colour = np.roll([rng.integers(20, 70), rng.integers(20, 220), rng.integers(190, 250)], rng.integers(3))
    return Ball(
        start=(rng.uniform(-0.06, 0.02), 0.37 * side),
        heading=-side * math.pi / 2,
        speed=speed,
        weave=rng.choice([-1, 1]) * rng.uniform(0.4, 1.0),
        period=rng.uniform(3, 5),
        colour=(int(colour[0]), int(colour[1]), int(colour[2])),
    )


@dataclass(frozen=True)
class Throw:
    """A ball in free flight, with no air, that is at `start` with `velocity` at time 0."""

    start: tuple[float, float, float]
    velocity: tuple[float, float, float]
    radius: float = 0.034
    colour: tuple[int, int, int] = (40, 60, 210)

    def centre(self, time: float) -> Array:
        return np.add(self.start, np.multiply(self.velocity, time)) - (0, 0, GRAVITY * time**2 / 2)

    @property
    def duration(self) -> float:
        """Seconds until it touches the floor."""
        climb = self.velocity[2]
        return (climb + math.sqrt(climb**2 + 2 * GRAVITY * (self.start[2] - self.radius))) / GRAVITY


def film_throw(
    throw: Throw, camera: Camera, noise: float = 3.0, seed: int = 0
) -> Iterator[tuple[float, Array]]:
    """Frames of a flight before a textured wall, from a third of a second before it."""
    rng = np.random.default_rng(seed)
    wall = _table(CAMERA.resized(camera.size), rng)
    noisy = _pixel_noise(wall, noise, rng)
    for index in range(-RATE // 3, math.ceil(RATE * throw.duration)):
        picture = wall.copy()
        if index >= 0:
            outline = _silhouette(throw.centre(index / RATE), camera.pose[:3, 3], throw.radius)
            _paint(picture, camera.project(outline), throw.colour)
        yield index / RATE, noisy(picture)


def film(
    balls: Sequence[Ball], seconds: float, camera: Camera = CAMERA, noise: float = 3.0, seed: int = 0
) -> Iterator[tuple[float, Array]]:
    """The time and the BGR picture of each frame. `noise` is the sensor's, in grey levels."""
    rng = np.random.default_rng(seed)
    table = _table(camera, rng)
    noisy = _pixel_noise(table, noise, rng)
    for index in range(round(RATE * seconds)):
        time, picture = index / RATE, table.copy()
        centres = [np.array([*ball.state(time)[:2], RADIUS]) for ball in balls]
        for centre in centres:
            below = centre * (1, 1, 0) + SHADOW_OFFSET
            _paint(picture, camera.project(below + RADIUS * CIRCLE @ np.eye(2, 3)))
        for ball, centre in zip(balls, centres):
            _paint(picture, camera.project(_silhouette(centre, camera.pose[:3, 3])), ball.colour)
        yield time, noisy(picture)


def _pixel_noise(like: Array, noise: float, rng: np.random.Generator) -> Callable[[Array], Array]:
    """Adds noise. Drawing it for each frame would take longer than tracking, so frames share one draw."""
    grain = rng.normal(0, noise, 2 * like.size).round().astype(np.int16)
    return lambda picture: cv2.add(
        picture, grain[rng.integers(like.size) :][: like.size].reshape(like.shape), dtype=cv2.CV_8U
    )


def _table(camera: Camera, rng: np.random.Generator) -> Array:
    """Grain and blotches, a metre across, in perspective."""
    texels = 1000
    layers = [
        rng.normal(0, depth, cells) for depth, cells in ((12, (12, 12)), (10, (30, 250)), (6, (300, 300)))
    ]
    texture = 135 + sum(
        cv2.resize(layer, (texels, texels), interpolation=cv2.INTER_CUBIC) for layer in layers
    )
    across, down = (np.linspace(0, length - 1, 40) for length in camera.size)
    points = np.nan_to_num(camera.on_plane(np.dstack(np.meshgrid(across, down)))[0])
    where = cv2.resize(
        ((points + 0.5) * texels).astype(np.float32), camera.size, interpolation=cv2.INTER_CUBIC
    )
    grey = cv2.remap(texture, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return cv2.convertScaleAbs(grey[:, :, np.newaxis] * (0.82, 0.98, 1.1))


def _silhouette(centre: Array, eye: Array, radius: float = RADIUS) -> Array:
    """The circle along which rays from the eye graze the ball."""
    sight = centre - eye
    share = radius**2 / (sight @ sight)
    rim = CIRCLE @ np.linalg.svd(sight[np.newaxis])[2][1:]  # two axes that are square to the line of sight
    return centre - share * sight + radius * math.sqrt(1 - share) * rim


def _paint(picture: Array, outline: Array, colour: tuple[int, int, int] | None = None) -> None:
    """Fill the outline with a colour lit from above or, with none, with a soft shadow."""
    size, margin = np.array(picture.shape[1::-1]), 8
    if not (np.abs(outline - size / 2) < size).all():
        return
    low = np.clip(outline.min(axis=0) - margin, 0, size).astype(int)
    high = np.clip(outline.max(axis=0) + margin, 0, size).astype(int)
    if (high <= low).any():
        return
    fine = np.zeros((high - low)[::-1] * SUBPIXELS, np.uint8)
    cv2.fillConvexPoly(fine, ((outline - low + 0.5) * SUBPIXELS - 0.5).round().astype(np.int32), 255)
    cover = cv2.resize(fine, tuple(high - low), interpolation=cv2.INTER_AREA) / 255
    patch = picture[low[1] : high[1], low[0] : high[0]]
    if colour is None:
        cover, paint = cv2.GaussianBlur(cover, (0, 0), 2), SHADE * patch
    else:
        down = (np.arange(low[1], high[1]) - outline[:, 1].min()) / np.ptp(outline[:, 1])
        paint = (1 - 0.35 * down.clip(0, 1))[:, np.newaxis, np.newaxis] * colour
    patch[:] = (patch + cover[:, :, np.newaxis] * (paint - patch)).round()
