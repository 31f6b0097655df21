"""`read` and `scan`: the one reader behind every function and command."""

from collections.abc import Sequence
from typing import Literal

import polars as pl

from truerate.data.files.combined_table import Files
from truerate.data.files.opening import File
from truerate.data.files.options import Options
from truerate.data.files.paths import PathLike, sources
from truerate.data.table import Names
from truerate.threads.forks import fork_safe, require_pool


def read(
    paths: PathLike | Sequence[PathLike],
    *,
    sheet: str | int | None = None,
    pattern: str | None = None,
    categorical: Names = None,
    dates: Literal["day-first", "month-first"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    totals: Literal["drop", "keep"] | None = None,
) -> pl.DataFrame:
    """A file's table as truerate sees it: CSV and its kin, Parquet, a workbook, JSON or a log.

    The kind of file follows from its content. What is ambiguous raises `InputError`; lines that are
    left out are reported to the logger "truerate", which prints to standard error by default.

    Args:
        paths: A local path, folder or glob, "-" for standard input, or a list of these.
        sheet: A workbook's sheet, by name or by number from 1.
        pattern: For any other text log, a regular expression whose named groups are the columns.
        categorical: Columns to keep as text, such as numbers that are codes.
        dates: The order in dates such as 02/01/2025, if the file does not show it.
        decimal: The decimal mark, if the file does not show it.
        totals: What to do with a last row that looks like totals.
    """
    require_pool("read")
    return _files(
        paths, Options(sheet, pattern, categorical, dates, decimal, totals, True)
    ).collect()


@fork_safe
def scan(
    paths: PathLike | Sequence[PathLike],
    *,
    sheet: str | int | None = None,
    pattern: str | None = None,
    categorical: Names = None,
    dates: Literal["day-first", "month-first"] | None = None,
    decimal: Literal["point", "comma"] | None = None,
    totals: Literal["drop", "keep"] | None = None,
) -> Files:
    """As `read`, for files of any size: a function that is given the result reads them in batches.

    A path that is passed to a function directly is scanned with the default options.
    """
    return _files(paths, Options(sheet, pattern, categorical, dates, decimal, totals))


def _files(paths: PathLike | Sequence[PathLike], options: Options) -> Files:
    return Files([File(name, partition) for name, partition in sources(paths).items()], options)
