"""The report of `wayfix train`."""

import numpy as np

from wayfix.arm.learned import LearnedController
from wayfix.arrays import Array
from wayfix.report.curves import figure
from wayfix.report.page import Section


def training_sections(controller: LearnedController, misses: Array | None) -> list[Section]:
    """The trained range and, if there was an arm to try the controller on, its `misses` in metres."""
    rows = [
        {"Joint": name, "From": f"{lower:.3f}", "To": f"{upper:.3f}"}
        for name, lower, upper in zip(controller.names, *controller.limits)
    ]
    sections = [
        Section(
            "Trained range",
            "In radians, or metres for a joint that slides. The controller stays within it.",
            table=rows,
        )
    ]
    if misses is None:
        return sections
    curve = {"x": 1000 * np.sort(misses).clip(1e-5), "y": 100 * np.arange(1, len(misses) + 1) / len(misses)}
    axes = {
        "xaxis": {"title": {"text": "miss (mm)"}, "type": "log", "dtick": 1, "range": [-2, 3]},
        "yaxis": {"title": {"text": "targets within that (%)"}},
    }
    text = (
        "Simulated, from mid-range to the hand's positions at random legal postures. A reach ends at 0.1 mm."
    )
    return [Section("Reaching", text, figure([curve], 340, **axes)), *sections]
