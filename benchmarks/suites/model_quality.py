"""Whether weak spots, smoothed metrics and drift show what is there and nothing else."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

import truerate as tr
from benchmarks import judge, lot_tables, mixed_tables, model_tables
from benchmarks.contenders import truerate_measure
from benchmarks.markdown import section, share
from benchmarks.model_tables import ARGUMENTS, ERRORS, MEASURES, METRICS, WITH_ERRORS
from benchmarks.synthetic_tables import labels

PLANTED_ROWS = 30_000
NOISE_ROWS = (2_000, 5_000, 20_000)
SUPPLIER_EXCESS = 0.03
GROUPS, GROUP_ROWS, GROUP_SPREAD = 300, (3, 40), 0.2
DRIFT_ROWS = ((100, 100), (1_000, 1_000), (10_000, 100))
DRIFT_COLUMNS = {
    "numeric": lambda rng, rows: pl.Series(rng.normal(size=rows)),
    "20-value text": lambda rng, rows: labels(rng, rows, "v", 20),
    "skewed number": lambda rng, rows: pl.Series(rng.lognormal(0, 2, rows)),
    "skewed text": lambda rng, rows: "v" + pl.Series(rng.zipf(1.7, rows)).cast(pl.String),
    "partly missing": lambda rng, rows: pl.Series(
        np.where(rng.random(rows) < 0.2, np.nan, rng.normal(size=rows)), nan_to_null=True
    ),
}


def run() -> Iterator[str]:
    yield recovery()
    yield noise()
    yield lots()
    yield small_groups()
    yield drift()


def recovery(runs: int = 6, measures: Iterable[str] = MEASURES) -> str:
    rows = []
    for measure in measures:
        first = extra = 0
        for seed in range(runs):
            rng = _generator(seed, measure)
            table = mixed_tables.columns(rng, PLANTED_ROWS)
            condition = mixed_tables.sizeable_condition(rng, table, seed)
            table = model_tables.plant_weakness(rng, table, measure, condition).table
            shown = _shown(table, measure)
            first += judge.recovers(table, condition, shown[:1])
            extra += len(shown) - judge.recovers(table, condition, shown)
        rows.append(
            {
                "Measure": measure,
                "Planted first": share(first, runs),
                "Extra segments a table": f"{extra / runs:.2f}",
            }
        )
    low, high = mixed_tables.SIZEABLE
    note = (
        f"{PLANTED_ROWS:,} rows of mixed columns. The weak segment has one or two conditions and "
        f"{low:.0%} to {high:.0%} of the rows. The first segment shown must match it with a "
        f"Jaccard index of {judge.MIN_JACCARD} or more."
    )
    return section("Planted weak segments", note, rows)


def noise(runs: int = 15, measures: Iterable[str] = MEASURES) -> str:
    rows = []
    for measure in measures:
        for errors in ERRORS if measure in WITH_ERRORS else [""]:
            alarms = sum(_shows_noise(measure, errors, seed) for seed in range(runs))
            rows.append({"Measure": measure, "Errors": errors, "Any segment": share(alarms, runs)})
    note = (
        f"Mixed columns that have nothing to do with the outcome, at {min(NOISE_ROWS):,} to "
        f"{max(NOISE_ROWS):,} rows. Student-t errors have 2 degrees of freedom."
    )
    return section("Pure noise", note, rows)


def _shows_noise(measure: str, errors: str, seed: int) -> bool:
    rng, size = _generator(seed, measure + errors), NOISE_ROWS[seed % len(NOISE_ROWS)]
    outcome = model_tables.outcome(rng, measure, np.zeros(size), errors)
    return bool(_shown(mixed_tables.columns(rng, size).hstack(outcome), measure))


def lots(runs: int = 40, measures: Iterable[str] = ("rate", "mean")) -> str:
    unrelated = re.compile(rf"\b({'|'.join(lot_tables.LOT_COLUMNS)})\b")
    rows = []
    for measure in measures:
        for name, unit in [("default", None), ('unit="lot"', "lot")]:
            blamed = found = 0
            for seed in range(runs):
                fair, bad = (lot_tables.lot_table(measure, by, seed) for by in (0, SUPPLIER_EXCESS))
                blamed += any(map(unrelated.search, _shown(fair, measure, unit=unit)))
                shown = _shown(bad, measure, unit=unit)
                found += judge.recovers(bad, lot_tables.BAD_SUPPLIER, shown)
            rows.append(
                {
                    "Measure": measure,
                    "Options": name,
                    "Unrelated column blamed": share(blamed, runs),
                    "Bad supplier found": share(found, runs),
                }
            )
    note = (
        f"{lot_tables.LOTS} lots of {lot_tables.PARTS} parts, whose rates are "
        f"{lot_tables.RATE:.0%} ± {100 * lot_tables.LOT_SPREAD:g} points. A table blames an "
        f"unrelated column if a segment names any of {', '.join(lot_tables.LOT_COLUMNS)}. In its "
        f"twin, one supplier is {100 * SUPPLIER_EXCESS:g} points worse. For `mean`, the number is "
        "normal, with the failures' means and variance."
    )
    return section("Lot-to-lot noise", note, rows)


def small_groups(runs: int = 20, measures: Iterable[str] = (*METRICS, "rate", "mean")) -> str:
    rows = []
    for measure in measures:
        truth, raw, smoothed, low, high = np.hstack([_groups(measure, at) for at in range(runs)])
        defined = ~np.isnan(raw)
        errors = [np.mean((own - truth)[defined] ** 2) for own in (smoothed, raw)]
        rows.append(
            {
                "Measure": measure,
                "Squared error, smoothed / raw": f"{errors[0] / errors[1]:.2f}",
                "Covered": f"{judge.covered(truth, low, high).mean():.1%}",
                "Mean width": f"{np.mean(high - low):.3f}",
            }
        )
    note = (
        f"{runs} tables of {GROUPS} groups with {GROUP_ROWS[0]} to {GROUP_ROWS[1]} rows each. The "
        f"groups' true values vary by {GROUP_SPREAD:g} of a planted segment's effect (standard "
        "deviation). Errors are over the groups that have a raw value, and coverage over all."
    )
    return section("Many small groups", note, rows)


def _groups(measure: str, seed: int) -> np.ndarray:
    """Five rows: the groups' true, raw and smoothed values, and their intervals' ends."""
    rng = _generator(seed, measure)
    sizes = rng.integers(*GROUP_ROWS, GROUPS, endpoint=True)
    table, truth = model_tables.grouped_table(rng, measure, sizes, GROUP_SPREAD)
    if measure in METRICS:
        groups = tr.group_metrics(table, by="group", metrics=measure, **ARGUMENTS[measure]).groups
    else:
        groups = tr.group_rates(table, by="group", **ARGUMENTS[measure]).groups
    rows = []
    for group in groups:
        own = getattr(group, measure) if measure in METRICS else group
        rows.append((truth[group.group["group"]], own.value, own.smoothed, own.low, own.high))
    return np.array(rows, dtype=float).T


def drift(runs: int = 100) -> str:
    rows = []
    for name, kinds in {**{k: [k] for k in DRIFT_COLUMNS}, "all": list(DRIFT_COLUMNS)}.items():
        row = {"Columns": name}
        for sizes in DRIFT_ROWS:
            alarms = sum(_drifts(kinds, sizes, seed) for seed in range(runs))
            row["{:,} / {:,} rows".format(*sizes)] = share(alarms, runs)
        rows.append(row)
    note = "Pairs of tables from one distribution for which `drifted` is true."
    return section("False drift alarms", note, rows)


def _drifts(kinds: list[str], sizes: tuple[int, int], seed: int) -> bool:
    rng = _generator(seed, f"{kinds}{sizes}")
    pair = (pl.DataFrame({kind: DRIFT_COLUMNS[kind](rng, n) for kind in kinds}) for n in sizes)
    return tr.find_drift(*pair).drifted


def _generator(seed: int, case: str) -> np.random.Generator:
    return np.random.default_rng([seed, *case.encode()])


def _shown(table: pl.DataFrame, measure: str, **options) -> list[str]:
    result = truerate_measure.fit(table, measure, **options)
    return [segment.sql for segment in judge.shown(result)]
