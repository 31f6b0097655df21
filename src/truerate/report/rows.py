"""Writes the rows that meet some conditions to a CSV or Parquet file, batch by batch."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

import polars as pl

from truerate.data import sql
from truerate.data.frames import is_spark
from truerate.data.load import load
from truerate.data.table import Table
from truerate.errors import InputError, first_line
from truerate.inputs import was_read
from truerate.report.spreadsheet import to_csv

Write = Callable[[pl.DataFrame], object]


def rows_target(path: str | os.PathLike[str]) -> Path:
    """The file to write. Raises if it cannot be, or must not be, written."""
    name, target = os.fspath(path), Path(os.path.realpath(os.path.expanduser(path)))
    if Path(name).suffix.lower() not in _WRITERS:
        raise InputError(f'rows: the name "{name}" must end in .csv or .parquet')
    if not os.path.isdir(target.parent):
        raise InputError(f'rows: the folder of "{name}" does not exist')
    if os.path.exists(target) and (was_read(target) or not target.is_file()):
        what = "an input" if target.is_file() else "no ordinary file"
        raise InputError(f'the rows would overwrite "{name}", which is {what}; choose another name')
    return target


def write_rows(
    data: Any,
    path: str | os.PathLike[str],
    segments: Sequence[tuple[str, str]],
    where: str | None,
) -> int:
    """Writes a row once for each of the (description, condition) pairs that it meets."""
    if is_spark(data):
        raise InputError('Spark writes its own rows: use data.where(segment.to_sql("spark")).write')
    source = load(data)
    sql.condition_columns(source, where, "where")
    target, label = rows_target(path), "segment"
    while source.find(label) or label in map(str.casefold, source.names):
        label += "_"

    def write_batch(table: Table) -> int:
        kept = True if where is None else sql.holds(table, where, "where")
        frame = pl.DataFrame([table.column(name).alias(name) for name in source.names])
        write(frame.clear().insert_column(0, pl.Series(label, dtype=pl.String)))
        written = 0
        for description, condition in segments:
            rows = frame.filter(pl.Series(sql.holds(table, condition, "segment") & kept))
            labels = pl.repeat(description, rows.height, dtype=pl.String, eager=True)
            write(rows.insert_column(0, labels.alias(label)))
            written += rows.height
        return written

    partial = target.with_name(f".truerate-{uuid4().hex}.partial")
    try:
        with _WRITERS[Path(path).suffix.lower()](partial) as write:
            written = source.batches(source.names).sum(write_batch)
        # A file counts as an input from when it is first read, which may have been just now.
        partial.replace(rows_target(path))
    except (OSError, pl.exceptions.PolarsError) as error:
        cause = getattr(error, "strerror", None) or first_line(error)
        raise InputError(f'cannot write "{os.fspath(path)}": {cause}') from error
    finally:
        partial.unlink(missing_ok=True)
    return written


@contextmanager
def _csv(path: Path) -> Iterator[Write]:
    with path.open("wb") as file:
        yield lambda frame: file.write(to_csv(frame, header=not file.tell()).encode())


@contextmanager
def _parquet(path: Path) -> Iterator[Write]:
    import pyarrow.parquet as pq

    with ExitStack() as stack:
        writer = None

        def write(frame: pl.DataFrame) -> None:
            nonlocal writer
            table = frame.to_arrow()
            writer = writer or stack.enter_context(pq.ParquetWriter(path, table.schema))
            if frame.height:
                writer.write_table(table)

        yield write


_WRITERS = {".csv": _csv, ".parquet": _parquet}
