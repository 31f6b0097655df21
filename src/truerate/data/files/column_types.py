"""Gives each text column its type, from all its chunks. What one leaves open, others may settle."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import polars as pl

from truerate.data.column_names import TIME_NAME
from truerate.data.files import dates, numbers
from truerate.data.files.chunk_parsing import Chunk, Clues, Convention, without_marks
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


@dataclass(frozen=True)
class Verdict:
    dtype: pl.DataType
    convention: Convention = None
    offsets: frozenset[int] = frozenset()
    yes: str | None = None

    def series(self, chunk: Chunk) -> pl.Series:
        own = chunk.readings.get(self.convention, chunk.readings.get(None))
        assert own is not None
        if self.yes and own.dtype == pl.String:
            own = without_marks(own.str.normalize("NFKC")).str.to_lowercase() == self.yes
        elif own.dtype == pl.String != self.dtype:
            # This chunk has no values, only ways to write "missing".
            own = own.clear(len(own)).cast(pl.Null)
        if self.offsets:
            own = dates.zoned(own, self.offsets)
        own = own.cast(self.dtype)
        return own if chunk.position is None else own.gather(chunk.position)


def is_code(name: str, categorical: Collection[str]) -> bool:
    """Whether the column stays text, whatever it looks like."""
    return loosely(name) in categorical or bool(re.search(CODE_NAME, name))


def disagree(clues: Clues) -> bool:
    """Whether the chunks can be one column only as text."""
    types = set().union(*clues.types.values())
    kinds = {
        "number" if own.is_numeric() else "date" if own.is_temporal() else own for own in types
    }
    return len(kinds) > 1 or clues.conventions == frozenset() or numbers.clash(clues.units)


def is_open(clues: Clues, options: Options) -> bool:
    """Whether it has two readings, and the user did not choose."""
    return len(clues.conventions or ()) > 1 and not {options.decimal, options.dates} & set(
        clues.conventions or ()
    )


def chosen_conventions(
    clues: Mapping[str, Clues], options: Options, usual_mark: str | None
) -> set[Convention]:
    shown = {
        one
        for own in clues.values()
        if len(own.conventions or ()) == 1
        for one in own.conventions or ()
    }
    return {
        given or (next(iter(shown & kind)) if len(shown & kind) == 1 else usual)
        for given, kind, usual in (
            (options.decimal, _MARKS, usual_mark),
            (options.dates, _ORDERS, None),
        )
    }


def verdict(name: str, clues: Clues, chosen: set[Convention], may_be_yes_no: bool) -> Verdict:
    fitting: frozenset[Convention] = clues.conventions or frozenset([None])
    if len(fitting) > 1 and not fitting & chosen:
        what, way_out = _WAYS_OUT[frozenset(map(str, fitting))]
        raise InputError(
            f'column "{name}" has {clues.doubt}, and nothing in the file shows {what}; say it with'
            f" {way_out}"
        )
    (convention,) = fitting & chosen if len(fitting) > 1 else fitting
    types = clues.types.get(None, set()) | clues.types.get(convention, set())
    if pl.String() in types or not types:
        yes = _yes_word(clues.words) if may_be_yes_no else None
        return Verdict(pl.Boolean() if yes else pl.String(), yes=yes)
    if pl.Datetime("us") in types:
        return Verdict(pl.Datetime("us", dates.zone_of(clues.offsets)), convention, clues.offsets)
    return Verdict(pl.Float64() if len(types) > 1 else next(iter(types)), convention)


def doubts(name: str, clues: Clues, found: Verdict) -> list[str]:
    """Say so if a column is nearly all numbers but not quite, or if its numbers may be dates."""
    if clues.strays == (clues.first,):
        raise InputError(
            f"the first row below the header has text ({clues.first}) where the others have"
            " numbers;"
            " if it is a row of units, delete it"
        )
    if clues.strays:
        return [
            f'Column "{name}" is read as text, since it holds {clues.strays[0]!r} among numbers.'
        ]
    dated = TIME_NAME.search(name) or name.casefold() == "day"
    if dated and found.dtype.is_numeric() and clues.serial:
        return [f'Column "{name}" is read as numbers. If they are dates, format them as dates.']
    return []


def _yes_word(words: frozenset[str]) -> str | None:
    for yes, no in BOOLEANS:
        # "NO" alone may be Norway, and "F" or "N" alone anything.
        if words == {yes, no} or (words < {yes, no} and words & {"true", "false", "yes"}):
            return yes
    return None
