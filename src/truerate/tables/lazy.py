"""A polars lazy frame. Its query runs again for each pass, on the columns that the pass needs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from truerate.errors import InputError, first_line
from truerate.tables.data import Stream, piece_rows


def lazy_data(query: pl.LazyFrame, argument: str) -> Stream:
    @contextmanager
    def running() -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, OSError) as error:
            raise InputError(f"the lazy frame in {argument} failed: {first_line(error)}") from error

    def frames(columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        with running():
            yield from lazy_frames(query, columns)

    with running():
        return Stream(query.collect_schema().names(), frames)


def lazy_frames(query: pl.LazyFrame, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
    # By place, since polars takes some names for patterns.
    places = {name: place for place, name in enumerate(query.collect_schema())}
    chosen = query.select(pl.nth([places[name] for name in columns]))
    return iter(chosen.collect_batches(chunk_size=piece_rows(len(columns))))
