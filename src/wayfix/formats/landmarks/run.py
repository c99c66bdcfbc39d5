"""A run among landmarks as it was read, and the checks that all its formats share."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from wayfix.arrays import Array
from wayfix.errors import InputError, errors_in
from wayfix.formats.landmarks.robot import RobotModels
from wayfix.formats.tables import Table
from wayfix.formats.trajectories import Trajectory
from wayfix.geometry.angles import TURN
from wayfix.geometry.planar import IDENTITY, Pose
from wayfix.landmarks.inputs import checked_odometry, within_span
from wayfix.landmarks.sightings import LandmarkMap, Sightings


@dataclass(frozen=True, eq=False)
class Run:
    """What one robot logged. `truth` is for scoring alone."""

    odometry: Array
    """(n, 3) rows of time, speed and turn rate."""
    sightings: Sightings
    landmarks: LandmarkMap | None = None
    robot: RobotModels = field(default_factory=RobotModels)
    truth: Trajectory | None = None
    truth_mount: Pose = IDENTITY
    """The point on the base that `truth` follows."""
    files: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    """What was left out, and why."""


def required(folder: Path, files: dict[str, Path], name: str) -> Path:
    """The file of that name in any case, among a folder's `files` by their lower-case names."""
    if name.lower() not in files:
        raise InputError(f"{folder} has no {name}: put it beside the run's other files")
    return files[name.lower()]


def odometry_of(path: Path, rows: Array) -> tuple[Array, list[str]]:
    """The usable rows of time, speed and turn rate, and a note on the others. An error names the file."""
    with errors_in(path):
        odometry = checked_odometry(rows)
    return odometry, left_out(len(rows) - len(odometry), "of odometry with no possible speed", "row")


def sightings_of(table: Table, rows: Array, odometry: Array) -> tuple[Sightings, list[str]]:
    """The usable rows of time, range, bearing and identity, and notes on the others."""
    times, ranges, bearings, _ = rows.T
    usable = np.isfinite(rows[:, :3]).all(axis=1) & (ranges > 0)
    if usable.any() and np.mean(abs(bearings[usable]) > TURN + 1e-3) > 0.1:
        row = int(np.argmax(usable & (abs(bearings) > TURN)))
        raise InputError(
            f"{table.place(row)}: a bearing of {bearings[row]:g} is over a turn. "
            'Give radians, or head the column "bearing (deg)"'
        )
    with errors_in(table.path):
        sightings = within_span(Sightings(times[usable], *rows[usable, 1:].T), odometry)
    notes = left_out((~usable).sum(), "with no range or bearing")
    return sightings, notes + left_out(usable.sum() - len(sightings), "from before or after the odometry")


def landmarks_of(table: Table, positions: Array, identities: Array | None) -> LandmarkMap:
    """A table's landmarks, checked. An error names the file."""
    if not len(positions):
        raise InputError(f"{table.path} lists no landmarks: remove the file to have them mapped")
    with errors_in(table.path):
        return LandmarkMap(positions, identities)


def left_out(count: int, which: str, thing: str = "sighting") -> list[str]:
    """A note on `count` things, or no note if there are none."""
    return [f"Left out {count:,} {thing}{'s' * int(count > 1)} {which}."] if count else []
