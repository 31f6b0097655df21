"""Each column as one byte a row: numbers in bins with round edges, text by its commonest values."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from truerate.arrays import Bools, Floats, Ints
from truerate.data.distinct import distinct
from truerate.data.float_widths import as_written, narrowed
from truerate.data.table import without_nan
from truerate.features import phrases
from truerate.features.cuts import FINE_BINS, Cuts, cut_numbers, cut_times, landmarks
from truerate.features.feature import limits_reached, thresholds
from truerate.features.grids import round_grid
from truerate.features.sketch import tally
from truerate.threads import spread

OTHER, MISSING = 254, 255
"""The codes of a rare or unseen value, and of a missing one."""
_NAMED_VALUES = 6
"""The most values that a rule lists, so that it fits on a line."""


def plain(series: pl.Series) -> pl.Series:
    """As floats, as text or as times, with null for missing."""
    if series.dtype.is_temporal():
        return series
    if series.dtype.is_numeric() or series.dtype in (pl.Boolean, pl.Null):
        return without_nan(series.cast(pl.Float64))
    return series.cast(pl.String)


def comparable(series: pl.Series) -> pl.Series:
    """A `plain` column with its times as microseconds; moments count from 1970 in UTC."""
    if series.dtype == pl.Date:
        series = series.cast(pl.Datetime("us"))
    elif series.dtype == pl.Time:
        series = series.cast(pl.Duration("us"))
    elif series.dtype.is_temporal():
        series = series.dt.cast_time_unit("us")
    else:
        return series
    return series.to_physical().cast(pl.Float64)


def same_kind(series: pl.Series, is_text: bool, name: str) -> pl.Series:
    """Casts a column to the type that it had when fitting, or raises if it changed kind."""
    if (series.dtype == pl.String) != is_text and series.null_count() < len(series):
        kind = "text" if is_text else "numbers"
        raise ValueError(f'column "{name}" held {kind} when fitting, but does not now')
    return comparable(series).cast(pl.String if is_text else pl.Float64)


@dataclass(frozen=True)
class Binning:
    """One column's codes. A number has `cuts`; text has none, and its `values` in code order."""

    name: str
    dtype: pl.DataType
    cuts: Cuts | None
    limits: Floats
    """For each cut, the least number that goes above it."""
    values: list[str]

    @classmethod
    def fit(cls, name: str, series: pl.Series, weights: Floats) -> "Binning":
        if series.dtype == pl.String:
            found = distinct(series.to_frame())
            values = found.values.to_series().drop_nulls()
            common = np.argsort(-np.bincount(found.position, weights)[: len(values)], kind="stable")
            named = values.gather(np.sort(common[:OTHER])).to_list()
            return cls(name, series.dtype, None, np.zeros(0), named)
        numbers = comparable(series).to_numpy()
        present = ~np.isnan(numbers)
        marks, rows = tally(numbers[present], None if (weights == 1).all() else weights[present])
        if len(marks) < 2:
            cuts = Cuts(np.zeros(0), np.zeros(0, bool), np.zeros(0, int))
            return cls(name, series.dtype, cuts, cuts.at, [])
        picked = marks if len(marks) <= FINE_BINS else landmarks(marks, rows)
        reached, picked = np.cumsum(rows)[np.searchsorted(marks, picked)], as_written(picked)
        fine = cut_times(picked) if series.dtype.is_temporal() else cut_numbers(picked)
        kept = round_grid(np.diff(reached, prepend=0), fine.roundness, OTHER)[1:-1] - 1
        cuts = Cuts(fine.at[kept], fine.strict[kept], fine.roundness[kept])
        return cls(name, series.dtype, cuts, _limits(fine, picked)[kept], [])

    @property
    def size(self) -> int:
        return len(self.values) if self.cuts is None else len(self.cuts.at) + 1

    def codes(self, series: pl.Series) -> Ints:
        series = same_kind(series, self.cuts is None, self.name)
        if self.cuts is not None:
            codes = limits_reached(series.to_numpy(), self.limits)
            return np.where(codes == self.size, MISSING, codes).astype(np.uint8)
        found, known = (
            distinct(series.to_frame()),
            {value: at for at, value in enumerate(self.values)},
        )
        lookup = [
            MISSING if value is None else known.get(value, OTHER)
            for value in found.values.to_series()
        ]
        return np.array(lookup, np.uint8)[found.position]

    def words(self, side: Bools, seen: Bools) -> str:
        """The condition for one side of a cut.

        Both are masks over the codes: those on that side, and those that the node's rows have.
        """
        subject, present = phrases.column(self.name), side & seen
        if not present[:MISSING].any():
            return phrases.missing(subject).words
        if not (~side & seen)[:MISSING].any():
            return phrases.missing(subject, negated=True).words
        if self.cuts is None:
            codes = np.flatnonzero(present[:MISSING])
            names = ["(others)" if code == OTHER else self.values[code] for code in codes]
            condition = phrases.among(subject, list(map(phrases.label, names)), most=_NAMED_VALUES)
        else:
            cut = int((side[: self.size] == side[0]).sum()) - 1
            signs = (">", "<=") if self.cuts.strict[cut] else (">=", "<")
            value = _cut_words(self.cuts.at[cut], self.dtype)
            condition = phrases.compare(subject, signs[int(side[0])], phrases.Phrase(value, ""))
        return f"{condition.words} or missing" if present[MISSING] else condition.words


def _limits(cuts: Cuts, marks: Floats) -> Floats:
    """The cuts' thresholds, such that a mark goes the same way as a float32 and as a float64."""
    low, high = narrowed(marks[:-1]), narrowed(marks[1:])
    limits = np.minimum(np.maximum(thresholds(cuts), np.nextafter(low, np.inf)), high)
    # Marks that single precision cannot tell apart keep their cut.
    return np.where(
        (low < high) & (marks[:-1] < limits) & (limits <= marks[1:]), limits, thresholds(cuts)
    )


def _cut_words(at: float, dtype: pl.DataType) -> str:
    if dtype == pl.Duration:
        return f"{'-' if at < 0 else ''}{timedelta(microseconds=abs(at))}"
    if dtype == pl.Time:
        return str((datetime.min + timedelta(microseconds=at)).time())
    words = phrases.number(at, "timestamp" if dtype.is_temporal() else "number").words
    return f"{words} UTC" if getattr(dtype, "time_zone", None) else words


def fit_binnings(names: list[str], columns: list[pl.Series], weights: Floats) -> list[Binning]:
    return spread(
        lambda at: Binning.fit(names[at], columns[at], weights),
        range(len(names)),
        len(weights) * len(names),
    )


def encode(binnings: list[Binning], columns: list[pl.Series]) -> Ints:
    """Shape (columns, rows)."""
    steps = len(columns) * len(columns[0])
    return np.array(spread(lambda at: binnings[at].codes(columns[at]), range(len(columns)), steps))
