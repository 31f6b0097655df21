"""What the user calls a failure, or the number whose mean they want, as numbers for each row."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from truerate.arrays import Floats
from truerate.data import sql
from truerate.data.per_row import PerRow, finite_numbers, numbers, per_row
from truerate.data.table import Table, is_text, unnamed, without_nan
from truerate.data.yes_no import spellings, yes_no
from truerate.errors import InputError, listing
from truerate.outcomes.failure_checks import check_slips
from truerate.outcomes.observations import Observations, Observed, Scope

MAX_COUNT = 1e13


def observe_failures(scope: Scope, failure: Any, count: str | None) -> Observations:
    """Two numbers a row: its failures, and the cases that it stands for."""
    given = per_row(scope.data, failure, "failure")
    set_aside = dict.fromkeys(given.columns, "defines the failure")
    if count is not None:
        set_aside[count := scope.data.resolve(count, "count")] = "defines the count"
    found = Observations(scope, scope.selected(set_aside), set_aside, failures_in(given, count))
    if found.census.spellings:
        _flags(pl.Series(str(failure), sorted(found.census.spellings)), "failure")
    if isinstance(failure, str):
        check_slips(found, failure, given, count is not None)
    return found


def failures_in(
    given: PerRow, count: str | None, argument: str = "failure"
) -> Callable[[Table], Observed]:
    def observe(table: Table) -> Observed:
        series, nulls, cases = given.values(table), None, None
        if given.is_condition and series.dtype == pl.Boolean:
            series, nulls = series.fill_null(False), series.is_null().to_numpy()
        values = np.ones((2, table.height))
        if count is not None:
            values[1] = cases = _whole_numbers(table, table.column(count), "count")
        if cases is not None and series.dtype.is_numeric():
            values[0] = _whole_numbers(table, series, argument)
        else:
            np.multiply(_flags(series, argument), values[1], out=values[0])
        if cases is not None and len(over := np.flatnonzero(values[0] > cases)):
            raise InputError(
                f'{table.row(over[0])} has {values[0, over[0]]:,.0f} failures but "{count}" is only'
                f" {cases[over[0]]:,.0f}; count must be the total, failures included"
            )
        spelled = frozenset(map(str, spellings(series)) if is_text(series.dtype) else ())
        return Observed(table, values, cases, nulls, spelled)

    return observe


def observe_numbers(scope: Scope, mean: Any) -> Observations:
    given = per_row(scope.data, mean, "mean")

    def observe(table: Table) -> Observed:
        series = given.values(table)
        if series.dtype == pl.Duration:
            series = (unnamed(series).dt.total_microseconds() / 1e6).alias(series.name)
        return Observed(table, finite_numbers(table, series, "mean")[None])

    set_aside = dict.fromkeys(given.columns, "defines the mean")
    return Observations(scope, scope.selected(set_aside), set_aside, observe)


def _flags(series: pl.Series, argument: str) -> Floats:
    if (flags := yes_no(series)) is not None:
        return flags.cast(pl.Float64).to_numpy()
    if series.dtype.is_nested() or series.dtype == pl.Object:
        raise InputError(f'{argument} "{series.name}" must hold one yes or no for each row')
    name = sql.as_typed(series.name)
    values = list(spellings(series))
    if series.dtype.is_numeric():
        largest = without_nan(series).cast(pl.Float64).max()
        way_out = (
            f'--{argument} "{name} >= {sql.literal(largest)}", or, if it counts failures, name the'
            " column of totals with --count"
        )
    else:
        rarest = (
            unnamed(series)
            .filter(unnamed(series).is_in(values))
            .value_counts(sort=True, name="\0")[-1, 0]
        )
        way_out = f'--{argument} "{name} = {sql.literal(str(rarest))}"'
    raise InputError(
        f'{argument} column "{series.name}" has {len(values):,} value{"s" * (len(values) > 1)}'
        f" ({listing(values)}); say which is a failure: {way_out}"
    )


def _whole_numbers(table: Table, series: pl.Series, argument: str) -> Floats:
    values = numbers(series, argument)
    if (values > MAX_COUNT).any():
        raise InputError(
            f'{argument} column "{series.name}" has a count above the limit, {MAX_COUNT:g}'
        )
    bad = (values < 0) | (np.floor(values) < values)
    if bad.any():
        row = int(bad.argmax())
        raise InputError(
            f'{argument} column "{series.name}" must hold whole numbers of 0 or more, but'
            f" {table.row(row)} has {values[row]:g}"
        )
    return values
