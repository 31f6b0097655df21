"""The paired differences between two models' metrics, in each group and overall."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl
from scipy import special

from truerate.analyses.groups.gaps import wary_variance
from truerate.analyses.groups.influences import linearise
from truerate.analyses.groups.model_rows import ModelParts, ModelRows, weights_of
from truerate.arrays import Bools, Floats
from truerate.measures.model_metrics import GROUP_METRICS
from truerate.outcomes.predictions import Predictions
from truerate.results.base import Record
from truerate.stats.metrics import divided

_TAIL = 0.025
"""The chance beyond each end of an interval; also that of any false "worse", and any "better"."""
_ROUNDING = 1e-9
"""A difference below this share of the value is none."""

Verdict = Literal["worse", "better", "neither"]


@dataclass(frozen=True)
class Difference(Record):
    """Of raw values, new less old, with a 95% interval. Biases are compared in size."""

    old: float | None
    new: float | None
    difference: float | None
    low: float | None
    high: float | None
    verdict: Verdict
    """It allows for the number of groups and metrics, as the interval does not."""


class Paired(NamedTuple):
    """One metric, by group."""

    old: Floats
    new: Floats
    variance: Floats
    """That of the difference."""
    units: Floats
    """The effective number of independent units."""
    trials: Floats
    """The same, of those that the metric rests on."""
    step: Floats
    """What one row can change a metric by, if it moves in steps."""

    def bounds(self, tail: float) -> tuple[Floats, Floats]:
        """The new model's margin is tested with the variance that it has if there is none.

        Thus a few rows that all moved one way prove nothing, as in McNemar's test.
        """
        difference = self.new - self.old
        variance = self.variance + divided(difference**2, self.trials) + self.step**2
        freedom = np.where(self.units > 1.001, (self.units - 1).clip(1), np.nan)
        reach = -special.stdtrit(freedom, tail) * np.sqrt(variance) + self.step / 2
        return difference - reach, difference + reach


@dataclass(frozen=True)
class Comparison:
    """Each array has an entry for each group, and a last one for the whole table."""

    paired: dict[str, Paired]

    @cached_property
    def figures(self) -> dict[str, Floats]:
        """Each metric's old and new value, their difference, and the ends of its interval."""
        figures = {}
        for name, pair in self.paired.items():
            most = 2 if name == "mcc" else 1 if pair.step.any() else np.inf
            ends = np.clip(pair.bounds(_TAIL), -most, most)
            figures[name] = np.array([pair.old, pair.new, pair.new - pair.old, *ends])
        return figures

    @cached_property
    def verdicts(self) -> dict[str, list[Verdict]]:
        directions = {
            name: {"high": 1, "neither": 0}.get(GROUP_METRICS[name].better, -1)
            for name in self.paired
        }
        tests = sum(
            np.isfinite(self.figures[name][3]).sum() for name in self.paired if directions[name]
        )
        words: tuple[Verdict, ...] = ("neither", "better", "worse")
        verdicts = {}
        for name, pair in self.paired.items():
            (low, high), least = pair.bounds(_TAIL / max(tests, 1)), _ROUNDING * abs(pair.old)
            signs = directions[name] * ((low > least).astype(int) - (high < -least))
            verdicts[name] = [words[sign] for sign in signs]
        return verdicts

    def having(self, verdict: Verdict) -> Bools:
        """Shape (metrics, groups + 1)."""
        return np.asarray(np.array(list(self.verdicts.values())) == verdict)

    def differences(self, at: int) -> dict[str, Difference]:
        differences = {}
        for name, figures in self.figures.items():
            old, new, change, low, high = (
                None if np.isnan(figure) else float(figure) for figure in figures[:, at]
            )
            differences[name] = Difference(old, new, change, low, high, self.verdicts[name][at])
        return differences

    def columns(self, name: str) -> dict[str, Any]:
        old, _, difference, low, high = self.figures[name][:, :-1]
        return {
            f"{name}_old": old,
            f"{name}_difference": difference,
            f"{name}_difference_low": low,
            f"{name}_difference_high": high,
            f"{name}_verdict": pl.Series(self.verdicts[name][:-1]),
        }


def compare(
    groups: ModelParts,
    whole: ModelParts | None,
    models: tuple[Predictions, Predictions],
    wanted: Sequence[str],
    beta: float,
    skip_strays: bool,
) -> Comparison:
    """`models` are the new and the old one. With groups, `whole` has all rows as one."""
    by_group = _paired(groups, models, wanted, beta, skip_strays)
    overall = _paired(whole, models, wanted, beta, skip_strays) if whole else by_group
    paired = {}
    for name in wanted:
        pair, total = by_group[name], overall[name]
        if not total.step.any():
            # A small group may not yet have met the rare rows in which the models differ most.
            squares, usual = pair.variance * pair.units**2, total.variance[0] * total.units[0]
            pair = pair._replace(variance=wary_variance(squares, pair.units, usual) / pair.units)
        paired[name] = Paired(*np.hstack([pair, total]))
    return Comparison(paired)


def _paired(
    parts: ModelParts,
    models: tuple[Predictions, Predictions],
    wanted: Sequence[str],
    beta: float,
    skip_strays: bool,
) -> dict[str, Paired]:
    new = linearise(parts, models[0], wanted, beta, skip_strays)
    old = linearise(parts.swapped(), models[1], wanted, beta, skip_strays)
    owner = parts.owner

    def amounts(rows: ModelRows) -> Iterator[Floats]:
        group, weights = owner[rows.part], weights_of(rows)
        for name in wanted:
            change = new[name].influence(rows.values, group) - old[name].influence(
                rows.other, group
            )
            yield from (weights * change, (weights * change) ** 2)

    def by_unit(totals: Floats, squares: Floats) -> Floats:
        """Each group's sum of its units' squared totals. A row without a unit is one itself."""
        if parts.loose is None:
            return squares
        return parts.merged(np.where(parts.loose, squares, totals**2))

    sums = parts.totals(amounts).reshape(len(wanted), 2, -1)
    units = parts.merged(parts.sizes[1]) ** 2 / by_unit(*parts.sizes[1:])
    paired = {}
    for name, (totals, squares) in zip(wanted, sums, strict=True):
        trials, step = units, np.zeros(parts.groups)
        if (ours := new[name].trials) is not None and (theirs := old[name].trials) is not None:
            fewer = np.minimum(ours, theirs).clip(1)
            trials, step = np.minimum(fewer, units), 1 / fewer
            if name == "auc":
                step /= 2  # A row that moves across all others changes half its pairs on average.
        variance = by_unit(totals, squares)
        paired[name] = Paired(old[name].value, new[name].value, variance, units, trials, step)
    return paired
