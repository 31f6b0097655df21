"""Parses text columns as dates and timestamps, and gives each column one time zone."""

import re
from collections.abc import Collection

import polars as pl

from truerate.data.arrow import offset_minutes, zone_at
from truerate.data.files.spellings import (
    AFTER_ZONE,
    BEFORE_CLOCK,
    CLOCK,
    CLOCKS,
    DATES,
    SHORT_DOTTED,
    WEEKDAY,
    ZONE,
    DateFormat,
)

_EPOCH_SECONDS = (631_152_000, 4_102_444_800)
"""The years 1990 to 2099 in seconds since 1970."""
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def readings(text: pl.Series, order: str | None) -> dict[str | None, pl.Series]:
    """The column under each order of day, month and year that fits every value.

    `order` is the one that the user named, if any.
    Times with a zone come as their clock and its minutes ahead of UTC, for `zoned` to finish.
    """
    first = str(text.first(ignore_nulls=True))
    found: dict[str | None, pl.Series] = {}
    for spelling in DATES:
        if (
            (spelling.order == order or not spelling.on_request)
            and re.match(_value_pattern(spelling), first)
            and (moments := _read(text, spelling)) is not None
        ):
            found.setdefault(spelling.order, moments)
    # Only 24-Mar-05 with its year first by request has readings both with and without an order.
    return {order: found[order]} if None in found and order in found else found


def layout(text: pl.Series) -> str:
    """The pattern of these dates. One file's column of dates has the same one throughout."""
    first = str(text.first(ignore_nulls=True))
    fitting = (one.pattern for one in DATES if re.match(_value_pattern(one), first))
    return next(fitting, DATES[0].pattern)


def are_dotted(text: pl.Series) -> bool:
    """Whether dates have dots between their parts, as where the day usually comes first."""
    return bool(re.match(rf"{WEEKDAY}?\d+\.", str(text.first(ignore_nulls=True))))


def could_be_codes(text: pl.Series) -> bool:
    """Whether all these dates are like 01.02.03, with no time and no day above 12 to show one."""
    pattern = f"^{SHORT_DOTTED}$"
    if not re.match(pattern, str(text.first(ignore_nulls=True))):
        return False
    return text.str.contains(r"^((0\d|1[0-2])\.){2}\d\d$").all()


def epoch_unit(low: float, high: float) -> str | None:
    """The unit in which numbers in this range are times since 1970; None if there is none."""
    first, last = _EPOCH_SECONDS
    fitting = (unit for unit, n in _PER_SECOND.items() if first * n <= low and high < last * n)
    return next(fitting, None)


def from_epoch(numbers: pl.Series, unit: str) -> pl.Series:
    """Numbers of `unit` since 1970 as times in UTC."""
    if unit == "ns":
        return numbers.cast(pl.Int64).cast(pl.Datetime("ns", "UTC"))
    wide = numbers.cast(pl.Float64) * (10**6 // _PER_SECOND[unit])
    return wide.round().cast(pl.Int64).cast(pl.Datetime("us", "UTC"))


def _value_pattern(spelling: DateFormat) -> str:
    """The regular expression for a date with an optional weekday, time and zone."""
    time = f"{BEFORE_CLOCK}(?P<clock>{CLOCK}) ?(?:(?P<zone>{ZONE}){AFTER_ZONE})?"
    return f"^{WEEKDAY}?(?P<date>{spelling.pattern})(?:{time})?$"


def _read(text: pl.Series, spelling: DateFormat) -> pl.Series | None:
    """The column parsed in this format; None unless every value fits."""
    if spelling is DATES[0] and (quick := read_iso(text)) is not None:
        return quick
    if spelling.format == "%d/%B/%Y" and (quick := _read_access_log_time(text)) is not None:
        return quick
    parts = text.str.extract_groups(_value_pattern(spelling)).struct.unnest()
    dates = parts["date"].str.to_date(spelling.format, strict=False)
    if dates.null_count() > text.null_count():
        return None
    if parts["clock"].null_count() == len(text):
        return dates
    clock = (
        parts["clock"].str.replace(",", ".", literal=True).str.replace(r" ?([AaPp][Mm])", " ${1}")
    )
    times = clock.str.to_time(CLOCKS[0], strict=False)
    for other in CLOCKS[1:]:
        if times.null_count() > clock.null_count():
            times = times.fill_null(clock.str.to_time(other, strict=False))
    if times.null_count() > clock.null_count():
        return None
    moments = dates.cast(pl.Datetime("us")) + (times.to_physical().fill_null(0) // 1000).cast(
        pl.Duration("us")
    )
    return _with_zones(moments, parts["zone"])


def _read_access_log_time(text: pl.Series) -> pl.Series | None:
    """The fast path for 10/Oct/2024:13:55:36 -0700, as in an access log."""
    moments = text.str.head(20).str.to_datetime(
        "%d/%b/%Y:%H:%M:%S", time_unit="us", strict=False, cache=False
    )
    zones = text.str.slice(21)
    if (
        moments.null_count() > text.null_count()
        or not zones.unique().str.contains(r"^[+-]\d{4}$").all()
    ):
        return None
    return _with_zones(moments, zones)


def _with_zones(clock: pl.Series, zones: pl.Series) -> pl.Series:
    if not (minutes := {zone: offset_minutes(zone) or 0 for zone in zones.drop_nulls().unique()}):
        return clock
    return _with_offsets(clock, zones.replace_strict(minutes, default=None, return_dtype=pl.Int16))


def read_iso(text: pl.Series) -> pl.Series | None:
    """The fast path for ISO 8601 in one shape throughout, with no offset other than Z."""
    first = str(text.first(ignore_nulls=True))
    if not re.match(r"\d{4}-\d\d?-\d\d?($|[T ][\d:.]+Z?$)", first):
        return None
    if (utc := first.endswith("Z")) or len(first) > 10:
        separator = "T" if "T" in first else " "
        fraction = "%.f" if "." in first else ""
        shape = f"%Y-%m-%d{separator}%H:%M:%S{fraction}{'Z' if utc else ''}"
        moments = text.str.to_datetime(shape, time_unit="us", strict=False, cache=False)
    else:
        moments = text.str.to_date("%Y-%m-%d", strict=False)
    # %Y also takes the 24 of 24-03-05.
    if moments.null_count() > text.null_count() or _has_short_year(moments):
        return None
    return _with_offsets(moments, pl.zeros(len(text), pl.Int16, eager=True)) if utc else moments


def _has_short_year(moments: pl.Series) -> bool:
    return bool(moments.gather(moments.arg_min() or 0).dt.year()[0] < 1000)


def _with_offsets(clock: pl.Series, ahead: pl.Series) -> pl.Series:
    return pl.DataFrame({"clock": clock, "ahead": ahead}).to_struct()


def offsets_in(reading: pl.Series) -> frozenset[int]:
    """The distinct UTC offsets of a parsed column, in minutes."""
    return frozenset(
        reading.struct["ahead"].drop_nulls().unique() if reading.dtype == pl.Struct else ()
    )


def zone_of(offsets: Collection[int]) -> str | None:
    """The time zone for a column with these UTC offsets, in minutes.

    One offset is kept. Two that are an hour apart are taken for summer time, and winter time is
    used throughout, so that the times keep their order. Any other mix is converted to UTC.
    """
    if not offsets:
        return None
    return zone_at(min(offsets)) if max(offsets) - min(offsets) in (0, 60) else "UTC"


def zoned(reading: pl.Series, offsets: Collection[int]) -> pl.Series:
    """Converts a parsed chunk to the zone for `offsets`, which are those of the whole column.

    A time without an offset is given the least of them.
    """
    has_offsets = reading.dtype == pl.Struct
    clock = (reading.struct["clock"] if has_offsets else reading).cast(pl.Datetime("us"))
    if (zone := zone_of(offsets)) is None:
        return clock
    ahead = reading.struct["ahead"] if has_offsets else pl.Series([None], dtype=pl.Int16)
    shift = (ahead.fill_null(min(offsets)).cast(pl.Int64) * 60_000_000).cast(pl.Duration("us"))
    return (clock - shift).dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
