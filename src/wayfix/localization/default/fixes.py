"""A pose from outside, such as a tag's or GNSS's, as evidence among the places that the scans allow."""

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.angles import wrap
from wayfix.localization.contracts import Points
from wayfix.localization.default.belief import MapBelief
from wayfix.localization.default.laplace import posterior
from wayfix.localization.default.proposal import ScanMatchedProposal
from wayfix.localization.default.settings import TrackerSettings
from wayfix.poses.integrity import GATE
from wayfix.poses.mixture import Hypotheses, joined

BLUR = np.diag([0.1, 0.1, 0.05]) ** 2
"""Metres and radians by which the frame of any outside source may be off against the map's."""
MODES = 8
"""The most that are looked for around a fix."""


def take_fix(
    belief: MapBelief,
    proposal: ScanMatchedProposal,
    scan: Points | None,
    fix: tuple[Array, Array, float],
    followed: bool,
    settings: TrackerSettings,
) -> bool:
    """Returns whether the fix has settled where the robot is.

    A fix is a planar pose, its covariance, and the share of it that is independent of the last one.
    It is worth up to the odds of a kidnap to each place that it agrees with and that fits the scan about as
    well as any. Against a followed pose it is more likely wrong itself, and is worth less than that
    one's lead.
    """
    pose, covariance, share = fix[0], fix[1] + BLUR, fix[2]
    known = belief.hypotheses
    near = _nis(known, pose, covariance) < GATE
    matched = scan is not None and not (near.any() and (followed or covariance[2, 2] > 1))
    if scan is not None and matched:  # a search only samples a corridor, so its finds near the fix give way
        found = proposal.follow(proposal.at(scan, pose, covariance), scan, 1.0, MODES)
        log_priors = np.full(len(found.poses), known.log_priors[near].max(initial=0.0))
        belief.hypotheses = joined(known.take(~near), found._replace(log_priors=log_priors))
    hypotheses = belief.hypotheses
    if not len(hypotheses.poses):
        return False
    nis, scores = _nis(hypotheses, pose, covariance), hypotheses.scores
    worth = settings.kidnap
    if followed and nis[0] > GATE:
        worth = share * max(hypotheses.log_priors[0] - 2 * settings.margin, 0.0)
    fits = scores >= max(scores.max() - settings.margin, settings.fair[0])
    if not matched:
        belief.hypotheses = _corrected(hypotheses, nis < GATE, pose, covariance, share)
    belief.favour(fits * worth * np.maximum(1 - nis / (2 * settings.kidnap), 0.0))
    return bool(fits.any()) and belief.leads and belief.probability >= settings.integrity.sure


def _offsets(hypotheses: Hypotheses, pose: Array) -> Array:
    offsets = pose - hypotheses.poses[:, :3]
    offsets[:, 2] = wrap(offsets[:, 2])
    return offsets


def _nis(hypotheses: Hypotheses, pose: Array, covariance: Array) -> Array:
    offsets = _offsets(hypotheses, pose)
    solved = np.linalg.solve(hypotheses.covariances[:, :3, :3] + covariance, offsets[..., None])
    return (offsets * solved[..., 0]).sum(axis=1)


def _corrected(
    hypotheses: Hypotheses, rows: Array, pose: Array, covariance: Array, share: float
) -> Hypotheses:
    """The Kalman update of these rows. Fixes that follow closely share their errors, as scans do."""
    poses, covariances = hypotheses.poses.copy(), hypotheses.covariances.copy()
    priors = np.linalg.inv(covariances[rows])
    information = np.zeros_like(priors)
    information[:, :3, :3] = np.linalg.inv(covariance)
    covariances[rows] = posterior(priors, information, share, np.zeros(poses.shape[1]))[0]
    gains = covariances[rows] @ (np.linalg.inv(covariances[rows]) - priors)
    poses[rows] += (gains[:, :, :3] @ _offsets(hypotheses, pose)[rows, :, None])[..., 0]
    return hypotheses._replace(poses=poses, covariances=covariances)
