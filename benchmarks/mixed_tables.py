"""Seeded tables with every kind of column, holding pure noise or randomly drawn segments."""

from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from itertools import combinations

import numpy as np
import polars as pl
from numpy.random import Generator

from benchmarks.judge import containment, select
from benchmarks.synthetic_tables import Planted, labels, plant

FIRST_DAY = date(2024, 1, 1)
DAYS = 365
REGIONS, PRODUCTS, CHANNELS, CODES = 12, 20, 5, 2000
FIRST_MACHINE = 10_000
SIZES = ["tiny", "small", "medium", "large", "big", "huge", "giant", "vast"]
NUMBERS = ["temperature", "amount", "age"]
MIN_CONJUNCTION_ROWS = 300
SIZEABLE = (0.04, 0.25)

BASE_RATES = (0.02, 0.10)
LIFTS = (1.8, 3.0)
STANDARD_ERRORS = (8.0, 11.0)

Condition = Callable[[Generator, pl.DataFrame], str]
# Given the base rate, draws the segments of one table: SQL condition → failure rate.
Scenario = Callable[[Generator, pl.DataFrame, float], dict[str, float]]


def noise_table(rows: int, rate: float, seed: int) -> pl.DataFrame:
    rng = np.random.default_rng([seed, rows, round(rate * 1e6)])
    return plant(rng, columns(rng, rows), rate, {}).table


def planted_table(kind: str, rows: int, seed: int) -> Planted:
    """A table with segments of one of the `KINDS`."""
    rng = np.random.default_rng([seed, *kind.encode()])
    table = columns(rng, rows)
    base = rng.uniform(*BASE_RATES)
    return plant(rng, table, base, KINDS[kind](rng, table, base))


def columns(rng: Generator, rows: int) -> pl.DataFrame:
    """`depot` follows `region` and `pressure` follows `temperature`, as decoys."""
    region = labels(rng, rows, "r", REGIONS)
    strays = pl.Series(rng.random(rows) < 0.4)
    heat = rng.normal(size=rows)
    humidity = rng.uniform(20, 90, rows).round(1)
    humidity[rng.random(rows) < rng.uniform(0.03, 0.15)] = np.nan
    start = np.datetime64(FIRST_DAY, "ms")
    return pl.DataFrame(
        {
            "id": np.arange(rows),
            "region": region,
            "depot": labels(rng, rows, "r", REGIONS).zip_with(strays, region),
            "product": labels(rng, rows, "p", PRODUCTS),
            "channel": labels(rng, rows, "c", CHANNELS),
            "size": pl.Series(SIZES, dtype=pl.Enum(SIZES))[rng.integers(len(SIZES), size=rows)],
            "temperature": (60 + 12 * heat).round(2),
            "pressure": 1000 + 7 * heat + 7 * rng.normal(size=rows),
            "amount": rng.lognormal(4, 1, rows).round(2),
            "age": rng.integers(18, 90, rows),
            "humidity": pl.Series(humidity, nan_to_null=True),
            "shipped": np.datetime64(FIRST_DAY) + rng.integers(DAYS, size=rows),
            "started": start + 1000 * rng.integers(DAYS * 86_400, size=rows),
            "lot": labels(rng, rows, "L", CODES),
            "machine": FIRST_MACHINE + rng.integers(CODES, size=rows),
        }
    )


def _value(rng: Generator, table: pl.DataFrame) -> str:
    column = rng.choice(["region", "channel"])
    return f"{column} = '{table[column][0]}'"


def _values(rng: Generator, table: pl.DataFrame) -> str:
    chosen = rng.choice(PRODUCTS, rng.integers(2, 5), replace=False)
    return f"product IN {tuple(f'p{i}' for i in chosen)}"


def _tail(rng: Generator, table: pl.DataFrame) -> str:
    column, share = rng.choice(NUMBERS), rng.uniform(0.03, 0.25)
    sign, level = ("<", share) if rng.random() < 0.5 else (">", 1 - share)
    return f"{column} {sign} {table[column].quantile(level)}"


def _band(rng: Generator, table: pl.DataFrame) -> str:
    column, share = rng.choice(NUMBERS), rng.uniform(0.05, 0.25)
    start = rng.uniform(0.1, 0.9 - share)
    low, high = (table[column].quantile(level) for level in (start, start + share))
    return f"{column} BETWEEN {low} AND {high}"


def _dates(rng: Generator, table: pl.DataFrame) -> str:
    column, days = rng.choice(["shipped", "started"]), int(rng.integers(3, 60))
    first = FIRST_DAY + timedelta(int(rng.integers(DAYS - days)))
    return f"{column} >= DATE '{first}' AND {column} < DATE '{first + timedelta(days)}'"


def _sizes(rng: Generator, table: pl.DataFrame) -> str:
    length = rng.integers(2, 4)
    first = rng.integers(len(SIZES) - length + 1)
    return f"size IN {tuple(SIZES[first : first + length])}"


def _missing(rng: Generator, table: pl.DataFrame) -> str:
    return "humidity IS NULL"


def _hours(rng: Generator, table: pl.DataFrame) -> str:
    length = rng.integers(1, 6)
    first = rng.integers(24 - length + 1)
    return f"hour(started) BETWEEN {first} AND {first + length - 1}"


def _weekday(rng: Generator, table: pl.DataFrame) -> str:
    return "isodow(started) " + (">= 6" if rng.random() < 0.3 else f"= {rng.integers(1, 8)}")


def _lot(rng: Generator, table: pl.DataFrame) -> str:
    return f"lot = '{table['lot'][0]}'"


def _machine(rng: Generator, table: pl.DataFrame) -> str:
    return f"machine = {table['machine'][0]}"


def _conjunction(rng: Generator, table: pl.DataFrame, depth: int) -> str:
    """At most one condition of a family, so that no two are on the same column."""
    families = [
        [_value],
        [_values],
        [_tail, _band],
        [_dates, _hours, _weekday],
        [_sizes],
        [_missing],
    ]
    while True:
        chosen = rng.choice(len(families), depth, replace=False)
        sql = " AND ".join(rng.choice(families[i])(rng, table) for i in chosen)
        if _rows(table, sql) >= MIN_CONJUNCTION_ROWS:
            return sql


_pair = partial(_conjunction, depth=2)
_triple = partial(_conjunction, depth=3)


def sizeable_condition(rng: Generator, table: pl.DataFrame, turn: int) -> str:
    """One condition and two by turns, that hold a `SIZEABLE` share of the rows."""
    while True:
        sql = _conjunction(rng, table, 1 + turn % 2)
        if SIZEABLE[0] <= _rows(table, sql) / table.height <= SIZEABLE[1]:
            return sql


def _rows(table: pl.DataFrame, sql: str) -> int:
    return int(select(table, [sql])[0].sum())


def _detectable_rate(rng: Generator, rows: int, base: float) -> float:
    """A moderate lift, raised where the segment is too small for that to show.

    The standard error of arcsin √rate is 1 / (2 √rows), whatever the rate.
    """
    angle = np.arcsin(np.sqrt(base)) + rng.uniform(*STANDARD_ERRORS) / (2 * np.sqrt(rows))
    return max(base * rng.uniform(*LIFTS), np.sin(min(angle, np.pi / 2)) ** 2)


def _segments(*conditions: Condition) -> Scenario:
    def draw(rng: Generator, table: pl.DataFrame, base: float) -> dict[str, float]:
        drawn = _apart(rng, table, conditions)
        return {sql: _detectable_rate(rng, _rows(table, sql), base) for sql in drawn}

    return draw


def _apart(rng: Generator, table: pl.DataFrame, conditions: tuple[Condition, ...]) -> list[str]:
    """Draw until no segment is half inside another, which would leave the right answer unclear."""
    while True:
        drawn = [condition(rng, table) for condition in conditions]
        pairs = combinations(select(table, drawn), 2)
        if all(containment(first, second) < 0.5 for first, second in pairs):
            return drawn


def _mild_and_severe(rng: Generator, table: pl.DataFrame, base: float) -> dict[str, float]:
    cut = table["temperature"].quantile(rng.uniform(0.7, 0.8))
    return {
        f"temperature > {cut}": base * rng.uniform(1.4, 1.6),
        f"region = '{table['region'][0]}' AND product = '{table['product'][0]}'": rng.uniform(
            0.4, 0.6
        ),
    }


KINDS: dict[str, Scenario] = {
    "a value": _segments(_value),
    "a few values": _segments(_values),
    "one-sided number range": _segments(_tail),
    "two-sided number range": _segments(_band),
    "date range": _segments(_dates),
    "ordered-category range": _segments(_sizes),
    "is missing": _segments(_missing),
    "hour": _segments(_hours),
    "weekday": _segments(_weekday),
    "one of 2,000 text values": _segments(_lot),
    "one of 2,000 integer codes": _segments(_machine),
    "two mixed conditions": _segments(_pair),
    "three mixed conditions": _segments(_triple),
    "three segments": _segments(_value, _pair, _triple),
    "large and mild, small and severe": _mild_and_severe,
}
