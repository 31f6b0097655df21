"""A feature is one thing that conditions can speak of: a column, or a timestamp's hour or weekday.

Its values map to codes 0 … size − 1, in order, and a missing value to `size`. A condition is a
set of codes, given as half-open spans, and the feature puts it into words and into SQL.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl

from truerate.arrays import Floats, Ints, read_only
from truerate.compiled import kernel
from truerate.data.sql import literal
from truerate.features.cuts import Cuts
from truerate.features.readings import Kind

Spans = tuple[tuple[int, int], ...]
Order = Literal["none", "ranked", "cyclic"]

FEW_VALUES = 32
"""Up to this many, a number's values may be codes, so they are also tried one by one."""


def spans_of(codes: Iterable[int]) -> Spans:
    """
    >>> spans_of([7, 2, 3])
    ((2, 4), (7, 8))
    """
    spans: list[tuple[int, int]] = []
    for code in sorted(map(int, codes)):
        joins = bool(spans) and spans[-1][1] == code
        spans.append((spans.pop()[0] if joins else code, code + 1))
    return tuple(spans)


@dataclass(frozen=True)
class Phrase:
    words: str
    sql: str


@dataclass(frozen=True, eq=False)
class Feature(ABC):
    column: str
    subject: Phrase
    values: pl.Series
    """For each code, its value; for a bin of several values, one of them."""
    rows: Floats
    """For each code, its rows."""
    has_missing: bool

    @property
    def size(self) -> int:
        return len(self.values)

    @property
    @abstractmethod
    def roundness(self) -> Ints | None:
        """For each cut between two codes, lower if rounder. None if the codes have no order."""

    @property
    def listable(self) -> bool:
        """Whether a condition may list values that are not neighbours."""
        return True

    @property
    def cyclic(self) -> bool:
        return False

    @abstractmethod
    def _range(self, low: int, high: int) -> Phrase: ...

    def value(self, code: int) -> Any:
        own = self.values[code]
        return int(own) if isinstance(own, float) and own.is_integer() else own

    def _value(self, code: int) -> Phrase:
        value = self.values[code]
        if not isinstance(value, str):
            return Phrase(literal(value).removesuffix("e0"), literal(value))
        plain = value and value == value.strip() and value.isprintable() and "," not in value
        return Phrase(value if plain else repr(value), literal(value))

    def phrase(self, spans: Spans) -> Phrase:
        subject = self.subject
        if spans == ((self.size, self.size + 1),):
            return Phrase(f"{subject.words} is missing", f"{subject.sql} IS NULL")
        if spans == ((0, self.size),) and self.size > 1:
            return Phrase(f"{subject.words} is not missing", f"{subject.sql} IS NOT NULL")
        (low, high), *others = spans
        if self.roundness is not None and not others and (high - low > 1 or not self.listable):
            return self._range(low, high)
        if self.cyclic and len(spans) == 2 and (low, others[0][1]) == (0, self.size):
            late, early = self._range(*others[0]), self._range(low, high)
            return Phrase(f"({late.words} OR {early.words})", f"({late.sql} OR {early.sql})")
        return self._among([code for span in spans for code in range(*span)])

    def _negated(self, codes: list[int]) -> bool:
        return len(codes) > max(3, 2 * (self.size - len(codes)))

    def _among(self, codes: list[int]) -> Phrase:
        if negated := self._negated(codes):
            codes = sorted(set(range(self.size)) - set(codes))
        values = [self._value(code) for code in codes]
        if len(values) == 1:
            return self._compare("!=" if negated else "=", values[0])
        verb = "not in" if negated else "in"
        return Phrase(
            f"{self.subject.words} {verb} ({', '.join(value.words for value in values)})",
            f"{self.subject.sql} {verb.upper()} ({', '.join(value.sql for value in values)})",
        )

    def _compare(self, sign: str, value: Phrase) -> Phrase:
        subject = self.subject
        return Phrase(f"{subject.words} {sign} {value.words}", f"{subject.sql} {sign} {value.sql}")

    def _between(self, low: tuple[str, Phrase] | None, high: tuple[str, Phrase] | None) -> Phrase:
        """`low` holds ">" or ">=" with its value, and `high` "<" or "<="."""
        sides = [self._compare(*side) for side in (low, high) if side]
        if not (low and high):
            return sides[0]
        words = f"{low[1].words} {low[0].replace('>', '<')} {sides[1].words}"
        return Phrase(words, f"{sides[0].sql} AND {sides[1].sql}")

    def _between_values(self, low: int, high: int) -> Phrase:
        return self._between(
            (">=", self._value(low)) if low > 0 else None,
            ("<=", self._value(high - 1)) if high < self.size else None,
        )


@dataclass(frozen=True, eq=False)
class Categories(Feature):
    """One code for each distinct value."""

    order: Order

    @property
    def roundness(self) -> Ints | None:
        return None if self.order == "none" else np.zeros(self.size - 1, np.int64)

    @property
    def cyclic(self) -> bool:
        return self.order == "cyclic"

    def _range(self, low: int, high: int) -> Phrase:
        between = self._between_values(low, high)
        if self.cyclic:
            return between
        # A database compares these as text, not by their rank.
        return Phrase(between.words, self._among(list(range(low, high))).sql)


@dataclass(frozen=True, eq=False)
class CommonCategories(Categories):
    """Of more values than can be told apart. The last code holds all the rare ones."""

    def value(self, code: int) -> Any:
        return "(rare values)" if code == self.size - 1 else super().value(code)

    def _negated(self, codes: list[int]) -> bool:
        return self.size - 1 in codes

    def _among(self, codes: list[int]) -> Phrase:
        phrase = super()._among(codes)
        if not self._negated(codes) or self.size - len(codes) <= 3:
            return phrase
        named = "".join(f" or {self._value(code).words}" for code in codes[:-1])
        return Phrase(f"{self.subject.words} is a rare value{named}", phrase.sql)


@dataclass(frozen=True, eq=False)
class Bins(Feature):
    """A number or a time, cut into fine bins."""

    cuts: Cuts
    exact: bool
    """Whether each bin holds one value."""
    kind: Kind

    @property
    def roundness(self) -> Ints:
        return self.cuts.roundness

    @cached_property
    def listable(self) -> bool:
        few = self.kind == "number" and self.size <= FEW_VALUES
        return few and bool((self.values == self.values.floor()).all())

    def _value(self, code: int) -> Phrase:
        return self.number(self.values[code])

    def _range(self, low: int, high: int) -> Phrase:
        if self.exact and self.kind != "timestamp" and high - low == 1:
            return self._compare("=", self._value(low))
        if self.listable or (self.exact and self.kind == "date"):
            return self._between_values(low, high)
        at, strict = self.cuts.at, self.cuts.strict
        return self._between(
            (">" if strict[low - 1] else ">=", self.number(at[low - 1])) if low > 0 else None,
            ("<=" if strict[high - 1] else "<", self.number(at[high - 1]))
            if high < self.size
            else None,
        )

    def number(self, value: Any) -> Phrase:
        if self.kind in ("date", "timestamp"):
            moment = np.datetime64(int(value), "us")
            words = str(np.datetime_as_string(moment, unit="auto")).replace("T", " ")
            if self.kind == "date":
                return Phrase(words, f"DATE '{words}'")
            full = str(moment).replace("T", " ").removesuffix(".000000")
            return Phrase(words, f"TIMESTAMP '{full}'")
        if self.kind == "float32":
            words = str(np.float32(value)).removesuffix(".0")
            return Phrase(words, f"'{words}'::FLOAT")
        return Phrase(repr(float(value)).removesuffix(".0"), literal(float(value)))


def thresholds(cuts: Cuts) -> Floats:
    """For each cut, the least value that lies above it."""
    return np.where(cuts.strict, np.nextafter(cuts.at, np.inf), cuts.at)


def bin_numbers(numbers: Floats, cuts: Cuts) -> Ints:
    return limits_reached(numbers, thresholds(cuts))


def limits_reached(numbers: Floats, limits: Floats) -> Ints:
    codes = _bin(read_only(numbers), limits.copy())
    return codes.astype(np.min_scalar_type(len(limits) + 1))


@kernel
def _bin(values: Floats, limits: Floats) -> Ints:
    """How many of the sorted limits are at most each value; one more than the most for NaN."""
    codes = np.zeros(len(values), np.uint32)
    # Halving for a block of values at once keeps the loads independent and free of branches.
    for start in range(0, len(values), 256):
        block, found = values[start : start + 256], codes[start : start + 256]
        width = len(limits) + 1
        while width > 1:
            half = np.uint32(width // 2)
            for i in range(len(block)):
                found[i] += half * (limits[np.uint32(found[i] + half - 1)] <= block[i])
            width -= int(half)
        for i in range(len(block)):
            if np.isnan(block[i]):
                found[i] = len(limits) + 1
    return codes
