"""Whether corrected shares are right, and whether their intervals cover."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import product

import numpy as np

import truerate as tr
from benchmarks import judge, weekly_flights
from benchmarks.classified_tables import LABELLED_PRIOR, LABELLED_ROWS, shifted_tables
from benchmarks.markdown import section, share

NEW_ROWS = 2_000
REFERENCE_SHARE = 0.5
METHODS = {
    "count": {"method": "count"},
    "adjusted": {"method": "adjusted"},
    "weighted": {"method": "weighted", "score": "p1"},
    "em": {"method": "em", "score": "p1"},
    "default, with scores": {"score": "p1"},
}

INTERVALS = ("jeffreys", "bootstrap", "lang-reiczigel")
GRID_RATES = ((0.55, 0.05), (0.9, 0.01))
GRID_SHARES = (0.01, 0.05, 0.5)
GRID_LABELS = (50, 100, 500)

FLIGHT_CASES = {
    "cancelled, logistic": partial(weekly_flights.cancellations, "logistic"),
    "cancelled, boosting": partial(weekly_flights.cancellations, "boosting"),
    **{
        f"late, left over {cut} minutes late": partial(weekly_flights.late_arrivals, cut)
        for cut in (0, 15, 30, 60)
    },
}

_estimate = partial(tr.estimate_share, truth="y", prediction="y_hat")


def run() -> Iterator[str]:
    yield reference()
    yield coverage()
    yield flights()


def reference(runs: int = 1_000) -> str:
    prior = (1 - REFERENCE_SHARE, REFERENCE_SHARE)
    drawn = [shifted_tables(NEW_ROWS, prior, seed) for seed in range(runs)]
    rows = []
    for name, options in METHODS.items():
        estimates, low, high = _figures(
            _estimate(new, labelled=labelled, seed=seed, **options).groups[0]
            for seed, (new, labelled) in enumerate(drawn)
        )
        rows.append(
            {
                "Method": name,
                "Mean": f"{estimates.mean():.3f}",
                "Spread": f"{estimates.std():.3f}",
                "RMSE": f"{np.sqrt(np.mean((estimates - REFERENCE_SHARE) ** 2)):.3f}",
                "Covered": f"{judge.covered(REFERENCE_SHARE, low, high).mean():.1%}",
                "Mean width": f"{np.mean(high - low):.3f}",
            }
        )
    note = (
        f"{runs:,} runs with {LABELLED_ROWS} labelled rows, {LABELLED_PRIOR[1]:.0%} of them "
        f"positive, and {NEW_ROWS:,} new rows drawn at {REFERENCE_SHARE:.0%}. The classifier is "
        "fixed, and calibrated for the labelled rows. Spread is the standard deviation."
    )
    return section("Reference simulation", note, rows)


def coverage(runs: int = 2_000) -> str:
    rows = []
    for (tpr, fpr), true_share, labels in product(GRID_RATES, GRID_SHARES, GRID_LABELS):
        drawn = [_draw_counts(tpr, fpr, true_share, labels, seed) for seed in range(runs)]
        row = {"TPR": tpr, "FPR": fpr, "Share": f"{true_share:.0%}", "Labels": labels}
        for interval in INTERVALS:
            _, low, high = _figures(
                tr.adjusted_count(**counts, interval=interval, seed=seed).groups[0]
                for seed, counts in enumerate(drawn)
            )
            row[interval] = (
                f"{judge.covered(true_share, low, high).mean():.1%} ({np.mean(high - low):.3f})"
            )
        rows.append(row)
    note = (
        f"How often the 95% interval holds the true share in {runs:,} runs, with its mean width in "
        f"brackets. {NEW_ROWS:,} new rows; {LABELLED_PRIOR[1]:.0%} of the labels are positive."
    )
    return section("Coverage", note, rows)


def _draw_counts(tpr: float, fpr: float, true_share: float, labels: int, seed: int) -> dict:
    # A stream apart from the one that the interval draws from with the same seed.
    rng = np.random.default_rng([seed, labels])
    positive = round(labels * LABELLED_PRIOR[1])
    negative = labels - positive
    flagged = true_share * tpr + (1 - true_share) * fpr
    positives, tp, fp = rng.binomial([NEW_ROWS, positive, negative], [flagged, tpr, fpr]).tolist()
    confusion = {"tp": tp, "fn": positive - tp, "fp": fp, "tn": negative - fp}
    return {"positives": positives, "rows": NEW_ROWS, **confusion}


def flights() -> str:
    rows = [
        {"Case": name, **row} for name, make in FLIGHT_CASES.items() for row in score_weeks(make())
    ]
    note = (
        f"Weeks up to {weekly_flights.SPLIT_WEEK} are labelled and the later ones are estimated. "
        "Errors are mean absolute errors in percentage points. The better error is the smaller of "
        "counting's and adjusting's, and adjusting uses the rates of all labelled weeks together."
    )
    return section("Weekly flights", note, rows)


def score_weeks(weeks: weekly_flights.Weeks) -> Iterator[dict[str, object]]:
    """The default beside counting and adjusting: a row for labels only, and one with scores."""
    truth = np.array(list(weeks.true_shares.values()))

    def weekly(labelled=weeks.labelled, **options) -> np.ndarray:
        result = _estimate(weeks.new, labelled=labelled, by="week", **options)
        groups = {group.group["week"]: group for group in result.groups}
        return _figures(groups[week] for week in weeks.true_shares)

    counting, adjusting = (
        np.abs(weekly(weeks.labelled.drop("week"), method=method)[0] - truth).mean()
        for method in ("count", "adjusted")
    )
    better = min(counting, adjusting)
    for given, score in [("labels", None), ("scores", "p")]:
        estimates, low, high = weekly(score=score)
        error = np.abs(estimates - truth).mean()
        yield {
            "Given": given,
            "Counting": f"{100 * counting:.2f}",
            "Adjusting": f"{100 * adjusting:.2f}",
            "Default": f"{100 * error:.2f}",
            "Default / better": f"{error / better:.2f}×",
            "Weeks covered": share(judge.covered(truth, low, high).sum(), len(truth)),
            "Mean width / better": f"{np.mean(high - low) / better:.1f}×",
        }


def _figures(groups: Iterable) -> np.ndarray:
    """Three rows: the groups' shares, and their intervals' low and high ends."""
    return np.array([(group.share, group.low, group.high) for group in groups], dtype=float).T
