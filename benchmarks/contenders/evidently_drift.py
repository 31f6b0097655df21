"""The harness turns telemetry off, through the environment, before this process starts."""

from evidently import DataDefinition, Dataset, Report
from evidently.presets import DataDriftPreset

from benchmarks import model_inputs

prepare = model_inputs.reference_and_current


def fit(tables):
    numbers = list(tables[0].select_dtypes("number"))
    texts = [name for name in tables[0] if name not in numbers]
    definition = DataDefinition(numerical_columns=numbers, categorical_columns=texts)
    reference, current = (Dataset.from_pandas(table, definition) for table in tables)
    return Report([DataDriftPreset()]).run(current, reference)


def summarise(snapshot):
    return [
        metric["config"]["column"]
        for metric in snapshot.dict()["metrics"]
        if "column" in metric["config"] and _drifted(metric["value"], metric["config"])
    ]


def _drifted(value, config):
    """Small tables get a p-value, and large ones a distance."""
    is_p_value = "p_value" in config["method"]
    return value < config["threshold"] if is_p_value else value >= config["threshold"]
