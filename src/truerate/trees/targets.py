"""What a tree predicts: how a node is smoothed, and the evidence for a cut."""

import math

import numpy as np
from scipy import special

from truerate.arrays import Floats, Ints
from truerate.stats.smoothing import shrink
from truerate.trees.cuts import Prior


class Classes:
    """One label of several classes, or several labels of two. A node's value is their
    probabilities."""

    def __init__(self, codes: Ints, classes: int, weights: Floats, strength: float) -> None:
        """`codes` has shape (rows, labels)."""
        self._classes, self._labels, self.strength = classes, int(codes.shape[1]), strength
        self.slots = np.ascontiguousarray(codes + classes * np.arange(self._labels), np.int32)
        self.amounts = np.repeat(weights[:, None], self._labels, axis=1)
        self.sums, self.weight_slots = classes * self._labels, classes

    def predictions(self, values: Floats) -> Floats:
        return values

    def smoothed(self, sums: Floats, parent: Floats | None) -> Floats:
        rows = sums[: self._classes].sum()
        return np.asarray(
            sums / rows if parent is None else shrink(sums, rows, parent, self.strength)
        )

    def prior(self, value: Floats, rows: Ints) -> Prior:
        precision = np.where(value > 0, 1 / value.clip(1e-6), 0)
        return Prior(
            value, precision, self._classes, float(self.sums - self._labels), self.strength
        )

    def fit(self, sums: Floats, prior: Prior) -> float:
        """The log marginal likelihood of each row of `sums`, added up."""
        alpha, rows = self.strength * prior.mean + 1e-12, sums[:, : self._classes].sum(axis=1)
        of_rows = special.gammaln(self.strength) - special.gammaln(rows + self.strength)
        return float(
            self._labels * of_rows.sum()
            + (special.gammaln(sums + alpha) - special.gammaln(alpha)).sum()
        )

    def gain(self, children: Floats, prior: Prior) -> float:
        """The fall in entropy, in bits, from the node's smoothed probabilities to its
        children's."""
        rows = children[:, : self._classes].sum(axis=1)
        after = special.entr(shrink(children, rows[:, None], prior.mean, self.strength)).sum(axis=1)
        return (
            float(special.entr(prior.mean).sum() - after @ rows / rows.sum())
            / math.log(2)
            / self._labels
        )


class Numbers:
    """A numeric target, standardised. A node's sums are (Σw, Σw·y), and its value is (1, mean)."""

    sums, weight_slots = 2, 1

    def __init__(self, y: Floats, weights: Floats, strength: float) -> None:
        self.centre = float(np.average(y, weights=weights))
        self.unit = float(np.sqrt(np.average((y - self.centre) ** 2, weights=weights))) or 1.0
        self._y, self.strength = (y - self.centre) / self.unit, strength
        self.slots = np.tile(np.array([0, 1], np.int32), (len(y), 1))
        self.amounts = np.column_stack([weights, weights * self._y])

    def predictions(self, values: Floats) -> Floats:
        return np.asarray(values[:, 1] * self.unit + self.centre)

    def smoothed(self, sums: Floats, parent: Floats | None) -> Floats:
        return np.asarray(
            sums / sums[0] if parent is None else shrink(sums, sums[0], parent, self.strength)
        )

    def prior(self, value: Floats, rows: Ints) -> Prior:
        variance = np.average((self._y[rows] - value[1]) ** 2, weights=self.amounts[rows, 0])
        return Prior(value, np.array([0, 1 / (variance + 1e-12)]), 1, 1.0, self.strength)

    def fit(self, sums: Floats, prior: Prior) -> float:
        """As for classes, with each mean normal about the node's."""
        rows, residuals = sums[:, 0], sums[:, 1] - sums[:, 0] * prior.mean[1]
        return float(
            (
                prior.precision[1] * residuals**2 / (rows + self.strength)
                - np.log1p(rows / self.strength)
            ).sum()
            / 2
        )

    def gain(self, children: Floats, prior: Prior) -> float:
        """The share of the node's variance that lies between its children's smoothed means."""
        rows = children[:, 0]
        apart = shrink(children[:, 1], rows, prior.mean[1], self.strength) - prior.mean[1]
        return float(prior.precision[1] * (apart**2 @ rows) / rows.sum())


Target = Classes | Numbers
