"""Evaluates an argument with a value for each row: a column, expression, array or function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from truerate.arrays import Floats
from truerate.data import sql
from truerate.data.frames import as_series, check_same_order
from truerate.data.near_matches import check_near_matches
from truerate.data.source import Data
from truerate.data.table import Table, unnamed
from truerate.errors import InputError, first_line, listing

_MAX_MAGNITUDE = 1e75
"""The largest absolute value accepted. Its fourth power still fits in a 64-bit float."""


@dataclass(frozen=True, eq=False)
class PerRow:
    """Computes an argument's values for any batch of the table."""

    columns: list[str]
    """The columns that the values come from; empty for an array or a function."""
    values: Callable[[Table], pl.Series]
    is_condition: bool = False

    def labels(self, table: Table) -> pl.Series:
        """The values, with a condition that is NULL being false."""
        series = self.values(table)
        return (
            series.fill_null(False) if self.is_condition and series.dtype == pl.Boolean else series
        )


def needs_all_rows(given: Any) -> bool:
    """Whether the argument can be evaluated only on the whole table, in memory."""
    if isinstance(given, pl.Expr):
        return not given.meta.is_row_separable()
    return not (given is None or isinstance(given, str | int))


def per_row(data: Data, given: Any, argument: str) -> PerRow:
    """Checks the `given` argument against the data. `argument` is its name in error messages."""
    if given is None:
        raise InputError(f"{argument} is missing; name a column, or give a SQL condition")
    if isinstance(given, str | int):
        if (name := data.find(given)) is not None:
            return PerRow([name], lambda table: table.column(name))
        text = str(given)
        return PerRow(
            sql.columns_of(data, text, argument)[0],
            lambda table: table.once(text, lambda: _evaluated(table, text, argument)),
            True,
        )
    columns = []
    if is_expression := isinstance(given, pl.Expr):
        columns = data.resolve_all(given.meta.root_names(), argument)
        if not needs_all_rows(given):
            return PerRow(columns, lambda table: _selected(table, columns, given, argument), True)
    whole = data.held()
    if is_expression:
        series = _selected(whole, columns, given, argument)
    else:
        values = given(whole.original) if callable(given) else given
        check_same_order(values, whole.original, argument)
        series = as_series(values, argument)
        _check_length(series, whole, argument)
    return PerRow(
        columns,
        lambda table: series if table.places is None else series.gather(table.places),
        is_expression,
    )


def numbers(series: pl.Series, argument: str) -> Floats:
    """The series as floats, NaN where it is missing."""
    if series.null_count() == len(series):
        return np.full(len(series), np.nan)
    if not (series.dtype.is_numeric() or series.dtype == pl.Boolean):
        raise InputError(
            f'{argument} column "{series.name}" must hold numbers, but it holds'
            f" {listing(unnamed(series).drop_nulls().head(3))}"
        )
    return series.cast(pl.Float64).to_numpy()


def finite_numbers(table: Table, series: pl.Series, argument: str) -> Floats:
    """As `numbers`, but raises on a value that is infinite or too large to compute with."""
    values = numbers(series, argument)
    if (large := np.abs(values) > _MAX_MAGNITUDE).any():
        row = int(large.argmax())
        raise InputError(
            f'{argument} column "{series.name}" has {values[row]:g} in {table.row(row)}, which no'
            " mean survives; leave such rows out, or make them missing"
        )
    return values


def _evaluated(table: Table, expression: str, argument: str) -> pl.Series:
    values = sql.evaluate(table, expression, argument)
    check_near_matches(table, expression, argument)
    return values.alias(expression)


def _selected(table: Table, columns: list[str], expression: pl.Expr, argument: str) -> pl.Series:
    try:
        series = table.frame(columns).select(expression).to_series()
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{argument} cannot be evaluated: {first_line(error)}") from error
    _check_length(series, table, argument)
    return series


def _check_length(series: pl.Series, table: Table, argument: str) -> None:
    if len(series) != table.height:
        raise InputError(
            f"{argument} has {len(series):,} values, but the table has {table.height:,} rows"
        )
