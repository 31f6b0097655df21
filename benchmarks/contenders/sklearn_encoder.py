from sklearn.preprocessing import TargetEncoder

from benchmarks import estimator_inputs

prepare = estimator_inputs.features_and_target


def fit(inputs):
    return TargetEncoder().fit_transform(*inputs)
