"""The forward pass over a recording: compiled if the models allow, else in Python."""

from typing import Any, NamedTuple

import numpy as np

from wayfix.compiled import in_threads
from wayfix.errors import InputError
from wayfix.filters.gating import gate_limits
from wayfix.filters.linearization import SigmaPoints
from wayfix.filters.sequences.linearizers import linearizer
from wayfix.filters.sequences.loops import MOTION_FAILED, forward_loop
from wayfix.filters.sequences.record import Record
from wayfix.filters.sequences.schedules import MotionSchedule, SensorSchedule
from wayfix.filters.stacks import shared
from wayfix.filters.steps import sizes

BLOCK = 2**16
"""Matrix entries of one track in a block of steps: a block's inputs fit the cache, and Ctrl-C is heard."""
GRAIN = 2**19
"""Matrix entries that are worth a thread."""


class FilterSetup(NamedTuple):
    """All that decides how a recording is filtered."""

    motions: MotionSchedule
    sensors: SensorSchedule
    sigma: SigmaPoints
    iterations: int
    gate: float | None

    @property
    def compilable(self) -> bool:
        """Whether there is work, and the models are all linear or `@njit`."""
        ready = self.motions.compilable(self.sigma) and self.sensors.compilable(self.sigma)
        return ready and self.sensors.zs.size > 0

    @property
    def nonlinear(self) -> bool:
        """Whether a model is a function, so that each track has its own linearization."""
        return self.motions.model.function is not None or self.sensors.model.function is not None


def blocks(first: int, stop: int, size: int, tracks: int = 1) -> list[slice]:
    """Cut a range of steps into blocks, for states of this size."""
    length = max(BLOCK // (size**2 * max(tracks, 1)), 1)
    return [slice(start, min(start + length, stop)) for start in range(first, stop, length)]


def grain(block: slice, size: int) -> int:
    """How many tracks of a block are worth a thread."""
    return max(GRAIN // ((block.stop - block.start) * size**2), 1)


def filter_compiled(setup: FilterSetup, record: Record, first: int = 0) -> None:
    """Fill the record from step `first` on, in a compiled loop."""
    motions, sensors, sigma, iterations, gate = setup
    n, m = motions.size, sensors.outputs
    move, sense = linearizer(motions.model, sigma), linearizer(sensors.model, sigma)
    loop = forward_loop(
        *sizes(n, m), move, sense, iterations if sensors.model.function else 1, gate is not None
    )
    failure = np.zeros(2, np.int64)
    for block in blocks(first, motions.steps, n):
        inputs = (shared(sensors.zs[:, block]), motions.block(block, sigma), sensors.block(block, sigma))
        arguments = block.start, *inputs, gate_limits(gate, m), tuple(record), failure
        in_threads(loop, motions.tracks, *arguments, grain=grain(block, n))
        if failure[0]:
            model, size = (motions.model, n) if failure[0] == MOTION_FAILED else (sensors.model, m)
            if model.analytic is not None:
                raise InputError(f"step {failure[1]}: {model.usage}")
            raise InputError(
                f"step {failure[1]}: {model.call} must give {size} finite numbers, its jacobian a finite"
                f" ({size}, {n}) matrix, and its noise a covariance"
            )


def filter_step(
    worker: Any, record: Record, motions: MotionSchedule, sensors: SensorSchedule, track: int, k: int
) -> None:
    """Take any filter through step `k`, and write it in the record."""
    try:
        worker.predict(*motions.step(track, k))
        z, args, sensor = sensors.step(track, k)
        worker.update(z, *args, sensor=sensor)
    except InputError as error:
        raise InputError(f"step {k}: {error}") from None
    record.write(track, k, worker.belief, worker.innovation)
