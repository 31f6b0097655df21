"""Reads JSON and JSON Lines files. A nested field becomes a column such as "http.status"."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from truerate.data.files.json_layouts import records_of
from truerate.data.files.lines import Skips, chunks, split_lines
from truerate.data.files.logs import check_keys, share_matching
from truerate.data.files.reading import Content, Reading
from truerate.errors import InputError

MAX_NESTING = 100
"""The most levels of nesting that are read. Deeper input could overflow the parser's stack."""
_MIN_LINES_FOR_POLARS = 500
"""A chunk of fewer lines is parsed in Python, which is quick enough for so few."""
_TOO_DEEP = f"it is nested more than {MAX_NESTING} deep, which is the limit"
_MIN_OBJECT_SHARE = 0.2
"""The share of the first lines that must open an object. It is low, as logs mix in other lines."""
_SURROGATES = re.compile(r"\\(?:\\|ud[89ab]..\\ud[c-f]..|(?P<lone>ud[89a-f]..))", re.IGNORECASE)
"""An escaped backslash, an escaped surrogate pair, or half of such a pair."""
_PREAMBLE = r"(?:\s*(?://|#|```).*\n)*\s*"
"""Lines of comment, or the opening of a Markdown code block, before a document."""
_KEY_WITH_VALUE = r'[^\\:\s]"\s*:\s*[^n\s]'
"""The end of a key whose value is not null."""


def read(content: Content, reading: Reading) -> Iterator[pl.DataFrame] | None:
    """The rows in chunks; None if the text is not JSON, or the user gave a log pattern."""
    has_objects = share_matching(content.head, r'^\s*\{\s*["}]') > _MIN_OBJECT_SHARE
    opens_as_json = re.match(_PREAMBLE + r'(\{\s*"|\[\s*[\[{\]])', content.start)
    if reading.options.pattern is None and (has_objects or opens_as_json):
        return _read_json(content.head, content.blocks(), reading.skips)
    return None


def _read_json(head: list[str], blocks: Iterable[str], skips: Skips) -> Iterator[pl.DataFrame]:
    """Reads JSON Lines in chunks, or else one JSON document, which has to fit in memory."""
    records = [_record(line) is not None for line in head[:20]]
    if sum(records) <= max(len(records) / 2, 1):
        blocks = [text := "".join(blocks)]
        # Blank lines take the preamble's place, so that an error names the file's line.
        document = re.sub(f"^{_PREAMBLE}", lambda found: "\n" * found[0].count("\n"), text, count=1)
        document = _whole_characters(document.rstrip().removesuffix("```"))
        try:
            yield _frame(records_of(_decode(document)), len(text))
            return
        except RecursionError as error:
            raise InputError(_TOO_DEEP) from error
        except InputError:
            raise
        except ValueError as error:
            if not any(map(_record, text.split("\n", 20)[:20])):
                raise InputError(f"it is not valid JSON: {error}") from error
    yield from (_read_lines(_whole_characters(text), skips) for text, _ in chunks(blocks))


def _whole_characters(text: str) -> str:
    """Puts U+FFFD for half a surrogate pair, which a logger leaves when it cuts an emoji in two."""
    return _SURROGATES.sub(lambda found: r"\ufffd" if found["lone"] else found[0], text)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """If an object repeats a key, its last value that is not null counts."""
    record = dict(pairs)
    if len(record) < len(pairs):
        record.update(pair for pair in pairs if pair[1] is not None)
    return record


_decode = json.JSONDecoder(object_pairs_hook=_object).decode


def _read_lines(text: str, skips: Skips) -> pl.DataFrame:
    """Parses a chunk of JSON Lines, and counts in `skips` the lines that are not objects."""
    lines = split_lines(text)
    if (regular := _read_with_polars(text, lines)) is not None:
        skips.parsed(len(lines), regular.height)
        return regular
    records = [_record(line) for line in lines]
    skips.unparsed(
        lines, pl.Series([record is not None for record in records]), "JSON objects", text
    )
    return _frame([record for record in records if record is not None], len(text))


def _read_with_polars(text: str, lines: pl.Series) -> pl.DataFrame | None:
    """The fast path. None unless every line is an object and no key repeats or changes its kind."""
    if len(lines) < _MIN_LINES_FOR_POLARS or not lines.str.contains(r"^ *(\{|$)").all():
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
    # polars keeps the first value of a repeated key, and so has fewer values than the text has.
    if sum(map(_count_values, frame)) != lines.str.count_matches(_KEY_WITH_VALUE).sum():
        return None
    columns = [leaf for column in frame for leaf in _leaves(column)]
    mixed = any(
        leaf.dtype == pl.String and leaf.alias("").str.starts_with("{").any() for leaf in columns
    )
    distinct_names = len({leaf.name for leaf in columns}) == len(columns)
    return pl.DataFrame(columns) if distinct_names and not mixed else None


def _count_values(column: pl.Series) -> int:
    """How many keys, at any depth, gave this column a value."""
    count = column.count()
    while column.dtype == pl.List:
        column = column.explode()
    fields = column.drop_nulls().struct.unnest() if column.dtype == pl.Struct else ()
    return count + sum(map(_count_values, fields))


def _keys(lines: pl.Series) -> pl.Series:
    return lines.str.extract_all(r'"[^"]*" ?:').explode()


def _leaves(column: pl.Series) -> Iterator[pl.Series]:
    if column.dtype != pl.Struct:
        yield column
        return
    for field in column.struct.unnest():
        yield from _leaves(field.alias(f"{column.name}.{field.name}"))


def _record(line: str) -> dict[str, Any] | None:
    """The line's JSON object; None if it holds anything else."""
    try:
        record = _decode(line)
    except ValueError:
        return None
    except RecursionError as error:
        raise InputError(_TOO_DEEP) from error
    return record if isinstance(record, dict) else None


def _flat(record: Any, prefix: str = "", depth: int = 1) -> Iterator[tuple[str, Any]]:
    if depth > MAX_NESTING:
        raise InputError(_TOO_DEEP)
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.", depth + 1)
        elif value is not None:
            yield prefix + key, value


def _frame(records: list[dict[str, Any]], characters: int) -> pl.DataFrame:
    """The records as text columns, whose types are inferred later as for any other file."""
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
