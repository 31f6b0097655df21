"""A feature is what a condition tests: a column, or an extractor's product.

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
from truerate.data.sql import EXACTLY
from truerate.data.table import twins
from truerate.features import phrases
from truerate.features.cuts import Cuts
from truerate.features.phrases import Phrase
from truerate.features.readings import Kind

Spans = tuple[tuple[int, int], ...]
Order = Literal["none", "ranked", "cyclic"]

FEW_VALUES = 32
"""Whole numbers with up to this many values may be category codes, so conditions may list them."""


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
        value = self.values[code]
        return int(value) if isinstance(value, float) and value.is_integer() else value

    def _value(self, code: int) -> Phrase:
        return phrases.label(self.values[code])

    def phrase(self, spans: Spans) -> Phrase:
        """The condition that selects the rows whose codes lie in these spans."""
        if spans == ((self.size, self.size + 1),):
            return phrases.missing(self.subject)
        if spans == ((0, self.size),) and self.size > 1:
            return phrases.missing(self.subject, negated=True)
        (low, high), *others = spans
        if self.roundness is not None and not others and (high - low > 1 or not self.listable):
            return self._range(low, high)
        if self.cyclic and len(spans) == 2 and (low, others[0][1]) == (0, self.size):
            late, early = self._range(*others[0]), self._range(low, high)
            return Phrase(f"({late.words} OR {early.words})", f"({late.sql} OR {early.sql})")
        return self._among([code for span in spans for code in range(*span)])

    def _negated(self, codes: list[int]) -> bool:
        """Whether "not in" the other codes is much shorter than "in" these."""
        return len(codes) > max(3, 2 * (self.size - len(codes)))

    def _among(self, codes: list[int]) -> Phrase:
        if negated := self._negated(codes):
            codes = sorted(set(range(self.size)) - set(codes))
        return phrases.among(self.subject, [self._value(code) for code in codes], negated)

    def _between_values(self, low: int, high: int) -> Phrase:
        return phrases.between(
            self.subject,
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

    @cached_property
    def twins(self) -> frozenset[str]:
        """The values that differ from another only in letter case or outer spaces."""
        return frozenset(twins(self.values))

    def _value(self, code: int) -> Phrase:
        label = super()._value(code)
        # Unmarked, the condition would be refused as a `where`, since it could be meant loosely.
        return Phrase(label.words, label.sql + EXACTLY) if self.value(code) in self.twins else label

    def _range(self, low: int, high: int) -> Phrase:
        between = self._between_values(low, high)
        if self.cyclic:
            return between
        # A database compares these as text, not by their rank.
        return Phrase(between.words, self._among(list(range(low, high))).sql)


@dataclass(frozen=True, eq=False)
class CommonCategories(Categories):
    """The common values of a column with over `MAX_LABELS`. The last code holds all the others."""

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
            return phrases.compare(self.subject, "=", self._value(low))
        if self.listable or (self.exact and self.kind == "date"):
            return self._between_values(low, high)
        return phrases.bin_range(self.subject, self.cuts, low, high, self.kind)

    def number(self, value: Any) -> Phrase:
        return phrases.number(value, self.kind)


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
