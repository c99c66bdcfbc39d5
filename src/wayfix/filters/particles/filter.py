"""The one particle filter. Every technique is a part that it takes."""

import copy
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wayfix.filters import checks
from wayfix.filters.contracts import (
    AdjustableSensor,
    MotionModel,
    Prior,
    SensorModel,
    SizedModel,
    angles_of,
    offers,
)
from wayfix.filters.filterpy import NoFilterPyAttributes
from wayfix.filters.particles.belief import Particles
from wayfix.filters.particles.fused import can_compile, run_compiled
from wayfix.filters.particles.history import ParticleHistory
from wayfix.filters.particles.parts import (
    Move,
    Part,
    Proposal,
    Resampler,
    SampleSize,
    Schedule,
    Selection,
    SensorReading,
    Step,
    Transition,
    check_motion,
    check_place,
    check_sensor,
    require,
)
from wayfix.filters.particles.proposals import from_motion
from wayfix.filters.particles.recording import RunInputs, Summary
from wayfix.filters.particles.resamplers import systematic
from wayfix.filters.particles.schedules import Selective
from wayfix.filters.particles.selections import by_weight
from wayfix.filters.particles.sizes import MOST_PARTICLES

PLACES = {"proposal": 2, "resampler": 3, "schedule": 2, "selection": 4, "size": 1}
"""Where a single part goes, and how many arguments it is called with there."""


class ParticleFilter(NoFilterPyAttributes):
    """Sequential Monte Carlo. With no parts given, it is the bootstrap filter with selective resampling.

    `prior` is anything with `sample(count, rng)`; or `Particles`, or an (n, d) array of states, which set
    the number of particles. `angles` are the entries of a state that wrap, the motion model's by default.
    A model may be None if the proposal does its work. `parts.py` describes the other arguments.
    """

    motion: Any
    sensor: Any

    def __init__(
        self,
        prior: Any,
        motion: MotionModel | None,
        sensor: SensorModel | None,
        particles: int = 1000,
        seed: int | np.random.Generator = 0,
        *,
        proposal: Proposal = from_motion,
        resampler: Resampler = systematic,
        schedule: Schedule | None = None,
        selection: Selection = by_weight,
        moves: Sequence[Move] = (),
        size: SampleSize | None = None,
        angles: Sequence[int] | None = None,
    ) -> None:
        if schedule is None:
            resamples = isinstance(proposal, Part) and proposal.resamples
            schedule = Selective(0.0) if resamples and selection is by_weight and not moves else Selective()
        require(isinstance(moves, Sequence), "moves", moves, "a list of parts")
        self.motion, self.sensor, self.rng = motion, sensor, np.random.default_rng(seed)
        self.proposal, self.resampler, self.schedule = proposal, resampler, schedule
        self.selection, self.moves, self.size = selection, tuple(moves), size
        for place, arguments, part in self._places():
            check_place(part, place, arguments)
        self._parts = self._find_parts()
        self._check_parts(motion, sensor)
        if motion is not None:
            check_motion(motion)
        if sensor is not None:
            check_sensor(sensor)
        for part in self._parts:
            part.start()
        self._angles = [int(entry) for entry in (angles_of(motion) if angles is None else angles)]
        self._belief = self._particles_of(prior, particles)
        for model in (self.motion, self.sensor):
            if offers(model, SizedModel):
                model.check_size(self._belief.states.shape[1])
        self._step: Step | None = None
        self._waited = 0
        self.log_likelihood = 0.0
        """The estimate of log p(every reading so far)."""

    @property
    def belief(self) -> Particles:
        """The weighted particles. Resampling waits for the next `predict`, since it only adds noise."""
        return self._belief

    @belief.setter
    def belief(self, belief: Any) -> None:
        self._belief = self._particles_of(belief, len(self._belief))
        if self._step is not None and not self._step.readings:
            self._step = None

    def predict(self, u: Any = None, dt: float = 1.0, motion: MotionModel | None = None) -> None:
        """Resample if that is due, then move each particle by control `u` over `dt` seconds."""
        if motion is not None:
            check_motion(motion)
            self._check_parts(motion, None)
        transition = Transition(self.motion if motion is None else motion, u, checks.duration(dt))
        before, last = self._belief.as_ancestors(), self._step
        if last is not None and self._due():
            step, self._waited = self._resample_and_move(before, last, transition), 0
        else:
            step = self._move(before, before, transition)
        self._step, self._belief = step, step.predicted

    def update(self, z: Any, *args: Any, sensor: Any = None, R: ArrayLike | None = None) -> None:
        """Weigh the particles by measurement `z`.

        `args` go to the sensor model. `sensor` and `R` stand in for the filter's own, this once.
        """
        model, last = self.sensor if sensor is None else sensor, self._step
        if sensor is not None or (model is None and self.proposal is from_motion):
            check_sensor(model)
        if R is not None:
            require(offers(model, AdjustableSensor), "sensor", model, "a Sensor or LinearSensor to take R")
            model = model.with_noise(R)
        reading = SensorReading(model, z, args)
        if last is not None and not last.readings:
            if sensor is not None:
                self._check_parts(None, sensor)
            step = Step(last.before, last.parents, last.predicted, last.transition, (reading,))
            posterior = self.proposal(step, self.rng)
        else:  # no fresh draw for a proposal to improve on
            prior = self._belief.with_evidence(0.0)
            step = Step(prior, prior, prior, Transition(), (reading,))
            posterior = self.proposal(step, self.rng) if reading.sensor is None else reading.weigh(prior)
            step = step if last is None else last._replace(readings=(*last.readings, reading))
        self._step, self._belief = step, posterior
        self._waited += 1
        self.log_likelihood += posterior.log_evidence
        for part in self._parts:
            part.observe(step, posterior)

    def run(
        self, zs: Any, controls: Any = None, dt: ArrayLike = 1.0, args: Any = None, **stacks: ArrayLike
    ) -> ParticleHistory:
        """Predict and then update for each of `zs`, and end on the last belief.

        `controls`, `dt` and the sensor's `args` have an entry for each step, and so have any stacks F, Q, B,
        H and R. With `@njit` models and no parts but a schedule, the whole loop is compiled.
        """
        recording = RunInputs(self.motion, self.sensor, self._belief, zs, controls, dt, args, stacks)
        start, summary = self.copy(), Summary.blank(len(recording), self._belief)
        try:
            if not self._run_compiled(recording, summary):
                for k in range(len(recording)):
                    recording.play(self, k)
                    summary.note(k, self._belief)
        except BaseException:
            vars(self).update(vars(start))
            raise
        return ParticleHistory(summary, start, recording)

    @property
    def step(self) -> Step | None:
        """The last `predict` and the updates since, if there has been either."""
        return self._step

    def copy(self) -> "ParticleFilter":
        """A filter that goes on from here by itself, with the same random numbers to come."""
        twin = copy.copy(self)
        for name in PLACES:
            setattr(twin, name, copy.copy(getattr(self, name)))
        twin.moves, twin.rng = tuple(map(copy.copy, self.moves)), copy.deepcopy(self.rng)
        twin._parts = twin._find_parts()
        return twin

    def _run_compiled(self, recording: RunInputs, summary: Summary) -> bool:
        """Do the whole run in the compiled loop, if it can."""
        plain = (self.proposal, self.resampler, self.selection) == (from_motion, systematic, by_weight)
        if not plain or self.moves or self.size or not can_compile(recording, self.schedule, self._belief):
            return False
        clock = self._due(), self._waited
        if not (result := run_compiled(recording, self.schedule, self._belief, clock, self.rng, summary)):
            return False
        (belief, self._waited), (z, args, _) = result, recording.sensors.step(0, len(recording) - 1)
        self._belief = belief
        self._step = Step(belief, belief, belief, Transition(), (SensorReading(self.sensor, z, tuple(args)),))
        self.log_likelihood += float(summary.log_evidences.sum())
        return True

    def _due(self) -> bool:
        """Whether the next `predict` resamples. It never does unless an update came just before it."""
        if self._step is None or not self._step.readings:
            return False
        return bool(self.schedule(self._belief, self._waited)) or any(part.urgent() for part in self._parts)

    def _resample_and_move(self, before: Particles, last: Step, transition: Transition) -> Step:
        def step_with(count: int) -> Step:
            parents = self.selection(before, count, self.resampler, self.rng)
            for move in self.moves:
                parents = move(parents, last, self.rng)
            return self._move(before, parents, transition)

        if self.size is None:
            return step_with(len(before))
        latest = lru_cache(maxsize=1)(step_with)  # the rule's last try is usually the one to keep
        return latest(self.size(lambda count: latest(count).predicted))

    def _move(self, before: Particles, parents: Particles, transition: Transition) -> Step:
        parents = parents.as_origins() if self.moves else parents
        return Step(before, parents, transition.advance(parents, self.rng), transition)

    def _find_parts(self) -> list[Part]:
        return [part for _, _, part in self._places() if isinstance(part, Part)]

    def _places(self) -> list[tuple[str, int, Any]]:
        """Each part given, after the name of its place and the number of arguments that it gets there."""
        single = [(place, arguments, getattr(self, place)) for place, arguments in PLACES.items()]
        moves = [("moves", 3, move) for move in self.moves]
        return [entry for entry in single if entry[2] is not None] + moves

    def _check_parts(self, motion: MotionModel | None, sensor: SensorModel | None) -> None:
        for part in self._parts:
            part.check(motion, sensor)

    def _particles_of(self, belief: Any, count: int) -> Particles:
        if offers(belief, Prior) and not isinstance(belief, Particles):
            whole = isinstance(count, int | np.integer) and 1 <= count <= MOST_PARTICLES
            require(whole, "particles", count, f"a whole number from 1 to {MOST_PARTICLES:,}")
            belief = belief.sample(count, self.rng)
        if not isinstance(belief, Particles):
            return Particles(belief, angles=self._angles)
        if self._angles and not belief.angles:
            return type(belief)(belief.states, belief.log_weights, self._angles, belief.payload)
        return belief
