"""Brings a column of any type to one of three plain forms: labels, numbers or moments."""

import re
from dataclasses import dataclass
from typing import Literal

import polars as pl

from truerate.tables.distinct import distinct
from truerate.tables.sql import identifier, literal
from truerate.tables.table import unnamed

_ISO_TIME = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:\d\d)?)?$"
TIME_NAME = re.compile(r"time|date|epoch|(^|[\W_])(ts|at|ns)$", re.IGNORECASE)
_EXACT_IN_FLOAT = 2**53

Kind = Literal["labels", "ranked", "number", "float32", "date", "timestamp"]


@dataclass(frozen=True)
class Reading:
    kind: Kind
    series: pl.Series
    """Numbers are Float64 with NaN or null for missing; moments are naive, in microseconds."""
    sql: str
    """The expression that gives the same values in DuckDB."""


def reading(series: pl.Series) -> Reading | None:
    """None for a type that conditions cannot speak of, such as a list."""
    timed = TIME_NAME.search(series.name)
    name, dtype, series = identifier(series.name), series.dtype, unnamed(series)
    if dtype == pl.String and (moments := _iso_times(series)) is not None:
        return Reading("timestamp", moments, f"CAST({name} AS TIMESTAMP)")
    if dtype == pl.Enum:
        return Reading("ranked", series, name)
    if dtype in (pl.String, pl.Categorical, pl.Boolean):
        return Reading("labels", series, name)
    if dtype.is_integer() and _too_long_for_float(series):
        # Nanoseconds since 1970 are a quantity. Any other number this long is an id.
        if timed:
            return Reading("number", series.cast(pl.Float64), f"CAST({name} AS DOUBLE)")
        return Reading("labels", series, name)
    if dtype.is_numeric():
        numbers = series.cast(pl.Float64)
        # DuckDB ranks NaN above every number; here it is missing.
        sql = f"nullif({name}, 'NaN')" if numbers.is_nan().any() else name
        return Reading("float32" if dtype == pl.Float32 else "number", numbers, sql)
    if dtype == pl.Date:
        return Reading("date", series.cast(pl.Datetime("us")), name)
    if isinstance(dtype, pl.Datetime):
        sql = f"timezone({literal(dtype.time_zone)}, {name})" if dtype.time_zone else name
        return Reading("timestamp", series.dt.replace_time_zone(None).dt.cast_time_unit("us"), sql)
    if dtype == pl.Duration:
        return Reading("number", series.dt.total_microseconds() / 1e6, f"epoch({name})")
    if dtype == pl.Time:
        return Reading("number", series.dt.hour().cast(pl.Float64), f"hour({name})")
    return None


def _iso_times(text: pl.Series) -> pl.Series | None:
    """Text that is all ISO dates or times, as frames read from CSV often hold, on its own clock."""
    first = text.first(ignore_nulls=True)
    if not (isinstance(first, str) and re.match(_ISO_TIME, first)):
        return None
    found = distinct(text.to_frame())
    text = found.values.to_series()
    if not text.str.contains(_ISO_TIME).all():
        return None
    clock = (text.str.replace("T", " ", literal=True) + " 00:00:00").str.slice(0, 19)
    moments = clock.str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", strict=False)
    return moments.gather(found.position) if moments.null_count() == text.null_count() else None


def _too_long_for_float(series: pl.Series) -> bool:
    ends = (series.min(), series.max())
    return any(isinstance(end, int) and abs(end) >= _EXACT_IN_FLOAT for end in ends)
