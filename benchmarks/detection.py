"""Moving-object detection.

F-measure by CDnet's rules, with one set of settings, on four sequences labelled by the makers of CDnet and
SBI. The default was developed on these, so expect less on others. MOG2's shadows count as background.
SuBSENSE and the other ViBe were measured apart, with BGSLibrary 3.3.1.
"""

import cv2
import numpy as np

from benchmarks.cdnet import SEQUENCES, f_measure
from benchmarks.harness import Figure, data_folder, figures, table
from wayfix.vision import MotionDetector, ViBe

RUNS = {
    "default": (MotionDetector, False),
    "default, grey": (MotionDetector, True),
    "ViBe": (ViBe, False),
    "ViBe, grey": (ViBe, True),
    "MOG2": (cv2.createBackgroundSubtractorMOG2, False),
}


def measure() -> str:
    cv2.setNumThreads(1)
    rows, means = [], {}
    for name, (make, grey) in RUNS.items():
        scores = {each: f_measure(make(), data_folder() / "video" / each, grey) for each in SEQUENCES}
        means[name] = float(np.mean(list(scores.values())))
        rows.append(
            {"Detector": name}
            | {key: f"{value:.3f}" for key, value in (scores | {"Mean": means[name]}).items()}
        )
    default, vibe = means["default"], means["ViBe"]
    targets = [
        Figure("Default, mean F-measure", f"{default:.3f}", "SuBSENSE 0.78", "over 0.78", default > 0.78),
        Figure("ViBe, mean F-measure", f"{vibe:.3f}", "BGSLibrary's ViBe 0.68", "0.65", vibe >= 0.65),
    ]
    return f"{figures(targets)}\n\n{table(rows)}"
