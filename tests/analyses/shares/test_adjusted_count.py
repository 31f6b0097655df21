import json

import numpy as np
import pytest

import truerate as tr

REFERENCE = {"positives": 596, "rows": 2000, "tp": 55, "fn": 45, "fp": 20, "tn": 380}
INTERVALS = ["jeffreys", "bootstrap", "lang-reiczigel"]


def failed(result):
    return [check.name for check in result.checks if not check.passed]


@pytest.mark.parametrize(
    ("counts", "expected"),
    [((4060, 11284, 178, 1, 1, 358), (0.349, 0.372)), ((51, 2971, 32, 1, 0, 20), (0, 0.053))],
)
def test_the_published_lang_reiczigel_cases(counts, expected):
    """From the R package asht, `prevSeSp`."""
    (only,) = tr.adjusted_count(*counts, interval="lang-reiczigel").groups
    assert (round(only.low, 3), round(only.high, 3)) == expected


@pytest.mark.parametrize(("tpr", "fpr"), [(0.55, 0.05), (0.9, 0.01)])
def test_the_default_interval_covers(tpr, fpr):
    """The benchmarks measure each cell; here the cells of each classifier are pooled."""
    rng, covered = np.random.default_rng(0), []
    for share in (0.01, 0.05, 0.5):
        for labels in (50, 100, 500):
            for _ in range(100):
                positives, negatives = labels // 5, labels * 4 // 5
                tp, fp = rng.binomial(positives, tpr), rng.binomial(negatives, fpr)
                flagged = rng.binomial(2000, fpr + share * (tpr - fpr))
                found = tr.adjusted_count(flagged, 2000, tp, positives - tp, fp, negatives - fp)
                covered.append(found.groups[0].low <= share <= found.groups[0].high)
    assert np.mean(covered) >= 0.95


@pytest.mark.parametrize("interval", INTERVALS)
@pytest.mark.parametrize(
    "counts",
    [
        (0, 2000, 10, 0, 0, 40),
        (9, 9, 1, 0, 0, 1),
        (0, 10**9, 90, 10, 30, 70),
        (2000, 2000, 50, 50, 1, 99),
    ],
)
def test_intervals_are_never_empty_or_inverted(counts, interval):
    result = tr.adjusted_count(*counts, interval=interval)
    (only,) = result.groups
    assert 0 <= only.low <= only.share <= only.high <= 1
    assert only.high - only.low > 1e-4
    assert json.dumps(result.to_dict(), allow_nan=False)


def test_seeds_and_confidence():
    def bounds(**options):
        (only,) = tr.adjusted_count(**REFERENCE, **options).groups
        return only.low, only.high

    assert bounds() == bounds() != bounds(seed=1)
    assert bounds()[0] < bounds(confidence=0.8)[0] < bounds(confidence=0.8)[1] < bounds()[1]


@pytest.mark.parametrize("interval", INTERVALS)
@pytest.mark.parametrize("tp", [50, 54])
def test_a_classifier_that_tells_nothing_gives_no_confident_number(tp, interval):
    result = tr.adjusted_count(600, 2000, tp, 100 - tp, 50, 50, interval=interval)
    assert (result.groups[0].low, result.groups[0].high) == (0, 1)
    assert failed(result) == ["informative"]
    assert "cannot be told" in str(result)


def test_a_count_below_the_false_alarms_opens_the_interval():
    # A true 5% at TPR 0.8, after the FPR has fallen from 0.1 to 0.02.
    result = tr.adjusted_count(1180, 20_000, 800, 200, 400, 3600)
    assert failed(result) == ["in_range"]
    assert result.groups[0].share == 0 < 0.05 < result.groups[0].high


def test_a_flawless_classifier_is_suspected_of_having_seen_the_labelled_rows():
    assert failed(tr.adjusted_count(300, 2000, 100, 0, 0, 400)) == ["held_out"]


def test_the_labels_asked_for_do_halve_the_interval():
    counts = REFERENCE | {"positives": 59_600, "rows": 200_000}
    before = tr.adjusted_count(**counts)
    times = 1 + before.labels_to_halve / 500
    after = tr.adjusted_count(
        **counts | {k: round(counts[k] * times) for k in ("tp", "fn", "fp", "tn")}
    )
    widths = [result.groups[0].high - result.groups[0].low for result in (before, after)]
    assert widths[1] / widths[0] == pytest.approx(0.5, abs=0.04)

    few_rows = tr.adjusted_count(30, 100, 5500, 4500, 2000, 38_000)
    assert few_rows.labels_to_halve is None
    assert "the number of new rows" in few_rows.advice


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fp": -1}, "fp must be a whole number of 0 or more"),
        ({"tp": 0.55}, "tp must be a whole number"),
        ({"positives": 2001}, "cannot be more than rows"),
        ({"tp": 0, "fn": 0}, "must hold both classes"),
        ({"interval": "wald"}, "interval must be one of"),
        ({"confidence": 95}, "confidence must lie between 0 and 1"),
    ],
)
def test_bad_counts(change, message):
    with pytest.raises(tr.InputError, match=message):
        tr.adjusted_count(**REFERENCE | change)
