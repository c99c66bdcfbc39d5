"""Attitude and navigation over a whole recording."""

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array, frozen
from wayfix.errors import InputError
from wayfix.filters import ExtendedKalmanFilter, History, Manifold, checks
from wayfix.filters.manifolds import quaternions
from wayfix.inertial import samples, setups
from wayfix.inertial.aiding import FIX, SPEED, ZERO_VELOCITY, Aiding, with_variances
from wayfix.inertial.models import ATTITUDE, MEMS, NAVIGATION, ImuNoise
from wayfix.inertial.samples import AidingReadings

PIECE = 2048
"""Steps filtered at a time. Only one piece's covariances are held, so hours of samples fit in memory."""


@dataclass(frozen=True, eq=False)
class InertialStates:
    """Read-only arrays with a row for each of the IMU's samples."""

    times: Any
    means: Array
    deviations: Array
    """The standard deviation of each entry. An orientation's are about the world's axes."""
    manifold: Manifold

    @property
    def quaternions(self) -> Array:
        """x, y, z, w, from the IMU's frame to the world's."""
        return quaternions(self.part("orientation"))

    @property
    def positions(self) -> Array:
        """Of the IMU."""
        return self.part("position")

    def part(self, name: str) -> Array:
        """The means of one part of the state, such as "velocity" or "gyro_bias"."""
        return self.means[:, self.manifold.entries(name)]

    def columns(self) -> dict[str, Array]:
        """For `pandas.DataFrame`."""
        return {"time": self.times} | self.manifold.columns(self.means, self.deviations)


class _Steps(NamedTuple):
    """The arguments of `run`, each with a row for each step. R is its diagonal."""

    zs: Array
    controls: Array
    dts: Array
    variances: Array
    args: Array

    def run(self, kf: ExtendedKalmanFilter, first: int) -> History:
        """Filter the piece that begins at step `first`."""
        zs, controls, dts, variances, args = (each[first : first + PIECE] for each in self)
        return kf.run(zs, controls, dts, args, R=variances[..., None] * np.eye(3))


def attitude(
    times: ArrayLike,
    gyro: ArrayLike,
    accelerometer: ArrayLike,
    smooth: bool = False,
    *,
    noise: ImuNoise = MEMS,
) -> InertialStates:
    """Orientation from an IMU alone. The yaw starts at zero, and drifts.

    `gyro` in rad/s and `accelerometer` in m/s² have a row of three for each time. With `smooth`, each
    estimate also uses the samples after it.
    """
    seconds, controls = _samples(times, gyro, accelerometer)
    steps, rows = _merged(seconds, controls, samples.zero_rates(seconds, controls, seconds[0]))
    steps.zs[rows] = 0.0
    steps.variances[rows] = setups.zero_velocity_variances(np.diff(seconds, prepend=seconds[0]))
    kf = setups.attitude_filter(controls[0, 3:6], noise)
    means, deviations, _ = _filter(kf, steps, smooth)
    return InertialStates(frozen(np.array(times)), frozen(means[rows]), frozen(deviations[rows]), ATTITUDE)


def navigate(
    times: ArrayLike,
    gyro: ArrayLike,
    accelerometer: ArrayLike,
    fixes: ArrayLike | None,
    start: ArrayLike | None = None,
    smooth: bool = False,
    *,
    speeds: ArrayLike | None = None,
    lever_arm: ArrayLike = (0, 0, 0),
    base: ArrayLike = (0, 0, 0),
    noise: ImuNoise = MEMS,
) -> InertialStates:
    """Pose and velocity from an IMU, position fixes and, if there are any, wheel speeds.

    `fixes` are rows of time, x, y, z and standard deviation, or three of those, and `speeds` rows of time,
    speed and standard deviation. `start` is the IMU's first pose, if known. `lever_arm` and `base` are as in
    `PositionFix` and `WheelSpeed`, and the rest as in `attitude`.
    """
    seconds, controls = _samples(times, gyro, accelerometer)
    origin = np.asarray(times)[0]
    fixed = _table(fixes, "fixes", (5, 7), "x, y, z", origin, seconds)
    driven = _table(speeds, "speeds", (3,), "speed", origin, seconds)
    positions = with_variances(fixed[:, 1:4], fixed[:, 4:], "the deviations of fixes")
    velocities = with_variances(driven[:, 1:2] * [1, 0, 0], driven[:, 2:], "the deviations of speeds")
    rates = controls[np.searchsorted(seconds, driven[:, 0]), :4]
    kinds = (
        samples.zero_rates(seconds, controls, seconds[0]),
        AidingReadings(fixed[:, 0], *positions, np.full((len(fixed), 5), FIX)),
        AidingReadings(driven[:, 0], *velocities, np.c_[np.full(len(driven), SPEED), rates]),
    )
    steps, rows = _merged(seconds, controls, AidingReadings(*map(np.concatenate, zip(*kinds))))
    near = np.array([next(iter(axis[np.isfinite(axis)]), 0.0) for axis in fixed[:, 1:4].T])
    sensor = Aiding(NAVIGATION, lever_arm, base)
    kf, heading_variance = _likeliest(
        setups.navigation_filters(start, controls[0, 3:6], near, sensor, noise), steps
    )
    means, deviations, refused = _filter(kf, steps, smooth)
    deviations[:, 2] = np.sqrt(deviations[:, 2] ** 2 + heading_variance)
    if refused > max(len(fixed) + len(driven), 20) / 4:
        warnings.warn(
            f"{refused} fixes or speeds disagree with the IMU: check units, axes, clocks and deviations",
            stacklevel=2,
        )
    return InertialStates(frozen(np.array(times)), frozen(means[rows]), frozen(deviations[rows]), NAVIGATION)


def _samples(times: Any, gyro: Any, accelerometer: Any) -> tuple[Array, Array]:
    """The times in seconds, and the controls."""
    if np.ndim(times) != 1 or not len(times):
        raise InputError(f"times must have shape (samples,), with at least one, not {np.shape(times)}")
    seconds = checks.finite(checks.elapsed(times, np.asarray(times)[0], "times"), "times")
    both = checks.unmasked(gyro, "gyro"), checks.unmasked(accelerometer, "accelerometer")
    for name, each in zip(("gyro", "accelerometer"), both):
        if each.shape != (len(seconds), 3):
            raise InputError(f"{name} must have shape ({len(seconds)}, 3), not {each.shape}")
    readings, dts = np.hstack(both), np.diff(seconds)
    if (dts < 0).any():
        raise InputError(f"times go backward after row {np.argmax(dts < 0)}: sort the samples by time")
    period = float(np.median(dts[dts > 0])) if dts.any() else 0.0
    if period > 0.5:
        raise InputError(f"times must be in seconds, but the samples are {period:g} apart")
    good = np.isfinite(readings.sum(axis=1))
    if not good.any():
        raise InputError("every sample of the gyro or of the accelerometer holds NaN")
    readings[0] = readings[good.argmax()]
    controls, missing = samples.controls_of(seconds, readings, period)
    worst = missing.argmax()
    if missing[worst] > samples.LONGEST_GAP:
        raise InputError(
            f"a gap in the IMU's samples: {missing[worst]:.2f} s are missing or NaN before row {worst}, at"
            f" time {seconds[worst]:.3f}. Only {samples.LONGEST_GAP:g} s can be bridged: split the recording"
        )
    samples.check_gravity(controls[:: len(controls) // 1000 + 1, 3:6])
    fastest = np.abs(controls[:, :3]).argmax()
    samples.check_rate(abs(controls[divmod(fastest, 3)]), seconds[fastest // 3])
    samples.note_gap(missing[worst], seconds[worst])
    return seconds, controls


def _table(table: Any, name: str, widths: tuple[int, ...], what: str, origin: Any, seconds: Array) -> Array:
    """The rows of a table that fall among the IMU's samples, with their times in seconds."""
    rows = np.asarray(table, None if isinstance(table, np.ndarray) else object)
    if table is None or not rows.size:
        return np.empty((0, widths[0]))
    if rows.ndim != 2 or rows.shape[1] not in widths:
        raise InputError(
            f"{name} must be rows of time, {what} and standard deviation, not shape {rows.shape}"
        )
    rows = np.c_[
        checks.elapsed(rows[:, 0], origin, f"the times of {name}"), checks.unmasked(rows[:, 1:], name)
    ]
    if np.isinf(rows).any():
        raise InputError(f"{name} holds infinity. Mark a missing entry with NaN")
    among = (seconds[0] <= rows[:, 0]) & (rows[:, 0] <= seconds[-1])
    if not among.any():
        raise InputError(
            f"the times of {name}, {rows[0, 0]:.3f} to {rows[-1, 0]:.3f}, are not among the IMU's,"
            f" {seconds[0]:.3f} to {seconds[-1]:.3f}: put them on one clock"
        )
    return rows[among]


def _merged(seconds: Array, controls: Array, readings: AidingReadings) -> tuple[_Steps, Array]:
    """A step for each sample and each reading, in the order of time, and the step of each sample."""
    times, zs, variances, args = (each[np.argsort(readings.times, kind="stable")] for each in readings)
    places = np.searchsorted(seconds, times)
    rows = np.arange(len(seconds)) + np.searchsorted(times, seconds, "right")

    def merged(of_samples: Any, of_readings: Array) -> Array:
        out = np.empty((len(seconds) + len(times), *of_readings.shape[1:]))
        out[rows], out[places + np.arange(len(times))] = of_samples, of_readings
        return out

    dts, variances = np.diff(merged(seconds, times), prepend=seconds[0]), merged(1.0, variances)
    steps = _Steps(
        merged(np.nan, zs), merged(controls, controls[places]), dts, variances, merged(ZERO_VELOCITY, args)
    )
    return steps, rows


def _likeliest(filters: list[ExtendedKalmanFilter], steps: _Steps) -> tuple[ExtendedKalmanFilter, float]:
    """The filter whose prior explains the readings best, and the others' last disagreement in heading."""
    trials, scores = [kf.copy() for kf in filters], [0.0] * len(filters)
    for first in range(0, len(steps.zs), PIECE):
        if len(filters) == 1:
            break
        for k, trial in enumerate(trials):
            history = steps.run(trial, first)
            scores[k] += history.log_likelihood - setups.REFUSAL * np.count_nonzero(~history.accepted)
        kept = setups.surviving(scores, [trial.belief for trial in trials])
        filters, trials = [filters[k] for k in kept], [trials[k] for k in kept]
        scores = [scores[k] for k in kept]
    variance = setups.disagreement([trial.belief for trial in trials])[2, 2]
    if variance >= setups.ALIGNED:
        warnings.warn("the heading is uncertain, since the motion is too slight to show it", stacklevel=3)
    return filters[0], variance


def _filter(kf: ExtendedKalmanFilter, steps: _Steps, smooth: bool) -> tuple[Array, Array, int]:
    """Each step's mean and deviations, and how many readings the gate refused.

    To smooth, each piece is filtered again, from the last to the first.
    """
    shape = len(steps.zs), kf.belief.size
    means, variances, checkpoints, refused = np.empty(shape), np.empty(shape), [], 0

    def keep(history: History, first: int) -> None:
        rows = slice(first, first + PIECE)
        means[rows], variances[rows] = history.means, np.einsum("kii->ki", history.covariances)

    for first in range(0, len(means), PIECE):
        checkpoints.append((kf.copy(), first))
        keep(history := steps.run(kf, first), first)
        refused += 0 if kf.gate is None else int(np.count_nonzero(~history.accepted))
    later = kf.belief
    for checkpoint, first in reversed(checkpoints) if smooth else ():
        keep(history := steps.run(checkpoint, first).smooth(later), first)
        later = history.prior
    return means, np.sqrt(variances, out=variances), refused
