"""Scores in order: exact in memory, and from a histogram of them for data in batches."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from truerate.analyses.groups.model_rows import ModelParts, ModelRows, weights_of
from truerate.arrays import Bools, Floats, Ints
from truerate.data.distinct import Keyed, numbered
from truerate.features.ranks import Ranks
from truerate.features.sketch import MAX_CELLS
from truerate.outcomes.predictions import score_of
from truerate.stats.metrics import divided
from truerate.stats.smoothing import shrink

MAX_ENTRIES, _FEWEST_RANKS = 8_000_000, 256
"""The histogram has as many ranks as keep its cells that hold rows to about this many."""


@dataclass(frozen=True)
class Ranking:
    """Entries in order of score: single rows, or a group's rows of one class and rank."""

    scores: Floats
    positive: Ints
    group: Ints
    rows: Floats
    strength: float = 0.0

    def curve(self, inside: Bools, area: float) -> pl.DataFrame:
        """The ROC curve of the entries `inside`, smoothed toward the whole table's.

        The strength is `self.strength` if that gives the curve this `area`, and else one that does.
        """
        starts = np.flatnonzero(np.diff(self.scores, prepend=-np.inf))[::-1]
        size = float(self.rows @ inside)

        def reaching(entries: Bools) -> Floats:
            return np.asarray(np.r_[0, (entries * self.rows)[::-1].cumsum()[::-1][starts]])

        classes = [
            (reaching(inside & (self.positive == side)), reaching(self.positive == side))
            for side in (0, 1)
        ]

        def rates(pull: float) -> list[Floats]:
            """`pull` is strength / (rows + strength)."""
            return [
                shrink((1 - pull) * rows, (1 - pull) * rows[-1], whole / whole[-1], pull * size)
                for rows, whole in classes
            ]

        def miss(pull: float) -> float:
            fpr, tpr = rates(pull)
            return float(np.diff(fpr) @ (tpr[1:] + tpr[:-1]) / 2) - area

        pull = min(self.strength / (size + self.strength), 1.0, 0.0, key=lambda at: abs(miss(at)))
        if abs(miss(pull)) > 1e-9 and miss(0) * miss(1) < 0:
            from scipy.optimize import brentq  # Slow to import, and seldom needed.

            pull = brentq(miss, 0, 1)
        fpr, tpr = rates(pull)
        return pl.DataFrame(
            {"threshold": np.r_[np.inf, self.scores[starts]], "fpr": fpr, "tpr": tpr}
        )


def rank_scores(parts: ModelParts, of: int, probabilities: bool) -> tuple[Ranking, Ranks | None]:
    """Of one class against the rest. The ranks are those of the histogram, if one was needed."""
    owner, groups = parts.owner, parts.groups
    if parts.batches.whole:
        return parts.rows.sum(lambda rows: _sorted(rows, of, owner)), None
    most = MAX_CELLS if parts.sizes[0].sum() <= MAX_ENTRIES else MAX_ENTRIES // (2 * groups)
    scores = parts.batches.map(lambda rows: score_of(of, rows.values))
    ranks = Ranks.of(scores, probabilities, max(most, _FEWEST_RANKS))

    def tally(rows: ModelRows) -> Keyed:
        rank = ranks.place(score_of(of, rows.values)).astype(np.int64)
        cell = 2 * (rank * groups + owner[rows.part]) + (rows.values[0] == of)
        return Keyed.of(numbered(pl.DataFrame({"cell": cell})), [rows.weights])

    found = parts.rows.sum(tally).sorted()
    cells = found.keys["cell"].to_numpy()
    rank, group = np.divmod(cells // 2, groups)
    return Ranking(ranks.least_scores[rank], cells % 2, group, found.sums[0]), ranks


def _sorted(rows: ModelRows, of: int, owner: Ints) -> Ranking:
    scores = score_of(of, rows.values)
    order = pl.Series(scores).arg_sort().to_numpy()
    positive = (rows.values[0] == of)[order].astype(np.int64)
    return Ranking(scores[order], positive, owner[rows.part[order]], weights_of(rows)[order])


def rank_of(scores: Floats, distinct: Floats, ranks: Ranks | None) -> Ints:
    """Each score's place among the `distinct` scores of a ranking."""
    scores = scores if ranks is None else ranks.least_scores[ranks.place(scores)]
    return np.asarray(np.searchsorted(distinct, scores))


def class_sizes(parts: ModelParts, of: int) -> Floats:
    """Each group's effective numbers of negative and of positive rows."""
    sums = parts.totals(
        lambda rows: (
            weights_of(rows) ** power * ((rows.values[0] == of) == side)
            for power in (1, 2)
            for side in (False, True)
        )
    )
    sums = parts.merged(sums.T).T
    return np.nan_to_num(divided(sums[:2] ** 2, sums[2:]))


class Steps:
    """The steps of each group's ROC curve: one for each of its scores, from the lowest up."""

    def __init__(self, ranking: Ranking, groups: int, ranks: Ranks | None = None) -> None:
        new = np.diff(ranking.scores, prepend=-np.inf) > 0
        self._scores, self._ranks, self._groups = ranking.scores[new], ranks, groups
        keys = ranking.group.astype(np.int64) * len(self._scores) + np.cumsum(new) - 1
        self._keys, step = np.unique(keys, return_inverse=True)
        self.group = self._keys // len(self._scores)
        self._negatives, self._positives = (
            np.bincount(step, ranking.rows * (ranking.positive == side)).astype(np.float64)
            for side in (0, 1)
        )

    def place(self, scores: Floats, group: Ints) -> Ints:
        rank = rank_of(scores, self._scores, self._ranks)
        return np.asarray(np.searchsorted(self._keys, group * len(self._scores) + rank))

    def metric(self, name: str) -> tuple[Floats, Floats]:
        """Each group's value, and the influence on it of a negative and a positive at each step."""
        return self._area if name == "auc" else self._average_precision

    @cached_property
    def _area(self) -> tuple[Floats, Floats]:
        """The influences are DeLong's."""
        negatives, positives = self._total(self._negatives), self._total(self._positives)
        beaten = divided(
            self._running(self._negatives) - self._negatives / 2, negatives[self.group]
        )
        beating = divided(
            self._running(self._positives, down=True) - self._positives / 2, positives[self.group]
        )
        area = divided(self._total(beaten * self._positives), positives)
        sizes = np.array([negatives, positives])[:, self.group]
        return area, divided(np.array([beating, beaten]) - area[self.group], sizes)

    @cached_property
    def _average_precision(self) -> tuple[Floats, Floats]:
        positives = self._total(self._positives)
        called = self._running(self._positives + self._negatives, down=True)
        precision = self._running(self._positives, down=True) / called
        average = divided(self._total(precision * self._positives), positives)
        # A row changes the precision at its step and at every lower one.
        lost = self._running(self._positives * precision / called)
        gained = self._running(self._positives / called) - lost + precision - average[self.group]
        return average.clip(0, 1), divided(np.array([-lost, gained]), positives[self.group])

    def _total(self, amounts: Floats) -> Floats:
        return np.bincount(self.group, amounts, self._groups).astype(np.float64)

    def _running(self, amounts: Floats, down: bool = False) -> Floats:
        """Running sums within each group, which include the step itself."""
        frame = pl.DataFrame({"group": self.group, "amount": amounts})
        running = pl.col("amount").cum_sum(reverse=down).over("group")
        return frame.select(running).to_series().to_numpy()
