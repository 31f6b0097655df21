from benchmarks import estimator_inputs
from truerate.models import SmoothedTreeClassifier

prepare = estimator_inputs.features_and_target


def fit(inputs):
    return SmoothedTreeClassifier().fit(*inputs)


def summarise(model):
    return model.get_n_leaves()
