"""Every public function and command at three sizes, on shapes that nothing was tuned to."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.contenders.truerate_call import CALLS
from benchmarks.harness import METHOD, Contender, Measurement, measure
from benchmarks.markdown import section
from benchmarks.process import TRUERATE, run_process
from benchmarks.shaped_tables import SHAPES, shaped_table, with_model
from benchmarks.suites import estimators, models, segments, shares

SMALL, LARGE, HUGE = SIZES = (1000, 1_000_000, 10_000_000)
PPI = Contender("ppi-python 0.2.3", "ppi_label_shift", ("ppi-python==0.2.3",))
FEW_DRAWS = {"n_trees": 20, "n_burn": 10, "n_draws": 10}


@dataclass(frozen=True)
class Job:
    name: str
    shape: str
    ours: Contender
    peer: Contender | None = None
    table: Callable[[pl.DataFrame], pl.DataFrame] = with_model
    sizes: tuple[int, ...] = SIZES
    peer_rows: int = LARGE
    """The most that the peer is run on."""
    peer_table: Callable[[pl.DataFrame], pl.DataFrame] | None = None


def _same(table: pl.DataFrame) -> pl.DataFrame:
    return table


def _grouped(table: pl.DataFrame) -> pl.DataFrame:
    return with_model(table).select("y", "y_hat", group="s0")


def _halves(table: pl.DataFrame) -> pl.DataFrame:
    return table.rename({"failed": "current"}).with_columns(
        pl.col("current") | (pl.int_range(pl.len()) % 2 == 0)
    )


def _labelled(table: pl.DataFrame) -> pl.DataFrame:
    return with_model(table).select(
        pl.when(pl.int_range(pl.len()) < 300).then("y"), "y_hat", "p0", "p1"
    )


def _target(table: pl.DataFrame) -> pl.DataFrame:
    return table.rename({"failed": "y"})


def _keys(table: pl.DataFrame) -> pl.DataFrame:
    return _target(table).select("^k.*$", "y")


def _number(table: pl.DataFrame) -> pl.DataFrame:
    noise = np.random.default_rng(9).normal(size=table.height)
    return table.drop("failed").with_columns(
        y=table["failed"] * 3.0 + noise, new=pl.int_range(pl.len()) < 10
    )


def _call(name: str, shape: str, **more: object) -> Job:
    return Job(
        name,
        shape,
        Contender("truerate", "truerate_call", warm_up=True, options={"call": name}),
        **more,
    )


_OTHER_SHAPES = ("rare failures", "skewed", "many-valued", "object columns", "numeric")
JOBS = [
    *(
        Job(
            "find_segments",
            shape,
            segments.TRUERATE,
            segments.ERRORANALYSIS,
            _same,
            SIZES[: 2 if shape == "wide" else 3],
        )
        for shape in SHAPES
    ),
    _call("find_weak_spots", "many-valued", peer=segments.ERRORANALYSIS, peer_table=_same),
    Job("group_metrics", "skewed", models.METRICS, models.FAIRLEARN, _grouped),
    Job("find_drift", "skewed", models.DRIFT, models.EVIDENTLY, _halves),
    Job("estimate_share", "skewed", shares.TRUERATE, PPI, _labelled, peer_rows=HUGE),
    Job("adjust_posteriors", "rare failures", *shares.FROM_SCORES[:2], _labelled, peer_rows=HUGE),
    Job("SmoothedTreeClassifier", "numeric", estimators.TREE, estimators.SKLEARN_TREE, _target),
    Job(
        "SmoothedTargetEncoder",
        "many-valued",
        estimators.ENCODER,
        estimators.SKLEARN_ENCODER,
        _keys,
    ),
    Job(
        "BartRegressor",
        "numeric",
        replace(estimators.BART, options=FEW_DRAWS | {"n_chains": 1}),
        replace(estimators.BARTZ, options=FEW_DRAWS),
        _number,
    ),
    *(
        _call(name, _OTHER_SHAPES[place % len(_OTHER_SHAPES)])
        for place, name in enumerate(CALLS)
        if name != "find_weak_spots"
    ),
]
MODEL = ("--truth", "y", "--prediction", "y_hat")
COMMANDS = {
    "segments": ("--failure", "y != y_hat"),
    "rates": ("--failure", "y", "--by", "s0"),
    "weak-spots": MODEL,
    "metrics": (*MODEL, "--score", "p1", "--by", "s0"),
    "share": (*MODEL, "--labelled", "{labelled}", "--by", "s0"),
    "drift": ("{labelled}",),
    "tree": ("--target", "y"),
    "columns": (),
}


def run() -> Iterator[str]:
    note = (
        f"{METHOD} The ratio is the peer's time over truerate's. The slow peers are not run on 10M"
        " rows. The wide table has 60 columns and stops at 1M rows; the others have 12. BART"
        " runs 20 trees for 20 iterations."
    )
    yield section("Functions", note, [_line(job) for job in JOBS])
    yield _commands()


def _line(job: Job) -> dict[str, object]:
    line: dict[str, object] = {
        "Call": job.name,
        "Shape": job.shape,
        "Peer": job.peer.name.split()[0] if job.peer else "",
    }
    for rows in SIZES:
        cell = ""
        if rows in job.sizes:
            table = shaped_table(job.shape, rows)
            ours = measure(
                replace(job.ours, object_strings=job.shape == "object columns"), job.table(table)
            )
            cell = _cell(ours)
            if job.peer and rows <= job.peer_rows:
                theirs = measure(job.peer, (job.peer_table or job.table)(table))
                cell += f", **{theirs.seconds / ours.seconds:.1f}×**"
        line[f"{rows:,} rows"] = cell
    print(line, file=sys.stderr)
    return line


def _cell(result: Measurement) -> str:
    seconds = f"{result.seconds:#.2g} s" if result.seconds < 9.95 else f"{result.seconds:.0f} s"
    return seconds if result.megabytes is None else f"{seconds}, {result.megabytes:,.0f} MB"


def _commands() -> str:
    imports = run_process(sys.executable, "-c", "import polars, numba", repeats=7)
    lines = {name: {"Command": name} for name in COMMANDS}
    with tempfile.TemporaryDirectory() as folder:
        data, labelled = Path(folder, "table.csv"), Path(folder, "labelled.csv")
        with_model(shaped_table("rare failures", 2 * SMALL)).tail(SMALL).write_csv(labelled)
        for rows in SIZES:
            table = with_model(
                shaped_table("rare failures", rows).with_columns(
                    pl.col("failed") | (pl.int_range(rows) % 20 == 0)
                )
            )
            table.drop("p0").with_columns(pl.col("p1").round(4)).write_csv(data)
            for name, flags in COMMANDS.items():
                command = (*TRUERATE, name, data, *(own.format(labelled=labelled) for own in flags))
                result = run_process(*command, repeats=7 if rows == SMALL else 1)
                ratio = f", **{result.seconds / imports.seconds:.1f}×**" * (rows == SMALL)
                lines[name][f"{rows:,} rows"] = _cell(result) + ratio
    demo = run_process(*TRUERATE, "demo", repeats=2)
    note = (
        "The whole process on a CSV of 15 columns, with its peak memory. The ratio is to"
        f' `python -c "import polars, numba"`, which takes {imports.seconds:.2f} s, so less is'
        f" better. `truerate demo`: {_cell(demo)}."
    )
    return section("Commands", note, list(lines.values()))
