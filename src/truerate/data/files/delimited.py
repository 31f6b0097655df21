"""Reads CSV and other delimited text as columns of text, detecting the separator and the header."""

import csv
import io
import re
import tempfile
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from truerate.data.files.lines import MAX_LINE, Skips, chunks
from truerate.data.files.reading import Content, Reading
from truerate.data.files.table_layout import (
    HEAD,
    Row,
    column_names,
    header_place,
    note_titles,
    tidied,
)
from truerate.data.sql import NO_EXTENSIONS, literal
from truerate.data.table import unnamed
from truerate.errors import InputError

MAX_HEADER = 1_000_000
"""The most characters in the first line. A longer one is taken for a file that is no table."""
_SAMPLE = 1 << 17
"""The characters at the start of the text in which the dialect and the header are sought."""
_ONE_COLUMN = re.compile(r"[^,;\t|\n]+(\n-?\d[\d.,]*)+")
"""One name above numbers, whose commas are not separators."""


def read(content: Content, reading: Reading) -> Iterator[pl.DataFrame]:
    """Finds the dialect and the header now, and parses the rows as the frames are taken."""
    table = Delimited(content.start, reading.options.totals, reading.skips)
    if re.search(r"\.log(\.\d+)?(\.gz)?$", reading.file.name) and len(table.header) < 3:
        raise InputError(
            "it is no log format that truerate knows; describe its lines with --pattern, as in"
            r' "(?P<level>\w+) (?P<message>.*)"'
        )
    reading.header = [cell.strip() for cell in table.header]
    # Semicolons are used where the comma is the decimal mark, though not only there.
    reading.usual_mark = None if table.dialect["delimiter"] == ";" else "point"
    return table.frames(chunks(content.blocks()))


class Delimited:
    def __init__(self, start: str, totals: str | None, skips: Skips) -> None:
        """`start` is the beginning of the text, in which the dialect and the header are sought."""
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
        head = start[: start.find("\n", _SAMPLE) + 1 or None]
        if len(head.partition("\n")[0]) > MAX_HEADER:
            raise InputError(
                f"its first line has over {MAX_HEADER:,} characters, which is the limit"
            )
        declared = re.match(r'"?sep=(.)"?[,;\t]*\n', head, re.IGNORECASE)
        skip = declared.end() if declared else 0
        self.dialect = _sniffed(head[skip:], declared[1] if declared else None)
        lines = io.StringIO(head)
        lines.seek(skip)
        records = csv.reader(lines, **self.dialect)
        top = [(row, records.line_num + bool(skip), lines.tell()) for row in islice(records, HEAD)]
        place = header_place([row for row, _, _ in top])
        self.header, self._line, self._start = top[place]
        self._names = column_names(self.header, self._line)
        self._totals, self._skips = totals, skips
        note_titles([row for row, _, _ in top[:place]], skips)

    def frames(self, texts: Iterable[tuple[str, bool]]) -> Iterator[pl.DataFrame]:
        rest, skip = "", self._start
        for chunk, is_last in texts:
            text, skip = rest + chunk[skip:], max(skip - len(chunk), 0)
            frame, rest = self._rows(text, is_last)
            yield tidied(frame, self.header, self._totals if is_last else "keep", self._skips)

    def _rows(self, text: str, is_last: bool) -> tuple[pl.DataFrame, str]:
        """The whole rows, and the rest of the text: a chunk may end inside a quoted value."""
        end = len(text) if is_last else _outside_quotes(text, self.dialect["quotechar"])
        if end and (quick := _quickly(text[:end], self._names, self.dialect)) is not None:
            self._line += quick[1]
            return quick[0], text[end:]
        rows, end = _checked(text, is_last, len(self._names), self._line, self.dialect)
        self._line += text.count("\n", 0, end)
        return pl.DataFrame(rows, dict.fromkeys(self._names, pl.String), orient="row"), text[end:]


def _outside_quotes(text: str, quote: str) -> int:
    """The end of the last line that has an even number of quotes before it."""
    end, is_open = len(text), quote in text and text.count(quote) % 2
    while is_open:
        start = text.rfind("\n", 0, text.rfind(quote, 0, end)) + 1
        end, is_open = start, is_open ^ text.count(quote, start, end) % 2
    return end if len(text) - end < _SAMPLE else 0


def _sniffed(head: str, declared: str | None) -> dict[str, Any]:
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
    separator, quote, escape = _sniff("\n".join(lines[first:]))
    return {
        "delimiter": declared or separator,
        "quotechar": "'" if quote == "'" else '"',
        "escapechar": "\\" if escape == "\\" else None,
        "skipinitialspace": True,
    }


def _sniff(lines: str) -> tuple[str, str, str]:
    import duckdb

    with tempfile.TemporaryDirectory() as folder, _database().cursor() as cursor:
        (sample := Path(folder, "sample.csv")).write_text(lines, "utf-8")
        # Without ignore_errors, one ragged row makes it answer that there is a single column.
        options = "all_varchar = true, ignore_errors = true, comment = ''"
        options += f", buffer_size = {4 * len(lines) + 4096}"
        query = f"SELECT Delimiter, Quote, Escape FROM sniff_csv({literal(str(sample))}, {options})"
        try:
            separator, quote, escape = cursor.execute(query).fetchall()[0]
        except duckdb.Error as error:
            raise InputError(
                "it is not a table with one separator; for a log, give --pattern"
            ) from error
    return separator, quote, escape


@cache
def _database() -> Any:
    import duckdb

    return duckdb.connect(config=dict(NO_EXTENSIONS))


def _quickly(
    text: str, names: list[str], dialect: dict[str, Any]
) -> tuple[pl.DataFrame, int] | None:
    """The table and its lines if it is regular; None if it needs reading row by row."""
    separator, quote = dialect["delimiter"], dialect["quotechar"]
    quoted = quote in text
    if (
        dialect["escapechar"]
        or not separator.isascii()
        or (quoted and (f"{separator} {quote}" in text or f"{quote} {separator}" in text))
    ):
        return None
    try:
        schema = dict.fromkeys(names, pl.String)
        frame = pl.read_csv(
            text.encode(), has_header=False, separator=separator, quote_char=quote, schema=schema
        )
    except pl.exceptions.PolarsError:
        return None
    lines = text.count("\n") if quoted else frame.height
    if not frame[:, -1].null_count():
        return frame, lines
    # polars pads a short row without a word, which the count of separators gives away.
    inside = (
        sum(
            int(unnamed(column).str.count_matches(separator, literal=True).sum())
            for column in frame
        )
        if quoted
        else 0
    )
    return (
        (frame, lines)
        if text.count(separator) - inside == frame.height * (len(names) - 1)
        else None
    )


def _checked(
    body: str, is_last: bool, width: int, above: int, dialect: dict[str, Any]
) -> tuple[list[Row], int]:
    """The rows, and where they end. Unless the text ends here, its last row may go on."""
    lines = io.StringIO(body)
    records, line, end = csv.reader(lines, **dialect), above + 1, 0
    rows: list[Row] = []
    try:
        for row in records:
            at_end = lines.tell() == len(body)
            if at_end and not is_last:
                break
            if at_end and row and "\n" in row[-1] and body.count(dialect["quotechar"], end) % 2:
                raise InputError(
                    f"a quote that opens in line {line:,} is never closed; mend that line"
                )
            if any(cell.strip() for cell in row[width:]) or (
                len(row) < width and any(map(str.strip, row))
            ):
                raise InputError(
                    f"line {line:,} has {len(row)} values, but the header has {width}"
                    f" ({dialect['delimiter'].join(row)[:80]!r}); mend or delete that line. A"
                    " value that holds the separator needs quotes"
                )
            rows.append([*row[:width], *[""] * (width - len(row))])
            line, end = above + records.line_num + 1, lines.tell()
    except csv.Error as error:
        raise InputError(
            f"line {line:,} cannot be read ({error}); it may lack a closing quote"
        ) from error
    return rows, end
