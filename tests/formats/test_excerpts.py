"""--from and --to, in seconds and by the time of day."""

import time

import pytest

from tests.formats.bags import BEGINS, Bag
from wayfix import InputError, Scan, read_log
from wayfix.formats.clock import LogClock


@pytest.fixture(autouse=True)
def _time_zone(monkeypatch):
    """Two hours east of Greenwich, where `BEGINS` is 00:13:20 on 15 November 2023."""
    monkeypatch.setenv("TZ", "EET-2")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [
        ("90", 90),
        (" 1.5 s", 1.5),
        (BEGINS + 7, 7),
        ("0:14", 40),
        ("00:13:25.5", 5.5),
        ("00:13", -20),
        ("23:50", -1400),
        ("22:14Z", 40),
        ("2023-11-15 00:14", 40),
        ("2023-11-14T23:14:00+01:00", 40),
    ],
)
def test_times_as_people_type_them(typed, seconds):
    assert LogClock(BEGINS).stamp(typed, "--from") == pytest.approx(BEGINS + seconds, abs=1e-6)


@pytest.mark.parametrize("typed", ["noon", "25:00", "-5", "nan", "1,5", "2023-13-01 10:00", ""])
def test_what_is_no_time_gets_the_forms(typed):
    with pytest.raises(InputError, match="--to must be seconds"):
        LogClock(BEGINS).stamp(typed, "--to")


def test_stamps_that_are_no_dates_are_told_in_seconds():
    assert (LogClock(BEGINS).label(BEGINS + 39.96), LogClock(100).label(125)) == ("00:14:00.0", "25.0 s")
    with pytest.raises(InputError, match="give it in seconds"):
        LogClock(100).stamp("14:02", "--from")


@pytest.mark.parametrize("span", [{"since": 1.95, "until": 4.95}, {"since": "0:13:22", "until": "0:13:25"}])
def test_an_excerpt_has_its_scans_and_the_odometry_around_them(tmp_path, span):
    bag = Bag().robot(120)
    bag.scan(BEGINS + 3, clock=1e6)
    log = read_log(bag.save(tmp_path / "run"), **span)
    scans = [round(scan.time - BEGINS, 2) for scan, odometry in log if odometry]
    assert (scans[0], scans[-1], len(scans)) == (2.01, 4.91, 30)
    others = [each.time - BEGINS for each in log.measurements() if not isinstance(each, Scan)]
    assert 0.9 < min(others) < 1.5 and 5.5 < max(others) < 6.1


def test_a_span_outside_the_log_names_the_logs(tmp_path, cli):
    path = Bag().robot().save(tmp_path / "run")
    result = cli("inspect", path, "--from", "14:02")
    assert result.status == 2 and "from 00:13:20.0 (2023-11-15 EET) to 00:13:21.9" in result.err
    assert "is not after" in cli("inspect", path, "--from", "1", "--to", "0.5").err
    assert "laser 10 300" in " ".join(cli("inspect", path, "--to", "0.95").out.split())
