"""Tracking boxes, speed.

CPU time per update, beside ByteTrack (`trackers` 2.6.1), whose input is converted beforehand. Crowds are
walkers at one density, with a tenth of their boxes missed.
"""

import math
import time

import numpy as np

from benchmarks.boxes import CHOSEN_ON, HELD_OUT, detections, peer
from benchmarks.harness import Figure, figures, race, speedup
from wayfix.arrays import Array
from wayfix.sim.crowd import RATE, crowd
from wayfix.tracking import BoxTracker

Sequence = tuple[float, list[Array]]
"""A frame rate, and each frame's boxes."""
CROWDS = {10: 300, 100: 100, 1000: 30}
"""Targets, and frames."""


def seconds(sequences: list[Sequence]) -> dict[str, float]:
    converted = [list(map(peer("ByteTrack", rate)[1], frames)) for rate, frames in sequences]

    def ours() -> None:
        for rate, frames in sequences:
            tracker = BoxTracker()
            for index, boxes in enumerate(frames):
                tracker.update(boxes, index / rate)

    def theirs() -> None:
        for (rate, _), frames in zip(sequences, converted):
            tracker = peer("ByteTrack", rate)[0]
            for boxes in frames:
                tracker.update(boxes)

    count = sum(len(frames) for _, frames in sequences)
    return {
        name: total / count
        for name, total in race({"wayfix": ours, "ByteTrack": theirs}, 2, time.process_time).items()
    }


def measure() -> str:
    real = [
        (1 / (found.times[1] - found.times[0]), [boxes for _, _, boxes in found])
        for found in map(detections, CHOSEN_ON + HELD_OUT)
    ]
    rows = [speedup("The six sequences", seconds(real), 2)]
    crowds = {
        count: seconds([(RATE, [boxes for boxes, _ in crowd(count, frames)])])
        for count, frames in CROWDS.items()
    }
    rows += [speedup(f"{count:,} targets", each, 2) for count, each in crowds.items()]
    power = math.log10(np.divide(crowds[1000]["wayfix"], crowds[100]["wayfix"]))
    return figures(
        [
            *rows,
            Figure(
                "Growth from 100 to 1,000 targets",
                f"n to the power {power:.2f}",
                "",
                "under 1.2",
                power < 1.2,
            ),
        ]
    )
