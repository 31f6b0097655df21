"""Each formula against scipy, statsmodels, scikit-learn or enumeration."""

import numpy as np
import pytest
from scipy import optimize, stats
from sklearn import metrics as sk
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from truerate.stats import (
    correction,
    homogeneity,
    likelihood,
    metrics,
    mixes,
    smoothing,
    two_samples,
)
from truerate.stats.tilting import Tilts


def floats(*values):
    return np.array(values, float)


def half_g(table):
    return stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic / 2


@pytest.mark.parametrize("failures", [12.0, 25.0, 40.0])
def test_binomial_log_likelihood_ratios(failures):
    table = [[failures, 40 - failures], [100 - failures, 860 + failures]]
    assert likelihood.contrast(failures, 40.0, 100.0, 1000.0) == pytest.approx(half_g(table))
    fitted, fixed = stats.binom.logpmf(failures, 40, [failures / 40, 0.1])
    assert likelihood.log_likelihood_ratio(failures, 40.0, 0.1, np.inf) == pytest.approx(
        fitted - fixed
    )


def test_a_lower_rate_is_no_evidence():
    assert likelihood.contrast(1.0, 40.0, 100.0, 1000.0) == 0
    assert Tilts(floats(0, 1), floats(0.9, 0.1)).log_likelihood_ratio(1, 40, 100, 1000) == 0


def test_tilting_a_bernoulli_gives_the_g_test():
    # The table's rate, 0.1, differs from the base distribution's, which must not matter.
    ratio = Tilts(floats(0, 1), floats(0.8, 0.2)).log_likelihood_ratio(12, 40, 100, 1000)
    assert ratio == pytest.approx(half_g([[12, 28], [88, 872]]), rel=0.01)


@pytest.mark.parametrize("total", [20, 40, 70])
def test_cramers_rate_is_the_legendre_transform_and_bounds_the_exact_tail(total):
    values, shares, rows = floats(0, 1, 9), floats(0.7, 0.25, 0.05), 12
    rate = Tilts(values, shares).rate(total / rows)
    best = optimize.minimize_scalar(
        lambda t: np.log(shares @ np.exp(t * values)) - t * total / rows
    )
    assert rate == pytest.approx(-best.fun, rel=1e-3)
    sums = np.polynomial.polynomial.polypow(np.bincount(values.astype(int), shares), rows)
    assert sums[total:].sum() <= np.exp(-rows * rate)


@pytest.mark.parametrize("table", [[[9, 1], [3, 12]], [[2, 98], [30, 270]], [[0, 5], [4, 1]]])
def test_two_shares_get_twice_fishers_smaller_tail(table):
    tail = min(stats.fisher_exact(table, side).pvalue for side in ("less", "greater"))
    first, second = table
    assert two_samples.share_p_value(first[0], sum(first), second[0], sum(second)) == pytest.approx(
        2 * tail
    )


def test_ordered_shift_is_kolmogorov_smirnov():
    rng = np.random.default_rng(0)
    samples = rng.binomial(30, 0.5, 600), rng.binomial(30, 0.53, 300)
    gap, size = stats.ks_2samp(*samples).statistic, 600 * 300 / 900
    distance, p_value = two_samples.ordered_shift(*(np.bincount(x, minlength=31) for x in samples))
    assert p_value == pytest.approx(stats.kstwobign.sf(gap * size**0.5))
    assert distance**2 == pytest.approx(gap**2 - stats.kstwobign.moment(2) / size)


def test_many_small_changes_get_twice_the_chi_square_p_value():
    first, second = np.full(10, 500.0), np.tile([270.0, 330.0], 5)
    expected = 2 * stats.chi2_contingency([first, second]).pvalue
    assert two_samples.unordered_shift(first, second)[1] == pytest.approx(expected)


def test_one_rare_change_gets_fishers_p_value_times_the_tests_made():
    first, second = np.r_[np.full(19, 500.0), 0], np.r_[np.full(19, 500.0), 20]
    tail = stats.fisher_exact([[0, 9500], [20, 9500]], "less").pvalue
    assert two_samples.unordered_shift(first, second)[1] == pytest.approx(2 * 20 * 2 * tail)


def test_a_clear_change_gets_the_total_variation_distance():
    assert two_samples.unordered_shift(floats(500, 300, 200), floats(200, 300, 500))[
        0
    ] == pytest.approx(0.3)


def test_holm():
    p_values = (np.random.default_rng(0).random(12) ** 4).tolist()
    assert two_samples.holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


def test_same_rate_is_pearsons_test_on_large_counts():
    hits, rows = floats(30, 55, 20), floats(200, 250, 180)
    assert homogeneity.same_rate(hits, rows) == pytest.approx(
        stats.chi2_contingency([hits, rows - hits]).pvalue
    )


def test_same_rate_is_the_permutation_test_on_small_counts():
    # 1 or fewer, or 5 or more, of the 6 hits fall in the first of two equal groups.
    exact = 2 * stats.hypergeom.cdf(1, 16, 6, 8)
    assert homogeneity.same_rate(floats(1, 5), floats(8, 8)) == pytest.approx(exact, abs=0.03)


def test_misfit_to_one_class_is_the_two_sample_chi_square():
    counts, labelled = floats(3000, 5200, 1800), floats(1600, 2450, 950)
    statistic, freedom = homogeneity.mixture_misfit(counts, labelled[None] / 5000, floats(5000))
    expected = stats.chi2_contingency([counts, labelled])
    assert (statistic, freedom) == pytest.approx((expected.statistic, expected.dof), rel=0.01)


def test_the_distance_of_a_mix_is_chi_square_per_row():
    table, prior = floats([10, 0, 30], [25, 20, 5]), floats(0.5, 0.3, 0.2)
    group, category = np.nonzero(table)
    expected = [stats.chisquare(row, row.sum() * prior).statistic / row.sum() for row in table]
    assert mixes.distance(table[group, category], category, group, prior, 2) == pytest.approx(
        expected
    )


def test_the_categories_that_stand_out():
    assert mixes.standing_out(floats(160, 105, 95, 40), np.full(4, 0.25)) == ([0], [3])


def test_a_smoothed_rate_is_the_beta_posterior_mean():
    assert smoothing.smooth_rate(3, 10, 0.05, 50) == pytest.approx(stats.beta.mean(5.5, 54.5))


def test_a_smoothed_variance_is_that_of_the_rows_with_the_priors_rows_added():
    x, prior_mean, prior_variance = floats(1, 4, 6, 9), 2.0, 3.0
    pooled = np.r_[x, [prior_mean] * 5]
    expected = (pooled.var() * len(pooled) + 7 * prior_variance) / (4 + 7)
    found = smoothing.smoothed_variance(x.var() * 4, 4, x.mean() - prior_mean, prior_variance, 5, 7)
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("classes", [2, 4, 10])
def test_label_metrics(classes):
    rng = np.random.default_rng(classes)
    truth = rng.integers(classes, size=500)
    predicted = np.where(rng.random(500) < 0.6, truth, rng.binomial(classes - 1, 0.6, 500))
    counts = metrics.Marginals.of(truth, predicted, np.zeros(500, int), 1, classes)
    found = metrics.LabelMetrics(
        counts,
        counts,
        counts,
        lambda _, k, n, __: metrics.Figures(*[k / n] * 4),
        2.0,
        np.zeros(classes, bool),
    )
    one = truth == 1, predicted == 1
    expected = {
        ("accuracy", None): sk.accuracy_score(truth, predicted),
        ("mcc", None): sk.matthews_corrcoef(truth, predicted),
        ("f1", None): sk.fbeta_score(truth, predicted, beta=2, average="macro"),
        ("recall", 1): sk.recall_score(*one),
        ("precision", 1): sk.precision_score(*one),
        ("specificity", 1): sk.recall_score(*one, pos_label=0),
        ("npv", 1): sk.precision_score(*one, pos_label=0),
        ("f1", 1): sk.fbeta_score(*one, beta=2),
        ("mcc", 1): sk.matthews_corrcoef(*one),
    }
    for key, value in expected.items():
        assert np.r_[found.get(*key)[:2]] == pytest.approx(value), key


def test_areas_under_the_roc_curve_with_ties_and_weights():
    rng = np.random.default_rng(0)
    rank, group = np.sort(rng.integers(12, size=400)), rng.integers(2, size=400)
    positive, weight = rng.binomial(1, (rank + 1) / 14), rng.integers(1, 4, 400).astype(float)
    cells = np.bincount(2 * rank + positive, weight, 24)
    losses = metrics.placement_losses(cells)
    found = metrics.areas(rank, positive, weight, group, 2, losses[2 * rank + positive])

    def area(rows):
        return sk.roc_auc_score(positive[rows], rank[rows], sample_weight=weight[rows])

    assert metrics.whole_area(cells, losses) == pytest.approx(area(slice(None)))
    expected = [area((group == 0) | others) for others in (False, positive == 0, positive == 1)]
    assert [areas[0] for areas in found[:3]] == pytest.approx(expected)


def test_the_effective_rows_of_an_area_give_hanley_and_mcneils_variance():
    a, n = 0.8, 50
    variance = (a * (1 - a) + (n - 1) * (a / (2 - a) + 2 * a**2 / (1 + a) - 2 * a**2)) / n**2
    areas = metrics.Areas(*floats([a], [a], [a], [n], [n]))
    assert a * (1 - a) / areas.worth(a) == pytest.approx(variance)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_inverse_of_a_confusion_matrix(classes):
    rates = np.random.default_rng(0).dirichlet(np.ones(classes), (5, classes))
    assert correction.inverted(rates) == pytest.approx(np.linalg.inv(rates))


def test_the_adjusted_count_undoes_misclassification():
    assert correction.adjust(0.3 * 0.85 + 0.7 * 0.1, 0.85, 0.1) == pytest.approx(0.3)


def test_plain_labels_get_jeffreys_posterior():
    means = correction.Tally.of_counts(floats(30, 10)).means()
    assert means.alpha == pytest.approx([30.5, 10.5])
    assert means.rows == pytest.approx(40)


def test_lang_reiczigel_with_a_perfect_classifier_is_agresti_coull():
    found = correction.lang_reiczigel(0.2, 60, 1.0, 1e12, 0.0, 1e12, stats.norm.isf(0.025))
    assert found == pytest.approx(proportion_confint(12, 60, method="agresti_coull"))
