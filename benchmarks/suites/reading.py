"""Reading and typing a clean CSV and an access log, beside polars' own reader."""

import tempfile
import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import truerate as tr
from benchmarks.markdown import section
from benchmarks.synthetic_tables import labels

ROWS = 1_000_000


def run() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        table, log = Path(folder, "table.csv"), Path(folder, "access.log")
        _write(table, log)
        jobs = {
            "polars.read_csv, which leaves the times as text": partial(pl.read_csv, table),
            "tr.read, the CSV": partial(tr.read, table),
            "tr.read, the access log": partial(tr.read, log),
        }
        seconds = {name: min(timeit.repeat(job, number=1, repeat=4)) for name, job in jobs.items()}
    reference = next(iter(seconds.values()))
    lines = [
        {"Reader": name, "Seconds": f"{own:.2f}", "Relative time": f"{own / reference:.1f}×"}
        for name, own in seconds.items()
    ]
    note = (
        f"{ROWS:,} rows of 10 text columns, 9 of numbers and one of timestamps; and as many lines"
        " in the combined log format. The best of four."
    )
    yield section("Reading files", note, lines)


def _write(table: Path, log: Path) -> None:
    rng = np.random.default_rng(0)
    times = pl.Series(np.datetime64("2024-01-01", "ms") + 1000 * rng.integers(10**7, size=ROWS))
    frame = pl.DataFrame(
        {f"s{index}": labels(rng, ROWS, "value", 12) for index in range(10)}
        | {f"x{index}": rng.normal(size=ROWS).round(3) for index in range(5)}
        | {f"n{index}": rng.integers(5000, size=ROWS) for index in range(4)}
        | {"at": times.sort()}
    )
    frame.write_csv(table, datetime_format="%Y-%m-%d %H:%M:%S")
    line = pl.format(
        '10.0.{}.{} - - [{}] "GET /api/{}?id={} HTTP/1.1" {} {} "-" "Mozilla/5.0 (X11; Linux) {}"',
        pl.col("n0") % 250,
        pl.col("n1") % 250,
        pl.col("at").dt.strftime("%d/%b/%Y:%H:%M:%S +0100"),
        "s0",
        "n2",
        pl.when(pl.col("n3") < 100).then(500).otherwise(200),
        "n1",
        "s1",
    )
    log.write_text("\n".join(frame.select(line).to_series()))
