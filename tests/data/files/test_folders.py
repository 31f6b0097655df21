"""Links, skipped folders, and tables whose folders keep deleted rows."""

import os
from pathlib import Path

import polars as pl
import pytest

import truerate as tr


def save(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    pl.DataFrame({"n": [1, 2]}).write_parquet(name)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save("lake/t/day=3/a.parquet")


@pytest.mark.parametrize("path", ["lake/t", "lake/t/**/*.parquet"])
@pytest.mark.parametrize(
    ("link", "target"),
    [("a.parquet", "day=3/a.parquet"), ("current", "day=3"), ("day=0", "day=3"), ("loop", ".")],
)
def test_a_link_does_not_double_rows(path, link, target):
    os.symlink(target, f"lake/t/{link}")
    assert tr.read(path).rows() == [(1, 3), (2, 3)]


def test_hard_links_and_other_spellings_are_read_once(caplog):
    os.link("lake/t/day=3/a.parquet", "lake/t/day=3/b.parquet")
    assert tr.read(["lake/t", os.path.abspath("lake/t")]).height == 2
    assert "b.parquet" in caplog.text


def test_a_link_to_other_data_is_followed():
    save("other/a.parquet")
    os.symlink("../../other", "lake/t/day=4")
    assert tr.read("lake/t")["day"].to_list() == [3, 3, 4, 4]


@pytest.mark.parametrize(
    ("path", "skipped"),
    [("lake", "_old"), ("lake", ".old"), ("lake/**/*.parquet", "_old"), ("lake/t/day=3/*", "old")],
)
def test_a_skipped_folder_is_reported(caplog, path, skipped):
    save(f"lake/t/day=3/{skipped}/a.parquet")
    assert tr.read(path).height == 2
    assert "Skipped 1 folder(s)" in caplog.text
    assert skipped in caplog.text


def test_an_ordinary_folder_gets_no_note(caplog):
    Path("lake/t/_SUCCESS").touch()
    assert tr.read("lake/**").height == tr.read("lake").height == 2
    assert not caplog.text


@pytest.mark.parametrize(
    "path",
    ["lake", "lake/t", "lake/t/day=3", "lake/*/*/*.parquet", "lake/t/day=3/a.parquet", "link"],
)
@pytest.mark.parametrize(
    ("kind", "marker"),
    [
        ("Delta", "_delta_log/0.json"),
        ("Iceberg", "metadata/v1.metadata.json"),
        ("Hudi", ".hoodie/hoodie.properties"),
    ],
)
def test_tables_with_deleted_rows_are_refused(path, kind, marker):
    save(f"lake/t/{marker}")
    os.symlink("lake/t/day=3", "link")
    with pytest.raises(tr.InputError, match=f"{kind} table"):
        tr.read(path)
