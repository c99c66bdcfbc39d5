"""The extended and unscented filters

Time per step, warm, in float64, for a unicycle that sees one landmark's range and bearing. Step by step,
both libraries call the same plain functions, and each mean is read. In a sequence, wayfix (`@njit`) and
kalman-py (JAX) derive the Jacobians. Each peer's last mean is checked.
"""

import math
from functools import partial

import numba
import numpy as np

from benchmarks.harness import figures, speedup
from benchmarks.kalman_speed import timed
from wayfix.filters import ExtendedKalmanFilter, Gaussian, Motion, Sensor, UnscentedKalmanFilter

SPEED, TURN, DT, LANDMARK_X, LANDMARK_Y = 1.0, 0.2, 0.1, 0.0, 5.0  # the robot circles the landmark
Q, R, P = np.diag([1e-4, 1e-4, 1e-5]), np.diag([1e-2, 1e-3]), 0.01 * np.eye(3)
SIGMA = {"alpha": 1.0, "beta": 2.0, "kappa": 0.0}


def unicycle(maths):
    """The motion and the sensor, written with `math` or with `jax.numpy`."""
    cos, sin, hypot, atan2 = maths.cos, maths.sin, maths.hypot, maths.atan2

    def f(x, u, dt):
        return x[0] + SPEED * dt * cos(x[2]), x[1] + SPEED * dt * sin(x[2]), x[2] + TURN * dt

    def h(x):
        dx, dy, c, s = LANDMARK_X - x[0], LANDMARK_Y - x[1], cos(x[2]), sin(x[2])
        return hypot(dx, dy), atan2(c * dy - s * dx, c * dx + s * dy)

    return f, h


move, see = unicycle(math)


def f(x, u, dt):
    return np.array(move(x, u, dt))


def h(x):
    return np.array(see(x))


def f_jacobian(x, u, dt):
    return np.array([[1, 0, -SPEED * dt * math.sin(x[2])], [0, 1, SPEED * dt * math.cos(x[2])], [0, 0, 1]])


def h_jacobian(x):
    dx, dy = LANDMARK_X - x[0], LANDMARK_Y - x[1]
    square = dx * dx + dy * dy
    return np.array([[-dx / math.sqrt(square), -dy / math.sqrt(square), 0], [dy / square, -dx / square, -1]])


def simulate(steps):
    x, zs = np.zeros(3), np.random.default_rng(0).normal(size=(steps, 2)) * np.sqrt(R.diagonal())
    for z in zs:
        x = f(x, None, DT)
        z += h(x)
    return zs


def wayfix_steps(kind, zs):
    kf = kind(Gaussian(np.zeros(3), P), Motion(f, Q, f_jacobian), Sensor(h, R, h_jacobian))
    for z in zs:
        kf.predict(dt=DT)
        kf.update(z)
        mean = kf.belief.mean
    return mean


def filterpy_extended(zs):
    from filterpy.kalman import ExtendedKalmanFilter

    class Unicycle(ExtendedKalmanFilter):
        def predict_x(self, u=0):
            self.x = f(self.x, u, DT)

    kf = Unicycle(3, 2)
    kf.x, kf.P, kf.Q, kf.R = np.zeros(3), P.copy(), Q, R
    for z in zs:
        kf.F = f_jacobian(kf.x, None, DT)
        kf.predict()
        kf.update(z, h_jacobian, h)
    return kf.x


def filterpy_unscented(zs):
    from filterpy.kalman import MerweScaledSigmaPoints, UnscentedKalmanFilter

    kf = UnscentedKalmanFilter(3, 2, DT, h, lambda x, dt: f(x, None, dt), MerweScaledSigmaPoints(3, **SIGMA))
    kf.P, kf.Q, kf.R = P.copy(), Q, R
    for z in zs:
        kf.predict()
        kf.update(z)
    return kf.x


def wayfix_sequence(kind, models, zs):
    return kind(Gaussian(np.zeros(3), P), *models).run(zs, dt=DT).means[-1]


def jax_sequence(kind, zs):
    import jax
    import kalman_py

    jax.config.update("jax_enable_x64", True)
    (f, h), array = unicycle(jax.numpy), jax.numpy.array
    functions = lambda x, dt: array(f(x, None, dt)), lambda x: array(h(x))
    kf = getattr(kalman_py, kind.__name__)(*functions, Q, R, np.zeros(3), P)
    return lambda: np.asarray(kf.filter(zs, DT, backend="jax").means)[-1]


def measure():
    few, many, rows = simulate(500), simulate(10_000), []
    compiled = Motion(numba.njit(move), Q), Sensor(numba.njit(see), R)
    for name, kind, filterpy in (
        ("Extended", ExtendedKalmanFilter, filterpy_extended),
        ("Unscented", UnscentedKalmanFilter, filterpy_unscented),
    ):
        runners = {"wayfix": partial(wayfix_steps, kind, few), "FilterPy": partial(filterpy, few)}
        rows.append(speedup(f"{name}, step by step", timed(runners, len(few)), 2))
        runners = {
            "wayfix": partial(wayfix_sequence, kind, compiled, many),
            "kalman-py": jax_sequence(kind, many),
        }
        rows.append(speedup("... a sequence", timed(runners, len(many)), 3))
    return figures(rows)
