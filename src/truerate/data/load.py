"""Wraps the user's data (a frame, paths, a lazy frame or a Spark table) in a `Data`."""

import os
from collections.abc import Iterable
from typing import Any

import polars as pl

from truerate.data.frames import as_table, is_spark
from truerate.data.lazy import LazyData
from truerate.data.per_row import needs_all_rows
from truerate.data.source import Data, InMemory, check_width
from truerate.errors import InputError


def load(data: Any, argument: str = "data", per_row: Iterable[Any] = ()) -> Data:
    """Wraps and checks the data. `argument` is its name in error messages.

    `per_row` are the call's arguments that give a value for each row. If one needs the whole table,
    as an array does, the table is brought into memory.
    """
    source = _source(data, argument)
    if not source.names or (isinstance(source, InMemory) and not source.table.height):
        raise InputError(f"{argument} has no rows; pass a table with a header and at least one row")
    check_width(len(source.names), argument)
    if not any(map(needs_all_rows, per_row)):
        return source
    if is_spark(data):
        raise InputError(
            "an array or a function cannot be matched with the rows of a Spark table; give a SQL"
            " condition, or add a column with withColumn and name that"
        )
    return InMemory(source.held())


def _source(data: Any, argument: str) -> Data:
    if isinstance(data, Data):
        return data
    paths = data if isinstance(data, list | tuple) else [data]
    if paths and all(isinstance(path, str | os.PathLike) for path in paths):
        from truerate.data.files.read import scan

        return scan(paths)
    if is_spark(data):
        from truerate.data.spark import SparkData

        return SparkData(data)
    if isinstance(data, pl.LazyFrame):
        return LazyData(data, argument)
    return InMemory(as_table(data, argument))
