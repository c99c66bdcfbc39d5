"""Tracking a detector's boxes.

The Faster R-CNN detections that SORT's authors published for six MOT15 sequences, scored frame by frame
against MOTChallenge's labels by TrackEval, in percent. Settings were chosen on the first three; the rest
are held out. Peers are from `trackers` 2.6.1, with defaults and each sequence's frame rate. C-BIoU had the
best mean HOTA of six.
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Figure, UnavailableError, data_folder, figures, table
from wayfix.arrays import Array
from wayfix.formats.detections import DetectionFile, read_detections
from wayfix.tracking import BoxTracker

CHOSEN_ON = ("ETH-Sunnyday", "PETS09-S2L1", "TUD-Stadtmitte")
HELD_OUT = ("ADL-Rundle-6", "KITTI-17", "TUD-Campus")
Frames = Iterable[list[tuple[int, Array]]]


def detections(name: str) -> DetectionFile:
    return read_detections(data_folder() / "boxes" / name / "det.txt")


def peer(name: str, rate: float) -> tuple[Any, Callable[[Array], Any]]:
    """The peer's tracker, and what turns boxes into its input."""
    try:
        import supervision
        import trackers
    except ImportError:
        raise UnavailableError("the `trackers` package is not installed") from None
    tracker = getattr(trackers, f"{name}Tracker")(frame_rate=rate)
    return tracker, lambda boxes: supervision.Detections(boxes[:, :4].copy(), confidence=boxes[:, 4].copy())


def ours(found: DetectionFile, smooth: bool) -> Frames:
    tracker = BoxTracker(smooth=smooth)
    frames = [tracker.update(boxes, time) for _, time, boxes in found]
    return [
        [(track.id, track.box) for track in tracks] for tracks in (tracker.smoothed() if smooth else frames)
    ]


def theirs(found: DetectionFile, name: str) -> Frames:
    tracker, convert = peer(name, round(1 / (found.times[1] - found.times[0])))
    results = [tracker.update(convert(boxes)) for _, _, boxes in found]
    return [[(id, box) for id, box in zip(each.tracker_id, each.xyxy) if id >= 0] for each in results]


def score(labels: Path, numbers: Array, frames: Frames) -> tuple[float, float]:
    """HOTA and IDF1."""
    try:
        from trackeval.datasets import MotChallenge2DBox
        from trackeval.metrics import HOTA, Identity
    except ImportError:
        raise UnavailableError("`trackeval` is not installed") from None
    truth = np.loadtxt(labels, delimiter=",", usecols=range(7))
    truth[:, 4:6] += truth[:, 2:4]
    result = np.array([(number, id, *box) for number, tracks in zip(numbers, frames) for id, box in tracks])
    every = range(1, int(max(truth[:, 0].max(), numbers[-1])) + 1)
    data: dict[str, Any] = {"num_timesteps": len(every)}
    boxes = []
    for side, rows in ("gt", truth[truth[:, 6] != 0]), ("tracker", result):
        names, ids = np.unique(rows[:, 1], return_inverse=True)
        masks = [rows[:, 0] == number for number in every]
        data |= {
            f"num_{side}_ids": len(names),
            f"num_{side}_dets": len(rows),
            f"{side}_ids": [ids[mask] for mask in masks],
        }
        boxes.append([rows[mask, 2:6] for mask in masks])
    data["similarity_scores"] = [
        MotChallenge2DBox._calculate_box_ious(*pair, "x0y0x1y1") for pair in zip(*boxes)
    ]
    identity = Identity({"PRINT_CONFIG": False}).eval_sequence(data)
    return 100 * HOTA().eval_sequence(data)["HOTA"].mean(), 100 * identity["IDF1"]


def measure() -> str:
    scores = {}
    for name in (*CHOSEN_ON, *HELD_OUT):
        found, labels = detections(name), data_folder() / "boxes" / name / "gt.txt"
        runs = ours(found, False), ours(found, True), theirs(found, "CBIoU"), theirs(found, "ByteTrack")
        scores[name] = np.array([score(labels, found.frames + found.first, run) for run in runs])
    mean = np.mean(list(scores.values()), axis=0)
    scores["Mean, held out"] = np.mean([scores[name] for name in HELD_OUT], axis=0)
    targets = [
        Figure(
            what,
            f"{mean[run, kind]:.1f}",
            f"C-BIoU {mean[2, kind]:.1f}" * (not run),
            f"{least}",
            mean[run, kind] >= least,
        )
        for what, run, kind, least in (
            ("Mean HOTA", 0, 0, 49),
            ("Mean IDF1", 0, 1, 69),
            ("Mean HOTA, smoothed", 1, 0, 52),
        )
    ]
    columns = "wayfix", "Smoothed", "C-BIoU", "ByteTrack"
    rows = [
        {"HOTA/IDF1": name} | {column: "{:.1f}/{:.1f}".format(*pair) for column, pair in zip(columns, values)}
        for name, values in scores.items()
    ]
    return f"{figures(targets)}\n\n{table(rows)}"
