"""Defines `Table`, one batch of rows, and matches the names that users type to its columns."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any, TypeVar

import numpy as np
import polars as pl

from truerate.arrays import Bools, Ints
from truerate.errors import InputError, listing

T = TypeVar("T")

Names = str | Sequence[str] | None


class Named:
    """Anything with column names. Looks names up regardless of case and outer spaces."""

    names: tuple[str, ...]

    def find(self, name: object) -> str | None:
        return meant(name, self.names)

    def resolve(self, name: object, argument: str) -> str:
        """As `find`, but raises an error that lists the columns if there is no match."""
        if (found := self.find(name)) is not None:
            return found
        close = get_close_matches(str(name), self.names, n=1)
        hint = f' Did you mean "{close[0]}"?' if close else ""
        raise InputError(
            f'{argument}: there is no column "{name}".{hint}'
            f" The columns are: {listing(self.names, 30)}"
        )

    def spelling(self, names: Iterable[str]) -> list[str] | None:
        """Another table's columns as this one spells them, if it has them all."""
        found = [self.find(name) for name in names]
        return None if None in found else [column for column in found if column is not None]

    def resolve_all(self, names: Names, argument: str) -> list[str]:
        return list(dict.fromkeys(self.resolve(name, argument) for name in listed(names)))


@dataclass(frozen=True)
class Table(Named):
    """A batch of rows, whose columns become polars series only when they are asked for."""

    names: tuple[str, ...]
    height: int
    column: Callable[[str], pl.Series]
    original: object
    """What the user passed, or the frame read from their file. Their functions receive it."""
    pick: Callable[[str, Ints], pl.Series] | None = None
    """A quicker way to a few rows of a column than converting all of it."""
    start: int | None = 0
    """How many rows came before this batch; None where rows have no order."""
    places: Ints | None = None
    """After a filter, each row's place in the batch."""
    _made: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, frame: pl.DataFrame, start: int | None = 0) -> "Table":
        return cls(tuple(frame.columns), frame.height, frame.get_column, frame, start=start)

    def frame(self, names: Iterable[str]) -> pl.DataFrame:
        """These columns together, with NaN read as missing."""
        return pl.DataFrame([without_nan(self.column(name)) for name in dict.fromkeys(names)])

    def cells(self, name: str, rows: Ints) -> pl.Series:
        return self.pick(name, rows) if self.pick else unnamed(self.column(name)).gather(rows)

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """Caches `make()` under `key`, since a table in memory is visited again in every pass."""
        if key not in self._made:
            self._made[key] = make()
        made: T = self._made[key]
        return made

    def row(self, place: int) -> str:
        """A row as the user would find it, for a message."""
        if self.start is None:
            return "a row"
        return f"row {self.start + (place if self.places is None else self.places[place]) + 1:,}"

    def filter(self, keep: Bools) -> "Table":
        if keep.all():
            return self
        mask, kept = pl.Series(keep), np.flatnonzero(keep)
        return replace(
            self,
            height=len(kept),
            column=lambda name: unnamed(self.column(name)).filter(mask).alias(name),
            pick=lambda name, rows: self.cells(name, kept[rows]),
            places=kept if self.places is None else self.places[kept],
        )


def listed(names: Names) -> list[Any]:
    """The names as a list. One name gives a list of one, and None an empty list."""
    if names is None:
        return []
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def meant(name: object, names: Sequence[str]) -> str | None:
    """The column meant by `name`, whatever its case and outer spaces if only one fits."""
    if str(name) in names:
        return str(name)
    loose = [column for column in names if loosely(column) == loosely(str(name))]
    return loose[0] if len(loose) == 1 else None


def is_text(dtype: pl.DataType) -> bool:
    return dtype in (pl.String, pl.Categorical, pl.Enum)


def without_nan(series: pl.Series) -> pl.Series:
    return unnamed(series).fill_nan(None).alias(series.name) if series.dtype.is_float() else series


def unnamed(series: pl.Series) -> pl.Series:
    """Renames the series to "value", since polars takes a name such as "*" for a pattern."""
    return series.alias("value")


def loosely(name: str) -> str:
    return name.strip().casefold()


def folded(text: pl.Series) -> pl.Series:
    """The text in lower case and without outer spaces."""
    return unnamed(text).cast(pl.String).str.strip_chars().str.to_lowercase()


def twins(values: pl.Series) -> pl.Series:
    """Of distinct values, those that differ from another only in letter case or outer spaces."""
    if not is_text(values.dtype):
        return values.clear()
    return unnamed(values).filter(folded(values).is_duplicated())
