"""The labels of a model's rows that no searched column should restate."""

from functools import partial
from operator import itemgetter

import numpy as np

from truerate.arrays import Floats, Ints
from truerate.features.ranks import Ranks
from truerate.outcomes.predictions import Predictions
from truerate.search.restating import Watched

_LEAK = "restates the truth: a leak"
_OWN_SCORE = "restates the prediction: the model's own score"
_QUANTILES = 6
"""A regression's numbers are labelled by their rank, in this many parts."""


def watched_labels(model: Predictions) -> list[Watched]:
    watched = []
    for place, reason in enumerate((_LEAK, _OWN_SCORE)):
        if model.labels is None:
            ranks = Ranks.of(model.observed.values.map(itemgetter(place)), False, _QUANTILES)
            labels, label = len(ranks), partial(_quantile, ranks, place)
        else:
            labels, label = len(model.labels.classes), partial(_class, place)
        watched.append(Watched(reason, labels, label, numbers_only=reason == _OWN_SCORE))
    return watched


def _class(place: int, values: Floats) -> Ints:
    return np.asarray(values[place], np.uint16)


def _quantile(ranks: Ranks, place: int, values: Floats) -> Ints:
    return ranks.place(values[place])
