"""A value, a damaged byte or a row of totals is read the same wherever it stands."""

from datetime import date, timedelta

import openpyxl
import polars as pl
import pyarrow as pa
import pytest
from helpers import small_batches

import truerate as tr
from truerate.data.arrow import from_arrow


@pytest.fixture
def read(tmp_path):
    def table(content, **options):
        (tmp_path / "t.csv").write_bytes(content)
        return tr.read(tmp_path / "t.csv", **options)

    return table


@pytest.mark.parametrize("word", ["Zürich", "5 €", "Łódź", "東京"])
@pytest.mark.parametrize("bad", [b"\xff", b"\xe9", b"\xc3"])
@pytest.mark.parametrize(("above", "below"), [(0, 1), (1, 0), (3, 3), (0, 100)])
def test_one_bad_byte_in_utf8(read, word, bad, above, below):
    good = f"{word},1\n".encode()
    table = read(b"city,n\n" + good * above + b"x" + bad + b",2\n" + good * below)
    assert table["city"].to_list() == [word] * above + ["x\ufffd"] + [word] * below


@pytest.mark.parametrize("plain", [0, 5000])
@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("Świętokrzyskie", "iso8859-2"),
        ("Świętokrzyskie", "cp1250"),
        ("Košice", "iso8859-2"),
        *((word, "cp1252") for word in ["menu 5 €", "café", "Zürich"]),
    ],
)
def test_an_encoding_is_recognised_early_or_late(read, word, encoding, plain):
    text = "city,n\n" + "plain,1\n" * plain + f"{word},1\n" * 3
    assert read(text.encode(encoding))["city"][-1] == word


@pytest.mark.parametrize("label", ["Subtotal", "TOTAAL", "Summe", "Insgesamt", "Razem", "overall"])
def test_a_subtotal_in_a_late_column_of_a_long_file(read, label):
    rows = "a,b,c,2\n" * 11_000
    content = f"p,q,item,n\n{rows}a,b,{label},22000\n{rows}".encode()
    with pytest.raises(tr.InputError, match="--totals"):
        read(content)
    assert read(content, totals="drop")["n"].sum() == 44_000


@pytest.mark.parametrize("cells", [["0", "50ms"], ["50ms", "0"]])
def test_a_bare_zero_among_durations(read, cells):
    content = ("x,n\n" + "".join(f"{cell},1\n" * 300 for cell in cells)).encode()
    expected = [timedelta(milliseconds=0 if cell == "0" else 50) for cell in cells]
    assert read(content)["x"][::300].to_list() == expected
    with small_batches(100, 512):
        assert read(content)["x"][::300].to_list() == expected


def test_a_zero_does_not_make_durations_of_labels(read):
    assert read(b"x,n\n0,1\n5m,1\n")["x"].to_list() == ["0", "5m"]


def test_durations_in_a_workbook_need_no_name(tmp_path):
    values = [timedelta(seconds=20), timedelta(0), timedelta(hours=30)]
    book = openpyxl.Workbook()
    for row in [("x", "n"), *((value, 1) for value in values), ("n/a", 1)]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert tr.read(tmp_path / "t.xlsx")["x"].to_list() == [*values, None]


@pytest.mark.parametrize(
    ("order", "day"),
    [
        ("day-first", date(2003, 2, 1)),
        ("month-first", date(2003, 1, 2)),
        ("year-first", date(2001, 2, 3)),
    ],
)
def test_partition_folders_obey_the_order_of_dates(tmp_path, order, day):
    (tmp_path / "day=01-02-03").mkdir()
    pl.DataFrame({"n": [1]}).write_parquet(tmp_path / "day=01-02-03" / "t.parquet")
    assert tr.read(tmp_path, dates=order)["day"].to_list() == [day]


def test_from_arrow_narrows_decimal256():
    series = from_arrow(pa.array([12], pa.decimal256(10, 2)))
    assert (series.dtype, series.to_list()) == (pl.Decimal(10, 2), [12])
