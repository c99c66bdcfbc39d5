"""A detector's boxes, in MOTChallenge's layout or as a table, and points with their covariances."""

import configparser
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from wayfix.arrays import Array
from wayfix.errors import InputError
from wayfix.formats.frame_times import USUAL_RATE, check_rate, check_time_unit
from wayfix.formats.tables import TIME_HEADINGS, Table, read_table

MOST_FRAMES = 5_000_000
"""From the first frame number to the last: two days of video."""
HEADINGS = {
    "frame": ("frame", "frame_id", "frame_number", "frame_index", "frame_idx", "frame_no"),
    "left": ("left", "bb_left", "bbox_left", "x1", "xmin"),
    "top": ("top", "bb_top", "bbox_top", "y1", "ymin"),
    "right": ("right", "x2", "xmax"),
    "bottom": ("bottom", "y2", "ymax"),
    "width": ("width", "bb_width", "bbox_width", "w"),
    "height": ("height", "bb_height", "bbox_height", "h"),
    "cx": ("cx", "xc", "x_center", "x_centre", "center_x", "centre_x"),
    "cy": ("cy", "yc", "y_center", "y_centre", "center_y", "centre_y"),
    "score": ("score", "conf", "confidence", "probability", "prob"),
    "sd": ("sd", "std", "sigma"),
    "time": TIME_HEADINGS,
    **{axis: (axis,) for axis in "xyz"},
}
MOT = {"frame": 0, "left": 2, "top": 3, "width": 4, "height": 5, "score": 6}
LAYOUTS = "left,top,right,bottom or left,top,width,height or cx,cy,width,height"


@dataclass
class DetectionFile:
    """Iterate for each frame's index from 0, its time, and its boxes or points as rows of `values`.

    A box is left, top, right, bottom and score. A point is its position on `axes` axes, then its covariance.
    """

    values: Array
    axes: int
    """0 for boxes."""
    frames: Array
    times: Array
    """The frames that were looked at, which may have no detection."""
    starts: Array
    """Where each frame's rows start, and where the last ends."""
    numbered: bool
    """Whether the file itself gives frame numbers."""
    first: int
    """The file's number for the frame with index 0."""
    size: tuple[int, int] | None
    """The pictures' width and height, if a `seqinfo.ini` gives them."""
    files: list[Path]
    rate_guessed: bool
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.frames)

    def __iter__(self) -> Iterator[tuple[int, float, Array]]:
        for frame, time, (start, end) in zip(self.frames, self.times, pairwise(self.starts)):
            yield int(frame), float(time), self.values[start:end]


def read_detections(path: Path | str, rate: float | None = None) -> DetectionFile:
    """Read boxes or points. `rate`, in frames per second, gives numbered frames their times."""
    check_rate(rate)
    table, notes = read_table(path), list[str]()
    columns = _columns(table)
    axes = 0 if {"left", "cx"} & columns.keys() else 2 + ("z" in columns)
    values = _points(table, columns, axes) if axes else _boxes(table, columns, notes)
    files, own_rate, size = _sequence_info(table.path)
    timed = "time" in columns and not (rate and "frame" in columns)
    stamps = _stamps(table, columns, axes) if timed else None

    if "frame" in columns:
        keys = table.numbers(columns["frame"])[:, 0]
        table.refuse((keys % 1 != 0) | (keys < 0), "a frame number must be whole, and not negative")
        table.refuse(keys > min(keys.min() + MOST_FRAMES, 2**53), f"frames may span {MOST_FRAMES:,} numbers")
        first, (listed, rows) = min(int(keys.min()), 1), np.unique(keys.astype(int), return_index=True)
        # A detector that ran on every third frame has not missed anything in the other two.
        step = int(np.gcd.reduce(np.diff(listed))) if len(listed) > 2 else 1
        looked = np.arange(listed[0], listed[-1] + 1, step)
        frames, times = looked - first, (looked - first) / (rate or own_rate or USUAL_RATE)
        if stamps is not None:
            early = np.diff(stamps[rows], prepend=-np.inf) <= 0
            table.refuse(np.isin(np.arange(len(keys)), rows[early]), "a later frame must have a later time")
            times = np.interp(looked, listed, stamps[rows])
    else:
        assert stamps is not None
        keys, times = stamps, np.unique(stamps)
        looked, frames, first = times, np.arange(len(times)), 1
    order = np.argsort(keys, kind="stable")
    order = order[~np.isnan(values[order, 0])]
    starts = keys[order].searchsorted(np.append(looked, np.inf))
    guessed = stamps is None and not (rate or own_rate)
    return DetectionFile(
        values[order], axes, frames, times, starts, "frame" in columns, first, size, files, guessed, notes
    )


def _columns(table: Table) -> dict[str, int]:
    """The index of each column, by our name for it. A box's four come in order, and before its score."""
    if not table.texts:
        raise InputError(f"{table.path} holds no detections")
    if not table.header:
        filled = table.filled()
        cells = filled[-1] - filled[0] + 1
        if cells < 6 or (cells == 6 and (table.numbers(filled[0] + 1) != -1).any()):
            raise InputError(
                f"{table.path} has {cells} columns and no headings. MOTChallenge's layout is frame,id,"
                f"left,top,width,height,score. Head any other with frame or time, then {LAYOUTS}"
            )
        return {name: at + filled[0] for name, at in MOT.items() if at < cells}
    columns = {name: at for name, names in HEADINGS.items() if (at := table.find(*names)) is not None}
    has, headings = columns.keys(), ", ".join(table.header)
    if not {"frame", "time"} & has:
        raise InputError(f"{table.path} needs a column headed frame or time, and has {headings:.200}")
    for layout in "left top right bottom", "left top width height", "cx cy width height":
        if set(layout.split()) <= has:
            return {
                name: columns[name] for name in (*layout.split(), "frame", "time", "score") if name in has
            }
    if {"x", "y", "width", "height"} <= has:
        raise InputError(
            f"{table.path}: x,y may be a box's corner or its centre. Head them left,top or cx,cy"
        )
    if not {"x", "y"} <= has or {"left", "cx"} & has:
        raise InputError(
            f"{table.path} needs columns {LAYOUTS}, or x,y,sd for points, and has {headings:.200}"
        )
    return columns


def _stamps(table: Table, columns: dict[str, int], axes: int) -> Array:
    """Each row's time in seconds. Boxes come at a camera's rate, but points may come at a slow radar's."""
    stamps = table.numbers(columns["time"])[:, 0] * table.unit(columns["time"])
    table.check_seconds(stamps)
    if not axes:
        check_time_unit(table, columns["time"], np.diff(np.unique(stamps)))
    return stamps


def _measured(table: Table, columns: list[int]) -> Array:
    """A row with none of these cells marks a frame with no detection, and is NaN."""
    values = table.numbers(*columns, missing=True)
    broken: Any = ~np.isfinite(values).all(axis=1) & ~np.isnan(values).all(axis=1)
    table.refuse(broken, "a detection needs a finite number in each of its columns")
    return values


def _boxes(table: Table, columns: dict[str, int], notes: list[str]) -> Array:
    measured = _measured(table, [at for name, at in columns.items() if name not in ("frame", "time")])
    boxes = measured if "score" in columns else np.column_stack([measured, np.ones(len(measured))])
    if "cx" in columns:
        boxes[:, :2] -= boxes[:, 2:4] / 2
    if "width" in columns:
        boxes[:, 2:4] += boxes[:, :2]
    table.refuse(
        (boxes[:, 2] < boxes[:, 0]) | (boxes[:, 3] < boxes[:, 1]),
        "a box's width and height must not be negative",
    )
    real = ~np.isnan(boxes[:, 0])
    if real.any() and np.abs(boxes[real, :4]).max() < 2:
        raise InputError(
            f"{table.path} has boxes as shares of the picture: multiply them by its size in pixels"
        )
    scores = boxes[real, 4]
    if (scores == -1).all():
        boxes[:, 4] = 1
    elif scores.min() < 0 or scores.max() > 1:
        notes.append("The scores are not from 0 to 1, so only their order is used.")
        boxes[real, 4] = 0.5 + np.sort(scores).searchsorted(scores, "right") / (2 * len(scores))
    return boxes


def _points(table: Table, columns: dict[str, int], axes: int) -> Array:
    names, (rows, others) = "xyz"[:axes], np.triu_indices(axes)
    entries = [table.find(f"cov_{names[row]}_{names[other]}") for row, other in zip(rows, others)]
    spread = [at for at in entries if at is not None]
    position = [columns[name] for name in names]
    units, covariances = (
        np.array([table.unit(at) for at in position]),
        np.zeros((len(table.texts), axes, axes)),
    )
    if len(spread) == len(entries):
        values = _measured(table, position + spread)
        upper = values[:, axes:] * units[rows] * units[others]
        covariances[:, rows, others] = covariances[:, others, rows] = upper
    elif "sd" in columns:
        values = _measured(table, [*position, columns["sd"]])
        deviations = values[:, axes:] * table.unit(columns["sd"])
        covariances[:, range(axes), range(axes)] = deviations * np.abs(deviations)  # a sign is refused below
    else:
        raise InputError(
            f"{table.path}: points need a standard deviation headed sd, or cov_x_x, cov_x_y and so on"
        )
    least = np.linalg.eigvalsh(np.nan_to_num(covariances))[:, 0]
    table.refuse((least <= 0) & ~np.isnan(values[:, 0]), "a point's sd or covariance must be positive")
    return np.column_stack([values[:, :axes] * units, covariances.reshape(len(values), -1)])


def _sequence_info(path: Path) -> tuple[list[Path], float | None, tuple[int, int] | None]:
    """The files read, and the frame rate and picture size that MOTChallenge keeps beside or above `det`."""
    parent = path.resolve().parent
    folders = [path.parent, parent.parent] if parent.name in ("det", "gt") else [path.parent]
    found = next((each for folder in folders if (each := folder / "seqinfo.ini").is_file()), None)
    if found is None:
        return [path], None, None
    parser = configparser.ConfigParser(interpolation=None)
    try:
        parser.read_string(found.read_text(encoding="utf-8-sig", errors="replace"))
        rate, width, height = (
            parser.getfloat("Sequence", key, fallback=0) for key in ("frameRate", "imWidth", "imHeight")
        )
    except (configparser.Error, ValueError) as error:
        raise InputError(f"{found} cannot be read: {error}") from None
    if not all(0 <= value < 1e6 for value in (rate, width, height)):
        raise InputError(f"{found}: frameRate, imWidth and imHeight must be positive numbers")
    return [path, found], rate or None, (int(width), int(height)) if width and height else None
