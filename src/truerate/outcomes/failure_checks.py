"""Refuses ways of naming the failure that count successes, or pass for a rate of 0% or 100%."""

import re
from typing import Any

import polars as pl

from truerate.data import sql
from truerate.data.per_row import PerRow
from truerate.data.table import Table, is_text, loosely, unnamed
from truerate.data.yes_no import NO, YES
from truerate.errors import InputError, listing
from truerate.notes import note
from truerate.outcomes.observations import Observations
from truerate.outcomes.success_names import says_success


def check_not_success(found: Observations, failure: Any, given: PerRow, count: str | None) -> None:
    """Refuses a bare column whose name says success, unless its values say pass and fail."""
    if len(given.columns) != 1 or not says_success(column := given.columns[0]):
        return
    if isinstance(failure, pl.Expr):
        is_bare = failure.meta.is_column()
    else:
        is_bare = not given.is_condition or loosely(failure) == loosely(sql.identifier(column))
    if not is_bare or any(loosely(value) not in YES | NO for value in found.census.spellings):
        return
    others, these = _both_meanings(found, column, count)
    flipped = sql.as_option("failure", others) if others else "name a column that counts them"
    raise InputError(
        f'failure column "{column}" is named like a success, so successes would be counted as'
        f" failures. If the others are the failures: {flipped}. If you do mean these:"
        f" {sql.as_option('failure', these)}"
    )


def _both_meanings(found: Observations, column: str, count: str | None) -> tuple[str | None, str]:
    """Expressions for the column's "no", if it has one, and for its "yes".

    Where values are missing they are numbers, since a condition takes NULL for no failure.
    """
    name, cases = sql.as_typed(column), sql.as_typed(count) if count else "1"
    dtype = found.tables(()).sum(lambda table: [table.column(column).dtype], enough=bool)[0]
    if dtype.is_numeric():
        several = not count and found.values.sum(lambda values: int(values[0].max() > 1), bool)
        return None if several else f"{cases} - {name}", f"{name} + 0"
    no, yes = f"NOT {name}", f"{name} = true"
    if dtype != pl.Boolean:
        no, yes = (
            f"lower(trim({name})) IN ({', '.join(map(sql.literal, sorted(words)))})"
            for words in _spelled(found.census.spellings)
        )
    if not found.census.left_out:
        return no, yes
    template = "CASE WHEN {} THEN {} WHEN {} THEN 0 END"
    return template.format(no, cases, yes), template.format(yes, cases, no)


def _spelled(spellings: frozenset[str]) -> tuple[set[str], set[str]]:
    """The column's words for no and for yes."""
    words = set(map(loosely, spellings))
    return words & NO or {"no"}, words & YES or {"yes"}


def check_failure(found: Observations, failure: str, given: PerRow, are_totals: bool) -> None:
    failures, cases = found.census.totals[:2]
    if given.is_condition and not failures:
        _check_spelling(found, failure)
    if failures == cases and found.census.left_out and not are_totals:
        example = _some_failure(found, given.columns[0])
        raise InputError(
            f'failure column "{failure}" holds only failures and blanks. If a blank is no'
            f' failure, give a condition, such as --failure "{example}"'
        )


def _some_failure(found: Observations, column: str) -> str:
    value = found.tables(()).sum(lambda table: [table.column(column)[0]], enough=bool)[0]
    return f"{sql.as_typed(column)} = {sql.literal(value)}"


def _check_spelling(found: Observations, condition: str) -> None:
    """No row fails. That may be good news, or text in the condition that no row has."""
    if re.search(r"(?i)\b(lower|upper|[lu]case|[lr]?trim|collate)\b", condition):
        return
    if not (texts := set(re.findall(r"(?:=|\(|,) *'([^']*)'", condition))):
        return
    columns = list(found.set_aside)

    def held(table: Table) -> set[str]:
        series = (unnamed(table.column(name)) for name in columns)
        return {
            value
            for text in series
            if is_text(text.dtype)
            for value in text.drop_nulls().unique(maintain_order=True).head(1000)
        }

    values = found.tables(()).sum(held, enough=bool)
    if 0 < len(values) <= 30 and not texts & values:
        note(
            f"No row has {listing(map(repr, sorted(texts)))}; values include"
            f" {listing(sorted(values))}."
        )
