"""A table whose columns become polars series one at a time, and only when asked for."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np
import polars as pl

from truerate.arrays import Bools, Ints
from truerate.errors import InputError, listing

Names = str | Sequence[str] | None


@dataclass(frozen=True)
class Table:
    names: tuple[str, ...]
    height: int
    column: Callable[[str], pl.Series]
    original: object
    """What the user passed, or the frame read from their file: what their functions receive."""
    pick: Callable[[str, Ints], pl.Series] | None = None
    """A quicker way to a few rows of a column than converting all of it."""

    @classmethod
    def of(cls, frame: pl.DataFrame) -> "Table":
        return cls(tuple(frame.columns), frame.height, frame.get_column, frame)

    def frame(self, names: Iterable[str]) -> pl.DataFrame:
        """These columns together, with NaN read as missing."""
        return pl.DataFrame([without_nan(self.column(name)) for name in dict.fromkeys(names)])

    def cells(self, name: str, rows: Ints) -> pl.Series:
        return self.pick(name, rows) if self.pick else self.column(name).gather(rows)

    def filter(self, keep: Bools) -> "Table":
        if keep.all():
            return self
        mask = pl.Series(keep)
        return replace(
            self,
            height=int(keep.sum()),
            column=lambda name: self.column(name).filter(mask),
            pick=lambda name, rows: self.cells(name, np.flatnonzero(keep)[rows]),
        )

    def find(self, name: object) -> str | None:
        """The column meant by `name`, whatever its case and outer spaces if only one fits."""
        if str(name) in self.names:
            return str(name)
        loose = [own for own in self.names if _loosely(own) == _loosely(str(name))]
        return loose[0] if len(loose) == 1 else None

    def resolve(self, name: object, argument: str) -> str:
        if (found := self.find(name)) is not None:
            return found
        close = get_close_matches(str(name), self.names, n=1)
        hint = f' Did you mean "{close[0]}"?' if close else ""
        raise InputError(
            f'{argument}: there is no column "{name}".{hint}'
            f" The columns are: {listing(self.names, 30)}"
        )

    def resolve_all(self, names: Names, argument: str) -> list[str]:
        if names is None:
            return []
        several = isinstance(names, Iterable) and not isinstance(names, str)
        wanted = list(names) if several else [names]
        return list(dict.fromkeys(self.resolve(name, argument) for name in wanted))


def without_nan(series: pl.Series) -> pl.Series:
    return unnamed(series).fill_nan(None).alias(series.name) if series.dtype.is_float() else series


def unnamed(series: pl.Series) -> pl.Series:
    """polars takes a name such as "*" or "^a.*$" for a pattern, even in a series' own methods."""
    return series.alias("value")


def _loosely(name: str) -> str:
    return name.strip().casefold()
