"""The ways in which one chunk of a column can be read, and the clues that it gives to the
choice."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from truerate.arrays import Ints
from truerate.batches.base import added
from truerate.data.distinct import numbered
from truerate.data.files import dates, numbers
from truerate.data.files.spellings import SERIAL_DAYS
from truerate.data.missing import MISSING_IN_FILES

_SAMPLE = 200

Convention = Any
"""A decimal mark, or an order of day and month; None for a reading that needs neither."""


@dataclass(frozen=True)
class Chunk:
    readings: dict[Convention, pl.Series]
    position: Ints | None = None
    """If the readings are of the distinct values: each row's place among those."""


@dataclass(frozen=True)
class Clues:
    """They add up over a column's chunks. One with no values gives none."""

    types: dict[Convention, set[pl.DataType]] = field(default_factory=dict)
    conventions: frozenset[str] | None = None
    """Those that fit every value; None if no value needs one."""
    words: frozenset[str] = frozenset()
    """Of text: its values in lower case, or any three if there are more."""
    units: frozenset[str] = frozenset()
    offsets: frozenset[int] = frozenset()
    doubt: str | None = None
    """A value with two readings."""
    strays: tuple[str, ...] = ()
    """The first two words in what is nearly all numbers."""
    first: str | None = None
    serial: bool = True
    """Whether its numbers could be a spreadsheet's dates."""

    def __add__(self, other: "Clues") -> "Clues":
        conventions = [own.conventions for own in (self, other) if own.conventions is not None]
        return Clues(
            added(self.types, other.types),
            frozenset.intersection(*conventions) if conventions else None,
            frozenset(sorted(self.words | other.words)[:3]),
            self.units | other.units,
            self.offsets | other.offsets,
            self.doubt or other.doubt,
            (self.strays + other.strays)[:2],
            self.first,
            self.serial and other.serial,
        )


def read_chunk(column: pl.Series, as_text: bool) -> tuple[Chunk, Clues]:
    """`column` is text, unless JSON gave it a type."""
    if column.dtype != pl.String and (as_text or column.dtype == pl.Boolean):
        column = as_strings(column)
    if column.dtype != pl.String:
        return _of_numbers(None, column)
    if not as_text and column.null_count() < len(column):
        quick = numbers.plain_numbers(column)
        if quick is not None and quick.dtype == pl.Int64:
            return _of_numbers(None, quick)
        # With three digits after every point, the points could be marking thousands.
        if quick is not None and numbers.shows_point(column.head(_SAMPLE)):
            return _of_numbers("point", quick.fill_nan(None) if quick.is_nan().any() else quick)
    head, values, position = column.head(10 * _SAMPLE), column, None
    if head.n_unique() <= len(head) / 4:
        found = numbered(column.to_frame())
        values, position = found.values.to_series(), found.position
    readings, clues = _readings(values, as_text)
    if pl.String() in clues.types.get(None, ()):
        text = readings[None]
        clues = replace(clues, strays=_strays(text, position), first=text[0] if len(text) else None)
    return Chunk(readings, position), clues


def as_strings(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested():
        cells = (None if own is None else json.dumps(own, default=str) for own in column.to_list())
        return pl.Series(column.name, list(cells), pl.String)
    return column.cast(pl.String)


def without_marks(text: pl.Series) -> pl.Series:
    short = text.filter(text.str.len_bytes() <= 4)
    if short.is_empty():
        return text
    short = short.unique()
    marks = short.filter(short.str.to_lowercase().is_in(MISSING_IN_FILES))
    return text.set(text.is_in(marks.implode()).fill_null(False), None) if len(marks) else text


def _of_numbers(convention: Convention, column: pl.Series) -> tuple[Chunk, Clues]:
    """Or of any other type that JSON has."""
    if column.null_count() == len(column):
        return Chunk({None: column}), Clues()
    units = numbers.units(column) if column.dtype.is_numeric() else frozenset()
    return Chunk({convention: column}), replace(_clues({convention: column}), units=units)


def _clues(readings: dict[Convention, pl.Series]) -> Clues:
    first = next(iter(readings.values()))
    return Clues(
        {key: {own.dtype} for key, own in readings.items()},
        None if None in readings else frozenset(readings),
        serial=first.dtype.is_numeric() and first.head(_SAMPLE).is_between(*SERIAL_DAYS).all(),
    )


def _readings(text: pl.Series, as_text: bool) -> tuple[dict[Convention, pl.Series], Clues]:
    accented = (text.str.len_bytes() != text.str.len_chars()).any()
    if accented:
        # One letter or space that can be stored in two ways must not make two values.
        text = text.str.normalize("NFC").str.replace_all("[\u00a0\u202f]", " ")
    text = text.str.strip_chars()
    text = text.set(text == "", None) if (text == "").any() else text
    present = without_marks(text.str.normalize("NFKC") if accented else text)
    sample = (present.drop_nulls() if present.null_count() else present).head(_SAMPLE)
    if sample.is_empty():
        return {None: text}, Clues(words=frozenset(["none"] * text.is_in(["none", "NONE"]).any()))
    for reader in () if as_text else (numbers.readings, dates.readings):
        if reader(sample) and (found := dict[Convention, pl.Series](reader(present))):
            first, *others = found.values()
            if others and first.equals(others[0]):
                found, others = {None: first}, []
            clues = _clues(found)
            if others:
                clues = replace(clues, doubt=_doubt(present, first, others[0]))
            if reader is numbers.readings:
                return found, replace(clues, units=numbers.units(present))
            types = {
                key: {own.dtype if own.dtype == pl.Date else pl.Datetime("us")}
                for key, own in found.items()
            }
            return found, replace(clues, types=types, offsets=dates.offsets_in(first))
    words = sample.str.to_lowercase().unique()
    if len(words) <= 2:
        # Beside yes and no, "none" is a third answer, unless it is Python's "None".
        answers = pl.concat([present.drop_nulls(), text.filter(text.is_in(["none", "NONE"]))])
        words = answers.str.to_lowercase().unique()
    return {None: text}, replace(_clues({None: text}), words=frozenset(words.head(3)))


def _doubt(text: pl.Series, *readings: pl.Series) -> str:
    one, other = (own.struct["clock"] if own.dtype == pl.Struct else own for own in readings)
    row = int((one != other).arg_max() or 0)
    return f'"{text[row]}", which could be {one[row]} or {other[row]}'


def _strays(values: pl.Series, position: Ints | None) -> tuple[str, ...]:
    head = (values.head(_SAMPLE) if position is None else values[position[:_SAMPLE]]).drop_nulls()
    if len(head) < 10 or head.cast(pl.Float64, strict=False).null_count() > len(head) / 10:
        return ()
    present = without_marks(values if position is None else values[position]).drop_nulls()
    return tuple(present.filter(present.cast(pl.Float64, strict=False).is_null()).head(2))
