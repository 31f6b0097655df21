"""A file that is read in chunks gives the table that it gives in one piece."""

import gzip
import json

import polars as pl
import pytest
from helpers import small_batches

import truerate as tr

N = 300


def column(early, late, separator=","):
    return "\n".join(
        [f"x{separator}n", *(f"{value}{separator}1" for value in [early] * N + [late] * N)]
    )


def json_lines(early, late):
    return "\n".join(map(json.dumps, [early] * 2 * N + [late] * 2 * N))


LINE = '10.0.0.1 - {} [10/Oct/2024:13:55:36 {}] "GET /a HTTP/1.1" 200 23\n'
FILES = {
    "fractions late": column("1", "2.5"),
    "words late": column("1.50", "high"),
    "codes late": column("1234", "0123"),
    "missing early": column("NA", "7"),
    "NA among words": column("NA", "EU"),
    "blank early": column("", "2025-01-13"),
    "sorted yes and no": column("no", "Yes"),
    "a third word": column("yes", "maybe"),
    "day first shows late": column("02/01/2025", "13/01/2025"),
    "both orders": column("01/13/2025", "13/01/2025"),
    "decimal comma shows late": column("1.234", "0,5", ";"),
    "two currencies": column("$1", "€1"),
    "percents and numbers": column("12%", "15"),
    "times late": column("2025-01-13", "2025-01-13 10:00:00"),
    "summer time": column("2025-01-13T10:00:00+01:00", "2025-07-13T10:00:00+02:00"),
    "two zones": column("2025-01-13T10:00:00Z", "2025-07-13T10:00:00+05:30"),
    "line breaks in quotes": column('"a\nb,c"', '"say ""x""\n\nend"'),
    "a stray quote": column('5" disk', '"a\nb"'),
    "crlf": column("a", "b").replace("\n", "\r\n"),
    "utf-16": column("Zürich", "日本").encode("utf-16"),
    "a late accent": column("plain words", "café crème à emporter").encode("cp1252"),
    "gzip": gzip.compress(column("1", "2").encode()),
    "an unnamed column late": "a,\n" + "1,\n" * N * 3 + "2,x\n",
    "skipped rows": "Title\n\n" + column("a", "b").replace("a,1\n", "a,1\n,\n") + "\nx,n\n",
    "keys late": json_lines({"a": 1}, {"a": 2.5, "b": {"c": True}}),
    "json words late": json_lines({"a": 1}, {"a": "x"}),
    "a bad line late": json_lines({"a": True}, {"a": False}) + "\noops\n",
    "logfmt": "a=1 b=x\n" * N + "a=2 c=y\n" * N + "oops\n",
    "access log": LINE.format("-", "+0100") * N + "oops\n" + LINE.format("ann", "+0200") * N,
}


@pytest.mark.parametrize("name", FILES)
def test_chunks_give_the_same_table_and_notes(name, tmp_path, caplog):
    content = FILES[name]
    (path := tmp_path / "file").write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    whole, notes = (
        tr.read(path),
        [message for message in caplog.messages if "compiling" not in message],
    )
    caplog.clear()
    with small_batches(rows=100, characters=500):
        chunked = tr.read(path)
    assert dict(chunked.schema) == dict(whole.schema)
    assert chunked.select(whole.columns).equals(whole)
    assert [message for message in caplog.messages if message.startswith(str(path))] == [
        message for message in notes if message.startswith(str(path))
    ]


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("\n1,2,3\n4,5\n", f"line {2 * N + 2} has 3 values"),
        ('\n"1,2\n4,5\n', f"opens in line {2 * N + 2} is never closed"),
        ("\nTotal,3\n", "row of totals"),
    ],
)
def test_a_fault_in_a_late_chunk_is_found_on_its_line(ending, message, tmp_path):
    (path := tmp_path / "table.csv").write_text(column("a", "b") + ending)
    with small_batches(rows=100, characters=500), pytest.raises(tr.InputError, match=message):
        tr.read(path)


def test_a_column_that_is_not_needed_settles_others_but_is_no_obstacle(tmp_path):
    rows = "02/01/2025;13/01/2025;1.234;1\n" * N
    (path := tmp_path / "table.csv").write_text("day;other;unclear;failed\n" + rows)
    with small_batches(rows=100, characters=500):
        (only,) = tr.group_rates(path, "failed", by="day").groups
    assert (str(only.group["day"]), only.rows) == ("2025-01-02", N)


def test_folders_name_columns(tmp_path):
    for day in (9, 10):
        (folder := tmp_path / f"day={day}" / "site=a%2Fb").mkdir(parents=True)
        pl.DataFrame({"n": [day]}).write_parquet(folder / "part-0.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert sorted(tr.read(tmp_path).rows()) == [(9, 9, "a/b"), (10, 10, "a/b")]
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(tr.InputError, match="Delta table"):
        tr.read(tmp_path)


def test_a_file_of_data_is_read_whatever_its_name_starts_with(tmp_path):
    for name in ("_early.csv", "late.csv"):
        (tmp_path / name).write_text("a,b\nx,1\n")
    assert tr.read(tmp_path).height == tr.read(tmp_path / "*.csv").height == 2
