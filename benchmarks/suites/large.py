"""Data that does not fit in memory: time and memory as the rows grow, and the same on Spark."""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import truerate as tr
from benchmarks.local_spark import local_cluster
from benchmarks.markdown import section
from benchmarks.process import TRUERATE, run_process
from benchmarks.synthetic_tables import string_table
from benchmarks.text_files import write_text_files

MILLION = 1_000_000
_SEARCH = """import sys, json, time, polars as pl, truerate as tr
paths = sys.argv[1:]
tr.find_segments(pl.read_parquet(paths[0], n_rows=20_000), "failed")
data = {}
start = time.perf_counter()
result = tr.find_segments(data, "failed")
print(json.dumps([time.perf_counter() - start, [own.sql for own in result.segments]]))"""
_SOURCES = {
    "in memory": "pl.read_parquet(paths)",
    "Parquet files": "paths",
    "lazy frame": "pl.scan_parquet(paths)",
}


def run() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [str(Path(folder, f"part-{seed:03}.parquet")) for seed in range(100)]
        for seed, path in enumerate(paths):
            string_table(MILLION, 20, seed).table.write_parquet(path)
        yield _parquet(paths)
    with tempfile.TemporaryDirectory() as folder:
        yield _text(folder)


def _parquet(paths: list[str]) -> str:
    runs = []
    for source, millions in [
        ("in memory", 10),
        ("in memory", 1),
        *(("Parquet files", own) for own in (10, 30, 100)),
        ("lazy frame", 30),
    ]:
        code = _SEARCH.format(_SOURCES[source])
        process = run_process(sys.executable, "-c", code, *paths[:millions])
        runs.append((source, millions, *json.loads(process.summary), f"{process.megabytes:,.0f}"))
    with local_cluster() as spark:
        tr.find_segments(spark.read.parquet(*paths[:2]).sample(0.02, 0), "failed")
        for millions in (10, 30):
            start = time.perf_counter()
            found = tr.find_segments(spark.read.parquet(*paths[:millions]), "failed").segments
            runs.append(
                ("Spark", millions, time.perf_counter() - start, [own.sql for own in found], "")
            )
    reference = runs[0][2] / runs[0][1]
    lines = [
        {
            "Source": source,
            "Rows": f"{millions}M",
            "Seconds": f"{seconds:.1f}",
            "Time per row": f"{seconds / millions / reference:.2f}×",
            "Peak memory, MB": memory,
            "Segments": len(found),
        }
        for source, millions, seconds, found, memory in runs
    ]
    note = (
        "20 text columns at depth 3, with three planted segments, in files of 1M rows. Time per row"
        " is relative to the search of 10M rows that are already in memory. Memory is the whole"
        " process's. Spark has two executors of one core each, on the same two cores."
    )
    return section("Segments in Parquet", note, lines)


def _text(folder: str) -> str:
    lines = []
    for millions in (1, 10):
        files = write_text_files(folder, millions * MILLION)
        for kind, path, failure in zip(
            ("CSV", "access log"), files, ("n3 < 100", "status = 500"), strict=True
        ):
            process = run_process(*TRUERATE, "segments", path, "--failure", failure)
            lines.append(
                {
                    "File": kind,
                    "Rows": f"{millions}M",
                    "Size, MB": f"{path.stat().st_size / 1e6:,.0f}",
                    "Seconds": f"{process.seconds:.1f}",
                    "Peak memory, MB": f"{process.megabytes:,.0f}",
                }
            )
    note = "The whole command `truerate segments`, on the files of [Reading files](#reading-files)."
    return section("Segments in text files", note, sorted(lines, key=lambda own: own["File"]))
