"""Each column as one byte a row: numbers in bins with round edges, text by its commonest values."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from truerate.arrays import Bools, Floats, Ints
from truerate.data.distinct import distinct
from truerate.data.table import without_nan
from truerate.features import phrases
from truerate.features.cuts import FINE_BINS, Cuts, cut_numbers, landmarks
from truerate.features.feature import bin_numbers
from truerate.features.grids import round_grid
from truerate.features.sketch import tally
from truerate.threads import spread

OTHER, MISSING = 254, 255
"""The codes of a rare or unseen value, and of a missing one."""
_NAMED_VALUES = 6
"""The most values that a rule lists, so that it fits on a line."""


def plain(series: pl.Series) -> pl.Series:
    """As floats or as text, with null for missing."""
    if series.dtype.is_temporal():
        series = (
            series.cast(pl.Datetime("us")) if series.dtype in (pl.Date, pl.Datetime) else series
        )
        return series.to_physical().cast(pl.Float64)
    if series.dtype.is_numeric() or series.dtype in (pl.Boolean, pl.Null):
        return without_nan(series.cast(pl.Float64))
    return series.cast(pl.String)


def same_kind(series: pl.Series, is_text: bool, name: str) -> pl.Series:
    """Casts a column to the type that it had when fitting, or raises if it changed kind."""
    if (series.dtype == pl.String) != is_text and series.null_count() < len(series):
        kind = "text" if is_text else "numbers"
        raise ValueError(f'column "{name}" held {kind} when fitting, but does not now')
    return series.cast(pl.String if is_text else pl.Float64)


@dataclass(frozen=True)
class Binning:
    """One column's codes. A number has `cuts`; text has none, and its `values` in code order."""

    name: str
    cuts: Cuts | None
    values: list[str]

    @classmethod
    def fit(cls, name: str, series: pl.Series, weights: Floats) -> "Binning":
        if series.dtype == pl.String:
            found = distinct(series.to_frame())
            values = found.values.to_series().drop_nulls()
            common = np.argsort(-np.bincount(found.position, weights)[: len(values)], kind="stable")
            return cls(name, None, values.gather(np.sort(common[:OTHER])).to_list())
        numbers = series.to_numpy()
        present = ~np.isnan(numbers)
        marks, rows = tally(numbers[present], None if (weights == 1).all() else weights[present])
        if len(marks) < 2:
            return cls(name, Cuts(np.zeros(0), np.zeros(0, bool), np.zeros(0, int)), [])
        picked = marks if len(marks) <= FINE_BINS else landmarks(marks, rows)
        fine, reached = cut_numbers(picked), np.cumsum(rows)[np.searchsorted(marks, picked)]
        kept = round_grid(np.diff(reached, prepend=0), fine.roundness, OTHER)[1:-1] - 1
        return cls(name, Cuts(fine.at[kept], fine.strict[kept], fine.roundness[kept]), [])

    @property
    def size(self) -> int:
        return len(self.values) if self.cuts is None else len(self.cuts.at) + 1

    def codes(self, series: pl.Series) -> Ints:
        series = same_kind(series, self.cuts is None, self.name)
        if self.cuts is not None:
            codes = bin_numbers(series.to_numpy(), self.cuts)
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
            edge = int((side[: self.size] == side[0]).sum())
            low, high = (0, edge) if side[0] else (edge, self.size)
            condition = phrases.bin_range(subject, self.cuts, low, high, "number")
        return f"{condition.words} or missing" if present[MISSING] else condition.words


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
