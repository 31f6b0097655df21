"""Reads Parquet files, again for each pass over the data, and only the columns needed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import polars as pl

from truerate.data.arrow import from_arrow, polars_reads_as_it_is
from truerate.data.files.opening import File
from truerate.data.frames import positions
from truerate.data.lazy import lazy_frames
from truerate.data.source import piece_rows
from truerate.errors import InputError, first_line

_LARGEST_GROUP = 25_000_000
"""The most cells in a row group for polars, which holds it whole. pyarrow streams larger ones."""


def parquet_schema(file: File) -> dict[str, pl.DataType]:
    import pyarrow as pa

    with _opened(file) as parquet:
        positions(parquet.schema_arrow.names)
        columns = {field.name: pa.chunked_array([], field.type) for field in parquet.schema_arrow}
        # Only the values show the ranks of an ordered category.
        if ranked := [
            name for name, column in columns.items() if getattr(column.type, "ordered", False)
        ]:
            first = next(parquet.iter_batches(1, columns=ranked), columns)
            columns |= {name: first[name] for name in ranked}
        return {name: from_arrow(column).dtype for name, column in columns.items()}


def parquet_frames(file: File, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
    with _opened(file) as parquet:
        schema, groups = parquet.schema_arrow, range(parquet.num_row_groups)
        largest = max((parquet.metadata.row_group(group).num_rows for group in groups), default=0)
        is_plain = file.is_plain and all(polars_reads_as_it_is(field.type) for field in schema)
        # polars is several times faster.
        if is_plain and largest * len(columns) <= _LARGEST_GROUP:
            query = pl.scan_parquet(file.name, glob=False, hive_partitioning=False)
            yield from lazy_frames(query, columns)
            return
        # pyarrow takes a name with a dot for a path into a struct.
        dotted = any("." in name for name in columns) and any(
            field.type.num_fields for field in schema
        )
        for batch in parquet.iter_batches(
            piece_rows(len(columns)), columns=None if dotted else columns
        ):
            yield pl.DataFrame([from_arrow(batch[name]).alias(name) for name in columns])


@contextmanager
def _opened(file: File) -> Iterator[Any]:
    import pyarrow as pa
    from pyarrow import parquet

    with file.opened() as stream:
        try:
            # With a buffer, a row group need not fit in memory.
            yield parquet.ParquetFile(stream, buffer_size=1 << 18, pre_buffer=False)
        except (
            pa.ArrowException,
            pl.exceptions.PolarsError,
            pl.exceptions.PanicException,
        ) as error:
            raise InputError(first_line(error)) from error
