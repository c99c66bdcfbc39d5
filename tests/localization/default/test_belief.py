"""How a search's finds join the belief."""

import numpy as np
import pytest

from wayfix.localization.default.belief import MapBelief
from wayfix.localization.default.settings import TrackerSettings
from wayfix.poses.mixture import hypotheses_at

SPREAD, SETTINGS = np.eye(3) * 1e-4, TrackerSettings()


@pytest.mark.parametrize(
    ("x", "prior"), [(0.05, SETTINGS.kidnap), (5.0, 0.0)], ids=["the same place", "another"]
)
def test_a_far_better_find_has_the_leaders_prior_only_at_its_place(x, prior):
    belief = MapBelief(hypotheses_at((0, 0, 0), SPREAD), SETTINGS)
    belief.replace(belief.hypotheses._replace(scores=np.array([-8.0])))
    belief.add(hypotheses_at((x, 0, 0), SPREAD)._replace(scores=np.array([6.0])), finished=True)
    assert belief.hypotheses.poses[0, 0] == x
    assert belief.hypotheses.log_priors[0] == prior
    assert belief.leads == (prior > 0)
