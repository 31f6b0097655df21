"""Gives each text column its type. What one column leaves open, the others may settle."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import polars as pl

from truerate.errors import InputError, listing
from truerate.files import dates, numbers
from truerate.files.formats import BOOLEANS, CODE_NAME, MISSING, SERIAL_DAYS
from truerate.files.options import Options, note
from truerate.tables.distinct import distinct
from truerate.tables.readings import TIME_NAME
from truerate.tables.table import unnamed
from truerate.threads import spread

_SAMPLE = 200
_WAYS_OUT = {
    "point": ("the decimal mark", "--decimal point or --decimal comma"),
    "day-first": (
        "whether the day or the month comes first",
        "--dates day-first or --dates month-first",
    ),
}


@dataclass(frozen=True)
class _Column:
    readings: dict[Any, pl.Series]
    """By the convention that gives each; under None if it needs none."""
    text: pl.Series


def typed(
    frame: pl.DataFrame, options: Options, codes: Collection[str], usual_mark: str | None
) -> pl.DataFrame:
    """`codes` stay text. `usual_mark` is the decimal mark that this kind of file has, if it has
    one."""
    codes = {*codes, *(name for name in frame.columns if re.search(CODE_NAME, name))}
    texts = [own for own in frame if own.dtype == pl.String]
    found = spread(
        lambda own: _column(unnamed(own), own.name in codes),
        texts,
        frame.height * len(texts),
    )
    shown = {next(iter(own.readings)) for own in found if len(own.readings) == 1}
    chosen = {
        _settled(options.decimal, shown & {"point", "comma"}, usual_mark),
        _settled(options.dates, shown & {"day-first", "month-first"}, None),
    }
    done = {}
    for name, own in zip((own.name for own in texts), found, strict=True):
        done[name] = _pick(name, own, chosen).alias(name)
    _check_doubtful({name: unnamed(own) for name, own in done.items() if name not in codes})
    return pl.DataFrame([done.get(own.name, own) for own in frame])


def _settled(given: str | None, shown: set[Any], usual: str | None) -> str | None:
    return given or (next(iter(shown)) if len(shown) == 1 else usual)


def _pick(name: str, column: _Column, chosen: set[str | None]) -> pl.Series:
    if len(column.readings) == 1:
        return next(iter(column.readings.values()))
    if meant := chosen & set(column.readings):
        return column.readings[meant.pop()]
    one, other = column.readings.values()
    row = int((one != other).arg_max() or 0)
    what, way_out = _WAYS_OUT[next(iter(column.readings))]
    raise InputError(
        f'column "{name}" has "{column.text[row]}", which could be {one[row]} or {other[row]}, and'
        f" nothing in the file shows {what}; say it with {way_out}"
    )


def _column(text: pl.Series, is_code: bool) -> _Column:
    if not is_code and text.null_count() < len(text):
        quick = numbers.plain_numbers(text)
        if quick is not None and quick.dtype == pl.Int64:
            return _Column({None: quick}, text)
        # With three digits after every point, the points could be marking thousands.
        if quick is not None and "comma" not in numbers.readings(text.drop_nulls().head(_SAMPLE)):
            return _Column({"point": quick.fill_nan(None)}, text)
    head = text.head(10 * _SAMPLE)
    if head.n_unique() > len(head) / 4:
        return _Column(_readings(text, is_code), text)
    found = distinct(text.to_frame())
    values = found.values.to_series()
    readings = _readings(values, is_code)
    same = list(readings) == [None] and readings[None].equals(values, check_dtypes=True)
    return _Column(
        {None: text}
        if same
        else {key: own.gather(found.position) for key, own in readings.items()},
        text,
    )


def _readings(text: pl.Series, is_code: bool) -> dict[Any, pl.Series]:
    accented = (text.str.len_bytes() != text.str.len_chars()).any()
    if accented:
        # One letter or space that can be stored in two ways must not make two values.
        text = text.str.normalize("NFC").str.replace_all("[\u00a0\u202f]", " ")
    text = text.str.strip_chars()
    text = text.set(text == "", None) if (text == "").any() else text
    plain = text.str.normalize("NFKC") if accented else text
    sample = _without_marks(plain.drop_nulls().head(_SAMPLE)).drop_nulls()
    if is_code or text.null_count() == len(text):
        return {None: text}
    for reader in (_booleans, numbers.readings, dates.readings):
        if sample.is_empty() or reader(sample):
            present = _without_marks(plain)
            if present.null_count() < len(present) and (found := reader(present)):
                first, *others = found.values()
                return {None: first} if others and first.equals(others[0]) else dict(found.items())
    return {None: text}


def _without_marks(text: pl.Series) -> pl.Series:
    short = text.filter(text.str.len_bytes() <= 4).unique()
    marks = short.filter(short.str.to_lowercase().is_in(MISSING))
    return text.set(text.is_in(marks.implode()).fill_null(False), None) if len(marks) else text


def _booleans(text: pl.Series) -> dict[None, pl.Series]:
    lower = text.str.to_lowercase()
    words = set(lower.drop_nulls().unique())
    for yes, no in BOOLEANS:
        # "NO" alone may be Norway, and "F" or "N" alone anything.
        if words == {yes, no} or (words < {yes, no} and words & {"true", "false", "yes"}):
            return {None: lower == yes}
    return {}


def _check_doubtful(columns: dict[str, pl.Series]) -> None:
    """Say so if a column is nearly all numbers but not quite, or if its numbers may be dates."""
    strays = {name: row for name, own in columns.items() if (row := _first_stray(own)) is not None}
    units = [
        own
        for name in strays
        if not strays[name] and _first_stray((own := columns[name])[1:]) is None
    ]
    if units:
        values = listing(own[0] for own in units)
        raise InputError(
            f"the first row below the header has text ({values}) where the others have numbers;"
            " if it is a row of units, delete it"
        )
    for name, row in strays.items():
        note(
            f'Column "{name}" is read as text, since it holds {columns[name][row]!r} among numbers.'
        )
    for name, own in columns.items():
        dated = TIME_NAME.search(name) or name.casefold() == "day"
        if dated and own.dtype.is_numeric() and own.head(_SAMPLE).is_between(*SERIAL_DAYS).all():
            note(f'Column "{name}" is read as numbers. If they are dates, format them as dates.')


def _first_stray(text: pl.Series) -> int | None:
    if text.dtype != pl.String:
        return None
    head = text.head(_SAMPLE).drop_nulls()
    if len(head) < 10 or head.cast(pl.Float64, strict=False).null_count() > len(head) / 10:
        return None
    present = _without_marks(text)
    rows = (present.is_not_null() & present.cast(pl.Float64, strict=False).is_null()).arg_true()
    return int(rows[0]) if len(rows) else None
