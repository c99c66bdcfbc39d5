"""What every Gaussian filter offers, and running any of them over a recording."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.filters.consistency import Innovation
from wayfix.filters.filterpy import NoFilterPyAttributes
from wayfix.filters.gating import gate_limits, inflate, locked_out
from wayfix.filters.gaussian import Belief, Gaussian
from wayfix.filters.linearization import FIRST_ORDER
from wayfix.filters.manifolds import VECTORS, Manifold
from wayfix.filters.motions import GaussianMotion
from wayfix.filters.sensors import GaussianSensor
from wayfix.filters.sequences.history import History, Smoother
from wayfix.filters.sequences.passes import filter_step
from wayfix.filters.sequences.record import Record
from wayfix.filters.sequences.schedules import MotionSchedule, SensorSchedule, measurements

Self = TypeVar("Self", bound="GaussianFilter")


class GaussianFilter(NoFilterPyAttributes, ABC):
    """A call that raises an error leaves the belief as it was.

    With a `gate`, such as 0.999, a measurement further off than that share of good ones is refused.
    If that happens too often in a row, the covariance is inflated until measurements pass again.
    """

    belief: Any
    """What the filter believes now. Assign to it to start again from another belief."""
    innovation: Innovation | None
    """How the last measurement compared with the prediction, or None before the first."""
    linear_only = False
    sigma = FIRST_ORDER

    def __init__(self, prior: Belief, motion: Any, sensor: Any, gate: float | None) -> None:
        self._size = self._checked_belief(prior, None).size
        self.motion, self.sensor, self.gate = motion, sensor, gate
        gate_limits(gate, 1)
        self._check_models()
        self._manifold = prior.manifold if isinstance(prior, Gaussian) and prior.manifold.parts else VECTORS
        self._refusals: Array | None = None
        """For each entry of the state, the measurements refused in a row, or None if there are none."""
        for model in self._alternatives(motion)[:1]:
            self._adopt(model.manifold)
        self.belief = prior

    @abstractmethod
    def predict(self, u: Any = None, dt: float = 1.0, motion: Any = None) -> None:
        """Move the belief on by `dt` seconds under the control `u`, with `motion` or the filter's own."""

    @abstractmethod
    def update(self, z: Any, *args: Any, sensor: Any = None, R: ArrayLike | None = None) -> bool:
        """Fold in a measurement, in which NaN marks a missing entry. False if the gate refused it.

        `args` go to the sensor's function. `sensor` and `R` stand in for the filter's own, this once.
        """

    def copy(self: Self) -> Self:
        """A filter that goes on from here by itself."""
        twin = object.__new__(type(self))  # `copy.copy` takes as long as a predict
        vars(twin).update(self.__getstate__())
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def run(
        self,
        zs: ArrayLike,
        controls: Any = None,
        dt: ArrayLike = 1.0,
        args: Any = None,
        *,
        F: ArrayLike | None = None,
        Q: ArrayLike | None = None,
        B: ArrayLike | None = None,
        H: ArrayLike | None = None,
        R: ArrayLike | None = None,
        priors: Sequence[Belief] | None = None,
        keep: str = "beliefs",
    ) -> History:
        """Predict and then update for each row of `zs`, and end on the last belief.

        `controls`, `dt` and the sensor's `args` have an entry for each step, and so have the stacks F, Q,
        B, H and R, which replace the models' own. `zs` of shape (tracks, steps, m) are independent tracks:
        each starts from the belief, or from its entry of `priors`, and the filter stays as it was.
        `keep` is "means", "beliefs" (with covariances and innovations) or "all".
        """
        n, m = self._size, self._measurement_size()
        rows = measurements(zs, m)
        many = rows.ndim == 3
        sensors = SensorSchedule(self.sensor, n, rows if many else rows[None], args, H=H, R=R)
        motions = MotionSchedule(self.motion, n, sensors.tracks, sensors.steps, controls, dt, F=F, Q=Q, B=B)
        starts = [self.belief] if priors is None else self._checked_priors(priors, sensors.tracks)
        record = Record.start(starts, sensors.tracks, sensors.steps, m, keep, self.gate)
        if priors is None and self._refusals is not None:
            record.refusals[:] = self._refusals
        if keep != "means":
            motions.copy_stacks()
            sensors.copy_stacks()
        worker = self.copy()
        worker._adopt(self._alternatives(self.motion)[0].manifold)
        smoother = worker._filter(record, motions, sensors, starts)
        if not many:
            vars(self).update(vars(worker))
        return History(record, many, keep, self.gate, worker._manifold, smoother)

    @abstractmethod
    def _filter(
        self, record: Record, motions: MotionSchedule, sensors: SensorSchedule, starts: Sequence[Belief]
    ) -> Smoother:
        """Fill the record, end on the last belief, and return what would smooth it."""

    def _filter_in_python(
        self, record: Record, motions: MotionSchedule, sensors: SensorSchedule, starts: Sequence[Belief]
    ) -> None:
        for track in range(motions.tracks):
            self._begin(record, starts, track)
            for k in range(motions.steps):
                filter_step(self, record, motions, sensors, track, k)

    def _begin(self, record: Record, starts: Sequence[Belief], track: int) -> None:
        self.belief, self._refusals = starts[track % len(starts)], record.refusals[track]

    def _adopt(self, manifold: Manifold) -> None:
        """Take a motion's manifold for the state's."""
        own = self._manifold
        if own.parts and own.kinds.size and not np.array_equal(own.kinds, manifold.kinds):
            raise InputError(f"the state is on {own}: give the motion model that manifold too")
        if manifold is not VECTORS:
            self._manifold = manifold

    def _inflation(self, accepted: bool, P: Array, innovation: Array, H: Array) -> Array | None:
        """Count the gate's answer. Returns what to add to the variances, if the filter is locked out."""
        refusals = np.zeros(self._size) if self._refusals is None else self._refusals.copy()
        locked = locked_out(P, innovation, H, not accepted, refusals)
        self._refusals = refusals if refusals.any() else None
        if not locked:
            return None
        inflate(P.copy(), innovation, H, inflation := np.zeros(self._size))
        return inflation

    def _check_models(self) -> None:
        for model in self._alternatives(self.motion):
            self._motion(model).check_size(self._size)
        for model in self._alternatives(self.sensor):
            self._sensor(model).check_size(self._size)

    def _measurement_size(self) -> int:
        """Of a run, which needs both models."""
        if self.motion is None or self.sensor is None:
            raise InputError("run needs a filter that was given both a motion and a sensor")
        self._check_models()
        return len(self._alternatives(self.sensor)[0].R)

    def _alternatives(self, model: Any) -> list[Any]:
        """The models in a `motion` or `sensor` argument."""
        return [] if model is None else [model]

    def _motion(self, model: Any) -> Any:
        return self._checked_model(model, GaussianMotion, "motion")

    def _sensor(self, model: Any) -> Any:
        return self._checked_model(model, GaussianSensor, "sensor")

    def _checked_model(self, model: Any, kind: type, name: str) -> Any:
        if kind not in type(model).__mro__:
            raise InputError(f"{name} must be a {name.title()} or Linear{name.title()}, not {model!r:.80}")
        if self.linear_only and model.function is not None:
            raise InputError(
                f"{name} is not linear: use ExtendedKalmanFilter, or another filter for such models"
            )
        return model

    def _checked_priors(self, priors: Sequence[Belief], tracks: int) -> list[Belief]:
        if not isinstance(priors, Sequence) or len(priors) != tracks or not tracks:
            raise InputError(f"priors must be a list with one belief for each of the {tracks} tracks")
        shape = self._size + 1, self._size
        for prior in priors:
            if type(prior) is not Gaussian or prior.moments.shape != shape:
                self._checked_belief(prior, self._size)
        return list(priors)

    @staticmethod
    def _checked_belief(belief: Any, size: int | None) -> Any:
        if not isinstance(belief, Belief):
            raise InputError(
                f"the prior must be a belief such as Gaussian(mean, covariance), not {belief!r:.80}"
            )
        if size not in (None, belief.size):
            raise InputError(f"the belief must have {size} entries, not {belief.size}")
        return belief
