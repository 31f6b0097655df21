"""Parses text columns as durations: 50ms, 1m30s, PT1.5S, 26:30:00 or "1 day, 2:30:00"."""

import re

import polars as pl

_UNITS = (
    ("d|days?", 86_400e9),
    ("h|hrs?|hours?", 3_600e9),
    ("m|mins?|minutes?", 60e9),
    ("s|secs?|seconds?", 1e9),
    ("ms|msecs?|milliseconds?", 1e6),
    ("[uµμ]s|microseconds?", 1e3),
    ("ns|nanoseconds?", 1.0),
)
"""The spellings of each unit, and its nanoseconds."""
_AMOUNT = r"([0-9]+(?:\.[0-9]+)?)"
_WITH_UNITS = "^(-)?" + "".join(f"(?:{_AMOUNT} ?(?:{unit}) ?)?" for unit, _ in _UNITS) + "$"
_ISO = f"^(-)?P(?:{_AMOUNT}D)?(?:T(?:{_AMOUNT}H)?(?:{_AMOUNT}M)?(?:{_AMOUNT}S)?)?$"
_CLOCK = r"^(-)??(?:(-?[0-9]+) days?,? \+?)?([0-9]+):([0-5][0-9]):([0-5][0-9](?:\.[0-9]+)?)$"
"""In Python's "-1 day, 23:00:00", the sign belongs to the days alone."""
_ZERO = r"^(-)?(0(?:\.0+)?)$"
"""Zero is the same in every unit, and is often written without one."""
_PATTERNS = (_WITH_UNITS, _ISO, _CLOCK, _ZERO)
"""The groups of each are the sign, and then the amounts in the order of `_UNITS`."""
_OTHER_MEANING = r"^(-?0(\.0+)?|[\d.]+ ?m|\d*0s|\d+d|([01]?\d|2[0-3]):[\d:.]+)$"
"""Matches what may be metres or months (5m), a decade (20s), a label (3d) or a time of day."""


def readings(text: pl.Series) -> dict[None, pl.Series]:
    """The durations, under the key None; nothing unless every value is one."""
    first = str(text.first(ignore_nulls=True))
    if not any(re.match(pattern, first) for pattern in _PATTERNS):
        return {}
    nanoseconds = pl.repeat(None, len(text), dtype=pl.Float64, eager=True)
    for pattern in _PATTERNS:
        nanoseconds = nanoseconds.fill_null(_nanoseconds(text, pattern))
        if nanoseconds.null_count() == text.null_count():
            whole = (nanoseconds / 1000).round().cast(pl.Int64, strict=False)
            fits = whole.null_count() == text.null_count()
            return {None: whole.cast(pl.Duration("us"))} if fits else {}
    return {}


def could_be_labels(text: pl.Series) -> bool:
    """Whether every one of these durations has another common meaning."""
    return text.str.contains(_OTHER_MEANING).all()


def has_short_hour(text: pl.Series) -> bool:
    """Whether some value is like 1:30:00. A workbook's time of day would be 01:30:00."""
    return text.str.contains(r"^\d:").any()


def _nanoseconds(text: pl.Series, pattern: str) -> pl.Series:
    parts = text.str.extract_groups(pattern).struct.unnest()
    sign, *names = parts.columns
    amounts = [
        pl.col(name).cast(pl.Float64) * size for name, (_, size) in zip(names, _UNITS, strict=False)
    ]
    total = pl.sum_horizontal(amounts) * pl.when(pl.col(sign).is_null()).then(1).otherwise(-1)
    has_amount = pl.any_horizontal(pl.col(names).is_not_null())
    return parts.select(pl.when(has_amount).then(total)).to_series().alias(text.name)
