import numba
import numpy as np
import pytest

from benchmarks.particle_convergence import LINEAR, MOTION, PRIOR, SENSOR, ZS, kalman
from tests.filters.particles.models import Given, Still
from wayfix.errors import InputError
from wayfix.filters import Gaussian, KalmanFilter, LinearMotion, LinearSensor, Motion, Sensor
from wayfix.filters import particles as parts
from wayfix.filters.particles import ParticleFilter, Particles, fused


def test_it_is_called_like_the_kalman_filter():
    motion, gps = LinearMotion(MOTION.F, lambda dt: dt * MOTION.Q, B=[1, 0]), LinearSensor([0, 1], 0.3)
    filters = KalmanFilter(PRIOR, motion, SENSOR), ParticleFilter(PRIOR, motion, SENSOR, 40_000)
    histories = []
    for each in filters:
        each.update(ZS[0])
        each.predict(0.5, 0.2)
        each.predict(motion=MOTION)
        each.update([1, np.nan])
        each.update(-1, sensor=gps)
        each.update(ZS[1], R=[2, 3])
        histories.append(each.run([ZS[2], None], [0.1, 0.2], dt=[1, 2], R=[np.eye(2), np.eye(2)]))
    np.testing.assert_allclose(histories[1].means, histories[0].means, atol=0.04)
    np.testing.assert_allclose(filters[1].belief.covariance, filters[0].belief.covariance, atol=0.05)
    assert histories[1].log_likelihood == pytest.approx(histories[0].log_likelihood, abs=0.05)


def test_the_seed_alone_decides_and_looking_changes_nothing():
    quiet, watched = ParticleFilter(*LINEAR, seed=3), ParticleFilter(*LINEAR, seed=3)
    seen = []
    for z in ZS:
        watched.predict()
        seen.append((watched.belief, watched.belief.states.copy(), watched.belief.mean.copy()))
        watched.update(z)
    np.testing.assert_array_equal(quiet.run(ZS).means[-1], watched.belief.mean)
    assert all(
        (belief.states == states).all() and (belief.mean == mean).all() for belief, states, mean in seen
    )
    assert (ParticleFilter(*LINEAR, seed=4).run(ZS).means[-1] != watched.belief.mean).all()


def test_a_copy_goes_on_by_itself():
    original = ParticleFilter(*LINEAR, proposal=parts.Adaptive(), moves=[parts.RandomInjection(PRIOR.sample)])
    original.run(ZS[:2])
    twin = original.copy()
    np.testing.assert_array_equal(original.run(ZS[2:] + 3).means, twin.run(ZS[2:] + 3).means)


def test_a_reading_that_underflows_every_likelihood_gives_a_finite_estimate():
    history = ParticleFilter(*LINEAR).run([ZS[0], [1e6, 1e6], ZS[1]])
    assert np.isfinite(history.means).all() and np.isfinite(history.covariances).all()
    assert -np.inf < history.log_likelihood < -1e11


def test_an_impossible_reading_leaves_the_weights():
    particle_filter = ParticleFilter(Particles([0, 1], np.log([0.4, 0.6])), Still(), Given())
    particle_filter.update(-np.inf)
    np.testing.assert_allclose(particle_filter.belief.weights, [0.4, 0.6])
    assert particle_filter.log_likelihood == -np.inf


def test_an_error_leaves_the_belief_as_it_was():
    particle_filter = ParticleFilter([0, 1], Still(), Given())
    before = particle_filter.belief
    for call in (lambda: particle_filter.update(np.nan), lambda: particle_filter.run([[0, -1], np.nan])):
        with pytest.raises(InputError, match="NaN"):
            call()
        assert particle_filter.belief is before and particle_filter.log_likelihood == 0


@pytest.mark.parametrize(
    ("schedule", "resampled"),
    [(parts.Every(1), [1, 2, 3, 4]), (parts.Every(2), [2, 4]), (None, [3]), (parts.Selective(0), [])],
)
def test_schedules(schedule, resampled):
    particle_filter, seen = ParticleFilter(np.arange(10), Still(), Given(), schedule=schedule), []
    for step in range(5):
        particle_filter.predict()
        if step and np.ptp(particle_filter.belief.weights) == 0:
            seen.append(step)
        particle_filter.update(-0.16 * np.arange(10))
    assert seen == resampled


def test_a_custom_proposal_gets_resampled_payloads_and_needs_no_models():
    def mapping(step, rng):
        maps = step.parents.payload + 1
        return step.parents.moved(step.parents.states + 1, maps).weighed(step.readings[-1].measurement)

    prior = Particles([0, 1, 2], payload=np.array([0, 10, 20]))
    particle_filter = ParticleFilter(prior, None, None, proposal=mapping)
    particle_filter.run([[-99, -99, 0], [0, 0, 0]])
    belief = particle_filter.belief
    assert (belief.ancestors.tolist(), belief.payload.tolist()) == ([2, 2, 2], [22, 22, 22])


def test_a_missing_or_unfit_model_is_named():
    particle_filter = ParticleFilter(PRIOR, MOTION, None, 10)
    with pytest.raises(InputError, match="motion must"):
        particle_filter.predict(motion=MOTION.F)
    for sensor in (None, SENSOR.H):
        with pytest.raises(InputError, match="sensor must"):
            particle_filter.update(ZS[0], sensor=sensor)


def test_a_belief_set_after_predict_is_the_one_updated():
    particle_filter = ParticleFilter(*LINEAR, particles=50)
    particle_filter.predict()
    particle_filter.belief = Gaussian([7, 7], [0, 0])
    particle_filter.update(ZS[0])
    np.testing.assert_allclose(particle_filter.belief.states, np.full((50, 2), 7))


@pytest.mark.parametrize(
    ("given", "word"),
    [
        ({"particles": 0}, "particles"),
        ({"particles": 10**12}, "particles"),
        ({"particles": 2.5}, "particles"),
        ({"proposal": parts.Dual()}, "Dual needs `log_density`"),
        ({"proposal": parts.Auxiliary()}, "Auxiliary needs `expected`"),
        ({"proposal": parts.Optimal(), "motion": MOTION}, "ExtendedProposal"),
        ({"moves": [parts.SensorResetting(0)]}, "sample_states"),
        ({"proposal": parts.Auxiliary}, r"Auxiliary\(\)"),
        ({"proposal": parts.Regularize()}, "proposal"),
        ({"resampler": "systematic"}, "resampler"),
        ({"moves": parts.Regularize()}, "moves"),
        ({"motion": lambda x, u, dt: x}, "Motion"),
        ({"sensor": lambda x: x}, "Sensor"),
        ({"motion": LinearMotion(1, 1)}, "2 entries"),
    ],
)
def test_what_cannot_work_is_refused_when_built(given, word):
    with pytest.raises(InputError, match=word):
        ParticleFilter(**{"prior": PRIOR, "motion": Still(), "sensor": Given()} | given)


def turn(x, u, dt):
    return x[0] + np.cos(x[1]) * dt, x[1] + u * dt


def sight(x, mark):
    return mark - x[0], x[1]


def turning(f, h, vectorized=False, particles=150, **given):
    motion = Motion(f, [[0.1, 0.02], [0.02, 0.05]], angles=[1], vectorized=vectorized)
    sensor = Sensor(h, [[1.0, 0.1], [0.1, 0.5]], angles=[1], vectorized=vectorized)
    return ParticleFilter(Gaussian([0, 3], [0.2, 0.1]), motion, sensor, particles, **given)


COMPILED = numba.njit(turn), numba.njit(sight)


@pytest.mark.parametrize("schedule", [None, parts.Every(3)])
def test_compiled_plain_and_vectorized_models_give_one_result(schedule, monkeypatch):
    monkeypatch.setattr(fused, "BATCH", 1)
    zs = np.column_stack([np.arange(20.0), np.full(20, -3.1)])
    zs[4, 0] = zs[9] = np.nan
    inputs = {"controls": np.full(20, 0.01), "dt": np.linspace(0.5, 1.5, 20), "args": np.ones(20)}
    filters = [turning(*kind, schedule=schedule) for kind in (COMPILED, (turn, sight), (turn, sight, True))]
    with monkeypatch.context() as patch:
        patch.delattr(ParticleFilter, "predict")  # so the first can only have run compiled
        compiled = filters[0].run(zs, **inputs)
    for other in filters[1:]:
        history = other.run(zs, **inputs)
        np.testing.assert_allclose(history.means, compiled.means, atol=1e-9)
        np.testing.assert_allclose(history.covariances, compiled.covariances, atol=1e-9)
        np.testing.assert_array_equal(other.belief.ancestors, filters[0].belief.ancestors)
        assert other.log_likelihood == pytest.approx(filters[0].log_likelihood)
    for each in filters:
        each.predict(0.0)
    np.testing.assert_allclose(filters[0].belief.states, filters[1].belief.states, atol=1e-9)


def test_the_compiled_loop_and_the_moments_span_many_blocks():
    zs, inputs = np.tile([1.0, -3.1], (5, 1)), {"controls": np.full(5, 0.01), "args": np.ones(5)}
    compiled, plain = (turning(*kind, particles=2500) for kind in (COMPILED, (turn, sight, True)))
    np.testing.assert_allclose(compiled.run(zs, **inputs).means, plain.run(zs, **inputs).means, atol=1e-9)
    belief = compiled.belief
    np.testing.assert_array_equal(belief.ancestors, plain.belief.ancestors)
    offsets = belief.wrapped(belief.states - belief.mean)
    np.testing.assert_allclose(belief.covariance, np.cov(offsets.T, aweights=belief.weights, bias=True))


def test_a_compiled_model_that_returns_nan_is_named():
    with pytest.raises(InputError, match=r"f\(x, u, dt\)"):
        turning(*COMPILED).run(np.zeros((2, 2)), np.array([0, np.nan]), args=np.ones(2))


def test_an_empty_run_is_empty():
    history = ParticleFilter(*LINEAR).run([])
    assert (history.means.shape, history.smooth().means.shape, history.log_likelihood) == ((0, 2), (0, 2), 0)


def test_units_do_not_matter():
    tiny = Gaussian(PRIOR.mean * 1e-6, PRIOR.covariance * 1e-12), MOTION.with_noise(MOTION.Q * 1e-12)
    scaled = ParticleFilter(*tiny, SENSOR.with_noise(SENSOR.R * 1e-12), proposal=parts.ExtendedProposal())
    usual = ParticleFilter(*LINEAR, proposal=parts.ExtendedProposal()).run(ZS)
    np.testing.assert_allclose(scaled.run(ZS * 1e-6).means * 1e6, usual.means, atol=1e-6)
    np.testing.assert_allclose(usual.means, kalman().means, atol=0.1)
