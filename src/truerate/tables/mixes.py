"""The category whose mix is measured: one column, several jointly, or a number in bins."""

import numpy as np
import polars as pl

from truerate.arrays import Floats
from truerate.errors import InputError
from truerate.tables.coding import code_column
from truerate.tables.distinct import distinct
from truerate.tables.features import Bins
from truerate.tables.grids import round_grid
from truerate.tables.grouping import group_rows
from truerate.tables.outcomes import Observed
from truerate.tables.table import Names, Table

_MOST_NUMBERS, _BINS = 32, 8


def observe_mix(table: Table, mix: Names, where: str | None) -> tuple[Observed, list[str]]:
    """Each row's category, and the categories' names. A missing value is a category."""
    columns = table.resolve_all(mix, "mix")
    if not columns:
        raise InputError("mix names no column")
    set_aside = dict.fromkeys(columns, "defines the mix")
    table = Observed(table, np.zeros((1, table.height)), set_aside).complete(where).table
    frame = pl.DataFrame([_binned(table.column(name)) for name in columns])
    found = group_rows(Table.of(frame), columns)
    names = [
        " / ".join("(missing)" if own is None else str(own) for own in key)
        for key in found.keys.rows()
    ]
    return Observed(table, found.group[None].astype(np.float64), set_aside), names


def _binned(series: pl.Series) -> pl.Series:
    if not (series.dtype.is_numeric() or series.dtype.is_temporal()):
        return series
    if distinct(series.to_frame()).values.height <= _MOST_NUMBERS:
        return series
    coded = code_column(series, None)
    if isinstance(coded, str):
        raise InputError(f'mix column "{series.name}" cannot be used: {coded}')
    feature, codes = coded[0]
    if not isinstance(feature, Bins):
        return series
    rows: Floats = feature.rows
    bounds = round_grid(rows, feature.roundness, _BINS)
    spans = zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True)
    names = [feature.phrase((span,)).words for span in spans]
    labels = pl.Series(series.name, [*names, None], pl.Enum(names))
    return labels.gather(np.searchsorted(bounds, codes, side="right") - 1)
