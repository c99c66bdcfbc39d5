"""Fit the camera and the arm to the arm's outlines in many pictures, by robust Gauss-Newton.

The ray through a pixel of the outline grazes one of the arm's capsules. The residual is the distance by which
it misses, in pixels. Each capsule's radius is an unknown too, so the shapes need only be roughly right.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from wayfix.arrays import Array
from wayfix.servo.calibration import DELAY, JOINTS, SHIFT, TURN, CalibrationError, HandEyeCalibration
from wayfix.servo.robot import Reading
from wayfix.servo.silhouette import OpenHandSkeleton
from wayfix.servo.station import Station
from wayfix.vision import Camera

PRIOR_SHIFT, PRIOR_TURN, PRIOR_DELAY = 0.015, math.radians(5), 0.05
PRIOR_OFFSET, PRIOR_SLIDE, PRIOR_SCALE = math.radians(1), 0.002, 0.01
PRIOR_RADIUS, PRIOR_EDGE = 0.15, 1.0
"""Standard deviations before any picture: of the camera's position, rotation and delay; of a revolute and a
prismatic joint's offset; of a link's length and a capsule's radius, as shares; and of the pixels by which
every outline is too wide. They decide what pictures cannot: a first joint's offset looks like a camera that
was carried round it, and a larger arm like a nearer one."""
KERNEL_SCALES = (16, 12, 8, 6, 4, 3, 2, 2, 1.5, 1.5, 1, 1, 1, 1)
"""Pixels, for each iteration's Cauchy kernel."""
EFFECTIVE_POINTS, OUTLINE_NOISE = 10, 0.7
"""An outline's errors are alike along it, so it counts as so many points, with so many pixels of noise."""
HAND_NOISE = 0.002
"""Metres, of an outside observation of the hand."""
INLIER, FEWEST_INLIERS = 2.5, 0.4
"""The fit is believed if this share of the outlines' points, or more, is within so many pixels of it."""
MOST_TURN, MOST_SHIFT = math.radians(25), 0.1
"""And if it puts the camera no farther than this from where the robot has it."""


class JointHistory:
    """The joints between readings."""

    def __init__(self, readings: Sequence[Reading]) -> None:
        self.readings = readings
        self._times, self._q = np.array([r.time for r in readings]), np.array([r.q for r in readings])

    def at(self, times: Array) -> tuple[Array, Array]:
        """The joints and their speeds, k x n."""
        step = 2 * np.median(np.diff(self._times))
        before, q, after = (
            np.column_stack([np.interp(times + shift, self._times, joint) for joint in self._q.T])
            for shift in (-step, 0, step)
        )
        return q, (after - before) / (2 * step)


class OutlineFit:
    """The unknowns are a calibration's, less 1 for its scales, then the radii's and the outlines' excess."""

    def __init__(
        self,
        station: Station,
        camera: Camera,
        history: JointHistory,
        times: Array,
        outlines: Sequence[Array],
    ) -> None:
        self._station, self._camera, self._history, self._times = station, camera, history, times
        self._skeleton = skeleton = OpenHandSkeleton(station)
        shapes, count = station.shapes, len(station.arm.names)
        self._offsets, self._scales = slice(JOINTS, JOINTS + count), slice(JOINTS + count, JOINTS + 2 * count)
        self._radii = np.array([shape.radius for shape in shapes])
        self._links = np.array([*(skeleton.index(s.link) for s in shapes), skeleton.index(station.arm.hand)])
        self._ends = np.array([*((shape.start, shape.end) for shape in shapes), np.zeros((2, 3))])
        self._coupling = skeleton.coupling[:, skeleton.arm_joints]
        self._slides = np.array([joint.kind == "prismatic" for joint in skeleton.moving])
        self._bodies = [skeleton.index(skeleton.driven[index].child) for index in skeleton.arm_joints]
        self._origins = skeleton.model.body_pos[self._bodies].copy()
        self._carried = self._below(skeleton.model.jnt_bodyid), self._below(self._bodies)

        self._frames = np.repeat(np.arange(len(times)), [len(outline) for outline in outlines])
        rays = np.column_stack([camera.undistort(np.concatenate(outlines))[0], np.ones(len(self._frames))])
        valid = np.isfinite(rays[:, 0])
        self._frames, self._rays = self._frames[valid], (rays / np.linalg.norm(rays, axis=1)[:, None])[valid]
        self.unknowns = self._scales.stop + len(shapes) + 1
        offsets = [
            PRIOR_SLIDE if skeleton.driven[i].kind == "prismatic" else PRIOR_OFFSET
            for i in skeleton.arm_joints
        ]
        prior = [PRIOR_SHIFT] * 3 + [PRIOR_TURN] * 3 + [PRIOR_DELAY, *offsets] + [PRIOR_SCALE] * count
        self._prior = np.diag(1 / np.square([*prior, *[PRIOR_RADIUS] * len(shapes), PRIOR_EDGE]))

    def solve(self, start: Array) -> HandEyeCalibration:
        """The most probable calibration, from a first guess at the camera's pose."""
        if len(self._rays) < EFFECTIVE_POINTS * len(self._times):
            raise CalibrationError("nothing moved in the pictures: does the camera look at the table?")
        x = np.zeros(self.unknowns)
        x[TURN] = Rotation.from_matrix(start[:3, :3] @ self._camera.pose[:3, :3].T).as_rotvec()
        share = EFFECTIVE_POINTS * len(self._times) / len(self._rays)
        for scale in KERNEL_SCALES:
            residuals, jacobian = self.outline_residuals(x)
            weights = share / (OUTLINE_NOISE * scale) ** 2 / (1 + (residuals / scale) ** 2)
            misses, hand_jacobian = self._hand_residuals(x)
            information = self._prior + jacobian.T * weights @ jacobian + hand_jacobian.T @ hand_jacobian
            gradient = self._prior @ x + jacobian.T @ (weights * residuals) + hand_jacobian.T @ misses
            x = x - np.linalg.solve(information, gradient)
        inliers = np.mean(np.abs(residuals) < INLIER)
        if inliers < FEWEST_INLIERS or math.hypot(*x[TURN]) > MOST_TURN or math.hypot(*x[SHIFT]) > MOST_SHIFT:
            raise CalibrationError(
                f"the arm was not found in the pictures, where {inliers:.0%} of what moved fits its outline: "
                "keep everything else still, and check the camera's pose and lens"
            )
        return HandEyeCalibration(
            self._station.arm.names,
            self._pose(x),
            delay=float(x[DELAY]),
            offsets=x[self._offsets],
            link_scales=1 + x[self._scales],
            covariance=np.linalg.inv(information)[: self._scales.stop, : self._scales.stop],
            residual=float(np.median(np.abs(residuals))),
        )

    def _pose(self, x: Array) -> Array:
        pose = self._camera.pose.copy()
        pose[:3, :3] = Rotation.from_rotvec(x[TURN]).as_matrix() @ pose[:3, :3]
        pose[:3, 3] += x[SHIFT]
        return pose

    def outline_residuals(self, x: Array) -> tuple[Array, Array]:
        """For each ray, the pixels by which it passes outside the arm, and their derivative by `x`."""
        q, speeds = self._history.at(self._times - x[DELAY])
        ends, *axes = self._placed(x, q)
        pose, frames, focal = self._pose(x), self._frames, self._camera.matrix[0, 0]
        rays, radii = self._rays @ pose[:3, :3].T, self._radii * (1 + x[self._scales.stop : -1])

        # The point of each capsule's axis that is nearest to each ray, with the camera at the origin.
        starts, spans = ends[:, :-1, 0] - pose[:3, 3], ends[:, :-1, 1] - ends[:, :-1, 0]
        start_depth, span_depth = (np.einsum("pki,pi->pk", each[frames], rays) for each in (starts, spans))
        aa, ab, bb = (
            np.sum(a * b, axis=2)[frames] for a, b in ((starts, starts), (starts, spans), (spans, spans))
        )
        aa, ab, bb = aa - start_depth**2, ab - start_depth * span_depth, bb - span_depth**2
        along = np.clip(-ab / (bb + 1e-12), 0, 1)
        depths = start_depth + along * span_depth
        distances = np.sqrt(np.maximum(aa + along * (2 * ab + along * bb), 1e-12))
        gaps = np.where(depths > radii, focal * (distances - radii) / np.maximum(depths, radii), 1e3)

        rows, nearest = np.arange(len(rays)), gaps.argmin(axis=1)
        points = starts[frames, nearest] + along[rows, nearest, None] * spans[frames, nearest]
        gain = np.where(gaps[rows, nearest] < 1e3, focal / np.maximum(depths[rows, nearest], 1e-3), 0)
        normals = (points - depths[rows, nearest, None] * rays) * (gain / distances[rows, nearest])[:, None]
        normals -= rays * (gain / focal * gaps[rows, nearest])[:, None]
        jacobian = self._arm_jacobian(points + pose[:3, 3], normals, nearest, [each[frames] for each in axes])
        jacobian[:, SHIFT], jacobian[:, TURN] = -normals, np.cross(normals, points)
        jacobian[:, DELAY] = -np.sum(jacobian[:, self._offsets] * speeds[frames], axis=1)
        jacobian[rows, self._scales.stop + nearest], jacobian[:, -1] = -gain * self._radii[nearest], -1
        return gaps[rows, nearest] - x[-1], jacobian

    def _hand_residuals(self, x: Array) -> tuple[Array, Array]:
        """The model's hand less the observed one, if the robot observes it, in standard deviations."""
        observed = [reading for reading in self._history.readings[::10] if reading.hand is not None]
        if not observed:
            return np.zeros(0), np.zeros((0, len(x)))
        ends, *axes = self._placed(x, np.array([reading.q for reading in observed]))
        hands, directions = ends[:, -1, 0], np.tile(np.eye(3), (len(observed), 1))
        points, *axes = (np.repeat(each, 3, axis=0) for each in (hands, *axes))
        jacobian = self._arm_jacobian(points, directions, np.full(len(points), -1), axes)
        return (hands - [reading.hand for reading in observed]).ravel() / HAND_NOISE, jacobian / HAND_NOISE

    def _placed(self, x: Array, postures: Array) -> list[Array]:
        """At each posture: the capsules' ends and the hand, the joints' anchors and axes, and the links."""
        skeleton, placed = self._skeleton, []
        model, data = skeleton.model, skeleton.data
        model.body_pos[self._bodies] = self._origins * (1 + x[self._scales, None])
        links, parents = np.repeat(self._links, 2), model.body_parentid[self._bodies]
        for q in postures:
            skeleton.place(q + x[self._offsets])
            ends = skeleton.points(links, self._ends.reshape(-1, 3)).reshape(-1, 2, 3)
            spans = skeleton.points(parents, self._origins) - data.xpos[parents]
            placed.append((ends, data.xanchor.copy(), data.xaxis.copy(), spans))
        return [np.array(each) for each in zip(*placed)]

    def _arm_jacobian(
        self, points: Array, directions: Array, shapes: Array, placed: Sequence[Array]
    ) -> Array:
        """How the offsets and scales move points of those shapes along those directions."""
        (anchors, axes, spans), jacobian = placed, np.zeros((len(points), self.unknowns))
        moments = np.cross(points[:, None] - anchors, directions[:, None])
        moments[:, self._slides] = directions[:, None]
        turned = np.einsum("pji,pji->pj", axes, moments) * self._carried[0][shapes]
        jacobian[:, self._offsets] = turned @ self._coupling
        jacobian[:, self._scales] = np.einsum("pji,pi->pj", spans, directions) * self._carried[1][shapes]
        return jacobian

    def _below(self, bodies: Sequence[int]) -> Array:
        """For each shape and the hand, which of the bodies carry it."""
        parents, carried = self._skeleton.model.body_parentid, np.zeros((len(self._links), len(bodies)), bool)
        links = self._links
        while links.any():
            carried, links = carried | (links[:, None] == bodies), parents[links]
        return carried
