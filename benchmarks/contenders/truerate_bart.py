from benchmarks.estimator_inputs import CONFIDENCE, SEED, known_and_new
from truerate.models import BartRegressor

prepare = known_and_new


def fit(inputs, **options):
    X, y, new = inputs
    return BartRegressor(random_state=SEED, **options).fit(X, y), new


def summarise(result):
    model, new = result
    low, high = model.predict_interval(new, CONFIDENCE).T
    return {"mean": model.predict(new).tolist(), "low": low.tolist(), "high": high.tolist()}
