from quapy.method.aggregative import EMQ

from benchmarks import share_inputs

prepare = share_inputs.posteriors


def fit(inputs):
    scores, prior = inputs
    return EMQ.EM(prior, scores)


def summarise(result):
    shares, _ = result
    return [shares[-1]]
