from mlquantify.likelihood import EMQ

from benchmarks import share_inputs

prepare = share_inputs.posteriors


def fit(inputs):
    """With the quantifier's default tolerance: the bare function's is stricter, and so slower."""
    return EMQ.EM(*inputs, tolerance=EMQ().tol)


def summarise(result):
    shares, _ = result
    return [shares[-1]]
