"""A log's stamps as people say them: the time of day, or seconds since its first scan."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, time, timedelta, tzinfo

from wayfix.errors import InputError

_DATES = (9.4e8, 4.1e9)
"""Stamps from about 2000 to 2100 are dates. Others count from a boot or from a simulation's start."""
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class LogClock:
    """`start` is the stamp of the log's first scan. Times of day are in this computer's time zone."""

    start: float

    @property
    def began(self) -> datetime | None:
        """The start, if it is a date."""
        return datetime.fromtimestamp(self.start).astimezone() if _is_date(self.start) else None

    def label(self, stamp: float) -> str:
        """Such as "14:02:07.3", or "25.0 s" if the stamps are no dates."""
        if _is_date(self.start) and _is_date(stamp):
            return f"{datetime.fromtimestamp(round(stamp, 1) + 0.01):%H:%M:%S.%f}"[:-5]
        return f"{stamp - self.start:.1f} s"

    def stamp(self, given: str | float, name: str, after: float | None = None) -> float:
        """Seconds since the start, a stamp, a date with a time, or a time of day.

        A time of day is the first from `after` on. With none, it may be up to an hour before the start.
        """
        text = str(given).strip()
        with suppress(ValueError):
            if math.isfinite(seconds := float(text.removesuffix("s"))) and seconds >= 0:
                return seconds if _is_date(seconds) else self.start + seconds
        if not (typed := _TYPED.fullmatch(text)) or not (moment := _moment(typed)):
            raise InputError(
                f"{name} must be seconds since the first scan (90), a time of day (14:02 or 14:02:30) or a "
                f"date and time (2027-01-02 14:02), not {text!r:.60}"
            )
        if not _is_date(self.start):
            raise InputError(f"{name}: this log's stamps start at {self.start:.1f} s, so give it in seconds")
        if isinstance(moment, datetime):
            return moment.timestamp()
        earliest = self.start - 3600 if after is None else after
        moment = datetime.combine(datetime.fromtimestamp(earliest, moment.tzinfo), moment)
        return (moment if moment.timestamp() >= earliest else moment + _DAY).timestamp()


_TYPED = re.compile(
    r"(?:(\d{4})-(\d\d)-(\d\d)[ T])?(\d\d?):(\d\d)(?::(\d\d)(\.\d+)?)? ?(Z|UTC|[+-]\d\d:\d\d)?", re.ASCII
)


def _moment(typed: re.Match[str]) -> datetime | time | None:
    *numbers, fraction, offset = typed.groups()
    year, month, day, hour, minute, second = (int(number or 0) for number in numbers)
    with suppress(ValueError):
        zone: tzinfo | None = (offset and datetime.strptime(offset.replace("UTC", "Z"), "%z").tzinfo) or None
        of_day = time(hour, minute, second, int(float(fraction or 0) * 1e6), zone)
        return datetime.combine(datetime(year, month, day), of_day) if typed[1] else of_day
    return None


def _is_date(stamp: float) -> bool:
    return _DATES[0] < stamp < _DATES[1]
