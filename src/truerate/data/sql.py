"""Checks and evaluates users' SQL expressions with DuckDB, and quotes names and values for SQL."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import polars as pl

from truerate.arrays import Bools
from truerate.data.table import Named, Table
from truerate.errors import InputError, first_line

NO_EXTENSIONS = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
_SEALED = NO_EXTENSIONS | {"enable_external_access": False, "python_enable_replacements": False}
"""DuckDB settings under which an expression reaches no file, network or Python variable."""
EXACTLY = " COLLATE C"
"""After a text, it says that letter case and outer spaces are meant. It changes no answer."""
_SELECT = "SELECT "
_FOR_DUCKDB: dict[Any, Any] = {
    pl.Categorical: pl.String,
    pl.Enum: pl.String,
    pl.Float16: pl.Float64,
    pl.Int128: pl.Decimal(38, 0),
}
"""The polars types that are cast before DuckDB sees them, and what they become."""


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def as_typed(name: str) -> str:
    """The column's name as a user would write it in a condition: quoted only if it must be."""
    return name if name.isidentifier() and name.lower() not in _keywords() else identifier(name)


def as_option(argument: str, expression: str) -> str:
    """The expression as a flag that can be pasted into a shell."""
    escaped = re.sub(r'(["$`\\])', r"\\\1", expression)
    return f'--{argument.partition(",")[0]} "{escaped}"'


def literal(value: object) -> str:
    """The value as a SQL literal.

    >>> literal("O'Hare"), literal(True), literal(2.0), literal(0.25)
    ("'O''Hare'", 'true', '2', '0.25')
    """
    if isinstance(value, str):
        return "'" + value.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, float):
        return str(value)
    text = repr(value).removesuffix(".0")
    if "inf" in text:
        return f"'{text}'::DOUBLE"
    # DuckDB reads a plain literal as DECIMAL, and past 15 digits that rounds differently.
    return f"{text}e0" if len(text) > 16 and "e" not in text else text


def columns_of(table: Named, expression: str, argument: str) -> tuple[list[str], str]:
    """The columns that the expression names, and the expression with each spelled exactly."""
    named = [node for node in parsed(expression, argument) if node.get("class") == "COLUMN_REF"]
    columns, exact = _with_exact_names(table, expression, named, argument)
    if not columns:
        raise InputError(f'{argument}: "{expression}" names no column')
    return columns, exact


def parsed(expression: str, argument: str) -> list[dict[str, Any]]:
    """The nodes of DuckDB's parse tree. Raises unless it is one expression on a row."""
    with _cursor(expression, argument) as cursor:
        return _checked_nodes(cursor, expression, argument)


def source(expression: str, node: dict[str, Any]) -> str:
    """The text of a node that is a name, a literal or a call."""
    return expression.encode()[slice(*_span(node))].decode()


def rewritten(expression: str, edits: Iterable[tuple[dict[str, Any], str]]) -> str:
    """The expression with new text in place of each of these nodes."""
    text = expression.encode()
    for (start, end), new in sorted({_span(node): new for node, new in edits}.items())[::-1]:
        text = text[:start] + new.encode() + text[end:]
    return text.decode()


def _span(node: dict[str, Any]) -> tuple[int, int]:
    """In bytes."""
    start = node["query_location"] - len(_SELECT)
    return start, start + node["query_location_length"]


def condition_columns(table: Named, condition: str | None, argument: str) -> list[str]:
    if condition is not None and not isinstance(condition, str):
        raise InputError(f"{argument} must be a SQL condition; got {type(condition).__name__}")
    return [] if condition is None else columns_of(table, condition, argument)[0]


def evaluate(table: Table, expression: str, argument: str) -> pl.Series:
    """The expression's value in each row."""
    columns, exact = columns_of(table, expression, argument)
    with _cursor(expression, argument) as cursor:
        frame = table.frame(columns).cast(_FOR_DUCKDB)
        zones = {getattr(dtype, "time_zone", None) for dtype in frame.dtypes} - {None}
        cursor.execute(f"SET TimeZone = {literal(zones.pop() if len(zones) == 1 else 'UTC')}")
        # DuckDB turns a long IN list into a join, which does not keep the order of the rows.
        place = max(columns, key=len) + "_place"
        rows = cursor.from_arrow(frame.with_row_index(place).to_arrow())
        answer = rows.project(f"({exact}\n) AS value, {identifier(place)} AS place").pl()
    if answer.height != table.height:
        raise InputError(f'{argument}: "{expression}" must give one value for each row')
    values: pl.Series = (answer if answer["place"].is_sorted() else answer.sort("place"))["value"]
    return values


def holds(table: Table, condition: str, argument: str) -> Bools:
    """Where the condition is true. NULL is false."""
    values = evaluate(table, condition, argument)
    if values.dtype != pl.Boolean:
        raise InputError(
            f'{argument}: "{condition}" is not true or false; compare it, as in "status >= 500"'
        )
    return values.fill_null(False).to_numpy()


@cache
def _database() -> Any:
    import duckdb

    return duckdb.connect(config=dict(_SEALED))


@cache
def _keywords() -> frozenset[str]:
    query = (
        "SELECT keyword_name FROM duckdb_keywords()"
        " WHERE keyword_category IN ('reserved', 'type_function')"
    )
    with _database().cursor() as cursor:
        return frozenset(word for (word,) in cursor.execute(query).fetchall())


@contextmanager
def _cursor(expression: str, argument: str) -> Iterator[Any]:
    import duckdb

    try:
        with _database().cursor() as cursor:
            yield cursor
    except RuntimeError as error:
        if isinstance(error.__cause__, KeyboardInterrupt):
            raise error.__cause__ from None
        raise
    except duckdb.Error as error:
        cause = first_line(error)
        if re.search(r"'[&|~]\(BOOLEAN", cause):
            cause = "SQL joins conditions with AND, OR and NOT, not with &, | and ~"
        raise InputError(f'{argument}: cannot evaluate "{expression}": {cause}') from error


def _checked_nodes(cursor: Any, expression: str, argument: str) -> list[dict[str, Any]]:
    query = f"SELECT json_serialize_sql({literal(_SELECT + expression)})"
    try:
        tree = json.loads(cursor.execute(query).fetchone()[0])
        nodes = list(_nodes(tree.get("statements")))
    except RecursionError:
        raise InputError(f"{argument}: the condition is nested too deeply") from None
    if tree["error"]:
        raise InputError(
            f'{argument}: "{expression}" is neither a column nor a SQL condition'
            f" ({tree['error_message']}). Put text in 'single quotes', and a name that has spaces"
            ' or is a word of SQL, such as "table", in "double quotes"'
        )
    statements = tree["statements"]
    selected = statements[0]["node"].get("select_list", []) if len(statements) == 1 else []
    kinds = {node.get("class") for node in nodes}
    if (
        len(selected) != 1
        or _has_clauses(statements[0]["node"])
        or kinds & {"SUBQUERY", "WINDOW", "STAR"}
    ):
        raise InputError(f'{argument}: "{expression}" must be one condition on a single row')
    if selected[0]["alias"]:
        raise InputError(
            f'{argument}: "{expression}" is neither a column nor a SQL condition; it may lack an'
            " operator such as = or AND"
        )
    for node in (child for child in nodes if child.get("class") == "COMPARISON"):
        left, right = (".".join(node[side].get("column_names", ())) for side in ("left", "right"))
        if left and left.casefold() == right.casefold():
            raise InputError(
                f"{argument}: {left} is compared with itself; text goes in 'single quotes'"
            )
    return nodes


def _has_clauses(query: dict[str, Any]) -> bool:
    clauses = ("where_clause", "group_expressions", "having", "qualify", "modifiers", "sample")
    return query["from_table"]["type"] != "EMPTY" or any(map(query.get, clauses))


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from _nodes(branch)


def _with_exact_names(
    table: Named, expression: str, named: list[dict[str, Any]], argument: str
) -> tuple[list[str], str]:
    """The columns named, and the expression with each spelled exactly: http.status is one name."""
    columns, edits = [], []
    first = min((node["query_location"] for node in named), default=0)
    for node in sorted(named, key=lambda node: -node["query_location"]):
        parts = node["column_names"]
        if len(parts) > 1 and not table.find(".".join(parts)) and (struct := table.find(parts[0])):
            columns.append(struct)
            continue
        hint = " (text goes in 'single quotes')" if node["query_location"] > first else ""
        columns.append(table.resolve(".".join(parts), argument + hint))
        if columns[-1] != parts[0]:
            edits.append((node, identifier(columns[-1])))
    return list(dict.fromkeys(reversed(columns))), rewritten(expression, edits)
