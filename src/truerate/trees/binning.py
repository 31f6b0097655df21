"""Each column as one byte a row: numbers in bins with round edges, text by its commonest values."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from truerate.arrays import Bools, Floats, Ints
from truerate.data.distinct import distinct
from truerate.data.table import without_nan
from truerate.errors import listing
from truerate.features.cuts import FINE_BINS, Cuts, cut_numbers, landmarks
from truerate.features.feature import bin_numbers
from truerate.features.grids import round_grid
from truerate.features.sketch import tally
from truerate.threads import spread

OTHER, MISSING = 254, 255
"""The codes of a rare or unseen value, and of none."""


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
    """A column at prediction time as it was when fitting."""
    if (series.dtype == pl.String) != is_text and series.null_count() < len(series):
        kind = "text" if is_text else "numbers"
        raise ValueError(f'column "{name}" held {kind} when fitting, but does not now')
    return series.cast(pl.String if is_text else pl.Float64)


@dataclass(frozen=True)
class Binning:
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
        found, known = distinct(series.to_frame()), {own: at for at, own in enumerate(self.values)}
        lookup = [
            MISSING if own is None else known.get(own, OTHER) for own in found.values.to_series()
        ]
        return np.array(lookup, np.uint8)[found.position]

    def words(self, side: Bools, seen: Bools) -> str:
        """The condition for the codes of one side of a cut; `seen` are the codes that its node
        had."""
        codes = np.flatnonzero((side & seen)[: self.size])
        gaps = bool(side[MISSING] and seen[MISSING])
        if not (side & seen)[:MISSING].any():
            return f"{self.name} is missing"
        if not (~side & seen)[:MISSING].any():
            return f"{self.name} is not missing"
        if self.cuts is None:
            names = [self.values[code] for code in codes] + ["(others)"] * bool(
                side[OTHER] and seen[OTHER]
            )
            text = (
                f"{self.name} = {names[0]}"
                if len(names) == 1
                else f"{self.name} in ({listing(names, 6)})"
            )
        else:
            cut = int((side[: self.size] == side[0]).sum()) - 1
            signs = ("<=", ">") if self.cuts.strict[cut] else ("<", ">=")
            text = f"{self.name} {signs[int(not side[0])]} {self.cuts.at[cut]:.12g}"
        return text + " or missing" * gaps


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
