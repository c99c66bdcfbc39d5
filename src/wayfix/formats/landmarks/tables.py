"""wayfix's own layout for a run among landmarks: a folder of CSV files, versioned by its `robot.yaml`."""

from pathlib import Path

import numpy as np

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.formats.landmarks.robot import RobotModels, read_robot, write_robot
from wayfix.formats.landmarks.run import Run, landmarks_of, odometry_of, required, sightings_of
from wayfix.formats.tables import Table, read_table, write_table
from wayfix.formats.trajectories import read_trajectory
from wayfix.landmarks.sightings import UNKNOWN, LandmarkMap

ODOMETRY, SIGHTINGS, LANDMARKS = "odometry.csv", "sightings.csv", "landmarks.csv"
TRUTH, ROBOT = "truth.csv", "robot.yaml"
_HEADINGS = {
    "time": ("timestamp", "stamp", "t"),
    "speed": ("v", "velocity", "linear_velocity", "forward_velocity"),
    "turn_rate": ("w", "omega", "yaw_rate", "angular_velocity"),
    "steering": ("steering_angle",),
    "range": ("distance",),
    "bearing": ("angle",),
    "id": ("identity", "landmark", "landmark_id", "marker", "marker_id", "tag", "tag_id"),
}


def read(folder: Path, files: dict[str, Path]) -> Run:
    """The run in `folder`."""
    robot = read_robot(files[ROBOT]) if ROBOT in files else RobotModels()
    odometry, glitches = _read_odometry(read_table(required(folder, files, ODOMETRY)), robot)
    table = read_table(required(folder, files, SIGHTINGS))
    rows = np.column_stack([_columns(table, "time", "range", "bearing", missing=True), _identities(table)])
    sightings, notes = sightings_of(table, rows, odometry)
    landmarks = read_landmarks(files[LANDMARKS]) if LANDMARKS in files else None
    truth = read_trajectory(files[TRUTH], notes) if TRUTH in files else None
    inputs = tuple(files[name] for name in (ODOMETRY, SIGHTINGS, LANDMARKS, TRUTH, ROBOT) if name in files)
    return Run(odometry, sightings, landmarks, robot, truth, files=inputs, notes=(*glitches, *notes))


def read_landmarks(path: Path | str) -> LandmarkMap:
    """Read a table of x, y and, if the landmarks can be told apart, id."""
    table = read_table(path)
    return landmarks_of(table, _columns(table, "x", "y"), _identities(table))


def write_landmarks(path: Path, landmarks: LandmarkMap) -> None:
    """Write a table that `read_landmarks` reads."""
    write_table(path, ("id", "x", "y"), zip(_cells(landmarks.identities), *landmarks.positions.round(6).T))


def write_run(folder: Path, run: Run) -> None:
    """Write a folder that `read_run` reads."""
    folder.mkdir(parents=True, exist_ok=True)
    seen = run.sightings
    write_robot(folder / ROBOT, run.robot)
    write_table(folder / ODOMETRY, ("time", "speed", "turn_rate"), run.odometry.round(6))
    rows = zip(seen.times.round(6), seen.ranges.round(6), seen.bearings.round(6), _cells(seen.identities))
    write_table(folder / SIGHTINGS, ("time", "range", "bearing", "id"), rows)
    if run.landmarks is not None:
        write_landmarks(folder / LANDMARKS, run.landmarks)
    if run.truth is not None:
        write_table(folder / TRUTH, ("time", "x", "y", "yaw"), np.column_stack(run.truth).round(6))


def _read_odometry(table: Table, robot: RobotModels) -> tuple[Array, list[str]]:
    if _find(table, "turn_rate") is not None or _find(table, "steering") is None:
        return odometry_of(table.path, _columns(table, "time", "speed", "turn_rate", missing=True))
    if robot.steering is None:
        raise InputError(
            f"{table.path} has steering angles: add {ROBOT}, with `steering: {{wheelbase: METRES}}`"
        )
    times, speeds, angles = _columns(table, "time", "speed", "steering", missing=True).T
    if (sideways := abs(angles) >= np.pi / 2).any():
        place = table.place(int(sideways.argmax()))
        raise InputError(
            f'{place}: no car steers that far. Give radians, or head the column "steering (deg)"'
        )
    return odometry_of(table.path, np.column_stack([times, *robot.steering.velocities(speeds, angles)]))


def _find(table: Table, name: str) -> int | None:
    return table.find(name, *_HEADINGS.get(name, ()))


def _columns(table: Table, *names: str, missing: bool = False) -> Array:
    """These columns, in seconds, metres and radians. One that is not there is asked for by name, in vain."""
    columns = [name if (found := _find(table, name)) is None else found for name in names]
    return table.numbers(*columns, missing=missing) * [table.unit(int(column)) for column in columns]


def _identities(table: Table) -> Array:
    column = _find(table, "id")
    return np.full(len(table.lines), np.nan) if column is None else table.numbers(column, missing=True)[:, 0]


def _cells(identities: Array) -> list[int | None]:
    return [None if identity == UNKNOWN else identity for identity in identities.tolist()]
