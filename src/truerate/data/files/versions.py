"""Tells versions such as 3.10, which is not 3.1, from decimal numbers."""

import re

import polars as pl

_MOST_VERSIONS = 100
"""A column with more distinct values than this that have a point holds measurements."""
_MAJOR_MINOR = re.compile(r"\d+\.\d+")
_USUAL_MINOR = re.compile(r"\d+\.[1-3]?\d")
"""A minor version below 40 with no leading zero, unlike the cents in 2.50 and 2.05."""

Candidates = frozenset[str] | None
"""A column's distinct values that have a point; None if they cannot be versions."""


def candidates(text: pl.Series) -> Candidates:
    """The candidates in a chunk of numbers. Its first values rule out most chunks cheaply."""
    if _checked(frozenset(v for v in text.head(150).to_list() if v and "." in v)) is None:
        return None
    distinct = text.unique()
    dotted = distinct.filter(distinct.str.contains(".", literal=True))
    return _checked(frozenset(dotted.head(_MOST_VERSIONS + 1)))


def united(one: Candidates, other: Candidates) -> Candidates:
    return None if one is None or other is None else _checked(one | other)


def are_versions(values: Candidates, is_named_so: bool) -> bool:
    """Whether a value such as 3.10 is a version, by the name or by a 3.1 or a 3.9 beside it."""
    tens = [value for value in values or () if re.search(r"\.[1-9]\d*0$", value)]
    if not values or not tens:
        return False
    return is_named_so or (
        all(map(_USUAL_MINOR.fullmatch, values))
        and any({ten[:-1], f"{ten[:-2]}{int(ten[-2:]) - 1}"} & _short(values) for ten in tens)
    )


def _short(values: frozenset[str]) -> set[str]:
    """The values with one digit after the point, which numbers with two fixed decimals lack."""
    return {value for value in values if value[-2] == "."}


def _checked(values: frozenset[str]) -> Candidates:
    fits = len(values) <= _MOST_VERSIONS and all(map(_MAJOR_MINOR.fullmatch, values))
    return values if fits else None
