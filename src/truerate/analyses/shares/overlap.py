"""Recognises labelled rows that are also among the new rows, so that their truth can be used there.

Any shared column that tells rows apart may be the id. It is believed only if the classifier's
output and the other shared columns agree on every row that it matches.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from scipy import special

from truerate.analyses.shares.sample import Sample
from truerate.arrays import Bools, Floats, Ints
from truerate.data.column_names import ID_NAME
from truerate.data.source import Data
from truerate.data.table import Table, is_text, unnamed, without_nan

MAX_MATCHED = 1_000_000
"""The most labelled rows that are collected into memory to be matched."""
_MAX_IDS = 4
"""The most columns that are tried as the id, since each may take a pass over the new rows."""
_MAX_REPEATS = 0.02
"""The share of matches that may be repeats. More would count one label as several."""
_MIN_DISTINCT = 0.75
"""The least share of distinct values in an id. A sample with replacement repeats some."""
_MIN_EVIDENCE = 7.0
"""In nats: unrelated rows may agree on the classifier's output about once in a thousand times."""
_TOLERANCE = 1e-6
"""Numbers this close are equal, so that 32-bit floats match their 64-bit originals."""


@dataclass(frozen=True)
class Source:
    """One of the two tables."""

    data: Data
    columns: list[str]
    """The columns that `read` needs."""
    read: Callable[[Table], tuple[Sample, Bools]]
    """Every row of a batch, and which of them have all the values that are needed."""


@dataclass(frozen=True)
class Overlap:
    """An id that leads from new rows to labelled ones."""

    column: str
    """As the new table spells it."""
    ids: pl.Series
    labelled: Sample
    """The row of each id."""
    within_groups: bool
    """Whether a row is known by its id and its group together."""
    complete: bool = False
    """Whether every labelled row is a new row."""

    @property
    def is_weighted(self) -> bool:
        """Whether weights say how the rows were picked, which they cannot if all have one label."""
        return self.labelled.weights is not None and bool(np.ptp(self.labelled.predicted))

    def pairs(self, table: Table, group: Ints) -> tuple[Ints, Ints]:
        """The places of a batch's matching rows, and those of their twins in `labelled`."""
        ids = _plain(table.column(self.column))
        known = pl.DataFrame({"id": _cast(self.ids, ids.dtype), "group": self.labelled.group})
        on = ["id", "group"] if self.within_groups else ["id"]
        known = known.with_row_index("twin").unique(on, keep="first")
        pairs = pl.DataFrame({"id": ids, "group": group}).with_row_index("row").join(known, on)
        return pairs["row"].to_numpy().astype(np.int64), pairs["twin"].to_numpy().astype(np.int64)

    def truth(self, table: Table, rows: Sample) -> Ints:
        """The truth of a batch of new rows: what they state, or else what their twins do."""
        truth = np.full(len(rows), -1, np.int16)
        places, twins = self.pairs(table, rows.group)
        truth[places] = self.labelled.true[twins]
        return truth if rows.truth is None else np.where(rows.truth >= 0, rows.truth, truth)


def find_overlap(new: Source, labelled: Source, within_groups: bool) -> Overlap | None:
    """The id that shows labelled rows to be new rows, if there is one."""
    shared = {
        found: name
        for name in labelled.data.names
        if name not in labelled.columns and (found := new.data.find(name)) is not None
    }
    if not shared:
        return None
    names = [*labelled.columns, *shared.values()]
    collect = partial(_collected, labelled.read, shared)
    known, frames = labelled.data.select(names).batches(names).sum(collect)
    if not _weights_follow_labels(known):
        return None
    values = {column.name: _plain(column) for column in pl.concat(frames)}
    groups = known.group if within_groups else np.zeros(len(known), np.int32)
    distinct = {
        name: pl.DataFrame({"id": column, "group": groups}).n_unique()
        for name, column in values.items()
        if _may_identify(column)
    }
    ids = [name for name, count in distinct.items() if count >= _MIN_DISTINCT * len(known)]
    ids.sort(key=lambda name: (not ID_NAME.search(name), -distinct[name]))
    # Each table may have numbered its rows afresh, beside a true id.
    compared = {name: column for name, column in values.items() if not _numbers_rows(column)}
    names = [*new.columns, *values]
    for name in ids[:_MAX_IDS]:
        overlap = Overlap(name, values[name], known, within_groups)
        agree = partial(_agreement, overlap, new.read, compared)
        conflict, hits = new.data.batches(names).sum(agree, enough=lambda total: bool(total[0]))
        matched = np.count_nonzero(hits)
        # A column that is not named as an id may share a few of its values by chance.
        least = 1 if ID_NAME.search(name) else distinct[name] / 2
        if (
            not conflict
            and least <= matched >= (1 - _MAX_REPEATS) * hits.sum()
            and _evidence(known.only(hits > 0)) >= _MIN_EVIDENCE
        ):
            return Overlap(name, values[name], known, within_groups, matched == distinct[name])
    return None


def _collected(
    read: Callable[[Table], tuple[Sample, Bools]], shared: dict[str, str], table: Table
) -> tuple[Sample, list[pl.DataFrame]]:
    """The usable labelled rows, and their shared columns under the new table's names."""
    rows, keep = read(table)
    columns = {name: unnamed(table.column(spelled)) for name, spelled in shared.items()}
    flat = {
        name: column.filter(pl.Series(keep))
        for name, column in columns.items()
        if not (column.dtype.is_nested() or column.dtype == pl.Object)
    }
    return rows.only(keep), [pl.DataFrame(flat)]


def _agreement(
    overlap: Overlap,
    read: Callable[[Table], tuple[Sample, Bools]],
    compared: dict[str, pl.Series],
    table: Table,
) -> tuple[int, Ints]:
    """1 if a matched row differs from its twin, and each labelled row's number of matches."""
    (rows, keep), known = read(table), overlap.labelled
    places, twins = overlap.pairs(table, rows.group)
    places, twins = places[keep[places]], twins[keep[places]]
    agree = not len(places) or (
        np.array_equal(rows.predicted[places], known.predicted[twins])
        and (rows.scores is None or _close(rows.scores[:, places], known.scored[:, twins]))
        and all(
            _equal(_plain(table.cells(name, places)), column.gather(twins))
            for name, column in compared.items()
        )
    )
    return int(not agree), np.bincount(twins, minlength=len(known))


def _evidence(matched: Sample) -> float:
    """The log of the number of ways in which the rows' outputs could have been ordered."""
    output = matched.predicted if matched.scores is None else matched.scores[0]
    counts = np.unique(output, return_counts=True)[1]
    return float(special.gammaln(len(matched) + 1) - special.gammaln(counts + 1).sum())


def _weights_follow_labels(rows: Sample) -> bool:
    """Whether strata of group and label account for all that the weights say of the sampling."""
    if rows.weights is None:
        return True
    cells = pl.DataFrame({"group": rows.group, "label": rows.predicted, "weight": rows.weights})
    return cells.n_unique() == cells.drop("weight").n_unique()


def _may_identify(column: pl.Series) -> bool:
    """Fractions are measurements. Whole floats may be ids, as pandas stores those with gaps."""
    return not column.dtype.is_float() or bool((column == column.floor()).all())


def _numbers_rows(column: pl.Series) -> bool:
    return column.dtype.is_integer() and column.first() in (0, 1) and set(column.diff()[1:]) == {1}


def _plain(column: pl.Series) -> pl.Series:
    column = without_nan(unnamed(column))
    return column.cast(pl.String).str.strip_chars() if is_text(column.dtype) else column


def _cast(column: pl.Series, dtype: pl.DataType) -> pl.Series:
    """The values in the other table's type; missing where they have no such form."""
    try:
        if column.dtype == pl.String and dtype.is_temporal():
            column = column.str.to_datetime(strict=False)
        return column.cast(dtype, strict=False)
    except pl.exceptions.PolarsError:
        return pl.Series(column.name, [None] * len(column), dtype)


def _equal(one: pl.Series, other: pl.Series) -> bool:
    if one.dtype == pl.String:
        one, other = other, one
    other = _cast(other, one.dtype)
    if one.dtype == pl.String:
        one, other = one.str.to_lowercase(), other.str.to_lowercase()
    if one.dtype.is_float():
        return _close(one.to_numpy(), other.to_numpy())
    return bool(one.eq_missing(other).all())


def _close(one: Floats, other: Floats) -> bool:
    return np.allclose(one, other, _TOLERANCE, _TOLERANCE, equal_nan=True)
