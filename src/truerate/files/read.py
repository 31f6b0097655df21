"""`read`: the one reader behind every function and command."""

import glob
import gzip
import os
import re
import sys
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import polars as pl

from truerate.errors import InputError, first_line, listing
from truerate.files import logs
from truerate.files.delimited import read_delimited
from truerate.files.options import Options
from truerate.files.records import read_json
from truerate.files.typed import typed
from truerate.files.workbooks import read_workbook
from truerate.inputs import remember
from truerate.tables.arrow import from_arrow
from truerate.tables.table import Names, Table, unnamed

PathLike = str | os.PathLike[str]

_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class _Part:
    frame: pl.DataFrame
    usual_mark: str | None = "point"
    has_header: bool = False
    """Whether its columns are declared, so that another file's must agree with them."""
    is_typed: bool = False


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
    options = Options(sheet, pattern, dates, decimal, totals)
    parts = {}
    for source in sources(paths):
        try:
            parts[source] = _part(source, options)
        except (InputError, OSError, EOFError, zlib.error) as error:
            raise InputError(f'cannot read "{source}": {first_line(error)}') from error
    if not (parts := {source: own for source, own in parts.items() if own.frame.width}):
        raise InputError("there are no rows to read")
    frames, marks = _aligned(parts), {own.usual_mark for own in parts.values()}
    mark = marks.pop() if len(marks) == 1 else None
    codes = Table.of(
        pl.concat([own.clear() for own in frames], how="diagonal_relaxed")
    ).resolve_all(categorical, "categorical")
    if any(own.is_typed for own in parts.values()):
        frames = [
            frame if own.is_typed else typed(frame, options, codes, mark)
            for frame, own in zip(frames, parts.values(), strict=True)
        ]
        frame = _joined(frames)
    else:
        frame = typed(_joined(frames), options, codes, mark)
    return pl.DataFrame([_as_codes(own) if own.name in codes else own for own in frame])


def sources(paths: PathLike | Sequence[PathLike]) -> list[str]:
    """Each file that these name, once."""
    found: list[str] = []
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        name, path = os.fspath(given), Path(given).expanduser()
        if re.match(r"[a-zA-Z][a-zA-Z0-9+]+://", name):
            raise InputError(
                f'"{name}" is a URL, and truerate reads only local files; download it first'
            )
        if name == "-" or (path.exists() and not path.is_dir()):
            found.append(os.fspath(path))
            continue
        matches = (
            path.glob("[!._]*")
            if path.is_dir()
            else map(Path, glob.glob(str(path), recursive=True))
        )
        if not (files := sorted(os.fspath(own) for own in matches if own.is_file())):
            raise InputError(f'there is no file "{name}"')
        found += files
    return list(dict.fromkeys(found))


def _part(source: str, options: Options) -> _Part:
    remember(source)
    data = sys.stdin.buffer.read() if source == "-" else Path(source).read_bytes()
    data = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    if data.startswith(b"PAR1") or source.lower().endswith(".parquet"):
        return _Part(_parquet(data), has_header=True, is_typed=True)
    if data.startswith(_WORKBOOK):
        return _Part(read_workbook(data, options.sheet, options.totals, source), has_header=True)
    text = _text(data)
    head = [line for line in text[: 1 << 16].split("\n", 100)[:100] if line.strip()]
    if not head and not text.strip():
        return _Part(pl.DataFrame())
    if options.pattern is not None:
        return _Part(logs.read_pattern(text, options.pattern, source))
    if logs.share_matching(head, r'^\s*\{\s*["}]') > 0.2 or re.match(
        r'\s*(\{\s*"|\[\s*[\[{\]])', text
    ):
        return _Part(read_json(text, source))
    if logs.share_matching(head, logs.ACCESS) > 0.2:
        with_host = logs.share_matching(head, r"^([^ \[]+ ){4}\[") > 0
        return _Part(logs.read_access_log(text, with_host, source))
    if logs.share_matching(head, logs.LOGFMT) > 0.4:
        return _Part(logs.read_logfmt(text, source))
    frame, separator = read_delimited(text, options.totals, source)
    if re.search(r"\.log(\.\d+)?(\.gz)?$", source) and frame.width < 3:
        raise InputError(
            "it is no log format that truerate knows; describe its lines with --pattern, as in"
            r' "(?P<level>\w+) (?P<message>.*)"'
        )
    # Semicolons are used where the comma is the decimal mark, though not only there.
    return _Part(frame, None if separator == ";" else "point", has_header=True)


def _text(data: bytes) -> str:
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(data, encoding_era=era, max_bytes=len(data) + 1)
    try:
        text = data.decode(found["encoding"] or "utf-8")
    except (LookupError, UnicodeDecodeError) as error:
        raise InputError("it is not text, Parquet or a workbook") from error
    text = text.removeprefix("\ufeff")
    return re.sub(r"\r+\n?", "\n", text) if "\r" in text else text


def _parquet(data: bytes) -> pl.DataFrame:
    import pyarrow as pa
    from pyarrow import parquet

    try:
        table = parquet.ParquetFile(pa.BufferReader(data)).read()
    except pa.ArrowException as error:
        raise InputError(first_line(error)) from error
    return pl.DataFrame([from_arrow(table[name]).alias(name) for name in table.column_names])


def _aligned(parts: dict[str, _Part]) -> list[pl.DataFrame]:
    """The frames, with columns spelled as in the first. Files with headers must have the same
    ones."""
    (first_source, first), frames = next(iter(parts.items())), []
    known = Table.of(first.frame)
    for source, own in parts.items():
        frame = pl.DataFrame(
            [column.alias(known.find(column.name) or column.name) for column in own.frame]
        )
        if first.has_header and own.has_header and (odd := set(frame.columns) ^ set(known.names)):
            raise InputError(
                f'"{source}" and "{first_source}" have different columns: {listing(sorted(odd))}'
                " are in only one of them"
            )
        frames.append(frame)
    return frames


def _joined(frames: list[pl.DataFrame]) -> pl.DataFrame:
    try:
        return pl.concat(frames, how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        raise InputError(f"the files' columns differ in type: {first_line(error)}") from error


def _as_codes(column: pl.Series) -> pl.Series:
    text = unnamed(column).cast(pl.String)
    return (text.str.strip_suffix(".0") if column.dtype.is_float() else text).alias(column.name)
