"""A logged run, fed through a filter."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wayfix.arrays import Array
from wayfix.geometry.planar import between
from wayfix.landmarks.contracts import LandmarkFilter, WheelModel
from wayfix.landmarks.inputs import checked_odometry, within_span
from wayfix.landmarks.sensor import RangeBearing, RangeBearings
from wayfix.landmarks.sightings import Sightings
from wayfix.landmarks.stepping import bridge, dead_reckon, move_each, pose_steps, with_short_steps

OUTPUT_STEP = 0.09
"""The most seconds between two estimates: ten a second, with room for the rounding of stamps."""


class FilterTrack(NamedTuple):
    """(n, 3) poses at n times, with their (n, 3, 3) covariances and their statuses."""

    times: Array
    poses: Array
    covariances: Array
    statuses: Array


@dataclass(frozen=True, eq=False)
class LoggedRun:
    """A run, and the models to read it with."""

    odometry: Array
    sightings: Sightings
    wheels: WheelModel
    sensor: RangeBearing

    @classmethod
    def of(
        cls, odometry: ArrayLike, sightings: Sightings, wheels: WheelModel, sensor: RangeBearing
    ) -> "LoggedRun":
        """The same, after checking a caller's run. Sightings outside the odometry's span are left out."""
        rows = checked_odometry(odometry)
        return cls(rows, within_span(sightings, rows), wheels, sensor)

    def through(self, method: LandmarkFilter) -> tuple[FilterTrack, Array]:
        """The filter's track, and the rows of it at which it was tracking and explained a sighting."""
        times = with_short_steps(np.union1d(self.odometry[[0, -1], 0], self.sightings.times))
        steps, noise_terms = self.wheels.steps(self.odometry, times)
        moves = pose_steps(steps, self.wheels.variances(noise_terms))
        readings = self.sensor.correct(self.sightings)
        firsts, stops = (np.searchsorted(self.sightings.times, times, side) for side in ("left", "right"))
        rows, anchors = [], []
        for row, (first, stop) in enumerate(zip(firsts.tolist(), stops.tolist())):
            if row:
                method.move(moves[row - 1])
            explained = first < stop and method.sense(RangeBearings(*(part[first:stop] for part in readings)))
            estimate = method.estimate
            rows.append((estimate.pose, estimate.covariance, estimate.status))
            if explained and estimate.status == "tracking":
                anchors.append(row)
        return FilterTrack(times, *map(np.array, zip(*rows))), np.array(anchors, np.int64)

    def path(self, times: Array, anchors: Array, poses: Array) -> Array:
        """The odometry's path over `times`, bent to pass through `poses` at the rows `anchors`."""
        return bridge(self.wheels.steps(self.odometry, times)[0], anchors, poses)

    def filled(self, track: FilterTrack, smoothed: bool) -> FilterTrack:
        """The track with rows `OUTPUT_STEP` apart. With `smoothed`, new rows bend to meet the next old."""
        times = with_short_steps(track.times, OUTPUT_STEP)
        old, before = np.searchsorted(times, track.times), np.searchsorted(track.times, times, "right") - 1
        steps, noise_terms = self.wheels.steps(self.odometry, times)
        reckoned, summed = dead_reckon(steps), np.vstack([0 * noise_terms[0], noise_terms.cumsum(axis=0)])
        poses, covariances = track.poses[before], track.covariances[before]
        since = np.column_stack(between(reckoned[old[before]].T, reckoned.T))
        noises = self.wheels.variances(summed - summed[old[before]])[:, None] * np.eye(3)
        move_each(poses, covariances, since, noises)
        if smoothed:
            poses = bridge(steps, old, track.poses)
        return FilterTrack(times, poses, covariances, track.statuses[before])
