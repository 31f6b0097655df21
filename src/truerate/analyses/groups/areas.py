"""Each group's AUC: exact in memory, and from a histogram of the scores for data in batches."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from truerate.arrays import Bools, Floats, Ints
from truerate.counting.groups import Parts, Placed
from truerate.features.ranks import Ranks
from truerate.features.sketch import MAX_CELLS
from truerate.measures.empirical_bayes import Groups
from truerate.outcomes.predictions import score_of
from truerate.stats.metrics import Figures, areas, placement_losses, whole_area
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


def group_areas(
    groups: Groups, part_rows: Floats, of: int, probabilities: bool
) -> tuple[float, Figures, Ranking | None]:
    """The overall AUC of one class against the rest, the groups' figures, and their curves."""
    parts, ranks = groups.parts, None
    if parts.batches.whole:
        ranking = parts.batches.sum(lambda rows: _sorted(rows, of, parts.owner))
    else:
        most = MAX_CELLS if part_rows.sum() <= MAX_ENTRIES else MAX_ENTRIES // (2 * groups.size)
        scores = parts.batches.map(lambda rows: score_of(of, rows.values))
        ranks = Ranks.of(scores, probabilities, max(most, _FEWEST_RANKS))
        ranking = _histogram(parts, of, ranks)
    positive, rows = ranking.positive, ranking.rows
    new = np.diff(ranking.scores, prepend=-np.inf) > 0
    rank = np.cumsum(new) - 1
    counts = np.bincount(2 * rank + positive, rows, 2 * rank[-1] + 2).astype(np.float64)
    by_cell = placement_losses(counts)
    found = areas(rank, positive, rows, ranking.group, groups.size, by_cell[2 * rank + positive])
    if not (found.positives.any() and found.negatives.any()):
        return np.nan, Figures(*np.full((4, groups.size), np.nan)), None
    overall = whole_area(counts, by_cell)

    effects = np.ones(groups.size)
    if parts.loose is not None:
        starts = ranking.scores[new]

        def losses(batch: Placed) -> list[Floats]:
            scores = score_of(of, batch.values)
            scores = scores if ranks is None else ranks.least_scores[ranks.place(scores)]
            return [by_cell[2 * np.searchsorted(starts, scores) + (batch.values[0] == of)]]

        variance = (by_cell - (1 - overall)) ** 2 @ counts / counts.sum()
        effects = groups.effects(parts.sums(losses)[0], part_rows, np.full(groups.size, variance))
    worth, fewer = found.worth(overall), np.minimum(found.positives, found.negatives)
    # The area's variance is only approximated, so it takes a nominal 97.5% to cover 95%.
    figures = groups.share(
        "auc", np.nan_to_num(found.within_group) * worth, worth, overall, effects, 0.975
    )
    if groups.fitted and worth.any():
        # The fit is in rows of a plain rate, but each class is smoothed in rows of its own.
        groups.strengths["auc"] *= float(fewer.sum() / worth.sum())
    strength = groups.strengths["auc"]
    smoothed = figures.smoothed if groups.fitted else found.smoothed(overall, strength)
    figures = figures._replace(value=found.within_group, smoothed=smoothed)
    return overall, figures, replace(ranking, strength=strength)


def _sorted(rows: Placed, of: int, owner: Ints) -> Ranking:
    scores = score_of(of, rows.values)
    order = pl.Series(scores).arg_sort().to_numpy()
    positive = (rows.values[0] == of)[order].astype(np.int64)
    return Ranking(scores[order], positive, owner[rows.part[order]], np.ones(len(order)))


def _histogram(parts: Parts, of: int, ranks: Ranks) -> Ranking:
    owner, groups = parts.owner, parts.groups

    def cell(rows: Placed) -> Ints:
        rank = ranks.place(score_of(of, rows.values)).astype(np.int64)
        return np.asarray(2 * (rank * groups + owner[rows.part]) + (rows.values[0] == of))

    cells, rows = parts.tally(cell)
    rank, group = np.divmod(cells // 2, groups)
    return Ranking(ranks.least_scores[rank], cells % 2, group, rows)
