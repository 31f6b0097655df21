"""Reads columns of class labels against one another, however each of them spells the classes."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from truerate.arrays import Ints
from truerate.data.distinct import numbered
from truerate.data.per_row import PerRow
from truerate.data.source import changed_meanwhile
from truerate.data.table import Table, unnamed, without_nan
from truerate.data.yes_no import FAIL, NO, PASS, YES, is_blank
from truerate.errors import InputError, listing

MAX_CLASSES = 1000
_NEGATED = re.compile(r"(?:not?|non|un)[\s_-]*(.+)")


@dataclass(frozen=True)
class Spelled:
    """The labels that a column holds. They add up over batches."""

    name: str
    numeric: bool
    values: frozenset[Any] | None
    """None if they cannot be classes: there are too many, or `fraction` is one of them."""
    fraction: float | None = None

    def __add__(self, other: "Spelled") -> "Spelled":
        values = None if self.values is None or other.values is None else self.values | other.values
        few = values is not None and len(values) <= MAX_CLASSES
        return Spelled(
            self.name, self.numeric, values if few else None, self.fraction or other.fraction
        )


@dataclass(frozen=True, eq=False)
class LabelColumn:
    role: str
    """Such as "truth", for the messages."""
    given: PerRow

    def found(self, table: Table) -> tuple[Spelled, list[Any], Ints]:
        """Its labels in one batch, as a set and as a list, and each row's place in the list."""
        return table.once(self, lambda: _values(self.role, self.given.labels(table)))


@dataclass(frozen=True)
class Labels:
    classes: list[Any]
    """As the first column to hold each spells it. Of two classes, the positive one comes last."""
    positive: int | None
    """None if there are more than two classes and none was named, or two and neither is obvious."""
    _places: dict[str | None, int]
    _key: Callable[[Any], str | None]

    def codes(self, column: LabelColumn, table: Table) -> Ints:
        """Each row's place in `classes`, or −1 if it has no label."""
        _, values, position = column.found(table)
        words = list(map(self._key, values))
        if not words or any(word is not None and word not in self._places for word in words):
            raise changed_meanwhile()
        lookup = np.array([self._places.get(word, -1) for word in words], np.int16)
        same = np.array_equal(lookup, np.arange(len(lookup)))
        return position.astype(np.int16) if same else lookup.take(position)


def read_labels(columns: Sequence[tuple[str, Spelled]], positive: Any = None) -> Labels:
    """`columns` pairs each column's labels with its role.

    >>> spellings = [("a", {"Yes", "no"}), ("b", {0, 1})]
    >>> read_labels([(role, Spelled(role, False, words)) for role, words in spellings]).classes
    ['no', 'Yes']
    """
    parts = [_as_classes(role, column) for role, column in columns]
    # "NA" may be a class, but beside yes and no it is a blank.
    yes_no = all(
        is_blank(value) or _word(value) in YES | NO for values in parts for value in values
    )
    key = _yes_no_word if yes_no else _word
    spelled: dict[str, Any] = {}
    for values in parts:
        for value in values:
            if (word := key(value)) is not None:
                spelled.setdefault(word, value)
    if yes_no:
        spelled = {"0": spelled.get("0", 0), "1": spelled.get("1", 1)}
    _check_shared(columns, [{key(value) for value in values} - {None} for values in parts])

    order = sorted(spelled, key=lambda word: _rank(spelled[word]))
    chosen = _obvious(order) if positive is None else key(positive)
    if positive is not None and chosen not in spelled:
        raise InputError(
            f"positive: there is no class {positive!r}; the classes are {listing(spelled.values())}"
        )
    if chosen is not None and len(order) == 2:
        order.sort(key=chosen.__eq__)
    place: dict[str | None, int] = {word: at for at, word in enumerate(order)}
    return Labels([spelled[word] for word in order], place.get(chosen), place, key)


def name_the_positive(labels: Labels) -> InputError:
    return InputError(
        f"it is not clear which of the classes {listing(labels.classes)} is the positive one;"
        f" name it with --positive, or as in positive={labels.classes[-1]!r}"
    )


def _values(role: str, series: pl.Series) -> tuple[Spelled, list[Any], Ints]:
    name, series = series.name, without_nan(unnamed(series))
    numeric, nowhere = series.dtype.is_numeric(), np.zeros(0, np.int16)
    if series.dtype.is_nested() or series.dtype == pl.Object:
        raise InputError(f'{role} column "{name}" must hold one label for each row')
    if (series.dtype == pl.Boolean or series.dtype.is_integer()) and not series.null_count():
        numbers = series.to_numpy()
        if (numbers.min(), numbers.max()) == (0, 1):
            both = [0, 1] if numeric else [False, True]
            return Spelled(name, numeric, frozenset(both)), both, numbers
    if numeric and not series.dtype.is_integer():
        series = series.cast(pl.Float64)
        if (row := (series != series.floor()).fill_null(False)).any():
            return Spelled(name, True, None, series[int(row.arg_max() or 0)]), [], nowhere
    found = numbered(series.to_frame())
    if found.values.height - bool(series.null_count()) > MAX_CLASSES:
        return Spelled(name, numeric, None), [], nowhere
    values = [
        int(value) if isinstance(value, float) and abs(value) < 1e18 else value
        for value in found.values.to_series()
    ]
    return Spelled(name, numeric, frozenset(values) - {None}), values, found.position


def _as_classes(role: str, column: Spelled) -> list[Any]:
    if column.fraction is not None:
        raise InputError(
            f'{role} column "{column.name}" holds numbers such as {column.fraction:.3g}, not'
            " labels; pass a classifier's scores as score, with a threshold if 0.5 is not the one"
        )
    if column.values is None:
        raise InputError(
            f'{role} column "{column.name}" has too many different values; at most'
            f" {MAX_CLASSES:,} can be classes"
        )
    return sorted(column.values)


def _word(value: Any) -> str | None:
    word = "" if value is None else str(value).strip().casefold().removesuffix(".0")
    return word or None


def _yes_no_word(value: Any) -> str | None:
    word = _word(value)
    return "1" if word in YES else "0" if word in NO else None if is_blank(value) else word


def _rank(value: Any) -> tuple[bool, float, str]:
    is_number = isinstance(value, int | float)
    return not is_number, value if is_number else 0, str(value)


def _obvious(words: list[str]) -> str | None:
    if len(words) != 2:
        return None
    for one, other in (words, words[::-1]):
        negated = _NEGATED.fullmatch(other)
        if (
            (one in YES and other in NO | {"-1"})
            or (one in FAIL and other in PASS)
            or (one, other) in (("positive", "negative"), ("pos", "neg"))
            or (negated is not None and negated[1] == one)
        ):
            return one
    return None


def _check_shared(columns: Sequence[tuple[str, Spelled]], words: list[set[Any]]) -> None:
    """Columns of two or more labels each that share no more than one are spelled differently."""
    for (role, column), held in zip(columns[1:], words[1:], strict=True):
        if len(held) > 1 and len(words[0]) > 1 and len(held & words[0]) < 2:
            raise InputError(
                f'{role} column "{column.name}" has the labels {listing(sorted(held))}, but'
                f' {columns[0][0]} column "{columns[0][1].name}" has {listing(sorted(words[0]))};'
                " spell the classes alike"
            )
