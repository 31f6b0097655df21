"""Converts pandas, polars and Arrow tables to a `Table`, and their columns to polars series."""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl

from truerate.data.arrow import from_arrow
from truerate.data.table import Table
from truerate.errors import InputError, first_line, listing


def as_series(values: Any, argument: str) -> pl.Series:
    """A list, an array or any library's column as a polars series, by position."""
    try:
        if _is_pandas(values, "Series"):
            return _from_pandas(values).alias(argument)
        series = pl.Series(argument, values, strict=False)
        if series.dtype == pl.Object:
            series = pl.Series(argument, series.to_list(), strict=False)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{argument} must hold one value a row: {first_line(error)}") from error
    return series


def check_same_order(values: Any, frame: Any, argument: str) -> None:
    """Raises if a pandas series has the frame's index in another order.

    pandas would match the rows by index and other libraries by position, and either may be meant.
    """
    if not (_is_pandas(values, "Series") and _is_pandas(frame, "DataFrame")):
        return
    index, other = values.index, frame.index
    if (
        len(index) == len(other)
        and not index.equals(other)
        and index.isin(other).all()
        and other.isin(index).all()
    ):
        raise InputError(
            f"{argument} has the table's index in another order; to match by index pass"
            " values.reindex(table.index), and by position, values.to_numpy()"
        )


def as_table(data: Any, argument: str) -> Table:
    if isinstance(data, pl.DataFrame):
        return Table.of(data)
    if _is_pandas(data, "DataFrame"):
        at = positions(data.columns)
        return Table(
            tuple(at),
            len(data),
            lambda name: _from_pandas(data.iloc[:, at[name]]).alias(name),
            data,
            lambda name, rows: _from_pandas(data.iloc[rows, at[name]]),
        )
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "column_names"):
        at = positions(data.column_names)
        return Table(
            tuple(at), len(data), lambda name: from_arrow(data.column(name)).alias(name), data
        )
    if isinstance(data, Mapping):
        columns = [as_series(values, str(name)) for name, values in data.items()]
        if len({len(column) for column in columns}) > 1:
            raise InputError(f"the columns of {argument} differ in length")
        return Table.of(pl.DataFrame(columns))
    raise InputError(
        f"{argument} must be a pandas, polars, pyarrow or Spark table, or the path of a file;"
        f" got {type(data).__name__}"
    )


def is_spark(data: Any) -> bool:
    return type(data).__module__.startswith("pyspark.sql") and hasattr(data, "mapInArrow")


def _is_pandas(data: Any, kind: str) -> bool:
    # Whoever holds a pandas object has imported pandas; nobody else should pay for that import.
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, getattr(pandas, kind))


def positions(labels: Iterable[object]) -> dict[str, int]:
    """Each column's index by name. Raises if a name is repeated."""
    names = [str(label) for label in labels]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(f"several columns are named {listing(repeated)}; rename or drop one")
    return {name: position for position, name in enumerate(names)}


def _from_pandas(column: Any) -> pl.Series:
    import pandas as pd
    import pyarrow as pa

    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    elif isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    elif column.dtype == "category" and column.cat.categories.inferred_type in (
        "interval",
        "period",
    ):
        column = column.cat.rename_categories(str)
    elif column.dtype == object and (shared := _shared_objects(column)) is not None:
        return shared
    try:
        return from_arrow(pa.array(column, from_pandas=True))
    except (pa.ArrowException, OverflowError):
        # Python objects of mixed types can only be told apart by how they print.
        return from_arrow(pa.array(column.astype("string")))


def _shared_objects(column: Any) -> pl.Series | None:
    """Converts each distinct Python object once; None unless many rows share their objects."""
    import pandas as pd

    objects = column.to_numpy()
    if len(objects) < 10_000 or len({id(item) for item in objects[:1000]}) > 500:
        return None
    # The bytes of an object array are its objects' addresses.
    position, addresses = pd.factorize(np.frombuffer(objects.tobytes(), np.uintp))
    if len(addresses) > len(objects) / 2:
        return None
    example = np.empty(len(addresses), np.intp)
    example[position] = np.arange(len(objects))
    return _from_pandas(column.iloc[example]).gather(position)
