"""The default method: a mixture of Gaussian hypotheses, moved by odometry and matched to the map."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.planar import Pose
from wayfix.lidar.changes import Changes
from wayfix.localization.contracts import (
    ChangeDetector,
    Learner,
    MapParts,
    MirrorSearch,
    PartialScorer,
    Points,
)
from wayfix.localization.default.belief import MapBelief
from wayfix.localization.default.fixes import take_fix
from wayfix.localization.default.path import PathState
from wayfix.localization.default.proposal import ScanMatchedProposal
from wayfix.localization.default.settings import TrackerSettings
from wayfix.localization.default.trigger import SearchTrigger
from wayfix.odometry import Odometry, ScanMotion
from wayfix.poses.algebra import new_evidence
from wayfix.poses.estimate import NO_GUESS, Estimate, PoseBelief, Reason
from wayfix.poses.frames import frame_at
from wayfix.poses.integrity import IntegrityMonitor, deviations
from wayfix.poses.mixture import Hypotheses, hypotheses_at, joined

SHARPEST = 1e-6
"""Added to the variances of a start, which may be zero."""


class HypothesisTracker:
    """Works in the frame of the parts' origin, and answers in the map frame.

    `odometry`, if given, is the one that its motions come from, and is calibrated by its trusted poses.
    """

    def __init__(
        self,
        parts: MapParts,
        seed: int = 0,
        odometry: Odometry | None = None,
        settings: TrackerSettings | None = None,
    ) -> None:
        self.parts, self.settings, self._odometry = parts, settings or TrackerSettings(), odometry
        self._frame, self._monitor = frame_at(parts.origin), IntegrityMonitor(self.settings.integrity)
        self._proposal = ScanMatchedProposal(parts, self.settings, np.random.default_rng(seed))
        self._trigger = SearchTrigger(parts.search.parts, self.settings)
        self._learners = [part for part in (parts.registration, parts.scorer) if isinstance(part, Learner)]
        self._partial = parts.scorer if isinstance(parts.scorer, PartialScorer) else None
        self._mirror = parts.search if isinstance(parts.search, MirrorSearch) else None
        self._views, self._uncommitted, self._path = 0.0, 0.0, PathState(followed=False)
        """Views since the last match to the map, and since the scores were last committed."""
        self.reset(None, np.zeros((3, 3)))

    def update(self, motion: ScanMotion) -> Estimate:
        """Predict, match, search if in doubt, take in fixes, judge and learn."""
        scan, views, matched = self.parts.prepare(motion), new_evidence(motion.step.mean), None
        if self._planar_start and scan is not None:
            self._find_height(scan, *self._planar_start)
        self._views, self._scan = min(self._views + views, 1.0), scan
        self._uncommitted += views
        follows = self._follows_closely(motion)
        if not follows:
            self._belief.commit(self._uncommitted, self._monitor.status == "tracking")
            self._uncommitted = 0.0
        if scan is None or follows:
            self._belief.hypotheses = self._belief.hypotheses.moved(motion.step)
        else:
            matched = self.parts.scorer.best_score(scan)
            if len(self._belief.hypotheses.poses) and not self._stays_off_map(scan, motion, matched):
                self._match(scan, motion, matched)
            self._search_if_in_doubt(scan, matched)
        while self._fixes:
            fix = self._fixes.pop(0)
            self._path.followed |= take_fix(
                self._belief, self._proposal, scan, fix, self._path.followed, self.settings
            )
        estimate, scan, pose = self._judge(scan, motion)
        if matched is not None:
            self._learn(scan, pose, estimate, matched)
            self._views, self._matched_at = 0.0, motion.time
        return estimate

    def reset(self, start: Any, covariance: Array) -> None:
        hypotheses, self._planar_start = self._proposal.nothing, None
        if start is not None and len(start) < len(self.parts.origin):
            self._planar_start = start, covariance + SHARPEST * np.eye(3)
        elif start is not None:
            pose, covariance = self._frame.to_local(start, covariance)
            hypotheses = hypotheses_at(pose, covariance + SHARPEST * np.eye(len(pose)))
        self._belief, self._scan = MapBelief(hypotheses, self.settings), None
        self._fixes: list[tuple[Array, Array, float]] = []
        self._path = PathState(followed=start is not None)
        self._matched_at, self._views, self._uncommitted = math.nan, 0.0, 0.0
        self._since_slip_check = self._since_learning = 1.0
        self._monitor.reset()
        self._trigger.restart()
        self._distrust(forget=True)

    def add_fix(self, pose: Pose, covariance: Array, share: float) -> None:
        self._fixes.append((*self._frame.to_local(pose, covariance, self._height), share))

    def request_update(self) -> None:
        self._matched_at = self._matched_at - math.inf
        if not self._trigger.unsearched:
            self._trigger.restart()

    def _find_height(self, scan: Points, start: Pose, covariance: Array) -> None:
        """Of a planar start in space. On a tilted map its place depends on that, so it is found twice."""
        height = self._proposal.at(scan, *self._frame.to_local(start, covariance)).poses.item(0, 3)
        hypotheses = self._proposal.at(scan, *self._frame.to_local(start, covariance, height))
        self._belief, self._planar_start = MapBelief(hypotheses, self.settings), None

    @property
    def _height(self) -> float:
        return float(self._belief.hypotheses.poses[:1, 3:4].sum())

    @property
    def _off_map(self) -> bool:
        return self._path.unmapped > 1 - self.settings.least_mapped

    def _follows_closely(self, motion: ScanMotion) -> bool:
        """Whether the map would say of this scan what it just said of one that the scan fits."""
        period = self.settings.period * (2 if motion.skipped else 1)  # wait for the odometry's next match
        soon = 0 < motion.time - self._matched_at < period
        sound = motion.continuity == "confirmed" and not motion.alternatives and not self._trigger.unsearched
        return soon and sound and self._path.followed and self._views < 2 / self.settings.independent_scans

    def _stays_off_map(self, scan: Points, motion: ScanMotion, perfect: float) -> bool:
        """If so, only score a pose that is still sharp.

        Walls that go on past the map's end would hold a match back there, and it has nothing to correct yet.
        """
        if not (self._off_map and motion.by_wheels and motion.continuity == "confirmed"):
            return False
        if deviations(self._belief.hypotheses.covariances[0])[1] > self.settings.sharp:
            return False
        new = self._proposal.scored(self._belief.hypotheses.moved(motion.step), scan)
        leads = new.log_priors > 0
        allowance = self._allow_for_unmapped(new.take(leads), scan, motion, perfect)
        if self._off_map:
            self._belief.replace(new._replace(scores=new.scores + allowance * leads))
        return self._off_map

    def _match(self, scan: Points, motion: ScanMotion, perfect: float) -> None:
        """Match every hypothesis, and ask whether the wheels slipped unless the lidar has ruled that out."""
        before, settings, views = self._belief.hypotheses, self.settings, self._views
        steps = (motion.step, *motion.alternatives)
        if motion.reckoned and not self._path.unmapped:  # off the map, only the lidar's own motion is left
            steps = (motion.reckoned,) if motion.by_wheels else (motion.reckoned, motion.step)
        new = self._proposal.follow(before.moved(steps[0]), scan, views, 2 + len(before.poses) * 3 // 2)
        # Any other place would pay for an ordinary step too, so that much is given back.
        refund = min(_most(before.log_priors) - _most(new.log_priors), settings.margin + settings.tie)
        followed = new if len(new.poses) == 1 else new.take(new.log_priors + refund > 0)
        allowance = self._allow_for_unmapped(followed, scan, motion, perfect)
        best_score = max(_most(new.scores), _most(followed.scores) + allowance if allowance else -math.inf)
        unusual = self._trigger.unusual(perfect - best_score)
        self._path.observe_fit(motion.continuity, unusual)
        self._since_slip_check += views * (motion.continuity != "confirmed" or len(steps) > 1)
        if (unusual or self._since_slip_check >= settings.slip_interval) and not self._path.broken:
            best = new.poses[new.log_weights.argmax()]
            others = self._proposal.slipped(before, steps, scan, views, best)
            if motion.continuity == "confirmed":  # a slip that fits no better is not even likely
                others = others.take(others.scores > _most(new.scores) + settings.tie)
            new, self._since_slip_check = joined(new, others) if len(others.poses) else new, 0.0
        log_priors = new.log_priors + refund
        scores = new.scores + allowance * (log_priors > 0) if allowance else new.scores
        self._belief.replace(Hypotheses(new.poses, new.covariances, log_priors, scores))

    def _allow_for_unmapped(
        self, followed: Hypotheses, scan: Points, motion: ScanMotion, perfect: float
    ) -> float:
        """The nats that the `followed` poses lose only because the map ends, however well a rival fits."""
        unbroken, self._path.unmapped = self._path.continues(motion.continuity), 0.0
        if not (self._partial and unbroken and len(followed.poses)):
            return 0.0
        shortfall = perfect - _most(followed.scores)
        if not self._trigger.unusual(shortfall):
            return 0.0
        share, mapped_shortfall = self._partial.mapped_part(
            scan, followed.poses[followed.log_weights.argmax()]
        )
        self._path.unmapped = 1 - share
        return max(shortfall - max(mapped_shortfall, self._trigger.usual), 0.0) if share < 1 else 0.0

    def _search_if_in_doubt(self, scan: Points, perfect: float) -> None:
        """Search one part of the map, if the scan scores too far under the `perfect` one."""
        belief, trigger, margin = self._belief, self._trigger, self.settings.margin
        score = belief.hypotheses.scores.item(0) if len(belief.hypotheses.poses) else 0.0
        settled = belief.probability >= self.settings.integrity.sure
        settled = settled or (self._path.followed and belief.leads and not trigger.unusual(perfect - score))
        if not trigger.due(score, perfect - score, self._views, settled, self._path.broken):
            return
        part = trigger.next_part()
        found = self._proposal.search(scan, part, score <= 0 or not settled or self._path.broken)
        if not len(found.poses):
            return
        best = _most(found.scores)
        if self._path.unmapped:  # the path is unbroken, and the few mapped rays say little against it
            found = found._replace(log_priors=found.log_priors - self._path.unmapped * self.settings.kidnap)
        if (
            self._path.broken
            and self._path.unmapped < 0.5
            and best > score + margin
            and not trigger.unusual(perfect - best - margin)
        ):
            # The path is broken, and the scan fits elsewhere: where the robot was has no more say.
            self._belief, self._path.broken = MapBelief(self._proposal.nothing, self.settings), False
            self._monitor.reset()
        self._belief.add(found, finished=not trigger.unsearched)
        newcomer = not self._path.followed or not self._belief.leads
        if newcomer and self._mirror and best > self.settings.fair[0] and perfect - best > margin:
            self._belief.doubt(self._mirror.mirrored_score(scan, part) - 2 * margin + self.settings.tie)

    def _judge(self, scan: Any, motion: ScanMotion) -> tuple[Estimate, Any, Array]:
        """The estimate; and the scan and the best pose, de-skewed."""
        belief, monitor = self._belief, self._monitor
        if not len(belief.hypotheses.poses):
            return replace(NO_GUESS, time=motion.time, reason=motion.fault or "no-fit"), scan, NO_GUESS.pose
        pose, covariance = belief.hypotheses.poses[0], belief.hypotheses.covariances[0]
        scan, pose, covariance = self.parts.registration.finish(scan, pose, covariance, motion)
        off_map = self._off_map
        unchecked = scan is None and math.isnan(self._matched_at)
        fault: Reason = motion.fault or ("unchecked" if unchecked else "off-map" if off_map else "")
        if not belief.leads:
            monitor.reset()
        status = monitor.judge(belief.probability, belief.fits, covariance, fault)
        likely = belief.probability > 0.5 or off_map  # there, the rivals are modes of the one path
        unrefuted = belief.leads and belief.fits and likely and motion.fault != "mount"
        self._path.observe_status(status == "tracking", unrefuted)
        estimate = self._frame.estimate(
            pose, covariance, status, motion.time, monitor.reason, self._path.followed
        )
        return estimate, scan, pose

    def _learn(self, scan: Any, pose: Array, estimate: Estimate, perfect: float) -> None:
        """Only a pose that was followed here, with no rival, may teach."""
        belief = self._belief
        self._since_learning += self._views
        if estimate.status != "tracking" or not belief.leads or not belief.alone:
            self._distrust(forget=estimate.status == "lost" or not belief.leads)
            return
        self._trigger.accept(perfect - belief.hypotheses.scores.item(0), self._views)
        if self._odometry is not None:
            self._odometry.trust(tuple(pose[:3].tolist()), belief.hypotheses.covariances[0, :3, :3])
        moved = self._since_learning >= self.settings.learning_interval
        self._since_learning *= not moved
        for learner in self._learners:
            learner.learn(scan, pose, moved)

    def _distrust(self, forget: bool) -> None:
        if self._odometry is not None:
            self._odometry.trust(None)
        for learner in self._learners if forget else ():
            learner.forget()

    @property
    def belief(self) -> PoseBelief:
        hypotheses = self._belief.hypotheses
        return PoseBelief(self._frame.to_map(hypotheses.poses), hypotheses.weights)

    def fit(self, pose: Array) -> float:
        if self._scan is None:
            return math.nan
        local = self._frame.to_local(pose, np.eye(3), self._height)[0]
        return self.parts.registration.fit(
            self._scan, np.append(local, self._belief.hypotheses.poses[:1, 3:].sum(0))
        )

    @property
    def learned(self) -> dict[str, float | None]:
        learned = self._odometry.learned if self._odometry else {}
        return learned | {name: value for part in self._learners for name, value in part.learned.items()}

    def changes(self) -> Changes:
        scorer = self.parts.scorer
        return scorer.changes() if isinstance(scorer, ChangeDetector) else Changes(*np.empty((2, 0, 2)))


def _most(values: Array) -> float:
    """The greatest, five times as fast as NumPy is where there is only one."""
    return values.item(0) if len(values) == 1 else float(values.max())
