"""Reads one sheet of an Excel or OpenDocument workbook as columns of text."""

import io
import re
import zipfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any
from xml.etree import ElementTree

import polars as pl

from truerate.data.files.reading import Content, Reading
from truerate.data.files.table_layout import HEAD, column_names, find_header, tidied
from truerate.errors import InputError, first_line, listing

_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
"""The first bytes of a zip archive (.xlsx, .ods) and of an OLE file (.xls)."""
_FORMULA = re.compile(r'<c r="(\w+)"([^>]*)>\s*<f\b[^>]*?(?:/>|>[^<]*</f>)\s*(?:<v>([^<]*))?')
"""A cell with a formula in an .xlsx sheet: its address, other attributes and saved value."""


def read(content: Content, reading: Reading) -> Iterator[pl.DataFrame] | None:
    """The chosen sheet as one frame; None if the file is no workbook."""

    def frames() -> Iterator[pl.DataFrame]:
        frame = _read_sheet(content.stream.read(), reading)
        reading.header = frame.columns
        yield frame

    return frames() if reading.file.magic.startswith(_MAGIC) else None


def _read_sheet(data: bytes, reading: Reading) -> pl.DataFrame:
    from python_calamine import CalamineError, CalamineWorkbook

    options = reading.options
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        chosen = _sheet(book, _chosen(book, options.sheet))
        cells = chosen.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"it is no workbook that can be opened: {first_line(error)}") from error
    _check_formulas(data, chosen.name)
    rows = [[_text(cell) for cell in row] for row in cells]
    # A label merged down over several rows belongs to each of them.
    merged = chosen.merged_cell_ranges or ()
    for (top, left), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1] if rows and left < len(rows[0]) else ():
            row[left] = rows[top][left]
    given = options.header_row - 1 if options.header_row else None
    grouping = {top for (top, left), (_, right) in merged if left < right}
    header, height = find_header(rows[: (given or 0) + HEAD], given, reading.skips, grouping)
    names = column_names(header)
    frame = pl.DataFrame(rows[height:], dict.fromkeys(names, pl.String), orient="row")
    return tidied(frame, header, options.totals, reading.skips)


def _check_formulas(data: bytes, sheet: str) -> None:
    """Refuses formulas that were never calculated, which would be read as blanks or zeros."""
    if not data.startswith(b"PK"):
        return
    archive = zipfile.ZipFile(io.BytesIO(data))
    if "xl/workbook.xml" not in archive.namelist():
        return
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    entry = next(one for one in book.iterfind(".//{*}sheet") if one.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    path = next(one.attrib["Target"] for one in links if one.get("Id") == link)
    xml = archive.read(path[1:] if path.startswith("/") else f"xl/{path}").decode(errors="replace")
    formulas = _FORMULA.findall(xml) if "<f" in xml else []
    # Some writers save 0 for every formula, and ask for a calculation on opening.
    stale = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
    zeros = stale and all(value == "0" for _, _, value in formulas)
    if cells := [cell for cell, rest, value in formulas if zeros or not (value or '"str"' in rest)]:
        raise InputError(
            f"the formulas in {listing(cells)} have no saved values; open the workbook in a"
            " spreadsheet program and save it"
        )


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
    if isinstance(cell, timedelta):
        # With decimals, 20 seconds cannot be taken for the decade "20s".
        return f"{cell.total_seconds():.6f}s"
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return str(int(cell))
    if isinstance(cell, float) and re.fullmatch(r"-?\d+\.\d{3}", str(cell)):
        # One more digit, so that this point can never be taken to mark thousands.
        return f"{cell}0"
    return cell.isoformat(" ") if isinstance(cell, datetime) else str(cell)
