import truerate as tr
from benchmarks import share_inputs

prepare = share_inputs.tables


def fit(tables, method="auto", scored=False):
    new, labelled = tables
    score = None
    if scored:
        columns = share_inputs.score_columns(new)
        score = columns if len(columns) > 2 else columns[-1]
    return tr.estimate_share(
        new, labelled=labelled, truth="y", prediction="y_hat", score=score, method=method
    )


def summarise(result):
    return list(result.to_polars().select("share", "low", "high").row(-1))
