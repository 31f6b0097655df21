"""Speed and memory of the segment search at depth 3, beside the peers."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from benchmarks import judge
from benchmarks.harness import METHOD, Contender, Measurement, cost, measure
from benchmarks.markdown import section
from benchmarks.real_tables import narrow_flights
from benchmarks.synthetic_tables import numeric_table, string_table

ROWS = 1_000_000
SEED = 0

TRUERATE = Contender("truerate", "truerate_segments", warm_up=True)
# erroranalysis pins pandas 1, whose strings are Python objects, which are slower to read.
TRUERATE_ON_OBJECTS = replace(TRUERATE, name="truerate, object strings", object_strings=True)
ERRORANALYSIS = Contender(
    "erroranalysis 0.5.5", "erroranalysis_tree", ("erroranalysis==0.5.5", "shap")
)
PYSUBGROUP = Contender("pysubgroup 0.9.0", "pysubgroup_dfs", ("pysubgroup==0.9.0",))


def run() -> Iterator[str]:
    strings = string_table(ROWS, 20, SEED)
    reference = measure(TRUERATE, strings.table)
    yield section(
        "Beside the peers",
        METHOD,
        [
            *_race(
                "1M × 20 strings",
                strings.table,
                strings.conditions,
                [TRUERATE_ON_OBJECTS, ERRORANALYSIS],
                reference,
            ),
            *_race(
                "100,000 × 20 strings",
                strings.table.head(100_000),
                strings.conditions,
                [PYSUBGROUP],
            ),
            *_race("flights, 336,776 × 8", narrow_flights(), [], [ERRORANALYSIS, PYSUBGROUP]),
        ],
    )

    rows = []
    for name, make, columns in [("strings", string_table, 200), ("numbers", numeric_table, 20)]:
        planted = make(ROWS, columns, SEED)
        result = measure(TRUERATE, planted.table)
        rows.append(
            {
                "Table": f"1M × {columns} {name}",
                **cost(result, reference),
                "Planted found": _found(planted.table, planted.conditions, result),
            }
        )
    yield section("Other shapes", "truerate alone, relative to its time on 1M × 20 strings.", rows)


def _race(
    name: str,
    table: pl.DataFrame,
    planted: list[str],
    others: list[Contender],
    ours: Measurement | None = None,
) -> Iterator[dict[str, object]]:
    ours = ours or measure(TRUERATE, table)
    for contender in [TRUERATE, *others]:
        result = ours if contender is TRUERATE else measure(contender, table)
        judged = planted and contender.module == TRUERATE.module
        yield {
            "Table": name,
            "Contender": contender.name,
            **cost(result, ours),
            "Planted found": _found(table, planted, result) if judged else "",
        }


def _found(table: pl.DataFrame, planted: list[str], result: Measurement) -> str:
    masks = judge.select(table, planted), judge.select(table, result.summary)
    return f"{judge.count_recovered(*masks)} of {len(planted)}"
