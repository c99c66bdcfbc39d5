"""`attitude`, `navigate` and their live forms, against simulated truth."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from wayfix import InputError
from wayfix.filters import chi_square_bounds, nees
from wayfix.inertial import (
    NAVIGATION,
    AttitudeFilter,
    ImuNoise,
    NavigationFilter,
    attitude,
    navigate,
    recordings,
)
from wayfix.sim.imu import drive

NOISE = ImuNoise(gyro_bias=0.008)
LEVEL, TUMBLING = drive(60, 0, NOISE), drive(60, 1, NOISE, tumble=(0.3, 0.9, 0))


def position_error(states, run, first=2000):
    errors = states.positions - run.truth[:, NAVIGATION.entries("position")]
    return np.sqrt(np.mean(np.sum(errors[first:] ** 2, axis=1)))


def tilt_error(quaternions, truth):
    ours, true = Rotation.from_quat(quaternions), Rotation.from_rotvec(truth[:, :3].copy())
    apart = ours.inv().apply([0, 0, 1]) - true.inv().apply([0, 0, 1])
    return np.degrees(np.sqrt(np.mean(np.sum(apart[1500:] ** 2, axis=1))))


def roughly_started(run, seed):
    """With a start that is as far off as the filter takes it to be."""
    rng = np.random.default_rng([seed, 1])
    turn = Rotation.from_rotvec(rng.normal(0, 0.03, 3)) * Rotation.from_quat(run.start[3:])
    return run._replace(start=np.r_[rng.normal(run.start[:3], 0.1), turn.as_quat()])


@pytest.mark.parametrize("smooth", [False, True])
@pytest.mark.parametrize("tumble", [(0, 0, 0), (0.3, 0.9, 0)])
def test_errors_are_as_large_as_claimed(tumble, smooth):
    """The NEES of each entry, over independent runs. On the level there are wheels too."""
    scores = []
    for seed in range(20):
        run = roughly_started(drive(30, seed, NOISE, tumble), seed)
        states = navigate(*run[:5], smooth, speeds=() if any(tumble) else run.speeds, noise=NOISE)
        scores.append((NAVIGATION.minus(run.truth, states.means) / states.deviations)[[2000, 3000]] ** 2)
    low, high = chi_square_bounds(1, 20, 0.9999)
    assert low < np.mean(scores, axis=0).min() < np.mean(scores, axis=0).max() < high
    assert np.mean(scores) == pytest.approx(1, abs=0.25)


def test_the_whole_covariance_is_consistent():
    scores = []
    for seed in range(8):
        run = roughly_started(drive(12, seed, NOISE, rate=50), seed)
        live = fed(NavigationFilter(run.start, noise=NOISE), run)
        scores.append(nees(NAVIGATION.minus(run.truth[-1], live.belief.mean), live.belief.covariance))
    low, high = chi_square_bounds(NAVIGATION.size, 8, 0.99)
    assert low < np.mean(scores) < high


def fed(live, run, delay=0.0):
    fixes, speeds = list(run.fixes), list(run.speeds)
    for time, gyro, force in zip(*run[:3]):
        live.update(time, gyro, force)
        last = time == run.times[-1]
        while fixes and (last or fixes[0][0] + delay <= time):
            stamp, *place, deviation = fixes.pop(0)
            live.add_fix(stamp, place, deviation)
        while speeds and speeds[0][0] <= time:
            live.add_speed(*speeds.pop(0))
    return live


def test_live_filters_with_late_fixes_give_the_recordings_result():
    run = drive(6, 2, NOISE, rate=50)
    run.fixes[:, 0] -= 0.007
    live = fed(NavigationFilter(run.start, noise=NOISE), run, delay=0.4)
    states = navigate(*run[:5], speeds=run.speeds, noise=NOISE)
    np.testing.assert_allclose(live.belief.mean, states.means[-1], atol=1e-7)

    times, gyro, force = at_rest(5)
    live = AttitudeFilter()
    for sample in zip(times, gyro, force):
        live.update(*sample)
    np.testing.assert_allclose(live.quaternion, attitude(times, gyro, force).quaternions[-1], atol=1e-9)


@pytest.mark.parametrize("yaw", [0.5, 2.0, np.pi])
def test_with_no_start_the_heading_is_found_far_from_the_origin(yaw):
    turn, utm = Rotation.from_euler("z", yaw), np.array([5e5, 5e6, 100])
    fixes, truth = LEVEL.fixes.copy(), LEVEL.truth.copy()
    fixes[:, 1:4], truth[:, 9:12] = turn.apply(fixes[:, 1:4]) + utm, turn.apply(truth[:, 9:12]) + utm
    run = LEVEL._replace(fixes=fixes, truth=truth)
    states = navigate(*run[:4], speeds=run.speeds)
    assert position_error(states, run) < 0.35
    true = turn * Rotation.from_rotvec(truth[-1, :3])
    assert (true.inv() * Rotation.from_quat(states.quaternions[-1])).magnitude() < 0.03
    if yaw == 2.0:
        short = run._replace(times=run.times[:800], fixes=fixes[:7])
        live = NavigationFilter()
        assert not live.aligned
        assert fed(live, short).aligned
        assert np.linalg.norm(live.position - truth[799, 9:12]) < 1.5


def test_a_lever_arm_an_outlier_and_a_jump():
    arm, fixes = [0.5, -1, 2], TUMBLING.fixes.copy()
    fixes[:, 1:4] += Rotation.from_rotvec(TUMBLING.truth[100::100, :3]).apply(arm)
    fixes[30, 1] += 100
    start = TUMBLING.start + np.array([50, 0, 0, 0, 0, 0, 0])
    assert position_error(navigate(*TUMBLING[:3], fixes, start, lever_arm=arm), TUMBLING) < 0.9


def test_smoothing_in_pieces_is_exact(monkeypatch):
    run = drive(10, 0, NOISE)
    whole = navigate(*run[:5], smooth=True, noise=NOISE)
    monkeypatch.setattr(recordings, "PIECE", 130)
    pieces = navigate(*run[:5], smooth=True, noise=NOISE)
    np.testing.assert_allclose(pieces.means, whole.means, atol=1e-9)
    np.testing.assert_allclose(pieces.deviations, whole.deviations, rtol=1e-6)


def test_attitude_through_every_pole():
    filtered, smoothed = (attitude(*TUMBLING[:3], smooth).quaternions for smooth in (False, True))
    np.testing.assert_allclose(np.linalg.norm(filtered, axis=1), 1)
    assert tilt_error(smoothed, TUMBLING.truth) < tilt_error(filtered, TUMBLING.truth) < 3


def at_rest(seconds, force=(0, 3, -9.33)):
    rng, count = np.random.default_rng(0), 100 * seconds
    return (
        np.arange(count) / 100,
        rng.normal([0.01, -0.02, 0.015], 0.003, (count, 3)),
        rng.normal(force, 0.05, (count, 3)),
    )


def test_at_rest_the_heading_holds():
    states = attitude(*at_rest(120))
    turns = Rotation.from_quat(states.quaternions[[1000, -1]])
    assert (turns[0].inv() * turns[1]).magnitude() < 0.02
    assert turns[1].apply([0, 3, -9.33]) == pytest.approx([0, 0, 9.8], abs=0.02)
    fixes = np.c_[np.arange(120), np.zeros((120, 3)), np.full(120, 0.1)]
    with pytest.warns(UserWarning, match="heading is uncertain"):
        states = navigate(*at_rest(120), fixes)
    assert np.abs(states.positions[2000:]).max() < 0.1
    assert states.columns()["orientation_rz_std"].min() > 1


def test_repeated_stamps_nan_and_gaps():
    times, gyro, force, fixes, start, _, truth = TUMBLING
    clean = navigate(times, gyro, force, fixes, start)
    twice = np.sort(np.r_[: len(times), 100:200])
    repeated = navigate(times[twice], gyro[twice], force[twice], fixes, start)
    np.testing.assert_allclose(repeated.positions, clean.positions[twice], atol=0.02)

    holed, missed = gyro.copy(), fixes.copy()
    holed[[0, 500, 3000, 3001], 1], missed[5, 2], missed[6, 4] = np.nan, np.nan, np.nan
    assert position_error(navigate(times, holed, force, missed, start), TUMBLING) < 1.1 * position_error(
        clean, TUMBLING
    )

    kept = np.r_[:1010, 1050 : len(times)]
    with pytest.warns(UserWarning, match="gap.*0.40 s"):
        bridged = attitude(times[kept], gyro[kept], force[kept])
    assert tilt_error(bridged.quaternions, truth[kept]) < 3
    live = AttitudeFilter()
    live.update(0, gyro[0], force[0])
    with pytest.warns(UserWarning, match="gap of 9 s"):
        live.update(9, [0, 0, 0], [0, 0, 9.8])
    assert live.quaternion == pytest.approx([0, 0, 0, 1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"accelerometer": LEVEL.accelerometer / 9.81}, "unit is g"),
        ({"gyro": np.degrees(LEVEL.gyro)}, "degrees"),
        ({"gyro": np.degrees(TUMBLING.gyro) * 2}, "degrees"),
        ({"gyro": LEVEL.gyro.T}, r"gyro must have shape \(6001, 3\)"),
        ({"gyro": np.nan * LEVEL.gyro}, "NaN"),
        ({"times": 1000 * LEVEL.times}, "seconds"),
        ({"times": LEVEL.times[::-1]}, "backward"),
        ({"times": LEVEL.times + 5 * (LEVEL.times > 20)}, "gap.* 5.00 s"),
        ({"times": LEVEL.times + 1.8e9}, "one clock"),
        ({"fixes": LEVEL.fixes[:, :4]}, "rows of time"),
        ({"fixes": LEVEL.fixes * [1, 1, 1, 1, 0]}, "deviations of fixes .* above 0"),
        ({"fixes": LEVEL.fixes * [1, 1, 1, 1, -1]}, "deviations of fixes .* above 0"),
        ({"start": np.zeros((4, 4))}, "start must"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(InputError, match=message):
        navigate(*LEVEL._replace(**change)[:5])


def test_a_live_filter_names_bad_units():
    for run in (
        LEVEL._replace(gyro=np.degrees(LEVEL.gyro)),
        LEVEL._replace(accelerometer=LEVEL.accelerometer / 9.81),
    ):
        with pytest.raises(InputError, match="its unit is"):
            fed(AttitudeFilter(), run._replace(fixes=(), speeds=()))


def started(live):
    run = LEVEL._replace(times=LEVEL.times[:20] + 100, fixes=(), speeds=())
    return fed(live, run)


@pytest.mark.parametrize("kind", [AttitudeFilter, NavigationFilter])
def test_a_live_filter_goes_on_after_its_clock_is_set_back(kind):
    live, sample = started(kind()), ([0, 0, 0], [0, 0, 9.8])
    with pytest.raises(InputError, match="before the IMU's last sample"):
        live.update(100.1, *sample)
    with pytest.warns(UserWarning, match=r"step back of 100\.19 s"):
        live.update(0.0, *sample)
    live.update(0.01, *sample)
    assert live.quaternion == pytest.approx([0, 0, 0, 1])


def test_a_live_filter_leaves_out_what_is_missing_or_absurd():
    live = started(NavigationFilter(LEVEL.start))
    before = live.belief
    assert not live.add_fix(100.1, [np.nan] * 3, 0.0)
    assert not live.add_fix(100.1, [1, 2, 3], np.nan)
    assert not live.add_speed(100.1, np.nan)
    with pytest.raises(InputError, match="above 0"):
        live.add_speed(100.1, 1.0, 0.0)
    with pytest.raises(InputError, match="infinity"):
        live.update(100.2, [0, 0, 0], [0, 0, 1e200])
    np.testing.assert_array_equal(live.belief.moments, before.moments)


def test_wheels_alone_need_no_fixes():
    by_none, by_empty = (navigate(*LEVEL[:3], no, LEVEL.start, speeds=LEVEL.speeds) for no in (None, []))
    np.testing.assert_array_equal(by_none.means, by_empty.means)


def test_fixes_that_disagree_are_named():
    fixes = LEVEL.fixes * [1, 1, 1, 1, 0.01]
    with pytest.warns(UserWarning, match="disagree"):
        navigate(*LEVEL[:3], fixes, LEVEL.start, noise=replace(NOISE, accelerometer=0.001))


def test_pandas_in_and_out():
    pd = pytest.importorskip("pandas")
    stamps = pd.Series(pd.Timestamp("2027-01-04") + pd.to_timedelta(10 * np.arange(len(LEVEL.times)), "ms"))
    fixes = pd.DataFrame(LEVEL.fixes).convert_dtypes()
    fixes[0] = stamps[100::100].to_numpy()
    frame = pd.DataFrame(
        navigate(stamps, pd.DataFrame(LEVEL.gyro), LEVEL.accelerometer, fixes, LEVEL.start).columns()
    )
    assert (frame.time == stamps).all()
    np.testing.assert_allclose(frame.position_y, navigate(*LEVEL[:5]).positions[:, 1], atol=1e-6)
