from judgy import estimate_success_rate

from benchmarks import share_inputs

prepare = share_inputs.labels


def fit(inputs, **options):
    return estimate_success_rate(*inputs, **options)


def summarise(result):
    return list(result)
