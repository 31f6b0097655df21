"""Seeded outcomes for every measure, as bad as each row's `weakness`: 0 is usual, 1 clearly worse.

Each measure adds only its own columns, so that no other outcome gives a segment away.
"""

import numpy as np
import polars as pl
from numpy.random import Generator
from scipy.special import expit, logit
from scipy.stats import foldnorm, norm

from benchmarks.judge import select
from benchmarks.synthetic_tables import BASE_RATE, Planted, labels

LABEL_METRICS = ("accuracy", "recall", "precision", "specificity", "npv", "f1", "mcc")
SCORE_METRICS = ("auc", "log_loss")
ERROR_METRICS = ("bias", "mae", "rmse", "std")
METRICS = (*LABEL_METRICS, *SCORE_METRICS, *ERROR_METRICS)
MEASURES = (*METRICS, "mean", "mix")
WITH_ERRORS = (*ERROR_METRICS, "mean")

# Measure → the arguments that name its columns.
ARGUMENTS = {
    **{name: {"truth": "y", "prediction": "y_hat"} for name in LABEL_METRICS + ERROR_METRICS},
    **{name: {"truth": "y", "score": "p"} for name in SCORE_METRICS},
    "rate": {"failure": "failed"},
    "mean": {"mean": "latency"},
    "mix": {"mix": "defect"},
}
ERRORS = {
    "normal": lambda rng, rows: rng.normal(size=rows),
    "log-normal": lambda rng, rows: rng.lognormal(size=rows),
    "Student-t": lambda rng, rows: rng.standard_t(2, rows),
}

PREVALENCE = 0.4
# The distance between the classes' means in usual rows, in standard deviations.
SEPARATION = 2.0
USUAL_MIX = np.array([0.40, 0.25, 0.15, 0.10, 0.06, 0.04])
WEAK_MIX = np.array([0.25, 0.20, 0.15, 0.10, 0.22, 0.08])
SHIFTED = ("x0", "x1", "c0", "c1")


def outcome(
    rng: Generator, measure: str, weakness: np.ndarray, errors: str = "normal"
) -> pl.DataFrame:
    rows = len(weakness)
    if measure == "rate":
        return pl.DataFrame({"failed": rng.random(rows) < _rate(weakness)})
    if measure == "mix":
        ends = (USUAL_MIX + np.outer(weakness, WEAK_MIX - USUAL_MIX)).cumsum(axis=1)
        codes = (rng.random((rows, 1)) > ends[:, :-1]).sum(axis=1)
        return pl.DataFrame({"defect": "d" + pl.Series(codes).cast(pl.String)})
    if measure in WITH_ERRORS:
        shift, scale = _shift_and_scale(measure, weakness)
        error = shift + scale * ERRORS[errors](rng, rows)
        if measure == "mean":
            return pl.DataFrame({"latency": error})
        truth = rng.normal(50, 10, rows)
        return pl.DataFrame({"y": truth, "y_hat": truth + error})
    positive = rng.random(rows) < PREVALENCE
    odds = _log_odds(rng.normal(_separation(weakness) * (positive - 0.5)))
    output = {"p": expit(odds)} if measure in SCORE_METRICS else {"y_hat": (odds > 0).astype(int)}
    return pl.DataFrame({"y": positive.astype(int), **output})


def true_values(measure: str, weakness: np.ndarray) -> np.ndarray:
    """What `outcome`, with normal errors, gives on endless rows of each weakness."""
    if measure == "rate":
        return _rate(weakness)
    if measure in WITH_ERRORS:
        shift, scale = _shift_and_scale(measure, weakness)
        mae = foldnorm.mean(np.abs(shift) / scale, scale=scale)
        return {"mae": mae, "rmse": np.hypot(shift, scale), "std": scale}.get(measure, shift)
    half = _separation(weakness) / 2
    recall, specificity = (norm.cdf(sign * _log_odds(sign * half) / SEPARATION) for sign in (1, -1))
    tp, tn = PREVALENCE * recall, (1 - PREVALENCE) * specificity
    fn, fp = PREVALENCE - tp, 1 - PREVALENCE - tn
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    positive_loss, negative_loss = (
        np.logaddexp(0, -sign * _log_odds(sign * half[:, None] + nodes)) @ weights / weights.sum()
        for sign in (1, -1)
    )
    return {
        "accuracy": tp + tn,
        "recall": recall,
        "precision": tp / (tp + fp),
        "specificity": specificity,
        "npv": tn / (tn + fn),
        "f1": 2 * tp / (2 * tp + fp + fn),
        "mcc": (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
        "auc": norm.cdf(half * np.sqrt(2)),
        "log_loss": PREVALENCE * positive_loss + (1 - PREVALENCE) * negative_loss,
    }[measure]


def _rate(weakness: np.ndarray) -> np.ndarray:
    return expit(logit(BASE_RATE) + 1.3 * weakness)


def _shift_and_scale(measure: str, weakness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if measure in ("bias", "mean"):
        return 0.6 * weakness, np.ones_like(weakness)
    return np.zeros_like(weakness), 1.8**weakness


def _separation(weakness: np.ndarray) -> np.ndarray:
    return SEPARATION * (1 - 0.75 * weakness)


def _log_odds(feature: np.ndarray) -> np.ndarray:
    """Calibrated for usual rows, and so overconfident in weak ones."""
    return SEPARATION * feature + logit(PREVALENCE)


def plant_weakness(rng: Generator, table: pl.DataFrame, measure: str, condition: str) -> Planted:
    weakness = select(table, [condition])[0].astype(float)
    return Planted(table.hstack(outcome(rng, measure, weakness)), [condition])


def grouped_table(
    rng: Generator, measure: str, sizes: np.ndarray, spread: float
) -> tuple[pl.DataFrame, np.ndarray]:
    """Rows with a `group` number, and each group's true value. Weaknesses are normal."""
    weakness = rng.normal(0, spread, len(sizes))
    group = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    table = outcome(rng, measure, weakness[group]).with_columns(group=group)
    return table, true_values(measure, weakness)


def drift_table(rows: int, seed: int) -> pl.DataFrame:
    """Ten numeric and ten text columns. Every other row is `current`, and differs in `SHIFTED`."""
    rng = np.random.default_rng(seed)
    current = np.arange(2 * rows) % 2 == 1
    numbers = {f"x{i}": rng.normal(size=2 * rows) for i in range(10)}
    texts = {f"c{i}": labels(rng, 2 * rows, "v", 20 - i) for i in range(10)}
    for name in SHIFTED:
        if name in numbers:
            numbers[name] += 0.3 * current
        else:
            texts[name].scatter(np.flatnonzero(current & (rng.random(2 * rows) < 0.25)), "v0")
    return pl.DataFrame({**numbers, **texts, "current": current})
