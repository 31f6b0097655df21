"""Converts Arrow columns to polars, keeping the UTC offsets, UUIDs and category order they have."""

import re
from typing import Any

import polars as pl

# polars takes a fixed offset only in whole hours. These zones keep others, with no summer time.
_ZONE_AT_MINUTES = {
    270: "Asia/Kabul",
    330: "Asia/Kolkata",
    345: "Asia/Kathmandu",
    390: "Asia/Yangon",
    570: "Australia/Darwin",
    -570: "Pacific/Marquesas",
}
_JAVA_ZONES = {
    "ACT": "Australia/Darwin",
    "AET": "Australia/Sydney",
    "AGT": "America/Argentina/Buenos_Aires",
    "ART": "Africa/Cairo",
    "AST": "America/Anchorage",
    "BET": "America/Sao_Paulo",
    "BST": "Asia/Dhaka",
    "CAT": "Africa/Harare",
    "CNT": "America/St_Johns",
    "CST": "America/Chicago",
    "CTT": "Asia/Shanghai",
    "EAT": "Africa/Addis_Ababa",
    "ECT": "Europe/Paris",
    "IET": "America/Indiana/Indianapolis",
    "IST": "Asia/Kolkata",
    "JST": "Asia/Tokyo",
    "MIT": "Pacific/Apia",
    "NET": "Asia/Yerevan",
    "NST": "Pacific/Auckland",
    "PLT": "Asia/Karachi",
    "PNT": "America/Phoenix",
    "PRT": "America/Puerto_Rico",
    "PST": "America/Los_Angeles",
    "SST": "Pacific/Guadalcanal",
    "UT": "UTC",
    "VST": "Asia/Ho_Chi_Minh",
    "Z": "UTC",
}
"""The short names that Spark takes for a session's zone, as java.time.ZoneId defines them."""
_DECIMAL128_DIGITS = 38
"""The most digits in a decimal of polars."""
_OFFSET = re.compile(r"(?:UTC?|GMT)?([+-])(\d\d?)(?::?(\d\d))?(?::?\d\d)?")


def offset_minutes(zone: str) -> int | None:
    """The minutes ahead of UTC; None if the zone is no offset.

    >>> offset_minutes("+05:30"), offset_minutes("GMT-8"), offset_minutes("Europe/Paris")
    (330, -480, None)
    """
    if not (found := _OFFSET.fullmatch(zone)):
        return None
    return (int(found[2]) * 60 + int(found[3] or 0)) * (-1 if found[1] == "-" else 1)


def zone_at(minutes: int) -> str:
    """A zone that is this far ahead of UTC all year; UTC if there is none."""
    if minutes and not minutes % 60 and -12 * 60 <= minutes <= 14 * 60:
        return f"Etc/GMT{-minutes // 60:+}"
    return _ZONE_AT_MINUTES.get(minutes, "UTC")


def _renamed_zone(dtype: Any) -> str | None:
    """polars' name for the zone of this Arrow type; None if it needs no other name."""
    zone = getattr(dtype, "tz", None) or ""
    minutes = offset_minutes(zone)
    return _JAVA_ZONES.get(zone) if minutes is None else zone_at(minutes)


def _without_decimal256(dtype: Any) -> Any:
    """The Arrow type with each 256-bit decimal as a 128-bit one if it fits, or else as a float."""
    import pyarrow as pa

    def narrowed(field: Any) -> Any:
        return field.with_type(_without_decimal256(field.type))

    if "decimal256" not in str(dtype):
        return dtype
    if pa.types.is_decimal256(dtype):
        fits = dtype.precision <= _DECIMAL128_DIGITS
        return pa.decimal128(dtype.precision, dtype.scale) if fits else pa.float64()
    if pa.types.is_struct(dtype):
        return pa.struct(map(narrowed, dtype))
    if pa.types.is_map(dtype):
        return pa.map_(narrowed(dtype.key_field), narrowed(dtype.item_field))
    if pa.types.is_dictionary(dtype):
        return _without_decimal256(dtype.value_type)
    return pa.large_list(narrowed(dtype.value_field))


def polars_reads_as_it_is(dtype: Any) -> bool:
    """Whether polars converts this Arrow type correctly without `from_arrow`."""
    return not (
        _renamed_zone(dtype)
        or hasattr(dtype, "extension_name")
        or hasattr(dtype, "ordered")
        or _without_decimal256(dtype) != dtype
    )


def from_arrow(column: Any) -> pl.Series:
    """An Arrow column as a polars series, with its 256-bit decimals in a type that polars has."""
    import pyarrow as pa

    if (narrowed := _without_decimal256(column.type)) != column.type:
        column = column.cast(narrowed)
    if zone := _renamed_zone(column.type):
        column = column.cast(pa.timestamp(column.type.unit, zone))
    if getattr(column.type, "extension_name", "") == "arrow.uuid":
        column = pa.array([uuid and str(uuid) for uuid in column.to_pylist()], pa.string())
    series = pl.Series(column)
    if getattr(column.type, "ordered", False) and series.dtype == pl.Categorical and len(series):
        first = column.unify_dictionaries().chunk(0) if hasattr(column, "chunks") else column
        return series.cast(pl.Enum(first.dictionary.to_pylist()))
    return series
