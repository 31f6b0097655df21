"""JSON and JSON Lines, with nested fields as dotted columns."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from truerate.errors import InputError
from truerate.files.lines import Skips, chunks, split_lines
from truerate.files.logs import check_keys

_SAMPLE = 1000


def read_json(head: list[str], blocks: Iterable[str], skips: Skips) -> Iterator[pl.DataFrame]:
    """Lines are read in chunks. A single document has to fit in memory."""
    records = [_record(line) is not None for line in head[:20]]
    if sum(records) <= max(len(records) / 2, 1):
        blocks = [text := "".join(blocks)]
        try:
            yield _frame(_records_of(json.loads(text)))
            return
        except RecursionError as error:
            raise InputError("it is nested too deeply") from error
        except json.JSONDecodeError as error:
            if not any(map(_record, text.split("\n", 20)[:20])):
                raise InputError(f"it is not valid JSON: {error}") from error
    yield from (_lines(text, skips) for text, _ in chunks(blocks))


def _lines(text: str, skips: Skips) -> pl.DataFrame:
    if (regular := _quickly(text)) is not None:
        skips.parsed(text.count("\n"), regular.height)
        return regular
    lines = split_lines(text)
    records = [_record(line) for line in lines]
    skips.unparsed(lines, pl.Series([own is not None for own in records]), "JSON objects", text)
    return _frame([own for own in records if own is not None])


def _quickly(text: str) -> pl.DataFrame | None:
    """polars' reading, if every line is an object and no key changes its kind."""
    head = [_record(line) for line in text[: 1 << 20].split("\n", _SAMPLE)[:-1] if line.strip()]
    if len(head) < _SAMPLE // 2 or None in head:
        return None
    check_keys(len({key for own in head for key, _ in _flat(own)}))
    try:
        frame = pl.read_ndjson(text.encode(), infer_schema_length=None)
    except pl.exceptions.PolarsError:
        return None
    columns = [leaf for column in frame for leaf in _leaves(column)]
    mixed = any(
        own.dtype == pl.String and own.alias("").str.starts_with("{").any() for own in columns
    )
    distinct_names = len({own.name for own in columns}) == len(columns)
    return pl.DataFrame(columns) if distinct_names and not mixed else None


def _leaves(column: pl.Series) -> Iterator[pl.Series]:
    if column.dtype != pl.Struct:
        yield column
        return
    for field in column.struct.unnest():
        yield from _leaves(field.alias(f"{column.name}.{field.name}"))


def _record(line: str) -> dict[str, Any] | None:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def _records_of(document: Any) -> list[dict[str, Any]]:
    """A list of objects, alone or as the one such list in an object; or an object of columns."""
    if isinstance(document, dict):
        lists = [own for own in document.values() if isinstance(own, list) and own]
        tables = [own for own in lists if isinstance(own[0], dict)]
        columns = [own for own in document.values() if isinstance(own, dict) and "0" in own]
        if columns and len(columns) == len(document):
            # As pandas writes a frame: each column an object by row number.
            document = [
                {name: own.get(row) for name, own in document.items()} for row in columns[0]
            ]
        elif len(tables) == 1:
            document = tables[0]
        elif not tables and len(lists) == len(document) and len(set(map(len, lists))) == 1:
            document = [dict(zip(document, row, strict=True)) for row in zip(*lists, strict=True)]
        elif not tables:
            document = [document]
    if not (isinstance(document, list) and all(isinstance(own, dict) for own in document)):
        raise InputError("it must hold one list of objects, each of them a row")
    return document


def _flat(record: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        elif value is not None:
            yield prefix + key, value


def _frame(records: list[dict[str, Any]]) -> pl.DataFrame:
    """Every value as text, to be typed like any other file's."""
    columns: dict[str, list[str | None]] = {}
    for row, record in enumerate(records):
        for key, value in _flat(record):
            if key not in columns:
                check_keys(len(columns) + 1)
                columns[key] = [None] * len(records)
            columns[key][row] = (
                value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            )
    return pl.DataFrame(columns, dict.fromkeys(columns, pl.String))
