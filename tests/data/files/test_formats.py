from datetime import date

import polars as pl
import pytest

import truerate as tr
from truerate.data.files import formats
from truerate.data.yes_no import is_blank


def read_arrow(content, reading):
    return [pl.read_ipc(content.stream.read())] if reading.file.magic[:6] == b"ARROW1" else None


def test_a_listed_reader_is_all_that_a_new_format_needs(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "FORMATS", (read_arrow, *formats.FORMATS))
    pl.DataFrame({"n": ["1", "NA"], "day": ["2025-01-13", "2025-02-01"]}).write_ipc(tmp_path / "a")
    (tmp_path / "b").write_text("n,day\n3,2025-03-02\n")
    assert tr.read(tmp_path).to_dict(as_series=False) == {
        "n": [1, None, 3],
        "day": [date(2025, 1, 13), date(2025, 2, 1), date(2025, 3, 2)],
    }


@pytest.mark.parametrize(
    ("word", "blank"),
    [("N/A", True), ("null", True), ("None", True), ("none", False), ("-", False)],
)
def test_more_words_are_missing_among_numbers_than_among_labels(tmp_path, word, blank):
    (path := tmp_path / "table.csv").write_text(f"name,size\na,1\nb,{word}\nc,3\n")
    assert tr.read(path)["size"].to_list() == [1, None, 3]
    assert is_blank(word) == blank
