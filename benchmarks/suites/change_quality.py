"""False alarms of `find_changes`, and how often it tells the kind of a change right."""

from collections.abc import Iterator
from datetime import timedelta

import polars as pl

import truerate as tr
from benchmarks.change_tables import FIRST, is_told_right, log_table
from benchmarks.markdown import section, share

FIRST_SEED = 1000
"""Beyond the seeds of the tests."""
WOBBLE, CYCLE = 0.15, 0.5
EARLIER_HOURS = 4
KINDS = {
    "none": "none",
    "mix": "the bad route goes from 10% to 35% of the rows",
    "outage": "one host of 20 fails at 60% for 25 minutes",
    "everywhere": "every rate doubles",
}


def run() -> Iterator[str]:
    yield false_alarms()
    yield kinds()


def false_alarms(tables: int = 60, rows: int = 100_000) -> str:
    def sought(seed: int, **shape: float) -> tr.Changes:
        return tr.find_changes(log_table("none", seed, rows, **shape)[0], "failed")

    def short_history(seed: int) -> tr.Changes:
        table, _ = log_table("none", seed, rows * 24 // (EARLIER_HOURS + 1), wobble=WOBBLE)
        since = FIRST + timedelta(hours=EARLIER_HOURS)
        hours = table.with_columns(pl.col("time").dt.truncate("1h"))
        return tr.find_changes(hours.filter(pl.col("time") <= since), "failed", since=since)

    searches = {
        "a steady day": sought,
        f"a day with {WOBBLE:.0%} wobble": lambda seed: sought(seed, wobble=WOBBLE),
        f"a week with a daily cycle of ±{CYCLE:.0%}": lambda seed: sought(
            seed, days=7, cycle=CYCLE
        ),
        f"an hour against {EARLIER_HOURS} earlier ones, with {WOBBLE:.0%} wobble": short_history,
    }
    lines = []
    for name, search in searches.items():
        results = [search(seed) for seed in _seeds(tables)]
        lines.append(
            {
                "Table": name,
                "With a change": share(sum(result.changed for result in results), tables),
                "Fails `--check`": share(sum(result.alarming for result in results), tables),
            }
        )
    note = (
        f"Logs of about {rows:,} rows with a time and 7 text columns. They fail at 1.5%, and one "
        "route always at 9%. Wobble multiplies each hour's rates by a log-normal factor. In the "
        "last line, times are whole hours and `since` is given; in the others, the moment is "
        "sought."
    )
    return section("No change", note, lines)


def kinds(tables: int = 40, rows: int = 100_000) -> str:
    lines = []
    for kind, words in KINDS.items():
        logs = (log_table(kind, seed, rows) for seed in _seeds(tables))
        right = sum(
            is_told_right(kind, tr.find_changes(table, "failed"), start) for table, start in logs
        )
        lines.append({"Change": words, "Told right": share(right, tables)})
    note = (
        "The steady day, with a change in its second half, whose moment is sought. An answer is "
        "right if it has that kind of change and no other. For the outage, it must name exactly "
        "the host, and both ends within 4 minutes."
    )
    return section("Four kinds of change", note, lines)


def _seeds(tables: int) -> range:
    return range(FIRST_SEED, FIRST_SEED + tables)
