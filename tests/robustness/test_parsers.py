"""Damaged logs and conditions give a result or an InputError, and lose no line without a word."""

import re

import polars as pl
import pytest
from helpers import small_batches
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import truerate as tr

FUZZ = settings(
    max_examples=60,
    derandomize=True,
    database=None,
    phases=["generate"],
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
LINES = {
    "access": '10.0.0.1 - ann [10/Oct/2024:13:55:36 -0700] "GET /a?x=1 HTTP/1.1" 200 23 "-" "curl"',
    "logfmt": 'level=info msg="said \\"hi\\"" ms=12 at=2024-01-01T10:00:00Z',
    "json": '{"http": {"status": 200}, "tags": [1], "at": "2024-01-01", "ms": 1.5}',
    "csv": 'EU,"a, b",1.5,13/01/2024,yes',
}
PIECES = [
    *"\"'\\=,;[]{}:- \t\n\r\x00é日%$.*^",
    "null",
    "1e999",
    "9" * 30,
    '""',
    "\\u",
    "+9999",
    "\ud800",
]
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 6), st.sampled_from(PIECES)), min_size=1, max_size=6
)


def damaged(text, edits):
    for place, removed, piece in edits:
        at = int(place * len(text))
        text = text[:at] + piece + text[at + removed :]
    return text


@pytest.mark.parametrize("kind", LINES)
@FUZZ
@given(edits=EDITS)
def test_damaged_files(kind, edits, tmp_path, caplog):
    caplog.clear()
    good = (LINES[kind] + "\n") * 12
    text = (
        "region,note,x,day,ok\n" * (kind == "csv")
        + good
        + damaged((LINES[kind] + "\n") * 2, edits)
        + "\n"
        + good
    )
    (path := tmp_path / "file").write_bytes(text.encode("utf-8", "surrogatepass"))
    try:
        table = tr.read(path)
        left_out = re.search(r"(\d+) of \d+ lines", caplog.text)
        with small_batches(rows=10, characters=400):
            assert tr.describe_columns(path).rows == table.height
    except tr.InputError:
        return
    if kind != "csv":
        lines = sum(bool(line.strip()) for line in re.split("[\r\n]", text))
        assert table.height + (int(left_out[1]) if left_out else 0) == lines


TABLE = pl.DataFrame(
    {"status": [200, 500, None], "http.path": ["/", "é", None], "s": [{"a": 1}] * 3}
)
TOKENS = [
    *(
        "status",
        "STATUS",
        "http.path",
        '"http.path"',
        "s.a",
        "s",
        "nope",
        "'é'",
        "500",
        "NULL",
        "*",
        "?",
        "$1",
    ),
    *(
        "(",
        ")",
        "[",
        "]",
        ",",
        ";",
        "--",
        "/*",
        "'",
        '"',
        "\n",
        "\x00",
        "=",
        ">=",
        "+",
        "::INT",
        "->",
        ".",
    ),
    *(
        "AND",
        "NOT",
        "IN",
        "IS",
        "LIKE",
        "AS",
        "FROM",
        "WHERE",
        "SELECT",
        "UNION",
        "LIMIT 1",
        "count(",
        "unnest(",
    ),
]


@settings(FUZZ, max_examples=400)
@given(st.sampled_from(["", "status >= 500 "]), st.lists(st.sampled_from(TOKENS), max_size=5))
def test_any_condition(start, tokens):
    try:
        result = tr.group_rates(TABLE, start + " ".join(tokens))
    except tr.InputError:
        return
    assert result.rows + result.left_out == TABLE.height
