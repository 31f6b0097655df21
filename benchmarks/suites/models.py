"""Speed of group metrics and drift beside the peers, and of the search on each measure."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks import judge, model_tables
from benchmarks.harness import METHOD, Contender, cost, measure
from benchmarks.markdown import section, share
from benchmarks.model_inputs import SIX_METRICS
from benchmarks.synthetic_tables import string_table

ROWS = 1_000_000
GROUPS = 1_000
SEED = 0

METRICS = Contender("truerate", "truerate_metrics", warm_up=True, options={"metrics": SIX_METRICS})
EVERY_METRIC = replace(METRICS, name="truerate, every metric", options={"score": "p"})
FAIRLEARN = Contender("fairlearn 0.15.0, no intervals", "fairlearn_frame", ("fairlearn==0.15.0",))

DRIFT = Contender("truerate", "truerate_drift", warm_up=True)
DRIFT_ON_OBJECTS = replace(DRIFT, name="truerate, object strings", object_strings=True)
EVIDENTLY = Contender("evidently 0.7.23", "evidently_drift", ("evidently==0.7.23", "pandas<3"))

SEARCHED = ("accuracy", "recall", "f1", "mcc", "auc", "log_loss", "bias", "mae", "rmse")
WEAK_SEGMENT = "c3 = 'v1' AND c6 = 'v2'"


def run() -> Iterator[str]:
    yield group_metrics()
    yield drift()
    yield weak_spots()


def group_metrics(rows: int = ROWS, groups: int = GROUPS) -> str:
    rng, sizes = np.random.default_rng(SEED), np.full(groups, rows // groups)
    table, _ = model_tables.grouped_table(rng, "auc", sizes, spread=0.2)
    table = table.with_columns(y_hat=(table["p"] > 0.5).cast(int))
    results = {own.name: measure(own, table) for own in (METRICS, FAIRLEARN, EVERY_METRIC)}
    raw = {
        name: np.array([result.summary[metric] for metric in SIX_METRICS], dtype=float)
        for name, result in results.items()
    }
    lines = [
        {
            "Contender": name,
            "Metrics": len(result.summary),
            **cost(result, results[METRICS.name]),
            "Largest difference": f"{np.nanmax(np.abs(raw[name] - raw[FAIRLEARN.name])):.0e}",
        }
        for name, result in results.items()
    ]
    note = (
        f"{table.height:,} rows in {groups:,} groups. truerate also smooths and gives intervals. "
        f"The difference is from fairlearn's raw {', '.join(SIX_METRICS)}. {METHOD}"
    )
    return section("Group metrics", note, lines)


def drift(rows: int = ROWS) -> str:
    table, shifted = model_tables.drift_table(rows, SEED), set(model_tables.SHIFTED)
    results = {own.name: measure(own, table) for own in (DRIFT, DRIFT_ON_OBJECTS, EVIDENTLY)}
    lines = [
        {
            "Contender": name,
            **cost(result, results[DRIFT.name]),
            "Shifted columns found": share(len(shifted & set(result.summary)), len(shifted)),
            "False alarms": len(set(result.summary) - shifted),
        }
        for name, result in results.items()
    ]
    note = (
        f"{rows:,} rows against {rows:,}, with 10 numeric and 10 text columns. truerate also "
        "searches for segments. evidently runs its `DataDriftPreset` on pandas 2, whose strings "
        "are Python objects."
    )
    return section("Drift", note, lines)


def weak_spots(rows: int = ROWS) -> str:
    columns = string_table(rows, 20, SEED).table.drop("failed")
    lines, reference = [], None
    for name in ("rate", *SEARCHED, "mean", "mix"):
        rng = np.random.default_rng([SEED, *name.encode()])
        planted = model_tables.plant_weakness(rng, columns, name, WEAK_SEGMENT)
        contender = Contender(name, "truerate_measure", warm_up=True, options={"measure": name})
        result = measure(contender, planted.table)
        reference = reference or result
        first = judge.recovers(planted.table, WEAK_SEGMENT, result.summary[:1])
        lines.append(
            {
                "Measure": name,
                **cost(result, reference),
                "Planted first": "yes" if first else "no",
                "Segments": len(result.summary),
            }
        )
    note = (
        f"The same {rows:,} × 20 strings at depth 3, with `{WEAK_SEGMENT}` made weak. Times are "
        "relative to the failure-rate search."
    )
    return section("Weak spots", note, lines)
