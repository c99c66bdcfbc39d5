"""The inputs of a whole run, and the few numbers that are kept of each step."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.filters.particles.belief import Particles
from wayfix.filters.sensors import GaussianSensor
from wayfix.filters.sequences.schedules import (
    MotionSchedule,
    SensorSchedule,
    measurements,
    per_step,
    sensor_arguments,
)


class RunInputs:
    """A copy of what `ParticleFilter.run` was given, which can be played again."""

    sensors: Any

    def __init__(
        self,
        motion: Any,
        sensor: Any,
        belief: Particles,
        zs: Any,
        controls: Any,
        dt: Any,
        args: Any,
        stacks: Mapping[str, Any],
    ) -> None:
        size, known = belief.states.shape[1], "FQBHR" if isinstance(sensor, GaussianSensor) else "FQB"
        if unknown := set(stacks) - set(known):
            raise InputError(f"run takes no {', '.join(sorted(unknown))} with these models")
        if isinstance(sensor, GaussianSensor):
            rows = np.array(measurements(zs, len(sensor.R)))
            if rows.ndim != 2:
                raise InputError(f"a particle filter follows one track, but zs has shape {rows.shape}")
            own = {name: np.array(stacks[name]) for name in "HR" if stacks.get(name) is not None}
            self.sensors = SensorSchedule(sensor, size, rows[None], args, **own)
        else:
            self.sensors = _AnyReadings(list(zs), args)
        own = {name: stacks[name] for name in "FQB" if name in stacks}
        self.motions = MotionSchedule(motion, size, 1, len(self), controls, dt, **own)
        self.motions.copy_stacks()

    def __len__(self) -> int:
        return self.sensors.steps

    def play(self, particle_filter: Any, k: int) -> None:
        """Take step `k`."""
        particle_filter.predict(*self.motions.step(0, k))
        z, args, sensor = self.sensors.step(0, k)
        particle_filter.update(z, *args, sensor=sensor)


class _AnyReadings:
    """Measurements of whatever type a user's own sensor model takes."""

    model = None

    def __init__(self, zs: list[Any], args: Any) -> None:
        self.steps = len(zs)
        self.zs = per_step(zs, "zs", self.steps) if all(isinstance(z, np.ndarray) for z in zs) else zs
        self.args = sensor_arguments(args, self.steps)

    def step(self, track: int, k: int) -> tuple[Any, list[Any], None]:
        return self.zs[k], [values[k] for values in self.args], None


class Summary(NamedTuple):
    """Arrays with a row for each step."""

    means: Array
    covariances: Array
    effective_sizes: Array
    log_evidences: Array

    @classmethod
    def blank(cls, steps: int, belief: Particles) -> "Summary":
        size = belief.states.shape[1]
        return cls(np.empty((steps, size)), np.empty((steps, size, size)), np.empty(steps), np.empty(steps))

    def note(self, k: int, belief: Particles) -> None:
        self.means[k], self.covariances[k] = belief.mean, belief.covariance
        self.effective_sizes[k], self.log_evidences[k] = belief.effective_size, belief.log_evidence
