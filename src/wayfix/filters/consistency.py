"""Is my filter right? If so, its normalized errors follow a chi-square distribution."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array, floats
from wayfix.errors import InputError
from wayfix.filters.stacks import times, whitening


@dataclass(frozen=True)
class Innovation:
    """How a measurement compared with what the filter expected."""

    residual: Array
    """The measurement less the expected one; NaN where it was missing."""
    covariance: Array
    nis: float
    """The normalized innovation squared, whose mean should be the number of entries present."""
    log_likelihood: float
    accepted: bool
    """False if the gate refused it."""
    inflation: Array | None = None
    """What was first added to each variance of the belief, if the gate had refused too many in a row."""


def chi_square_quantile(dof: Any, probability: float) -> Any:
    """The value that a chi-square variable stays under with this probability."""
    from scipy.special import chdtri

    if not (isinstance(probability, float | np.floating) and 0 < probability < 1):
        raise InputError(
            f"a gate or bound is a probability between 0 and 1, such as 0.999, not {probability!r}"
        )
    return np.where(np.equal(dof, 0), 0.0, chdtri(dof, 1 - probability))[()]


def chi_square_bounds(dof: Any, count: int = 1, probability: float = 0.95) -> tuple[Any, Any]:
    """The interval that holds the mean of `count` independent NIS or NEES values of `dof` entries each."""
    chi_square_quantile(1, probability)
    low, high = (
        chi_square_quantile(np.multiply(dof, count), (1 + side * probability) / 2) for side in (-1, 1)
    )
    return low / count, high / count


def nees(errors: ArrayLike, covariances: ArrayLike) -> Any:
    """The normalized estimation error squared, for errors (..., n) and covariances (..., n, n).

    Directions that a covariance gives no variance are left out.
    """
    error, P = floats(errors, "errors"), floats(covariances, "covariances")
    if not error.ndim or P.shape != (*error.shape, error.shape[-1]):
        raise InputError(f"errors of shape {error.shape} do not fit covariances of shape {P.shape}")
    squares = np.square(times(whitening(P), error)).sum(axis=-1)
    return np.where(np.isfinite(P).all(axis=(-2, -1)), squares, np.nan)[()]
