"""Sums the analysed rows by part: a group, or with units, one unit's rows in one group."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from truerate.arrays import Amounts, Bools, Floats, Ints
from truerate.batches.base import Batches
from truerate.data.distinct import Keyed, numbered
from truerate.data.table import Table
from truerate.features.grouping import Grouping, find_groups
from truerate.outcomes.observations import Observations


class Placed(NamedTuple):
    """One batch: the measure's numbers, with shape (numbers, rows), and each row's part."""

    values: Floats
    part: Ints


class Moments(NamedTuple):
    """Of one number."""

    rows: Floats
    totals: Floats
    """With `rows`, by part: the sum about its group's mean."""
    means: Floats
    squares: Floats
    """By group, about its own mean."""
    mean: float
    variance: float
    negative: bool
    """Whether it is ever below 0."""


@dataclass(frozen=True)
class Parts:
    batches: Batches[Placed]
    groups: int
    owner: Ints
    """The group of each part."""
    loose: Bools | None
    """With units: the parts whose rows name none."""

    @classmethod
    def of(cls, observed: Observations, grouping: Grouping, unit: Sequence[str]) -> "Parts":
        by = list(grouping.columns or ())
        parts, owner, loose = grouping, np.arange(grouping.size), None
        if unit:
            columns = list(dict.fromkeys([*by, *unit]))
            parts = find_groups(observed.tables(columns), columns, "by with unit")
            keys = Table.of(parts.keys)
            owner = grouping.place(keys).astype(np.int64)
            loose = np.logical_and.reduce(
                [keys.column(column).is_null().to_numpy() for column in unit]
            )
        rows = observed.batches(parts.columns or ())
        batches = rows.map(lambda batch: Placed(batch.values, parts.place(batch.table)))
        return cls(batches, grouping.size, owner, loose)

    def __len__(self) -> int:
        return len(self.owner)

    def kept(self) -> "Parts":
        """For more than a pass or two."""
        return replace(self, batches=self.batches.kept())

    def sums(self, amounts: Callable[[Placed], Iterable[Amounts | None]]) -> Floats:
        """One pass, giving the shape (amounts, parts). None counts the rows."""
        size = len(self)

        def job(rows: Placed) -> Floats:
            part = rows.part.astype(np.intp)
            return np.array(
                [np.bincount(part, amount, size) for amount in amounts(rows)], np.float64
            )

        return self.batches.sum(job)

    def tally(self, cell: Callable[[Placed], Ints]) -> tuple[Ints, Floats]:
        """One pass, for cells of which most are empty: the others, sorted, and their rows."""
        found = self.batches.sum(
            lambda rows: Keyed.of(numbered(pl.DataFrame({"cell": cell(rows)})), [None])
        ).sorted()
        return found.keys["cell"].to_numpy(), found.sums[0]

    def merged(self, parts: Floats) -> Floats:
        """From parts to groups, along the first axis."""
        if self.loose is None:
            return parts
        groups = np.zeros((self.groups, *parts.shape[1:]))
        np.add.at(groups, self.owner, parts)
        return groups

    def moments(self, number: Callable[[Placed], Floats]) -> Moments:
        """Two passes. The second, about the means, keeps all the digits."""
        part_rows, rough, below = self.sums(lambda rows: (None, value := number(rows), value < 0))
        rows = self.merged(part_rows)
        centres = self.merged(rough) / rows
        by_part = centres[self.owner]
        totals, squares = self.sums(
            lambda rows: (miss := number(rows) - by_part[rows.part], miss**2)
        )
        means, squares = centres + self.merged(totals) / rows, self.merged(squares)
        totals -= part_rows * (means - centres)[self.owner]
        mean = float(means[0] + (means - means[0]) @ rows / rows.sum())
        variance = float((squares.sum() + (means - mean) ** 2 @ rows) / rows.sum())
        return Moments(part_rows, totals, means, squares, mean, variance, bool(below.any()))
