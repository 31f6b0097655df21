"""Past a limit the refusal names it, under a cap on memory and time."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CASES = {
    "columns": (
        lambda: ",".join(f"c{n}" for n in range(6000)) + "\n" + "1," * 5999 + "1\n",
        "limit is 5,000",
    ),
    "header": (lambda: "x" * 2_000_000, "over 1,000,000 characters"),
    "line": (lambda: "a,f\n" + "x" * 50_000_000 + ",1\n", "line of over 16,777,216"),
    "nesting": (lambda: '{"f":1}\n' * 900 + '{"a":' * 900 + "1" + "}" * 900, "more than 100 deep"),
    "lists": (lambda: "[" * 200_000 + "]" * 200_000, "more than 100 deep"),
    "late keys": (
        lambda: '{"f":1}\n' * 2000 + "".join(f'{{"k{n}":1}}\n' for n in range(200_000)),
        "ids may",
    ),
    "sparse keys": (lambda: "".join(f"f=1 k{n % 3000}=1\n" for n in range(200_000)), "ids may"),
}
_CAPPED = """
import resource, sys
import polars as pl
import truerate as tr
tr.find_segments(sys.argv[1], "f > 0")
many = pl.select(g=pl.int_range(10_000_001), f=True)
# This cap is on address space, of which the libraries reserve far more than they touch.
used = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (used + 2**32,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (100, 100))
calls = [lambda path=path: tr.find_segments(path, "f") for path in sys.argv[2:]]
calls += [
    lambda: tr.find_segments({"f": [0, 1]}, "f", depth=7),
    lambda: tr.group_rates(many, "f", by="g"),
    lambda: tr.group_rates(many.head(200_000), mix="f", by="g"),
    lambda: tr.group_metrics(many.head(5000), "g", "g", metrics="recall"),
]
for call in calls:
    try:
        call()
    except tr.InputError as error:
        print(error)
assert int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) < 2_000_000
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_refusals(tmp_path):
    (warm_up := tmp_path / "good.csv").write_text("a,f\nx,1\ny,0\n")
    for name, (text, _) in CASES.items():
        Path(tmp_path, name).write_text(text())
    command = [sys.executable, "-c", _CAPPED, warm_up, *(tmp_path / name for name in CASES)]
    environment = os.environ | {"POLARS_MAX_THREADS": "2"}
    lines = subprocess.run(
        command, capture_output=True, text=True, check=True, env=environment
    ).stdout.splitlines()
    expected = [message for _, message in CASES.values()]
    expected += ["from 1 to 6", "over 10,000,000", "at most 100,000 groups", "at most 1,000"]
    assert [
        message if message in line else line for message, line in zip(expected, lines, strict=True)
    ] == expected
