"""The hour of the day and the weekday of a date or timestamp."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from truerate.arrays import Floats, Ints
from truerate.features.cuts import DAY, HOUR
from truerate.features.extractors.base import Extracted
from truerate.features.feature import Categories, Feature, Order
from truerate.features.phrases import Phrase
from truerate.features.readings import TIME_KINDS, Ordered, Values

_WEEK_HOURS = 7 * 24
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


@dataclass(frozen=True)
class _Cycle:
    name: str
    sql_function: str
    period: float
    """In microseconds. Over a shorter time, the feature would only repeat ranges of the column."""
    values: pl.Series
    position: Ints
    """For each hour of the week, the position of its value in `values`."""
    order: Order


_HOURS = np.arange(_WEEK_HOURS)
_CYCLES = (
    _Cycle("hour", "hour", DAY, pl.Series(range(24)), _HOURS % 24, "cyclic"),
    _Cycle("weekday", "dayname", 7 * DAY, pl.Series(_WEEKDAYS), _HOURS // 24, "none"),
)


class Clock:
    def summarise(self, values: Values, weights: Floats | None) -> Floats | None:
        """The rows in each hour of the week."""
        if not (isinstance(values, Ordered) and values.kind in TIME_KINDS):
            return None
        rows = np.bincount(_hour_of_week(values.numbers), weights, _WEEK_HOURS + 1)
        return rows[:_WEEK_HOURS].astype(np.float64)

    def extract(self, column: str, base: Feature | None, summary: Floats) -> Extracted | None:
        if base is None:
            return None
        features: list[Feature] = []
        lookups = []
        for cycle in _CYCLES:
            rows = np.bincount(cycle.position, summary).astype(np.float64)
            seen = np.flatnonzero(rows)
            # With one value, the feature would only repeat the column's "is missing".
            if base.values[-1] - base.values[0] < cycle.period or len(seen) < 2:
                continue
            subject = Phrase(f"{cycle.name}({column})", f"{cycle.sql_function}({base.subject.sql})")
            values, has_missing = cycle.values[seen], base.has_missing
            features.append(
                Categories(column, subject, values, rows[seen], has_missing, cycle.order)
            )
            lookups.append(np.r_[np.searchsorted(seen, cycle.position), len(seen)].astype(np.uint8))
        return Extracted(features, partial(_codes, lookups)) if features else None


def _codes(lookups: list[Ints], values: Values) -> list[Ints]:
    """Each lookup holds the code of each hour of the week, and then that of a missing value."""
    assert isinstance(values, Ordered)
    hours = _hour_of_week(values.numbers)
    return [lookup.take(hours) for lookup in lookups]


def _hour_of_week(moments: Floats) -> Ints:
    """0 is Monday's first hour, and `_WEEK_HOURS` a missing moment. 1970 began on a Thursday."""
    hours = (np.floor(np.nan_to_num(moments) / HOUR).astype(np.int64) + 3 * 24) % _WEEK_HOURS
    hours[np.isnan(moments)] = _WEEK_HOURS
    return hours
