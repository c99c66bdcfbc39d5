"""The whole belief: rival hypotheses, everywhere that they do not cover, and not being on this map at all."""

import math

import numpy as np

from wayfix.arrays import Array
from wayfix.localization.default.settings import TrackerSettings
from wayfix.poses.mixture import Hypotheses, joined, same_place


class MapBelief:
    """`hypotheses` is best first. Log weights are measured from that of a place which none of them covers."""

    def __init__(self, start: Hypotheses, settings: TrackerSettings) -> None:
        self._settings = settings
        self.hypotheses = start._replace(log_priors=start.log_priors + settings.kidnap)
        self.leads = len(start.poses) > 0
        """Whether the best hypothesis was already ahead before the present scan."""
        self._uncovered, self._off_map = -math.inf, 0.0
        """The score of the best place that no hypothesis covers, and the log weight of being off the map."""
        self.probability, self.fits = float(self.leads), self.leads
        """Of the best place; and whether it outweighs being off the map."""
        self.alone = True
        """Whether every hypothesis is at the best one's place."""

    def commit(self, share: float, tracking: bool) -> None:
        """Move this `share` of the last scan's scores into the priors, as the robot leaves its view."""
        (poses, covariances, log_priors, scores), settings = self.hypotheses, self._settings
        if not len(poses):
            return
        best = scores.item(0)
        against = min(settings.fair[tracking] - best, 2 * settings.margin)
        self._off_map = min(max(self._off_map + share * against, 0.0), settings.most_off_map)
        log_priors = log_priors + share * (scores - max(self._uncovered, best - settings.kidnap))
        if tracking:  # or the status would flicker at rest
            log_priors[0], self._uncovered = max(log_priors[0], settings.margin), -math.inf
        self.hypotheses = Hypotheses(poses, covariances, self._capped(log_priors), scores)

    def add(self, found: Hypotheses, finished: bool) -> None:
        """Take in a search's finds, given whether it has now covered the whole map."""
        before, led, margin = self.hypotheses, self.leads, self._settings.margin
        self.replace(joined(before, found))
        if led and same_place(before.poses[0], self.hypotheses.poses[0]):
            # A better fit at the leader's own place is no rival, so that place keeps its prior.
            self.hypotheses.log_priors[0] = max(self.hypotheses.log_priors[0], before.log_priors[0])
            self.leads = True
        best = self.hypotheses.scores.item(0)
        # What it passed over may be as good as its lesser finds. What it has yet to see may be as good as
        # the best, which keeps a newcomer from gaining a lead until the whole map has had its chance.
        passed_over = max(float(np.sort(found.scores)[len(found.scores) // 3]), min(best, margin) - margin)
        self._uncovered = passed_over if finished or self.leads else max(passed_over, best)
        self._weigh()

    def doubt(self, score: float) -> None:
        """Something that no hypothesis stands for explains the scan this well."""
        self._uncovered = max(self._uncovered, score)
        self._weigh()

    def favour(self, log_ratios: Array) -> None:
        """Take in evidence from elsewhere, as a log-likelihood ratio for each hypothesis."""
        self.replace(
            self.hypotheses._replace(log_priors=self._capped(self.hypotheses.log_priors + log_ratios))
        )

    def replace(self, new: Hypotheses) -> None:
        """Keep the best of `new`, with one hypothesis for each mode."""
        settings, most = self._settings, self._settings.most_hypotheses
        if len(new.poses) > 1:
            new = new.merged()
            new = new.take(new.log_weights > new.log_weights[0] - settings.kidnap + settings.tie)
        if len(new.poses) > 1:
            chance = np.clip(new.scores - new.scores[0], -settings.tie, settings.tie)
            new = new._replace(scores=new.scores - chance * ~same_place(new.poses[0], new.poses.T))
            new = new.take(np.argsort(-new.log_weights, kind="stable"))
            if len(new.poses) > most:
                self._uncovered = max(self._uncovered, new.log_weights[most])
                new = new.take(slice(most))
        self.hypotheses = new
        self._weigh()

    def _capped(self, log_priors: Array) -> Array:
        most = log_priors.item(0) if len(log_priors) == 1 else log_priors.max()
        return log_priors - max(most - self._settings.kidnap, 0.0)

    def _weigh(self) -> None:
        poses, _, log_priors, scores = self.hypotheses
        best, here, total = log_priors.item(0) + scores.item(0), 1.0, 1.0
        self.fits, self.leads, self.alone = best > self._off_map, log_priors.item(0) > 0, True
        if len(poses) > 1:
            shares, agree = np.exp(log_priors + scores - best), same_place(poses[0], poses.T)
            here, total, self.alone = shares[agree].sum(), shares.sum(), bool(agree.all())
        elsewhere = max(self._off_map, self._uncovered) - best
        self.probability = float(here / (total + math.exp(min(elsewhere, self._settings.kidnap))))
