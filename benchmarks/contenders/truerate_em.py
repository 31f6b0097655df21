import truerate as tr
from benchmarks import share_inputs

prepare = share_inputs.posteriors


def fit(inputs):
    scores, prior = inputs
    return tr.adjust_posteriors(scores, train_prior=prior)


def summarise(adjusted):
    return [adjusted[:, -1].mean()]
