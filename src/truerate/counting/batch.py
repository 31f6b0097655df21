"""A batch of coded rows, and the selections of its rows that counts are taken over.

Each feature's values are numbered by small unsigned integers, its codes. Each row also adds an
amount to each of several sums, such as 1 to the rows and 0 or 1 to the failures.
"""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import reduce
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from truerate.arrays import Amounts, Bools, Floats, Ints
from truerate.compiled import kernel

_REMEMBERED = 256
"""Selections that a batch keeps for reuse. At a bit a row, they take at most 32 bytes a row."""


class Condition(NamedTuple):
    """A test on one feature: its code lies in one of the spans."""

    feature: int
    spans: tuple[tuple[int, int], ...]
    """Half-open runs of the feature's codes."""


Rule = tuple[Condition, ...]
"""Conditions that all hold, ordered by feature."""


class Rows(NamedTuple):
    """Rows that meet `rule`, lie in one of `inside` (if given) and in none of `outside`."""

    rule: Rule = ()
    outside: tuple[Rule, ...] = ()
    inside: tuple[Rule, ...] = ()


class _Sum(NamedTuple):
    """What the rows of a batch add to one sum."""

    adding: Ints
    """As bits: the rows that add to it."""
    amounts: Floats | None
    """None if each of those adds 1, so that they need only be counted."""

    @classmethod
    def of(cls, amounts: Amounts) -> "_Sum":
        adds = amounts.astype(bool, copy=False)
        plain = adds is amounts or bool((amounts == adds).all())
        return cls(_pack(adds), None if plain else np.array(amounts, np.float64))


class Batch:
    """Selections are held as bits, 64 rows a word, so that combining them is nearly free."""

    def __init__(
        self,
        codes: Sequence[Ints],
        sums: Sequence[Amounts],
        keys: Mapping[str, Ints] | None = None,
    ) -> None:
        """`codes` has an array for each feature, and `sums` what each row adds to each sum.

        `keys` are further codes that rows can be counted by, but not selected on.
        """
        self.keys = keys or {}
        self.size = len(sums[0])
        dtype = np.result_type(np.uint8, *{column.dtype for column in codes})
        self.codes = np.array(codes, dtype).reshape(len(codes), self.size)
        self.features: Ints = np.arange(len(codes))
        """For each feature, its row of `codes`."""
        self.sums = _as_sums(sums)
        self._everything = _pack(np.ones(self.size, bool))
        self._known: dict[Condition | tuple[Rule, ...], Ints] = {}

    def only(self, features: Sequence[int]) -> "Batch":
        """The same rows with only these features, numbered anew. No codes are copied."""
        batch = copy(self)
        batch.features, batch._known = self.features[list(features)], {}
        return batch

    def with_sums(self, sums: Sequence[Amounts]) -> "Batch":
        """The same rows and codes, adding to other sums."""
        batch = copy(self)
        batch.sums = _as_sums(sums)
        return batch

    def take(self, rows: Rows) -> "Batch | None":
        """A batch of these rows alone, if there are any."""
        if not (mask := self.mask(rows)).any():
            return None
        amounts = {
            id(held): (_unpack(held.adding, self.size) if held.amounts is None else held.amounts)[
                mask
            ]
            for held in self.sums
        }
        keys = {name: key[mask] for name, key in self.keys.items()}
        return Batch(
            [self.codes[at][mask] for at in self.features],
            [amounts[id(held)] for held in self.sums],
            keys,
        )

    def amounts(self, index: int) -> Floats:
        """What every row adds to one sum."""
        adding, amounts = self.sums[index]
        return _unpack(adding, self.size).astype(np.float64) if amounts is None else amounts

    def mask(self, rows: Rows) -> Bools:
        return _unpack(self.bits(rows), self.size)

    def bits(self, rows: Rows) -> Ints:
        """The selection, with a bit set for each of its rows."""
        parts = [self._condition(condition) for condition in rows.rule]
        if rows.inside:
            parts.append(self._union(rows.inside))
        if rows.outside:
            parts.append(~self._union(rows.outside))
        return reduce(np.bitwise_and, parts, self._everything)

    def _condition(self, condition: Condition) -> Ints:
        if (known := self._known.get(condition)) is not None:
            return known
        codes = self.codes[self.features[condition.feature]]
        # Codes are unsigned, so those below a span wrap round to far above it.
        inside = (codes - low < high - low for low, high in condition.spans)
        return self._remember(condition, _pack(reduce(np.logical_or, inside)))

    def _union(self, rules: tuple[Rule, ...]) -> Ints:
        if (known := self._known.get(rules)) is not None:
            return known
        return self._remember(rules, reduce(np.bitwise_or, (self.bits(Rows(r)) for r in rules)))

    def _remember(self, key: Condition | tuple[Rule, ...], bits: Ints) -> Ints:
        if len(self._known) >= _REMEMBERED:
            self._known = {}
        self._known[key] = bits
        return bits


def _as_sums(sums: Sequence[Amounts]) -> list[_Sum]:
    """An array that stands several times is held once."""
    # The rows of an array are new objects at each visit, so they are listed to keep their ids.
    sums = list(sums)
    made = {id(amounts): amounts for amounts in sums}
    held = {key: _Sum.of(amounts) for key, amounts in made.items()}
    return [held[id(amounts)] for amounts in sums]


def _unpack(bits: Ints, size: int) -> Bools:
    return np.unpackbits(bits.view(np.uint8), count=size, bitorder="little").view(bool)


def _pack(mask: Bools) -> Ints:
    words = np.zeros(-(-len(mask) // 64), np.uint64)
    words.view(np.uint8)[: -(-len(mask) // 8)] = np.packbits(mask, bitorder="little")
    return words


def are_set(bits: Ints, rows: Ints) -> Bools:
    """Whether the bit of each of these rows is set, along the last axis of `bits`."""
    found: Bools = (bits.view(np.uint8)[..., rows >> 3] >> (rows & 7).astype(np.uint8) & 1).view(
        bool
    )
    return found


def positions(bits: Ints) -> Ints:
    """The numbers of the rows whose bit is set."""
    found = np.empty(int(np.bitwise_count(bits).sum()), np.uint32)
    _positions(bits, found)
    return found


@kernel
def _positions(bits: Ints, found: Ints) -> None:
    at = 0
    for index in range(len(bits)):
        word = bits[index]
        while word:
            found[np.uint64(at)] = 64 * index + np.int64(trailing_zeros(word))
            word &= word - np.uint64(1)
            at += 1
