"""Brings a column of any type to one of two plain forms: labels, or numbers in order."""

import re
from dataclasses import dataclass
from typing import Literal

import polars as pl

from truerate.arrays import Floats
from truerate.data.column_names import TIME_NAME
from truerate.data.distinct import Distinct, numbered
from truerate.data.sql import identifier, literal
from truerate.data.table import Table, unnamed

_ISO_TIME = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:\d\d)?)?$"
_EXACT_IN_FLOAT = 2**53
"""A float64 holds every whole number below this exactly."""

Kind = Literal["number", "float32", "date", "timestamp"]
TIME_KINDS = ("date", "timestamp")


@dataclass(frozen=True)
class Ordered:
    kind: Kind
    numbers: Floats
    """NaN for missing; moments are microseconds on the column's own clock."""
    sql: str
    """The expression that gives the same values in DuckDB."""


Values = Ordered | Distinct


def reading(table: Table, column: str, series: pl.Series) -> Values | None:
    """Labels come as their distinct values. None is a type that conditions cannot speak of."""
    name, series = identifier(column), unnamed(series)
    dtype = series.dtype
    if dtype in (pl.String, pl.Categorical, pl.Enum, pl.Boolean):
        found = labels(table, column, series)
        if (
            dtype in (pl.Enum, pl.Boolean)
            or (moments := _iso_times(found.values.to_series())) is None
        ):
            return found
        return Ordered("timestamp", _floats(moments)[found.position], f"CAST({name} AS TIMESTAMP)")
    if dtype.is_integer() and _too_long_for_float(series):
        # Nanoseconds since 1970 are a quantity. Any other number this long is an id.
        if TIME_NAME.search(column):
            return Ordered("number", _floats(series), f"CAST({name} AS DOUBLE)")
        return labels(table, column, series)
    if dtype.is_numeric():
        numbers = series.cast(pl.Float64)
        # DuckDB ranks NaN above every number; here it is missing.
        sql = f"nullif({name}, 'NaN')" if numbers.is_nan().any() else name
        return Ordered("float32" if dtype == pl.Float32 else "number", numbers.to_numpy(), sql)
    if dtype == pl.Date:
        return Ordered("date", _floats(series.cast(pl.Datetime("us"))), name)
    if isinstance(dtype, pl.Datetime):
        sql = f"timezone({literal(dtype.time_zone)}, {name})" if dtype.time_zone else name
        clock = series.dt.replace_time_zone(None).dt.cast_time_unit("us")
        return Ordered("timestamp", _floats(clock), sql)
    if dtype == pl.Duration:
        return Ordered("number", _floats(series.dt.total_microseconds() / 1e6), f"epoch({name})")
    if dtype == pl.Time:
        return Ordered("number", _floats(series.dt.hour()), f"hour({name})")
    return None


def labels(table: Table, column: str, series: pl.Series | None = None) -> Distinct:
    """The column's distinct values and each row's position among them, found once for each
    batch.

    Pass the column as `series` if it has been fetched already.
    """
    return table.once(
        ("labels", column),
        lambda: numbered(unnamed(table.column(column) if series is None else series).to_frame()),
    )


def _floats(series: pl.Series) -> Floats:
    return series.to_physical().cast(pl.Float64).to_numpy()


def _iso_times(text: pl.Series) -> pl.Series | None:
    """Text that is all ISO dates or times, as frames read from CSV often hold, on its own clock."""
    first = text.first(ignore_nulls=True)
    if not (
        isinstance(first, str) and re.match(_ISO_TIME, first) and text.str.contains(_ISO_TIME).all()
    ):
        return None
    clock = (text.str.replace("T", " ", literal=True) + " 00:00:00").str.slice(0, 19)
    moments = clock.str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", strict=False)
    return moments if moments.null_count() == text.null_count() else None


def _too_long_for_float(series: pl.Series) -> bool:
    ends = (series.min(), series.max())
    return any(isinstance(end, int) and abs(end) >= _EXACT_IN_FLOAT for end in ends)
