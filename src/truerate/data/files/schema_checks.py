"""Checks that several files have the same columns and compatible types, and so form one table."""

from collections.abc import Collection, Iterable

import polars as pl

from truerate.data.table import is_text
from truerate.errors import InputError, listing


def check_names(first: tuple[str, Collection[str]], other: tuple[str, Collection[str]]) -> None:
    """Raises unless two files, each given as (name, columns), have the same columns."""
    if odd := set(first[1]) ^ set(other[1]):
        raise InputError(
            f'"{other[0]}" and "{first[0]}" have different columns: {listing(sorted(odd))} are in'
            " only one of them"
        )


def common_type(column: str, types: Iterable[tuple[str, pl.DataType]]) -> pl.DataType:
    """The type that holds the column's values from every (file, type) pair.

    A type may widen, as from integer to float. A mix such as numbers and text raises.
    """
    first_with: dict[pl.DataType, str] = {}
    for file, dtype in types:
        if dtype != pl.Null:
            first_with.setdefault(dtype, file)
    if len(first_with) < 2:
        return next(iter(first_with), pl.Null())
    first, *others = first_with
    for other in others:
        if _kind(other) != _kind(first):
            raise InputError(
                f'column "{column}" is {other} in "{first_with[other]}" but {first} in'
                f' "{first_with[first]}"; give it one type, or exclude it'
            )
    if _kind(first) == "text":
        return pl.String()
    frames = [pl.DataFrame(schema={"value": file_type}) for file_type in first_with]
    return pl.concat(frames, how="vertical_relaxed").dtypes[0]


def _kind(dtype: pl.DataType) -> object:
    """A key that is equal for types that can share a column."""
    if is_text(dtype):
        return "text"
    if dtype in (pl.Date, pl.Datetime):
        return "moment", getattr(dtype, "time_zone", None)
    return "number" if dtype.is_numeric() else pl.Duration if dtype == pl.Duration else dtype
