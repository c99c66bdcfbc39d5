"""Attitude and navigation one sample at a time, with the results of `attitude` and `navigate`."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.filters import Gaussian, Timeline, checks
from wayfix.geometry import rotations, spatial
from wayfix.geometry.transforms import REWIND
from wayfix.inertial import samples, setups
from wayfix.inertial.aiding import FIX, SPEED, ZERO_VELOCITY, Aiding, with_variances
from wayfix.inertial.models import MEMS, NAVIGATION, ImuNoise


class _LiveFilter(ABC):
    """A sample that raises an error leaves the filter as it was."""

    def __init__(self, noise: ImuNoise = MEMS) -> None:
        self.noise, self._period = noise, samples.NOTED_GAP
        self._origin: Any = None
        self._recent: list[tuple[float, Array]] = []
        """The time and control of each sample since the last whole second."""

    @property
    def belief(self) -> Gaussian:
        """At the last sample."""
        if not self._recent:
            raise InputError("there is no estimate before the IMU's first sample")
        return self._belief()

    @property
    def quaternion(self) -> Array:
        """x, y, z, w, from the IMU's frame to the world's."""
        return np.array(rotations.exp(self.belief.mean[:3].tolist()))

    def update(self, time: Any, gyro: ArrayLike, accelerometer: ArrayLike) -> None:
        """Take the IMU's next sample. One with a NaN is left out.

        A long gap restarts the filter, and so does a clock that was set back.
        """
        self._origin = self._origin if self._recent else time
        now, pair = checks.instant(time, self._origin), np.empty((2, 6))
        pair[:, :3] = checks.measurement(gyro, 3, "gyro")
        pair[:, 3:] = checks.measurement(accelerometer, 3, "accelerometer")
        if not checks.all_finite(pair[1]):
            return
        before, last = self._recent[-1] if self._recent else (now, pair[1])
        if before - REWIND <= now < before:
            raise InputError(f"time {time} is {before - now:g} s before the IMU's last sample")
        pair[0], times = last[:6], np.array([min(before, now), now])
        controls, missing = samples.controls_of(times, pair, self._period)
        checks.finite(controls, "the change since the IMU's last sample")
        samples.check_rate(max(map(abs, pair[1, :3].tolist())), now)
        if not self._recent or now < before or missing[1] > samples.LONGEST_GAP:
            samples.check_gravity(pair[1:, 3:])
            if self._recent:
                jump = f"{'gap' if now > before else 'step back'} of {abs(now - before):g} s"
                warnings.warn(f"a {jump} in the IMU's samples: starting anew", stacklevel=2)
            self._start(now, controls[1])
            self._recent, self._began = [(now, controls[1])], now
            return
        rests: Any = ()
        if int(now - self._began) > int(before - self._began):
            times, recent = map(np.array, zip(*self._recent, (now, controls[1])))
            rests = zip(*samples.zero_rates(times, recent, self._began))
            self._recent, self._period = [], float(np.median(np.diff(np.unique(times))))
        self._recent.append((now, controls[1]))
        self._advance(before, now, controls[1], rests)
        samples.note_gap(missing[1], now)

    @abstractmethod
    def _belief(self) -> Gaussian: ...

    @abstractmethod
    def _start(self, time: float, control: Array) -> None: ...

    @abstractmethod
    def _advance(self, before: float, now: float, control: Array, rests: Iterable[Any]) -> None: ...


class AttitudeFilter(_LiveFilter):
    """Orientation from an IMU alone. The yaw starts at zero, and drifts."""

    def _belief(self) -> Gaussian:
        return self._filter.belief

    def _start(self, time: float, control: Array) -> None:
        self._filter = setups.attitude_filter(control[3:6], self.noise)

    def _advance(self, before: float, now: float, control: Array, rests: Iterable[Any]) -> None:
        self._filter.predict(control, now - before)
        for _, z, R, given in rests:
            self._filter.update(z, given, R=R)
        self._filter.update(np.zeros(3), [ZERO_VELOCITY], R=setups.zero_velocity_variances(now - before))


class NavigationFilter(_LiveFilter):
    """Pose and velocity from an IMU, and from fixes and speeds that may be up to `horizon` seconds late.

    The arguments are those of `navigate`. A fix or a speed from before the IMU's first sample is left out.
    """

    def __init__(
        self,
        start: ArrayLike | None = None,
        *,
        lever_arm: ArrayLike = (0, 0, 0),
        base: ArrayLike = (0, 0, 0),
        noise: ImuNoise = MEMS,
        horizon: Any = 5.0,
    ) -> None:
        super().__init__(noise)
        self._pose = None if start is None else spatial.as_transform(start, "start")
        self._sensor = Aiding(NAVIGATION, lever_arm, base)
        self._horizon = checks.duration(horizon, "horizon")
        self._timelines: list[Timeline] = []
        """One for each hypothesis that is still in question, the best first."""
        self._scores: list[float] = []

    @property
    def position(self) -> Array:
        """Of the IMU."""
        return self.belief.mean[NAVIGATION.entries("position")]

    @property
    def aligned(self) -> bool:
        """Whether the heading is known. Until it is, the belief is the best of several that differ in it."""
        return bool(self._recent and self._disagreement()[2, 2] < setups.ALIGNED)

    def add_fix(self, time: Any, position: ArrayLike, deviation: ArrayLike) -> bool:
        """Take a position with its standard deviation, or one for each axis. False if it was not used.

        NaN in either marks a missing entry.
        """
        return self._add(time, checks.measurement(position, 3, "position"), deviation, [FIX])

    def add_speed(self, time: Any, speed: float, deviation: ArrayLike = 0.1) -> bool:
        """Take the wheels' forward speed, likewise."""
        z = checks.measurement(speed, 1, "speed") * [1, 0, 0]
        rates = self._recent[-1][1][:3] if self._recent else ()
        return self._add(time, z, deviation, [SPEED, *rates])

    def _add(self, time: Any, z: Array, deviation: ArrayLike, given: Any) -> bool:
        z, R = with_variances(z, checks.unmasked(deviation, "deviation"), "deviation")
        if not self._recent or np.isnan(z).all():
            return False
        seconds, now = checks.instant(time, self._origin), self._recent[-1][0]
        if abs(seconds - now) > self._horizon:
            raise InputError(
                f"time {time} is {seconds - now:+g} s from the IMU's last sample: check the clocks, or give a"
                f" horizon above {self._horizon:g} s"
            )
        return seconds >= self._began and self._update(seconds, z, R, given)

    def _update(self, time: float, z: Array, R: Array, given: Any) -> bool:
        accepted = [timeline.update(time, z, given, R=R) for timeline in self._timelines]
        if len(accepted) == 1:
            return accepted[0]
        for k, timeline in enumerate(self._timelines):
            self._scores[k] += timeline.innovation.log_likelihood if accepted[k] else -setups.REFUSAL
        kept = setups.surviving(self._scores, [timeline.belief for timeline in self._timelines])
        self._timelines, self._scores = [self._timelines[k] for k in kept], [self._scores[k] for k in kept]
        return accepted[kept[0]]

    def _belief(self) -> Gaussian:
        belief = self._timelines[0].belief_at(self._recent[-1][0])
        if len(self._timelines) == 1:
            return belief
        return Gaussian.from_arrays(belief.mean, belief.covariance + self._disagreement(), NAVIGATION)

    def _disagreement(self) -> Array:
        return setups.disagreement([timeline.belief for timeline in self._timelines])

    def _start(self, time: float, control: Array) -> None:
        filters = setups.navigation_filters(self._pose, control[3:6], None, self._sensor, self.noise)
        self._timelines = [Timeline(kf, time, 2 * self._horizon) for kf in filters]
        self._scores, self._pose = [0.0] * len(filters), None
        self._advance(time, time, control, ())

    def _advance(self, before: float, now: float, control: Array, rests: Iterable[Any]) -> None:
        for timeline in self._timelines:
            timeline.control(before, control, checked=True)
        for rest in rests:
            self._update(*rest)
