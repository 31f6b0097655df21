"""A segment's sql, pasted into DuckDB over the user's CSV file, gives its rows or an error."""

import csv

import duckdb
import numpy as np
import pytest

import truerate as tr
from truerate.data.pasting import guarded, unguarded
from truerate.results.selection import rows_meeting

# Rows with the first value fail.
KINDS = {
    "NA among numbers": ["NA", "1", "2", "3"],
    "a dash among numbers": ["-", "1.5", "2.5", "3.5"],
    "NaN": ["NaN", "1.5", "2.5", "3.5"],
    "thousands": ["1,234.5", "12.5", "13.5", "2,000.5"],
    "thousands with points": ["1.234", "12", "13", "2.000"],
    "decimal comma": ["1,5", "2,5", "3,25", "4,5"],
    "currency": ["$12", "$13", "$14", "$15"],
    "percent": ["12%", "13%", "14%", "15%"],
    "brackets": ["(12)", "13", "14", "15"],
    "yes and no": ["yes", "no", "no", "no"],
    "y and n": ["Y", "N", "n", "N"],
    "NA among yes and no": ["NA", "yes", "no", "no"],
    "day first": ["01/02/2025", "13/02/2025", "14/02/2025", "15/03/2025"],
    "month first": ["01/02/2025", "02/01/2025", "03/01/2025", "04/01/2025"],
    "month names": ["1 Feb 2025", "2 Feb 2025", "3 Feb 2025", "4 Feb 2025"],
    "NA among dates": ["NA", "2025-01-01", "2025-01-02", "2025-01-03"],
    "one offset": [f"2025-01-01T0{hour}:00:00+02:00" for hour in range(4)],
    "summer time": [f"2025-0{m}-01T01:00:00+0{1 + (m > 3)}:00" for m in (1, 2, 6, 7)],
    "stray spaces": [" a ", "b", "c", "d"],
    "spaces around numbers": [" 1 ", "2", "3 ", "4"],
    "blank text": ["  ", "b", "c", "d"],
    "leading zeros": ["007", "7", "8", "9"],
    "lot codes": ["1E3", "1000", "2E3", "3E3"],
    "long ids": [f"1234567890123456789012{n}" for n in range(4)],
    "versions": ["3.10", "3.1", "3.2", "3.3"],
    "names that differ in case": ["a", "b", "c", "d"],
    "a padded name": ["a", "b", "c", "d"],
}
OPTIONS = {
    "month first": {"dates": "month-first"},
    "thousands with points": {"decimal": "comma"},
    "versions": {"categorical": "x"},
}
NAMES = {"names that differ in case": ["X", "x"], "a padded name": ["other", " x "]}
ROWS = np.arange(400)


def searched(path, values, names=("other", "x"), **options):
    """Writes the file, and gives the sql of its worst segment."""
    with path.open("w", newline="") as file:
        rows = [[row, "k", values[row % 4], int(row % 4 == 0 and row % 5 > 1)] for row in ROWS]
        csv.writer(file).writerows([["row", *names, "failed"], *rows])
    data = tr.scan(path, **options)
    result = tr.find_segments(data, "failed")
    return (result.segments or result.giveaways)[0].sql


def pasted(path, condition):
    with duckdb.connect() as database:
        database.execute("SET TimeZone = 'America/Denver'")
        try:
            return [
                r for (r,) in database.sql(f"SELECT row FROM '{path}' WHERE {condition}").fetchall()
            ]
        except duckdb.Error:
            return "error"


@pytest.mark.parametrize("kind", KINDS)
def test_sql_gives_the_rows_or_an_error_on_the_file_and_the_rows_as_read(tmp_path, kind):
    path, options, expected = tmp_path / "t.csv", OPTIONS.get(kind, {}), list(ROWS[::4])
    condition = searched(path, KINDS[kind], NAMES.get(kind, ("other", "x")), **options)
    assert pasted(path, condition) in (expected, "error")
    assert "error(" not in unguarded(condition)
    table = tr.read(path, **options)
    assert list(ROWS[rows_meeting(condition, table)]) == expected
    assert tr.find_segments(table, "failed", where=condition).rows == len(expected)
    if kind != "names that differ in case":
        assert duckdb.sql(f'SELECT count(*) FROM "table" WHERE {condition}').fetchall() == [(100,)]


@pytest.mark.parametrize(
    ("values", "expected"),
    [("abcd", "\"x\" = 'a'"), ("1234", '"x" = 1'), (["", "1", "2", "3"], '"x" IS NULL')],
)
def test_ordinary_columns_keep_plain_sql(tmp_path, values, expected):
    path = tmp_path / "odd [name].csv"
    assert searched(path, values) == expected


def test_a_condition_that_raises_does_not_hide_one_that_is_wrong(tmp_path):
    searched(path := tmp_path / "t.csv", KINDS["NA among numbers"])
    loud, silent = guarded(tr.scan(path), [str(path)], ['"x" = 2', '"x" IS NULL'])
    assert loud == '"x" = 2'
    assert silent.startswith("CASE WHEN typeof(\"x\") = 'VARCHAR' THEN error(")
