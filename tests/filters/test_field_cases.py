"""Inputs on which other libraries have failed their users, and published answers."""

import json
import math
from datetime import timedelta

import numpy as np
import pytest
from numba import njit

from wayfix import InputError, filters
from wayfix.filters import Gaussian, KalmanFilter, LinearMotion, LinearSensor, Motion, Sensor
from wayfix.geometry.angles import wrap

MOMENT_FORMS = [
    KalmanFilter,
    filters.ExtendedKalmanFilter,
    filters.UnscentedKalmanFilter,
    filters.GaussianSumFilter,
]
EVERY = [
    *MOMENT_FORMS,
    filters.InformationFilter,
    filters.ExtendedInformationFilter,
    filters.InteractingMultipleModels,
]
NONLINEAR = [kind for kind in EVERY if not kind.linear_only]


def scalar(kind, P=1.0, R=1.0, Q=0.0):
    return kind(Gaussian(0, P), LinearMotion(1, Q, B=1), LinearSensor(1, R))


@pytest.mark.parametrize("kind", NONLINEAR)
@pytest.mark.parametrize("variance", [0.01, 10.0])
def test_an_angle_beside_the_cut(kind, variance):
    kf = kind(Gaussian(3.1, variance), Motion(lambda x, u, dt: wrap(x), 0.001, angles=[0]))
    kf.predict()
    assert (kf.belief.mean[0], kf.belief.covariance[0, 0]) == pytest.approx((3.1, variance + 0.001))


@pytest.mark.parametrize("kind", NONLINEAR)
@pytest.mark.parametrize("sensor", [LinearSensor(1, 0.01, angles=[0]), Sensor(wrap, 0.01, angles=[0])])
def test_a_reading_across_the_cut(kind, sensor):
    kf = kind(Gaussian(3.1, 0.01), LinearMotion(1, 0, angles=[0]), sensor)
    assert kf.copy().run([-3.0]).means[0, 0] == pytest.approx(0.05 - math.pi)
    kf.update(-3.0)
    assert kf.belief.mean[0] == pytest.approx(0.05 - math.pi)


@pytest.mark.parametrize("kind", [KalmanFilter, filters.InformationFilter, filters.GaussianSumFilter])
def test_angles_named_only_by_a_motion_given_to_predict(kind):
    kf = kind(Gaussian(3.1, 0.01), sensor=LinearSensor(1, 0.01, angles=[0]))
    kf.predict(motion=LinearMotion(1, 0, angles=[0]))
    kf.update(-3.0)
    assert kf.belief.mean[0] == pytest.approx(0.05 - math.pi)


@pytest.mark.parametrize("kind", MOMENT_FORMS)
def test_a_prior_with_no_variance(kind):
    assert scalar(kind, P=0.0, Q=1.0).run([2.0]).means[0, 0] == pytest.approx(1.0)
    assert scalar(kind, P=0.0, R=0.0).run([0.0]).covariances[0, 0, 0] == 0


def test_the_information_form_says_that_it_cannot_hold_certainty():
    with pytest.raises(InputError, match="information form cannot hold"):
        scalar(filters.InformationFilter, P=0.0)


@pytest.mark.parametrize("kind", EVERY)
@pytest.mark.parametrize("unit", [1.0, 1e-12, 1e12])
def test_three_updates_with_no_predict(kind, unit):
    kf = scalar(kind, unit, unit)
    for _ in range(3):
        kf.update(math.sqrt(unit))
    assert kf.belief.covariance[0, 0] / unit == pytest.approx(1 / 4)
    assert kf.belief.mean[0] / math.sqrt(unit) == pytest.approx(3 / 4)


@pytest.mark.parametrize("kind", EVERY)
def test_log_likelihood(kind):
    assert scalar(kind).run([2.0]).log_likelihood == pytest.approx(-2.2655, abs=1e-4)


@pytest.mark.parametrize("kind", EVERY)
@pytest.mark.parametrize("z", [[1, np.nan], [[1], [np.nan]], [1, None], np.ma.array([1, 9], mask=[0, 1])])
def test_columns_diagonals_and_a_missing_entry(kind, z):
    kf = kind(
        Gaussian(np.zeros((4, 1)), np.ones(4)),
        sensor=LinearSensor(np.eye(2, 4), [1, 4]),
        motion=LinearMotion(np.eye(4), np.zeros(4)),
    )
    kf.update(z)
    kf.update(None)
    np.testing.assert_allclose(kf.belief.mean, [0.5, 0, 0, 0])
    np.testing.assert_allclose(kf.belief.covariance, np.diag([0.5, 1, 1, 1]))


def test_smoothing_knows_the_controls():
    smoothed = scalar(KalmanFilter, Q=1.0).run([1, 2, 3], controls=[1, 1, 1]).smooth()
    np.testing.assert_allclose(smoothed.means[:, 0], [1, 2, 3])


def sharp_turn(steps=60):
    """A target that reverses at step 30, seen with three lone outliers and a pair of them before that."""
    truth = np.cumsum(np.where(np.arange(steps)[:, None] < 30, [2.0, 0.0], [-2.0, 3.0]), axis=0)
    zs = truth + np.random.default_rng(0).normal(0, 0.1, truth.shape)
    zs[[8, 12, 16, 22, 23]] += 50
    models = filters.constant_velocity(2, 1e-3), LinearSensor(np.eye(2, 4), [0.01, 0.01])
    return truth, zs, (Gaussian([0, 0, 20, 0], np.ones(4)), *models)


@pytest.mark.parametrize("kind", EVERY)
def test_a_gate_does_not_lock_the_filter_out(kind):
    truth, zs, parts = sharp_turn()
    kf = kind(*parts, gate=0.999)
    history, passed = kf.copy().run(zs, dt=0.1), []
    assert np.flatnonzero(~history.accepted).tolist() == [8, 12, 16, 22, 23, 30, 31, 32]
    assert np.abs(history.means[35:, :2] - truth[35:]).max() < 0.4
    assert np.abs(history.smooth().means[:, :2] - truth)[np.r_[:30, 33:60]].max() < 0.4
    kf.run(zs[:32], dt=0.1)
    for z in zs[32:]:
        kf.predict(dt=0.1)
        passed.append(kf.update(z))
    assert passed == history.accepted[32:].tolist()
    np.testing.assert_allclose(kf.belief.mean, history.means[-1], atol=1e-6)


@pytest.mark.parametrize(("other", "recovers"), [(np.eye(2, 4, k=2), True), (np.eye(2, 4), False)])
def test_only_a_sensor_of_the_same_thing_keeps_a_refused_one_out(other, recovers):
    _, _, (_, motion, gps) = sharp_turn()
    kf = KalmanFilter(Gaussian(np.zeros(4), np.full(4, 0.01)), motion, gps, gate=0.999)
    for _ in range(10):
        kf.predict(dt=0.1)
        kf.update([100, 0])
        assert kf.update([0, 0], sensor=LinearSensor(other, [0.01, 0.01]))
    assert kf.belief.mean[0] == pytest.approx(100 * recovers, abs=0.1)


def test_time_spans_time_stamps_and_nullable_columns():
    pd = pytest.importorskip("pandas")
    parts, seconds = sharp_turn()[2], np.array([0.1, 0.25, 0.5])
    zs = pd.DataFrame({"x": [2, None, 17], "y": [0.1, 0.2, None]}).convert_dtypes()
    exact = KalmanFilter(*parts).run([[2, 0.1], [np.nan, 0.2], [17, np.nan]], dt=seconds).means
    spans = pd.Series(pd.to_timedelta(seconds, "s"))
    plain = [timedelta(seconds=each) for each in seconds]
    for dts in (spans, spans.tolist(), spans.to_numpy().astype("m8[ms]"), plain):
        np.testing.assert_allclose(KalmanFilter(*parts).run(zs, dt=dts).means, exact)
        kf = KalmanFilter(*parts)
        for dt, row in zip(dts, zs.itertuples(index=False)):
            kf.predict(dt=dt)
            kf.update(row)
        np.testing.assert_allclose(kf.belief.mean, exact[-1])
    noon = pd.Timestamp("2027-01-04 12:00")
    for start, stamps in (
        (noon, list(noon + spans.cumsum())),
        (noon.tz_localize("UTC"), list(noon.tz_localize("UTC") + spans.cumsum())),
        (noon.to_datetime64(), (noon + spans.cumsum()).to_numpy().astype("M8[ns]")),
    ):
        timeline = filters.Timeline(KalmanFilter(*parts), start, horizon=timedelta(seconds=1))
        for k in (2, 0, 1):
            timeline.update(stamps[k], zs.iloc[k])
        np.testing.assert_allclose(timeline.belief.mean, exact[-1])
        assert timeline.time == stamps[2]
    with pytest.raises(InputError, match="dt holds dates"):
        KalmanFilter(*parts).run(zs, dt=noon + spans)
    with pytest.raises(InputError, match="same kind as the first time"):
        filters.Timeline(KalmanFilter(*parts)).update(noon, [0, 0])
    pushed = scalar(KalmanFilter).run([1, 3], controls=pd.DataFrame({"u": [1, 2]}, dtype="Int64"))
    np.testing.assert_allclose(pushed.means[:, 0], [1, 3])


@pytest.mark.parametrize("kind", [*EVERY, filters.ParticleFilter])
@pytest.mark.parametrize(
    ("name", "advice"), [("x", "belief ="), ("P", "belief ="), ("Q", "motion ="), ("R", "sensor =")]
)
def test_filterpys_attributes_say_what_to_write(kind, name, advice):
    with pytest.raises(AttributeError, match=f"write kf.{advice}"):
        setattr(scalar(kind), name, 1.0)


def test_door():
    push = [[1, 0], [0.8, 0.2]]
    door = filters.DiscreteBayesFilter([0.5, 0.5], {"push": push}, {"open": [0.6, 0.2], "shut": [0.4, 0.8]})
    door.update("open")
    assert door.belief.probabilities[0] == pytest.approx(0.75)
    door.predict("push")
    assert door.belief.probabilities[0] == pytest.approx(0.95)
    door.update("open")
    assert door.belief.probabilities[0] == pytest.approx(57 / 58)


def test_nile():
    flow = pytest.importorskip("statsmodels.datasets.nile").load().data["volume"]
    history = scalar(KalmanFilter, P=1e7 - 1469.1, R=15099, Q=1469.1).run(flow)
    ours = (
        history.log_likelihood,
        history.means[-1, 0],
        history.covariances[-1, 0, 0],
        history.smooth().means[0, 0],
    )
    assert ours == pytest.approx((-641.5855785, 798.3702926, 4032.157942, 1111.2202576), abs=1e-6)


def known(data, name):
    problem = json.loads((data / "known-answers" / name).read_text())
    return np.transpose(problem["X"]), np.transpose(problem["Y"])


def rmse(history, truth, entries):
    return math.sqrt(np.mean(np.sum((history.means - truth)[:, :entries] ** 2, axis=1)))


def test_car(data):
    truth, zs = known(data, "car_track.json")
    models = filters.constant_velocity(2, 1.0), LinearSensor(np.eye(2, 4), [0.25, 0.25])
    history = KalmanFilter(Gaussian([0, 0, 1, -1], np.eye(4)), *models).run(zs, dt=0.1)
    assert rmse(history, truth, 2) == pytest.approx(0.425382466053, abs=1e-11)
    assert rmse(history.smooth(), truth, 2) == pytest.approx(0.264971046382, abs=1e-11)


@pytest.mark.parametrize("compiled", [lambda function: function, njit], ids=["plain", "njit"])
def test_pendulum(data, compiled):
    truth, zs = known(data, "pendulum.json")
    swing = compiled(lambda x, u, dt: (x[0] + x[1] * dt, x[1] - 9.81 * math.sin(x[0]) * dt))
    models = (
        Motion(swing, filters.constant_velocity(1, 0.01).Q),
        Sensor(compiled(lambda x: math.sin(x[0])), 0.1),
    )
    prior = Gaussian([0, 0], np.eye(2))
    extended = filters.ExtendedKalmanFilter(prior, *models).run(zs, dt=0.01)
    unscented = filters.UnscentedKalmanFilter(prior, *models, alpha=1, beta=0, kappa=1).run(zs, dt=0.01)
    assert rmse(extended, truth, 1) == pytest.approx(0.168308590612, abs=1e-8)
    assert rmse(unscented, truth, 1) == pytest.approx(0.095243921259, abs=1e-10)
    assert rmse(unscented.smooth(), truth, 1) == pytest.approx(0.036617555415, abs=1e-10)
