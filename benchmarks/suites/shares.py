"""Speed of a corrected share and of maximum likelihood, beside the peers."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from benchmarks.classified_tables import LABELLED_PRIOR, LABELLED_ROWS, shifted_tables
from benchmarks.harness import Contender, measure
from benchmarks.markdown import section

ROWS = 1_000_000
SEED = 0
# Classes → the labelled prior and the new one.
PRIORS = {2: (LABELLED_PRIOR, (0.5, 0.5)), 10: (np.full(10, 0.1), np.arange(1, 11) / 55)}

TRUERATE = Contender("truerate", "truerate_share")
QUAPY = Contender(
    "QuaPy 0.2.3, AggregativeBootstrap", "quapy_bootstrap", ("quapy==0.2.3",), environment="quapy"
)
JUDGY = Contender("judgy 0.1.0", "judgy_bootstrap", ("judgy==0.1.0",))
FROM_LABELS = [
    TRUERATE,
    QUAPY,
    JUDGY,
    replace(JUDGY, name=f"{JUDGY.name}, 500 resamples", options={"bootstrap_iterations": 500}),
]
FROM_SCORES = [
    Contender("truerate, adjust_posteriors", "truerate_em"),
    replace(QUAPY, name="QuaPy 0.2.3, EMQ", module="quapy_em"),
    Contender("mlquantify 0.5.1, EMQ", "mlquantify_em", ("mlquantify==0.5.1",)),
    replace(TRUERATE, name="truerate, estimate_share", options={"method": "em", "scored": True}),
]


def run() -> Iterator[str]:
    yield section(
        "A share with its 95% interval",
        f"Labels only: {ROWS:,} new rows and {LABELLED_ROWS} labelled ones. Wall seconds from the "
        "arrays or frames that each contender takes to the answer, after a warm-up on a slice. "
        "Fast calls are the best of three. By default QuaPy draws 500 resamples and judgy 20,000.",
        list(_race(2, FROM_LABELS)),
    )
    yield section(
        "Maximum likelihood",
        "Calibrated scores, timed in the same way, with each contender's default stopping rule. "
        "The share is the last class's. `estimate_share` does more than the others: it starts "
        "from the two tables and also gives an interval.",
        [row for classes in PRIORS for row in _race(classes, FROM_SCORES)],
    )


def _race(classes: int, contenders: list[Contender]) -> Iterator[dict[str, object]]:
    labelled_prior, new_prior = PRIORS[classes]
    new, labelled = shifted_tables(ROWS, new_prior, SEED, labelled_prior=labelled_prior)
    # Labelled rows come first, so that the warm-up slice holds them.
    table = pl.concat([labelled, new], how="diagonal")
    results = [measure(replace(contender, warm_up=True), table) for contender in contenders]
    for contender, result in zip(contenders, results, strict=True):
        share, *interval = result.summary
        yield {
            "Classes": classes,
            "Contender": contender.name,
            "Seconds": f"{result.seconds:.4f}",
            "Relative time": f"{result.seconds / results[0].seconds:,.1f}×",
            "True share": f"{new_prior[-1]:.4f}",
            "Estimate": f"{share:.4f}",
            "Interval": " to ".join(f"{end:.4f}" for end in interval),
        }
