"""The Kalman filter

Time per step on a random, dense, stable model, in float64, with every check on and every peer's answer
checked. R changes at each step, so no library can freeze its covariance; many tracks share one R, but not a
prior. Step by step, each mean is read. The peers are FilterPy, OpenCV and, to 8 states, fast-kalman
(steps); statsmodels and turbo-ckf (sequences); simdkalman and, to 9 states, dynamax (tracks). The second
table has the fastest.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks.harness import figures, race, speedup, speedup_cell, table
from wayfix.filters import Gaussian, KalmanFilter, LinearMotion, LinearSensor

# States, measured entries, and the target for whole sequences.
SIZES = [(4, 2, 3.0), (6, 3, 2.0), (9, 3, 2.0), (17, 6, 1.5), (30, 10, 1.5)]
STEP_TARGETS = {"FilterPy": 8, "OpenCV": 2, "fast-kalman": 1}  # up to 8 states
STEPS, TRACKS, TRACK_STEPS = 1000, 200, 50
LARGEST_ON_JAX = 9  # it compiles for seconds, and is far behind on larger states


@dataclass
class Problem:
    F: np.ndarray
    Q: np.ndarray
    H: np.ndarray
    Rs: np.ndarray
    zs: np.ndarray

    @classmethod
    def random(cls, n, m, steps):
        rng = np.random.default_rng(n)
        F, root = 0.95 * np.linalg.qr(rng.normal(size=(n, n)))[0], rng.normal(size=(n, n))
        Rs = rng.uniform(0.5, 1.5, (steps, 1, 1)) * (np.eye(m) + 0.1)
        return cls(F, 0.1 * root @ root.T / n, rng.normal(size=(m, n)), Rs, rng.normal(size=(steps, m)))

    @property
    def sizes(self):
        return self.H.shape[::-1]

    def filter(self):
        n, _ = self.sizes
        prior = Gaussian(np.zeros(n), np.eye(n))
        return KalmanFilter(prior, LinearMotion(self.F, self.Q), LinearSensor(self.H, self.Rs[0]))


def wayfix_steps(p):
    kf = p.filter()
    for z, R in zip(p.zs, p.Rs):
        kf.predict()
        kf.update(z, R=R)
        mean = kf.belief.mean
    return mean


def filterpy_steps(p):
    from filterpy.kalman import KalmanFilter

    kf = KalmanFilter(*p.sizes)
    kf.x, kf.F, kf.Q, kf.H = np.zeros(len(p.F)), p.F, p.Q, p.H
    for z, R in zip(p.zs, p.Rs):
        kf.predict()
        kf.update(z, R=R)
        mean = kf.x
    return mean


def opencv_steps(p):
    import cv2

    kf = cv2.KalmanFilter(*p.sizes, 0, cv2.CV_64F)
    kf.transitionMatrix, kf.processNoiseCov, kf.measurementMatrix = p.F, p.Q, p.H
    kf.errorCovPost = np.eye(len(p.F))
    for z, R in zip(p.zs[..., None], p.Rs):
        kf.measurementNoiseCov = R
        kf.predict()
        mean = kf.correct(z)
    return mean.ravel()


def fast_kalman_steps(p):
    import kalman

    kf = kalman.LinearKalmanFilter(*p.sizes)
    kf.F, kf.Q, kf.H, kf.P = (matrix.ravel().tolist() for matrix in (p.F, p.Q, p.H, np.eye(len(p.F))))
    for z, R in zip(p.zs.tolist(), p.Rs.reshape(len(p.zs), -1).tolist()):
        kf.R = R
        kf.update(z)
        mean = kf.x
    return mean


def sequence_runners(p, smooth):
    from statsmodels.tsa.statespace.kalman_smoother import KalmanSmoother
    from turbo_ckf import TurboCKF

    (n, m), row = p.sizes, 0 if smooth else -1
    model = KalmanSmoother(m, n, tolerance=0)
    model.bind(p.zs.copy())
    model["design"], model["obs_cov"] = p.H, p.Rs.T.copy("F")
    model["transition"], model["selection"], model["state_cov"] = p.F, np.eye(n), p.Q
    model.initialize_known(np.zeros(n), p.F @ p.F.T + p.Q)
    model.set_smoother_output(0, smoother_state=True, smoother_state_cov=True)
    Fs, Qs = (np.tile(matrix, (len(p.zs), 1, 1)) for matrix in (p.F, p.Q))

    def ours():
        history = p.filter().run(p.zs, R=p.Rs)
        return (history.smooth() if smooth else history).means[row]

    def turbo():
        means, covariances, _ = TurboCKF.batch_filter(np.zeros(n), np.eye(n), p.zs, p.F, p.H, p.Q, p.Rs)
        return (TurboCKF.rts_smooth(means, covariances, Fs, Qs)[0] if smooth else means)[row]

    def statsmodels():
        return (model.smooth().smoothed_state if smooth else model.filter().filtered_state)[:, row]

    return {"wayfix": ours, "statsmodels": statsmodels, "turbo-ckf": turbo}


def track_runners(p):
    import simdkalman

    (n, m), rng = p.sizes, np.random.default_rng(0)
    zs, Ps = rng.normal(size=(TRACKS, TRACK_STEPS, m)), rng.uniform(1, 2, (TRACKS, 1, 1)) * np.eye(n)
    priors, predicted = [Gaussian(np.zeros(n), P) for P in Ps], p.F @ Ps @ p.F.T + p.Q
    peer = simdkalman.KalmanFilter(p.F, p.Q, p.H, p.Rs[0])
    options = {"smoothed": False, "filtered": True, "observations": False}
    runners = {
        "wayfix": lambda: p.filter().run(zs, priors=priors).means[:, -1],
        "simdkalman": lambda: peer.compute(
            zs, 0, np.zeros((TRACKS, n, 1)), predicted, **options
        ).filtered.states.mean[:, -1],
    }
    return runners | ({"dynamax": dynamax_tracks(p, zs, predicted)} if n <= LARGEST_ON_JAX else {})


def dynamax_tracks(p, zs, predicted):
    import jax

    jax.config.update("jax_enable_x64", True)
    from dynamax.linear_gaussian_ssm.inference import lgssm_filter, make_lgssm_params

    def one(z, P):
        result = lgssm_filter(make_lgssm_params(np.zeros(len(p.F)), P, p.F, p.Q, p.H, p.Rs[0]), z)
        return result.filtered_means, result.filtered_covariances

    run, inputs = jax.jit(jax.vmap(one)), jax.device_put((zs, predicted))
    return lambda: np.asarray(jax.block_until_ready(run(*inputs))[0])[:, -1]


def timed(runners, steps):
    """Seconds for each step, once all the runners agree."""
    answer = runners["wayfix"]()
    for name, run in runners.items():
        np.testing.assert_allclose(run(), answer, atol=1e-6, err_msg=name)
    return {name: seconds / steps for name, seconds in race(runners, rounds=4).items()}


def step_seconds(n, m):
    p, loops = (
        Problem.random(n, m, STEPS),
        {"wayfix": wayfix_steps, "FilterPy": filterpy_steps, "OpenCV": opencv_steps},
    )
    loops |= {"fast-kalman": fast_kalman_steps} if n <= 8 else {}
    return timed({name: partial(loop, p) for name, loop in loops.items()}, STEPS)


def measure():
    steps, rows = [], []
    for n, m, target in SIZES:
        p, seconds, what = Problem.random(n, m, 40_000 // n), step_seconds(n, m), f"Step by step, {n} states"
        if n > 8:
            steps.append(speedup(what, seconds, 2))
        else:
            for place, (peer, least) in enumerate(STEP_TARGETS.items()):
                pair = {name: seconds[name] for name in ("wayfix", peer)}
                steps.append(speedup("" if place else what, pair, least))
        runs = {
            "A sequence": timed(sequence_runners(p, smooth=False), len(p.zs)),
            "Smoothed": timed(sequence_runners(p, smooth=True), len(p.zs)),
            "Many tracks": timed(track_runners(p), TRACKS * TRACK_STEPS),
        }
        cells = {name: speedup_cell(each, target) for name, each in runs.items()}
        rows.append({"States/measured": f"{n}/{m}", **cells, "Target": f"{target:g}x"})
    return f"{figures(steps)}\n\n{table(rows)}"
