from collections import Counter

import numpy as np
import pytest
from scipy import stats

from truerate.models import BartClassifier, BartRegressor, sampler


def test_the_chain_samples_the_exact_posterior_of_one_small_tree():
    codes = np.array([[0, 0, 1, 1, 2, 2], [0, 1, 0, 1, 0, 1]], np.uint8)
    y, cuts, noise, variance = (
        np.array([-1.0, -0.4, 0.1, 0.3, 0.4, 1.2]),
        np.array([2, 1]),
        0.2,
        0.5,
    )

    def trees(rows, depth):
        """Each tree on these rows as its leaves, with its prior times its likelihood."""
        splits = 0.95 / (1 + depth) ** 2
        fit = stats.multivariate_normal(cov=noise * np.eye(len(rows)) + variance).pdf(y[rows])
        yield (tuple(rows),), (1 - splits) * fit
        for feature, count in enumerate(cuts):
            for cut in range(count):
                left = codes[feature, rows] <= cut
                for a, weight in trees(rows[left], depth + 1) if 0 < left.sum() < len(rows) else ():
                    for b, other in trees(rows[~left], depth + 1):
                        yield a + b, splits / len(cuts) / count * weight * other

    exact, seen = Counter(), Counter()
    for leaves, weight in trees(np.arange(6), 0):
        exact[frozenset(leaves)] += weight
    model = sampler.Model(cuts, variance, 0.0, 1.0, False, 0.0)
    chain, rng = sampler.Chain.start(y, 1, noise), np.random.default_rng(0)
    for _ in range(20_000):
        sampler.advance(codes, y, model, chain, rng, 50)
        seen[
            frozenset(tuple(np.flatnonzero(chain.leaf[0] == leaf)) for leaf in set(chain.leaf[0]))
        ] += 1
    assert (
        sum(abs(exact[tree] / exact.total() - seen[tree] / 20_000) for tree in exact | seen) / 2
        < 0.025
    )


def test_intervals_cover_and_inclusion_finds_the_features():
    rng = np.random.default_rng(0)
    X = rng.random((2000, 6))
    truth = 4 * np.sin(3 * X[:, 0]) + 3 * X[:, 1]
    y = truth + rng.normal(size=2000)
    model = BartRegressor(n_trees=50, n_burn=200, n_draws=200, random_state=0).fit(
        X[:1000], y[:1000]
    )
    for values, noise in ((truth, False), (y, True)):
        low, high = model.predict_interval(X[1000:], noise=noise).T
        assert np.mean((low <= values[1000:]) & (values[1000:] <= high)) >= 0.85
    assert model.sigma_ == pytest.approx(1, abs=0.1)
    assert set(np.argsort(model.variable_inclusion_)[-2:]) == {0, 1}
    assert 1 <= model.r_hat_ < 1.3


def test_probit_probabilities():
    rng = np.random.default_rng(1)
    X = rng.random((3000, 3))
    chance = stats.norm.cdf(3 * X[:, 0] - 2)
    model = BartClassifier(n_trees=50, n_burn=200, n_draws=200, random_state=0).fit(
        X, rng.random(3000) < chance
    )
    assert np.abs(model.predict_proba(X)[:, 1] - chance).mean() < 0.04
