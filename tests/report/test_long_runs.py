"""Each kind of report, of a made-up run that is far longer than any real one."""

from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest

import wayfix
from wayfix.evaluation.landmark_error import LandmarkErrors
from wayfix.evaluation.localized import LocalizedLog
from wayfix.evaluation.ranking import ConfidenceInterval, Standing
from wayfix.filters import Gaussian
from wayfix.formats.trajectories import Trajectory
from wayfix.landmarks.sensor import RangeBearing
from wayfix.landmarks.sightings import LandmarkMap, Sightings
from wayfix.lidar.changes import Changes
from wayfix.lidar.grid import OccupancyGrid
from wayfix.localization import snapshots
from wayfix.localization.replay import Replay
from wayfix.mapping.result import LogPart, Mapping
from wayfix.poses.estimate import STATUSES
from wayfix.poses.events import Event
from wayfix.report import evaluation
from wayfix.report.landmarks import landmark_sections
from wayfix.report.mapping import mapping_sections
from wayfix.report.outcome import Outcome
from wayfix.report.page import write_page
from wayfix.report.tracks import TrackedFrame, TrackLog, track_sections

COUNT = 300_000
rng = np.random.default_rng(0)
TIMES, POSES, ERRORS = np.arange(COUNT) / 40, rng.uniform(0, 120, (COUNT, 3)), rng.random((2, COUNT))
COVARIANCES, STATES = np.broadcast_to(np.eye(3), (COUNT, 3, 3)), rng.choice(STATUSES, COUNT)


def noisy_map():
    return OccupancyGrid(np.int8([0, 100, -1])[rng.integers(3, size=(2000, 2500), dtype=np.uint8)], 0.05)


def localized():
    shot = snapshots.ScanSnapshot(POSES[: snapshots.MAX_POINTS, :2], POSES[: snapshots.MAX_POSES])
    kept = snapshots.MAX_EVEN + snapshots.MAX_AT_EVENTS * 4 // 3 + 4 * snapshots.MAX_WORST
    shots = dict.fromkeys(range(0, COUNT, COUNT // kept), shot)
    events = [Event(time, time + 1, "jump", "The pose jumped." * 9) for time in TIMES[::30]]
    rates = dict.fromkeys(["wheels", "gyro", "lidar"], np.column_stack([TIMES, *ERRORS]))
    run = Replay(
        TIMES,
        POSES,
        COVARIANCES,
        STATES,
        STATES,
        ERRORS[0],
        shots,
        events,
        POSES[::-1],
        rates,
        rates["gyro"][:, :2],
    )
    changes = Changes(POSES[:, :2], POSES[:, 1:])
    localizer = SimpleNamespace(grid=noisy_map(), skipped=0, learned={}, notes=[], changes=lambda: changes)
    localizer.motion = SimpleNamespace(fault="")
    return LocalizedLog(localizer, SimpleNamespace(notes=[]), run, Trajectory(TIMES, POSES + 1))


def test_a_very_long_localization_stays_small_and_answers_a_click(tmp_path, browse):
    wayfix.draw(localized()).save(tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 15e6
    with browse(tmp_path / "report.html") as page:
        page.get_by_role("button", name="300.0 s").click()
        assert " at 300.0 s" in page.locator("output").inner_text()


def mapping():
    closures = rng.integers(COUNT, size=(COUNT, 2))
    made = Mapping(
        noisy_map(),
        TIMES,
        POSES,
        (LogPart(0, slice(0, COUNT), 0.0),),
        np.arange(COUNT),
        ERRORS[0],
        POSES[:, :2],
        draft=POSES,
        closures=closures,
    )
    return mapping_sections(made, POSES, ERRORS)


def landmarks():
    solution = SimpleNamespace(times=TIMES, poses=POSES, covariances=COVARIANCES, statuses=STATES)
    solution.landmarks = LandmarkMap(POSES[:50_000, :2])
    solution.wheels = solution.sensor = RangeBearing()
    solution.sightings = Sightings(TIMES, 1 + ERRORS[0], ERRORS[1], np.zeros(COUNT))
    solution.residuals, solution.explained = ERRORS.T, np.ones(COUNT, bool)
    return landmark_sections(solution, LandmarkErrors(TIMES, ERRORS[0], ERRORS[1], POSES, POSES[:, :2]))


def tracking():
    log, belief = TrackLog(), Gaussian(rng.random(6), np.eye(6))
    tracks = [SimpleNamespace(id=id, seen=True, belief=belief) for id in range(1, 31)]
    for number, time in enumerate(TIMES[:10_000]):
        log.add(TrackedFrame(number, time, tracks, None, len(tracks)))
    return track_sections(log, "m", "")


def evaluating():
    means = (defaultdict(lambda each=each: each) for each in ERRORS[0, :3000])
    spread = ConfidenceInterval(0.1, 0.01)
    standings = [Standing(f"amcl, {n} particles", spread, spread, 1, 0, each) for n, each in enumerate(means)]
    return evaluation.sections(dict.fromkeys(["track", "global", "kidnap"], standings))


@pytest.mark.parametrize("sections_of", [mapping, landmarks, tracking, evaluating])
def test_a_report_stays_small_and_light(tmp_path, sections_of):
    sections = sections_of()
    write_page(tmp_path, "", Outcome({}), sections)
    page = (tmp_path / "report.html").read_text()
    assert len(page) < 15e6
    assert page.count("<tr>") < 2000
    traces = [trace for section in sections if section.figure for trace in section.figure["data"]]
    dots = sum(len(trace["x"]) for trace in traces if "markers" in trace["mode"])
    assert dots < 40_000  # each is an element of the page
