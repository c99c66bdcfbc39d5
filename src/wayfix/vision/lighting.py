"""A change of light, exposure or white balance, as one affine map of the whole picture's colours."""

import numpy as np

from wayfix.arrays import Array

NOTICED = 1.0
"""Grey levels: a smaller shift of the median is left to the background's own learning."""
ROUNDS = 3
OUTLIER = 2.5
"""Times the median residual: a sample with more is on a target or in a shadow."""
RIDGE = 4.0
"""Grey levels: colours that vary less than this over the picture say nothing, and follow the plain gain."""
CLIPPED = 250
"""Grey levels: a brighter sample no longer follows the light."""
BLACK = np.array([0.0, 128.0, 128.0])
"""In luma and the two chromas."""


def fit_lighting(background: Array, frame: Array) -> Array | None:
    """The (channels, channels + 1) map from samples of the background to the frame's, both (channels, n).

    None if the light is as it was.
    """
    if np.abs(medians(frame - background)).max() < NOTICED:
        return None
    unclipped = (frame[0] > 0) & (frame[0] < CLIPPED) & (background[0] < CLIPPED)
    if np.count_nonzero(unclipped) < len(unclipped) / 10:
        return None
    background, frame = background[:, unclipped], frame[:, unclipped]
    channels = len(frame)
    gain = medians((frame[:1] + 1) / (np.abs(background[:1]) + 1))[0]
    lighting = plain = np.column_stack([gain * np.eye(channels), (1 - gain) * BLACK[:channels]])
    terms = np.vstack([background, np.ones(background.shape[1])])
    ridge = np.diag([*[RIDGE**2] * channels, 0])
    for _ in range(ROUNDS):
        residual = np.abs(frame - lighting @ terms).sum(axis=0)
        near = residual <= OUTLIER * medians(residual)
        kept, left = terms[:, near], (frame - plain @ terms)[:, near]
        lighting = plain + np.linalg.solve(kept @ kept.T + near.sum() * ridge, kept @ left.T).T
    return lighting


def medians(rows: Array) -> Array:
    """The upper median along the last axis, at a fifth of the cost of NumPy's on a few hundred numbers."""
    middle = rows.shape[-1] // 2
    return np.partition(rows, middle)[..., middle]
