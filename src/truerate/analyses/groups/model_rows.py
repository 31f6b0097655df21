"""The rows that `group_metrics` reads: a model's output, an older model's, and weights."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from truerate.arrays import Amounts, Floats, Ints
from truerate.batches.base import Batches
from truerate.counting.groups import Moments, Parts, Placed
from truerate.features.grouping import Grouping
from truerate.outcomes.observations import Observations
from truerate.outcomes.predictions import Predictions, class_codes
from truerate.stats.metrics import Marginals, divided


class ModelRows(NamedTuple):
    """One batch. `values` are as in `Predictions`, and `other` those of the other model, if any."""

    values: Floats
    other: Floats
    part: Ints
    weights: Floats | None


@dataclass(frozen=True)
class ModelParts(Parts):
    """With weights, a group's sums are scaled to its effective sample size, (Σw)² / Σw²."""

    rows: Batches[ModelRows]
    weighted: bool

    @classmethod
    def read(
        cls,
        observed: Observations,
        grouping: Grouping,
        unit: Sequence[str],
        model: Predictions,
        weighted: bool,
    ) -> "ModelParts":
        parts = Parts.of(observed, grouping, unit).kept()
        totals, width = observed.census.totals, len(model.observed.census.totals)
        end, usual = len(totals) - weighted, totals[-1] / observed.census.rows

        def split(batch: Placed) -> ModelRows:
            weights = batch.values[-1] / usual if weighted else None
            return ModelRows(batch.values[:width], batch.values[width:end], batch.part, weights)

        rows = parts.batches.map(split)
        return cls(rows.map(_placed), parts.groups, parts.owner, parts.loose, rows, weighted)

    def swapped(self) -> "ModelParts":
        """The same rows, with the other model's values."""
        rows = self.rows.map(lambda batch: batch._replace(values=batch.other, other=batch.values))
        return replace(self, batches=rows.map(_placed), rows=rows)

    def totals(self, amounts: Callable[[ModelRows], Iterable[Amounts | None]]) -> Floats:
        """One pass of plain sums, of shape (amounts, parts). None counts the rows."""
        size = len(self)
        return self.rows.sum(
            lambda rows: np.array(
                [np.bincount(rows.part.astype(np.intp), each, size) for each in amounts(rows)],
                np.float64,
            )
        )

    @cached_property
    def sizes(self) -> Floats:
        """Each part's rows, Σw and Σw²."""
        if not self.weighted:
            return np.repeat(self.totals(lambda _: [None]), 3, axis=0)
        return self.totals(lambda rows: [None, rows.weights, weights_of(rows) ** 2])

    def scale(self, weights: Floats, squares: Floats) -> Floats:
        """From the parts' Σw and Σw²: what turns their Σw into effective rows of their group."""
        return np.nan_to_num(divided(self.merged(weights), self.merged(squares)))[self.owner]

    def sums(self, amounts: Callable[[Placed], Iterable[Amounts | None]]) -> Floats:
        if not self.weighted:
            return super().sums(amounts)
        sums = self.totals(
            lambda rows: (
                weights_of(rows) * (1 if each is None else each) for each in amounts(_placed(rows))
            )
        )
        return sums * self.scale(*self.sizes[1:])

    def moments(self, number: Callable[[Placed], Floats]) -> Moments:
        found = super().moments(number)
        if not self.weighted:
            return found
        shares = self.merged(self.sizes[1]) / self.sizes[1].sum()
        mean = float(found.means @ shares)
        variance = (found.squares / self.merged(found.rows) + (found.means - mean) ** 2) @ shares
        # Rounding keeps a group of one row at exactly one.
        return found._replace(rows=found.rows.round(12), mean=mean, variance=float(variance))

    def marginals(self, classes: int, power: int = 1) -> Marginals:
        """Of the weights to this power."""
        size = len(self)

        def count(rows: ModelRows) -> Marginals:
            (truth, called), part = class_codes(rows.values), rows.part.astype(np.int64)
            if rows.weights is None:
                return Marginals.of(truth, called, part, size, classes)
            weights = rows.weights**power
            sides = (truth, weights * (truth == called)), (truth, weights), (called, weights)
            sums = np.array(
                [
                    np.bincount(part * classes + label, amount, size * classes).reshape(size, -1)
                    for label, amount in sides
                ],
                np.float64,
            )
            return Marginals(*sums)

        return self.rows.sum(count)


def weights_of(rows: ModelRows) -> Floats:
    return np.ones(len(rows.part)) if rows.weights is None else rows.weights


def _placed(rows: ModelRows) -> Placed:
    return Placed(rows.values, rows.part)
