"""Refuses a SQL condition whose answer turns on letter case or outer spaces.

Only the user knows whether 'SCRAP' is 'scrap'. Each row is judged by itself, so the verdict does
not depend on how the rows are split into batches.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from truerate.data import sql
from truerate.data.distinct import numbered
from truerate.data.table import Table, folded, is_text, unnamed
from truerate.errors import InputError, listing

Node = dict[str, Any]

_EQUALITIES = {
    f"COMPARE_{kind}" for kind in ("EQUAL", "NOTEQUAL", "DISTINCT_FROM", "NOT_DISTINCT_FROM")
}
_LISTS = {"COMPARE_IN", "COMPARE_NOT_IN"}
_LIKES = {"~~", "!~~", "~~*", "!~~*", "like_escape", "not_like_escape"}
_FOLDS = {"lower", "upper", "lcase", "ucase", "trim", "ltrim", "rtrim"}
"""A column inside these is still checked: `lower` alone lets an outer space slip."""

_PLAIN = "lower(trim({}))"
_THOROUGH = "lower(trim(trim({}, concat(chr(9), chr(10), chr(13), chr(32), chr(160)))))"
"""DuckDB's `trim` leaves tabs and line ends unless it is given them."""


@dataclass(frozen=True)
class _Comparison:
    """Text columns, and the text that they are compared with, as nodes of the parse tree."""

    sides: list[Node]
    """One column, or two that are compared with each other, with any `_FOLDS` around them."""
    columns: list[pl.Series]
    texts: list[Node]
    is_pattern: bool
    escape: str

    def suspects(self) -> pl.Series:
        """Whether each row would match only if case and outer spaces were ignored."""
        if not self.texts:
            left, right = (column.cast(pl.String) for column in self.columns)
            rows = (left != right).arg_true()
            alike = rows.filter(folded(left.gather(rows)) == folded(right.gather(rows)))
            return pl.repeat(False, len(left), eager=True).scatter(alike, True)
        found = numbered(self.columns[0].to_frame())
        values = found.values.to_series().cast(pl.String)
        texts = [_text(node) for node in self.texts]
        if self.is_pattern:
            pattern = _like_as_regex(texts[0], self.escape)
            near = values.str.strip_chars().str.contains(f"(?i){pattern}")
            near &= ~values.str.contains(pattern)
        else:
            near = folded(values).is_in(folded(pl.Series(texts)).to_list()) & ~values.is_in(texts)
        return near.fill_null(False).gather(found.position) if near.any() else pl.Series([False])


def check_near_matches(table: Table, expression: str, argument: str) -> None:
    """Raises if some row's answer would change were case and outer spaces ignored."""
    nodes = sql.parsed(expression, argument)
    comparisons = list(_comparisons(table, expression, nodes, argument))
    for comparison in comparisons:
        if not (suspects := comparison.suspects()).any():
            continue
        rows = table.filter(suspects.to_numpy())
        plain, thorough = (_loose(expression, comparisons, fold) for fold in (_PLAIN, _THOROUGH))
        answers = sql.evaluate(rows, thorough, argument)
        if not (slips := answers.ne_missing(sql.evaluate(rows, expression, argument))).any():
            continue
        loose = plain if answers.equals(sql.evaluate(rows, plain, argument)) else thorough
        places = np.flatnonzero(suspects)[slips.to_numpy()]
        values = comparison.columns[0].gather(places).cast(pl.String).unique().sort()
        name = sql.source(expression, _column(comparison.sides[0]))
        raise InputError(
            f"{argument}: {name} has {listing(map(repr, values), 4)}, which would match but for"
            f" letter case or outer spaces. To ignore those: {sql.as_option(argument, loose)}."
            f" To match exactly: {sql.as_option(argument, _exact(expression, comparisons))}"
        )


def _comparisons(
    table: Table, expression: str, nodes: list[Node], argument: str
) -> Iterator[_Comparison]:
    for node in nodes:
        is_pattern, escape = node.get("function_name") in _LIKES, ""
        if is_pattern:
            operands = _arguments(node)
            escape = _text(operands.pop()) if len(operands) == 3 else ""
        elif node.get("class") == "COMPARISON" and node["type"] in _EQUALITIES:
            operands = [node["left"], node["right"]]
        elif node.get("class") == "OPERATOR" and node["type"] in _LISTS:
            operands = node["children"]
        else:
            continue
        sides = [side for side in operands if _column(side)["class"] == "COLUMN_REF"]
        texts = [text for text in operands if text.get("literal", {}).get("kind") == "STRING"]
        if any(operand["class"] == "COLLATE" for operand in operands):
            continue
        if len(sides) != (1 if texts else 2):
            continue
        # A pattern that begins or ends with a space is there to look for that space.
        if is_pattern and (operands[1:] != texts or _text(texts[0]) != _text(texts[0]).strip()):
            continue
        columns = [_values(table, expression, _column(side), argument) for side in sides]
        if all(is_text(column.dtype) for column in columns):
            yield _Comparison(sides, columns, texts, is_pattern, escape)


def _arguments(function: Node) -> list[Node]:
    return [argument["expression"] for argument in function.get("arguments", ())]


def _text(node: Node) -> str:
    return str(node.get("literal", {}).get("text", ""))


def _column(node: Node) -> Node:
    """What is inside any `_FOLDS`."""
    while node.get("function_name") in _FOLDS and len(inner := _arguments(node)) == 1:
        node = inner[0]
    return node


def _values(table: Table, expression: str, column: Node, argument: str) -> pl.Series:
    if name := table.find(".".join(column["column_names"])):
        return unnamed(table.column(name))
    return sql.evaluate(table, sql.source(expression, column), argument)  # a struct's field


def _like_as_regex(pattern: str, escape: str) -> str:
    pieces = re.findall(f"{re.escape(escape)}.|." if escape else ".", pattern, re.DOTALL)
    wildcards = {"%": ".*", "_": "."}
    parts = (wildcards.get(piece, f"\\x{{{ord(piece[-1]):x}}}") for piece in pieces)
    return f"(?s)^{''.join(parts)}$"


def _loose(expression: str, comparisons: list[_Comparison], fold: str) -> str:
    edits = []
    for comparison in comparisons:
        for side in comparison.sides:
            edits.append((side, fold.format(sql.source(expression, _column(side)))))
        for node in comparison.texts:
            # DuckDB lowers each letter by itself, and to one letter.
            lowered = "".join(letter.lower()[0] for letter in _text(node).strip())
            edits.append((node, sql.literal(lowered)))
    return sql.rewritten(expression, edits)


def _exact(expression: str, comparisons: list[_Comparison]) -> str:
    lasts = [(comparison.texts or comparison.sides)[-1] for comparison in comparisons]
    return sql.rewritten(
        expression, [(node, sql.source(expression, node) + sql.EXACTLY) for node in lasts]
    )
