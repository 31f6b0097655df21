import io
import json
import os
import subprocess
import sys

import polars as pl
import pytest
from typer.testing import CliRunner

from truerate.cli import app
from truerate.demo import FLIGHTS

HOSTILE = "=cmd|[red]\x1b[2J"


def run(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


@pytest.fixture
def log(tmp_path):
    table = {
        "host": [HOSTILE, "b", "c", "NA"] * 200,
        "status": [500, 200, 200, 200, *[200] * 4] * 100,
    }
    pl.DataFrame(table).write_csv(path := tmp_path / "log.csv")
    return path


def test_segments_in_each_format(log):
    command = ("segments", log, "--failure", "status >= 500")
    assert json.loads(run(*command, "--format", "json").stdout)["segments"][0]["failures"] == 100
    assert pl.read_csv(io.StringIO(run(*command, "--format", "csv").stdout))["rows"][0] == 200
    assert "1 segment holds 100% of the failures in 25% of the rows." in run(*command).stdout


def test_users_text_stays_text(log):
    command = ("rates", log, "--failure", "status >= 500", "--by", "host")
    assert "=cmd|[red]\\x1b[2J" in run(*command).stdout
    assert run(*command, "--format", "csv").stdout.splitlines()[1].startswith("'=cmd")


def test_exit_status(log):
    command = ("segments", log, "--failure")
    assert run(*command, "status >= 500").exit_code == 0
    assert run(*command, "status >= 500", "--check").exit_code == 1
    assert run(*command, "status >= 600", "--check").exit_code == 0
    refused = run(*command, "state")
    assert (refused.exit_code, refused.stdout) == (2, "")
    assert 'no column "state"' in refused.stderr


def test_the_demo_runs_on_the_real_flights():
    shown = run("demo").stdout
    assert "8,255 failures in 336,776 rows" in shown
    assert "2013-02-08" in shown
    assert "From 2013-02-08" in shown
    assert "dest = SFO" in shown
    assert "truerate segments your.csv" in shown.splitlines()[-1]
    assert FLIGHTS.stat().st_size <= 3_000_000


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_help_imports_nothing_heavy():
    shown = python(
        "import sys; from truerate.cli import app\n"
        "app(['segments', '--help'], standalone_mode=False)\n"
        "print({'numpy', 'polars', 'numba', 'scipy', 'duckdb', 'pyarrow'} & set(sys.modules))"
    )
    assert "--failure" in shown.stdout
    assert shown.stdout.endswith("set()\n")


def test_only_the_first_run_compiles_and_it_says_so(tmp_path):
    code = "import truerate as tr; tr.group_rates({'g': ['a', 'b'], 'f': [0, 1]}, 'f', 'g')"
    first, second = (python(code, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert "compiling" in first.stderr
    assert (second.returncode, second.stderr) == (0, "")


def test_share_from_files_and_from_bare_counts(tmp_path):
    pl.DataFrame({"flag": [1] * 596 + [0] * 1404}).write_csv(new := tmp_path / "new.csv")
    labelled = {"y": [1] * 100 + [0] * 400, "flag": [1] * 55 + [0] * 425 + [1] * 20}
    pl.DataFrame(labelled).write_csv(known := tmp_path / "labelled.csv")
    files = run(
        "share", new, "--labelled", known, "--truth", "y", "--prediction", "flag", "--check"
    )
    counts = ("--positives", 596, "--rows", 2000, "--tp", 55, "--fn", 45, "--fp", 20, "--tn", 380)
    assert files.exit_code == 0
    assert "The share is 49.6%" in files.stdout
    assert run("share", *counts).stdout == files.stdout
    assert run("share", *counts[:-2]).exit_code == 2


def test_the_commands_on_models(tmp_path):
    table = pl.DataFrame(
        {"site": ["a", "b"] * 200, "y": [1, 1, 1, 0] * 100, "y_hat": [1, 0, 1, 0] * 100}
    )
    table.write_csv(path := tmp_path / "scored.csv")
    table.with_columns(site=pl.lit("c")).write_csv(later := tmp_path / "later.csv")
    model = (path, "--truth", "y", "--prediction", "y_hat", "--format", "json")
    spots = json.loads(run("weak-spots", *model).stdout)
    assert spots["segments"][0]["description"] == "site = b"
    groups = json.loads(
        run("metrics", *model, "--by", "site", "--metrics", "recall, f1", "--strength", 0).stdout
    )
    assert [group["recall"]["smoothed"] for group in groups["groups"]] == [1, 0]
    assert "site = a" in run("segments", path, "--mix", "y,y_hat", "--format", "csv").stdout
    assert run("drift", path, path, "--check").exit_code == 0
    assert run("drift", path, later, "--check").exit_code == 1
