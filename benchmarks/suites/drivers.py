"""Speed and memory of `find_drivers`, beside the segment search and boosting with SHAP values."""

from collections.abc import Iterator

from benchmarks.harness import METHOD, Contender, cost, measure
from benchmarks.markdown import section
from benchmarks.synthetic_tables import numeric_table, string_table

COLUMNS, SEED = 20, 0
SAMPLE = 10_000
"""SHAP values are slow, so users often take them on a sample."""

DRIVERS = Contender("find_drivers", "truerate_drivers", warm_up=True)
SEGMENTS = Contender("find_segments", "truerate_segments", warm_up=True)


def run(rows: int = 1_000_000) -> Iterator[str]:
    boosting = [
        Contender(
            f"LightGBM 4.7.0, SHAP values of {explained:,} rows",
            "lightgbm_shap",
            ("lightgbm==4.7.0",),
            options={"explained": explained},
        )
        for explained in (rows, SAMPLE)
    ]
    lines = []
    for name, make in [("strings", string_table), ("numbers", numeric_table)]:
        table = make(rows, COLUMNS, SEED).table
        ours = measure(DRIVERS, table)
        lines += [
            {
                "Table": f"{rows:,} × {COLUMNS} {name}",
                "Contender": contender.name,
                **cost(ours if contender is DRIVERS else measure(contender, table), ours),
                "Drivers": ours.summary if contender is DRIVERS else "",
            }
            for contender in (DRIVERS, SEGMENTS, *boosting)
        ]
    note = "LightGBM has its defaults, 100 trees of 31 leaves. Three conditions are planted."
    yield section("Drivers beside segments and boosting", f"{METHOD} {note}", lines)
