"""Reads a polars lazy frame. Its query runs again for each pass, on the columns that it needs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from truerate.data.source import Stream, piece_rows
from truerate.errors import InputError, first_line


class LazyData(Stream):
    def __init__(self, query: pl.LazyFrame, argument: str) -> None:
        self._query, self._argument = query, argument
        with self._running():
            self.names = tuple(query.collect_schema())

    def _frames(self, columns: list[str]) -> Iterator[pl.DataFrame]:
        with self._running():
            yield from lazy_frames(self._query, columns)

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, OSError) as error:
            cause = first_line(error)
            raise InputError(f"the lazy frame in {self._argument} failed: {cause}") from error


def lazy_frames(query: pl.LazyFrame, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
    # By place, since polars takes some names for patterns.
    places = {name: place for place, name in enumerate(query.collect_schema())}
    chosen = query.select(pl.nth([places[name] for name in columns]))
    return iter(chosen.collect_batches(chunk_size=piece_rows(len(columns))))
