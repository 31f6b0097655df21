"""Model metrics that are no single rate: F1, MCC, means over classes, and AUC.

They are screened on the error rates that they are made of. A segment that is found is then measured
properly, from its counts in the cells of a confusion matrix or of the ranked scores.
"""

from abc import abstractmethod
from typing import Any

import numpy as np

from truerate.arrays import Floats, Ints
from truerate.measures.base import Counted, Measure, Screen, search_strength, tails
from truerate.stats.binomial import exact_bounds
from truerate.stats.metrics import (
    Figures,
    LabelMetrics,
    Marginals,
    areas,
    divided,
    placement_losses,
)
from truerate.stats.smoothing import shrink
from truerate.stats.tilting import Tilts

_MOST_CLASS_SCREENS = 4
_CONFIRMING = 0.1
"""The metric's own one-sided bound at this level must be beyond the overall value."""


class Composite(Measure):
    def __init__(
        self, name: str, rows: int, baseline: float | None, strength: float | None, lowest: bool
    ) -> None:
        self.name, self._lowest, self._baseline = name, lowest, baseline
        self.strength = search_strength(strength, rows)

    @abstractmethod
    def _measure(self, cells: Floats, effect: float, below: float, above: float) -> Figures: ...

    def _start(self, ratios: list[tuple[Any, Any]], cells: Ints, size: int) -> None:
        """Each ratio is (errors, the rows that they are among)."""
        self.cells = cells
        self.sums = np.array([*(own for ratio in ratios for own in ratio), np.ones(len(cells))])
        self._whole = np.bincount(cells, minlength=size).astype(np.float64)
        self.overall = float("nan")
        self.overall = float(self._measure(self._whole, 1, 0.5, 0.5).value[0])

    def severity(self, figures: dict[str, Any]) -> float:
        return float(figures["smoothed"] * (1 if self._lowest else -1))

    def confirms(self, counted: Counted, screen: Screen) -> bool:
        assert counted.cells is not None
        found = self._measure(counted.cells, counted.effect, _CONFIRMING, _CONFIRMING)
        usual = self.overall if self._baseline is None else self._baseline
        beyond = found.low[0] > usual if self._lowest else found.high[0] < usual
        return bool(beyond and np.isfinite(found.value[0]))

    def figures(self, counted: Counted, screen: Screen, doubt: float) -> dict[str, Any]:
        assert counted.cells is not None
        found = self._measure(counted.cells, counted.effect, *tails(doubt, self._lowest))
        return {key: float(own[0]) for key, own in found._asdict().items()}

    def _rate(
        self, right: Floats, rows: Floats, prior: float, effect: float, *chances: float
    ) -> Figures:
        bounds = exact_bounds(float(right[0]) / effect, float(rows[0]) / effect, *chances)
        value, smoothed = divided(right, rows), shrink(right, rows, prior, self.strength)
        return Figures(value, smoothed, *np.array(bounds)[:, None])


class Confusion(Composite):
    def __init__(
        self,
        name: str,
        codes: tuple[Ints, Ints],
        classes: int,
        of: int | None,
        beta: float,
        options: tuple[float | None, float | None, bool],
    ) -> None:
        truth, predicted = codes
        super().__init__(name, len(truth), *options)
        if of is not None:
            truth, predicted, classes, of = (truth == of) * 1, (predicted == of) * 1, 2, 1
        self._classes, self._of, self._beta = classes, of, beta
        wrong, everywhere = truth != predicted, np.ones(len(truth), bool)
        if name == "f1" and of is not None:
            # F1 rises and falls with the share of errors among the rows that are not true
            # negatives.
            among = [truth + predicted > 0]
        else:
            # A rare class weighs as much as a common one, and its errors are lost among all errors.
            rarest = np.argsort(np.bincount(truth, minlength=classes))[:_MOST_CLASS_SCREENS]
            among = [everywhere, *(truth == own for own in rarest[: 1 if classes == 2 else None])]
        self._start([(wrong & own, own) for own in among], truth * classes + predicted, classes**2)
        totals = self.sums.sum(axis=1)
        made = (
            Screen.of(totals, 2 * at, 2 * at + 1, self._lowest, self.strength)
            for at in range(len(among))
        )
        self.screens = tuple(own for own in made if own.varies)

    def _measure(self, cells: Floats, effect: float, below: float, above: float) -> Figures:
        shape = (1, self._classes, self._classes)
        own, whole = (
            Marginals.of_cells(np.pad(part, (0, self._classes**2 - len(part))).reshape(shape))
            for part in (cells, self._whole)
        )

        def smoother(_: str, right: Floats, rows: Floats, prior: float) -> Figures:
            return self._rate(right, rows, prior, effect, below, above)

        return LabelMetrics(own, own, whole, smoother, self._beta).get(self.name, self._of)


class Area(Composite):
    """AUC, screened on how each class's rows are ranked against the whole table's other class."""

    def __init__(
        self, scores: Floats, positive: Ints, options: tuple[float | None, float | None, bool]
    ) -> None:
        super().__init__("auc", len(scores), *options)
        rank = np.unique(scores, return_inverse=True)[1]
        cells, losses = 2 * rank + positive, placement_losses(rank, positive)
        self._losses = np.zeros(2 * rank.max() + 2)
        self._losses[cells] = losses
        steps = np.rint(losses * 256).astype(np.int64)
        classes = [positive == 1, positive == 0]
        self._start([(steps / 256 * own, own) for own in classes], cells, len(self._losses))
        totals, self.screens = self.sums.sum(axis=1), ()
        self._tilts: dict[Screen, Tilts] = {}
        for at, own in enumerate(classes if np.isfinite(self.overall) else ()):
            levels, times = np.unique(steps[own], return_counts=True)
            levels, shares = levels / 256, times / times.sum()
            if len(levels) > 1:
                mean = levels @ shares
                trials = mean * (1 - mean) / ((levels - mean) ** 2 @ shares)
                screen = Screen.of(totals, 2 * at, 2 * at + 1, self._lowest, self.strength, trials)
                self._tilts[screen] = Tilts(1 - levels if self._lowest else levels, shares)
                self.screens += (screen,)

    def p_value(self, sums: Floats, pool: Floats, screen: Screen) -> float:
        counts = [own / screen.trials for part in (sums, pool) for own in screen.pair(part)]
        return float(np.exp(-self._tilts[screen].surprise(*counts)))

    def _measure(self, cells: Floats, effect: float, below: float, above: float) -> Figures:
        cell = np.flatnonzero(cells)
        found = areas(cell // 2, cell % 2, cells[cell], 0 * cell, 1, self._losses[cell])
        if np.isnan(found.own[0]) or np.isnan(self.overall):
            return Figures(
                found.own, found.smoothed(self.overall, self.strength), np.zeros(1), np.ones(1)
            )
        worth = found.worth(float(found.own[0]))
        rate = self._rate(found.own * worth, worth, self.overall, effect, below, above)
        return rate._replace(value=found.own, smoothed=found.smoothed(self.overall, self.strength))
