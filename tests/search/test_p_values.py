"""The search's p-values against independent values, and under the null."""

import math
from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy import stats

import truerate as tr
from truerate.data.load import load
from truerate.measures.base import Aims
from truerate.measures.registry import choose_measure
from truerate.outcomes.observations import Scope
from truerate.stats.dispersion import Variation

# One column of two values, searched at depth 1: either value has 0.88 × 0.67 / 2 of alpha.
SHARE = 0.88 * (1 - 0.33) / 2
SIDES = np.repeat(["a", "b"], [300, 700])


def only_p_value(table, *arguments, **options):
    (found,) = tr.find_segments({"side": SIDES} | table, *arguments, **options).segments
    return found.p_value


def spread_evenly(first, second):
    return np.r_[np.arange(300) < first, np.arange(700) < second]


def test_a_rate_has_fishers_p_value_over_its_share_of_alpha():
    fisher = stats.fisher_exact([[45, 255], [55, 645]], alternative="greater").pvalue
    assert only_p_value({"y": spread_evenly(45, 55)}, "y") == pytest.approx(fisher / SHARE)


def test_a_baseline_adds_the_binomial_test():
    binomial = stats.binomtest(55, 300, 0.1, alternative="greater").pvalue
    found = only_p_value({"y": spread_evenly(55, 20)}, "y", baseline=0.1)
    assert found == pytest.approx(binomial / SHARE)


@pytest.mark.parametrize(
    ("lowest", "side", "counts"), [(False, "greater", (60, 50)), (True, "less", (20, 80))]
)
def test_counts_with_exposure_have_the_conditional_binomial_test(lowest, side, counts):
    table = {"y": spread_evenly(*counts).astype(int), "years": np.where(SIDES == "a", 1.5, 1.0)}
    exact = stats.binomtest(counts[0], sum(counts), 450 / 1150, alternative=side).pvalue
    found = only_p_value(table, "y", exposure="years", lowest=lowest)
    assert found == pytest.approx(exact / SHARE, rel=1e-4)


def test_a_ratio_to_unequal_chances_is_no_surer_than_the_poisson_binomial():
    risk = np.random.default_rng(0).uniform(0.05, 0.45, 1000)
    exact = stats.poisson_binom(risk[:300]).sf(114)
    found = only_p_value({"y": spread_evenly(115, 140), "risk": risk}, "y", expected="risk")
    assert exact / SHARE <= found <= 100 * exact / SHARE


def test_a_segments_interval_is_clopper_pearsons_at_its_share():
    (found,) = tr.find_segments({"side": SIDES, "y": spread_evenly(45, 55)}, "y").segments
    assert found.low == pytest.approx(stats.beta.ppf(0.025 * SHARE, 45, 256))
    assert found.high == pytest.approx(stats.beta.ppf(0.975, 46, 255))


def test_every_outcome_of_a_tiny_table():
    """The chance of a find, summed over all outcomes, is at most alpha; and not far below it."""
    side, chance = np.repeat(["a", "b"], 14), 0.0
    for first, second in product(range(15), repeat=2):
        failed = np.r_[np.arange(14) < first, np.arange(14) < second]
        if abs(first - second) > 2 and tr.find_segments({"side": side}, failed).alarming:
            chance += math.prod(stats.binom.pmf([first, second], 14, 0.5))
    assert 0.001 < chance <= 0.05


NULLS = {
    "rate": lambda rng: ({"y": rng.random(1000) < 0.2}, {"failure": "y"}),
    "mean": lambda rng: ({"y": rng.lognormal(0, 1.5, 1000)}, {"mean": "y"}),
    "mix": lambda rng: ({"y": rng.integers(3, size=1000)}, {"mix": "y"}),
    "exposure": lambda rng: (
        {"t": (t := rng.uniform(1, 9, 1000)), "y": rng.poisson(t * rng.gamma(2, 0.5, 1000))},
        {"failure": "y", "exposure": "t"},
    ),
    "expected": lambda rng: (
        {"p": (p := rng.random(1000)), "y": rng.random(1000) < p},
        {"failure": "y", "expected": "p"},
    ),
}


@pytest.mark.parametrize("measure", NULLS)
def test_p_values_under_the_null_are_not_too_small(measure):
    rng, p_values = np.random.default_rng(1), []
    for _ in range(300):
        table, inputs = NULLS[measure](rng)
        scope = Scope(load(pl.DataFrame(table)), None)
        made, observed = choose_measure(inputs).read(scope, {"count": None} | inputs, Aims())
        made.prepare(observed.values)
        sums = observed.values.sum(
            lambda v, made=made: np.array(made.adds(v), float)[:, :100].sum(1)
        )
        p_values.append(made.p_value(sums, made.totals, made.screens[0]))
    assert np.mean(np.less(p_values, 0.02)) <= 0.04
    assert 0.02 <= np.mean(np.less(p_values, 0.2)) <= 0.25


def test_the_tail_of_gamma_rates_is_near_the_negative_binomials():
    # 40 expected failures whose rate has a Gamma shape of 10, so that the variance is 5 × 40.
    trials = 2.0**20
    found = Variation(1, 4).tail(110, 40 * trials, 1 / trials, math.inf)
    assert found == pytest.approx(stats.nbinom.sf(109, 10, 0.2), rel=0.5)
