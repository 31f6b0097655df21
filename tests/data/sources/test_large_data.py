"""What only matters when the data is larger than memory."""

import gzip
import os
import signal
import subprocess
import sys

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest
from helpers import assert_exact, labels, mixed_table, planted, small_batches
from sklearn.metrics import roc_auc_score

import truerate as tr
from truerate.features import sketch, summaries

GOOD = pl.DataFrame({"host": ["a", "b"] * 500, "status": [200, 500] * 500})


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-10])


def damaged_pages(path):
    content = path.read_bytes()
    path.write_bytes(content[:4] + bytes(60) + content[64:])


@pytest.mark.parametrize(
    ("kind", "spoil", "message"),
    [
        ("parquet", cut_short, "cannot read"),
        ("parquet", damaged_pages, "cannot read"),
        ("parquet", lambda path: GOOD.drop("host").write_parquet(path), "different columns: host"),
        ("parquet", lambda path: GOOD.cast(pl.String).write_parquet(path), '"status" is String'),
        ("parquet", lambda path: (path.unlink(), path.symlink_to("gone")), "No such file"),
        (
            "csv",
            lambda path: path.write_bytes(gzip.compress(path.read_bytes())[:-9]),
            "cannot read",
        ),
        ("csv", lambda path: path.write_bytes(path.read_bytes()[:-5]), "line 1,001 has 1 values"),
        ("csv", lambda path: path.write_bytes(b""), "is empty"),
        ("csv", lambda path: GOOD.rename({"host": "site"}).write_csv(path), "different columns"),
        ("ndjson", cut_short, "cut short"),
    ],
)
def test_one_bad_file_among_many_is_named(kind, spoil, message, tmp_path):
    for name in ("first", "second", "third"):
        getattr(GOOD, f"write_{kind}")(tmp_path / f"{name}.{kind}")
    spoil(tmp_path / f"second.{kind}")
    with (
        small_batches(rows=700, characters=4000),
        pytest.raises(tr.InputError, match=message) as caught,
    ):
        tr.find_segments(tmp_path, "status >= 500")
    assert f"second.{kind}" in str(caught.value)


def test_types_widen_across_files(tmp_path):
    pl.DataFrame({"x": [1], "y": [None]}).write_parquet(tmp_path / "a.parquet")
    pl.DataFrame({"Y": ["s"], "x": [0.5]}).write_parquet(tmp_path / "b.parquet")
    assert tr.read(tmp_path).rows() == [(1.0, None), (0.5, "s")]


def test_parquet_keeps_ranks_and_odd_zones(tmp_path):
    import pandas as pd

    ranked = pd.Categorical(["low", "high"], ["low", "high"], ordered=True)
    frame = pd.DataFrame({"size": ranked, "at": pd.to_datetime(["2024-03-01T10:00+05:30"] * 2)})
    frame.to_parquet(path := tmp_path / "table.parquet")
    assert pq.read_schema(path).field("at").type.tz == "+05:30"
    table = tr.read(path)
    assert (table["size"].dtype, table["at"][0].hour) == (pl.Enum(["low", "high"]), 10)


@pytest.mark.parametrize("segments", [1, 6])
def test_the_data_is_read_a_few_times_and_only_in_the_columns_needed(segments):
    rates = {f"product = 'p{number}' AND region = 'r{number}'": 0.6 for number in range(segments)}
    table, read = planted(mixed_table(20_000, 0), 0.02, rates), {"region": 0, "heat": 0}

    def watched(name):
        def count(series):
            read[name] += len(series)
            return series

        return pl.col(name).map_batches(count, table[name].dtype, is_elementwise=True)

    query = table.lazy().with_columns(map(watched, read))
    with small_batches(rows=4000, characters=0):
        assert (
            len(tr.find_segments(query, "failed", columns=["region", "product"]).segments)
            == segments
        )
    assert read["heat"] == 0
    assert read["region"] <= 4 * table.height


def test_data_that_changes_between_passes_is_refused():
    rng = np.random.default_rng(0)
    changing = pl.col("status").map_batches(
        lambda batch: pl.Series(rng.random(len(batch)) < 0.5), pl.Boolean, is_elementwise=True
    )
    with small_batches(rows=300, characters=0), pytest.raises(tr.InputError, match="changed"):
        tr.find_segments(GOOD.lazy().with_columns(changing), "status")


def test_counts_past_32_bits_are_exact():
    table = GOOD.with_columns(
        n=10**7 + 1, failed=pl.when(host="b").then(10**7).otherwise(5 * 10**5)
    )
    with small_batches(rows=300, characters=0):
        result = tr.find_segments(table.drop("status").lazy(), "failed", count="n")
    (found,) = [*result.giveaways, *result.segments]
    assert (result.rows, found.rows, found.failures) == (10**10 + 1000, 5 * 10**9 + 500, 5 * 10**9)


def test_a_common_value_among_too_many_is_found_wherever_it_lies(monkeypatch):
    monkeypatch.setattr(summaries, "MAX_LABELS", 500)
    rng = np.random.default_rng(0)
    clients = pl.concat(
        [labels(rng, 8000, 6000), pl.Series(["steady"] * 900 + [None] * 100 + ["noisy"] * 90)]
    )
    table = planted(
        pl.DataFrame({"client": clients}), 0.2, {"client = 'noisy'": 0.9, "client = 'steady'": 0}
    )
    results = [tr.find_segments(table, "failed")]
    with small_batches(rows=700, characters=0):
        results += [tr.find_segments(frame.lazy(), "failed") for frame in (table, table.reverse())]
    assert results[0].segments[0].description == "client = noisy"
    assert results[0].to_dict() == results[1].to_dict() == results[2].to_dict()
    assert_exact(table, results[0], table["failed"].to_numpy())


@pytest.mark.parametrize("kind", ["normal", "rounded", "whole", "counter", "tiny and huge"])
def test_a_sketch_is_the_same_however_the_rows_are_split(kind, monkeypatch):
    monkeypatch.setattr(sketch, "MAX_CELLS", 256)
    rng = np.random.default_rng(0)
    numbers = {
        "normal": rng.normal(size=9000),
        "rounded": rng.normal(0, 20, 9000).round() + 0.5,
        "whole": rng.integers(20_000, size=9000) * 1.0,
        "counter": np.arange(9000.0),
        "tiny and huge": np.r_[np.exp(rng.normal(0, 100, 9000)), 0.0, -0.0, np.inf],
    }[kind]
    whole = sketch.Sketch.of(numbers)
    first, *others = map(sketch.Sketch.of, np.split(rng.permutation(numbers), [1, 200, 5000]))
    added = sum(others, first)
    assert 64 < len(whole.values) <= 256
    assert np.array_equal([added.values, added.rows], [whole.values, whole.rows])
    assert np.array_equal(
        np.bincount(np.searchsorted(whole.values, numbers, "right") - 1), whole.rows
    )
    if whole.whole:
        assert added.repeats == whole.repeats == (kind == "whole")


@pytest.mark.parametrize("sharpness", [1, 12], ids=["ordinary", "saturated"])
def test_auc_from_the_histogram_is_within_a_ten_thousandth(sharpness):
    rng = np.random.default_rng(0)
    y, group = rng.random(150_000) < 0.3, rng.integers(5, size=150_000)
    p = 1 / (1 + np.exp(-sharpness * (y + rng.normal(size=len(y))).clip(-3, 3)))
    with small_batches(rows=40_000, characters=0):
        table = pl.LazyFrame({"y": y, "p": p, "g": group})
        groups = tr.group_metrics(table, "y", score="p", by="g", metrics="auc").groups
    exact = [roc_auc_score(y[group == label], p[group == label]) for label in range(5)]
    assert [found.auc.value for found in groups] == pytest.approx(exact, abs=1e-4)


_INTERRUPTED = """
import sys
from truerate.cli import main
from truerate.counting.source import Source
from truerate.data import source as data
data.BATCH_ROWS, count = 300, Source.count
def endless(self, requests):
    print("counting", flush=True)
    while True:
        count(self, requests)
Source.count = endless
main()
"""


@pytest.mark.skipif(os.name == "nt", reason="signals")
def test_ctrl_c_stops_the_command_and_leaves_no_files(tmp_path):
    GOOD.write_csv(path := tmp_path / "table.csv")
    (scratch := tmp_path / "scratch").mkdir()
    with subprocess.Popen(
        [sys.executable, "-c", _INTERRUPTED, "segments", path, "--failure", "status = 500"],
        env=os.environ | {"TMPDIR": str(scratch)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == b"counting\n"
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate(timeout=120)
    assert (process.returncode, output, list(scratch.iterdir())) == (130, b"", [])
    assert b"Traceback" not in errors
