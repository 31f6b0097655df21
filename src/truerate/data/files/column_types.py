"""Chooses the type of each column of a file, from the evidence that all its chunks gave.

A convention is a decimal mark or the order of a date's parts. Where a column fits several, the
user's option decides, then the file's other columns, and then what is usual for the format.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import polars as pl

from truerate.data.column_names import (
    TIME_NAME,
    named_time_unit,
    names_a_duration,
    names_a_moment,
    names_a_version,
)
from truerate.data.files import dates, numbers, versions
from truerate.data.files.chunk_parsing import Chunk, Convention, TypeEvidence, missing_as_null
from truerate.data.files.options import Options
from truerate.data.files.spellings import BOOLEANS, CODE_NAME, SERIAL_DAYS
from truerate.data.table import loosely
from truerate.errors import InputError

_MARKS, _ORDERS = ("point", "comma"), ("day-first", "month-first", "year-first")
_MOST_BOUNDS = 0.1
"""The largest share of cells such as <15 among numbers. With more, they are a column's classes."""


@dataclass(frozen=True)
class ColumnType:
    """A column's type, and how to convert its parsed chunks to that type."""

    dtype: pl.DataType
    convention: Convention = None
    offsets: frozenset[int] = frozenset()
    """The UTC offsets of its timestamps, in minutes."""
    yes: str | None = None
    """The word that means true, in a boolean column."""
    epoch_unit: str | None = None
    """The unit of its numbers, if they are times since 1970."""
    as_written: bool = False
    """Whether it is text, although its chunks were parsed as something else."""

    def series(self, chunk: Chunk) -> pl.Series:
        """The chunk's values in this type, one for each row."""
        if self.as_written:
            assert chunk.text is not None
            return chunk.text
        values = chunk.readings.get(self.convention, chunk.readings.get(None))
        assert values is not None
        if self.yes and values.dtype == pl.String:
            values = missing_as_null(values.str.normalize("NFKC")).str.to_lowercase() == self.yes
        elif values.dtype == pl.String != self.dtype:
            # This chunk has no values, only ways to write "missing".
            values = values.clear(len(values)).cast(pl.Null)
        if self.offsets:
            values = dates.zoned(values, self.offsets)
        if self.epoch_unit:
            values = dates.from_epoch(values, self.epoch_unit)
        values = values.cast(self.dtype)
        if chunk.position is None:
            return values
        # polars gathers about four times faster by a series that already has its index type.
        return values.gather(pl.Series(chunk.position.astype("uint32")))


def is_code(name: str, categorical: Collection[str]) -> bool:
    """Whether the column stays text, whatever it looks like."""
    return loosely(name) in categorical or bool(re.search(CODE_NAME, name))


def must_be_text(name: str, evidence: TypeEvidence) -> bool:
    """Whether the whole column is text, although chunks of it were parsed as something else."""
    kinds = {
        "number" if dtype.is_numeric() else "date" if dtype in (pl.Date, pl.Datetime) else dtype
        for dtype in set().union(*evidence.types.values())
    }
    if _has_only_zeros_beside_durations(evidence):
        kinds.discard("number")
    if len(kinds) > 1 or evidence.conventions == frozenset() or numbers.clash(evidence.units):
        return True
    cells = evidence.values + evidence.errors
    if evidence.values and evidence.bounds > max(1, _MOST_BOUNDS * cells):
        return True
    is_doubtful = "doubtful" in evidence.signs and "certain" not in evidence.signs
    if kinds == {"date"}:
        is_dotted_code = "dotted" in evidence.signs and evidence.conventions is not None
        return (is_doubtful and not names_a_moment(name)) or (
            is_dotted_code and names_a_version(name)
        )
    if is_doubtful:
        is_elapsed = "short hour" in evidence.signs and not names_a_moment(name)
        return not (is_elapsed or names_a_duration(name))
    return versions.are_versions(evidence.version_candidates, names_a_version(name))


def _has_only_zeros_beside_durations(evidence: TypeEvidence) -> bool:
    """Whether the column has durations, and chunks that were taken for numbers but hold only 0."""
    return evidence.span == (0, 0) and pl.Duration("us") in evidence.types.get(None, ())


def _ambiguity(evidence: TypeEvidence) -> str | None:
    """Describes a value on which two conventions that fit the whole column differ."""
    fitting = evidence.conventions or frozenset()
    pairs = sorted((pair for pair in evidence.ambiguities if pair <= fitting), key=sorted)
    return evidence.ambiguities[pairs[0]] if pairs else None


def is_ambiguous(evidence: TypeEvidence, options: Options) -> bool:
    """Whether the column has several readings, and the user chose none of them."""
    given = {options.decimal, options.dates}
    return bool(_ambiguity(evidence)) and given.isdisjoint(evidence.conventions or ())


def chosen_conventions(
    name: str, evidence: Mapping[str, TypeEvidence], options: Options, usual_mark: str | None
) -> set[Convention]:
    """The convention for this column if it fits several; empty if nothing shows one.

    Dates with dots follow only other such dates, and otherwise have the day first.
    """
    fitting, is_dotted = evidence[name].conventions or frozenset(), "dotted" in evidence[name].signs
    shown = {
        one
        for column in evidence.values()
        if len(column.conventions or ()) == 1 and (not is_dotted or "dotted" in column.signs)
        for one in column.conventions or ()
    } & fitting
    usual = {"day-first" if is_dotted else usual_mark}
    choices = ({options.decimal, options.dates}, shown if len(shown) == 1 else set(), usual)
    return next((set(fitting & choice) for choice in choices if fitting & choice), set())


def choose_type(
    name: str, evidence: TypeEvidence, chosen: set[Convention], may_be_yes_no: bool
) -> ColumnType:
    """Chooses the column's type. Raises if it has several readings and `chosen` has none."""
    if must_be_text(name, evidence):
        return ColumnType(pl.String(), as_written=True)
    fitting: frozenset[Convention] = evidence.conventions or frozenset([None])
    if not fitting & chosen and (ambiguity := _ambiguity(evidence)):
        what, flag, choices = (
            ("the decimal mark", "--decimal", _MARKS)
            if "point" in fitting
            else ("which part of the date comes first", "--dates", _ORDERS)
        )
        way_out = " or ".join(f"{flag} {choice}" for choice in choices if choice in fitting)
        raise InputError(
            f'column "{name}" has {ambiguity}, and nothing in the file shows {what};'
            f" say it with {way_out}"
        )
    convention = min(fitting & chosen or fitting)
    types = evidence.types.get(None, set()) | evidence.types.get(convention, set())
    if pl.String() in types or not types:
        yes = _yes_word(evidence.words) if may_be_yes_no else None
        return ColumnType(pl.Boolean() if yes else pl.String(), yes=yes)
    if pl.Duration("us") in types:
        return ColumnType(pl.Duration("us"), convention)
    if pl.Datetime("us") in types:
        return ColumnType(
            pl.Datetime("us", dates.zone_of(evidence.offsets)), convention, evidence.offsets
        )
    unit = dates.epoch_unit(*evidence.span) if evidence.span and names_a_moment(name) else None
    if unit and named_time_unit(name) in (None, unit):
        dtype = pl.Datetime("ns" if unit == "ns" else "us", "UTC")
        return ColumnType(dtype, convention, epoch_unit=unit)
    return ColumnType(pl.Float64() if len(types) > 1 else next(iter(types)), convention)


def type_notes(name: str, evidence: TypeEvidence, found: ColumnType) -> list[str]:
    """Notes for the user on text or error cells among numbers, and on numbers that may be dates.

    Raises if the only text among the numbers is in the first row, which suggests a row of units.
    """
    if evidence.stray_texts == (evidence.first,):
        raise InputError(
            f"the first row below the header has text ({evidence.first}) where the others have"
            " numbers;"
            " if it is a row of units, delete it"
        )
    if evidence.stray_texts:
        text = evidence.stray_texts[0]
        return [f'Column "{name}" is read as text, since it holds {text!r} among numbers.']
    notes = []
    if evidence.errors and found.dtype != pl.String:
        notes.append(
            f'Column "{name}" has {evidence.errors:,} cell(s) such as {evidence.first_error!r},'
            " which are read as missing. To keep the column as text, name it in --categorical."
        )
    dated = TIME_NAME.search(name) or name.casefold() == "day"
    if (
        dated
        and evidence.span
        and all(SERIAL_DAYS[0] <= n <= SERIAL_DAYS[1] for n in evidence.span)
    ):
        notes.append(
            f'Column "{name}" is read as numbers. If they are dates, format them as dates.'
        )
    return notes


def _yes_word(words: frozenset[str]) -> str | None:
    """The word for true, if these distinct values make a boolean column."""
    for yes, no in BOOLEANS:
        # "NO" alone may be Norway, and "F" or "N" alone anything.
        if words == {yes, no} or (words < {yes, no} and words & {"true", "false", "yes"}):
            return yes
    return None
