"""One suite over memory, batches and Spark: the answers do not depend on where the rows are."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from helpers import assert_same, chances, labels, mixed_table, small_batches

import truerate as tr

ROWS = 12_000
BAD = "region = 'r1' AND heat > 62"


@cache
def table():
    rng = np.random.default_rng(0)
    rows = mixed_table(ROWS, 0).drop("size", "machine")
    rows = rows.with_columns(pl.col("at").dt.cast_time_unit("us"))
    weak = chances(rows, 0, {BAD: 1})
    y = rng.random(ROWS) < 0.3
    p = 1 / (1 + np.exp(-(np.where(y, 1.5, -1.5) * (1 - weak) + rng.normal(size=ROWS))))
    # One value that is rare, and one that only the last rows have.
    odd = np.where(
        np.arange(ROWS) >= ROWS - 25, "late", np.where(np.arange(ROWS) % 997 == 0, "rare", "usual")
    )
    return rows.with_columns(
        odd=odd,
        failed=(rng.random(ROWS) < 0.03 + 0.3 * weak) | (odd != "usual"),
        tries=rng.integers(1, 4, ROWS),
        cases=20,
        id=np.arange(ROWS) * 7,
        y=y,
        p=p,
        reviewed=pl.when(pl.Series(rng.random(ROWS) < 0.05 + 0.2 * (p > 0.8))).then(pl.Series(y)),
        cost=rng.lognormal(weak),
        guess=rng.normal(1.6, 0.1, ROWS),
        code=pl.when(pl.Series(rng.random(ROWS) < weak / 2))
        .then(pl.lit("c0"))
        .otherwise(labels(rng, ROWS, 5, "c")),
        user=pl.when(pl.Series(rng.random(ROWS) < 0.9)).then(labels(rng, ROWS, 900, "u")),
        minute=np.arange(ROWS) // 20,
    ).with_columns(
        broke=pl.col("failed") | ((pl.col("region") == "r2") & (pl.col("minute") >= 400))
    )


FEW = {"columns": ["region", "heat"], "depth": 2}
KNOWN = table().head(2000)
JOBS = {
    "segments": lambda d: tr.find_segments(
        d, "failed", columns=["region", "heat", "odd", "at", "lot", "damp"]
    ),
    "totals and units": lambda d: tr.find_segments(
        d, "failed", count="tries", unit="user", where="odd = 'usual'", **FEW
    ),
    "lots": lambda d: tr.find_segments(d, "least(floor(cost), 4 * tries)", count="cases", **FEW),
    "matched": lambda d: tr.estimate_share(
        d, KNOWN.select("id", "p", known="y"), "known", score="p"
    ),
    "drivers": lambda d: tr.find_drivers(d, "failed", columns=["region", "heat"], depth=2, top=2),
    "mean": lambda d: tr.find_segments(d, mean="cost", **FEW),
    "mix": lambda d: tr.find_segments(d, mix=["code", "cost"], top=1, **FEW),
    "exposure": lambda d: tr.find_segments(d, "floor(cost)", exposure="tries", **FEW),
    "expected": lambda d: tr.find_segments(d, "failed", expected="p / 10", **FEW),
    "exposures": lambda d: tr.group_rates(d, "floor(cost)", "region", exposure="tries"),
    "forecasts": lambda d: tr.group_rates(d, mean="cost", expected="guess", by="region"),
    "auc": lambda d: tr.find_weak_spots(d, "y", score="p", **FEW),
    "f1": lambda d: tr.find_weak_spots(d, "y", "p > 0.5", metric="f1", **FEW),
    "std": lambda d: tr.find_weak_spots(d, "cost", "guess", metric="std", **FEW),
    "rates": lambda d: tr.group_rates(d, "failed", by=["region", "odd"], unit="user"),
    "adjusted": lambda d: tr.group_rates(d, "failed", by="region", adjust_for=["heat", "odd"]),
    "mixes": lambda d: tr.group_rates(d, mix="code", by="region"),
    "flags": lambda d: tr.group_rates(d, "p > 0.5", by="region", labelled=KNOWN, truth="y"),
    "metrics": lambda d: tr.group_metrics(d, "y", score="p", by="region", unit="user"),
    "errors": lambda d: tr.group_metrics(d, "cost", "guess", by="product", metrics=["bias", "std"]),
    "shares": lambda d: tr.estimate_share(d, KNOWN, "y", score="p", by="region", method="em"),
    "reviews": lambda d: tr.estimate_share(d, truth="reviewed", score="p", by="region"),
    "drift": lambda d: tr.find_drift(
        table().filter(pl.col("heat") < 70), d, columns=["heat", "odd"]
    ),
    "changes": lambda d: tr.find_changes(d, "broke", time="minute", **FEW),
    "changes from a reference": lambda d: tr.find_changes(
        d, "broke", reference=table().head(6000), time="minute", where="tries > 1", **FEW
    ),
    "columns": tr.describe_columns,
}


@cache
def expected(job):
    return JOBS[job](table()).to_dict()


def shuffled():
    return table().sample(fraction=1, shuffle=True, seed=1)


def written(frame, folder, kind, cuts):
    for number, rows in enumerate(np.split(np.arange(ROWS), cuts)):
        getattr(frame[rows], f"write_{kind}")(folder / f"part-{number}.{kind}")
    return folder


@pytest.fixture(
    scope="module",
    params=[
        "shuffled",
        "parquet",
        "csv",
        "ndjson",
        "lazy",
        pytest.param("spark", marks=[pytest.mark.spark, pytest.mark.xdist_group("spark")]),
    ],
)
def data(request, tmp_path_factory):
    kind, folder = request.param, tmp_path_factory.mktemp("parts")
    with small_batches(rows=3000, characters=300_000):
        if kind == "shuffled":
            yield shuffled().to_pandas()
        elif kind == "lazy":
            yield table().sort("y", "region").lazy()
        elif kind == "spark":
            written(table().sort("heat"), folder, "parquet", [7000])
            yield request.getfixturevalue("spark").read.parquet(str(folder))
        else:
            files = tr.scan(
                written(shuffled() if kind == "csv" else table(), folder, kind, [900, 901, 7000])
            )
            # Text is then parsed once for all the jobs.
            files.collect()
            yield files


@pytest.mark.parametrize("job", JOBS)
def test_the_answer_is_that_of_the_table_in_memory(data, job):
    assert_same(JOBS[job](data).to_dict(), expected(job))


def test_the_answers_that_are_compared_hold_what_was_planted():
    found = [segment["sql"] for segment in expected("segments")["segments"]]
    assert any("'rare'" in sql for sql in found)
    assert any("'late'" in sql for sql in found)
    for job in (
        "segments",
        "totals and units",
        "mean",
        "mix",
        "exposure",
        "expected",
        "auc",
        "f1",
        "std",
    ):
        assert any("'r1'" in segment["sql"] for segment in expected(job)["segments"]), job
    for job in ("changes", "changes from a reference"):
        assert expected(job)["segments"][0]["description"] == "region = r2", job
    assert expected("drift")["drifted"]


def test_a_mask_covers_every_row(data):
    assert tr.find_segments(table(), "failed", **FEW).segments[0].mask(data).shape == (ROWS,)
