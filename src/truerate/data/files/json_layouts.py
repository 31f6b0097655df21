"""Finds the rows in a JSON document: a list of objects, one of pandas' layouts, or one record."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from truerate.data.frames import positions
from truerate.errors import InputError

Record = dict[str, Any]

_ROW_LABEL = re.compile(r"-?\d+(\.\d+)?|\d{4}-\d\d-\d\d.*")
"""A key that is a number or a date, and so labels a row rather than names a column."""
_WAY_OUT = 'save it as one list of objects, as to_json(orient="records") does in pandas'


def records_of(document: Any) -> list[Record]:
    """The document's rows, without pandas' index. Raises if its layout is unknown or ambiguous."""
    rows = _rows_of_object(document) if isinstance(document, dict) else document
    if not (isinstance(rows, list) and all(isinstance(row, dict) for row in rows)):
        raise _unknown_layout()
    return rows


def _unknown_layout() -> InputError:
    return InputError(f"it must hold one list of objects, each of them a row; {_WAY_OUT}")


def _rows_of_object(document: Record) -> list[Any]:
    values, data = list(document.values()), document.get("data")
    if isinstance(data, list) and (names := document.get("columns")) and _is_list_of(data, list):
        return _named(names, data)
    schema = document.get("schema")
    if isinstance(schema, dict) and "pandas_version" in schema and _is_list_of(data, dict):
        first = [field["name"] for field in schema.get("fields", [])[:1]]
        keys = schema.get("primaryKey") or first
        index = {key for key in keys if re.fullmatch(r"index|level_\d+", str(key))}
        return [{key: row[key] for key in row if key not in index} for row in document["data"]]
    if _is_list_of(values, dict) and (rows := _rows_of_grid(document)) is not None:
        return rows
    tables = [value for value in values if _is_list_of(value, dict)]
    if tables := tables or [value for value in _leaves(document) if _is_list_of(value, dict)]:
        if len(tables) > 1:
            raise _unknown_layout()
        return list(tables[0])
    if _is_list_of(values, list) and len(set(map(len, values))) == 1:
        return _named(list(document), list(zip(*values, strict=True)))
    # What is left is one record, unless it looks like a table in some other layout.
    leaves = list(_leaves(document))
    lists = [leaf for leaf in leaves if isinstance(leaf, list) and len(leaf) > 1]
    if (
        (len(document) > 1 and _are_row_labels(document))
        or len(lists) > len(leaves) / 2
        or any(_is_list_of(cells, list) for cells in lists)
    ):
        raise _unknown_layout()
    return [document]


def _named(names: Any, rows: list[Any]) -> list[Record]:
    """Rows that are lists of cells, as records. A name of several levels is joined with dots."""
    if not isinstance(names, list) or any(len(row) != len(names) for row in rows):
        raise InputError('each row of "data" must have one value for each name in "columns"')
    columns = positions(
        ".".join(map(str, name))
        if isinstance(name, list)
        else name.get("name", name)
        if isinstance(name, dict)
        else name
        for name in names
    )
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _rows_of_grid(grid: dict[str, Record]) -> list[Record] | None:
    """The rows of an object of objects, by row or by column; None if it is no table.

    The rows' side is the one whose keys are numbers or dates. Failing that, the columns' side is
    the one along which the values keep their type.
    """
    rows = list(grid.values())
    inner = dict.fromkeys(key for row in rows for key in row)
    by_row, by_column = _are_row_labels(grid), _are_row_labels(inner)
    if not (by_row or by_column):
        if len(grid) == 1 and any(isinstance(cell, dict | list) for cell in rows[0].values()):
            # A wrapper, such as {"result": ...}, unless it holds a single record.
            unwrapped = _rows_of_object(rows[0])
            return None if unwrapped == rows else unwrapped
        shares_keys = len(inner) < sum(map(len, rows))
        if not (shares_keys or (len(grid) == 1 < len(inner) and _has_one_type(rows[0].values()))):
            return None
    if by_row == by_column:
        columns: dict[str, list[Any]] = {key: [] for key in inner}
        for row in rows:
            for key, cell in row.items():
                columns[key].append(cell)
        by_row = all(map(_has_one_type, columns.values()))
        by_column = all(_has_one_type(row.values()) for row in rows)
    if by_row == by_column:
        raise InputError(
            f"nothing shows whether its outer keys, such as {next(iter(grid))!r}, are rows or"
            f" columns; {_WAY_OUT}"
        )
    if by_row:
        return rows
    turned: dict[str, Record] = {label: {} for label in inner}
    for name, cells in grid.items():
        for label, cell in cells.items():
            turned[label][name] = cell
    return list(turned.values())


def _leaves(record: Record) -> Iterator[Any]:
    for value in record.values():
        yield from _leaves(value) if isinstance(value, dict) else [value]


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, kind) for v in value)


def _are_row_labels(keys: Record) -> bool:
    return bool(keys) and all(map(_ROW_LABEL.fullmatch, keys))


def _has_one_type(cells: Iterable[Any]) -> bool:
    return len({type(cell) for cell in cells if cell is not None}) <= 1
