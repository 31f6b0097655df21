"""Model metrics that are no single rate: F1, MCC, means over classes, and AUC.

They are screened on the error rates that they are made of. A segment that is found is then measured
properly, from its counts in the cells of a confusion matrix or of the ranked scores.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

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
    cell_rows,
    every_row,
    search_strength,
    tails,
)
from truerate.measures.estimate import Estimate
from truerate.measures.screen import Screen
from truerate.measures.wording import Wording
from truerate.outcomes.predictions import score_of
from truerate.report.view import counted as counted_noun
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
"""How many of the rarest classes get a screen of their own."""
_CONFIRMING = 0.1
"""The metric's own one-sided bound at this level must be beyond the overall value."""


def stray_note(strays: int) -> str:
    return (
        f"Means over the classes leave out {counted_noun(strays, 'stray label')}: in very few rows,"
        " and never predicted or never true."
    )


class Composite(Measure):
    def __init__(
        self, name: str, wording: Wording, rows: Batches[Floats], cells: int, aims: Aims
    ) -> None:
        self.name, self.wording, self.cells, self.aims = name, wording, cells, aims
        self._whole = cell_rows(rows, self.cell, cells)
        self.strength = search_strength(aims.strength, self._whole.sum())

    @abstractmethod
    def _measure(self, cells: Floats, effect: float, below: float, above: float) -> Figures: ...

    def _measure_all(self) -> None:
        self.overall = float("nan")
        self.overall = float(self._measure(self._whole, 1, 0.5, 0.5).value[0])

    def severity(self, estimate: Estimate) -> float:
        return float(estimate.smoothed * (1 if self.aims.lowest else -1))

    def confirms(self, counted: Counted, screen: Screen) -> bool:
        assert counted.cells is not None
        found = self._measure(counted.cells, counted.effect, _CONFIRMING, _CONFIRMING)
        usual = self.overall if self.aims.baseline is None else self.aims.baseline
        beyond = found.low[0] > usual if self.aims.lowest else found.high[0] < usual
        return bool(beyond and np.isfinite(found.value[0]))

    def estimate(self, counted: Counted, screen: Screen, tail_probability: float) -> Estimate:
        assert counted.cells is not None
        found = self._measure(
            counted.cells, counted.effect, *tails(tail_probability, self.aims.lowest)
        )
        value, smoothed, low, high = (float(figure[0]) for figure in found)
        return Estimate(
            rows=round(counted.sums[-1]), value=value, smoothed=smoothed, low=low, high=high
        )

    def _rate(
        self, right: Floats, rows: Floats, prior: float, effect: float, *chances: float
    ) -> Figures:
        bounds = exact_bounds(float(right[0]) / effect, float(rows[0]) / effect, *chances)
        value, smoothed = divided(right, rows), shrink(right, rows, prior, self.strength)
        return Figures(value, smoothed, *np.array(bounds)[:, None])


class Confusion(Composite):
    """A metric of the confusion matrix, of the class `of` against the rest or of all classes."""

    def __init__(
        self,
        name: str,
        wording: Wording,
        rows: Batches[Floats],
        classes: int,
        of: int | None,
        beta: float,
        aims: Aims,
        uses_true_negatives: bool = True,
    ) -> None:
        self._positive, self._beta = of, beta
        self._classes, self._of = classes if of is None else 2, None if of is None else 1
        super().__init__(name, wording, rows, self._classes**2, aims)
        whole = Marginals.of_cells(self._whole.reshape(1, self._classes, self._classes))
        self._strays = whole.strays() & (of is None and aims.strength != 0)
        if self._strays.any():
            self.wording = replace(wording, footnote=f" {stray_note(int(self._strays.sum()))}")
        self._measure_all()
        truth, predicted = np.divmod(np.arange(self.cells), self._classes)
        wrong, everywhere = truth != predicted, np.ones(self.cells, bool)
        if not uses_true_negatives and of is not None:
            # F1 rises and falls with the share of errors among the rows that are not true
            # negatives.
            among = [truth + predicted > 0]
        else:
            # A rare class weighs as much as a common one, and its errors are lost among all errors.
            rarest = np.argsort(np.bincount(truth, self._whole), kind="stable")
            rarest = rarest[~self._strays[rarest]]
            screened = rarest[: 1 if self._classes == 2 else _MOST_CLASS_SCREENS]
            among = [everywhere, *(truth == rare for rare in screened)]
        self._by_cell = np.array(
            [*(part for cells in among for part in (wrong & cells, cells)), everywhere]
        )
        self.totals = self._by_cell @ self._whole
        made = (
            Screen.of(self.totals, 2 * at, 2 * at + 1, self.aims.lowest, self.strength)
            for at in range(len(among))
        )
        self.screens = tuple(screen for screen in made if screen.varies)

    def cell(self, values: Floats) -> Ints:
        truth, predicted = values[:2] if self._positive is None else values[:2] == self._positive
        cells: Ints = (truth * self._classes + predicted).astype(np.min_scalar_type(self.cells))
        return cells

    def adds(self, values: Floats) -> Sequence[Amounts]:
        return list(self._by_cell.take(self.cell(values), axis=1))

    def _measure(self, cells: Floats, effect: float, below: float, above: float) -> Figures:
        shape = (1, self._classes, self._classes)
        inside, whole = (Marginals.of_cells(part.reshape(shape)) for part in (cells, self._whole))

        def smoother(_: str, right: Floats, rows: Floats, prior: float) -> Figures:
            return self._rate(right, rows, prior, effect, below, above)

        metrics = LabelMetrics(inside, inside, whole, smoother, self._beta, self._strays)
        return metrics.get(self.name, self._of)


class Area(Composite):
    """AUC, screened on how each class's rows are ranked against the whole table's other class."""

    def __init__(
        self, wording: Wording, rows: Batches[Floats], of: int, probabilities: bool, aims: Aims
    ) -> None:
        self._of, self._ranks = of, Ranks.of(rows.map(partial(score_of, of)), probabilities)
        # Segments are sought on the bounded ranks everywhere. In memory their AUC can be exact.
        self._exact: Ints | None = None
        if rows.whole and self._ranks.are_shared:
            self._exact = rows.sum(
                lambda values: pl.Series(score_of(of, values)).rank("dense").to_numpy() - 1
            )
        ranks = len(self._ranks) if self._exact is None else int(self._exact.max()) + 1
        super().__init__("auc", wording, rows, 2 * ranks, aims)
        self._losses = placement_losses(self._whole)
        self._measure_all()
        counts = self._whole
        if self._exact is not None:
            counts = cell_rows(rows, self._bin, 2 * len(self._ranks))
        self._steps = np.rint(placement_losses(counts) * 256) / 256
        classes = [(self._steps[side::2], counts[side::2]) for side in (1, 0)]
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
                screen = Screen.of(
                    totals, 2 * at, 2 * at + 1, self.aims.lowest, self.strength, trials
                )
                self._tilts[screen] = Tilts(1 - levels if self.aims.lowest else levels, shares)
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
        counts = [count / screen.trials for part in (sums, pool) for count in screen.pair(part)]
        return float(np.exp(-self._tilts[screen].log_likelihood_ratio(*counts)))

    def _measure(self, cells: Floats, effect: float, below: float, above: float) -> Figures:
        cell = np.flatnonzero(cells)
        found = areas(cell // 2, cell % 2, cells[cell], 0 * cell, 1, self._losses[cell])
        if np.isnan(found.within_group[0]) or np.isnan(self.overall):
            return Figures(
                found.within_group,
                found.smoothed(self.overall, self.strength),
                np.zeros(1),
                np.ones(1),
            )
        worth = found.worth(float(found.within_group[0]))
        rate = self._rate(found.within_group * worth, worth, self.overall, effect, below, above)
        return rate._replace(
            value=found.within_group, smoothed=found.smoothed(self.overall, self.strength)
        )
