"""Where an arm can grasp from above: a table for it, a ready posture, and its reach over that table."""

import math
from collections import deque
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.ndimage import distance_transform_edt

from wayfix.arm.moves import JOINTS_TO_ORIENT
from wayfix.arm.skeleton import Skeleton
from wayfix.arm.tool import Tool, ToolState
from wayfix.arrays import Array
from wayfix.errors import InputError

TABLES = (0.0, -0.2, 0.2, -0.4, 0.4, -0.6)
DISTANCES = (0.55, 0.45, 0.65, 0.35)
"""Heights of the table, and distances to its middle, to try in this order, as shares of the arm's reach."""
BEARINGS = (0.0, math.pi / 2, -math.pi / 2, math.pi)
STARTS = 16
"""Postures from which inverse kinematics sets out for each of those."""
HOVER, SETBACK = 0.1, 0.05
"""Metres above the middle of the reach, and short of it, at which the ready hand leaves it in view."""
ON_TARGET, MOST_TILT = 0.003, 0.3
"""A point is in reach if the fingers come within so many metres of it, and radians of facing down."""
JOINT_MARGIN = 0.03
"""The share of each joint's range that is kept free at either end, for the servo's corrections."""
LEAST_LEVER_ARM = 0.08
"""Of the arm's reach: a posture is singular if, in some direction, a radian moves the fingers less."""
AMPLE_MARGIN = 0.14
"""Of the arm's reach: so far from every edge, a place is good enough."""
LEAST_TURN = 0.25
"""A wrist is singular if, about some axis, a radian turns the hand by less than this."""
CELLS, EXTENT = 10, 0.6
"""The reach is sampled in so many cells each way from its middle, over this share of the arm's reach."""


@dataclass(frozen=True, eq=False)
class Workspace:
    """`margins` holds, on a grid of `cell` metres around `middle`, the distance to the edge of the reach."""

    table: float
    middle: Array
    ready: Array
    cell: float
    margins: list[list[float]]

    def margin(self, point: Array) -> float:
        """How far inside the reach a point's x and y are, in metres. Negative outside it."""
        last = len(self.margins) - 1
        x = (float(point[0]) - self.middle[0]) / self.cell + last / 2
        y = (float(point[1]) - self.middle[1]) / self.cell + last / 2
        if not (0 <= x < last and 0 <= y < last):
            return -self.cell * (1 + max(-x, x - last, -y, y - last))
        (row, u), (column, v) = divmod(x, 1), divmod(y, 1)
        (a, b), (c, d) = (
            line[int(column) : int(column) + 2] for line in self.margins[int(row) : int(row) + 2]
        )
        return (1 - u) * (a + v * (b - a)) + u * (c + v * (d - c))


def find_workspace(tool: Tool, target_size: float, table: float | None = None) -> Workspace:
    """The first of the places tried whose middle is well inside the reach, or else the best of them."""
    search, found = _Search(tool, target_size), []
    tables = [share * search.reach for share in TABLES] if table is None else [table]
    for bearing in BEARINGS:
        for height, distance in product(tables, DISTANCES):
            ahead = distance * search.reach * np.array([math.cos(bearing), math.sin(bearing)])
            middle = np.append(search.shoulder[:2] + ahead, height + target_size / 2)
            if postures := search.best_postures(middle, bearing):
                cell = EXTENT * search.reach / CELLS
                inside = search.flood(middle, postures[0], cell)
                cells = np.where(inside, distance_transform_edt(inside), 1 - distance_transform_edt(~inside))
                found.append(Workspace(height, middle, postures[1], cell, (cell * (cells - 0.5)).tolist()))
                if found[-1].margin(middle) > AMPLE_MARGIN * search.reach:
                    return found[-1]
        if found:
            return max(found, key=lambda workspace: workspace.margin(workspace.middle))
    where = "any table" if table is None else f"a table at z = {table:g} m"
    raise InputError(
        f"link {tool.arm.hand!r} cannot come down from above on {where}, with z up in the frame of "
        f"{tool.arm.base!r}: check the joints' limits, and which links are the hand and the base"
    )


class _Search:
    def __init__(self, tool: Tool, target_size: float) -> None:
        arm, rng = tool.arm, np.random.default_rng(0)
        self._tool, self._size = tool, target_size
        self._skeleton = Skeleton(arm.chain, arm.base, arm.joints)
        self._links = [self._skeleton.index(joint.child) for joint in self._skeleton.moving]
        self._half_range = np.minimum((arm.upper - arm.lower) / 2, math.pi)
        postures = arm.middle + self._half_range * rng.uniform(-1, 1, (300, len(arm.names)))
        self._starts = arm.middle + np.linspace(0.05, 0.8, STARTS)[:, None] * (postures[:STARTS] - arm.middle)
        self._skeleton.place(arm.middle)
        self.shoulder = self._skeleton.data.xpos[self._links[0]].copy()
        self.reach = max(math.dist(arm.position(q)[:2], self.shoulder[:2]) for q in postures)

    def best_postures(self, point: Array, bearing: float) -> tuple[Array, Array] | None:
        """The postures at the point and above it that keep the elbow up and the joints far from limits.

        The fingers close along the `bearing`, across the path of what passes: predictions err most that way.
        """
        arm, best, found, candidates = self._tool.arm, -math.inf, None, []
        hover = point + np.array([-SETBACK * math.cos(bearing), -SETBACK * math.sin(bearing), HOVER])
        for start in self._starts:
            q, state = self._tool.solve(point, start)
            if self._usable(q, state, point):
                candidates += [(q, bearing), (q, bearing + math.pi)]
        for start, turned in candidates:
            q, state = self._tool.solve(point, start, turned)
            if not self._usable(q, state, point):
                continue
            ready, above = self._tool.solve(hover, q, turned)
            if self._usable(ready, above, hover):
                slack = np.minimum(np.minimum(q - arm.lower, arm.upper - q), math.pi / 2)
                height = self._skeleton.data.xpos[self._links, 2].mean() / self.reach
                score = slack.min() + slack.mean() + 4 * height - 4 * state.tilt
                score -= abs(math.sin(state.yaw - bearing)) + 0.1 * np.abs(q - arm.middle).sum()
                best, found = max((best, found), (score, (q, ready)), key=lambda pair: pair[0])
        return found

    def flood(self, middle: Array, posture: Array, cell: float) -> Array:
        """The cells to which the fingers can slide from the middle, inside a border of empty ones."""
        inside = np.zeros((2 * CELLS + 3, 2 * CELLS + 3), bool)
        queue, seen = deque([((0, 0), posture)]), {(0, 0)}
        while queue:
            (x, y), start = queue.popleft()
            q, state = self._tool.solve(point := middle + cell * np.array([x, y, 0]), start)
            if self._usable(q, state, point):
                inside[x + CELLS + 1, y + CELLS + 1] = True
                near = {(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)} - seen
                queue += [(each, q) for each in sorted(near) if max(map(abs, each)) <= CELLS]
                seen |= near
        return inside

    def _usable(self, q: Array, state: ToolState, point: Array) -> bool:
        """Whether the fingers are at the point, clear of limits and singularities, with the arm above it."""
        arm = self._tool.arm
        if math.dist(state.position, point) > ON_TARGET or state.tilt > MOST_TILT:
            return False
        self._skeleton.place(q)
        return bool(
            (np.minimum(q - arm.lower, arm.upper - q) > 2 * JOINT_MARGIN * self._half_range).all()
            and self._skeleton.data.xpos[self._links[2:], 2].min() > point[2] + self._size
            and np.linalg.norm(state.inverse(0.0)[:, :3], 2) < 1 / (LEAST_LEVER_ARM * self.reach)
            and (len(q) < JOINTS_TO_ORIENT or np.linalg.norm(state.inverse(1.0)[:, 3:], 2) < 1 / LEAST_TURN)
        )
