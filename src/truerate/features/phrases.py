"""Prints conditions, in words and in DuckDB's SQL. Segments and trees both use it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from truerate.data.sql import identifier, literal
from truerate.errors import listing
from truerate.features.cuts import Cuts
from truerate.features.readings import TIME_KINDS, Kind


@dataclass(frozen=True)
class Phrase:
    """A column, a value or a whole condition."""

    words: str
    sql: str


Bound = tuple[str, Phrase]
"""A comparison's sign and value."""


def column(name: str) -> Phrase:
    return Phrase(name, identifier(name))


def label(value: Any) -> Phrase:
    """Text is quoted in words only where it could be misread."""
    if not isinstance(value, str):
        return Phrase(literal(value).removesuffix("e0"), literal(value))
    plain = value and value == value.strip() and value.isprintable() and "," not in value
    return Phrase(value if plain else repr(value), literal(value))


def number(value: Any, kind: Kind) -> Phrase:
    """Dates and timestamps are given as microseconds since 1970."""
    if kind in TIME_KINDS:
        moment = np.datetime64(int(value), "us")
        words = str(np.datetime_as_string(moment, unit="auto")).replace("T", " ")
        if kind == "date":
            return Phrase(words, f"DATE '{words}'")
        full = str(moment).replace("T", " ").removesuffix(".000000")
        return Phrase(words, f"TIMESTAMP '{full}'")
    if kind == "float32":
        words = str(np.float32(value)).removesuffix(".0")
        return Phrase(words, f"'{words}'::FLOAT")
    return Phrase(repr(float(value)).removesuffix(".0"), literal(float(value)))


def missing(subject: Phrase, negated: bool = False) -> Phrase:
    verb = "is not" if negated else "is"
    return Phrase(f"{subject.words} {verb} missing", f"{subject.sql} {verb.upper()} NULL")


def compare(subject: Phrase, sign: str, value: Phrase) -> Phrase:
    return Phrase(f"{subject.words} {sign} {value.words}", f"{subject.sql} {sign} {value.sql}")


def among(
    subject: Phrase, values: Sequence[Phrase], negated: bool = False, most: int | None = None
) -> Phrase:
    """The words name at most `most` values, if that is given.

    >>> among(column("os"), [label("ios"), label("a,b")]).words
    "os in (ios, 'a,b')"
    """
    if len(values) == 1:
        return compare(subject, "!=" if negated else "=", values[0])
    verb, names = "not in" if negated else "in", [value.words for value in values]
    return Phrase(
        f"{subject.words} {verb} ({listing(names, most) if most else ', '.join(names)})",
        f"{subject.sql} {verb.upper()} ({', '.join(value.sql for value in values)})",
    )


def between(subject: Phrase, low: Bound | None, high: Bound | None) -> Phrase:
    """`low` has the sign ">" or ">=", and `high` "<" or "<=". One of them may be absent."""
    sides = [compare(subject, *side) for side in (low, high) if side]
    if not (low and high):
        return sides[0]
    words = f"{low[1].words} {low[0].replace('>', '<')} {sides[1].words}"
    return Phrase(words, f"{sides[0].sql} AND {sides[1].sql}")


def bin_range(subject: Phrase, cuts: Cuts, low: int, high: int, kind: Kind) -> Phrase:
    """The condition for the bins `low` to `high` − 1, which must not be all the bins."""
    lower = upper = None
    if low > 0:
        lower = (">" if cuts.strict[low - 1] else ">=", number(cuts.at[low - 1], kind))
    if high <= len(cuts.at):
        upper = ("<=" if cuts.strict[high - 1] else "<", number(cuts.at[high - 1], kind))
    return between(subject, lower, upper)
