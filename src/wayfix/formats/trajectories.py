"""Trajectories: references in, from TUM or CSV; `trajectory.tum` and `estimates.csv` out."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.formats.bags.recorded_poses import read_recorded_path
from wayfix.formats.bags.recording import is_bag
from wayfix.formats.tables import TIME_HEADINGS, Table, read_table
from wayfix.geometry.angles import TURN, wrap
from wayfix.poses.algebra import transform_of

_AXES = ("x", "y", "yaw")
COVARIANCE_ENTRIES = {f"cov_{_AXES[i]}{_AXES[j]}": (i, j) for i in range(3) for j in range(i, 3)}
_BLOCK = 4096
"""Rows that are written at a time."""
_YAW = ("yaw", "theta", "heading", "orientation", "angle")
_LEAP, _FASTEST_TURN = 1.1 * TURN, 2 * TURN
"""Radians from one row to the next, and radians a second, that no robot turns by."""


class Trajectory(NamedTuple):
    """(n,) rising times in seconds, and (n, 3) planar poses."""

    times: Array
    poses: Array


def read_trajectory(path: Path | str, notes: list[str] | None = None, topic: str | None = None) -> Trajectory:
    """Read TUM (time x y z qx qy qz qw) or time, x, y, yaw: by the headings, or else in these orders.

    Rows whose `status` is "ambiguous" or "lost" are left out. So are those with a missing value, and a line
    added to `notes` says so. Of a bag, read the poses on `topic`, or else those of its recorded localizer.
    """
    if is_bag(Path(path)):
        return _read_bag(Path(path), [] if notes is None else notes, topic)
    table = read_table(path)
    columns = _named_columns(table) or _columns_by_order(table)
    values = table.numbers(*columns, missing=True) * [table.unit(column) for column in columns]
    whole, trusted = np.isfinite(values).all(axis=1), np.ones(len(values), bool)
    if table.find("status") is not None:
        trusted[:] = [status.lower() not in ("ambiguous", "lost") for status in table.text("status")]
    known, gaps = trusted & whole, np.flatnonzero(trusted & ~whole)
    if len(gaps) and notes is not None:
        notes.append(f"Rows left out for a missing value: {len(gaps):,}, first {table.place(gaps[0])}.")
    if not known.any():
        raise InputError(f"{path} holds no poses: each row needs a time, x, y and a heading")
    table.check_seconds(np.where(known, values[:, 0], 0))
    yaws = values[:, 3] if len(columns) == 4 else _yaws(table, values[:, 3:], known)
    if len(columns) == 4 and table.unit(columns[3]) == 1:
        _check_radians(table, values[:, 0], yaws, known)
    times, firsts = np.unique(values[known, 0], return_index=True)
    if 2 * len(times) < known.sum() and 2 * len(times) < len(np.unique(values[known], axis=0)):
        raise InputError(f"{path}: its times were rounded until most are equal: save them with every digit")
    return Trajectory(times, np.column_stack([values[known, 1:3], wrap(yaws[known])])[firsts])


def _read_bag(path: Path, notes: list[str], topic: str | None) -> Trajectory:
    source, rows = read_recorded_path(path, topic)
    if not rows:
        raise InputError(f"{path} holds no valid pose on {source}")
    notes.append(f"The poses of {path.name} are from {source}.")
    times, firsts = np.unique([row[0] for row in rows], return_index=True)
    return Trajectory(times, np.array(rows)[firsts, 1:])


def write_tum(path: Path | str, times: Array, poses: Array) -> None:
    """Write poses of three or six entries in the TUM format, which evo reads."""
    if np.shape(poses)[1:] == (6,):
        spatial = [(time, *transform_of(pose)) for time, pose in zip(times, poses)]
        np.savetxt(path, np.reshape(spatial, (-1, 8)), "%.6f %.6f %.6f %.6f %.9f %.9f %.9f %.9f")
        return
    x, y, yaw = np.reshape(poses, (-1, 3)).T
    rows = np.column_stack([times, x, y, np.sin(yaw / 2), np.cos(yaw / 2)])
    with open(path, "w", encoding="ascii") as file:
        file.writelines(_formatted("%.6f %.6f %.6f 0 0 0 %.9f %.9f\n", rows.T))


def write_estimates(
    folder: Path, times: Array, poses: Array, covariances: Array, statuses: Sequence[str] | Array
) -> None:
    """Write `estimates.csv` with every row, and `trajectory.tum` with those that are "tracking".

    `poses` has shape (n, 3), NaN where there is no guess, and `covariances` has shape (n, 3, 3). In space
    they have six entries, and z, pitch, roll and their covariances follow the other columns.
    """
    size = 6 if np.shape(poses)[1:] == (6,) else 3
    times, poses = np.asarray(times), np.reshape(poses, (-1, size))
    covariances, statuses = np.reshape(covariances, (-1, size, size)), np.asarray(statuses, object)
    more = {name: covariances[:, i, j] for name, (i, j) in COVARIANCE_ENTRIES.items()}
    more |= spatial_columns(poses, covariances)
    with open(folder / "estimates.csv", "w", encoding="ascii", newline="\r\n") as file:
        file.write(",".join(("time", *_AXES, "status", *more)) + "\n")
        line = "%.6f," * 4 + "%s" + "".join(",%r" if "cov" in name else ",%.6f" for name in more) + "\n"
        blocks = _formatted(line, [times, *poses.T[:3], statuses, *more.values()])
        file.writelines(block.replace("nan", "") for block in blocks)
    tracking = statuses == "tracking"
    write_tum(folder / "trajectory.tum", times[tracking], poses[tracking])


def spatial_columns(poses: Array, covariances: Array) -> dict[str, Array]:
    """By name, z, pitch, roll and their entries of the covariance. Nothing for planar poses."""
    axes = (*_AXES, "z", "pitch", "roll")[: poses.shape[1]]
    entries = {
        f"cov_{axes[i]}{axes[j]}": covariances[:, i, j] for j in range(3, len(axes)) for i in range(j + 1)
    }
    return dict(zip(axes[3:], poses.T[3:])) | entries


def _formatted(line: str, columns: Sequence[Array] | Array) -> Iterator[str]:
    """Blocks of lines. A long run has too many rows to write them cell by cell."""
    for at in range(0, len(columns[0]), _BLOCK):
        yield "".join(line % row for row in zip(*(column[at : at + _BLOCK].tolist() for column in columns)))


def _named_columns(table: Table) -> list[int] | None:
    place = [table.find(*TIME_HEADINGS)]
    place += [table.find(a, f"t{a}", f"pos_{a}", f"position_{a}", f"p{a}") for a in "xy"]
    quaternion = [table.find(f"q{a}", f"quat_{a}", f"orientation_{a}") for a in "xyzw"]
    for columns in (place + quaternion, [*place, table.find(*_YAW)]):
        if None not in columns:
            return [column for column in columns if column is not None]
    if any(column is not None for column in place):
        raise InputError(
            f"{table.path} needs columns headed time, x, y and yaw (or qx, qy, qz, qw), "
            f"and has {', '.join(table.header):.200}"
        )
    return None


def _columns_by_order(table: Table) -> list[int]:
    columns = table.filled()
    if len(columns) not in (4, 8):
        raise InputError(
            f"{table.path} has {len(columns)} columns: give 8 (time x y z qx qy qz qw) or 4 (time x y yaw), "
            "or head them with these names"
        )
    return columns if len(columns) == 4 else columns[:3] + columns[4:]


def _check_radians(table: Table, times: Array, yaws: Array, known: Array) -> None:
    """Refuse yaws that leap by more than a turn, or that pass a turn and often change faster than a robot."""
    turns, seconds = abs(np.diff(yaws[known])), abs(np.diff(times[known]))
    spins = (turns > _FASTEST_TURN * seconds) & (seconds > 0)
    is_spinning = abs(yaws[known]).max() > _LEAP and 10 * spins.sum() > len(spins)
    wrong = np.zeros_like(known)
    wrong[np.flatnonzero(known)[1:]] = spins if is_spinning else turns > _LEAP
    table.refuse(wrong, "the yaw is not in radians. If in degrees, head it yaw_deg")


def _yaws(table: Table, quaternions: Array, known: Array) -> Array:
    x, y, z, w = quaternions.T
    wrong = known & (abs(np.linalg.norm(quaternions, axis=1) - 1) > 0.1)
    table.refuse(wrong, "qx qy qz qw is not a unit quaternion")
    return np.arctan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
