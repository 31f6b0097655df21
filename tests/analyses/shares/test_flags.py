"""Segments and groups of a classifier's flags."""

import numpy as np
import polars as pl
import pytest
from helpers import chances, labels

import truerate as tr


def inspected(rows, seed):
    """Line v1 really fails; on camera v2 the classifier cries wolf."""
    rng = np.random.default_rng(seed)
    table = pl.DataFrame({name: labels(rng, rows, 8) for name in ("line", "camera", "shift")})
    y = rng.random(rows) < chances(table, 0.05, {"line = 'v1'": 0.3})
    alarms = chances(table, 0.04, {"camera = 'v2'": 0.35})
    return table.with_columns(y=y, flagged=rng.random(rows) < np.where(y, 0.8, alarms))


NEW, LABELLED = inspected(40_000, 0), inspected(3000, 1)


@pytest.mark.parametrize("seed", range(5))
def test_crying_wolf_is_told_from_failing(seed):
    new = inspected(40_000, seed + 10)
    result = tr.find_segments(new, "flagged", labelled=inspected(3000, seed), truth="y")
    (real,) = result.segments
    assert real.description == "line = v1"
    assert real.low < 0.3 < real.high
    assert real.value == pytest.approx(0.3, abs=0.08)
    assert all("camera = v2" in fault.description for fault in result.classifier_faults)
    assert any(fault.fpr > 0.25 and fault.rows > 4000 for fault in result.classifier_faults)
    assert result.overall == pytest.approx(new["y"].mean(), abs=0.025)
    assert result.skipped["y"] == "defines the truth"
    assert "Classifier faults" in str(result)


def test_group_rates_use_each_groups_own_error_rates():
    by_camera = tr.group_rates(NEW, "flagged", "camera", labelled=LABELLED, truth="y")
    wolf = next(own for own in by_camera.groups if own.group == {"camera": "v2"})
    assert wolf.counted > 0.35
    assert wolf.low <= NEW["y"].mean() <= wolf.high < wolf.counted
    worst = tr.group_rates(NEW, "flagged", "line", labelled=LABELLED, truth="y").groups[0]
    assert worst.group == {"line": "v1"}
    assert worst.low < 0.3 < worst.high


def test_columns_that_the_labelled_rows_lack_are_not_searched():
    result = tr.find_segments(NEW, "flagged", labelled=LABELLED.drop("camera"), truth="y")
    assert result.skipped["camera"] == "not in the labelled table"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labelled": LABELLED}, "truth is missing"),
        ({"truth": "y"}, "none was given"),
        ({"labelled": LABELLED.filter("y"), "truth": "y"}, "both true failures and true passes"),
        ({"labelled": LABELLED, "truth": "NOT y"}, "not clearly above FPR"),
    ],
)
def test_bad_labelled_rows(options, message):
    with pytest.raises(tr.InputError, match=message):
        tr.find_segments(NEW, "flagged", **options)
