"""What the user calls a failure, as a number for each row."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from truerate.arrays import Floats
from truerate.data import sql
from truerate.data.per_row import PerRow, numbers, per_row
from truerate.data.table import Table, is_text, unnamed, without_nan
from truerate.data.yes_no import spellings, yes_no
from truerate.errors import InputError, listing
from truerate.outcomes.failure_checks import check_failure, check_not_success
from truerate.outcomes.observations import Observations, Observed, Scope

MAX_COUNT = 1e13
"""The most cases in one row, so that sums of many such rows are still exact as floats."""

Further = Callable[[Table, Floats], Floats]
"""From a batch and its failures, one more number for each row."""


def observe_failures(
    scope: Scope,
    failure: Any,
    count: str | None,
    further_columns: Mapping[str, str] | None = None,
    further: Further | None = None,
) -> Observations:
    """Each row's failures, the cases that it stands for, and any `further` number.

    `further_columns` are those that it is read from, each with the reason to set it aside.
    """
    given = per_row(scope.data, failure, "failure")
    set_aside = dict.fromkeys(given.columns, "defines the failure") | dict(further_columns or {})
    if count is not None:
        set_aside[count := scope.data.resolve(count, "count")] = "defines the count"
    failures = failures_in(given, count)

    def observe(table: Table) -> Observed:
        rows = failures(table)
        if further is None:
            return rows
        return replace(rows, values=np.vstack([rows.values, further(table, rows.values[0])]))

    found = Observations(scope, scope.selected(set_aside), set_aside, observe)
    if found.census.spellings:
        _flags(pl.Series(str(failure), sorted(found.census.spellings)), "failure")
    check_not_success(found, failure, given, count)
    if isinstance(failure, str):
        check_failure(found, failure, given, count is not None)
    return found


def observe_counts(
    scope: Scope, failure: Any, further_columns: Mapping[str, str], further: Further
) -> Observations:
    """Each row's failures, which may be any whole number, and a `further` number."""
    given = per_row(scope.data, failure, "failure")
    set_aside = dict.fromkeys(given.columns, "defines the failure") | dict(further_columns)
    yes_or_no = failures_in(given, None)

    def observe(table: Table) -> Observed:
        if (series := given.values(table)).dtype.is_numeric():
            rows = Observed(table, _whole_numbers(table, series, "failure")[None])
        else:
            rows = yes_or_no(table)
        return replace(rows, values=np.array([rows.values[0], further(table, rows.values[0])]))

    found = Observations(scope, scope.selected(set_aside), set_aside, observe)
    check_not_success(found, failure, given, None)
    return found


def holds_counts(scope: Scope, failure: Any) -> bool:
    """Whether the failure is a number that is above 1 in some row."""
    given = per_row(scope.data, failure, "failure")

    def several(table: Table) -> int:
        series = given.values(table)
        return int(series.dtype.is_numeric() and (numbers(series, "failure") > 1).any())

    return bool(scope.tables(scope.selected(given.columns), given.columns).total(several, bool))


def failures_in(
    given: PerRow, count: str | None, argument: str = "failure"
) -> Callable[[Table], Observed]:
    """Reads a batch's failures and cases. With `count`, a yes or no holds for all of a row's
    cases."""

    def observe(table: Table) -> Observed:
        series, nulls, cases = given.values(table), None, None
        if given.is_condition and series.dtype == pl.Boolean:
            series, nulls = series.fill_null(False), series.is_null().to_numpy()
        values = np.ones((2, table.height))
        if count is not None:
            values[1] = cases = _whole_numbers(table, table.column(count), "count")
        if are_counts := cases is not None and series.dtype.is_numeric():
            values[0] = _whole_numbers(table, series, argument)
        else:
            np.multiply(_flags(series, argument), values[1], out=values[0])
        if cases is not None and len(over := np.flatnonzero(values[0] > cases)):
            raise InputError(
                f'{table.row(over[0])} has {values[0, over[0]]:,.0f} failures but "{count}" is only'
                f" {cases[over[0]]:,.0f}; count must be the total, failures included"
            )
        spelled = frozenset(map(str, spellings(series)) if is_text(series.dtype) else ())
        return Observed(table, values, cases, nulls, spelled, are_counts)

    return observe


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
    plural = "s" if len(values) > 1 else ""
    raise InputError(
        f'{argument} column "{series.name}" has {len(values):,} value{plural}'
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
