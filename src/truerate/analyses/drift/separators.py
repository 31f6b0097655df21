"""Recognises the times and ids in which two tables differ by construction."""

import numpy as np
import polars as pl

from truerate.arrays import Floats
from truerate.data.column_names import ID_NAME, TIME_NAME, name_words
from truerate.features.feature import Bins, Feature
from truerate.features.readings import TIME_KINDS

_MOMENT_WORDS = {"date", "datetime", "timestamp", "ts", "at", "epoch"}
"""A name that ends in one of these names a moment. One that ends in "time" may name a duration."""
_AMOUNT_WORDS = {"per", "to", "since", "last", "this", "days", "count"}
"""With one of these, a name such as `sales_per_day` or `spend_to_date` names an amount."""
_PERIODS = {
    "day": (0, 366),
    "week": (0, 53),
    "month": (0, 12),
    "quarter": (0, 4),
    "year": (1800, 2200),
    "period": (0, 13),
    "batch": (0, np.inf),
}
"""The numbers that each kind of period can have."""
_CLOCKS = [
    *((6e8 * unit, 4e9 * unit) for unit in (1, 1e3, 1e6, 1e9)),
    *((1990 * 100.0**fields, 2100 * 100.0**fields) for fields in range(1, 6)),
]
"""About 1990 to 2100: as seconds to nanoseconds since 1970, and as 202401 to 20240131235959."""
_YEAR = r"(^|\D)(19|20)\d\d([-/. ]\w|$)"


def merely_separates(feature: Feature, counts: Floats) -> str | None:
    """The reason to skip a time or id column, which differs by construction; else None."""
    present = counts[:, :-1]
    sizes = present.sum(axis=1)
    if not sizes.all():
        return None
    unshared = (present * (present[::-1] == 0)).sum(axis=1) / sizes
    apart = unshared.min()
    if feature.roundness is not None:
        apart = np.abs(np.diff(present.cumsum(axis=1) / sizes[:, None], axis=0)).max()
    if apart >= (0.5 if _is_dated(feature) else 0.99) and is_time(feature, present):
        return "the time that separates the two tables"
    if feature.size < 100:
        return None
    if unshared[1] >= 0.9 and feature.roundness is None and (present > 0).sum(axis=1).min() >= 20:
        return "ids: nearly every current value is new"
    if ID_NAME.search(feature.column) and max(apart, unshared.max()) >= 0.5:
        return "ids: most values are in only one table"
    return None


def is_time(feature: Feature, present: Floats) -> bool:
    """Whether a column holds moments or periods: by its type, or by its name and its values."""
    if _is_dated(feature):
        return True
    words = name_words(feature.column)
    if not words or not present.sum(axis=1).all():
        return False
    last = "" if _AMOUNT_WORDS.intersection(words) else words[-1]
    hinted = bool(
        TIME_NAME.search(feature.column) or {*_PERIODS, *_MOMENT_WORDS}.intersection(words)
    ) or words[0].startswith("year")
    if not isinstance(feature, Bins):
        if last in _MOMENT_WORDS or last in _PERIODS or words == ["time"]:
            return True
        return hinted and feature.values.cast(pl.String).str.contains(_YEAR).all()
    values = feature.values.to_numpy().clip(-1e300, 1e300)

    def within(low: float, high: float) -> bool:
        return bool(low <= values[0] and values[-1] <= high)

    if last in _MOMENT_WORDS or (hinted and any(within(*clock) for clock in _CLOCKS)):
        return True
    if feature.subject.words == f"hour({feature.column})":
        return hinted
    if words == ["time"]:
        # A clock with an origin of its own goes on where the other table stops.
        ends = np.array([values[side > 0][[0, -1]] for side in present])
        return bool(ends[:, 0].max() - ends[:, 1].min() <= max(np.diff(ends).min(), 1))
    period = words[0] if words[0] == "year" or words[1:2] == ["of"] else last
    whole = bool((values == np.floor(values)).all())
    return whole and period in _PERIODS and (len(words) == 1 or within(*_PERIODS[period]))


def _is_dated(feature: Feature) -> bool:
    return isinstance(feature, Bins) and feature.kind in TIME_KINDS
