"""Reads one sheet of an Excel or OpenDocument workbook as columns of text."""

import io
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import polars as pl

from truerate.data.files.lines import Skips
from truerate.data.files.reading import Content, Reading
from truerate.data.files.table_layout import HEAD, column_names, header_place, note_titles, tidied
from truerate.errors import InputError, first_line, listing

_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
"""The first bytes of a zip archive (.xlsx, .ods) and of an OLE file (.xls)."""


def read(content: Content, reading: Reading) -> Iterator[pl.DataFrame] | None:
    """The chosen sheet as one frame; None if the file is no workbook."""

    def frames() -> Iterator[pl.DataFrame]:
        options = reading.options
        frame = _read_sheet(content.stream.read(), options.sheet, options.totals, reading.skips)
        reading.header = frame.columns
        yield frame

    return frames() if reading.file.magic.startswith(_MAGIC) else None


def _read_sheet(
    data: bytes, sheet: str | int | None, totals: str | None, skips: Skips
) -> pl.DataFrame:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        chosen = _sheet(book, _chosen(book, sheet))
        cells = chosen.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"it is no workbook that can be opened: {first_line(error)}") from error
    rows = [[_text(cell) for cell in row] for row in cells]
    # A label merged down over several rows belongs to each of them.
    for (top, left), (bottom, _) in chosen.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1] if rows and left < len(rows[0]) else ():
            row[left] = rows[top][left]
    place = header_place(rows[:HEAD])
    names = column_names(rows[place], place + 1)
    frame = pl.DataFrame(rows[place + 1 :], dict.fromkeys(names, pl.String), orient="row")
    note_titles(rows[:place], skips)
    return tidied(frame, rows[place], totals, skips)


def _sheet(book: Any, name: str) -> Any:
    return book.get_sheet_by_name(name, load_merged_cells=True)


def _chosen(book: Any, sheet: str | int | None) -> str:
    """The name of the sheet asked for, by name or number from 1, or else of the only one with a
    table.
    """
    names: list[str] = book.sheet_names
    if sheet is None:
        sizes = {name: _sheet(book, name) for name in names}
        filled = [name for name, candidate in sizes.items() if candidate.height > 1] or names[:1]
        tables = [name for name in filled if sizes[name].width > 1] or filled
        if len(tables) > 1:
            raise InputError(
                f"it has tables in the sheets {listing(tables)}; choose one with --sheet"
            )
        return tables[0]
    known = {str(place): name for place, name in enumerate(names, 1)}
    known |= {name.strip().casefold(): name for name in names}
    if (name := known.get(str(sheet).strip().casefold())) is None:
        raise InputError(f'it has no sheet "{sheet}"; its sheets are {listing(names, 20)}')
    return name


def _text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return str(int(cell))
    if isinstance(cell, float) and re.fullmatch(r"-?\d+\.\d{3}", str(cell)):
        # One more digit, so that this point can never be taken to mark thousands.
        return f"{cell}0"
    return cell.isoformat(" ") if isinstance(cell, datetime) else str(cell)
