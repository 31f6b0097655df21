"""Reads columns of class labels against one another, however each of them spells the classes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from truerate.arrays import Ints
from truerate.errors import InputError, listing
from truerate.tables.distinct import distinct
from truerate.tables.table import unnamed, without_nan
from truerate.tables.yes_no import BLANK, FAIL, NO, PASS, YES

MAX_CLASSES = 1000
_NEGATED = re.compile(r"(?:not?|non|un)[\s_-]*(.+)")


@dataclass(frozen=True)
class Labels:
    classes: list[Any]
    """As the first column to hold each spells it. Of two classes, the positive one comes last."""
    codes: list[Ints]
    """For each column, each row's place in `classes`, or −1 if it has no label."""
    positive: int | None
    """None if there are more than two classes and none was named, or two and neither is obvious."""


def read_labels(columns: Sequence[tuple[str, pl.Series]], positive: Any = None) -> Labels:
    """`columns` pairs each series with its role, such as "truth", for the messages.

    >>> found = read_labels([("a", pl.Series(["Yes", "no"])), ("b", pl.Series([0, 1, None]))])
    >>> found.classes, [codes.tolist() for codes in found.codes]
    (['no', 'Yes'], [[1, 0], [0, 1, -1]])
    """
    parts = [_values(role, series) for role, series in columns]
    words = {_word(value) for values, _ in parts for value in values} - {None}
    # "none" and "NA" may be classes, but beside yes and no they are blanks.
    yes_no = words <= YES | NO | BLANK
    key = _yes_no_word if yes_no else _word
    spelled: dict[str, Any] = {}
    for values, _ in parts:
        for value in values:
            if (word := key(value)) is not None:
                spelled.setdefault(word, value)
    if yes_no:
        spelled = {"0": spelled.get("0", 0), "1": spelled.get("1", 1)}
    _check_shared(columns, [{key(value) for value in values} - {None} for values, _ in parts])

    order = sorted(spelled, key=lambda word: _rank(spelled[word]))
    chosen = _obvious(order) if positive is None else key(positive)
    if positive is not None and chosen not in spelled:
        raise InputError(
            f"positive: there is no class {positive!r}; the classes are {listing(spelled.values())}"
        )
    if chosen is not None and len(order) == 2:
        order.sort(key=chosen.__eq__)
    place: dict[str | None, int] = {word: at for at, word in enumerate(order)}
    codes: list[Ints] = []
    for values, position in parts:
        lookup = np.array([place.get(key(value), -1) for value in values], np.int16)
        same = np.array_equal(lookup, np.arange(len(lookup)))
        codes.append(position.astype(np.int16) if same else lookup.take(position))
    return Labels([spelled[word] for word in order], codes, place.get(chosen))


def name_the_positive(labels: Labels) -> InputError:
    return InputError(
        f"it is not clear which of the classes {listing(labels.classes)} is the positive one;"
        f" name it, as in positive={labels.classes[-1]!r}"
    )


def _values(role: str, series: pl.Series) -> tuple[list[Any], Ints]:
    """The distinct values, and each row's place among them."""
    name, series = series.name, without_nan(unnamed(series))
    if series.dtype.is_nested() or series.dtype == pl.Object:
        raise InputError(f'{role} column "{name}" must hold one label for each row')
    if (series.dtype == pl.Boolean or series.dtype.is_integer()) and not series.null_count():
        numbers = series.to_numpy()
        if len(numbers) and (numbers.min(), numbers.max()) == (0, 1):
            return ([False, True] if series.dtype == pl.Boolean else [0, 1]), numbers
    if series.dtype.is_float() and (series != series.floor()).any():
        example = series.filter(series != series.floor())[0]
        raise InputError(
            f'{role} column "{name}" holds numbers such as {example:.3g}, not labels; pass a'
            " classifier's scores as score, with a threshold if 0.5 is not the one"
        )
    found = distinct(series.to_frame())
    if found.values.height > MAX_CLASSES:
        raise InputError(
            f'{role} column "{name}" has {found.values.height:,} different values; at most'
            f" {MAX_CLASSES:,} can be classes"
        )
    values = found.values.to_series().to_list()
    return [
        int(own) if isinstance(own, float) and abs(own) < 1e18 else own for own in values
    ], found.position


def _word(value: Any) -> str | None:
    word = "" if value is None else str(value).strip().casefold().removesuffix(".0")
    return word or None


def _yes_no_word(value: Any) -> str | None:
    word = _word(value)
    return "1" if word in YES else "0" if word in NO else None if word in BLANK else word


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


def _check_shared(columns: Sequence[tuple[str, pl.Series]], words: list[set[Any]]) -> None:
    """Columns of two or more labels each that share no more than one are spelled differently."""
    for (role, series), own in zip(columns[1:], words[1:], strict=True):
        if len(own) > 1 and len(words[0]) > 1 and len(own & words[0]) < 2:
            raise InputError(
                f'{role} column "{series.name}" has the labels {listing(sorted(own))}, but'
                f' {columns[0][0]} column "{columns[0][1].name}" has {listing(sorted(words[0]))};'
                " spell the classes alike"
            )
