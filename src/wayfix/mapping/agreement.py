"""Whether scans agree with a map. From a wrong pose, they end in its open space and cross its walls."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from wayfix.arrays import Array
from wayfix.geometry.planar import transform
from wayfix.lidar.downsampling import KIND, OPEN, WALL, downsample
from wayfix.lidar.grid import FREE, OCCUPIED, OccupancyGrid
from wayfix.lidar.raycast import cast_rays
from wayfix.lidar.scan import Beams

CLEARANCE = 0.1
"""Metres from an occupied cell within which a point is on that wall."""
PENETRATION = 0.3
"""Metres behind a wall, square to the surface, at which a beam must end to have passed through it."""
FEWEST_ON_WALLS = 0.1
"""Where a smaller share of the returns is on long outlines, as among trees or posts, all of them count."""
NEAR = 8.0
"""Metres. Further out, a lidar that pitches on rough ground sees the floor, which no map has."""


class WallRays(NamedTuple):
    """The rays of several scans that end on long outlines, which people and chair legs do not have."""

    scans: Array
    """(n,): the scan of each ray, rising."""
    starts: Array
    ends: Array
    """Both (n, 2), in the base frame."""
    facing: Array
    """(n,): the cosine of the angle of incidence."""

    @classmethod
    def of(cls, scans: Sequence[Beams]) -> "WallRays":
        """Evenly spaced along the outlines, so that each stands for a similar length of wall."""
        rays = [downsample(beams).rays for beams in scans]
        owners = np.repeat(np.arange(len(rays)), [len(own) for own in rays])
        x0, y0, x1, y1, kinds = np.concatenate(rays)[:, : KIND + 1].T
        ends, beams = x1 + 1j * y1, x1 - x0 + 1j * (y1 - y0)
        before, after = ends - np.roll(ends, 1), np.roll(ends, -1) - ends
        facing = np.abs(np.sin(np.angle(np.where(abs(before) < abs(after), before, after) * beams.conj())))
        kept = (
            kinds == WALL
            if np.mean(kinds == WALL) > FEWEST_ON_WALLS * np.mean(kinds != OPEN)
            else kinds != OPEN
        )
        return cls(owners, np.column_stack([x0, y0]), np.column_stack([x1, y1]), facing).only(kept)

    def only(self, rows: Array | slice) -> "WallRays":
        """Some of the rays."""
        return WallRays(*(column[rows] for column in self))

    @property
    def ranges(self) -> Array:
        """(n,): metres from the base."""
        return np.hypot(*self.ends.T)

    def points(self, poses: Array) -> Array:
        """(n, 2): where they end, given a pose for each scan."""
        return np.column_stack(transform(poses[self.scans].T, *self.ends.T))


class RayOutcomes(NamedTuple):
    """For each ray: does it end on a wall of the map, end in its open space, or pass through a wall?"""

    on_wall: Array
    in_open_space: Array
    through_wall: Array

    @property
    def conflicts(self) -> Array:
        """The rays that end where the map has no wall, and that it cannot explain."""
        return ~self.on_wall & (self.in_open_space | self.through_wall)


class MapCheck:
    """Holds points and rays against `grid`."""

    def __init__(self, grid: OccupancyGrid) -> None:
        self.grid, self._window = grid, 2 * max(round(CLEARANCE / grid.resolution), 1) + 1

    @cached_property
    def open_space(self) -> Array:
        """The cells in which no beam should end: those with nothing but free space near them."""
        return ndimage.minimum_filter(self.grid.cells == FREE, self._window, mode="constant")

    @cached_property
    def near_wall(self) -> Array:
        """The cells within `CLEARANCE` of an occupied one."""
        return ndimage.maximum_filter(self.grid.cells == OCCUPIED, self._window)

    def in_open_space(self, pose: Any, points: Array) -> Array:
        """For each of (n, 2) `points`, seen from a pose or from each of (3, m, 1) poses."""
        return self.look_up(self.open_space, *transform(pose, *points.T))

    def look_up(self, mask: Array, x: Array, y: Array) -> Array:
        """The entries of a mask of the grid's shape at points of the map frame, and False beyond it."""
        columns, rows, _ = self.grid.to_cells((x, y, 0.0))
        inside = (columns >= 0) & (rows >= 0) & (columns < mask.shape[1]) & (rows < mask.shape[0])
        return inside & mask[(rows * inside).astype(int), (columns * inside).astype(int)]

    def outcomes(self, rays: WallRays, poses: Array) -> RayOutcomes:
        """What becomes of `rays`, given a pose for each scan."""
        starts, ends = np.column_stack(transform(poses[rays.scans].T, *rays.starts.T)), rays.points(poses)
        x, y = (ends - starts).T
        behind = np.hypot(x, y) - cast_rays(self.grid, np.column_stack([starts, np.arctan2(y, x)]))
        through = behind.clip(0) * rays.facing > PENETRATION
        through &= np.roll(through, 1) | np.roll(through, -1)  # one ray alone has clipped a corner
        return RayOutcomes(
            self.look_up(self.near_wall, *ends.T),
            self.look_up(self.open_space, *ends.T),
            through,
        )
