import re
import shlex

import numpy as np
import polars as pl
import pytest
from helpers import small_batches

import truerate as tr
from truerate.outcomes.success_names import says_success


def ways_out(call):
    """The expressions that the refusal offers, as a shell would read them."""
    with pytest.raises(tr.InputError) as refusal:
        call()
    quoted = re.findall(r'--\w+ ("(?:[^"\\]|\\.)*")', str(refusal.value))
    return [shlex.split(text)[0] for text in quoted]


def counted(table, failure, **options):
    result = tr.group_rates(table, failure, **options)
    return result.groups[0].failures, result.rows, result.left_out


def test_names_that_say_success():
    refused = (
        "passed is_ok success n_successes QC_Pass QCPassed survived isValid OK no_error onTime"
    )
    kept = "passenger_died bypass password_reset not_ok unsuccessful pass_fail invalid isNOK broken"
    assert [name for name in f"{refused} {kept}".split() if says_success(name)] == refused.split()


@pytest.mark.parametrize("name", ["passed", "QC pass"])
@pytest.mark.parametrize("blanks", [0, 2])
@pytest.mark.parametrize("count", [None, "all"])
@pytest.mark.parametrize(
    ("yes", "no", "blank"), [(True, False, None), (1.0, 0.0, np.nan), ("Yes", "no ", "NA")]
)
def test_both_ways_out_of_a_success_column(name, blanks, count, yes, no, blank):
    table = pl.DataFrame({name: [yes] * 7 + [no] * 3 + [blank] * blanks, "all": 5})
    others, these = ways_out(lambda: counted(table, name, count=count))
    cases = 5 if count else 1
    successes = 7 if isinstance(yes, float) else 7 * cases
    assert counted(table, these, count=count) == (successes, 10 * cases, blanks)
    assert counted(table, others, count=count) == (10 * cases - successes, 10 * cases, blanks)


def test_values_that_say_pass_and_fail_outrank_the_name():
    assert counted({"passed": ["pass", "pass", "FAIL"]}, "passed") == (1, 3, 0)


RESULTS = pl.DataFrame(
    {"the result": ["scrap"] * 4 + ["ok"] * 40 + ["Scrap", "scrap ", "SCRAP", None], "n": 1}
).with_columns(guess=pl.lit("scrap"), part=pl.struct(state="the result"))


@pytest.mark.parametrize(
    ("condition", "loose", "exact"),
    [
        ("{} = 'scrap'", 7, 4),
        ("'SCRAP' = {} AND n = '1'", 7, 1),
        ("{} != 'scrap'", 40, 43),
        ("{} IN ('é', 'scrap', 'Scrap')", 7, 5),
        ("{} NOT IN ('scrap', 'x')", 40, 43),
        ("{} LIKE 'scr_p'", 7, 4),
        ("{} NOT LIKE 'S%'", 40, 45),
        ("{} ILIKE 'scrap'", 7, 6),
        ("upper({}) = 'SCRAP'", 7, 6),
        ("{} != guess", 40, 43),
        ("part.state = 'scrap'", 7, 4),
    ],
)
def test_both_ways_out_of_a_near_match(condition, loose, exact):
    condition = condition.format('"the result"')
    ways = ways_out(lambda: counted(RESULTS, condition))
    assert [counted(RESULTS, way)[0] for way in ways] == [loose, exact]
    ways = ways_out(lambda: counted(RESULTS, "n = 1", where=condition))
    assert [counted(RESULTS, "n = 1", where=way)[1] for way in ways] == [loose, exact]


def test_a_near_match_in_the_last_batch_with_a_tab():
    table = pl.LazyFrame({"result": ["scrap", "ok"] * 200 + ["scrap\t"]})
    with small_batches(50, 4000):
        ways = ways_out(lambda: counted(table, "result = 'scrap'"))
        assert [counted(table, way)[0] for way in ways] == [201, 200]


def test_spellings_that_change_no_answer_are_let_be():
    table = {"result": ["scrap", "Scrap", "ok", "OK"], "line": list("abab")}
    assert counted(table, "result = 'scrap' OR result = 'Scrap'")[0] == 2
    assert counted(table, "result = 'scrap' AND line = 'a'")[0] == 1


def test_truth_is_checked_too():
    table = {"label": ["spam", "Spam", "ham"], "flag": [True, True, False]}
    with pytest.raises(tr.InputError, match="truth: label has 'Spam'"):
        tr.group_metrics(table, truth="label = 'spam'", prediction="flag")
