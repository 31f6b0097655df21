"""Reading and typing a clean CSV and an access log, beside polars' own reader."""

import tempfile
import timeit
from collections.abc import Iterator
from functools import partial

import polars as pl

import truerate as tr
from benchmarks.markdown import section
from benchmarks.text_files import write_text_files

ROWS = 1_000_000


def run() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        table, log = write_text_files(folder, ROWS)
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
