"""Speed and memory of `find_changes`, beside wise-pizza and the segment search."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

import numpy as np
import polars as pl

from benchmarks.change_tables import log_table
from benchmarks.harness import METHOD, Contender, cost, measure
from benchmarks.markdown import section
from benchmarks.synthetic_tables import labels

SEED = 0

SOUGHT = Contender("find_changes", "truerate_changes", warm_up=True)
GIVEN = replace(SOUGHT, name="find_changes, with since")
SEGMENTS = Contender("find_segments", "truerate_segments", warm_up=True)
WISE_PIZZA = Contender(
    "wise-pizza 0.2.9", "wise_pizza_changes", ("wise-pizza==0.2.9",), object_strings=True
)


def run() -> Iterator[str]:
    yield beside_wise_pizza()
    yield beside_segments()


def beside_wise_pizza(rows: int = 100_000) -> str:
    table, start = _log(rows, 8)
    contenders = [_told(GIVEN, start), SOUGHT, _told(WISE_PIZZA, start)]
    note = (
        f"A day's log of {rows:,} rows with a time and 8 text columns, in which one host is out "
        "for 25 minutes. wise-pizza's `explain_changes_in_average` has its defaults, and is given "
        f"the rows before and after the outage's start. {METHOD}"
    )
    return section("Changes beside wise-pizza", note, _lines(contenders, table))


def beside_segments(rows: int = 1_000_000) -> str:
    table, start = _log(rows, 20)
    note = (
        f"The same log with {rows:,} rows and 20 text columns, timed in the same way. Both "
        "functions get the time column, and search to depth 3."
    )
    lines = _lines([SEGMENTS, _told(GIVEN, start), SOUGHT], table)
    return section("Changes beside segments", note, lines)


def _log(rows: int, columns: int) -> tuple[pl.DataFrame, datetime]:
    """An outage, with further text columns of noise until there are `columns` of them."""
    table, start = log_table("outage", SEED, rows)
    rng, present = np.random.default_rng([SEED, 1]), table.drop("time", "failed").width
    noise = {f"extra{at}": labels(rng, rows, "v", 4 + at % 17) for at in range(present, columns)}
    return table.with_columns(**noise), start


def _told(contender: Contender, start: datetime) -> Contender:
    return replace(contender, options={"since": str(start)})


def _lines(contenders: list[Contender], table: pl.DataFrame) -> list[dict[str, object]]:
    """Times are relative to the first contender's."""
    results = [measure(contender, table) for contender in contenders]
    return [
        {"Contender": contender.name, **cost(result, results[0]), "Segments": len(result.summary)}
        for contender, result in zip(contenders, results, strict=True)
    ]
