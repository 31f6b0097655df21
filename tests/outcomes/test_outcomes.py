import numpy as np
import pandas as pd
import polars as pl
import pytest

import truerate as tr


def overall(table, failure, **options):
    result = tr.group_rates(table, failure, **options)
    return result.rows, result.groups[0].failures, result.left_out, result.null_conditions


@pytest.mark.parametrize(
    ("yes", "no", "blank"),
    [
        (1, 0, None),
        (1.0, 0.0, np.nan),
        (True, False, None),
        ("Yes", " no", ""),
        ("TRUE", "false", "NA"),
        ("FAIL", "pass", None),
        ("bad", "good", None),
    ],
)
@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
def test_spellings_of_yes_and_no(frame, yes, no, blank):
    assert overall(frame({"result": [yes, no, no, blank]}), "result") == (3, 1, 1, 0)


def test_a_null_condition_is_no_failure():
    table = pl.DataFrame({"error": ["timeout", None, "dns", None], "ms": [1.0, np.nan, 9.0, None]})
    assert overall(table, "error = 'timeout'") == (4, 1, 0, 2)
    assert overall(table, "ms > 5") == (4, 1, 0, 2)
    assert overall(table, "ms IS NULL") == (4, 2, 0, 0)


def test_arrays_and_functions_go_by_position():
    table = pd.DataFrame({"ms": [1, 9, 9]}, index=[5, 5, 2])
    for failure in ([0, 1, 1], table["ms"] > 5, lambda t: t.ms > 5, pl.col("ms") > 5):
        assert overall(table, failure) == (3, 2, 0, 0)


def test_a_long_in_list_keeps_each_value_with_its_row():
    codes = np.random.default_rng(0).integers(20, size=600_000)
    result = tr.group_rates({"code": codes}, "code IN (1, 3, 5, 7, 9, 11, 13, 15)", by="code")
    assert {own.group["code"] for own in result.groups if own.failures} == set(range(1, 16, 2))


def test_hours_are_in_the_columns_own_zone():
    times = pd.to_datetime(["2024-06-01 03:30", "2024-06-01 23:30"]).tz_localize("Asia/Tokyo")
    assert overall(pd.DataFrame({"t": times}), "hour(t) = 3")[1] == 1


def test_columns_named_in_the_failure_are_not_searched():
    table = {"Status": [200, 500] * 50, "other": [1, 2] * 50}
    assert tr.find_segments(table, "status >= 500").skipped["Status"] == "defines the failure"


@pytest.mark.parametrize(
    ("failure", "options", "message"),
    [
        ("reslt", {}, 'no column "reslt". Did you mean "result"'),
        ("result", {}, r"has 3 values \(fail, ok, skipped\); say which.*result = '"),
        ("errors", {}, "name the column of totals with --count"),
        ("errors", {"count": "cases"}, 'row 3 has 5 failures but "cases" is only 4'),
        ("errors", {"count": "result"}, "must hold numbers"),
        ("errors - 1", {"count": "cases"}, "whole numbers of 0 or more, but row 1 has -1"),
        ("errors >", {}, "neither a column nor a SQL condition"),
        ("errors cases", {}, "may lack an operator"),
        ("errors > 'many'", {}, "cannot evaluate"),
        ("errors > (SELECT 1)", {}, "one condition on a single row"),
        ("errors > 1; SELECT 2", {}, "one condition on a single row"),
        ("sum(errors) > 1", {}, "errors"),
        ("1 = 1", {}, "names no column"),
        ([0, 1], {}, "has 2 values, but the table has 3 rows"),
        ([None, None, None], {}, "no row can be analysed"),
        (None, {}, "failure is missing"),
    ],
)
def test_bad_failures(failure, options, message):
    table = {"result": ["ok", "fail", "skipped"], "errors": [0, 2, 5], "cases": [4, 4, 4]}
    with pytest.raises(tr.InputError, match=message):
        tr.find_segments(table, failure, **options)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pl.DataFrame({"failed": []}), "has no rows"),
        (pd.DataFrame([[0, 1]], columns=["failed", "failed"]), "several columns are named failed"),
        ("nowhere.csv", 'no file "nowhere.csv"'),
        (42, "got int"),
    ],
)
def test_bad_tables(data, message):
    with pytest.raises(tr.InputError, match=message):
        tr.find_segments(data, "failed")


def test_none_is_an_answer_unless_python_wrote_it(tmp_path):
    assert tr.group_rates({"f": ["failure", "none", "none", "none"]}, "f").overall == 0.25
    assert tr.group_rates({"f": ["True", "False", "None"]}, "f").left_out == 1
    (path := tmp_path / "table.csv").write_text("f,n\nyes,1\nno,1\nnone,1\n")
    with pytest.raises(tr.InputError, match=r"3 values \(no, none, yes\)"):
        tr.group_rates(path, "f")


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ("fault", "only failures and blanks.*fault = 'error'"),
        ("dead = 'Dead'", "dead has 'dead', which would match but for"),
        ("dead = dead", "compared with itself"),
        ("table > 1", "word of SQL"),
        ("(dead = 'dead') & (fault = 'error')", "with AND"),
    ],
)
def test_slips_that_would_pass_for_a_result(failure, message):
    table = {"dead": ["dead", "alive"], "fault": ["error", None], "table": [1, 2]}
    with pytest.raises(tr.InputError, match=message):
        tr.group_rates(table, failure)


def test_text_that_no_row_has_is_pointed_out(caplog):
    assert tr.group_rates({"level": ["info", "warn"]}, "level = 'eror'").overall == 0
    assert "No row has 'eror'; values include info, warn" in caplog.text


def test_a_condition_that_ignores_letter_case_may_find_nothing():
    table = {"level": ["Error", "Info"], "ms": [1, 2]}
    assert tr.group_rates(table, "lower(level) = 'error' AND ms > 5").overall == 0


def test_a_series_in_another_order_is_refused():
    import pandas as pd

    frame = pd.DataFrame({"g": ["a", "b", "b"], "f": [1, 0, 0]})
    with pytest.raises(tr.InputError, match="another order"):
        tr.group_rates(frame[::-1], frame["f"] == 1, by="g")
    assert tr.group_rates(frame[1:], pd.Series([True, False]), by="g").overall == 0.5
