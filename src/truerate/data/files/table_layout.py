"""Finds the table in the cells of a CSV file or a sheet: its header, and the rows that are not
data.
"""

import re
from collections import Counter
from collections.abc import Sequence

import polars as pl

from truerate.data.files.lines import Skips
from truerate.data.source import check_width
from truerate.data.table import unnamed
from truerate.errors import InputError, listing

HEAD = 200
"""The rows in which the header is sought."""

_TOTAL = re.compile(r"(grand |sub)?totals?|sum|summe|gesamt|totale?|totaal", re.IGNORECASE)
_DATA = re.compile(r"[-+]?[\d.,]*\d|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}.*")

Row = Sequence[str]


def header_place(rows: Sequence[Row]) -> int:
    """The index of the header: the first row that spans the table. The rows above it are titles."""
    filled = [[at for at, cell in enumerate(row) if cell.strip()] for row in rows]
    if not any(filled):
        raise InputError("it is empty")
    widest = max(filled, key=len)
    length = Counter(
        len(row) for row, columns in zip(rows, filled, strict=True) if columns
    ).most_common(1)[0][0]
    for place, (row, columns) in enumerate(zip(rows, filled, strict=True)):
        # A frame's index is saved under an empty name.
        spans = len(columns) > len(widest) / 2 or (columns and columns == widest[1:])
        if (
            spans
            and not _is_remark(rows, filled, place)
            and (columns[-1] >= widest[-1] or (len(row) == length and len(columns) > 2))
        ):
            return place
    return filled.index(widest)


def _is_remark(rows: Sequence[Row], filled: list[list[int]], place: int) -> bool:
    """A comment, or a title set off by an empty row from words that stand above numbers."""
    if rows[place][0].startswith("# "):
        return True
    below = [rows[at] for at in range(place + 1, len(rows)) if filled[at]][:2]
    numeric = [any(_DATA.fullmatch(cell.strip()) for cell in row) for row in below]
    return numeric == [False, True] and not filled[place + 1] and len(below[0]) >= len(rows[place])


def column_names(header: Row, line: int) -> list[str]:
    check_width(len(header), "it")
    names = [cell.strip() for cell in header]
    if repeated := [name for name, times in Counter(names).items() if name and times > 1]:
        raise InputError(f"several columns are named {listing(repeated)}; rename or delete one")
    like_data = [name for name in names if _DATA.fullmatch(name)]
    counting = (
        all(name.isdigit() for name in like_data)
        and len(like_data) > 1
        and (int(like_data[-1]) - int(like_data[0]) == len(like_data) - 1)
    )
    if (
        len(like_data) >= len(names) / 3
        and not counting
        and not all(re.fullmatch(r"(19|20)\d\d", name) for name in like_data)
    ):
        raise InputError(
            f"line {line} looks like data, not a header ({listing(names, 4)}); add a line of column"
            " names, or for a log, give --pattern"
        )
    return [name or f"column_{place}" for place, name in enumerate(names, 1)]


def note_titles(titles: Sequence[Row], skips: Skips) -> None:
    if said := [row for row in titles if any(cell.strip() for cell in row)]:
        first = " ".join(said[0]).strip()[:60]
        skips.said.append(f"skipped {len(said)} title line(s) above the header, from {first!r}.")


def tidied(frame: pl.DataFrame, header: Row, totals: str | None, skips: Skips) -> pl.DataFrame:
    """Drops empty rows, repeated headers and a row of totals, and notes them in `skips`.

    Columns with neither a name nor a value are dropped too.
    """
    empty = _rows_like(frame, [""] * frame.width)
    headers = _rows_like(frame, [cell.strip() for cell in header])
    skips.rows.update(
        {"empty row(s)": int(empty.sum()), "repeated header line(s)": int(headers.sum())}
    )
    frame = frame.filter(~(empty | headers)) if (empty | headers).any() else frame
    frame = pl.DataFrame(
        [
            column
            for column, name in zip(frame, header, strict=True)
            if name.strip() or (unnamed(column).str.strip_chars() != "").any()
        ]
    )
    return _without_totals(frame, totals, skips) if frame.height > 2 and totals != "keep" else frame


def _rows_like(frame: pl.DataFrame, cells: Row) -> pl.Series:
    places = pl.int_range(frame.height, eager=True)
    for column, cell in zip(frame, cells, strict=True):
        values = unnamed(column) if len(places) == frame.height else unnamed(column).gather(places)
        # The cheap test first: only a cell that starts with a space can be blank without being
        # empty.
        maybe = values.is_null() | (values.str.starts_with(cell) if cell else values <= "!")
        places, values = places.filter(maybe), values.filter(maybe)
        if (places := places.filter(values.str.strip_chars().fill_null("") == cell)).is_empty():
            break
    return pl.repeat(False, frame.height, eager=True).scatter(places, True)


def _without_totals(frame: pl.DataFrame, totals: str | None, skips: Skips) -> pl.DataFrame:
    cells = [(column, (column[-1] or "").strip(" :")) for column in frame]
    column, label = next(((candidate, cell) for candidate, cell in cells if cell), cells[0])
    if not _TOTAL.fullmatch(label) or (unnamed(column) == column[-1]).sum() > 1:
        return frame
    if totals is None:
        raise InputError(
            f'its last row, with "{label}" in column "{column.name}", looks like a row of totals;'
            " say --totals drop or --totals keep"
        )
    skips.said.append("dropped the row of totals.")
    return frame.head(-1)
