"""The places where a technique plugs into the particle filter, and what it is shown there.

A part is any callable with the signature of its place. One that checks the models or remembers
something between steps is a `Part`.
"""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.filters import checks
from wayfix.filters.contracts import (
    MomentsMotion,
    MotionModel,
    PayloadMotion,
    PayloadSensor,
    SensorModel,
    missing_member,
    offers,
)
from wayfix.filters.motions import GaussianMotion
from wayfix.filters.particles.belief import Particles


class Transition(NamedTuple):
    """One `predict`: a motion model with its control and time step. With no model, nothing moves."""

    motion: Any = None
    control: Any = None
    dt: float = 0.0

    def advance(self, particles: Particles, rng: np.random.Generator) -> Particles:
        """`particles` after the motion."""
        if self.motion is None:
            return particles
        if offers(self.motion, PayloadMotion):
            return self.motion.advance(particles, self.control, self.dt, rng)
        return particles.moved(self.motion.sample(particles.states, self.control, self.dt, rng))

    def sample(self, states: Array, rng: np.random.Generator) -> Array:
        """One next state for each row."""
        return self.motion.sample(states, self.control, self.dt, rng)

    def expected(self, states: Array) -> Array:
        """The next state of each row, without noise."""
        return self.motion.expected(states, self.control, self.dt)

    def moments(self, states: Array) -> tuple[Array, Array]:
        """The motion as a Gaussian: means (n, d), and covariances (n, d, d) or one (1, d, d) for all."""
        motion, control, dt = self
        if offers(motion, MomentsMotion):
            return motion.moments(states, control, dt)
        steady = isinstance(motion, GaussianMotion) and motion.noise is None
        covariances = [motion.covariance(state, control, dt) for state in (states[:1] if steady else states)]
        return self.expected(states), np.array(covariances)

    def log_density(self, after: Array, before: Array) -> Array:
        """log p(after | before), row by row."""
        return self.motion.log_density(after, before, self.control, self.dt)


class SensorReading(NamedTuple):
    """One `update`: a sensor model with its measurement and further arguments."""

    sensor: Any
    measurement: Any
    args: tuple[Any, ...] = ()

    @property
    def missing(self) -> bool:
        """Whether the measurement is None, or every entry is NaN or masked."""
        if isinstance(self.measurement, np.ma.MaskedArray):
            return bool(np.isnan(checks.unmasked(self.measurement, "z")).all())
        try:
            return bool(np.isnan(np.asarray(self.measurement, np.float64)).all())
        except (TypeError, ValueError):  # a type of the sensor model's own
            return False

    def weigh(self, particles: Particles) -> Particles:
        """`particles` after Bayes' rule."""
        if offers(self.sensor, PayloadSensor):
            return self.sensor.weigh(particles, self.measurement, *self.args)
        return particles.weighed(self.log_likelihood(particles.states))

    def log_likelihood(self, states: Array) -> Array:
        """log p(measurement | state) for each row."""
        return self.sensor.log_likelihood(states, self.measurement, *self.args)

    def sample(self, count: int, rng: np.random.Generator) -> Array | None:
        """`count` states drawn in proportion to their likelihood, or None if the reading cannot say."""
        return self.sensor.sample_states(count, self.measurement, *self.args, rng=rng)


class Step(NamedTuple):
    """One `predict` and the updates since."""

    before: Particles
    """The belief that `predict` started from. `ancestors` are rows of it."""
    parents: Particles
    """`before` after any resampling and moves."""
    predicted: Particles
    """`parents`, row by row, after a draw from the motion model."""
    transition: Transition
    readings: tuple[SensorReading, ...] = ()

    def log_likelihood(self, states: Array) -> Array:
        """The log-likelihood of all the step's readings for each row."""
        first, *others = (reading.log_likelihood(states) for reading in self.readings)
        return sum(others, first)


Resampler = Callable[[Array, int, np.random.Generator], Array]
"""(weights, count, rng) -> the rows to copy."""
Schedule = Callable[[Particles, int], bool]
"""(belief, updates since the last resampling) -> whether to resample now."""
Selection = Callable[[Particles, int, Resampler, np.random.Generator], Particles]
"""(belief, count, resampler, rng) -> the particles that go on, which may keep uneven weights."""
Move = Callable[[Particles, Step, np.random.Generator], Particles]
"""(resampled particles, the step that weighed them, rng) -> the particles to predict from."""
SampleSize = Callable[[Callable[[int], Particles]], int]
"""(predict with n particles) -> how many to use."""
Proposal = Callable[[Step, np.random.Generator], Particles]
"""(step, rng) -> the posterior: as a rule `step.parents.moved(states).weighed(log_factors)`."""


class Part:
    """The optional hooks of a part. One that remembers anything serves one filter at a time.

    It should rebind what it remembers, not change it in place, because a copied filter has shallow copies.
    """

    motion_needs: tuple[type, ...] = ()
    """The protocols of `filters.contracts`, or of your own, that the motion model must offer."""
    sensor_needs: tuple[type, ...] = ()
    """The same for the sensor model."""
    resamples = False
    """Whether this proposal draws its own parents by weight, so that the filter need not."""

    def start(self) -> None:
        """Forget everything. Called when a filter is built."""

    def observe(self, step: Step, posterior: Particles) -> None:
        """Called after each update."""

    def urgent(self) -> bool:
        """Whether to resample now, whatever the schedule says."""
        return False

    def check(self, motion: Any, sensor: Any) -> None:
        """Raise `InputError` unless the models have what this part needs."""
        for model, needs in ((motion, self.motion_needs), (sensor, self.sensor_needs)):
            for need in needs:
                if model is not None and (member := missing_member(model, need)):
                    raise InputError(
                        f"{type(self).__name__} needs `{member}` of its model, "
                        f"and {type(model).__name__} has none: add it, or choose another part"
                    )


def require(condition: bool, name: str, value: Any, rule: str) -> None:
    """Raise `InputError` for a setting that breaks its rule."""
    if not condition:
        raise InputError(f"{name} must be {rule}, not {value!r:.80}")


def check_place(part: Any, place: str, arguments: int) -> None:
    """Raise `InputError` unless `part` can be called with as many arguments as its place gives it."""
    if isinstance(part, type):
        raise InputError(f"{place} takes a part, not its class: write {part.__name__}()")
    try:
        inspect.signature(part).bind(*range(arguments))
    except TypeError:
        raise InputError(
            f"{place} takes a part that is called with {arguments} arguments, not {part!r:.80}"
        ) from None


def check_motion(motion: Any) -> None:
    """Raise `InputError` for a motion model that meets no contract."""
    moves = offers(motion, MotionModel) or offers(motion, PayloadMotion)
    require(moves, "motion", motion, "a Motion, or an object with `sample`")


def check_sensor(sensor: Any) -> None:
    """Raise `InputError` for a sensor model that meets no contract."""
    weighs = offers(sensor, SensorModel) or offers(sensor, PayloadSensor)
    require(weighs, "sensor", sensor, "a Sensor, or an object with `log_likelihood`")
