"""CSV and Parquet files as a polars frame."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from truerate.errors import InputError, first_line
from truerate.tables.arrow import from_arrow

PathLike = str | os.PathLike[str]


def read(paths: PathLike | Sequence[PathLike]) -> pl.DataFrame:
    """The rows of every file named, or matched by a glob, one file after another."""
    patterns = [paths] if isinstance(paths, str | os.PathLike) else paths
    frames = [_read_file(path) for pattern in patterns for path in _matches(pattern)]
    try:
        return pl.concat(frames, how="vertical_relaxed")
    except pl.exceptions.PolarsError as error:
        raise InputError(f"the files' columns differ: {first_line(error)}") from error


def _matches(pattern: PathLike) -> list[Path]:
    path = Path(pattern).expanduser()
    found = [path] if path.is_file() else sorted(map(Path, glob.glob(str(path), recursive=True)))
    if files := [match for match in found if match.is_file()]:
        return files
    raise InputError(f'there is no file "{os.fspath(pattern)}"')


def _read_file(path: Path) -> pl.DataFrame:
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            return _read_parquet(path)
        text = pl.read_csv(path, infer_schema=False, glob=False)
    except (pl.exceptions.PolarsError, OSError, ValueError) as error:
        raise InputError(f'cannot read "{path}": {first_line(error)}') from error
    return pl.DataFrame([_typed(column) for column in text])


def _read_parquet(path: Path) -> pl.DataFrame:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        table = file.read()
    return pl.DataFrame([from_arrow(table[name]).alias(name) for name in table.column_names])


def _typed(text: pl.Series) -> pl.Series:
    """Numbers where every value is one or "NA"; "01234" is a code, and "NA" a region."""
    present = text.set(text == "NA", None)
    if present.str.contains(r"^0\d").any():
        return text
    for dtype in (pl.Int64, pl.Float64):
        numbers = present.cast(dtype, strict=False)
        if numbers.null_count() == present.null_count() < len(text):
            return numbers
    return text
