"""Values in files get their type from the whole column, however the file is cut into chunks."""

from datetime import UTC, date, datetime, timedelta

import openpyxl
import polars as pl
import pyarrow as pa
import pytest
from helpers import small_batches

import truerate as tr
from truerate.data.arrow import from_arrow

REPEATS = 40


@pytest.fixture
def read(tmp_path):
    """Reads each cell `REPEATS` times in a row, whole and in chunks, and gives one value a cell."""

    def values(name, cells, **options):
        lines = "".join(f'"{cell}",1\n' * REPEATS for cell in cells)
        (path := tmp_path / "table.csv").write_text(f"{name},n\n{lines}", "utf-8")
        whole = tr.read(path, **options)
        with small_batches(rows=100, characters=200):
            chunked = tr.read(path, **options)
        assert chunked.schema == whole.schema
        assert chunked.equals(whole)
        return whole[name].gather_every(REPEATS).to_list()

    return values


@pytest.mark.parametrize("cell", ["24-03-05", "28-01-25", "24-03-28 10:00", "01-01-24"])
def test_short_dates_with_hyphens_are_ambiguous(read, cell):
    with pytest.raises(tr.InputError, match="--dates year-first"):
        read("day", [cell])


@pytest.mark.parametrize("separator", "-/.")
@pytest.mark.parametrize(
    ("order", "parts"),
    [
        ("year-first", "24 03 05"),
        ("day-first", "05 03 24"),
        ("month-first", "03 05 24"),
        ("day-first", "05 03 2024"),
        ("month-first", "03 05 2024"),
        ("day-first", "2024 03 05"),
    ],
)
def test_the_order_holds_for_every_separator(read, separator, order, parts):
    assert read("x", [parts.replace(" ", separator)], dates=order) == [date(2024, 3, 5)]


@pytest.mark.parametrize(
    ("name", "cells", "first"),
    [
        ("x", ["28/01/25"], date(2025, 1, 28)),
        ("x", ["01-02-25", "01-13-25"], date(2025, 1, 2)),
        ("x", ["01-02-03", "99-02-03"], date(2001, 2, 3)),
        ("x", ["01-02-03", "13-02-99"], date(2003, 2, 1)),
        ("x", ["01/01/2025"], date(2025, 1, 1)),
        ("x", ["Tue, 5 Mar 2024"], date(2024, 3, 5)),
        ("x", ["March 5, 2024"], date(2024, 3, 5)),
        ("x", ["05-Mar-24"], date(2024, 3, 5)),
        ("x", ["01.02.2003"], date(2003, 2, 1)),
        ("x", ["01.02.2003", "01.13.2003"], date(2003, 1, 2)),
        ("x", ["01.02.03", "28.02.03"], date(2003, 2, 1)),
        ("order_date", ["01.02.03"], date(2003, 2, 1)),
        ("Datum", ["01.02.03"], date(2003, 2, 1)),
    ],
)
def test_dates_that_the_column_settles(read, name, cells, first):
    assert read(name, cells)[0] == first


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("x", "3.1 3.10"),
        ("x", "3.9 3.10 3.11"),
        ("x", "1.20 1.2 2"),
        ("sdk", "3.10 3.11"),
        ("appVersion", "2.50 2.5"),
        ("x", "01.02.03 01.02.04"),
        ("firmware", "22.04.01 20.04.06"),
        ("x", "1.2.10 1.2.3"),
        ("height", "5m 10m"),
        ("age", "20s 30s"),
        ("start", "9:30:00 14:00:00"),
        ("x", "09:30:00 14:00:00"),
        ("x", "50ms fast"),
        ("x", "50ms 2025-01-13"),
        ("x", "<5 5 6 >6"),
        ("x", "#DIV/0! 1 high"),
        ("x", "#DIV/0! yes no"),
        ("status", "200 500 error"),
        ("x", "2025-01-13 13/01/2025"),
        ("x", "13/01/25 13/01/2025"),
        ("x", "#REF!"),
    ],
)
def test_what_stays_text(read, name, cells):
    assert read(name, cells.split()) == cells.split()


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("price", "2.5 2.50 3.75"),
        ("price", "3.10 3.09 3.20"),
        ("x", "3.10 3.11 3.20"),
        ("x", "3.1 3.10 -0.5"),
        ("x", "1.0 1.5 2.25"),
        ("supply_V", "3.30 3.25"),
        ("response_time", "1735689600 1735689700"),
        ("uptime", "1735689600"),
        ("time_ns", "1735689600"),
        ("order_id", "1735689600"),
        ("time", "1735689600 12"),
    ],
)
def test_what_stays_numbers(read, name, cells):
    assert read(name, cells.split()) == [float(cell) for cell in cells.split()]


def test_durations(read):
    seconds = {
        "5m": 300,
        "50ms": 0.05,
        "1.2s": 1.2,
        "250µs": 0.00025,
        "3000ns": 0.000003,
        "1h2m3.5s": 3723.5,
        "2 min": 120,
        "-4s": -4,
        "PT1M30S": 90,
        "26:30:00": 95_400,
        "1 day, 0:00:01": 86_401,
        "-1 day, 23:59:00": -60,
        "0 days 00:00:01.500000": 1.5,
    }
    expected = [timedelta(seconds=value) for value in seconds.values()]
    assert read("x", [*seconds, "NA"]) == [*expected, None]
    assert read("timeout", ["30s", "5m"]) == [timedelta(seconds=30), timedelta(minutes=5)]


def test_a_workbook_s_durations(tmp_path):
    book, spans = openpyxl.Workbook(), [timedelta(minutes=90), timedelta(hours=11)]
    for row in [["short", "long"], *([span, 3 * span] for span in spans)]:
        book.active.append(row)
    book.save(path := tmp_path / "book.xlsx")
    assert tr.read(path).rows() == [(span, 3 * span) for span in spans]


def test_durations_in_a_condition_and_a_mean(tmp_path):
    (path := tmp_path / "app.log").write_text("route=/a took=90ms\nroute=/b took=1.2s\n" * 200)
    assert tr.find_segments(path, failure="took > '500ms'").failures == 200
    assert "1.2" in str(tr.find_segments(path, mean="took"))


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("ts", "1735689600.25"),
        ("time", "1735689600250"),
        ("createdAt", "1735689600250"),
        ("@timestamp", "1735689600250000"),
        ("event_time_ms", "1735689600250"),
        ("timeUnixNano", "1735689600250000000"),
        ("x", "2025-01-01t00:00:00.25z"),
        ("x", "2025-01-01t01:00:00.25+01:00"),
        ("x", "2025-01-01 00:00:00.25 +0000 UTC"),
        ("x", "2025-01-01 01:00:00.250000000 +0100 CET m=+0.000123"),
        ("x", "2024-12-31 21:00:00.25 -0300 -03"),
        ("x", "2025-01-01T03:30:00.25+03:30"),
    ],
)
def test_times(read, name, cell):
    assert read(name, ["NA", cell]) == [None, datetime(2025, 1, 1, 0, 0, 0, 250_000, UTC)]


@pytest.mark.parametrize("offset", ["+03:30", "+08:45", "+05:30", "-03:30", "+01:00"])
def test_one_offset_gains_no_summer_time(read, offset):
    cells = [f"2008-{month}-15T10:00:00{offset}" for month in ("01", "07")]
    winter, summer = read("at", cells)
    assert [winter, summer] == [datetime.fromisoformat(cell) for cell in cells]
    assert winter.time() == summer.time()


def test_times_keep_their_order_when_the_clocks_go_back(read):
    cells = ["2024-10-27T02:45:00+02:00", "2024-10-27T02:15:00+01:00"]
    assert [f"{time:%H:%M%z}" for time in read("at", cells)] == ["01:45+0100", "02:15+0100"]


@pytest.mark.parametrize(
    ("zone", "hour"),
    [("Z", 0), ("PST", 16), ("IST", 5), ("GMT+8", 8), ("UTC-03:00", 21), ("+0530", 5), ("UT", 0)],
)
def test_spark_s_zone_names(zone, hour):
    series = from_arrow(pa.array([0], pa.timestamp("us", zone)))
    assert (series.dt.hour()[0], series.cast(pl.Int64)[0]) == (hour, 0)


@pytest.mark.parametrize(
    "cell",
    ["#DIV/0!", "#VALUE!", "#NAME?", "#WERT!", "#¡REF!", "####", "Err:502", "<15", "> 2.5", "≤1"],
)
def test_error_cells_are_missing_and_counted(read, caplog, cell):
    numbers = [number + 0.5 for number in range(10)]
    assert read("heat", [cell, *numbers]) == [None, *numbers]
    assert caplog.text.count(f"{REPEATS} cell(s) such as {cell!r}") == 2
