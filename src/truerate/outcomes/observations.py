"""The rows that are analysed, and the numbers that each of them adds to a measure."""

from collections.abc import Callable, Collection, Iterable
from copy import copy
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from truerate.arrays import Bools, Floats
from truerate.batches.base import Batches
from truerate.data import sql
from truerate.data.near_matches import check_near_matches
from truerate.data.source import Data
from truerate.data.table import Table
from truerate.errors import InputError, listing


@dataclass(frozen=True)
class Observed:
    """One batch of the analysed rows, with the numbers that a measure reads from each."""

    table: Table
    values: Floats
    """Shape (numbers, rows); NaN where a row lacks one, until the batch is `complete`."""
    weights: Floats | None = None
    """How many cases each row stands for, if the rows are totals."""
    null_conditions: Bools | None = None
    spellings: frozenset[str] = frozenset()
    """Of a yes/no column of text. Each batch's may pass where all together do not."""
    are_counts: bool = False
    """Whether each row counts its failures among its cases, so that it has a rate of its batch."""


class Census(NamedTuple):
    """What a first pass over the analysed rows found. It adds up over batches."""

    rows: int
    left_out: int
    null_conditions: int
    totals: Floats
    """Of each of the rows' numbers."""
    spellings: frozenset[str]
    batches_of_counts: int

    @property
    def rows_are_counts(self) -> bool:
        return self.batches_of_counts > 0


class Scope:
    """The data that one call reads: the rows that meet `where`, in the columns that it needs."""

    def __init__(self, data: Data, where: str | None, others: Iterable[str] = ()) -> None:
        """`others` are the columns that it needs beyond those of its measure."""
        self.data, self.where, self.others = data, where, list(others)
        self._filtering = sql.condition_columns(data, where, "where")

    def selected(self, defining: Iterable[str]) -> Data:
        return self.data.select([*defining, *self._filtering, *self.others])

    def tables(self, selected: Data, columns: Iterable[str]) -> Batches[Table]:
        """A batch in which no row meets `where` is dropped."""
        batches, where = selected.batches([*columns, *self._filtering]), self.where
        if where is None:
            return batches

        def meeting(table: Table) -> Table | None:
            keep = table.once(("where", where), lambda: _meets(table, where))
            return table.filter(keep) if keep.any() else None

        return batches.map(meeting)

    def no_rows(self) -> InputError:
        return InputError(
            f'where: no row meets "{self.where}"' if self.where else "there are no rows"
        )


class Observations:
    """All batches. Making it takes one pass, over the measure's columns alone."""

    def __init__(
        self,
        scope: Scope,
        selected: Data,
        set_aside: dict[str, str],
        observe: Callable[[Table], Observed],
    ) -> None:
        """`set_aside` holds the columns that `observe` reads, each with its reason."""
        self.data, self.set_aside = scope.data, set_aside
        self.scope, self._selected, self.observe = scope, selected, observe
        self._defining = list(set_aside)
        self._further: Callable[[Observed], Floats] | None = None
        self._first = self._completed(())
        if (census := self._first.total(lambda pair: pair[1])) is None:
            raise scope.no_rows()
        if not census.rows:
            named = listing(set_aside) or "failure"
            raise InputError(f"no row can be analysed: each one lacks a value in {named}")
        self.census = census

    def batches(self, columns: Iterable[str] = ()) -> Batches[Observed]:
        """Their tables hold these further columns."""
        completed = self._first if self._first.whole else self._completed(columns)
        batches, further = (
            completed.map(lambda pair: pair[0] if pair[1].rows else None),
            self._further,
        )
        if further is None:
            return batches
        return batches.map(
            lambda batch: replace(batch, values=np.vstack([batch.values, further(batch)]))
        )

    def with_number(
        self, further: Callable[[Observed], Floats], columns: dict[str, str]
    ) -> "Observations":
        """The same rows with one more number, from `columns` of the scope, which are set aside for
        the given reasons. One pass."""
        extended = copy(self)
        extended._further, extended.set_aside = further, self.set_aside | columns
        extended._defining = [*self._defining, *columns]
        totals = extended.values.sum(lambda values: values.sum(axis=1))
        extended.census = self.census._replace(totals=totals)
        return extended

    def searching(self, columns: Collection[str]) -> "Observations":
        """The same rows, with these of the columns that define them no longer set aside."""
        rows = copy(self)
        rows.set_aside = {name: why for name, why in self.set_aside.items() if name not in columns}
        return rows

    def tables(self, columns: Iterable[str]) -> Batches[Table]:
        return self.batches(columns).map(lambda batch: batch.table)

    @property
    def values(self) -> Batches[Floats]:
        return self.batches().map(lambda batch: batch.values)

    def _completed(self, columns: Iterable[str]) -> Batches[tuple[Observed, Census]]:
        tables, observe = (
            self.scope.tables(self._selected, list(dict.fromkeys([*self._defining, *columns]))),
            self.observe,
        )
        return tables.map(lambda table: _complete(observe(table)))


def _meets(table: Table, where: str) -> Bools:
    keep = sql.holds(table, where, "where")
    check_near_matches(table, where, "where")
    return keep


def _complete(batch: Observed) -> tuple[Observed, Census]:
    """Only the rows that have every number."""
    keep = np.asarray(~np.isnan(batch.values).any(axis=0))
    left_out = len(keep) - np.count_nonzero(keep)
    nulls = 0 if batch.null_conditions is None else np.count_nonzero(batch.null_conditions & keep)
    if batch.weights is not None:
        keep &= batch.weights > 0
    if not keep.all():
        weights = None if batch.weights is None else batch.weights[keep]
        values = batch.values.compress(keep, axis=1)
        batch = replace(batch, table=batch.table.filter(keep), values=values, weights=weights)
    totals = batch.values.sum(axis=1)
    return batch, Census(
        batch.table.height,
        int(left_out),
        int(nulls),
        totals,
        batch.spellings,
        int(batch.are_counts),
    )
