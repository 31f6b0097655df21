"""What the user calls a failure, as numbers for each row."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from truerate.arrays import Bools, Floats
from truerate.errors import InputError, listing
from truerate.tables import sql
from truerate.tables.frames import as_series
from truerate.tables.table import Table, without_nan
from truerate.tables.yes_no import spellings, yes_no


@dataclass(frozen=True)
class Observed:
    """The analysed rows, and the numbers that each of them adds to a measure."""

    table: Table
    values: Floats
    """Shape (numbers, rows); NaN where a row lacks one."""
    set_aside: dict[str, str]
    """Columns that may not be searched, such as those that the numbers come from, with the
    reason."""
    weights: Floats | None = None
    """How many cases each row stands for, if the rows are totals."""
    null_conditions: Bools | None = None
    left_out: int = 0

    @property
    def null_count(self) -> int:
        return 0 if self.null_conditions is None else int(self.null_conditions.sum())

    def complete(self, where: str | None) -> "Observed":
        """Only the rows that meet `where` and have every number."""
        wanted = np.ones(self.table.height, bool)
        if where is not None:
            wanted = sql.holds(self.table, where, "where")
            if not wanted.any():
                raise InputError(f'where: no row meets "{where}"')
        keep = wanted & ~np.isnan(self.values).any(axis=0)
        left_out = int(wanted.sum() - keep.sum())
        nulls = None if self.null_conditions is None else self.null_conditions & keep
        if self.weights is not None:
            keep &= self.weights > 0
        if not keep.any():
            named = listing(self.set_aside) or "failure"
            raise InputError(f"no row can be analysed: each one lacks a value in {named}")
        if keep.all():
            return replace(self, left_out=left_out)
        weights = None if self.weights is None else self.weights[keep]
        values = self.values.compress(keep, axis=1)
        return Observed(self.table.filter(keep), values, self.set_aside, weights, nulls, left_out)


def observe_failures(
    table: Table, failure: Any, count: str | None, argument: str = "failure"
) -> Observed:
    """Two numbers a row: its failures, and the cases that it stands for."""
    series, columns, is_condition = per_row(table, failure, argument)
    defining = dict.fromkeys(columns, "defines the failure")
    null_conditions = None
    if is_condition and series.dtype == pl.Boolean:
        null_conditions = series.is_null().to_numpy()
        series = series.fill_null(False)
    if count is None:
        values = np.stack([_flags(series, argument.partition(",")[0]), np.ones(table.height)])
        return Observed(table, values, defining, None, null_conditions)

    count = table.resolve(count, "count")
    cases = _whole_numbers(table.column(count), "count")
    counted = series.dtype.is_numeric()
    failures = _whole_numbers(series, "failure") if counted else _flags(series, "failure") * cases
    if len(over := np.flatnonzero(failures > cases)):
        raise InputError(
            f'row {over[0] + 1:,} has {failures[over[0]]:,.0f} failures but "{count}" is only'
            f" {cases[over[0]]:,.0f}; count must be the total, failures included"
        )
    values = np.stack([failures, cases])
    return Observed(table, values, defining | {count: "defines the count"}, cases, null_conditions)


def per_row(table: Table, given: Any, argument: str) -> tuple[pl.Series, list[str], bool]:
    """The values of a column, SQL expression, array or function; its columns; if it was SQL."""
    if given is None:
        raise InputError(f"{argument} is missing; name a column, or give a SQL condition")
    if isinstance(given, str | int):
        if (name := table.find(given)) is not None:
            return table.column(name), [name], False
        values, columns = sql.evaluate(table, str(given), argument)
        return values.alias(str(given)), columns, True
    if isinstance(given, pl.Expr):
        columns = table.resolve_all(given.meta.root_names(), argument)
        return table.frame(columns).select(given).to_series(), columns, True
    series = as_series(given(table.original) if callable(given) else given, argument)
    if len(series) != table.height:
        raise InputError(
            f"{argument} has {len(series):,} values, but the table has {table.height:,} rows"
        )
    return series, [], False


def numbers(series: pl.Series, argument: str) -> Floats:
    """The series as floats, NaN where it is missing."""
    if not (series.dtype.is_numeric() or series.dtype in (pl.Boolean, pl.Null)):
        raise InputError(
            f'{argument} column "{series.name}" must hold numbers, but it holds'
            f" {listing(series.drop_nulls().head(3))}"
        )
    return series.cast(pl.Float64).to_numpy()


def finite_numbers(series: pl.Series, argument: str) -> Floats:
    values = numbers(series, argument)
    if (large := np.abs(values) > 1e75).any():
        raise InputError(
            f'{argument} column "{series.name}" has {values[large.argmax()]:g} in row'
            f" {large.argmax() + 1:,}, which no mean survives; leave such rows out, or make"
            " them missing"
        )
    return values


def observe_numbers(table: Table, mean: Any) -> Observed:
    series, columns, _ = per_row(table, mean, "mean")
    seconds = series.dt.total_microseconds() / 1e6 if series.dtype == pl.Duration else series
    values = finite_numbers(seconds, "mean")[None]
    return Observed(table, values, dict.fromkeys(columns, "defines the mean"))


def label_column(table: Table, given: Any, argument: str) -> tuple[pl.Series, list[str]]:
    """As `per_row`, with a condition that is NULL being false."""
    series, columns, is_condition = per_row(table, given, argument)
    return (
        series.fill_null(False) if is_condition and series.dtype == pl.Boolean else series
    ), columns


def _flags(series: pl.Series, argument: str) -> Floats:
    if (flags := yes_no(series)) is not None:
        return flags.cast(pl.Float64).to_numpy()
    if series.dtype.is_nested() or series.dtype == pl.Object:
        raise InputError(f'{argument} "{series.name}" must hold one yes or no for each row')
    name = series.name if series.name.isidentifier() else sql.identifier(series.name)
    values = list(spellings(series))
    if series.dtype.is_numeric():
        largest = without_nan(series).cast(pl.Float64).max()
        way_out = (
            f'--{argument} "{name} >= {sql.literal(largest)}", or, if it counts failures, name the'
            " column of totals with --count"
        )
    else:
        rarest = series.filter(series.is_in(values)).value_counts(sort=True, name="\0")[-1, 0]
        way_out = f'--{argument} "{name} = {sql.literal(str(rarest))}"'
    raise InputError(
        f'{argument} column "{series.name}" has {len(values):,} values ({listing(values)});'
        f" say which is a failure: {way_out}"
    )


def _whole_numbers(series: pl.Series, argument: str) -> Floats:
    values = numbers(series, argument)
    bad = (values < 0) | np.isinf(values) | (np.floor(values) < values)
    if bad.any():
        row = int(bad.argmax())
        raise InputError(
            f'{argument} column "{series.name}" must hold whole numbers of 0 or more, but row'
            f" {row + 1:,} has {values[row]:g}"
        )
    return values
