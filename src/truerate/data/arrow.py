"""Converts Arrow columns to polars, keeping the UTC offsets, UUIDs and category order they have."""

from typing import Any

import polars as pl

# polars takes a fixed offset only in whole hours. These zones keep the others all year.
_ZONE_AT_OFFSET = {
    "+03:30": "Asia/Tehran",
    "+04:30": "Asia/Kabul",
    "+05:30": "Asia/Kolkata",
    "+05:45": "Asia/Kathmandu",
    "+06:30": "Asia/Yangon",
    "+08:45": "Australia/Eucla",
    "+09:30": "Australia/Darwin",
    "-09:30": "Pacific/Marquesas",
}


def zone_at(minutes: int) -> str:
    """A zone that is this far ahead of UTC all year; UTC if there is none."""
    hours, rest = divmod(abs(minutes), 60)
    if not rest and -12 * 60 <= minutes <= 14 * 60:
        return f"Etc/GMT{-minutes // 60:+}" if minutes else "UTC"
    return _ZONE_AT_OFFSET.get(f"{'-' if minutes < 0 else '+'}{hours:02}:{rest:02}", "UTC")


def polars_reads_as_it_is(dtype: Any) -> bool:
    """Whether polars converts this Arrow type correctly without `from_arrow`."""
    offset = (getattr(dtype, "tz", None) or "").startswith(("+", "-"))
    return not (offset or hasattr(dtype, "extension_name") or hasattr(dtype, "ordered"))


def from_arrow(column: Any) -> pl.Series:
    import pyarrow as pa

    zone = getattr(column.type, "tz", None) or ""
    if zone.startswith(("+", "-")) and not zone.endswith(":00"):
        column = column.cast(pa.timestamp(column.type.unit, _ZONE_AT_OFFSET.get(zone, "UTC")))
    if getattr(column.type, "extension_name", "") == "arrow.uuid":
        column = pa.array([uuid and str(uuid) for uuid in column.to_pylist()], pa.string())
    series = pl.Series(column)
    if getattr(column.type, "ordered", False) and series.dtype == pl.Categorical and len(series):
        first = column.unify_dictionaries().chunk(0) if hasattr(column, "chunks") else column
        return series.cast(pl.Enum(first.dictionary.to_pylist()))
    return series
