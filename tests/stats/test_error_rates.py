"""Under the null hypothesis, p-values are not too small and intervals cover."""

import numpy as np
import pytest
from scipy import stats

from truerate.stats import correction, homogeneity, likelihood, mixes, two_samples
from truerate.stats.tilting import Tilts

DRAWS = 1000
EVEN, SKEWED = np.full(8, 1 / 8), 1 / np.arange(1, 61) ** 1.5 / (1 / np.arange(1, 61) ** 1.5).sum()


def assert_rare(events, level):
    """Fails a procedure whose error rate is `level` once in a thousand seeds."""
    assert np.sum(events) <= stats.binom.isf(0.001, len(events), level)


def assert_valid(p_values):
    for level in (0.01, 0.05, 0.2):
        assert_rare(np.array(p_values) <= level, level)


def test_the_likelihood_ratio_against_a_fixed_rate_bounds_the_exact_tail():
    for failures in range(5, 40):
        ratio = likelihood.log_likelihood_ratio(float(failures), 40.0, 0.1, np.inf)
        assert stats.binom.sf(failures - 1, 40, 0.1) <= np.exp(-ratio)


def test_the_signed_root_of_the_likelihood_ratio_against_the_other_rows():
    inside, outside = np.random.default_rng(0).binomial([400, 3600], 0.2, (DRAWS, 2)).T * 1.0
    ratios = [
        likelihood.contrast(k, 400.0, total, 4000.0)
        for k, total in zip(inside, inside + outside, strict=True)
    ]
    assert_valid(stats.norm.sf(np.sqrt(2 * np.array(ratios))))


def test_tilting_on_skewed_values():
    rng, values = np.random.default_rng(0), np.arange(60.0)
    tilts = Tilts(values, SKEWED)
    inside, outside = (rng.multinomial(rows, SKEWED, DRAWS) @ values for rows in (50, 950))
    ratios = [
        tilts.log_likelihood_ratio(a, 50, a + b, 1000) for a, b in zip(inside, outside, strict=True)
    ]
    assert_valid(stats.norm.sf(np.sqrt(2 * np.array(ratios))))


@pytest.mark.parametrize("shift", [two_samples.ordered_shift, two_samples.unordered_shift])
@pytest.mark.parametrize(("shares", "sizes"), [(EVEN, (500, 500)), (SKEWED, (2000, 60))])
def test_two_samples_of_one_distribution(shift, shares, sizes):
    rng = np.random.default_rng(0)
    first, second = (rng.multinomial(size, shares, DRAWS).astype(float) for size in sizes)
    assert_valid([shift(*pair)[1] for pair in zip(first, second, strict=True)])


@pytest.mark.parametrize("rows", [[300, 500, 200], [8, 30, 12, 5]])
def test_groups_with_one_rate(rows):
    hits = np.random.default_rng(0).binomial(rows, 0.15, (DRAWS, len(rows)))
    assert_valid([homogeneity.same_rate(draw, np.array(rows, float)) for draw in hits])


def test_a_true_mixture_of_classes_known_from_samples():
    rng, sizes = np.random.default_rng(0), np.array([300, 150])
    classes = np.array([[0.4, 0.3, 0.15, 0.1, 0.05], [0.05, 0.1, 0.15, 0.3, 0.4]])
    p_values = []
    for counts in rng.multinomial(2000, [0.7, 0.3] @ classes, DRAWS).astype(float):
        sampled = rng.multinomial(sizes, classes) / sizes[:, None]
        p_values.append(stats.chi2.sf(*homogeneity.mixture_misfit(counts, sampled, sizes)))
    assert_valid(p_values)


@pytest.mark.parametrize("shares", [EVEN, np.arange(1, 9) / 36])
def test_the_bounds_on_a_mixs_distance(shares):
    table = np.random.default_rng(0).multinomial(400, shares, DRAWS).astype(float)
    group, category = np.nonzero(table)
    low, high = mixes.distance_bounds(
        table[group, category], category, group, EVEN, table.sum(axis=1), 1.96, 1.96
    )
    truth = ((shares - EVEN) ** 2 / EVEN).sum()
    assert_rare((truth < low) | (truth > high), 0.05)


def test_lang_reiczigel_covers_and_is_no_wider_than_needed():
    rng = np.random.default_rng(0)
    counted, tpr, fpr = (
        rng.binomial(n, p, 4000) / n for n, p in [(500, 0.325), (80, 0.85), (120, 0.1)]
    )
    low, high = correction.lang_reiczigel(counted, 500, tpr, 80, fpr, 120, 1.96)
    assert np.mean((low < 0.3) & (high > 0.3)) == pytest.approx(0.95, abs=0.015)
