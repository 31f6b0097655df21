from benchmarks import estimator_inputs
from truerate.models import SmoothedTargetEncoder

prepare = estimator_inputs.features_and_target


def fit(inputs):
    return SmoothedTargetEncoder(random_state=estimator_inputs.SEED).fit_transform(*inputs)
