"""An interval that is widened because the error rates moved should hold the true share.

The truth is the simulation's own share. The scores are not normal, unlike the benchmarks', and the
kind and size of each shift are drawn at random.
"""

import numpy as np
import polars as pl
import pytest

import truerate as tr

RUNS = 100
NOISES = {
    "logistic": lambda rng, rows: rng.logistic(scale=0.55, size=rows),
    "skewed": lambda rng, rows: rng.gumbel(-0.45, 0.78, rows),
    "heavy-tailed": lambda rng, rows: 0.78 * rng.standard_t(5, rows),
}
"""Each has a mean near 0 and a standard deviation near 1."""


def scores(rng, rows, share, noise, gap, moves=(0.0, 0.0)):
    """`gap` separates the classes; `moves` is added to the negatives' and the positives' scores."""
    y = rng.random(rows) < share
    score = noise(rng, rows) + np.where(y, gap / 2 + moves[1], -gap / 2 + moves[0])
    return pl.DataFrame({"y": y, "score": score})


def flags(rng, rows, share, tpr, fpr, week=0):
    y = rng.random(rows) < share
    return pl.DataFrame({"y": y, "flag": rng.random(rows) < np.where(y, tpr, fpr), "week": week})


def failed(result, name):
    return any(check.name == name and not check.passed for check in result.checks)


def moved_scores(rng):
    """The scores of one class or of both move by 0.3 to 0.8 standard deviations."""
    noise, gap = NOISES[rng.choice(list(NOISES))], rng.uniform(1.5, 3)
    moves = rng.choice([-1, 1]) * rng.uniform(0.3, 0.8) * rng.choice([[1, 1], [1, 0], [0, 1]])
    share = rng.uniform(0.1, 0.6)
    new, labelled = scores(rng, 6000, share, noise, gap, moves), scores(rng, 2500, 0.3, noise, gap)
    result = tr.estimate_share(new.drop("y"), labelled, "y", score="score")
    return failed(result, "scores_fit"), share, result.groups[0]


def fewer_false_alarms(rng):
    """The FPR falls to half or less, which can push the adjusted count below 0."""
    tpr, fpr, share = rng.uniform(0.6, 0.9), rng.uniform(0.1, 0.25), rng.uniform(0.01, 0.1)
    new = flags(rng, 10_000, share, tpr, fpr * rng.uniform(0.1, 0.5))
    result = tr.estimate_share(new.drop("y"), flags(rng, 4000, 0.3, tpr, fpr), "y", "flag")
    return failed(result, "in_range"), share, result.groups[0]


def outbreak(rng):
    """Counting wins the backtest on weeks with a rare class, and then the class becomes common."""

    def week(number, share):
        return flags(rng, 2000, share, rng.uniform(0.15, 0.6), rng.uniform(0.005, 0.04), number)

    labelled = pl.concat([week(number, rng.uniform(0.03, 0.04)) for number in range(12)])
    share = rng.uniform(0.15, 0.5)
    result = tr.estimate_share(week(12, share).drop("y"), labelled, "y", "flag", by="week")
    return result.method == "count", share, result.groups[0]


def coverage_and_width(scenario, seed):
    """Over the runs in which the interval was widened: their number, coverage and median width."""
    rng = np.random.default_rng(seed)
    runs = [scenario(rng) for _ in range(RUNS)]
    share, low, high = np.array([(s, g.low, g.high) for widened, s, g in runs if widened]).T
    return len(share), np.mean((low <= share) & (share <= high)), np.median(high - low)


@pytest.mark.parametrize("scenario", [moved_scores, fewer_false_alarms])
def test_after_a_failed_check_the_interval_covers_and_still_says_something(scenario):
    widened, coverage, width = coverage_and_width(scenario, seed=2718)
    assert widened >= 0.8 * RUNS
    assert coverage >= 0.95
    assert width < 0.9


def test_a_count_far_beyond_the_backtest_is_covered():
    """The weeks' TPRs differ fourfold, so an interval that covers has to be wide."""
    widened, coverage, width = coverage_and_width(outbreak, seed=2718)
    assert widened >= 0.8 * RUNS
    assert coverage >= 0.93
    assert width < 0.8
