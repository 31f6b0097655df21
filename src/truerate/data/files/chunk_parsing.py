"""Parses one chunk of a text column as numbers, dates or text, in every way that fits it.

"1,234" and "02/01/2025" each have two readings, and a later chunk may rule one out. So every
reading is kept, with evidence from which `column_types.py` chooses for the whole column.
"""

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
"""How many values are tried first, so that a parser that does not fit fails cheaply."""

Convention = Any
"""A decimal mark, or an order of day and month; None for a reading that needs neither."""


@dataclass(frozen=True)
class Chunk:
    """One chunk of a column, parsed under each convention that fits all its values."""

    readings: dict[Convention, pl.Series]
    position: Ints | None = None
    """Each row's index into the readings, if these hold only the distinct values."""


@dataclass(frozen=True)
class TypeEvidence:
    """What chunks show about their column's type. `+` combines that of consecutive chunks."""

    types: dict[Convention, set[pl.DataType]] = field(default_factory=dict)
    """The types that the chunks have under each convention."""
    conventions: frozenset[str] | None = None
    """The conventions that fit every value; None if no value needs one."""
    words: frozenset[str] = frozenset()
    """Up to three distinct text values in lower case: enough to tell a yes/no column."""
    units: frozenset[str] = frozenset()
    """The currency and percent signs seen; see `numbers.units`."""
    offsets: frozenset[int] = frozenset()
    """The UTC offsets of its timestamps, in minutes."""
    ambiguity: str | None = None
    """Describes a value that has two readings, for an error message."""
    stray_texts: tuple[str, ...] = ()
    """The first two values that are not numbers, in a column that is nearly all numbers."""
    first: str | None = None
    """The first value of a text column, which may turn out to be a row of units."""
    serial: bool = True
    """Whether its numbers could be a spreadsheet's serial dates."""

    def __add__(self, other: "TypeEvidence") -> "TypeEvidence":
        conventions = [side.conventions for side in (self, other) if side.conventions is not None]
        return TypeEvidence(
            added(self.types, other.types),
            frozenset.intersection(*conventions) if conventions else None,
            frozenset(sorted(self.words | other.words)[:3]),
            self.units | other.units,
            self.offsets | other.offsets,
            self.ambiguity or other.ambiguity,
            (self.stray_texts + other.stray_texts)[:2],
            self.first,
            self.serial and other.serial,
        )


def read_chunk(column: pl.Series, as_text: bool) -> tuple[Chunk, TypeEvidence]:
    """Parses a chunk, which is text unless JSON gave it a type. `as_text` keeps it as text."""
    if column.dtype != pl.String and (as_text or column.dtype == pl.Boolean):
        column = as_strings(column)
    if column.dtype != pl.String:
        return _already_typed(None, column)
    if not as_text and column.null_count() < len(column):
        quick = numbers.plain_numbers(column)
        if quick is not None and quick.dtype == pl.Int64:
            return _already_typed(None, quick)
        # With three digits after every point, the points could be marking thousands.
        if quick is not None and numbers.shows_point(column.head(_SAMPLE)):
            return _already_typed("point", quick.fill_nan(None) if quick.is_nan().any() else quick)
    head, values, position = column.head(10 * _SAMPLE), column, None
    if head.n_unique() <= len(head) / 4:
        found = numbered(column.to_frame())
        values, position = found.values.to_series(), found.position
    readings, evidence = _readings(values, as_text)
    if pl.String() in evidence.types.get(None, ()):
        text = readings[None]
        evidence = replace(
            evidence, stray_texts=_stray_texts(text, position), first=text[0] if len(text) else None
        )
    return Chunk(readings, position), evidence


def as_strings(column: pl.Series) -> pl.Series:
    """The column as text, with lists and structs written as JSON."""
    if column.dtype.is_nested():
        cells = (
            None if cell is None else json.dumps(cell, default=str) for cell in column.to_list()
        )
        return pl.Series(column.name, list(cells), pl.String)
    return column.cast(pl.String)


def missing_as_null(text: pl.Series) -> pl.Series:
    """The text with every spelling of a missing value, such as "NA" or "-", made null."""
    short = text.filter(text.str.len_bytes() <= 4)
    if short.is_empty():
        return text
    short = short.unique()
    marks = short.filter(short.str.to_lowercase().is_in(MISSING_IN_FILES))
    return text.set(text.is_in(marks.implode()).fill_null(False), None) if len(marks) else text


def _already_typed(convention: Convention, column: pl.Series) -> tuple[Chunk, TypeEvidence]:
    """The result for a chunk that already has its type: numbers, or any other type of JSON."""
    if column.null_count() == len(column):
        return Chunk({None: column}), TypeEvidence()
    units = numbers.units(column) if column.dtype.is_numeric() else frozenset()
    return Chunk({convention: column}), replace(_evidence({convention: column}), units=units)


def _evidence(readings: dict[Convention, pl.Series]) -> TypeEvidence:
    first = next(iter(readings.values()))
    return TypeEvidence(
        {key: {parsed.dtype} for key, parsed in readings.items()},
        None if None in readings else frozenset(readings),
        serial=first.dtype.is_numeric() and first.head(_SAMPLE).is_between(*SERIAL_DAYS).all(),
    )


def _readings(text: pl.Series, as_text: bool) -> tuple[dict[Convention, pl.Series], TypeEvidence]:
    """Normalises the text, and then tries numbers, dates and plain text in that order."""
    accented = (text.str.len_bytes() != text.str.len_chars()).any()
    if accented:
        # One letter or space that can be stored in two ways must not make two values.
        text = text.str.normalize("NFC").str.replace_all("[\u00a0\u202f]", " ")
    text = text.str.strip_chars()
    text = text.set(text == "", None) if (text == "").any() else text
    present = missing_as_null(text.str.normalize("NFKC") if accented else text)
    sample = (present.drop_nulls() if present.null_count() else present).head(_SAMPLE)
    if sample.is_empty():
        says_none = text.is_in(["none", "NONE"]).any()
        return {None: text}, TypeEvidence(words=frozenset(["none"] if says_none else []))
    for reader in () if as_text else (numbers.readings, dates.readings):
        if reader(sample) and (found := dict[Convention, pl.Series](reader(present))):
            first, *others = found.values()
            if others and first.equals(others[0]):
                found, others = {None: first}, []
            evidence = _evidence(found)
            if others:
                evidence = replace(
                    evidence, ambiguity=_describe_ambiguity(present, first, others[0])
                )
            if reader is numbers.readings:
                return found, replace(evidence, units=numbers.units(present))
            types = {
                key: {parsed.dtype if parsed.dtype == pl.Date else pl.Datetime("us")}
                for key, parsed in found.items()
            }
            return found, replace(evidence, types=types, offsets=dates.offsets_in(first))
    words = sample.str.to_lowercase().unique()
    if len(words) <= 2:
        # Beside yes and no, "none" is a third answer, unless it is Python's "None".
        answers = pl.concat([present.drop_nulls(), text.filter(text.is_in(["none", "NONE"]))])
        words = answers.str.to_lowercase().unique()
    return {None: text}, replace(_evidence({None: text}), words=frozenset(words.head(3)))


def _describe_ambiguity(text: pl.Series, *readings: pl.Series) -> str:
    """Describes the first value on which two readings differ."""
    one, other = (
        parsed.struct["clock"] if parsed.dtype == pl.Struct else parsed for parsed in readings
    )
    row = int((one != other).arg_max() or 0)
    return f'"{text[row]}", which could be {one[row]} or {other[row]}'


def _stray_texts(values: pl.Series, position: Ints | None) -> tuple[str, ...]:
    """The first two values that are not numbers, if at least 90% of a sample are numbers."""
    head = (values.head(_SAMPLE) if position is None else values[position[:_SAMPLE]]).drop_nulls()
    if len(head) < 10 or head.cast(pl.Float64, strict=False).null_count() > len(head) / 10:
        return ()
    present = missing_as_null(values if position is None else values[position]).drop_nulls()
    return tuple(present.filter(present.cast(pl.Float64, strict=False).is_null()).head(2))
