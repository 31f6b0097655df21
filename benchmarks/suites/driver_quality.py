"""Recovery, false alarms, power and held-out accuracy of `find_drivers`."""

from collections.abc import Iterator

import numpy as np
import polars as pl
import polars.selectors as cs
from scipy import stats
from sklearn.metrics import log_loss

import truerate as tr
from benchmarks import judge, real_tables
from benchmarks.cause_tables import CAUSES, causes_table, slope_table
from benchmarks.harness import Contender, measure
from benchmarks.markdown import section, share

ALPHA = 0.05
FIRST_SEED = 1000
"""Beyond the seeds of the tests."""
HELD_OUT, SPLITS, MOST_ROWS = 0.4, 3, 60_000
TIMES = ("time_hour", "arrival_date")
"""Text that sorts by time. truerate parses it, and the peers get its rank."""

PEERS = Contender(
    "LightGBM, imodels and interpret",
    "driver_peers",
    ("lightgbm==4.7.0", "imodels==3.0.4", "interpret-core==0.7.8", "six", "scikit-learn==1.9.*"),
)


def run() -> Iterator[str]:
    yield three_causes()
    yield noise()
    yield slopes()
    yield held_out_gains()


def three_causes(tables: int = 50) -> str:
    rows = []
    for combine in ("multiply", "by itself"):
        exact = complete = 0
        for seed in _seeds(tables):
            table = causes_table(100_000, combine, seed)
            drivers = tr.find_drivers(table, "failed").drivers
            found = judge.select(table, [driver.sql for driver in drivers if driver.sql])
            has_all = judge.count_recovered(judge.select(table, list(CAUSES)), found) == len(CAUSES)
            complete += has_all
            exact += has_all and len(drivers) == len(CAUSES)
        rows.append(
            {
                "Causes": {"by itself": "each fails rows by itself"}.get(combine, combine),
                "All three found": share(complete, tables),
                "And no other line": share(exact, tables),
            }
        )
    note = (
        "100,000 rows that fail at 3%. A host triples the rate, a route triples it above a "
        "temperature, and a region doubles it. A line is a cause if their Jaccard index is "
        f"at least {judge.MIN_JACCARD}."
    )
    return section("Three causes", note, rows)


def noise(tables: int = 200) -> str:
    def skewed_mean(seed: int) -> tr.Drivers:
        values = np.random.default_rng([seed, 1]).lognormal(0, 1.5, 2000)
        return tr.find_drivers(causes_table(2000, "none", seed).drop("failed"), mean=values)

    searches = {
        "2,000 × 10 numbers": lambda seed: tr.find_drivers(
            slope_table(2000, 0, seed).drop("y"), "failed"
        ),
        "20,000 × 7, text and numbers": lambda seed: tr.find_drivers(
            causes_table(20_000, "none", seed), "failed"
        ),
        "2,000 × 7, a log-normal mean": skewed_mean,
    }
    rows = [
        {
            "Table": name,
            "With a driver": share(sum(search(seed).alarming for seed in _seeds(tables)), tables),
        }
        for name, search in searches.items()
    ]
    return section("Drivers in noise", "No column has to do with the outcome.", rows)


def slopes(tables: int = 100) -> str:
    rows = []
    for outcome, argument, other in [("failed", "failure", "y"), ("y", "mean", "failed")]:
        for slope in (0.15, 0.22):
            ours = theirs = 0
            for seed in _seeds(tables):
                table = slope_table(2000, slope, seed).drop(other)
                test = stats.pearsonr(table["x0"], table[outcome].cast(float))
                theirs += test.pvalue < ALPHA / (table.width - 1)
                drivers = tr.find_drivers(table, **{argument: outcome}).drivers
                ours += [driver.kind for driver in drivers if "x0" in driver.columns] == ["curve"]
            rows.append(
                {
                    "Outcome": argument,
                    "Slope": slope,
                    "t-test": share(theirs, tables),
                    "As one curve": share(ours, tables),
                    "Ratio": f"{ours / theirs:.0%}",
                }
            )
    note = (
        "2,000 rows and ten normal columns, one of which moves the log-odds by the slope, or the "
        "mean by 0.4 times as many standard deviations. The t-test has Bonferroni's correction."
    )
    return section("A weak slope", note, rows)


def held_out_gains() -> str:
    rows, shares = [], []
    for name in real_tables.OUTCOMES:
        table = real_tables.with_outcome(name)
        if table.height > MOST_ROWS:
            table = table.sample(MOST_ROWS, seed=0)
        gains, drivers = _gains(table)
        boosting = gains.pop("LightGBM")
        over_all = {f"truerate, {SPLITS} splits": sum(gains["truerate"]) / sum(boosting)}
        shares.append(over_all | {model: gain[0] / boosting[0] for model, gain in gains.items()})
        rows.append({"Table": name, "Rows": f"{table.height:,}", "Drivers": drivers})
    shares.append(pl.DataFrame(shares).mean().row(0, named=True))
    rows.append({"Table": "mean", "Rows": "", "Drivers": ""})
    for row, figures in zip(rows, shares, strict=True):
        row |= {model: f"{figure:.0%}" for model, figure in figures.items()}
    note = (
        f"The gain in log loss over a constant, on {HELD_OUT:.0%} of the rows held out, as a share "
        "of that of LightGBM with 200 trees of 8 leaves at a rate of 0.03. The last four columns "
        "are of the first split. The peers' effort is modest, and more would help them: RuleFit "
        "takes up to 30 terms from 30 trees without cross-validation, FIGS has 12 splits, and the "
        "explainable boosting machine (EBM) has 2 bags, 5 pairs and at most 300 rounds. RuleFit "
        "and FIGS see a column's 20 commonest values and get Platt's scaling; the EBM sees 100. "
        "The flights are a sample."
    )
    return section("Held-out accuracy", note, rows)


def _gains(table: pl.DataFrame) -> tuple[dict[str, list[float]], str]:
    """Each model's gain on each split that it was fitted on, and the numbers of drivers."""
    splits = [np.random.default_rng(seed).random(table.height) < HELD_OUT for seed in range(SPLITS)]
    results = [tr.find_drivers(table.filter(~held_out), "failed") for held_out in splits]
    chances = {
        "truerate": [
            result.predict(table.filter(held_out))
            for result, held_out in zip(results, splits, strict=True)
        ]
    }
    for_peers = table.with_columns(
        cs.by_name(TIMES, require_all=False).rank("dense"),
        **{f"held_out_{at}": held_out for at, held_out in enumerate(splits)},
    )
    chances |= measure(PEERS, for_peers).summary
    failed = table["failed"].to_numpy()

    def gain(chance: np.ndarray, held_out: np.ndarray) -> float:
        constant = np.full(len(chance), failed[~held_out].mean())
        return log_loss(failed[held_out], constant) - log_loss(failed[held_out], chance)

    gains = {model: list(map(gain, by_split, splits)) for model, by_split in chances.items()}
    return gains, ", ".join(str(len(result.drivers)) for result in results)


def _seeds(tables: int) -> range:
    return range(FIRST_SEED, FIRST_SEED + tables)
