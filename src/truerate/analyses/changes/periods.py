"""Which column is the time, and the periods that it is cut into."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from truerate.arrays import Floats, Ints
from truerate.data.concatenated import IS_LATER
from truerate.data.table import Table
from truerate.errors import InputError, listing
from truerate.features.cuts import DAY, HOUR, SECOND
from truerate.features.readings import TIME_KINDS, Ordered, reading
from truerate.features.summaries import Summary

MAX_PERIODS = 20_000
_STEPS = [*(n * SECOND for n in (1e-3, 0.1, 1, 5, 15, 60, 120, 300, 900)), HOUR, 6 * HOUR, DAY]
_NUMBERED_TIME = re.compile(
    r"(?i)(t|ts|time|timestamp|epoch|second|minute|hour|day|week|month|year|period)"
    r"([_ ]?(index|number|no))?"
)
_EPOCH = datetime(1970, 1, 1)


def time_columns(summaries: Mapping[str, Summary]) -> list[str]:
    """Those that could be the time: dates and timestamps, or else numbers that are named like
    one."""
    varying = {
        name: s.numbers
        for name, s in summaries.items()
        if s.numbers and len(s.numbers.sketch.values) > 1
    }
    clocks = [name for name, numbers in varying.items() if numbers.kind in TIME_KINDS]
    return clocks or [name for name in varying if _NUMBERED_TIME.fullmatch(name.strip())]


def only_time(candidates: list[str]) -> str:
    if len(candidates) > 1:
        raise InputError(
            f"several columns could be the time ({listing(candidates)}); name one with time"
        )
    if not candidates:
        raise InputError(
            "no column is a date or a timestamp that varies; name one that orders the rows with"
            " time, or give an earlier table as reference"
        )
    return candidates[0]


@dataclass(frozen=True)
class Periods:
    """With a reference, its periods come first, and then the data's."""

    column: str | None
    starts: Floats
    """On the time's own scale; for a clock, microseconds."""
    kind: str = "number"
    zone: str | None = None
    first_later: int | None = None
    """Where the data's periods begin, after those of a reference."""

    @classmethod
    def of(cls, column: str, summary: Summary, since: Any = None) -> "Periods":
        """A period for each distinct time or, of very many, for each round step that has rows."""
        if summary.numbers is None:
            raise InputError(f'time column "{column}" must hold dates, timestamps or numbers')
        sketch, kind = summary.numbers.sketch, summary.numbers.kind
        starts = sketch.values
        steps = _STEPS if kind in TIME_KINDS else np.ptp(starts) / 2.0 ** np.arange(16, 8, -1)
        for step in steps:
            if len(starts) <= MAX_PERIODS and (starts is not sketch.values or not sketch.shift):
                break
            starts = np.unique(sketch.values - sketch.values % step)
        periods = cls(
            column,
            starts[:: -(-len(starts) // MAX_PERIODS)],
            kind,
            getattr(summary.dtype, "time_zone", None),
        )
        if since is None:
            return periods
        moment, ends = (
            periods.number(since),
            (periods.moment(end) for end in (sketch.values[0], sketch.largest)),
        )
        if not sketch.values[0] < moment <= sketch.largest:
            side = "before" if moment <= sketch.values[0] else "at or after"
            raise InputError(
                f"since is {periods.moment(moment)}, which leaves no rows {side} it;"
                f' "{column}" runs from {next(ends)} to {next(ends)}'
            )
        cut = periods.starts.copy()
        if starts is sketch.values and len(starts) == len(cut):
            # No row lies between `since` and the next time, so that period may begin early.
            cut[periods.index(since)] = math.ceil(moment / DAY) * DAY if kind == "date" else moment
        else:
            cut = np.union1d(cut, [moment])
        return cls(column, cut, kind, periods.zone)

    def then(self, later: "Periods") -> "Periods":
        return Periods(
            self.column, np.r_[self.starts, later.starts], self.kind, later.zone, len(self)
        )

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def moments(self) -> Floats | None:
        return self.starts if self.kind in TIME_KINDS else None

    def place(self, table: Table) -> Ints:
        """Each row's period. A row with no time is in one after the last."""
        times = np.zeros(table.height)
        if self.column is not None:
            read = reading(table, self.column, table.column(self.column))
            times = read.numbers if isinstance(read, Ordered) else np.full(table.height, np.nan)
        first, stop = 0, self.first_later or len(self)
        if self.first_later and table.column(IS_LATER)[0]:
            first, stop = stop, len(self)
        places = first + (np.searchsorted(self.starts[first:stop], times, "right") - 1).clip(0)
        return np.where(np.isnan(times), len(self), places).astype(
            np.min_scalar_type(len(self) + 1)
        )

    def index(self, since: Any) -> int:
        return int(np.searchsorted(self.starts, self.number(since)))

    def start_of(self, period: int) -> Any:
        """None past the last, and where there is no time."""
        return (
            None if self.column is None or period >= len(self) else self.moment(self.starts[period])
        )

    def moment(self, number: float) -> Any:
        if self.kind not in TIME_KINDS:
            return int(number) if float(number).is_integer() else float(number)
        clock = _EPOCH + timedelta(microseconds=float(number))
        return (
            clock.date()
            if self.kind == "date"
            else clock.replace(tzinfo=ZoneInfo(self.zone) if self.zone else None)
        )

    def number(self, since: Any) -> float:
        try:
            if self.kind not in TIME_KINDS:
                return float(since)
            if isinstance(since, np.datetime64):
                since = since.astype("datetime64[us]").item()
            moment = (
                since
                if isinstance(since, datetime)
                else datetime.fromisoformat(
                    since.isoformat() if isinstance(since, date) else since.strip()
                )
            )
        except (ValueError, TypeError, AttributeError):
            example = self.moment(self.starts[len(self) // 2])
            raise InputError(
                f'since must be like the values of "{self.column}", such as "{example}";'
                f" got {since!r}"
            ) from None
        if moment.tzinfo:
            moment = moment.astimezone(ZoneInfo(self.zone or "UTC")).replace(tzinfo=None)
        return (moment - _EPOCH) / timedelta(microseconds=1)
