"""CSV and its kin, as columns of text."""

import csv
import io
import re
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from truerate.errors import InputError
from truerate.files.grid import HEAD, Row, column_names, header_place, tidied
from truerate.tables.sql import NO_EXTENSIONS
from truerate.tables.table import unnamed

_SAMPLE = 1 << 17
_LONGEST_CELL = 1 << 24
_ONE_COLUMN = re.compile(r"[^,;\t|\n]+(\n-?\d[\d.,]*)+")
"""One name above numbers, whose commas are not separators."""


def read_delimited(text: str, totals: str | None, source: str) -> tuple[pl.DataFrame, str]:
    """The table, and its separator."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    head = text[: text.find("\n", _SAMPLE) + 1 or None]
    declared = re.match(r'"?sep=(.)"?[,;\t]*\n', head, re.IGNORECASE)
    skip = declared.end() if declared else 0
    dialect = _sniffed(head[skip:], declared[1] if declared else None)
    lines = io.StringIO(head)
    lines.seek(skip)
    records = csv.reader(lines, **dialect)
    top = [(row, records.line_num + bool(skip), lines.tell()) for row in islice(records, HEAD)]
    place = header_place([row for row, _, _ in top])
    header, line, start = top[place]
    names = column_names(header, line)
    frame = _quickly(text, start, names, dialect)
    if frame is None:
        rows = _checked(text[start:], len(names), line, dialect)
        frame = pl.DataFrame(list(rows), dict.fromkeys(names, pl.String), orient="row")
    titles = [row for row, _, _ in top[:place]]
    return tidied(frame, header, titles, totals, source), dialect["delimiter"]


def _sniffed(head: str, declared: str | None) -> dict[str, Any]:
    import duckdb

    # Titles are no guide to the dialect, and the sniffer leans on the first lines.
    lines = [line for line in head.split("\n")[:HEAD] if line.strip()]
    if not declared and _ONE_COLUMN.fullmatch("\n".join(lines)):
        declared = "\t"
    marks = sorted(len(re.findall("[,;\t|]", line)) for line in lines)
    first = next(
        (
            at
            for at, line in enumerate(lines)
            if 2 * len(re.findall("[,;\t|]", line)) > marks[len(marks) // 2]
        ),
        0,
    )
    with (
        tempfile.TemporaryDirectory() as folder,
        duckdb.connect(config=dict(NO_EXTENSIONS)) as database,
    ):
        (sample := Path(folder, "sample.csv")).write_text("\n".join(lines[first:]), "utf-8")
        # Without ignore_errors, one ragged row makes it answer that there is a single column.
        options = "all_varchar = true, ignore_errors = true, comment = ''"
        query = f"SELECT Delimiter, Quote, Escape FROM sniff_csv(?, {options})"
        try:
            separator, quote, escape = database.execute(query, [str(sample)]).fetchall()[0]
        except duckdb.Error as error:
            raise InputError(
                "it is not a table with one separator; for a log, give --pattern"
            ) from error
    return {
        "delimiter": declared or separator,
        "quotechar": "'" if quote == "'" else '"',
        "escapechar": "\\" if escape == "\\" else None,
        "skipinitialspace": True,
    }


def _quickly(
    text: str, start: int, names: list[str], dialect: dict[str, Any]
) -> pl.DataFrame | None:
    """The table if it is regular; None if it needs reading row by row."""
    separator, quote = dialect["delimiter"], dialect["quotechar"]
    quoted = text.find(quote, start) >= 0
    if (
        dialect["escapechar"]
        or not separator.isascii()
        or (quoted and (f"{separator} {quote}" in text or f"{quote} {separator}" in text))
    ):
        return None
    try:
        schema = dict.fromkeys(names, pl.String)
        frame = pl.read_csv(
            text.encode(),
            skip_lines=text.count("\n", 0, start),
            has_header=False,
            separator=separator,
            quote_char=quote,
            schema=schema,
        )
    except pl.exceptions.PolarsError:
        return None
    if not frame[:, -1].null_count():
        return frame
    # polars pads a short row without a word, which the count of separators gives away.
    inside = (
        sum(int(unnamed(own).str.count_matches(separator, literal=True).sum()) for own in frame)
        if quoted
        else 0
    )
    return (
        frame if text.count(separator, start) - inside == frame.height * (len(names) - 1) else None
    )


def _checked(body: str, width: int, above: int, dialect: dict[str, Any]) -> Iterator[Row]:
    records, line = csv.reader(io.StringIO(body), **dialect), above + 1
    try:
        for row in records:
            if any(cell.strip() for cell in row[width:]) or (
                len(row) < width and any(map(str.strip, row))
            ):
                raise InputError(
                    f"line {line:,} has {len(row)} values, but the header has {width}"
                    f" ({dialect['delimiter'].join(row)[:80]!r}); mend or delete that line. A"
                    " value that"
                    " holds the separator needs quotes"
                )
            if (
                row
                and row[-1].count("\n")
                and records.line_num >= body.count("\n")
                and body.count(dialect["quotechar"]) % 2
            ):
                raise InputError(
                    f"a quote that opens in line {line:,} is never closed; mend that line"
                )
            yield [*row[:width], *[""] * (width - len(row))]
            line = above + records.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"line {line:,} cannot be read ({error}); it may lack a closing quote"
        ) from error
