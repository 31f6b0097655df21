"""Model metrics, each built from smoothed rates. Arrays have one entry a group or segment."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from truerate.arrays import Bools, Floats, Ints
from truerate.compiled import kernel

_STRAY_ROWS, _STRAY_SHARE = 10, 0.0002
"""A stray label is in at most this many rows, or this share of them if that is more."""
_ALL_STRAYS = 0.02
"""The most that all stray labels hold of the rows. More is a long tail of real classes."""
_RARE = 0.1
"""A class is rare below this share of the size of a typical row's class."""


class Figures(NamedTuple):
    value: Floats
    """NaN where it is undefined."""
    smoothed: Floats
    low: Floats
    high: Floats


class Marginals(NamedTuple):
    """The diagonal (`right`), row sums (`true`) and column sums (`called`) of confusion
    matrices.

    Each has shape (parts, classes).
    """

    right: Floats
    true: Floats
    called: Floats

    @classmethod
    def of(cls, truth: Ints, predicted: Ints, part: Ints, parts: int, classes: int) -> "Marginals":
        if classes <= 8:
            cells = np.bincount(
                (part * classes + truth) * classes + predicted, minlength=parts * classes**2
            )
            return cls.of_cells(cells.reshape(parts, classes, classes).astype(np.float64))
        start, right = part * classes, truth == predicted
        places = ((start + truth)[right], start + truth, start + predicted)
        return cls(
            *(
                np.bincount(place, minlength=parts * classes).reshape(parts, -1).astype(float)
                for place in places
            )
        )

    @classmethod
    def of_cells(cls, cells: Floats) -> "Marginals":
        """`cells` has shape (parts, true classes, predicted classes)."""
        return cls(np.einsum("pkk->pk", cells), cells.sum(axis=2), cells.sum(axis=1))

    def rare(self) -> Bools:
        """Which classes are rare, over all the parts."""
        true = self.true.sum(axis=0)
        return np.asarray(true < _RARE * (true @ true) / true.sum())

    def strays(self) -> Bools:
        """Which labels are no real classes: in very few rows, and never predicted or never true."""
        true, called = self.true.sum(axis=0), self.called.sum(axis=0)
        few = true + called <= max(_STRAY_ROWS, _STRAY_SHARE * true.sum())
        strays = few & self.rare() & (true * called == 0)
        return np.asarray(strays & ((true + called) @ strays <= _ALL_STRAYS * true.sum()))

    def ratio(self, metric: str, of: int | None) -> tuple[Floats, Floats]:
        """The correct rows, and the rows that they are among."""
        rows = self.true.sum(axis=1)
        if of is None:
            return self.right.sum(axis=1), rows
        right, true, called = (counts[:, of] for counts in self)
        cleared = rows - true - called + right
        return {
            "recall": (right, true),
            "precision": (right, called),
            "specificity": (cleared, rows - true),
            "npv": (cleared, rows - called),
        }[metric]


RATES = ("recall", "precision", "specificity", "npv")

Smoother = Callable[[str, Floats, Floats, float], Figures]
"""Given a rate's name, correct rows, rows and prior: its figures."""


def divided(top: Floats, bottom: Floats) -> Floats:
    """top / bottom, and NaN where bottom is not positive."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))


def between(values: Floats, one_end: Floats, other_end: Floats | float) -> Floats:
    """`values`, kept between two ends. An end that is NaN is taken to be the other."""
    return np.asarray(values.clip(np.fmin(one_end, other_end), np.fmax(one_end, other_end)))


class LabelMetrics:
    """`of` is a class, judged against the rest; None gives the mean over the classes (macro)."""

    def __init__(
        self,
        parts: Marginals,
        groups: Marginals,
        overall: Marginals,
        smoother: Smoother,
        beta: float,
        strays: Bools,
    ) -> None:
        """The smoother is given the counts of `parts`, which add up to those of `groups`.

        Means over the classes leave out the `strays`.
        """
        self._strays = strays
        self._parts, self._groups, self._overall = parts, groups, overall
        self._smoother, self._beta = smoother, beta
        self._rates: dict[tuple[str, int | None], Figures] = {}

    def get(self, metric: str, of: int | None) -> Figures:
        if metric == "accuracy":
            return self._rate(metric, None)
        if of is None:
            return self._many_class_mcc() if metric == "mcc" else self._macro(metric)
        if metric in RATES:
            return self._rate(metric, of)
        return self._f_score(of) if metric == "f1" else self._mcc(of)

    def _rate(self, metric: str, of: int | None) -> Figures:
        if (metric, of) not in self._rates:
            right, rows = (float(counts[0]) for counts in self._overall.ratio(metric, of))
            # With no such rows at all, as for the precision of a class never predicted, it is 0.
            prior = right / rows if rows else 0.0
            self._rates[metric, of] = self._smoother(metric, *self._parts.ratio(metric, of), prior)
        return self._rates[metric, of]

    def _f_score(self, of: int) -> Figures:
        """The harmonic mean rises with both rates, so their bounds give its bounds."""
        weight = self._beta**2 / (1 + self._beta**2)
        recall, precision = (np.array(self._rate(name, of)[1:]) for name in RATES[:2])
        mixed = weight * precision + (1 - weight) * recall
        right, true, called = (counts[:, of] for counts in self._groups)
        value = divided(right, weight * true + (1 - weight) * called)
        return Figures(value, *np.nan_to_num(divided(recall * precision, mixed)))

    def _mcc(self, of: int) -> Figures:
        rates = np.array([self._rate(name, of) for name in RATES])
        return Figures(*(np.sqrt(rates.prod(axis=0)) - np.sqrt((1 - rates).prod(axis=0))))

    def _macro(self, metric: str) -> Figures:
        """As in scikit-learn, the raw mean is over the classes that the group holds or predicts.

        The smoothed mean also takes in the common classes, which a small group lacks by chance.
        """
        real = np.flatnonzero(~self._strays)
        value, smoothed, low, high = np.array(
            [self.get(metric, of) for of in real.tolist()]
        ).T.swapaxes(0, 1)
        present = (self._groups.true + self._groups.called > 0)[:, real]
        counted = present | ~self._overall.rare()[real]
        weights = counted / counted.sum(axis=1, keepdims=True)
        centre = (smoothed * weights).sum(axis=1)
        # Different classes' errors are partly the same rows, hence the factor on independence.
        down, up = (
            np.minimum(1.3 * np.sqrt((margins**2).sum(axis=1)), margins.sum(axis=1))
            for margins in ((smoothed - low) * weights, (high - smoothed) * weights)
        )
        raw = divided((np.nan_to_num(value) * present).sum(axis=1), present.sum(axis=1))
        return Figures(raw, centre, centre - down, centre + up)

    def _many_class_mcc(self) -> Figures:
        """Gorodkin's: accuracy beyond chance, scaled by how evenly the classes are spread."""
        accuracy, rows = self._rate("accuracy", None), self._groups.true.sum(axis=1, keepdims=True)
        whole, extra = self._overall.true.sum(), 2 * self._groups.true.shape[1]

        def scaled(rate: Floats, true: Floats, called: Floats) -> Floats:
            spread = (1 - (true**2).sum(axis=1)) * (1 - (called**2).sum(axis=1))
            return divided(
                rate - (true * called).sum(axis=1), np.sqrt(spread.clip(0) * (spread > 1e-15))
            )

        raw = scaled(accuracy.value, *(divided(counts, rows) for counts in self._groups[1:]))
        pairs = zip(self._groups[1:], self._overall[1:], strict=True)
        shares = [(counts + extra * usual / whole) / (rows + extra) for counts, usual in pairs]
        return Figures(
            raw, *(np.nan_to_num(scaled(figure, *shares)).clip(-1, 1) for figure in accuracy[1:])
        )


class Areas(NamedTuple):
    """Areas under ROC curves, for each group, and its numbers of positive and negative rows.

    The first ranks the group's positives against its negatives; the second, its positives
    against the whole table's negatives; the third, the table's positives against its negatives.
    """

    within_group: Floats
    group_positives_to_all: Floats
    all_positives_to_group: Floats
    positives: Floats
    negatives: Floats

    def smoothed(self, overall: float, strength: float) -> Floats:
        """The area under the curve of smoothed recall against 1 − smoothed specificity.

        A group's scores may all be shifted, which says nothing of how it ranks its rows, so the
        area is kept between the raw one and the overall one.
        """
        w1, w0 = (np.nan_to_num(divided(rows, rows + strength)) for rows in self[3:])
        within, to_all, from_all = (np.nan_to_num(area) for area in self[:3])
        area = w1 * (w0 * within + (1 - w0) * to_all) + (1 - w1) * (
            w0 * from_all + (1 - w0) * overall
        )
        return between(area, self.within_group, overall)

    def worth(self, overall: float) -> Floats:
        """The effective sample size: the rows at which a proportion has the variance of the
        area.

        The variance is Hanley and McNeil's, for a true area of `overall`.
        """
        a, n1, n0 = np.clip(overall, 1e-6, 1 - 1e-6), self.positives, self.negatives
        # Newcombe's form gives both classes the mean size, as either may have the wider spread.
        shape = (1 - a) / (2 - a) + a / (1 + a)
        return np.asarray(n1 * n0 / (1 + ((n1 + n0) / 2 - 1).clip(0) * shape))


def areas(
    rank: Ints, positive: Ints, weight: Floats, group: Ints, groups: int, losses: Floats
) -> Areas:
    """Entries are sorted by score, and ties share a `rank`. `losses` is from `placement_losses`."""
    counts, lost = (
        np.bincount(2 * group + positive, amounts, 2 * groups).astype(float).reshape(-1, 2).T
        for amounts in (weight, weight * losses)
    )
    wins = _wins(rank, positive, weight, group, groups)
    negatives, positives = counts
    to_all, from_all = 1 - divided(lost[1], positives), 1 - divided(lost[0], negatives)
    return Areas(divided(wins, positives * negatives), to_all, from_all, positives, negatives)


def whole_area(cells: Floats, losses: Floats) -> float:
    """The AUC of all the rows, from their `placement_losses`."""
    return 1 - float(losses[1::2] @ cells[1::2] / cells[1::2].sum())


def placement_losses(cells: Floats) -> Floats:
    """For a row of each cell, the share of the other class that is ranked wrongly against it.

    `cells` counts the rows at 2·rank + positive. Ties count half. The mean over either class is
    1 − AUC.
    """
    counts = cells.reshape(-1, 2)
    below = (counts.cumsum(axis=0) - counts / 2) / counts.sum(axis=0).clip(1)
    return np.column_stack([below[:, 1], 1 - below[:, 0]]).ravel()


@kernel
def _wins(rank: Ints, positive: Ints, weight: Floats, group: Ints, groups: int) -> Floats:
    """For each group, its pairs in which the positive has the higher score."""
    wins, below, tied = np.zeros(groups), np.zeros(groups), np.zeros(groups)
    start = 0
    while start < len(rank):
        end = start
        while end < len(rank) and rank[end] == rank[start]:
            tied[group[end]] += weight[end] * (1 - positive[end])
            end += 1
        for at in range(start, end):
            wins[group[at]] += weight[at] * positive[at] * (below[group[at]] + tied[group[at]] / 2)
        for at in range(start, end):
            below[group[at]] += tied[group[at]]
            tied[group[at]] = 0.0
        start = end
    return wins
