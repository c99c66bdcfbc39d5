"""The default method's loop: predict, match, search if in doubt, straighten, judge, learn.

Progress is counted in *views*: a metre of driving, or a radian of turning, brings a whole new one, and a
step's `novelty` is the share that it brings. Evidence is counted in nats, as natural logarithms of odds.
"""

import numpy as np

from wayfix.arrays import Array
from wayfix.geometry.planar import Pose, between, compose
from wayfix.lidar.changes import Changes
from wayfix.lidar.downsampling import DownsampledScan, downsample
from wayfix.lidar.grid import OccupancyGrid
from wayfix.lidar.scan import Beams
from wayfix.lidar.skew import took_time
from wayfix.lidar.surfaces import principal_axes
from wayfix.localization.default.belief import Belief
from wayfix.localization.default.doubt import Doubt
from wayfix.localization.default.hypotheses import NONE, Step, hypotheses_at, joined, moved
from wayfix.localization.default.motion import MotionSource, compose_quickly, mishaps, novelty_of
from wayfix.localization.default.proposal import ScanMatchedProposal
from wayfix.poses.estimate import NO_GUESS, Estimate, PoseBelief, Status

SURE, STILL_SURE = 0.99, 0.98
"""The probability that the best place needs to become "tracking", and to stay so, lest the status flicker."""
VAGUE = 0.3
"""Metres of standard deviation past which a pose is no longer good to drive by."""
SHARPEST = np.diag([1e-3, 1e-3, 1e-3]) ** 2
"""Added to a start's covariance, which may be zero."""
MISDRAWN = np.diag([0.35, 0.35, 0.0])
"""The share of a wall's offset variance that no number of scans removes: the same few walls stay in view."""
SLIP_CHECK, LEADERS = 0.5, 3
"""Views between routine checks for a slip, and how many hypotheses are checked."""
USUAL_COST = 4.0
"""Nats that an ordinary step may cost a hypothesis. It is given back, since any other place pays it too."""
AT_REST = 1e-4
"""Views. A robot that moves less between two scans does not skew them."""
LESSON, FIRST_LESSONS = 0.4, 10
"""Views between lessons about the lidar and the map. The first few about the lidar need no motion."""


class HypothesisTracker:
    """Works in the frame of the grid's origin, and answers in the map frame."""

    def __init__(self, grid: OccupancyGrid, seed: int = 0, motion: MotionSource | None = None) -> None:
        self._origin, self._to_map = grid.origin, grid.axes
        self._proposal = ScanMatchedProposal(grid, np.random.default_rng(seed))
        self._motion, self._doubt = motion or MotionSource(), Doubt(self._proposal.whole_map.parts)
        self.reset(None, SHARPEST)

    def reset(self, start: Pose | None, covariance: Array) -> None:
        local = self._to_map.T @ covariance @ self._to_map + SHARPEST
        self._belief = Belief(NONE if start is None else hypotheses_at(between(self._origin, start), local))
        self._status: Status = "lost"
        self._has_seen = False
        self._unchecked = self._unlearned = 1.0  # views since a check for slips, and since a lesson
        self._doubt.restart()
        self._motion.distrust()
        self._proposal.sensor.changes.forget()

    def update(self, beams: Beams | None, step: Pose | None) -> Estimate:
        return self.follow(downsample(beams) if beams else None, step)

    def follow(self, view: DownsampledScan | None, step: Pose | None) -> Estimate:
        """`update`, for a scan that is already thinned."""
        belief, motion = self._belief, self._motion.step(step, view)
        novelty = novelty_of(motion.mean)
        belief.move_on(novelty, self._status == "tracking")
        if view is None or not len(view.points):
            belief.hypotheses = moved(belief.hypotheses, motion)
            return self._estimate()
        self._has_seen, perfect = True, self._proposal.sensor.best_score(view)
        self._unchecked, self._unlearned = self._unchecked + novelty, self._unlearned + novelty
        if len(belief.hypotheses.poses):
            self._match(view, motion, novelty, perfect)
        self._search_if_in_doubt(view, novelty, perfect)
        if (belief.leads or belief.probability >= SURE) and novelty > AT_REST and took_time(view):
            spreads = self._motion.sweep_spreads()
            belief.hypotheses, view = self._proposal.straighten(belief.hypotheses, view, spreads)
        estimate = self._estimate()
        self._learn(view, novelty, perfect)
        return estimate

    def _match(self, view: DownsampledScan, motion: Step, novelty: float, perfect: float) -> None:
        """Move and match every hypothesis, and now and then ask whether the wheels slipped."""
        old, follow = self._belief.hypotheses, self._proposal.follow
        new = follow(moved(old, motion), view, novelty, 2 + len(old.poses) * 3 // 2)
        usual_cost = min(old.past.max() - new.past.max(), USUAL_COST)
        if self._unchecked >= SLIP_CHECK or self._doubt.uneasy(perfect - new.scores.max()):
            leaders = old.take(slice(LEADERS))
            slipped = joined(*(moved(leaders, *mishap) for mishap in mishaps(motion)))
            best = new.poses[new.log_weights.argmax()]
            others = follow(slipped, view, novelty, 2 + len(leaders.poses), to_beat=best)
            new, self._unchecked = joined(new, others) if len(others.poses) else new, 0.0
        self._belief.replace(new._replace(past=new.past + usual_cost))

    def _search_if_in_doubt(self, view: DownsampledScan, novelty: float, perfect: float) -> None:
        """Search one part of the map, if the view scores too far under the `perfect` one."""
        belief, doubt = self._belief, self._doubt
        score = belief.hypotheses.scores[0] if len(belief.hypotheses.poses) else 0.0
        settled = belief.probability >= SURE
        if doubt.should_search(score, perfect - score, novelty, settled):
            found = self._proposal.search(view, doubt.next_part(), thorough=score <= 0 or not settled)
            belief.add(found, finished=not doubt.unsearched)

    def _estimate(self) -> Estimate:
        belief = self._belief
        if not len(belief.hypotheses.poses):
            return NO_GUESS
        (x, y, yaw), covariance = belief.hypotheses.poses[0].tolist(), belief.hypotheses.covariances[0]
        (xx, xy, _), (_, yy, _), _ = covariance.tolist()
        needed = STILL_SURE if self._status == "tracking" and belief.leads else SURE
        if self._has_seen and belief.probability >= needed and principal_axes(xx, xy, yy)[1] < VAGUE**2:
            self._status = "tracking"
        else:
            self._status = "ambiguous" if belief.on_map > 0 else "lost"
        covariance = self._to_map @ covariance @ self._to_map.T
        covariance += self._proposal.calibration.errors.shared**2 * MISDRAWN
        return Estimate(np.array(compose_quickly(self._origin, (x, y, yaw))), covariance, self._status)

    def _learn(self, view: DownsampledScan, novelty: float, perfect: float) -> None:
        """Only a pose that was followed here, with no rival, may teach. A loss undoes the map's lessons."""
        belief, sensor, ranges = self._belief, self._proposal.sensor, self._proposal.calibration
        if self._status == "lost" or not belief.leads:
            sensor.changes.forget()
        if self._status != "tracking" or not belief.leads or not belief.alone:
            self._motion.distrust()
            return
        pose, covariance, _, score = (column[0] for column in belief.hypotheses)
        self._motion.trust(pose, covariance)
        self._doubt.accept(perfect - score, novelty)
        if self._unlearned >= LESSON or ranges.views < FIRST_LESSONS:
            ranges.observe(view.points, pose)
        if self._unlearned >= LESSON:
            self._unlearned = 0.0
            sensor.learn(view, pose, ranges.errors)

    @property
    def belief(self) -> PoseBelief:
        hypotheses = self._belief.hypotheses
        weights = np.exp(hypotheses.log_weights - np.logaddexp.reduce(hypotheses.log_weights))
        return PoseBelief(np.column_stack(compose(self._origin, hypotheses.poses.T)), weights)

    @property
    def learned(self) -> dict[str, float]:
        """What self-calibration has found so far."""
        errors = self._proposal.calibration.errors
        return self._motion.calibration.learned | {
            "range_noise_m": errors.noise,
            "wall_offset_m": errors.shared,
        }

    def changes(self) -> Changes:
        """Where the building is known to differ from its map."""
        return self._proposal.sensor.changes.believed()
