from collections import Counter

import numpy as np
import pytest
from nltk.probability import FreqDist, SimpleGoodTuringProbDist

import truerate as tr


@pytest.mark.parametrize(("rows", "exponent"), [(500, 1.3), (20_000, 1.5), (100_000, 1.2)])
def test_it_agrees_with_nltk(rows, exponent):
    counts = Counter(np.random.default_rng(0).zipf(exponent, rows).tolist())
    expected = SimpleGoodTuringProbDist(FreqDist(counts))
    seen, unseen = tr.good_turing(counts)
    assert unseen == pytest.approx(expected.prob("unseen"))
    # Words with the same count have the same probability, which nltk is slow to give.
    by_count = {
        times: expected.prob(word) for times, word in {n: w for w, n in counts.items()}.items()
    }
    assert seen == pytest.approx({word: by_count[times] for word, times in counts.items()})


@pytest.mark.parametrize("counts", [[7], [1, 1, 1], [5, 5, 9], [3, 1, 0, 0]])
def test_few_counts_still_give_probabilities(counts):
    seen, unseen = tr.good_turing(counts)
    assert seen[np.array(counts) > 0].sum() + unseen == pytest.approx(1)
    assert (seen > 0).all()


@pytest.mark.parametrize("counts", [[], [0, 0], [1, -1], [1.5], ["a"]])
def test_bad_counts(counts):
    with pytest.raises(tr.InputError):
        tr.good_turing(counts)
