"""What reaches the terminal, and the exit status, when the data or the streams are awkward."""

import csv
import io
import os
import subprocess
import sys

import polars as pl
import pytest
from typer.testing import CliRunner

import truerate as tr
from truerate.cli import app
from truerate.notes import note
from truerate.report.spreadsheet import to_csv

ESCAPES = "\x1b]0;title\x07\x9b2J\u202e"
SPELLED = r"\x1b]0;title\x07\x9b2J\u202e"


@pytest.fixture
def search(tmp_path):
    table = {f"host{ESCAPES}": [f"東京{ESCAPES}", "b"] * 200, "failed": [1, 0, 0, 0] * 100}
    pl.DataFrame(table).write_parquet(path := tmp_path / "log.parquet")
    return ["segments", str(path), "--failure", "failed"]


def truerate(*arguments, stdout=subprocess.PIPE, **environment):
    return subprocess.run(
        [sys.executable, "-m", "truerate", *arguments],
        stdout=stdout,
        stderr=subprocess.PIPE,
        env=os.environ | environment,
        encoding="utf-8",
        timeout=120,
    )


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--format", "csv"],
        ["--format", "json"],
        ["--columns", "none"],
        ["--\x1b]0;title\x07\x9b2J"],
    ],
)
def test_no_output_holds_a_control_character(search, flags):
    shown = CliRunner().invoke(app, search + flags, color=True).output
    assert "]0;title" in shown
    assert shown.replace("\n", "").isprintable()


def test_csv_spells_out_controls_and_keeps_all_other_text():
    frame = pl.DataFrame({ESCAPES: [ESCAPES, "a\n\tb\xa0é"], SPELLED: [["x\ry"], ["=1"]]})
    assert list(csv.reader(io.StringIO(to_csv(frame)))) == [
        [SPELLED, SPELLED],
        [SPELLED, r"x\ry"],
        ["a\n\tb\xa0é", "'=1"],
    ]


def test_a_note_spells_out_controls(caplog):
    note(ESCAPES)
    assert caplog.messages == [SPELLED]


@pytest.mark.parametrize(("format", "city"), [("table", r"\u6771\u4eac"), ("csv", "東京")])
def test_a_console_that_knows_only_ascii(search, format, city):
    done = truerate(*search, "--format", format, PYTHONIOENCODING="ascii")
    assert done.returncode == 0
    assert city in done.stdout


def test_a_result_prints_on_such_a_console(search, monkeypatch):
    monkeypatch.setattr(sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), "ascii"))
    print(tr.find_segments(search[1], "failed"), flush=True)
    assert rb"\u6771\u4eac" in console.buffer.getvalue()


class Panic(BaseException):
    pass


@pytest.mark.parametrize(
    ("kind", "status"), [(KeyError, 3), (EOFError, 3), (Panic, 3), (KeyboardInterrupt, 130)]
)
@pytest.mark.parametrize("stage", ["truerate.scan", "truerate.cli.output.show"])
def test_a_crash_or_an_interrupt_is_no_find(search, monkeypatch, stage, kind, status):
    def fail(*arguments, **keywords):
        raise kind(ESCAPES)

    monkeypatch.setattr(stage, fail)
    done = CliRunner().invoke(app, [*search, "--check"])
    assert done.exit_code == status
    assert (kind.__name__ in done.stderr) == (status == 3)
    assert "\x1b" not in done.stderr


@pytest.mark.skipif(os.name != "posix", reason="Windows reports a closed pipe as another error")
@pytest.mark.parametrize(
    ("flags", "status"),
    [([], 141), (["--help"], 141), (["--check"], 1), (["--check", "--format", "json"], 1)],
)
def test_a_closed_pipe_neither_makes_nor_hides_a_find(search, flags, status):
    reader, writer = os.pipe()
    os.close(reader)
    done = truerate(*search, *flags, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (status, "")
