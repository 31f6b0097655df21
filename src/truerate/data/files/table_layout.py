"""Finds the table in the cells of a CSV file or a sheet: its header, and the rows that are not
data.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import accumulate

import polars as pl

from truerate.data.files.lines import Skips
from truerate.data.files.totals import without_totals
from truerate.data.missing import MISSING_IN_FILES
from truerate.data.source import check_width
from truerate.data.table import unnamed
from truerate.errors import InputError, listing

HEAD = 200
"""The rows in which the header is sought."""

_YEAR = re.compile(r"(19|20)\d\d")
_DATA = re.compile(r"[-+]?[\d.,]*\d|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}.*")

Row = Sequence[str]


def find_header(
    rows: Sequence[Row], given: int | None, skips: Skips, merged: Collection[int] = ()
) -> tuple[list[str], int]:
    """The header's cells, and the number of rows above the data. Titles are noted in `skips`.

    `given` is the header's index, if the user named it. `merged` are the indexes of the rows in
    which groups of columns have one merged cell.
    """
    rows = [[cell.strip() for cell in row] for row in rows]
    if given is not None and not any(map(any, rows[given : given + 1])):
        raise InputError("the row that --header-row names is empty")
    top = bottom = _header_place(rows) if given is None else given
    if _is_group_row(rows, top, top in merged):
        bottom += 1
    elif given is None and top and _is_group_row(rows, top - 1, top - 1 in merged):
        top -= 1
    header = list(rows[bottom])
    if top < bottom:
        pairs = zip(rows[top], header, strict=True)
        groups = accumulate(
            pairs, lambda last, now: (now[0] or (last[0] if all(last) and now[1] else ""), now[1])
        )
        header = [" ".join(dict.fromkeys(filter(None, pair))) for pair in groups]
    body = [row for row in rows[bottom + 1 :] if any(row)]
    # R writes no name for the column of row names, which are all different.
    has_row_names = all(len(row) == len(header) + 1 for row in body) and any(
        row[-1] for row in body
    )
    if has_row_names and len({row[0] for row in body}) == len(body):
        header.insert(0, "")
    _check_names(header, bottom + 1 if given is None else None)
    if _is_units_row(body):
        raise InputError(
            f"the first row below the header has only text ({listing([*filter(None, body[0])])})"
            " where the others have numbers; if it is a row of units, delete it"
        )
    if titles := [row for row in rows[:top] if any(row)]:
        first = " ".join(titles[0]).strip()[:60]
        skips.said.append(f"skipped {len(titles)} title line(s) above the header, from {first!r}.")
    return header, bottom + 1


def _header_place(rows: Sequence[Row]) -> int:
    """The index of the first row that spans the table, or of the names above it if it is data."""
    filled = [[at for at, cell in enumerate(row) if cell] for row in rows]
    if not any(filled):
        raise InputError("it is empty")
    widest = max(filled, key=len)
    length = Counter(len(row) for row in rows if any(row)).most_common(1)[0][0]
    spanning = (
        place
        for place, (row, columns) in enumerate(zip(rows, filled, strict=True))
        # A frame's index is saved under an empty name.
        if (len(columns) > len(widest) / 2 or (columns and columns == widest[1:]))
        and (columns[-1] >= widest[-1] or (len(row) == length and len(columns) > 2))
        and not _is_remark(rows, place)
    )
    place = next(spanning, filled.index(widest))
    above = rows[place - 1] if place else []
    if any(above) and length - len(above) in (0, 1):
        if _is_data(rows, place):
            return place - 1
        if len(above) == length - 1 > 1 and all(above) and not _has_numbers(rows[place + 1 :]):
            raise InputError(
                f"either line {place} or line {place + 1} could be the header; say --header-row"
            )
    return place


def _has_numbers(rows: Sequence[Row]) -> bool:
    return any(_DATA.fullmatch(cell) for row in rows for cell in row)


def _is_data(rows: Sequence[Row], place: int) -> bool:
    """Whether the row has a number other than a year, or a value that recurs in its column."""
    row = rows[place]
    # A repeated header shares all its cells.
    below = [other for other in rows[place + 1 :] if other != row]
    return _has_numbers([[cell for cell in row if not _YEAR.fullmatch(cell)]]) or any(
        cell and cell == same for other in below for cell, same in zip(row, other, strict=False)
    )


def _is_remark(rows: Sequence[Row], place: int) -> bool:
    """A comment, or a title set off by an empty row, above another row of names."""
    below = [at for at in range(place + 1, len(rows)) if any(rows[at])][:2]
    if not below:
        return False
    first = rows[below[0]]
    is_header = not _is_data(rows, below[0]) and _has_numbers([rows[at] for at in below[1:]])
    if rows[place][0].startswith("#"):
        is_comment = rows[place][0].startswith("# ")
        return is_header or (
            is_comment and (first[0].startswith("#") or len(first) != len(rows[place]))
        )
    return is_header and below[0] > place + 1 and len(first) >= len(rows[place])


def _is_group_row(rows: Sequence[Row], place: int, is_merged: bool) -> bool:
    """Whether the row names groups of the columns that the next row names."""
    if place + 2 >= len(rows) or len(rows[place]) != len(rows[place + 1]):
        return False
    upper, lower = rows[place], rows[place + 1]
    groups, names = ([cell for cell in row if cell] for row in (upper, lower))
    if not any(upper[1:]) or len(names) < 2 or _is_data(rows, place + 1):
        return False
    if is_merged:
        return True
    spreads = len(set(groups)) < len(groups) or any(
        name and not group for group, name in zip(upper[1:], lower[1:], strict=True)
    )
    needs_groups = len(set(names)) < len(names) or bool(upper[0] and not lower[0])
    return spreads and needs_groups and _has_numbers(rows[place + 2 : place + 4])


def _is_units_row(body: Sequence[Row]) -> bool:
    """Whether the first row is blank but for text above columns of numbers."""
    if len(body) < 4 or all(body[0]) or _has_numbers(body[:1]):
        return False
    columns = [column for column in zip(*body, strict=False) if column[0]]
    return any(column[0].lower() not in MISSING_IN_FILES for column in columns) and all(
        _DATA.fullmatch(cell) for column in columns for cell in column[1:]
    )


def _check_names(names: Row, guessed_line: int | None) -> None:
    """Refuses repeated names, and a header that looks like data unless the user chose it."""
    check_width(len(names), "it")
    if repeated := [name for name, times in Counter(names).items() if name and times > 1]:
        raise InputError(f"several columns are named {listing(repeated)}; rename or delete one")
    like_data = [name for name in names if _DATA.fullmatch(name)]
    counting = (
        all(name.isdigit() for name in like_data)
        and len(like_data) > 1
        and (int(like_data[-1]) - int(like_data[0]) == len(like_data) - 1)
    )
    is_data = len(like_data) >= len(names) / 3 and not all(map(_YEAR.fullmatch, like_data))
    if guessed_line and is_data and not counting:
        raise InputError(
            f"line {guessed_line} looks like data, not a header ({listing(names, 4)}); add a line"
            " of column names, say --header-row, or for a log, give --pattern"
        )


def column_names(header: Row) -> list[str]:
    """The header's cells, with a name made up for each blank one."""
    names = list(header)
    for place in (at for at, name in enumerate(header) if not name):
        name = f"column_{place + 1}"
        while name in names:
            name += "_"
        names[place] = name
    return names


def tidied(
    frame: pl.DataFrame,
    header: Row,
    totals: str | None,
    skips: Skips,
    is_last: bool = True,
    source: str | None = None,
) -> pl.DataFrame:
    """Names the columns, drops empty rows, repeated headers and totals, and notes them in `skips`.

    Columns with neither a name nor a value are dropped too. `source` is the frame's unparsed text.
    """
    frame.columns = column_names(header)
    empty, headers = _rows_like(frame, [""] * frame.width), _rows_like(frame, header)
    skips.rows.update(
        {"empty row(s)": int(empty.sum()), "repeated header line(s)": int(headers.sum())}
    )
    frame = frame.filter(~(empty | headers)) if (empty | headers).any() else frame
    frame = pl.DataFrame(
        [
            column
            for column, name in zip(frame, header, strict=True)
            if name or (unnamed(column).str.strip_chars() != "").any()
        ]
    )
    return without_totals(frame, totals, skips, is_last, source)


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
