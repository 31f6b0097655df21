"""Model metrics that are no single rate: F1, MCC, means over classes, and AUC.

They are screened on the error rates that they are made of. A segment that is found is then measured
properly, from its counts in the cells of a confusion matrix or of the ranked scores.
"""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from truerate.arrays import Amounts, Floats, Ints
from truerate.batches.base import Batches
from truerate.features.ranks import Ranks
from truerate.features.sketch import tally
from truerate.measures.base import (
    Aims,
    Counted,
    Measure,
    Screen,
    cell_rows,
    every_row,
    search_strength,
    tails,
)
from truerate.outcomes.predictions import score_of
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
    def __init__(self, name: str, rows: Batches[Floats], cells: int, aims: Aims) -> None:
        self.name, self.cells, self._lowest, self._baseline = (
            name,
            cells,
            aims.lowest,
            aims.baseline,
        )
        self._whole = cell_rows(rows, self.cell, cells)
        self.strength = search_strength(aims.strength, self._whole.sum())

    @abstractmethod
    def _measure(self, cells: Floats, effect: float, below: float, above: float) -> Figures: ...

    def _measure_all(self) -> None:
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

    def figures(self, counted: Counted, screen: Screen, tail_probability: float) -> dict[str, Any]:
        assert counted.cells is not None
        found = self._measure(counted.cells, counted.effect, *tails(tail_probability, self._lowest))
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
        rows: Batches[Floats],
        classes: int,
        of: int | None,
        beta: float,
        aims: Aims,
    ) -> None:
        self._positive, self._beta = of, beta
        self._classes, self._of = classes if of is None else 2, None if of is None else 1
        super().__init__(name, rows, self._classes**2, aims)
        self._measure_all()
        truth, predicted = np.divmod(np.arange(self.cells), self._classes)
        wrong, everywhere = truth != predicted, np.ones(self.cells, bool)
        if name == "f1" and of is not None:
            # F1 rises and falls with the share of errors among the rows that are not true
            # negatives.
            among = [truth + predicted > 0]
        else:
            # A rare class weighs as much as a common one, and its errors are lost among all errors.
            rarest = np.argsort(np.bincount(truth, self._whole), kind="stable")
            screened = rarest[: 1 if self._classes == 2 else _MOST_CLASS_SCREENS]
            among = [everywhere, *(truth == own for own in screened)]
        self._by_cell = np.array(
            [*(part for own in among for part in (wrong & own, own)), everywhere]
        )
        self.totals = self._by_cell @ self._whole
        made = (
            Screen.of(self.totals, 2 * at, 2 * at + 1, self._lowest, self.strength)
            for at in range(len(among))
        )
        self.screens = tuple(own for own in made if own.varies)

    def cell(self, values: Floats) -> Ints:
        truth, predicted = values[:2] if self._positive is None else values[:2] == self._positive
        cells: Ints = (truth * self._classes + predicted).astype(np.min_scalar_type(self.cells))
        return cells

    def adds(self, values: Floats) -> Sequence[Amounts]:
        return list(self._by_cell.take(self.cell(values), axis=1))

    def _measure(self, cells: Floats, effect: float, below: float, above: float) -> Figures:
        shape = (1, self._classes, self._classes)
        own, whole = (Marginals.of_cells(part.reshape(shape)) for part in (cells, self._whole))

        def smoother(_: str, right: Floats, rows: Floats, prior: float) -> Figures:
            return self._rate(right, rows, prior, effect, below, above)

        return LabelMetrics(own, own, whole, smoother, self._beta).get(self.name, self._of)


class Area(Composite):
    """AUC, screened on how each class's rows are ranked against the whole table's other class."""

    def __init__(self, rows: Batches[Floats], of: int, probabilities: bool, aims: Aims) -> None:
        self._of, self._ranks = of, Ranks.of(rows.map(partial(score_of, of)), probabilities)
        # Segments are sought on the bounded ranks everywhere. In memory their AUC can be exact.
        self._exact: Ints | None = None
        if rows.whole and self._ranks.are_shared:
            self._exact = rows.sum(
                lambda own: pl.Series(score_of(of, own)).rank("dense").to_numpy() - 1
            )
        ranks = len(self._ranks) if self._exact is None else int(self._exact.max()) + 1
        super().__init__("auc", rows, 2 * ranks, aims)
        self._losses = placement_losses(self._whole)
        self._measure_all()
        counts = self._whole
        if self._exact is not None:
            counts = cell_rows(rows, self._bin, 2 * len(self._ranks))
        self._steps = np.rint(placement_losses(counts) * 256) / 256
        classes = [(self._steps[own::2], counts[own::2]) for own in (1, 0)]
        sums = (part for steps, times in classes for part in (steps @ times, times.sum()))
        self.totals = totals = np.array([*sums, counts.sum()])
        self.screens = ()
        self._tilts: dict[Screen, Tilts] = {}
        for at, (steps, times) in enumerate(classes if np.isfinite(self.overall) else ()):
            levels, seen = tally(steps[times > 0], times[times > 0])
            shares = seen / seen.sum()
            if len(levels) > 1:
                mean = levels @ shares
                trials = mean * (1 - mean) / ((levels - mean) ** 2 @ shares)
                screen = Screen.of(totals, 2 * at, 2 * at + 1, self._lowest, self.strength, trials)
                self._tilts[screen] = Tilts(1 - levels if self._lowest else levels, shares)
                self.screens += (screen,)

    def cell(self, values: Floats) -> Ints:
        if self._exact is None:
            return self._bin(values)
        return np.asarray(2 * self._exact + (values[0] == self._of))

    def adds(self, values: Floats) -> Sequence[Amounts]:
        steps, positive = self._steps.take(self._bin(values)), values[0] == self._of
        return steps * positive, positive, steps * ~positive, ~positive, every_row(values)

    def _bin(self, values: Floats) -> Ints:
        rank = self._ranks.place(score_of(self._of, values)).astype(np.uint32)
        return np.asarray(2 * rank + (values[0] == self._of))

    def p_value(self, sums: Floats, pool: Floats, screen: Screen) -> float:
        counts = [own / screen.trials for part in (sums, pool) for own in screen.pair(part)]
        return float(np.exp(-self._tilts[screen].log_likelihood_ratio(*counts)))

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
