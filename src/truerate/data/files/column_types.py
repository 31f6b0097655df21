"""Chooses the type of each column of a file, from the evidence that all its chunks gave.

A convention is a decimal mark or an order of day and month. Where a column fits two, the user's
option decides, then the file's other columns, and then the format's usual decimal mark.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import polars as pl

from truerate.data.column_names import TIME_NAME
from truerate.data.files import dates, numbers
from truerate.data.files.chunk_parsing import Chunk, Convention, TypeEvidence, missing_as_null
from truerate.data.files.options import Options
from truerate.data.files.spellings import BOOLEANS, CODE_NAME
from truerate.data.table import loosely
from truerate.errors import InputError

_MARKS, _ORDERS = frozenset({"point", "comma"}), frozenset({"day-first", "month-first"})
_WAYS_OUT = {
    _MARKS: ("the decimal mark", "--decimal point or --decimal comma"),
    _ORDERS: (
        "whether the day or the month comes first",
        "--dates day-first or --dates month-first",
    ),
}
"""For each pair of conventions: what is unknown, and the options that say it."""


@dataclass(frozen=True)
class ColumnType:
    """A column's type, and how to convert its parsed chunks to that type."""

    dtype: pl.DataType
    convention: Convention = None
    offsets: frozenset[int] = frozenset()
    """The UTC offsets of its timestamps, in minutes."""
    yes: str | None = None
    """The word that means true, in a boolean column."""

    def series(self, chunk: Chunk) -> pl.Series:
        """The chunk's values in this type, one for each row."""
        values = chunk.readings.get(self.convention, chunk.readings.get(None))
        assert values is not None
        if self.yes and values.dtype == pl.String:
            values = missing_as_null(values.str.normalize("NFKC")).str.to_lowercase() == self.yes
        elif values.dtype == pl.String != self.dtype:
            # This chunk has no values, only ways to write "missing".
            values = values.clear(len(values)).cast(pl.Null)
        if self.offsets:
            values = dates.zoned(values, self.offsets)
        values = values.cast(self.dtype)
        return values if chunk.position is None else values.gather(chunk.position)


def is_code(name: str, categorical: Collection[str]) -> bool:
    """Whether the column stays text, whatever it looks like."""
    return loosely(name) in categorical or bool(re.search(CODE_NAME, name))


def chunks_disagree(evidence: TypeEvidence) -> bool:
    """Whether the chunks can be one column only as text."""
    types = set().union(*evidence.types.values())
    kinds = {
        "number" if dtype.is_numeric() else "date" if dtype.is_temporal() else dtype
        for dtype in types
    }
    return len(kinds) > 1 or evidence.conventions == frozenset() or numbers.clash(evidence.units)


def is_ambiguous(evidence: TypeEvidence, options: Options) -> bool:
    """Whether the column fits two conventions, and the user chose neither."""
    return len(evidence.conventions or ()) > 1 and not {options.decimal, options.dates} & set(
        evidence.conventions or ()
    )


def chosen_conventions(
    evidence: Mapping[str, TypeEvidence], options: Options, usual_mark: str | None
) -> set[Convention]:
    """The decimal mark and the date order for columns that fit two; None where it is unknown."""
    shown = {
        one
        for column in evidence.values()
        if len(column.conventions or ()) == 1
        for one in column.conventions or ()
    }
    return {
        given or (next(iter(shown & kind)) if len(shown & kind) == 1 else usual)
        for given, kind, usual in (
            (options.decimal, _MARKS, usual_mark),
            (options.dates, _ORDERS, None),
        )
    }


def choose_type(
    name: str, evidence: TypeEvidence, chosen: set[Convention], may_be_yes_no: bool
) -> ColumnType:
    """Chooses the column's type. Raises if it fits two conventions and `chosen` has neither."""
    fitting: frozenset[Convention] = evidence.conventions or frozenset([None])
    if len(fitting) > 1 and not fitting & chosen:
        what, way_out = _WAYS_OUT[frozenset(map(str, fitting))]
        raise InputError(
            f'column "{name}" has {evidence.ambiguity}, and nothing in the file shows {what};'
            f" say it with {way_out}"
        )
    (convention,) = fitting & chosen if len(fitting) > 1 else fitting
    types = evidence.types.get(None, set()) | evidence.types.get(convention, set())
    if pl.String() in types or not types:
        yes = _yes_word(evidence.words) if may_be_yes_no else None
        return ColumnType(pl.Boolean() if yes else pl.String(), yes=yes)
    if pl.Datetime("us") in types:
        return ColumnType(
            pl.Datetime("us", dates.zone_of(evidence.offsets)), convention, evidence.offsets
        )
    return ColumnType(pl.Float64() if len(types) > 1 else next(iter(types)), convention)


def type_notes(name: str, evidence: TypeEvidence, found: ColumnType) -> list[str]:
    """Notes for the user if a column is nearly all numbers, or if its numbers may be dates.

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
    dated = TIME_NAME.search(name) or name.casefold() == "day"
    if dated and found.dtype.is_numeric() and evidence.serial:
        return [f'Column "{name}" is read as numbers. If they are dates, format them as dates.']
    return []


def _yes_word(words: frozenset[str]) -> str | None:
    """The word for true, if these distinct values make a boolean column."""
    for yes, no in BOOLEANS:
        # "NO" alone may be Norway, and "F" or "N" alone anything.
        if words == {yes, no} or (words < {yes, no} and words & {"true", "false", "yes"}):
            return yes
    return None
