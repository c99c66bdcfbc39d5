"""The bootstrap filter as one compiled loop, for `@njit` models.

It calls the kernels that the step-by-step filter calls, in the same order and on the same random numbers.
"""

import copy
import math
from functools import lru_cache
from typing import Any, NamedTuple

import numba
import numpy as np

from wayfix.arrays import Array
from wayfix.compiled import inlined
from wayfix.filters.fixed import LARGEST_FIXED, blank, exposed
from wayfix.filters.functions import Function, store
from wayfix.filters.gaussian import normal_log_densities
from wayfix.filters.linearization import SigmaPoints
from wayfix.filters.motions import Motion
from wayfix.filters.noise import fill_normal
from wayfix.filters.particles.belief import Particles
from wayfix.filters.particles.kalman_rows import roots
from wayfix.filters.particles.recording import RunInputs, Summary
from wayfix.filters.particles.resamplers import comb
from wayfix.filters.particles.schedules import Every, Selective
from wayfix.filters.particles.weights import BLOCK, gather, moments, normalize
from wayfix.filters.sensors import Sensor
from wayfix.filters.sequences.linearizers import picked
from wayfix.filters.stacks import angle_mask
from wayfix.geometry.angles import wrap

BATCH = 20_000_000  # particles times steps in one call: Ctrl-C is heard within a fraction of a second
NO_JACOBIANS = SigmaPoints(1.0, 0.0, 0.0)


class _Buffers(NamedTuple):
    """The loop's memory. NumPy makes it, since Numba's large arrays are slower to touch the first time."""

    states: tuple[Array, Array]
    """Step k reads the one at k % 2, and writes the other."""
    log_weights: Array
    weights: Array
    rows: Array
    """The ancestors at the last resampling."""


def can_compile(recording: RunInputs, schedule: Any, belief: Particles) -> bool:
    """Whether the loop can do this run, without compiling any plain function."""
    motions, sensors = recording.motions, recording.sensors
    if type(motions.model) is not Motion or type(sensors.model) is not Sensor:
        return False
    return (
        type(schedule) in (Every, Selective)
        and len(recording) > 0
        and belief.payload is None
        and motions.model.noise is None
        and not (motions.model.vectorized or sensors.model.vectorized)
        and max(motions.size, len(sensors.model.R)) <= LARGEST_FIXED
        and motions.compilable(NO_JACOBIANS)
        and sensors.compilable(NO_JACOBIANS)
    )


def run_compiled(
    recording: RunInputs,
    schedule: Any,
    belief: Particles,
    clock: tuple[bool, int],
    rng: np.random.Generator,
    summary: Summary,
) -> tuple[Particles, int] | None:
    """Fill `summary`. `clock` is whether resampling is due, and the updates since it was last done.

    Returns the last belief and those updates. If anything unusual comes up it returns None, and leaves `rng`
    as it was for the step-by-step filter.
    """
    motions, sensors, count, steps = recording.motions, recording.sensors, len(belief), len(recording)
    loop = _loop(motions.model.function, sensors.model.function, motions.size, len(sensors.model.R))
    least = float(schedule.fraction * count) if isinstance(schedule, Selective) else 0.0
    every = float(schedule.steps) if isinstance(schedule, Every) else math.inf
    wraps = angle_mask(belief.angles, motions.size)
    buffers = belief.states.copy(), np.empty_like(belief.states)
    memory = _Buffers(
        buffers, belief.log_weights.copy(), belief.weights.copy(), np.arange(count + 1, dtype=np.int32)
    )
    uniforms, used, batch = copy.deepcopy(rng).random(2 * steps), 0, max(BATCH // count, 1)
    for first in range(0, steps, batch):
        block = slice(first, min(first + batch, steps))
        out, trigger = tuple(array[block] for array in summary), (*clock, least, every)
        more, clock = loop(*_inputs(recording, block), memory, first, wraps, trigger, uniforms[used:], out)
        if not more:
            return None
        used += more
    rng.random(used)  # leave the generator where the step-by-step filter would
    states, log_weights, waited = buffers[steps % 2], memory.log_weights, clock[1]
    rows = memory.rows[:count] if waited == 1 else np.arange(count)
    del memory, buffers  # the new belief can have their memory
    last = belief.as_ancestors().take(rows).moved(states).weighed(log_weights)
    return last.with_evidence(summary.log_evidences[-1]), waited


def _inputs(recording: RunInputs, block: slice) -> tuple[Any, Any, Array]:
    """For the motion and then the sensor: roots of the noise, angles and arguments. Then the measurements."""
    Q, _, motion_args, _ = recording.motions.block(block, NO_JACOBIANS)
    R, _, sensor_args, _ = recording.sensors.block(block, NO_JACOBIANS)
    motion_angles, sensor_angles = (
        each.model.angle_indices for each in (recording.motions, recording.sensors)
    )
    zs = recording.sensors.zs[0, block]
    if (missing := np.isnan(zs)).any():
        R = R * ~(missing[:, :, None] | missing[:, None, :])
    return (roots(Q[0]), motion_angles, motion_args), (roots(R[0]), sensor_angles, sensor_args), zs


def _mover(f: Function, d: int) -> Function:
    """Turns rows of noise into f(parent) + noise @ root. Flat arrays and a constant `d` let it vectorize."""

    @inlined
    def move(parents: Array, root: Array, args: Any, states: Array) -> bool:
        good, x, after = True, blank(d), blank(d)
        for i in range(len(states) // d):
            for j in range(d):
                x[j] = parents[i * d + j]
            good &= store(after, f(exposed(x), *args))
            for j in range(d - 1, -1, -1):  # backward, as an entry needs the noise of those before it
                noise = 0.0
                for k in range(j + 1):
                    noise += states[i * d + k] * root[k, j]
                states[i * d + j] = after[j] + noise
        return good

    return move


def _expecter(h: Function, d: int, m: int) -> Function:
    """Writes h(state) for each particle, likewise."""

    @inlined
    def expect(states: Array, args: Any, expected: Array) -> bool:
        good, x, z = True, blank(d), blank(m)
        for i in range(len(states) // d):
            for j in range(d):
                x[j] = states[i * d + j]
            good &= store(z, h(exposed(x), *args))
            for j in range(m):
                expected[i * m + j] = z[j]
        return good

    return expect


@lru_cache(maxsize=64)
def _loop(f: Function, h: Function, d: int, m: int) -> Function:
    """The loop returns the uniforms that it used (0 on failure), and the clock."""
    move, expect = _mover(f, d), _expecter(h, d, m)

    @numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    def loop(
        motion: Any,
        sensor: Any,
        zs: Array,
        memory: _Buffers,
        first: int,
        wraps: Array,
        trigger: Any,
        uniforms: Array,
        out: Any,
    ) -> tuple[int, tuple[bool, int]]:
        (Q_roots, motion_angles, motion_args), (R_roots, sensor_angles, sensor_args) = motion, sensor
        (means, covariances, sizes, evidences), (due, waited, least, every) = out, trigger
        count, used = len(memory.weights), 0
        copies, expected, even = np.empty((BLOCK, d)), np.empty((BLOCK, m)), -math.log(count)
        for k in range(len(zs)):
            before, after = memory.states[(first + k) % 2], memory.states[(first + k + 1) % 2]
            Q_root, R_root = Q_roots[min(k, len(Q_roots) - 1)], R_roots[min(k, len(R_roots) - 1)]
            if due:
                comb(memory.weights, 1.0, uniforms[used : used + 1], memory.rows)
                used, waited = used + 1, 0
            fill_normal(after.ravel(), uniforms[used])
            used, waited, good = used + 1, waited + 1, True
            for start in range(0, count, BLOCK):
                stop = min(start + BLOCK, count)
                states, logs = after[start:stop], memory.log_weights[start:stop]
                if due:
                    gather(before, memory.rows[start:stop], copies)
                parents = copies if due else before[start:stop]
                good &= move(parents.ravel(), Q_root, picked(motion_args, 0, k), states.ravel())
                for j in motion_angles:
                    for i in range(len(states)):
                        states[i, j] = wrap(states[i, j])
                good &= expect(states.ravel(), picked(sensor_args, 0, k), expected.ravel())
                scores = normal_log_densities(zs[k : k + 1], expected[: len(states)], R_root, sensor_angles)
                for i in range(len(states)):
                    logs[i] = scores[i] + (even if due else logs[i])
            evidences[k], sizes[k] = normalize(memory.log_weights, memory.weights)
            if not (good and math.isfinite(evidences[k])):
                return 0, (due, waited)
            moments(after, memory.weights, wraps, means[k], covariances[k])
            due = sizes[k] < least or waited >= every
        return used, (due, waited)

    return loop
