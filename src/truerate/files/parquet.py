"""Parquet files, which are read again for each pass, and only in the columns that it needs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl

from truerate.errors import InputError, first_line
from truerate.files.opening import File
from truerate.tables.arrow import from_arrow
from truerate.tables.data import piece_rows
from truerate.tables.frames import positions


def parquet_schema(file: File) -> dict[str, pl.DataType]:
    with _opened(file) as parquet:
        names = positions(parquet.schema_arrow.names)
        # Only the values show the ranks of an ordered category.
        ranked = [own.name for own in parquet.schema_arrow if getattr(own.type, "ordered", False)]
        first = next(parquet.iter_batches(1, columns=ranked), None) if ranked else None
        empty = parquet.schema_arrow.empty_table()
        return {
            name: from_arrow((first if first and name in ranked else empty)[name]).dtype
            for name in names
        }


def parquet_frames(file: File, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
    with _opened(file) as parquet:
        # pyarrow takes a name with a dot for a path into a struct.
        asked = None if any("." in name for name in columns) and _has_structs(parquet) else columns
        for batch in parquet.iter_batches(piece_rows(len(columns)), columns=asked):
            yield pl.DataFrame([from_arrow(batch[name]).alias(name) for name in columns])


def _has_structs(parquet: Any) -> bool:
    return any(own.type.num_fields for own in parquet.schema_arrow)


@contextmanager
def _opened(file: File) -> Iterator[Any]:
    import pyarrow as pa
    from pyarrow import parquet

    with file.opened() as stream:
        try:
            # With a buffer, a row group need not fit in memory.
            yield parquet.ParquetFile(stream, buffer_size=1 << 18, pre_buffer=False)
        except pa.ArrowException as error:
            raise InputError(first_line(error)) from error
