from quapy.method.aggregative import ACC
from quapy.method.confidence import AggregativeBootstrap
from sklearn.dummy import DummyClassifier

from benchmarks import share_inputs

prepare = share_inputs.labels


def fit(inputs):
    """QuaPy wants a fitted classifier, but given predictions it only reads its classes."""
    truth, predicted, new = inputs
    classifier = DummyClassifier().fit(predicted[:, None], truth)
    adjusted = ACC(classifier, fit_classifier=False, val_split=None)
    bootstrap = AggregativeBootstrap(adjusted, random_state=0)
    return bootstrap.aggregation_fit(predicted, truth).aggregate_conf(new)


def summarise(result):
    shares, intervals = result
    return [shares[-1], intervals.I_low[-1], intervals.I_high[-1]]
