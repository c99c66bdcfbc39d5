"""The default detector: stabilize the frame, classify pixels and then regions, and learn from the rest."""

import numpy as np

from wayfix.arrays import Array
from wayfix.vision.background import Background
from wayfix.vision.detector import Detector
from wayfix.vision.evidence import Evidence, weigh
from wayfix.vision.ghosts import find_ghosts
from wayfix.vision.regions import box_around, closed, filled, share_above
from wayfix.vision.shadows import REACH, without_shadows
from wayfix.vision.stabilized_view import StabilizedView
from wayfix.vision.stabilizer import FURTHEST_SHIFT, Stabilizer, displacement

REFRESH_EVERY = 12
"""Frames between two looks at what changes slowly: the background's corners and local colours."""
ABSORB_AFTER = 9000
"""Frames, five minutes at 30 a second, after which a target that has not moved joins the background."""
NEW_SCENE = 0.6
"""If this share of the picture has changed and settled, the camera has been moved."""
PAN, PAN_FRAMES = 0.04, 5
"""A camera that stays this share of the diagonal away for so many frames has panned. A shake comes back."""
RELEARNING = 15
"""Frames after a pan in which the new background is learned, and nothing is detected."""


class MotionDetector(Detector):
    """Finds what moves before a fixed or shaking camera. It has no settings, and nothing in it is random."""

    _panned: Array | None = None
    """The 2 x 3 map from the first frame's pixels to those of the frame that began this background."""

    def _start(self, frame: Array) -> None:
        self._view = StabilizedView(frame.shape[:2])
        self._background = Background(self._view.planes(frame))
        self._stabilizer = Stabilizer(self._background.picture)
        self._frames_away = 0
        self._moving = np.zeros_like(self._background.settled)

    def _adopt(self, frame: Array, where: Array) -> None:
        view = self._view
        self._background.adopt(view.stabilized(view.planes(frame)), view.from_frame(where, outside=False))

    def _segment(self, frame: Array, ignore: Array | None) -> Array:
        view, background = self._view, self._background
        if background.frames % REFRESH_EVERY == 0:
            background.refresh()
            self._stabilizer.anchor(background.picture)
        planes = view.planes(frame)
        view.motion = self._stabilizer.locate(planes[0])
        if self._has_panned(frame):
            self._start(frame)
            self._unseen, self.panning = ignore, True
            return np.zeros(frame.shape[:2], np.uint8)
        self.panning &= background.frames < RELEARNING
        planes, unobserved = view.stabilized(planes), view.from_frame(ignore, outside=True)

        background.follow_lighting(planes, self._moving | unobserved)
        evidence = weigh(planes, background)
        changed = evidence.changed & ~unobserved
        self._moving = self._foreground(planes, changed, evidence)
        if (stale := self._stale(planes, changed | self._moving, unobserved)) is not None:
            background.adopt(planes, stale)
            self._moving &= ~stale
        background.learn(planes, changed, evidence.novel, self._moving, unobserved)
        return view.to_frame(self._moving & (not self.panning))

    def _has_panned(self, frame: Array) -> bool:
        """Note the camera's `shake`, and say whether it has left the background's view."""
        self.shake = shake = self._view.shake()
        if self._panned is not None:
            self.shake = self._panned if shake is None else shake @ np.vstack([self._panned, [0, 0, 1]])
        away = 0.0 if shake is None else displacement(shake, frame.shape[1::-1])
        self._frames_away = self._frames_away + 1 if away > PAN else 0
        if panned := away > FURTHEST_SHIFT or self._frames_away >= PAN_FRAMES:
            self._panned = self.shake
        return panned

    def _foreground(self, planes: Array, changed: Array, evidence: Evidence) -> Array:
        """Keep the changes that neither wind nor light explains, and tidy their outlines."""
        changed, moving = changed & (self._background.static | evidence.novel), np.zeros_like(changed)
        if box := box_around(changed & (evidence.recoloured | evidence.retextured), 3 * REACH):
            found = without_shadows(changed[box].copy(), evidence.within(box), planes[:, box[0], box[1]])
            moving[box] = share_above(filled(closed(found, 1)), 2 if self._view.scale == 1 else 1, 0.5)
        return moving

    def _stale(self, planes: Array, changed: Array, unobserved: Array) -> Array | None:
        """Where the background is wrong and the frame is right: a new scene, a parked target or ghosts.

        Looking in every other frame is soon enough.
        """
        background = self._background
        candidates = changed & background.settled
        if background.frames % 2 or not (count := np.count_nonzero(candidates)):
            return None
        if count > NEW_SCENE * candidates.size:
            return ~unobserved
        if background.frames % REFRESH_EVERY == 0:
            parked = candidates & (background.still > ABSORB_AFTER)
            if parked.any():
                return parked
        ghosts = find_ghosts(share_above(candidates, 1, 0.5), planes, background.mean, changed | unobserved)
        return None if ghosts is None else share_above(ghosts, 1, 0) & background.settled
