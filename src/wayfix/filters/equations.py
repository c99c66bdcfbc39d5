"""The Kalman equations, written once. Every Gaussian filter and smoother in wayfix calls these.

They work in place on C-contiguous float64 arrays, and check nothing. Called from Python they run on
NumPy, which suits large states. In a kernel, pass every array as a `fixed` one to get code for its size.
"""

import math

from wayfix.arrays import Array
from wayfix.compiled import jitable, kernel
from wayfix.filters.factors import ROUNDING, eliminate, solve, square_root
from wayfix.filters.fixed import assign, blank, copy, symmetrize

Parts = tuple[Array, ...]
LOG_TWO_PI = math.log(2 * math.pi)
ILL_CONDITIONED = 1e6
"""A reading that shrinks a variance by more than this would cancel too many digits in P - K H P."""
LEAST_SHARE = 3e-10
"""A smoother that went back through a direction with less than this share of the variance would magnify
the rounding in a covariance by more than it could learn. The two are equal near ROUNDING to the power 2/3."""


@jitable
def propagate(P: Array, F: Array, Q: Array) -> None:
    """The covariance after a motion: P = F P F' + Q."""
    symmetrize(P, F @ P @ F.T + Q)


@jitable
def correct(
    mean: Array, P: Array, innovation: Array, H: Array, R: Array, limit: float, S: Array | None = None
) -> tuple[float, float]:
    """Fold in a measurement, unless its NIS is above `limit`. Returns its NIS and log-likelihood.

    NaN entries of `innovation` are missing. `S`, if given, receives the innovation's covariance.
    """
    cross = H @ P
    upper, weights, known = cross @ H.T + R, blank(len(R)), copy(innovation)
    if S is not None:
        symmetrize(S, upper)
    nis, log_likelihood, least = _weigh(upper, weights, known)
    if nis <= limit:
        gain = copy(cross)
        solve(upper, weights, gain)
        assign(mean, mean + known @ gain)
        if least < 1 / ILL_CONDITIONED or _is_precise(P, H, R, blank(len(R))):
            _joseph(P, gain, H, R)
        else:
            symmetrize(P, P - cross.T @ gain)
    return nis, log_likelihood


@jitable
def score(P: Array, innovation: Array, H: Array, R: Array) -> tuple[float, float]:
    """The NIS and log-likelihood that `correct` would return, with nothing changed."""
    nis, log_likelihood, _ = _weigh(H @ P @ H.T + R, blank(len(R)), copy(innovation))
    return nis, log_likelihood


@jitable
def smooth_back(
    mean: Array, P: Array, F: Array, Q: Array, correction: Array, next_P: Array, gain: Array
) -> bool:
    """Rauch-Tung-Striebel: make a filtered belief a smoothed one, given the next smoothed belief.

    `correction` is the next smoothed mean less the one predicted from here. `gain` receives the
    transposed smoother gain, so that the covariance of the next state with this one is `next_P @ gain`.
    Returns whether the step lost digits that `apply_adjoint` would keep.
    """
    cross, noise, terms, floors = F @ P, Q + next_P, blank(len(P)), blank(len(P))
    predicted = cross @ F.T + Q
    precise = _is_precise(P, F, noise, terms)
    for i in range(len(P)):
        floors[i] = ROUNDING * terms[i]
    nearly_singular = _gain(predicted, cross, floors, gain) < 1 / ILL_CONDITIONED
    assign(mean, mean + correction @ gain)
    if nearly_singular:
        for i in range(len(P)):
            floors[i] += (
                LEAST_SHARE * terms[i] * noise[i, i] / predicted[i, i] if predicted[i, i] > 0 else 0.0
            )
        _gain(predicted, cross, floors, gain)
    if precise or nearly_singular:
        _joseph(P, gain, F, noise)
    else:
        symmetrize(P, P + gain.T @ (next_P - predicted) @ gain)
    return nearly_singular and not precise


@jitable
def carry_adjoint(
    vector: Array, matrix: Array, P: Array, next_P: Array, motion: Parts, reading: Parts
) -> None:
    """Bryson-Frazier: carry the adjoint from the next filtered belief back to the one with covariance P.

    Its `vector` and `matrix` are what later measurements add: P vector to a mean, -P matrix P to P.
    `motion` is F and Q, and `reading` the innovation, H and R. If these do not lead from P to `next_P`,
    the filter linearized elsewhere, and the adjoint becomes NaN.
    """
    (F, Q), (innovation, H, R) = motion, reading
    predicted = copy(P)
    propagate(predicted, F, Q)
    cross, weighted = H @ predicted, copy(H)
    upper, weights, known = cross @ H.T + R, blank(len(R)), copy(innovation)
    _weigh(upper, weights, known)
    solve(upper, weights, weighted)
    seen, taken = weighted @ F, cross.T @ (weighted @ predicted)
    kept = F - cross.T @ seen
    assign(vector, known @ seen + vector @ kept)
    symmetrize(matrix, (H @ F).T @ seen + kept.T @ matrix @ kept)
    for i in range(len(P)):
        if abs(predicted[i, i] - taken[i, i] - next_P[i, i]) > predicted[i, i] / ILL_CONDITIONED:
            matrix[i, i] = math.nan


@jitable
def apply_adjoint(mean: Array, P: Array, vector: Array, matrix: Array, least: Array) -> bool:
    """Make a filtered belief a smoothed one. False, with nothing changed, if too many digits would cancel.

    They do under a wide prior: one that is wide beside `least`, the filter's smallest later variances.
    """
    smoothed, terms = P - P @ matrix @ P, blank(len(P))
    term_sizes(matrix, P, terms)
    for i in range(len(P)):
        smoothed[i, i] += len(P) * ROUNDING * (P[i, i] + terms[i])
        if not (smoothed[i, i] >= 0 and terms[i] <= ILL_CONDITIONED * max(smoothed[i, i], least[i])):
            return False
    assign(mean, mean + vector @ P)
    symmetrize(P, smoothed)
    return True


@jitable
def _gain(predicted: Array, cross: Array, floors: Array, gain: Array) -> float:
    """Solve for the smoother's gain, without entries that add less variance than their floor."""
    upper, weights = copy(predicted), copy(floors)
    least = eliminate(upper, weights)
    assign(gain, cross)
    solve(upper, weights, gain)
    return least


@jitable
def _joseph(P: Array, gain: Array, H: Array, R: Array) -> None:
    """P = (I - K H) P (I - K H)' + K R K', with K = gain'.

    Written as a sum of squares it is positive whatever the rounding, but it costs n³.
    """
    prior, noise = copy(P), copy(R)
    _widen(P)
    square_root(P, prior)
    square_root(R, noise)
    kept, added = prior - prior @ H.T @ gain, noise @ gain
    symmetrize(P, kept.T @ kept + added.T @ added)
    _widen(P)


@jitable
def term_sizes(P: Array, H: Array, terms: Array) -> None:
    """The size of the terms in each variance of H P H', which its rounding is a share of."""
    variances = blank(len(P))
    for j in range(len(P)):
        variances[j] = P[j, j]
    assign(terms, (H * H) @ variances)


@jitable
def _is_precise(P: Array, H: Array, R: Array, terms: Array) -> bool:
    """Whether some entry's noise is tiny beside `terms`, which receives the size of the terms in H P H'."""
    term_sizes(P, H, terms)
    precise = False
    for i in range(len(R)):
        precise |= terms[i] > ILL_CONDITIONED * R[i, i]
    return precise


@jitable
def _widen(P: Array) -> None:
    """Round each variance up in its last digits, so that rounding never claims a direction is known."""
    for i in range(len(P)):
        P[i, i] *= 1 + len(P) * ROUNDING


@kernel
def _weigh(S: Array, weights: Array, innovation: Array) -> tuple[float, float, float]:
    """The NIS, the log-likelihood and the result of `eliminate` on S. Missing entries become 0."""
    for i in range(len(S)):
        if math.isnan(innovation[i]):
            innovation[i] = S[i, i] = 0.0
        weights[i] = 0.0
    least = eliminate(S, weights)
    rest, nis, normalizer, product = copy(innovation), 0.0, 0.0, 1.0
    for k in range(len(S)):
        if weights[k] > 0.0:
            nis += rest[k] * weights[k] * rest[k]
            normalizer += LOG_TWO_PI
            product *= S[k, k]
            if not 1e-100 < product < 1e100:  # one logarithm serves them all, while the product is in range
                normalizer, product = normalizer + math.log(product), 1.0
            for i in range(k + 1, len(S)):
                rest[i] -= S[k, i] * weights[k] * rest[k]
    return nis, -0.5 * (nis + normalizer + math.log(product)), least
