import numpy as np
import pytest
from scipy import stats

import truerate as tr
from truerate.stats.binomial import binomial_tail, exact_bounds, fisher_tail
from truerate.stats.likelihood import contrast


@pytest.mark.parametrize(
    ("k", "n", "all_k", "all_n"),
    [(3, 3, 5, 300), (40, 200, 500, 10_000), (5300, 10**5, 10**6, 2e7)],
)
def test_tails_agree_with_scipy(k, n, all_k, all_n):
    assert fisher_tail(k, n, all_k, all_n) == pytest.approx(
        stats.hypergeom.sf(k - 1, all_n, all_k, n), rel=1e-5
    )
    assert binomial_tail(k, n, 0.05) == pytest.approx(stats.binom.sf(k - 1, n, 0.05))
    cells = [[k, n - k], [all_k - k, all_n - n - all_k + k]]
    g = stats.chi2_contingency(cells, correction=False, lambda_="log-likelihood").statistic
    assert contrast(float(k), float(n), float(all_k), float(all_n)) == pytest.approx(g / 2)


@pytest.mark.parametrize("k", [0, 7, 30])
def test_bounds_agree_with_scipy(k):
    assert exact_bounds(k, 30, 0.025, 0.025) == pytest.approx(
        stats.binomtest(k, 30).proportion_ci()
    )


@pytest.mark.parametrize(("strength", "leader"), [(19, 2), (21, 1), (124, 1), (126, 0)])
def test_strength_trades_size_against_rate(strength, leader):
    assert tr.smooth_rate([100, 15, 3], [1000, 100, 10], 0.05, strength).argmax() == leader


def test_smooth_rate_at_its_edges():
    assert tr.smooth_rate(0, 0, 0.05, 0) == 0.05
    assert np.isnan(tr.smooth_rate(1, np.nan, 0.05, 10))
    for arguments in [(3, 2, 0.1, 1), (1, 2, 5, 1), (1, 2, 0.1, -1), ([1, 1], [2, 2, 2], 0.1, 1)]:
        with pytest.raises(tr.InputError):
            tr.smooth_rate(*arguments)


@pytest.mark.parametrize("deviations", [1, 4, 7])
def test_fishers_tail_at_very_large_counts(deviations):
    exact = stats.hypergeom(10**9, 10**8, 10**8)
    failures = round(exact.mean() + deviations * exact.std())
    expected = exact.pmf(np.arange(failures, failures + 20_000, 50) + 25).sum() * 50
    assert fisher_tail(failures, 10**8, 10**8, 10**9) == pytest.approx(expected, rel=0.01)
