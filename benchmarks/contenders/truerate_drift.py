import truerate as tr
from benchmarks import model_inputs

prepare = model_inputs.reference_and_current


def fit(tables):
    return tr.find_drift(*tables)


def summarise(result):
    return [column.column for column in result.columns if column.drifted]
