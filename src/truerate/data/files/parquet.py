"""Reads Parquet files, again for each pass over the data, and only the columns needed."""

import re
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
_PANDAS_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
"""The columns in which pandas and Dask store an index that has no name."""


def parquet_schema(file: File) -> dict[str, pl.DataType]:
    import pyarrow as pa

    with _opened(file) as parquet:
        positions(parquet.schema_arrow.names)
        columns = {
            field.name: pa.chunked_array([], field.type)
            for field in parquet.schema_arrow
            if not _PANDAS_INDEX.fullmatch(field.name)
        }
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
        # polars is several times faster.
        if file.is_plain and _polars_can_read(parquet) and largest * len(columns) <= _LARGEST_GROUP:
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


def _polars_can_read(parquet: Any) -> bool:
    # polars reads Spark's INT96 times as nanoseconds, which end in the year 2262.
    return all(column.physical_type != "INT96" for column in parquet.schema) and all(
        polars_reads_as_it_is(dtype) for dtype in parquet.schema_arrow.types
    )


@contextmanager
def _opened(file: File) -> Iterator[Any]:
    import pyarrow as pa
    from pyarrow import parquet

    with file.opened() as stream:
        try:
            # With a buffer, a row group need not fit in memory.
            yield parquet.ParquetFile(
                stream, buffer_size=1 << 18, pre_buffer=False, coerce_int96_timestamp_unit="us"
            )
        except (
            pa.ArrowException,
            pl.exceptions.PolarsError,
            pl.exceptions.PanicException,
        ) as error:
            raise InputError(first_line(error)) from error
