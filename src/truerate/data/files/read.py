"""`read` and `scan`: the one reader behind every function and command."""

from collections.abc import Sequence
from typing import Unpack

import polars as pl

from truerate.data.files.combined_table import Files
from truerate.data.files.opening import File
from truerate.data.files.options import Keywords, Options
from truerate.data.files.paths import PathLike, sources
from truerate.threads.forks import fork_safe, require_pool


def read(paths: PathLike | Sequence[PathLike], **options: Unpack[Keywords]) -> pl.DataFrame:
    """A file's table as truerate sees it: CSV and its kin, Parquet, a workbook, JSON or a log.

    The kind of file follows from its content. What is ambiguous raises `InputError`; lines that are
    left out are reported to the logger "truerate", which prints to standard error by default.

    Args:
        paths: A local path, folder or glob, "-" for standard input, or a list of these.
        sheet: A workbook's sheet, by name or by number from 1.
        pattern: For any other text log, a regular expression whose named groups are the columns.
        categorical: Columns to keep as text, such as numbers that are codes.
        dates: "day-first", "month-first" or "year-first", for dates such as 02/01/25.
        decimal: The decimal mark, "point" or "comma", if the file does not show it.
        totals: Whether to "drop" or "keep" rows that look like totals or subtotals.
        separator: The character between values, or "tab", if the file does not show it.
        quote: The character around values, or "none". It is the double quote by default.
        header_row: The line or the sheet's row, from 1, that holds the column names.
        encoding: The text's encoding, such as "cp1252", if the bytes do not show it.
    """
    require_pool("read")
    return _files(paths, Options(**options, in_memory=True)).collect()


@fork_safe
def scan(paths: PathLike | Sequence[PathLike], **options: Unpack[Keywords]) -> Files:
    """As `read`, for files of any size: a function that is given the result reads them in batches.

    A path that is passed to a function directly is scanned with the default options.
    """
    return _files(paths, Options(**options))


def _files(paths: PathLike | Sequence[PathLike], options: Options) -> Files:
    return Files([File(name, partition) for name, partition in sources(paths).items()], options)
