"""Parses one chunk of a text column as numbers, times or text, in every way that fits it.

"1,234" and "02/01/2025" each have two readings, and a later chunk may rule one out. So every
reading is kept, with evidence from which `column_types.py` chooses for the whole column.
"""

import json
import re
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import polars as pl

from truerate.arrays import Ints
from truerate.batches.base import added
from truerate.data.distinct import numbered
from truerate.data.files import dates, durations, numbers, versions
from truerate.data.files.spellings import WEEKDAY
from truerate.data.missing import BOUND_CELL, ERROR_CELL, MISSING_IN_FILES

_SAMPLE = 200
"""How many values are tried first, so that a parser that does not fit fails cheaply."""
_MAY_BE_TYPED = re.compile(
    r"(?i)[\W\d]|inf|nan|err:|p[t\d]|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w* \d"
    rf"|{WEEKDAY}"
)
"""Matches the start of every number, date, duration and error cell, and spares words the rest."""

Convention = Any
"""A decimal mark, or the order of a date's parts; None for a reading that needs neither."""


@dataclass(frozen=True)
class Chunk:
    """One chunk of a column, parsed under each convention that fits all its values."""

    readings: dict[Convention, pl.Series]
    position: Ints | None = None
    """Each row's index into the readings, if these hold only the distinct values."""
    text: pl.Series | None = None
    """The rows as written. Without it, a column that must be text has to be read again."""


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
    ambiguities: dict[frozenset[str], str] = field(default_factory=dict)
    """For each pair of conventions that differ on some value, the first such value in words."""
    stray_texts: tuple[str, ...] = ()
    """The first two values that are not numbers, in a column that is nearly all numbers."""
    first: str | None = None
    """The first value of a text column, which may turn out to be a row of units."""
    span: tuple[float, float] | None = None
    """The least and the greatest of its numbers."""
    version_candidates: versions.Candidates = frozenset()
    signs: frozenset[str] = frozenset()
    """What its dates or durations look like: "dotted" or "undotted" dates; "doubtful" or "certain",
    by whether the text has another common meaning; and "short hour", as in 1:30:00."""
    values: int = 0
    """The number of its numbers, dates or durations."""
    errors: int = 0
    """The number of cells such as #DIV/0! and <15."""
    bounds: int = 0
    """How many of these are like <15."""
    first_error: str | None = None
    layouts: frozenset[str] = frozenset()
    """The patterns of its dates; see `dates.layout`."""

    def __add__(self, other: "TypeEvidence") -> "TypeEvidence":
        conventions = [side.conventions for side in (self, other) if side.conventions is not None]
        ends = [*(self.span or ()), *(other.span or ())]
        return TypeEvidence(
            added(self.types, other.types),
            frozenset.intersection(*conventions) if conventions else None,
            frozenset(sorted(self.words | other.words)[:3]),
            self.units | other.units,
            self.offsets | other.offsets,
            other.ambiguities | self.ambiguities,
            (self.stray_texts + other.stray_texts)[:2],
            self.first,
            (min(ends), max(ends)) if ends else None,
            versions.united(self.version_candidates, other.version_candidates),
            self.signs | other.signs,
            self.values + other.values,
            self.errors + other.errors,
            self.bounds + other.bounds,
            self.first_error or other.first_error,
            self.layouts | other.layouts,
        )


Readings = dict[Convention, pl.Series]


def read_chunk(
    column: pl.Series, as_text: bool, order: str | None = None
) -> tuple[Chunk, TypeEvidence]:
    """Parses a chunk, which is text unless JSON gave it a type.

    `as_text` keeps it as text, and `order` is the order of dates that the user named.
    """
    if column.dtype != pl.String and (as_text or column.dtype == pl.Boolean):
        column = as_strings(column)
    if column.dtype != pl.String:
        return Chunk({None: column}), _plain_evidence({None: column}, None)
    if not as_text and (quick := _quick_readings(column)):
        return Chunk(quick, text=column), _plain_evidence(quick, column)
    head, values, position = column.head(10 * _SAMPLE), column, None
    if head.n_unique() <= len(head) / 4:
        found = numbered(column.to_frame())
        values, position = found.values.to_series(), found.position
    readings, evidence = _readings(values, position, as_text, order)
    if pl.String() in evidence.types.get(None, ()):
        text = readings[None]
        evidence = replace(
            evidence, stray_texts=_stray_texts(text, position), first=text[0] if len(text) else None
        )
    return Chunk(readings, position, column), evidence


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


def _quick_readings(text: pl.Series) -> Readings:
    """The reading of plain numbers or ISO times, which need no cleaning; else nothing."""
    first = text.first(ignore_nulls=True)
    if not isinstance(first, str) or not _MAY_BE_TYPED.match(first):
        return {}
    if (moments := dates.read_iso(text)) is not None:
        return {None: moments}
    if (found := numbers.plain_numbers(text)) is None:
        return {}
    if found.dtype == pl.Int64:
        return {None: found}
    # With three digits after every point, the points could be marking thousands.
    if not numbers.shows_point(text.head(_SAMPLE)):
        return {}
    return {"point": found.fill_nan(None) if found.is_nan().any() else found}


def _plain_evidence(readings: Readings, text: pl.Series | None) -> TypeEvidence:
    """The evidence of one reading that has a value for each row, and no currency or percent."""
    (parsed,) = readings.values()
    if not (count := parsed.count()):
        return TypeEvidence()
    evidence = _evidence(readings, text)
    low, high = evidence.span or (0, 1)
    return replace(evidence, values=count, units=frozenset([""] if low < 0 or high > 1 else []))


def _evidence(readings: Readings, text: pl.Series | None) -> TypeEvidence:
    """`text` is what the readings were parsed from; None if they came with their type."""
    first = next(iter(readings.values()))
    is_zoned = text is not None and first.dtype == pl.Struct
    evidence = TypeEvidence(
        {key: {pl.Datetime("us") if is_zoned else one.dtype} for key, one in readings.items()},
        None if None in readings else frozenset(readings),
        offsets=dates.offsets_in(first) if is_zoned else frozenset(),
        span=numbers.span(first) if first.dtype.is_numeric() else None,
    )
    if text is not None and first.dtype.is_float():
        return replace(evidence, version_candidates=versions.candidates(text))
    if text is not None and first.dtype in (pl.Date, pl.Datetime, pl.Struct):
        return replace(evidence, layouts=frozenset([dates.layout(text)]))
    return evidence


def _readings(
    text: pl.Series, position: Ints | None, as_text: bool, order: str | None
) -> tuple[Readings, TypeEvidence]:
    """Normalises the text, and parses it if all but its missing and error cells have one type."""
    accented = (text.str.len_bytes() != text.str.len_chars()).any()
    if accented:
        # One letter or space that can be stored in two ways must not make two values.
        text = text.str.normalize("NFC").str.replace_all("[\u00a0\u202f]", " ")
    text = text.str.strip_chars()
    text = text.set(text == "", None) if (text == "").any() else text
    present = missing_as_null(text.str.normalize("NFKC") if accented else text)
    if not present.count():
        return {None: text}, TypeEvidence(words=_words(text, present))
    if not as_text and (parsed := _parsed_around_errors(present, position, order)):
        found, evidence = parsed
        if found:
            return parsed
        return {None: text}, replace(evidence, words=_words(text, present))
    return {None: text}, TypeEvidence({None: {pl.String()}}, words=_words(text, present))


def _words(text: pl.Series, present: pl.Series) -> frozenset[str]:
    """Up to three distinct values in lower case."""
    words = {word.lower() for word in present.head(_SAMPLE).to_list() if word}
    if len(words) <= 2:
        # Beside yes and no, "none" is a third answer, unless it is Python's "None".
        answers = pl.concat([present.drop_nulls(), text.filter(text.is_in(["none", "NONE"]))])
        words = set(answers.str.to_lowercase().unique().head(3))
    return frozenset(sorted(words)[:3])


def _parsed_around_errors(
    text: pl.Series, position: Ints | None, order: str | None
) -> tuple[Readings, TypeEvidence] | None:
    """Parses the text with its error cells as missing. With only those, there is no reading."""

    def rows(marked: pl.Series) -> int:
        return int((marked if position is None else marked.gather(position)).sum())

    if not _MAY_BE_TYPED.match(str(text.first(ignore_nulls=True))):
        return None
    errors = TypeEvidence()
    if (is_error := text.str.contains(f"{BOUND_CELL}|{ERROR_CELL}").fill_null(False)).any():
        errors = TypeEvidence(
            errors=rows(is_error),
            bounds=rows(text.str.contains(BOUND_CELL)),
            first_error=text.filter(is_error)[0],
        )
        text = text.set(is_error, None)
    if not text.count():
        return {}, errors
    if not (parsed := _parsed(text, order)):
        return None
    return parsed[0], replace(parsed[1], values=rows(text.is_not_null())) + errors


def _parsed(text: pl.Series, order: str | None) -> tuple[Readings, TypeEvidence] | None:
    """Tries numbers, dates and durations in that order, each on a sample first."""
    sample = text.drop_nulls().head(_SAMPLE)
    found: Readings
    if numbers.readings(sample) and (found := dict(numbers.readings(text))):
        first, *others = found.values()
        if others and first.equals(others[0]):
            found = {None: first}
        evidence = replace(_evidence(found, text), units=numbers.units(text))
    elif dates.readings(sample, order) and (found := dict(dates.readings(text, order))):
        signs = {"dotted" if dates.are_dotted(text) else "undotted"}
        signs.add("doubtful" if not order and dates.could_be_codes(text) else "certain")
        evidence = replace(_evidence(found, text), signs=frozenset(signs))
    elif durations.readings(sample) and (found := dict(durations.readings(text))):
        signs = {"doubtful" if durations.could_be_labels(text) else "certain"}
        signs.update(["short hour"] if durations.has_short_hour(text) else [])
        evidence = replace(_evidence(found, text), signs=frozenset(signs))
    else:
        return None
    return found, replace(evidence, ambiguities=_ambiguities(text, found))


def _ambiguities(text: pl.Series, readings: Readings) -> dict[frozenset[str], str]:
    """For each pair of readings that differ, describes the first value on which they do."""
    plain = {
        key: parsed.struct["clock"] if parsed.dtype == pl.Struct else parsed
        for key, parsed in readings.items()
    }
    found = {}
    for (key, one), (other_key, other) in combinations(plain.items(), 2):
        if (differs := one != other).any():
            row = int(differs.arg_max() or 0)
            words = f'"{text[row]}", which could be {one[row]} or {other[row]}'
            found[frozenset({key, other_key})] = words
    return found


def _stray_texts(values: pl.Series, position: Ints | None) -> tuple[str, ...]:
    """The first two values that are not numbers, if at least 90% of a sample are numbers."""
    head = (values.head(_SAMPLE) if position is None else values[position[:_SAMPLE]]).drop_nulls()
    if len(head) < 10 or head.cast(pl.Float64, strict=False).null_count() > len(head) / 10:
        return ()
    present = missing_as_null(values if position is None else values[position]).drop_nulls()
    return tuple(present.filter(present.cast(pl.Float64, strict=False).is_null()).head(2))
