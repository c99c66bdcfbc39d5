"""Inertial speed

CPU time per sample of broad_16, with a fix each second and every check on. GTSAM preintegrates and predicts
at each sample, and updates iSAM2 at each fix; its positions are checked. ahrs and the live filters, whose
estimates are read, get 3,000 samples.
"""

import time

import numpy as np

from benchmarks.harness import Figure, duration, figures, race, speedup
from benchmarks.inertial import recordings
from wayfix.geometry import spatial
from wayfix.inertial import AttitudeFilter, NavigationFilter, attitude, navigate

FEW = 3000


def with_gtsam(times, gyro, force, fixes, start):
    import gtsam
    from gtsam.symbol_shorthand import B, V, X

    noise, settings = gtsam.noiseModel.Isotropic.Sigma, gtsam.PreintegrationParams.MakeSharedU(9.81)
    settings.setAccelerometerCovariance(0.02**2 * np.eye(3))
    settings.setGyroscopeCovariance(0.0017**2 * np.eye(3))
    settings.setIntegrationCovariance(1e-8 * np.eye(3))
    state, bias = gtsam.NavState(gtsam.Pose3(start), np.zeros(3)), gtsam.imuBias.ConstantBias()
    summed, solver = gtsam.PreintegratedImuMeasurements(settings, bias), gtsam.ISAM2()
    graph, values = gtsam.NonlinearFactorGraph(), gtsam.Values()
    graph.add(gtsam.PriorFactorPose3(X(0), state.pose(), noise(6, 0.03)))
    graph.add(gtsam.PriorFactorVector(V(0), state.velocity(), noise(3, 1.0)))
    graph.add(gtsam.PriorFactorConstantBias(B(0), bias, noise(6, 0.1)))
    for key, value in ((X(0), state.pose()), (V(0), state.velocity()), (B(0), bias)):
        values.insert(key, value)
    walk = gtsam.noiseModel.Diagonal.Sigmas(np.repeat([2e-3, 3e-5], 3))
    dts, positions, first = np.diff(times, prepend=times[0]).tolist(), [state.position()], 1
    for k, (last, fix) in enumerate(zip(np.searchsorted(times, fixes[:, 0]) + 1, fixes)):
        for sample in zip(force[first:last], gyro[first:last], dts[first:last]):
            summed.integrateMeasurement(*sample)
            predicted = summed.predict(state, bias)
            positions.append(predicted.position())
        graph.add(gtsam.ImuFactor(X(k), V(k), X(k + 1), V(k + 1), B(k), summed))
        graph.add(gtsam.BetweenFactorConstantBias(B(k), B(k + 1), gtsam.imuBias.ConstantBias(), walk))
        graph.add(gtsam.GPSFactor(X(k + 1), fix[1:4], noise(3, fix[4])))
        for key, value in ((X, predicted.pose()), (V, predicted.velocity()), (B, bias)):
            values.insert(key(k + 1), value)
        solver.update(graph, values)
        state = gtsam.NavState(
            solver.calculateEstimatePose3(X(k + 1)), solver.calculateEstimateVector(V(k + 1))
        )
        bias = solver.calculateEstimateConstantBias(B(k + 1))
        summed.resetIntegrationAndSetBias(bias)
        graph, values, first = gtsam.NonlinearFactorGraph(), gtsam.Values(), last
    return np.array(positions)


def one_by_one(live, samples):
    for sample in samples:
        live.update(*sample)
        _ = live.quaternion


def measure():
    import ahrs
    import vqf

    (rows,) = recordings("broad_16*").values()
    times, gyro, force = rows[:, 0].copy(), rows[:, 1:4].copy(), rows[:, 4:7].copy()
    seconds, period = np.searchsorted(times, np.arange(1, times[-1])), times[1] - times[0]
    places = np.random.default_rng(0).normal(rows[seconds, 11:], 0.1)
    fixes = np.c_[times[seconds], places, np.full(len(places), 0.1)]
    start = spatial.to_matrix([*rows[0, 11:], *rows[0, 8:11], rows[0, 7]])
    inputs, few = (times, gyro, force, fixes, start), list(zip(times, gyro, force))[:FEW]
    theirs = with_gtsam(*inputs)
    assert np.median(np.abs(navigate(*inputs).positions[: len(theirs)] - theirs)) < 0.05
    whole = {
        "navigate": lambda: navigate(*inputs).positions,
        "smoothed": lambda: navigate(*inputs, smooth=True).positions,
        "GTSAM": lambda: with_gtsam(*inputs),
        "attitude": lambda: attitude(times, gyro, force).quaternions,
        "VQF, in a batch": lambda: vqf.VQF(period).updateBatch(gyro, force),
    }
    short = {
        "ahrs EKF": lambda: ahrs.filters.EKF(gyr=gyro[:FEW], acc=force[:FEW], frequency=1 / period),
        "AttitudeFilter": lambda: one_by_one(AttitudeFilter(), few),
        "NavigationFilter": lambda: one_by_one(NavigationFilter(start), few),
    }
    each = {}
    for runners, count in ((whole, len(times)), (short, FEW)):
        each |= {name: best / count for name, best in race(runners, 3, time.process_time).items()}

    def beside(what, ours, peer, target):
        return speedup(what, {"wayfix": each[ours], peer: each[peer]}, target)

    return figures(
        [
            beside("`navigate`", "navigate", "GTSAM", 2),
            beside("`attitude`", "attitude", "ahrs EKF", 25),
            beside("`attitude`", "attitude", "VQF, in a batch", None),
            Figure("`navigate`, smoothed", duration(each["smoothed"])),
            *(Figure(f"`{name}`", duration(each[name])) for name in list(short)[1:]),
        ]
    )
