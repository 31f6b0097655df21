"""Refuses ways of naming the failure that would pass for a rate of 0% or 100%."""

import re

from truerate.data import sql
from truerate.data.per_row import PerRow
from truerate.data.table import Table, is_text, loosely, unnamed
from truerate.errors import InputError, listing
from truerate.notes import note
from truerate.outcomes.observations import Observations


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
    for text in sorted(texts - values):
        if alike := sorted(value for value in values if loosely(value) == loosely(text)):
            raise InputError(
                f"failure: no row has {text!r}, but some have {alike[0]!r}; text must match exactly"
            )
    if 0 < len(values) <= 30 and not texts & values:
        note(
            f"No row has {listing(map(repr, sorted(texts)))}; values include"
            f" {listing(sorted(values))}."
        )
