"""JSON and JSON Lines, with nested fields as dotted columns."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from truerate.data.files.lines import Skips, chunks, split_lines
from truerate.data.files.logs import check_keys, share_matching
from truerate.data.files.reading import Content, Reading
from truerate.errors import InputError

MAX_NESTING = 100
_FEW_LINES = 500
_TOO_DEEP = f"it is nested more than {MAX_NESTING} deep, which is the limit"
_MIN_OBJECT_SHARE = 0.2
"""The share of the first lines that must open an object. It is low, as logs mix in other lines."""


def read(content: Content, reading: Reading) -> Iterator[pl.DataFrame] | None:
    """The rows in chunks; None if the text is not JSON, or the user gave a log pattern."""
    has_objects = share_matching(content.head, r'^\s*\{\s*["}]') > _MIN_OBJECT_SHARE
    opens_as_json = re.match(r'\s*(\{\s*"|\[\s*[\[{\]])', content.start)
    if reading.options.pattern is None and (has_objects or opens_as_json):
        return _read_json(content.head, content.blocks(), reading.skips)
    return None


def _read_json(head: list[str], blocks: Iterable[str], skips: Skips) -> Iterator[pl.DataFrame]:
    """Lines are read in chunks. A single document has to fit in memory."""
    records = [_record(line) is not None for line in head[:20]]
    if sum(records) <= max(len(records) / 2, 1):
        blocks = [text := "".join(blocks)]
        try:
            yield _frame(_records_of(json.loads(text)), len(text))
            return
        except RecursionError as error:
            raise InputError(_TOO_DEEP) from error
        except InputError:
            raise
        except ValueError as error:
            if not any(map(_record, text.split("\n", 20)[:20])):
                raise InputError(f"it is not valid JSON: {error}") from error
    yield from (_lines(text, skips) for text, _ in chunks(blocks))


def _lines(text: str, skips: Skips) -> pl.DataFrame:
    lines = split_lines(text)
    if (regular := _quickly(text, lines)) is not None:
        skips.parsed(len(lines), regular.height)
        return regular
    records = [_record(line) for line in lines]
    skips.unparsed(lines, pl.Series([own is not None for own in records]), "JSON objects", text)
    return _frame([own for own in records if own is not None], len(text))


def _quickly(text: str, lines: pl.Series) -> pl.DataFrame | None:
    """polars' reading, if every line is an object and no key changes its kind."""
    if len(lines) < _FEW_LINES or not lines.str.contains(r"^ *(\{|$)").all():
        return None
    # polars would crash on deep nesting, and fill the memory before it had counted the keys.
    brackets = lines.str.count_matches("{", literal=True) + lines.str.count_matches(
        "[", literal=True
    )
    if (brackets > MAX_NESTING).any():
        return None
    lengths = lines.str.len_bytes()
    sample = pl.concat(
        [
            lines.gather_every(len(lines) // 4000 + 1),
            lines.filter(lengths > 4 * len(text) / len(lines)),
        ]
    )
    # As in Good and Turing's estimate, if hardly a key of the sample is rare, few others are
    # unseen.
    keys = _keys(sample)
    keys = keys if keys.is_unique().sum() <= 2 else _keys(lines)
    check_keys(keys.n_unique(), len(lines), len(text))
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


def _keys(lines: pl.Series) -> pl.Series:
    return lines.str.extract_all(r'"[^"]*" ?:').explode()


def _leaves(column: pl.Series) -> Iterator[pl.Series]:
    if column.dtype != pl.Struct:
        yield column
        return
    for field in column.struct.unnest():
        yield from _leaves(field.alias(f"{column.name}.{field.name}"))


def _record(line: str) -> dict[str, Any] | None:
    try:
        record = json.loads(line)
    except ValueError:
        return None
    except RecursionError as error:
        raise InputError(_TOO_DEEP) from error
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


def _flat(record: Any, prefix: str = "", depth: int = 1) -> Iterator[tuple[str, Any]]:
    if depth > MAX_NESTING:
        raise InputError(_TOO_DEEP)
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.", depth + 1)
        elif value is not None:
            yield prefix + key, value


def _frame(records: list[dict[str, Any]], characters: int) -> pl.DataFrame:
    """Every value as text, to be typed like any other file's."""
    columns: dict[str, list[str | None]] = {}
    for row, record in enumerate(records):
        for key, value in _flat(record):
            if key not in columns:
                check_keys(len(columns) + 1, len(records), characters)
                columns[key] = [None] * len(records)
            columns[key][row] = (
                value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            )
    return pl.DataFrame(columns, dict.fromkeys(columns, pl.String))
