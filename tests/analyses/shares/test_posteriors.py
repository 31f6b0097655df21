import numpy as np
import pytest
from scipy.special import softmax

import truerate as tr


def plain_em(probabilities, prior):
    shares = prior
    for _ in range(3000):
        adjusted = probabilities * shares / prior
        adjusted /= adjusted.sum(axis=1, keepdims=True)
        shares, before = adjusted.mean(axis=0), shares
        if np.abs(shares - before).max() < 1e-11:
            break
    return adjusted


@pytest.mark.parametrize(
    ("rows", "shares"), [(80_000, [0.3, 0.7]), (2000, [0.5, 0.2, 0.3, 0.0]), (40, [1.0, 0.0])]
)
def test_the_estimated_prior_is_where_em_ends(rows, shares):
    rng, classes = np.random.default_rng(0), len(shares)
    prior = np.arange(1, classes + 1) / np.arange(1, classes + 1).sum()
    features = rng.normal(2 * np.eye(classes)[rng.choice(classes, rows, p=shares)])
    probabilities = softmax(2 * features + np.log(prior), axis=1)
    adjusted = tr.adjust_posteriors(probabilities, prior)
    assert adjusted == pytest.approx(plain_em(probabilities, prior), abs=1e-4)
    assert adjusted.mean(axis=0) == pytest.approx(shares, abs=0.05)


def test_a_known_prior_and_certain_rows():
    adjusted = tr.adjust_posteriors([[0.8, 0.2], [1, 0], [0, 1]], 0.2, [0.5, 0.5])
    assert adjusted == pytest.approx(np.array([[0.5, 0.5], [1, 0], [0, 1]]))
    assert tr.adjust_posteriors([0, 1, 1, 1], 0.5).tolist() == [0, 1, 1, 1]


@pytest.mark.parametrize(
    "arguments",
    [
        ([1.5], 0.2),
        ([np.nan], 0.2),
        ([[0.2, 0.2]], 0.2),
        ([], 0.2),
        ([0.5], [0.5, 0.2]),
        ([0.5], 0),
        (["a"], 0.2),
    ],
)
def test_bad_input(arguments):
    with pytest.raises(tr.InputError):
        tr.adjust_posteriors(*arguments)
