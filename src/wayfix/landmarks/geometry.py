"""The ideal range and bearing of a point (Thrun, Burgard and Fox 2005, 6.6), in Python or in a kernel."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from wayfix.arrays import Array
from wayfix.compiled import inlined
from wayfix.filters.kernels import corrector, scorer
from wayfix.geometry.angles import wrap
from wayfix.geometry.planar import transform

GATE = 13.8
"""The squared Mahalanobis distance that a true range and bearing pass 999 times in 1,000."""
OUTER_GATE = 30.0
"""That past which a reading is not of a landmark: it is of a new one, or an outlier."""
correct_pose, score_pose = corrector(3, 2), scorer(3, 2)


@register_jitable
def sight(pose: Any, point: Any) -> tuple[Any, Any]:
    """The range and bearing of `point` from `pose`."""
    x, y = point[0] - pose[0], point[1] - pose[1]
    return np.sqrt(x * x + y * y), wrap(np.arctan2(y, x) - pose[2])


@register_jitable
def place(pose: Any, reading: Any) -> tuple[Any, Any]:
    """The point that has this range and bearing from `pose`."""
    return transform(pose, reading[0] * np.cos(reading[1]), reading[0] * np.sin(reading[1]))


@inlined
def linearize_sight(pose: Any, point: Any, reading: Any) -> tuple[Any, Any, Any]:
    """A reading's innovation, and the rows of the Jacobians of `sight` by the pose and by the point."""
    distance, bearing = sight(pose, point)
    cos, sin = (point[0] - pose[0]) / distance, (point[1] - pose[1]) / distance
    by_pose = (-cos, -sin, 0.0), (sin / distance, -cos / distance, -1.0)
    by_point = (cos, sin), (-sin / distance, cos / distance)
    return (reading[0] - distance, wrap(reading[1] - bearing)), by_pose, by_point


@inlined
def place_jacobian(pose: Any, reading: Any) -> Any:
    """The rows of the Jacobian of `place` by the reading. Its second column is also that by the yaw."""
    cos, sin = np.cos(pose[2] + reading[1]), np.sin(pose[2] + reading[1])
    return (cos, -reading[0] * sin), (sin, reading[0] * cos)


@inlined
def place_variance(covariance: Array, reading: Array, noise: Array) -> float:
    """In square metres, of where a reading puts its landmark from a pose with this covariance."""
    turning = reading[0] ** 2 * (covariance[2, 2] + noise[1, 1])
    return covariance[0, 0] + covariance[1, 1] + noise[0, 0] + turning
