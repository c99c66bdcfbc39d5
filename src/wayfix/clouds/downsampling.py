"""A cloud made ready for registration: de-skewed, in the base frame, and thinned evenly in space."""

import math
from typing import NamedTuple

import numpy as np

from wayfix.arrays import Array, frozen
from wayfix.clouds.cloud import Cloud
from wayfix.clouds.voxels import centroids
from wayfix.compiled import inlined, kernel
from wayfix.geometry import spatial
from wayfix.geometry.rotations import Vector
from wayfix.geometry.spatial import SpatialPose, Transform, Twist

NEAREST, FARTHEST = 0.3, 300.0
"""Metres between which a return is used. Nearer ones are the lidar's own cover, or its mark for none."""
SAMPLE = 8000
"""Points of a cloud that are looked at. The rest add nothing that survives thinning."""
ACROSS = 20.0
"""Voxels in a cloud's median range, so that a room and a street are thinned to about as many points."""
AT_REST: Twist = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
_NO_TIMES = frozen(np.zeros(0, np.float32))


class DownsampledCloud(NamedTuple):
    """In the frame that the base had at the cloud's stamp."""

    points: Array
    """Shape (n, 4): x, y, z and the seconds since the stamp. Any first few are spread over the whole."""
    reach: float
    """The median range, in metres."""
    registered: dict[bytes, tuple[Array, Array, float]]
    """By the bytes of each pose that it was registered at: the whole state, each point's surfel, and the
    pose's squared Mahalanobis distance from its prior."""
    up: Vector | None = None
    """Against gravity, if a sensor tells."""
    sweep_deviations: tuple[float, float] = (0.0, 0.0)
    """Of the velocity that de-skewed it, in metres and radians a second. Zero if it has no times."""


def downsample(cloud: Cloud, twist: Twist = AT_REST, correction: Transform | None = None) -> DownsampledCloud:
    """The cloud of a base that held this velocity, in its own frame, throughout the sweep.

    `correction` is where the base that its mount refers to really was.
    """
    points, ranges = deskewed(cloud, twist, SAMPLE, correction @ cloud.mount if correction else cloud.mount)
    reach = float(np.sort(ranges[:255])[min(len(ranges), 255) // 2]) if len(ranges) else 1.0
    points = centroids(points, reach / ACROSS)
    return DownsampledCloud(points.take(_shuffle(len(points)), 0), reach, {})


def deskewed(cloud: Cloud, twist: Twist, most: int, mount: Transform) -> tuple[Array, Array]:
    """The returns among `most` points from all over the cloud, as x, y, z and time; and their ranges."""
    times = _NO_TIMES if cloud.times is None else cloud.times
    return _deskew(cloud.points, times, mount[:], twist, min(most, len(cloud.points)))


@inlined
def _stride(count: int) -> int:
    """A step that visits each of `count` rows once, evenly, and in time with no lidar's rings."""
    stride = int(count * 0.381966) + 1
    while math.gcd(stride, count) > 1:
        stride += 1
    return stride


@kernel
def _shuffle(count: int) -> Array:
    return np.arange(count) * _stride(count) % max(count, 1)


@kernel
def _deskew(points: Array, times: Array, mount: SpatialPose, twist: Twist, most: int) -> tuple[Array, Array]:
    out, ranges = np.empty((most, 4), np.float32), np.empty(most, np.float32)
    count, row, stride = 0, 0, _stride(len(points))
    for _ in range(most):
        row += stride - (len(points) if row + stride >= len(points) else 0)
        point = points[row, 0], points[row, 1], points[row, 2]
        distance = math.sqrt(point[0] ** 2 + point[1] ** 2 + point[2] ** 2)
        if NEAREST < distance < FARTHEST:
            moved, t = spatial.transform(mount, point), 0.0
            if len(times):
                t = times[row]
                step = t * twist[0], t * twist[1], t * twist[2], t * twist[3], t * twist[4], t * twist[5]
                moved = spatial.transform(spatial.exp(step), moved)
            out[count, 0], out[count, 1], out[count, 2] = moved
            out[count, 3], ranges[count], count = t, distance, count + 1
    return out[:count], ranges[:count]
