"""Attitude and inertial navigation

RMS errors against optical truth after the first 10 s, by `inertial_referee.py`, with both libraries'
defaults, on BROAD (Laidig et al.), EuRoC (Burri et al.) and TUM-VI (Schubert et al.). Tilt uses gyro and
accelerometer alone. Position starts from the truth, with a fix each second of 0.1 m noise per axis.
Attitude's constants were chosen on broad_16, broad_21 and euroc_V1_02; navigation's on all seven files,
with other noise. The taps of broad_25 are too quick for the IMU.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.harness import Figure, data_folder, figures, table
from benchmarks.referee import load_referee


def recordings(pattern="*"):
    paths = sorted((data_folder() / "imu").glob(f"{pattern}.csv.gz"))
    return {path.name.partition(".")[0]: np.genfromtxt(path, delimiter=",", skip_header=1) for path in paths}


def vqf_tilts(rows):
    """Live and offline, scored as the referee scores."""
    import vqf

    gyro, force, period = rows[:, 1:4].copy(), rows[:, 4:7].copy(), np.median(np.diff(rows[:, 0]))
    scored = np.isfinite(rows).all(axis=1) & (rows[:, 0] >= 10)

    def up(quaternions):
        return Rotation.from_quat(np.roll(quaternions[scored], -1, axis=1)).inv().apply([0, 0, 1])

    results = vqf.VQF(period).updateBatch(gyro, force), vqf.offlineVQF(gyro, force, None, period)
    cosines = [np.sum(up(result["quat6D"]) * up(rows[:, 7:11]), axis=1) for result in results]
    return np.degrees(np.sqrt(np.mean(np.arccos(np.clip(cosines, -1, 1)) ** 2, axis=1)))


def measure():
    referee, scores = load_referee("inertial_referee"), {}
    for name, rows in recordings().items():
        ours, (live, offline) = referee.judge(rows), vqf_tilts(rows)
        scores[name] = [
            ours["tilt"],
            live,
            ours["smoothed tilt"],
            offline,
            ours["position"],
            ours["smoothed position"],
        ]
    broad = np.mean([row for name, row in scores.items() if name.startswith("broad")], axis=0)
    mean, hardest = np.mean(list(scores.values()), axis=0), scores["broad_21_fast_combined"][4]
    worst = max(row[4] for name, row in scores.items() if name != "broad_21_fast_combined")
    headline = [
        Figure("Mean tilt", f"{mean[0]:.2f}°", f"VQF {mean[1]:.2f}°", "1.05°", mean[0] <= 1.05),
        Figure("... on BROAD", f"{broad[0]:.2f}°", f"VQF {broad[1]:.2f}°", "0.77°", broad[0] <= 0.77),
        Figure("Mean tilt, smoothed", f"{mean[2]:.2f}°", f"VQF {mean[3]:.2f}°", "0.6°", mean[2] <= 0.6),
        Figure("Position, worst but for broad_21", f"{worst:.3f} m", "", "0.19 m", worst <= 0.19),
        Figure("Position, broad_21", f"{hardest:.3f} m", "", "0.35 m", hardest <= 0.35),
        Figure("Mean position, smoothed", f"{mean[5]:.3f} m", "", "0.12 m", mean[5] <= 0.12),
    ]
    files = [
        {"Live/smoothed": name, "Tilt, °": f"{row[0]:.2f}/{row[2]:.2f}", "VQF": f"{row[1]:.2f}/{row[3]:.2f}"}
        | {"Position, m": f"{row[4]:.3f}/{row[5]:.3f}"}
        for name, row in scores.items()
    ]
    return f"{figures(headline)}\n\n{table(files)}"
