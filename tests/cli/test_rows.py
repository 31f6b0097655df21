"""`--rows` and `Segments.write_rows`."""

import datetime as dt

import polars as pl
import pytest
from typer.testing import CliRunner

import truerate as tr
from truerate.cli import app
from truerate.data import source

TABLE = pl.DataFrame(
    {
        "row": range(400),
        "host": list("abcd") * 100,
        "segment": "=1+1",
        "truth": 1,
        "failed": [1, 0, 0, 0, 0, 0, 0, 0] * 50,
    }
).with_columns(guess=1 - pl.col("failed"))
SEGMENTS = ["segments", "t.csv", "--failure", "failed", "--columns", "host"]
WEAK_SPOTS = [
    "weak-spots",
    "t.csv",
    "--truth",
    "truth",
    "--prediction",
    "guess",
    "--columns",
    "host",
]


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("t.csv")


@pytest.fixture
def result():
    return tr.find_segments(TABLE, "failed", columns="host")


@pytest.mark.parametrize("command", [SEGMENTS, WEAK_SPOTS])
def test_the_flag_writes_the_rows_that_where_keeps(command):
    ran = CliRunner().invoke(app, [*command, "--where", "row < 300", "--rows", "out.csv"])
    assert ran.exit_code == 0, ran.output
    rows = pl.read_csv("out.csv")
    assert rows["row"].to_list() == list(range(0, 300, 4))
    assert rows.select("segment_", "segment").unique().rows() == [("host = a", "'=1+1")]


@pytest.mark.parametrize("name", ["t.csv", "./t.csv", "out.txt", "no/out.csv"])
def test_an_input_or_a_bad_name_is_refused(tmp_path, name):
    assert CliRunner().invoke(app, [*SEGMENTS, "--rows", name]).exit_code == 2
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]
    assert pl.read_csv("t.csv").equals(TABLE)


@pytest.mark.parametrize(("name", "read"), [("o.csv", pl.read_csv), ("o.parquet", pl.read_parquet)])
def test_batches_make_one_table(result, monkeypatch, name, read):
    monkeypatch.setattr(source, "BATCH_ROWS", 64)
    table = TABLE.drop("segment")
    assert result.write_rows(table.lazy(), name) == 100
    assert read(name).drop("segment").equals(table.filter(host="a"))
    assert result.write_rows(table, name, where="row < 0") == 0
    assert read(name).columns == ["segment", *table.columns]


def test_a_failure_midway_leaves_the_old_file(result, monkeypatch, tmp_path):
    monkeypatch.setattr(source, "BATCH_ROWS", 64)
    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(tr.InputError, match="late"):
        result.write_rows(TABLE.lazy(), "out.csv", where="row < 300 OR error('late')")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.csv", "t.csv"]
    assert (tmp_path / "out.csv").read_text() == "old"


def test_csv_holds_types_that_it_has_no_form_for(result):
    table = {"host": ["a"], "took": [dt.timedelta(seconds=90)], "raw": [b"\x01"], "ids": [[1, 2]]}
    result.write_rows(pl.DataFrame(table), "out.csv")
    rows = pl.read_csv("out.csv", infer_schema=False).rows()
    assert rows == [("host = a", "a", "PT1M30S", "01", "[1, 2]")]
