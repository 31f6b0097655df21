"""The category whose mix is measured: one column, several jointly, or a number in bins."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import polars as pl

from truerate.data.table import Names, Table
from truerate.errors import InputError
from truerate.features.coding import coder
from truerate.features.grids import round_grid
from truerate.features.grouping import find_groups
from truerate.features.summaries import Summary, first_look
from truerate.outcomes.observations import Observations, Observed, Scope

_MOST_NUMBERS, _BINS = 32, 8


def observe_mix(scope: Scope, mix: Names) -> tuple[Observations, list[str]]:
    """Each row's category, and the categories' names. A missing value is a category."""
    columns = scope.data.resolve_all(mix, "mix")
    if not columns:
        raise InputError("mix names no column")
    selected = scope.selected(columns)
    tables = scope.tables(selected, columns)
    if tables.total(lambda table: table.height, enough=bool) is None:
        raise scope.no_rows()
    summaries = first_look(tables.map(lambda table: (table, None)), columns)
    readers = [_reader(name, own) for name, own in summaries.items()]

    def binned(table: Table) -> Table:
        return table.once(
            ("mix", *columns), lambda: Table.of(pl.DataFrame([read(table) for read in readers]))
        )

    found = find_groups(tables.map(binned), columns, "mix")
    names = [
        " / ".join("(missing)" if own is None else str(own) for own in key)
        for key in found.keys.rows()
    ]
    return Observations(
        scope,
        selected,
        dict.fromkeys(columns, "defines the mix"),
        lambda table: Observed(table, found.place(binned(table))[None].astype(np.float64)),
    ), names


def _reader(column: str, summary: Summary) -> Callable[[Table], pl.Series]:
    ordered = (summary.dtype.is_numeric() or summary.dtype.is_temporal()) and not summary.labels
    sizes = len(summary.numbers.sketch.values) + bool(summary.missing) if summary.numbers else 0
    if not (ordered and (sizes > _MOST_NUMBERS or (sizes > 1 and summary.dtype == pl.Time))):
        return lambda table: table.column(column)
    if isinstance(coded := coder(column, summary), str):
        raise InputError(f'mix column "{column}" cannot be used: {coded}')
    feature = coded.features[0]
    assert feature.roundness is not None
    bounds = round_grid(feature.rows, feature.roundness, _BINS)
    names = [feature.phrase((span,)).words for span in pairwise(bounds.tolist())]
    labels = pl.Series([*names, None], dtype=pl.Enum(names))
    return lambda table: labels.gather(
        np.searchsorted(bounds, coded.codes(table)[0], side="right") - 1
    ).alias(column)
