from sklearn.tree import DecisionTreeClassifier

from benchmarks import estimator_inputs

prepare = estimator_inputs.features_and_target


def fit(inputs):
    return DecisionTreeClassifier(random_state=estimator_inputs.SEED).fit(*inputs)


def summarise(model):
    return int(model.get_n_leaves())
