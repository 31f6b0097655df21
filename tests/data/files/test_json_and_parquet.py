"""JSON layouts and keys, and what pandas, Spark and BigQuery store in Parquet."""

import json
from datetime import datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import truerate as tr
from truerate.data.files import json_records

COLUMNS = {"site": ["a", "b", "a"], "ms": [5, 7, 9]}
RECORDS = pd.DataFrame(COLUMNS).to_dict("records")
INDEXES = {
    "range": None,
    "filtered": [4, 9, 2],
    "labels": ["x", "y", "z"],
    "dates": pd.date_range("2024-01-01", periods=3),
    "levels": pd.MultiIndex.from_tuples([("p", 1), ("p", 2), ("q", 1)]),
}


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "t.json").write_text(text)
        return tr.read(tmp_path / "t.json")

    return read


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
def test_pandas_layouts(read, orient, index):
    text = pd.DataFrame(COLUMNS, INDEXES[index]).to_json(orient=orient, date_format="iso")
    assert read(text).to_dict(as_series=False) == COLUMNS


@pytest.mark.parametrize(
    "document",
    [
        COLUMNS,
        {"result": COLUMNS},
        {"took": 3, "hits": {"total": 3, "hits": RECORDS}},
        {"data": {"items": RECORDS}, "meta": {"page": 1}},
        {"columns": [{"name": "site"}, {"name": "ms"}], "data": [["a", 5], ["b", 7], ["a", 9]]},
    ],
)
def test_wrapped_tables(read, document):
    assert read(json.dumps(document, indent=1)).to_dict(as_series=False) == COLUMNS


@pytest.mark.parametrize(
    "document",
    [
        {"a": {"x": 1, "y": 2}, "b": {"x": 3, "y": 4}},
        {"a": {"x": 1, "y": 2}},
        [["a", 5], ["b", 7]],
        {"0": 1, "1": 0},
        {"name": "ms", "index": [0, 1], "data": [5, 7]},
        {"header": ["site", "ms"], "rows": [["a", 5], ["b", 7], ["a", 9]]},
        {"good": RECORDS, "bad": RECORDS},
    ],
)
def test_unclear_layouts_are_refused(read, document):
    with pytest.raises(tr.InputError, match='orient="records"'):
        read(json.dumps(document))


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("around", ["// exported today\n{}", "# a, b\n\n{}", "```json\n{}\n```\n"])
def test_comments_and_code_fences(read, around, indent):
    text = around.format(json.dumps({"data": RECORDS}, indent=indent))
    assert read(text).to_dict(as_series=False) == COLUMNS


def test_a_single_record_is_one_row(read):
    assert read('{"http": {"status": 500}, "user": {"id": "x"}}').rows() == [(500, "x")]


@pytest.mark.parametrize("before", [3, 600])
@pytest.mark.parametrize(
    ("line", "column", "value"),
    [
        ('{"a":"x","a":"y"}', "a", "y"),
        ('{"a" : "x", "b": 1, "a" : "y"}', "a", "y"),
        ('{"a":null,"a":"y"}', "a", "y"),
        ('{"a":"x","a":null}', "a", "x"),
        ('{"h":{"s":1,"s":2}}', "h.s", 2),
        ('{"h":{"s":1},"h":{"s":2}}', "h.s", 2),
        (r'{"a":"x\ud83d"}', "a", "x\ufffd"),
        (r'{"a":"\uDC00x"}', "a", "\ufffdx"),
        (r'{"a":"\ud83d\ude00"}', "a", "😀"),
        (r'{"a":"c:\\ud83d"}', "a", r"c:\ud83d"),
    ],
)
def test_odd_lines_read_alike_at_any_size(read, before, line, column, value):
    assert read('{"a":"q"}\n' * before + line)[column][-1] == value


def test_ordinary_lines_keep_the_fast_path(read, monkeypatch):
    monkeypatch.delattr(json_records, "_frame")
    records = [{"ip": "::1", "msg": 'x {"a": 1}', "h": {"s": 1, "n": None}}, {"l": [{"k": 1}]}]
    assert read("\n".join(map(json.dumps, records * 300))).height == 600


@pytest.mark.parametrize("index", INDEXES)
def test_an_unnamed_index_is_no_column(tmp_path, index):
    pd.DataFrame(COLUMNS, INDEXES[index]).to_parquet(tmp_path / "t.parquet", index=True)
    assert tr.read(tmp_path / "t.parquet").to_dict(as_series=False) == COLUMNS


def test_a_named_index_is_a_column(tmp_path):
    pd.DataFrame(COLUMNS).set_index("site").to_parquet(tmp_path / "t.parquet")
    assert tr.read(tmp_path / "t.parquet").to_dict(as_series=False) == COLUMNS


@pytest.mark.parametrize("store_schema", [False, True])
def test_far_dates_in_int96(tmp_path, store_schema):
    times = [datetime(9999, 12, 31, 23, 59, 59, 999999), datetime(1, 1, 1), None]
    path = tmp_path / "t.parquet"
    pq.write_table(
        pa.table({"t": times}),
        path,
        use_deprecated_int96_timestamps=True,
        store_schema=store_schema,
    )
    assert tr.read(path)["t"].to_list() == times


@pytest.mark.parametrize("store_schema", [False, True])
@pytest.mark.parametrize("dtype", [pa.decimal256(20, 2), pa.decimal256(76, 38)])
def test_wide_decimals(tmp_path, capfd, dtype, store_schema):
    value, path = Decimal("1.5"), tmp_path / "t.parquet"
    table = pa.table(
        {
            "plain": pa.array([value], dtype),
            "list": pa.array([[value]], pa.list_(dtype)),
            "struct": pa.array([{"x": value}], pa.struct({"x": dtype})),
        }
    )
    pq.write_table(table, path, store_schema=store_schema)
    assert tr.read(path).rows() == [(1.5, [1.5], {"x": 1.5})]
    assert tr.group_rates(table, "plain > 1").groups[0].failures == 1
    assert not capfd.readouterr().err
