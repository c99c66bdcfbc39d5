import numpy as np
import pytest

from wayfix.errors import InputError
from wayfix.filters.consistency import nees
from wayfix.tracking import PointTracker


@pytest.mark.parametrize(
    ("axes", "period", "speed", "sd", "field", "clutter"),
    [
        (2, 0.1, 1, 0.1, 30, 10),
        (2, 0.05, 20, 0.3, 200, 20),
        (3, 0.1, 5, 0.2, 60, 10),
        (2, 4, 150, 50, 5e4, 3),
    ],
    ids=["walkers", "cars", "drones", "aircraft"],
)
def test_targets_are_found_in_clutter_with_an_honest_covariance(axes, period, speed, sd, field, clutter):
    rng, tracker, errors, ids = np.random.default_rng(0), PointTracker(axes), [], set()
    starts, velocities = rng.uniform(0.3, 0.7, (3, axes)) * field, rng.normal(0, speed / 2, (3, axes))
    noise = sd**2 * (np.eye(axes) + 0.5)
    for scan in range(80):
        truth = starts + velocities * scan * period
        seen = (truth + rng.multivariate_normal(np.zeros(axes), noise, 3))[rng.random(3) < 0.9]
        tracks = tracker.update([*seen, *rng.uniform(0, field, (clutter, axes))], noise, scan * period)
        ids |= {track.id for track in tracks}
        errors += [
            min(nees(track.position - each, track.covariance[:axes, :axes]) for each in truth) / axes
            for track in tracks
        ]
    assert (len(ids), len(errors) > 200) == (3, True)
    assert 0.5 < np.mean(errors) < 2


@pytest.mark.parametrize(
    ("points", "covariances", "message"),
    [
        ([[1, 2, 3]], 1, "PointTracker.axes"),
        ([[1, np.nan]], 1, "NaN or infinity"),
        ([[1, 2]], 0, "must be positive"),
        ([[1, 2]], [[1, 2], [2, 1]], "covariances"),
        ([[1, 2]], np.eye(3), "must be a number, or"),
    ],
)
def test_bad_points_are_named(points, covariances, message):
    with pytest.raises(InputError, match=message):
        PointTracker().update(points, covariances, 0)
