"""The scan-matched proposal: from predicted hypotheses to the modes of their posteriors."""

import math

import numpy as np

from wayfix.arrays import Array
from wayfix.localization.contracts import HeightSearch, MapParts, Points, Stage
from wayfix.localization.default.laplace import log_densities, posterior, scatter
from wayfix.localization.default.settings import TrackerSettings
from wayfix.poses.algebra import PoseStep
from wayfix.poses.mixture import Hypotheses, distinct, hypotheses_at, joined

FIT_NATS = 25.0
"""About what a scan scores more when all its points fit than when none do. It ranks rough matches."""
SAME_FIT = 0.03
"""Rough fits this close are equal."""
MOST_IN_PARTS = 40
"""Modes followed on a map that is searched in parts, where the search takes most of an update's time."""
SLIP_LEADERS = 3
"""Hypotheses that are checked for a slip."""


class ScanMatchedProposal:
    """Its poses are in the frame of the parts' origin."""

    def __init__(self, parts: MapParts, settings: TrackerSettings, rng: np.random.Generator) -> None:
        self._parts, self._settings, self._rng, self._basin = parts, settings, rng, parts.registration.basin
        self._slip, self._found = (
            self._diagonal(*deviations) for deviations in (settings.slip, settings.found)
        )
        self.nothing = hypotheses_at([], self._found)

    def follow(
        self, priors: Hypotheses, scan: Points, views: float, most: int, to_beat: Array | None = None
    ) -> Hypotheses:
        """Up to `most` modes, from starts spread over each prior, that fit better than the pose `to_beat`."""
        most = most if self._parts.search.parts == 1 else min(most, MOST_IN_PARTS)
        means, covariances, log_priors, _ = priors
        parents, starts, information = scatter(
            means, covariances, self._basin, scan.points, self._rng.random()
        )
        if len(parents) == len(means):  # every prior is narrow enough for one start
            return self._settle(priors, information, starts, scan, views, "full")
        if to_beat is not None:
            starts[-1] = to_beat  # to be matched as roughly as its rivals
        # Along a corridor, the first few points of its end decide, so none may be left out.
        stage: Stage = (
            "full" if covariances[0, 2, 2] < (self._basin[2] / 4) ** 2 and len(means) < 3 else "rough"
        )
        poses, _, fits = self._parts.registration.align(
            scan, starts, means.take(parents, 0), information.take(parents, 0), stage
        )
        promise = (
            FIT_NATS * fits
            + log_priors[parents]
            + log_densities(poses, parents, means, covariances, self._basin)
        )
        hopeful = promise >= promise.max() - 2 * self._settings.kidnap
        if to_beat is not None:
            hopeful &= (fits > fits[-1] - SAME_FIT) & (np.abs(poses - to_beat).max(axis=1) > self._basin[0])
        order = np.argsort(-promise, kind="stable")
        kept = distinct(poses, order[hopeful[order]], most)
        if not len(kept):
            return self.nothing
        parents = parents[kept]
        return self._settle(priors.take(parents), information[parents], poses[kept], scan, views, "fine")

    def scored(self, hypotheses: Hypotheses, scan: Points) -> Hypotheses:
        """With the scan's score at each pose as it is."""
        poses, covariances, log_priors, _ = hypotheses
        scores = self._parts.scorer.scores(scan, poses)
        return Hypotheses(
            poses, covariances, log_priors, np.maximum(scores, 0.9 * self._settings.junk + scores / 10)
        )

    def slipped(
        self, before: Hypotheses, steps: tuple[PoseStep, ...], scan: Points, views: float, to_beat: Array
    ) -> Hypotheses:
        """The modes that beat a pose if the first step slipped, another was right, or none was made."""
        settings, leaders, step = self._settings, before.take(slice(SLIP_LEADERS)), steps[0]
        modes = [(other, settings.slip_chance) for other in steps[1:]]
        modes.append((step._replace(covariance=step.covariance + self._slip), settings.slip_chance))
        if math.hypot(step.mean[0], step.mean[1]) + abs(step.mean[2]) > sum(settings.slip):
            modes.append((PoseStep((0.0,) * len(step.mean), self._slip), settings.stall_chance))
        priors = joined(*(leaders.moved(mode, math.log(chance)) for mode, chance in modes))
        return self.follow(priors, scan, views, 2 + len(leaders.poses), to_beat)

    def search(self, scan: Points, part: int | None, thorough: bool) -> Hypotheses:
        """The best modes in one part of the map, or in all of it. They have the prior of any place."""
        search = self._parts.search
        log_prior = -max(math.log(search.area / self._settings.one_floor), 0.0)
        found = hypotheses_at(search.candidates(scan, part, thorough), self._found, log_prior)
        if not len(found.poses):
            return found
        modes = self._settle(found, np.linalg.inv(found.covariances), found.poses, scan, 1.0, "fine")
        return modes._replace(log_priors=found.log_priors)

    def at(self, scan: Points, place: Array, covariance: Array) -> Hypotheses:
        """Priors for a planar pose: in space, one at each height at which the scan may fit."""
        search = self._parts.search
        if not isinstance(search, HeightSearch):
            return hypotheses_at(place, covariance)
        whole = self._found.copy()
        whole[:3, :3] = covariance
        return hypotheses_at(search.completed(scan, place), whole)

    def _settle(
        self, priors: Hypotheses, information: Array, starts: Array, scan: Points, views: float, stage: Stage
    ) -> Hypotheses:
        """Match each prior from its one start, and weigh the mode that it reaches."""
        (means, spreads, log_priors, _), settings = priors, self._settings
        poses, matched, _ = self._parts.registration.align(scan, starts, means, information, stage)
        share = min(settings.independent_scans * views, 1.0)
        covariances, log_volumes = posterior(information, matched, share, self._basin)
        # Laplace's approximation: the prior's density at the mode, times the volume around the mode.
        log_steps = log_densities(poses, np.arange(len(poses)), means, spreads, self._basin) + log_volumes
        log_priors = log_priors + np.minimum(np.maximum(log_steps, settings.unlikeliest), 0.0)
        return self.scored(Hypotheses(poses, covariances, log_priors, priors.scores), scan)

    def _diagonal(self, metres: float, radians: float) -> Array:
        """A covariance. In space, height and tilt are known as much better as they are easier to match."""
        deviations = metres, metres, radians, metres / 2, radians / 4, radians / 4
        return np.diag(deviations[: len(self._basin)]) ** 2
