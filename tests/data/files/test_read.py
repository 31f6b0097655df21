import gzip
import json
from datetime import UTC, date, datetime

import openpyxl
import polars as pl
import pytest
from typer.testing import CliRunner

import truerate as tr
from truerate.cli import app

CLEAN = """region,zip,amount,day,failed
NA,01234,1234.5,2025-01-13,true
Zürich Süd,90210,0.25,2025-02-01,false
São Paulo,00501,,2025-03-02,false
"""
EXPECTED = pl.DataFrame(
    {
        "region": ["NA", "Zürich Süd", "São Paulo"],
        "zip": ["01234", "90210", "00501"],
        "amount": [1234.5, 0.25, None],
        "day": [date(2025, 1, 13), date(2025, 2, 1), date(2025, 3, 2)],
        "failed": [True, False, False],
    }
)
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def dated(*spellings):
    text = CLEAN
    for day, spelling in zip(EXPECTED["day"], spellings, strict=True):
        text = text.replace(day.isoformat(), spelling)
    return text


@pytest.fixture
def read(tmp_path):
    def written(content, name="table.csv", **options):
        (path := tmp_path / name).write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return tr.read(path, **options)

    return written


VARIANTS = {
    "clean": CLEAN,
    "decimal commas": SEMICOLONS,
    "thousands points": SEMICOLONS.replace("1234,5", "1.234,5"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.50"'),
    "currency": CLEAN.replace("1234.5", "$1 234.5"),
    "comments": "# exported\n# by, me, on, a, Monday\n" + CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "sep line": "sep=;\n" + SEMICOLONS,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "titles": "Orders, 2025\n\n" + CLEAN,
    "padded titles": "Orders,,,,\n,,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("true\n", "true\n\n,,,,\n") + "\n",
    "repeated header": CLEAN.replace("true\n", "true\n" + CLEAN.partition("\n")[0] + "\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace(",90210", ', "90210"'),
    "accents apart": CLEAN.replace("ü", "u\u0308").replace("o P", "o\u00a0P"),
    "NA among numbers": CLEAN.replace(",,", ",NA,"),
    "yes and no": CLEAN.replace("true", "YES").replace("false", "no", 1).replace("false", "No"),
    "day first": dated("13/01/2025", "01/02/2025", "2/3/2025"),
    "month first": dated("01/13/25", "02/01/25", "03/02/25"),
    "dotted": dated("13.01.2025", "01.02.2025", "02.03.2025"),
    "month names": dated('"January 13, 2025"', '"Feb 1, 2025"', '"Mar 2, 2025"'),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_files_as_people_save_them(read, variant):
    assert read(VARIANTS[variant]).equals(EXPECTED)


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("share", ["12%", "0.5"], [0.12, 0.5]),
        ("amount", ["1,234", "999"], [1234, 999]),
        ("amount", ["1,5", "2,25"], [1.5, 2.25]),
        *(
            (name, values, values)
            for name, values in [
                ("price", ["$12", "€12"]),
                ("share", ["12%", "15"]),
                ("client", ["192.168.100.200", "10.100.200.101"]),
                ("lot", ["12E3", "4E10"]),
                ("mobile", ["+4915112345", "+4915112346"]),
                ("app_version", ["1.1", "1.10"]),
            ]
        ),
    ],
)
def test_a_single_column(read, name, values, expected):
    assert read("\n".join([name, *values]))[name].to_list() == expected


def test_an_accent_late_in_a_long_file(read):
    text = "name,n\n" + "plain words,1\n" * 30_000 + "café crème à emporter,2\n"
    assert read(text.encode("cp1252"))["name"][-1] == "café crème à emporter"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2025-01-13T15:04:05Z", datetime(2025, 1, 13, 15, 4, 5, tzinfo=UTC)),
        ("2025-01-13T20:34:05+05:30", datetime(2025, 1, 13, 15, 4, 5, tzinfo=UTC)),
        ("2025-01-13 15:04", datetime(2025, 1, 13, 15, 4)),
        ("1/13/2025 3:04:05 PM", datetime(2025, 1, 13, 15, 4, 5)),
        ('"2025-01-13 15:04:05,250"', datetime(2025, 1, 13, 15, 4, 5, 250_000)),
    ],
)
def test_timestamps(read, text, expected):
    assert read(f"at,n\n{text},1\n")["at"][0] == expected


@pytest.mark.parametrize(
    ("text", "message", "options", "column"),
    [
        (
            "day,n\n02/01/2025,1\n",
            "--dates day-first",
            {"dates": "month-first"},
            [date(2025, 2, 1)],
        ),
        (
            "cost;n\n1.234;1\n12;2\n",
            '"cost" has "1.234".*--decimal',
            {"decimal": "comma"},
            [1234, 12],
        ),
        ("k,n\na,1\nb,2\nTotal,3\n", "--totals drop", {"totals": "drop"}, ["a", "b"]),
    ],
)
def test_what_is_ambiguous_has_a_way_out(read, text, message, options, column):
    with pytest.raises(tr.InputError, match=message):
        read(text)
    assert read(text, **options).to_series().to_list() == column


def test_one_column_settles_another(read):
    table = read("a;b;x;y\n02/01/2025;13/01/2025;1.234;0,5\n")
    assert table.row(0) == (date(2025, 1, 2), date(2025, 1, 13), 1234, 0.5)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "EU,1,2\n", "line 5 has 3 values, but the header has 5"),
        (CLEAN.replace("0.25", "0,25"), "line 3 has 6 values"),
        (CLEAN.replace("90210", '"90210'), "line 3"),
        (CLEAN.replace("zip", "region"), "several columns are named region"),
        (CLEAN.partition("\n")[2], "line 1 looks like data"),
        ("a,b\nkg,mm\n" + "1,2\n" * 20, "row of units"),
        (bytes(range(256)) * 9, "not text"),
        (gzip.compress(CLEAN.encode())[:-20], "cannot read"),
        (b"PAR1 cut short", "cannot read"),
        ('[{"a": 1},', "not valid JSON"),
    ],
)
def test_broken_files(read, content, message):
    with pytest.raises(tr.InputError, match=message):
        read(content)


def test_several_files_and_codes(read, tmp_path):
    read("store,n\n12,1\n", "a.csv")
    read("N;Store\n2;034\n", "b.csv")
    assert tr.read(tmp_path / "*.csv").rows() == [("12", 1), ("034", 2)]
    assert tr.read(tmp_path / "a.csv", categorical="STORE").rows() == [("12", 1)]
    read("store,m\n1,1\n", "c.csv")
    with pytest.raises(tr.InputError, match=r"c\.csv.*different columns: m, n"):
        tr.read(tmp_path)
    with pytest.raises(tr.InputError, match="only local files"):
        tr.read("https://example.invalid/a.csv")


def test_workbooks(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Orders"], [], EXPECTED.columns, *EXPECTED.rows()]:
        book.active.append(row)
    book.save(path := tmp_path / "book.xlsx")
    assert tr.read(path).equals(EXPECTED)
    book.active.merge_cells("A4:A5")
    book.save(path)
    assert tr.read(path)["region"].to_list() == ["NA", "NA", "São Paulo"]
    other = book.create_sheet("Other")
    for row in (["a", "b"], [1, 2]):
        other.append(row)
    book.save(path)
    with pytest.raises(tr.InputError, match="--sheet"):
        tr.read(path)
    assert tr.read(path, sheet="other").rows() == tr.read(path, sheet=2).rows() == [(1, 2)]


@pytest.mark.parametrize("repeats", [1, 400], ids=["row by row", "by polars"])
def test_json_lines_with_nested_keys_that_come_and_go(read, repeats):
    records = [
        {"http": {"status": 500, "zip": "012"}, "error": "dns"},
        {"http": {"status": 200}},
    ] * repeats
    records.append({"http": {"status": 200}, "late": 1.5})
    table = read("\n".join(map(json.dumps, records)), "app.log")
    assert table.columns == ["http.status", "http.zip", "error", "late"]
    assert (table.row(0), table.row(-1)) == ((500, "012", "dns", None), (200, None, None, 1.5))
    assert read(json.dumps({"data": records}, indent=1), "app.json").equals(table)
    assert tr.group_rates(table, "HTTP.status >= 500").groups[0].failures == repeats


def test_logfmt(read):
    text = 'level=info msg="said \\"hi\\" a=b" ms=12\nlevel=error ms=340 retry err=\n'
    assert read(text, "app.log").rows() == [
        ("info", 'said "hi" a=b', 12, None, None),
        ("error", None, 340, True, None),
    ]


ACCESS = r"""10.0.0.1 - ann [10/Oct/2024:13:55:36 -0700] "GET /a?x=1 HTTP/1.1" 200 23 "-" "\"8\""
10.0.0.2 - - [10/Oct/2024:14:00:00 -0700] "-" 400 -
worker 3 exited
"""


def test_access_logs(read, caplog):
    table = read(ACCESS, "access.log")
    assert table["time"].dt.hour().to_list() == [13, 14]
    columns = ("client", "method", "path", "status", "bytes")
    assert table.select(columns).rows() == [
        ("10.0.0.1", "GET", "/a", 200, 23),
        ("10.0.0.2", None, None, 400, 0),
    ]
    assert "1 of 3 lines are not access-log lines; the first is line 3" in caplog.text


def test_access_logs_with_hosts_proxies_and_spaces(read):
    rest = ' - - [10/Oct/2024:13:55:36 -0700] "GET {}" 200 23\n'
    starts = {
        "a.example 10.0.0.1": "/a HTTP/2",
        "10.0.0.2, 10.9.9.9": "/b c?d HTTP/1.1",
        "::1": "/e",
    }
    table = read(
        "".join(start + rest.format(value) for start, value in starts.items()), "access.log"
    )
    assert table.select("host", "client", "path", "protocol").rows() == [
        ("a.example", "10.0.0.1", "/a", "HTTP/2"),
        (None, "10.0.0.2", "/b c", "HTTP/1.1"),
        (None, "::1", "/e", None),
    ]


def test_patterns(read):
    assert read("a 1\nb 2\n?\n", pattern=r"(?P<k>\w) (?P<n>\d)").rows() == [("a", 1), ("b", 2)]
    for pattern, message in [
        ("(?P<k>a)", "2 of 3 lines"),
        (r"\w", "names no column"),
        ("(", "cannot be used"),
    ]:
        with pytest.raises(tr.InputError, match=message):
            read("a 1\nb 2\n?\n", pattern=pattern)
    with pytest.raises(tr.InputError, match="--pattern"):
        read("started\nlistening on port eighty\n", "app.log")


def test_the_columns_command_on_standard_input():
    shown = CliRunner().invoke(app, ["columns", "-", "--format", "json"], input=CLEAN).stdout
    columns = {column["column"]: column for column in json.loads(shown)["columns"]}
    assert (columns["amount"]["type"], columns["amount"]["missing"]) == ("number", 1 / 3)
    assert "could be the failure" in columns["failed"]["role"]
