"""One extended Kalman filter for the slow errors between the wheels, the gyro and the lidar."""

import math
from typing import NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.filters.equations import correct
from wayfix.geometry.angles import TURN, wrap
from wayfix.geometry.planar import IDENTITY, Pose
from wayfix.odometry import model
from wayfix.odometry.history import BASELINE, GYRO, SECONDS, YAW, X, Y
from wayfix.odometry.model import DELAY, GYRO_BIAS, MOUNT_X, MOUNT_YAW, PRIOR, WALK
from wayfix.poses.algebra import PoseStep, congruent
from wayfix.wheels.noise import WheelNoise

OUTLIER = 9.0
"""An error of this many variances is a slip, which says little about the usual errors."""
UNSEEN = 100.0
"""The variance of what was not measured, in square metres and radians."""
AS_STATED = np.array([0.008, 0.012, 0.012, 0.005])
"""Standard deviations of the delay and the mount's x, y and yaw on a sound robot."""
SPARSE = 6.0
"""So many times wider are those where odometry comes only now and then, with each scan. Such a log gives
the lidar's own pose as often as the base's, and holds no motion from between its scans."""
FAULTY = 0.03
"""The prior odds that any one of those four is not as stated, but anywhere in its `PRIOR`."""
SURE = 0.9
"""The probability of such a fault past which it is corrected."""
BENT = 3.0
"""And those for each entry of a mount that is wrong in another."""
SIGNIFICANT, SURE_CHANGE = 4.0, 0.3
"""Deviations of the wheels' noise, or metres or radians a second, past which a velocity has changed.

Noise that passes seems to confirm whatever delay is believed, so none may in the hundreds of observations
of a long straight."""
SLIP_MODEL = 0.3
"""A tail that slides out in bends looks like a lidar further back. The model is off by this share of that."""
MEASURED = 0.5
"""An error counts as measured once its deviation is under this share of its prior's."""


class Reckoning(NamedTuple):
    """A calibrated `step`, which turns as the gyro does if that is in use, and each sensor's own turn."""

    step: PoseStep
    wheel_turn: float
    gyro_turn: float

    @property
    def by_wheels(self) -> Pose:
        """The step, turning as the wheels say."""
        return self.step.mean[0], self.step.mean[1], self.wheel_turn


class ErrorEstimate(NamedTuple):
    errors: Array
    covariance: Array


class Calibration:
    """`errors` and their `covariance`, as `model.ERRORS` lists them, for a lidar said to be at `mount`.

    `applied` is the delay and the mount's error, as far as the motion has shown them, or None.
    """

    def __init__(self, mount: Pose = IDENTITY) -> None:
        self.mount, self.noise = mount, WheelNoise()
        self.errors, self.covariance = np.zeros(len(PRIOR)), np.diag(PRIOR**2)
        self.applied: tuple[float, float, float, float] | None = None
        self.applied_variances, self.delay = np.zeros(4), 0.0
        self.sparse, self._prior, self._speed = False, self.errors.copy(), 0.0

    def correct(self, travel: Array, by_gyro: bool = False, timed: bool = False) -> Reckoning:
        """The step that the robot most likely made. It is NaN if the wheels reported none."""
        (x, y, wheels, gyro), covariance, bias = model.uncertain_step(
            travel, self.errors, self.covariance, self.noise.variances, self.mount, by_gyro, timed
        )
        return Reckoning(PoseStep((x, y, gyro if by_gyro else wheels), covariance, bias), wheels, gyro)

    def observe(
        self,
        travel: Array,
        step: Pose | None,
        covariance: Array,
        by_gyro: bool = False,
        timed: bool = False,
        best: ErrorEstimate | None = None,
    ) -> None:
        """Learn from a travel, and from the same `step` as something else measured it, if anything did.

        A slip counts for little. Given the `best` that is known from a whole run, the model is linearized
        there, and the noise is learned as by expectation-maximization.
        """
        raw, about = travel[0], (best or self).errors
        predicted = np.array(model.expected(raw, about, self.mount, by_gyro))
        x, y, yaw = predicted[:3] if step is None else step
        residual = np.array([x, y, yaw, yaw if by_gyro else 0.0]) - predicted
        residual[2:] = (
            math.remainder(residual[2], TURN),
            math.remainder(residual[3], TURN) if by_gyro else 0.0,
        )
        denoised = self._denoised(travel, residual, by_gyro)
        H = model.jacobian(denoised, about, self.mount, by_gyro, timed)
        R = model.random_errors(denoised[0], self.noise.variances, by_gyro)
        if timed:  # the delay shows in a change of velocity, but not in one that is only the wheels' noise
            noise = np.sqrt(R.diagonal() / (BASELINE * abs(raw[SECONDS]) + 1e-9))
            H[:, DELAY] *= np.abs(H[:, DELAY]) > np.minimum(SIGNIFICANT * noise, SURE_CHANGE)
        R += covariance[_BOTH_TURNS]
        if not by_gyro:
            H[3], R[3], R[:, 3], R[3, 3] = 0.0, 0.0, 0.0, UNSEEN
        if timed:  # the speed at which the robot usually turns
            self._speed += min(abs(raw[YAW]), 1.0) / 2 * (abs(raw[X] / raw[SECONDS]) - self._speed)
        growth = WALK**2 * (math.hypot(raw[0], raw[1]) + abs(raw[YAW]))
        growth[GYRO_BIAS] = WALK[GYRO_BIAS] ** 2 * abs(raw[SECONDS])
        P = self.covariance + np.diag(growth * (self.covariance.diagonal() < PRIOR**2))
        innovation, S = residual + H @ (about - self.errors), congruent(H, P) + R
        variances = S.diagonal().copy()
        nis = innovation**2 / variances
        if by_gyro:  # the gyro is the better judge of the wheels' turn, and is there when the lidar is blind
            variances[2] = S[2, 2] + S[3, 3] - 2 * S[2, 3]
            nis[2] = (innovation[2] - innovation[3]) ** 2 / variances[2]
        slips = nis / OUTLIER
        slips[:2] = slips[:2].max()
        correct(self.errors, P, innovation, H, R + np.diag(variances * slips**2), math.inf)
        self.covariance = P
        if best is not None and step is not None:
            variances = R.diagonal()
            nis = (residual**2 + congruent(H, best.covariance).diagonal()) / variances
        self.noise.observe(denoised[0, :3], np.minimum(nis[:3], OUTLIER), variances[:3])
        self._apply()

    def begin_again(self) -> ErrorEstimate:
        """Go back to the prior, but for the noise. Returns what was known."""
        best = ErrorEstimate(self.errors, self.covariance)
        self.errors, self.covariance = self._prior.copy(), np.diag(PRIOR**2)
        return best

    def _denoised(self, travel: Array, innovation: Array, by_gyro: bool) -> Array:
        """`travel` with the measured turn and sideways step, in the wheels' scale, if both saw them.

        On a straight, either is noise if only the wheels or the lidar see it. Regressing on it would shrink
        its scale if it is the reported one, and swell it if it is the measured one: between bare walls,
        nothing else would hold the distance scale. And a turn would pass for noise that comes with turning.
        """
        denoised, length = travel.copy(), math.hypot(travel[0, X], travel[0, Y])
        turn = innovation[2] - innovation[3] if by_gyro else innovation[2]
        for axis, error, scale in ((Y, innovation[1], model.DISTANCE), (YAW, turn, model.TURN)):
            reported = travel[0, axis]
            measured = reported + error / (1 + self.errors[scale])
            noise = math.sqrt(self.noise.variances[axis, 0] * length)
            both_saw_it = min(abs(reported), abs(measured)) > 1.5 * noise
            denoised[0, axis] = sorted((0.0, measured, 2 * reported))[1] if both_saw_it else 1e-9 * reported
        return denoised

    def _apply(self) -> None:
        """The posterior under a spike-and-slab prior: either as stated, or anywhere in `PRIOR`."""
        means, widening = self.errors[DELAY:].tolist(), SPARSE if self.sparse else 1.0
        spikes = (self.covariance.diagonal()[DELAY:] + (widening * AS_STATED) ** 2).tolist()
        spikes[1] += (SLIP_MODEL * self.errors[model.SLIP] * self._speed**2) ** 2
        against = [
            math.exp(-(m * m) / v / 2) * wide / math.sqrt(v) for m, v, wide in zip(means, spikes, _SLABS)
        ]
        is_bent = FAULTY / (FAULTY + min(against[1:])) > SURE
        bent = BENT if is_bent else FAULTY
        faulty = [odds / (odds + ratio) for odds, ratio in zip((FAULTY, bent, bent, bent), against)]
        shown = [p * m * sure for p, m, sure in zip(faulty, means, (faulty[0] > SURE, *[is_bent] * 3))]
        self.applied, self.delay = (shown[0], shown[1], shown[2], shown[3]) if any(shown) else None, shown[0]
        if self.applied:
            self.applied_variances = np.array(
                [p * (min(v, m * m) + (1 - p) * m * m) for p, m, v in zip(faulty, means, spikes)]
            )

    def turn_mount(self, angle: float) -> None:
        """The lidar is turned by about this much more. What was learned without knowing that is dropped."""
        yaw = wrap(self.errors[MOUNT_YAW] + angle)
        self.errors, self.covariance = np.zeros(len(PRIOR)), np.diag(PRIOR**2)
        self.errors[MOUNT_YAW], self.noise = yaw, WheelNoise()
        self._prior = self.errors.copy()
        self._apply()

    def lengthen_sweep(self, seconds: float) -> None:
        """A scan is matched at the middle of its sweep, so a longer sweep must have begun earlier."""
        self.errors[DELAY] += seconds / 2 * (1 - self.covariance[DELAY, DELAY] / PRIOR[DELAY] ** 2)
        self._apply()

    @property
    def learned(self) -> dict[str, float | None]:
        """By name, and None where not measured. A scale is true motion over reported motion."""
        x, y, yaw = self.mount
        values = {
            "distance_scale": (model.DISTANCE, 1.0),
            "turn_scale": (model.TURN, 1.0),
            "drift_rad_per_m": (model.DRIFT, 0.0),
            "gyro_bias_rad_per_s": (GYRO_BIAS, 0.0),
            "gyro_scale": (model.GYRO_SCALE, 1.0),
            "scan_delay_s": (DELAY, 0.0),
            "mount_x_m": (MOUNT_X, x),
            "mount_y_m": (model.MOUNT_Y, y),
            "mount_yaw_rad": (MOUNT_YAW, wrap(yaw + self.errors[MOUNT_YAW]) - self.errors[MOUNT_YAW]),
        }
        learned: dict[str, float | None] = {}
        for name, (entry, stated) in values.items():
            deviation = math.sqrt(self.covariance[entry, entry])
            measured = deviation < MEASURED * PRIOR[entry]
            learned[name] = float(stated + self.errors[entry]) if measured else None
            learned[f"{name}_deviation"] = deviation if measured else None
        measured = learned["distance_scale"] is not None
        return learned | {name: value if measured else None for name, value in self.noise.learned.items()}


_SLABS = PRIOR[DELAY:].tolist()
_BOTH_TURNS = np.ix_([0, 1, 2, 2], [0, 1, 2, 2])


def travel_of(step: Pose) -> Array:
    """A step of the wheels as a travel, where neither its time nor a gyro is known."""
    travel = np.full((3, 5), np.nan)
    travel[0, X:GYRO] = *step, 1.0
    return travel
