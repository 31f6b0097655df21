"""Workers that are forked after the parent has started polars' threads."""

import json
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

PROGRAM = """
import json, multiprocessing
import polars as pl

table = pl.DataFrame({"host": ["a", "b"] * 200, "failed": [1, 0, 0, 0] * 100})
table = table.cast({"host": pl.Enum(["b", "a"])})
table.group_by("host").len()

def work(job):
    import truerate as tr
    from truerate import models
    try:
        return eval(job)
    except tr.InputError as error:
        return str(error)

PARENT
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(json.dumps(pool.map_async(work, JOBS).get(timeout=100)))
"""


def in_worker(*jobs, parent=""):
    program = PROGRAM.replace("PARENT", parent).replace("JOBS", repr(jobs))
    done = subprocess.run(
        [sys.executable, "-c", program], stdout=subprocess.PIPE, timeout=200, check=True
    )
    return json.loads(done.stdout)


def test_a_worker_gets_the_right_result_after_the_parent_used_truerate():
    search = "tr.find_segments(table, lambda rows: rows['failed'] > 0)"
    found, refused = in_worker(
        f"{search}.to_dict()", "tr.group_rates(table, 'absent')", parent=f"work({search!r})"
    )
    [segment] = found["segments"]
    assert (segment["description"], segment["rows"], segment["failures"]) == ("host = a", 200, 100)
    assert 'no column "absent"' in refused


def test_what_cannot_work_is_refused_though_the_parent_used_only_polars():
    refusals = in_worker(
        "tr.find_segments(table.lazy(), 'failed')",
        "tr.describe_columns(table).to_polars()",
        "models.SmoothedTreeClassifier().fit([[0], [1]], [0, 1])",
    )
    assert ['get_context("spawn")' in message for message in refusals] == [True] * 3
