"""Reads CSV and other delimited text as columns of text.

The first lines give the separator and the header. Every row below is then parsed by polars.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

import polars as pl

from truerate.data.files.lines import MAX_LINE, chunks
from truerate.data.files.quotes import standard_quotes
from truerate.data.files.reading import Content, Reading
from truerate.data.files.table_layout import HEAD, find_header, tidied
from truerate.errors import InputError

MAX_HEADER = 1_000_000
"""The most characters in the first line. A longer one is taken for a file that is no table."""
_SAMPLE = 1 << 17
"""The characters at the start of the text in which the separator and the header are sought."""
_SEPARATORS = "\t;|,"
"""Of two that fit equally the earlier is taken, since values hold it less often."""
_ONE_COLUMN = re.compile(r"[^,;\t|\n]+(\n+-?\d[\d.,]*)+\s*")
"""One name above numbers, whose commas are not separators."""


def read(content: Content, reading: Reading) -> Iterator[pl.DataFrame]:
    """Finds the separator and the header now, and parses the rows as the frames are taken."""
    options, start = reading.options, content.start
    head = start[: start.find("\n", _SAMPLE) + 1 or None]
    if len(head.partition("\n")[0]) > MAX_HEADER:
        raise InputError(f"its first line has over {MAX_HEADER:,} characters, which is the limit")
    quote = None if options.quote == "none" else options.quote or '"'
    declared = re.match(r'"?sep=([\t -~])"?[,;\t]*(?=\n)', head, re.IGNORECASE)
    body = head[declared.end() :] if declared else head
    separator = options.separator or (declared[1] if declared else _separator(body, quote))
    above = (options.header_row or 1) - 1
    rows, ends = _first_rows(body, separator, quote, above + HEAD)
    given = sum(end <= above for end in ends) if options.header_row else None
    header, height = find_header(rows, given, reading.skips)
    if re.search(r"\.log(\.\d+)?(\.\w{2,3})?$", reading.file.name) and len(header) < 3:
        raise InputError(
            "it is no log format that truerate knows; describe its lines with --pattern, as in"
            r' "(?P<level>\w+) (?P<message>.*)"'
        )
    reading.header = header
    # Semicolons are used where the comma is the decimal mark, though not only there.
    reading.usual_mark = None if separator == ";" else "point"

    def frames(texts: Iterable[tuple[str, bool]], lines: int) -> Iterator[pl.DataFrame]:
        rest, skip = "", sum(len(line) + 1 for line in head.split("\n")[:lines])
        for chunk, is_last in texts:
            text, skip = rest + chunk[skip:], max(skip - len(chunk), 0)
            text, rest = standard_quotes(text, separator, quote, len(header), lines, is_last)
            frame = _parsed(text, separator, quote, len(header), lines)
            lines += text.count("\n") if quote and quote in text else frame.height
            yield tidied(frame, header, options.totals, reading.skips, is_last, text)

    return frames(chunks(content.blocks()), ends[height - 1])


def _first_rows(
    head: str, separator: str, quote: str | None, count: int
) -> tuple[list[list[str]], list[int]]:
    """The cells of the first rows, which may differ in length, and the line on which each ends."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    reader = csv.reader(
        io.StringIO(head),
        delimiter=separator,
        quotechar=quote,
        quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
        skipinitialspace=separator != " ",
    )
    found = [(row, reader.line_num) for row in islice(reader, count)]
    return [row for row, _ in found], [end for _, end in found]


def _separator(head: str, quote: str | None) -> str:
    """The separator under which most rows have as many values as the row before."""

    def fit(separator: str) -> tuple[int, int]:
        rows, _ = _first_rows(head, separator, quote, HEAD)
        widths = [len(row) for row in rows if row]
        # A quote is left in a value if the separator before it was not taken for one.
        stray = sum(cell.count(quote) for row in rows for cell in row) if quote else 0
        alike = Counter(one for one, other in pairwise(widths) if one == other > 1)
        return max(alike.values(), default=0) + (max(widths, default=0) > 1), -stray

    if _ONE_COLUMN.fullmatch(head):
        return "\t"
    return max([mark for mark in _SEPARATORS if mark in head and mark != quote] or ",", key=fit)


def _parsed(text: str, separator: str, quote: str | None, width: int, above: int) -> pl.DataFrame:
    """The rows of a text with standard quotes, which has `above` lines before it."""
    names = [f"c{place}" for place in range(width)]

    def parse(truncate: bool) -> pl.DataFrame:
        # polars takes the number of columns from the first line.
        return pl.read_csv(
            f"{separator.join(names)}\n{text}".encode(),
            separator=separator,
            quote_char=quote,
            infer_schema=False,
            truncate_ragged_lines=truncate,
        )

    try:
        frame = parse(truncate=False)
    except pl.exceptions.PolarsError:
        _check_widths(text, separator, quote, width, above)
        return parse(truncate=True)
    # polars pads a short row without a word.
    if frame[:, -1].null_count():
        _check_widths(text, separator, quote, width, above)
    return frame


def _check_widths(text: str, separator: str, quote: str | None, width: int, above: int) -> None:
    """Refuses a row that is too short and not blank, or that has a value beyond the last column."""
    mark = re.escape(quote or "\r")
    quoted = f"{mark}[^{mark}]*{mark}"
    rows = pl.Series([text + "\n"]).str.extract_all(rf"(?:[^{mark}\n]|{quoted})*\n").explode()
    bare = rows.str.replace_all(f"{mark}{mark}", "").str.replace_all(quoted, "\u4e00")
    widths = bare.str.count_matches(separator, literal=True) + 1
    used = bare.str.strip_chars_end(f"{separator} \n")
    is_long = used.str.count_matches(separator, literal=True) >= width
    for place in (is_long | ((widths < width) & (used != ""))).arg_true().head(1):
        line = above + 1 + "".join(rows[:place]).count("\n")
        raise InputError(
            f"line {line:,} has {widths[place]} values, but the header has {width}"
            f" ({rows[place].rstrip()[:80]!r}); mend or delete that line, or say --separator,"
            " --quote or --header-row. A value that holds the separator needs quotes"
        )
