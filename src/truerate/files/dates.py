"""Text as dates and timestamps."""

import re

import polars as pl

from truerate.files.formats import BEFORE_CLOCK, CLOCK, CLOCKS, DATES, WEEKDAY, ZONE, DateFormat
from truerate.tables.arrow import zone_at


def readings(text: pl.Series) -> dict[str | None, pl.Series]:
    """The column under each order of day and month that fits every value."""
    first = str(text.first(ignore_nulls=True))
    found: dict[str | None, pl.Series] = {}
    for spelling in DATES:
        if re.match(_whole(spelling), first) and (moments := _read(text, spelling)) is not None:
            found.setdefault(spelling.order, moments)
    return found


def _whole(spelling: DateFormat) -> str:
    time = f"{BEFORE_CLOCK}(?P<clock>{CLOCK}) ?(?P<zone>{ZONE})?"
    return f"^{WEEKDAY}?(?P<date>{spelling.pattern})(?:{time})?$"


def _read(text: pl.Series, spelling: DateFormat) -> pl.Series | None:
    if spelling is DATES[0] and (quick := _as_programs_write(text)) is not None:
        return quick
    parts = text.str.extract_groups(_whole(spelling)).struct.unnest()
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
    return _zoned(moments, parts["zone"])


def _as_programs_write(text: pl.Series) -> pl.Series | None:
    """ISO 8601 in one shape throughout, with no offset, needs no regular expression."""
    first = str(text.first(ignore_nulls=True))
    if len(first) == 10:
        moments = text.str.to_date("%Y-%m-%d", strict=False)
    else:
        utc, fraction = first.endswith("Z"), "%.f" * ("." in first)
        shape = f"%Y-%m-%d{'T' if 'T' in first else ' '}%H:%M:%S{fraction}{'Z' * utc}"
        moments = text.str.to_datetime(shape, time_unit="us", strict=False, cache=False)
        moments = moments.dt.replace_time_zone("UTC" if utc else None)
    return moments if moments.null_count() == text.null_count() else None


def _zoned(clock: pl.Series, zones: pl.Series) -> pl.Series:
    """One offset is kept. Two that are an hour apart are summer time, and the clock is kept as it
    stands. Times from several zones are brought to UTC."""
    minutes = {zone: _minutes(zone) for zone in zones.drop_nulls().unique()}
    offsets = sorted(set(minutes.values()))
    if not offsets or (len(offsets) == 2 and offsets[1] - offsets[0] == 60):
        return clock
    ahead = zones.replace_strict(minutes, default=offsets[0], return_dtype=pl.Int64) * 60_000_000
    utc = (clock - ahead.cast(pl.Duration("us"))).dt.replace_time_zone("UTC")
    return utc.dt.convert_time_zone(zone_at(offsets[0]) if len(offsets) == 1 else "UTC")


def _minutes(zone: str) -> int:
    digits = re.sub(r"\D", "", zone).ljust(4, "0")
    return (int(digits[:2]) * 60 + int(digits[2:])) * (-1 if zone.startswith("-") else 1)
