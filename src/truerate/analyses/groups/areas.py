"""Each group's AUC and average precision."""

from dataclasses import replace
from functools import partial

import numpy as np

from truerate.analyses.groups.gaps import share_bounds
from truerate.analyses.groups.label_figures import Found
from truerate.analyses.groups.model_rows import ModelParts
from truerate.analyses.groups.rankings import Ranking, Steps, class_sizes, rank_of
from truerate.arrays import Floats
from truerate.counting.groups import Placed
from truerate.features.ranks import Ranks
from truerate.measures.empirical_bayes import Groups
from truerate.outcomes.predictions import score_of
from truerate.stats.metrics import Figures, areas, placement_losses, whole_area


def group_areas(
    groups: Groups, parts: ModelParts, of: int, ranking: Ranking, ranks: Ranks | None
) -> tuple[Found, Ranking | None]:
    """The AUC of one class against the rest, and the groups' curves."""
    positive, rows = ranking.positive, ranking.rows
    new = np.diff(ranking.scores, prepend=-np.inf) > 0
    rank = np.cumsum(new) - 1
    counts = np.bincount(2 * rank + positive, rows, 2 * rank[-1] + 2).astype(np.float64)
    # Each class is scaled to a total of at least 1, which light weights may not reach.
    totals = counts.reshape(-1, 2).sum(axis=0)
    by_cell = placement_losses(counts / min(totals[totals > 0].min(), 1))
    found = areas(rank, positive, rows, ranking.group, groups.size, by_cell[2 * rank + positive])
    if not (found.positives.any() and found.negatives.any()):
        return _undefined(groups.size), None
    overall = whole_area(counts, by_cell)
    if parts.weighted:
        negatives, positives = class_sizes(parts, of)
        found = found._replace(positives=positives, negatives=negatives)

    effects = np.ones(groups.size)
    if parts.loose is not None:
        starts = ranking.scores[new]

        def losses(batch: Placed) -> list[Floats | None]:
            rank = rank_of(score_of(of, batch.values), starts, ranks)
            return [by_cell[2 * rank + (batch.values[0] == of)], None]

        totals, sizes = parts.sums(losses)
        variance = (by_cell - (1 - overall)) ** 2 @ counts / counts.sum()
        effects = groups.effects(totals, sizes, np.full(groups.size, variance))
    worth, fewer = found.worth(overall), np.minimum(found.positives, found.negatives)
    # The area's variance is only approximated, so it takes a nominal 97.5% to cover 95%.
    wins = np.nan_to_num(found.within_group).clip(0, 1) * worth
    figures = groups.share("auc", wins, worth, overall, effects, 0.975)
    if groups.fitted and worth.any():
        # The fit is in rows of a plain rate, but each class is smoothed in rows of its own.
        groups.strengths["auc"] *= float(fewer.sum() / worth.sum())
    strength = groups.strengths["auc"]
    smoothed = figures.smoothed if groups.fitted else found.smoothed(overall, strength)
    figures = figures._replace(value=found.within_group, smoothed=smoothed)
    bounds = partial(share_bounds, wins / effects, worth / effects, overall)
    return Found(overall, figures, bounds), replace(ranking, strength=strength)


def average_precisions(
    groups: Groups, parts: ModelParts, of: int, ranking: Ranking, ranks: Ranks | None
) -> Found:
    """Each is smoothed as a share of the group's positives (Boyd, Eng and Page, 2013)."""
    name, owner = "average_precision", parts.owner
    whole = Steps(replace(ranking, group=np.zeros_like(ranking.group)), 1)
    if np.isnan(overall := float(whole.metric(name)[0][0])):
        return _undefined(groups.size)
    steps = Steps(ranking, groups.size, ranks)
    values, influences = steps.metric(name)
    positives, effects = class_sizes(parts, of)[1], np.ones(groups.size)
    if parts.loose is not None:

        def influence(rows: Placed) -> Floats:
            step = steps.place(score_of(of, rows.values), owner[rows.part])
            found: Floats = influences[(rows.values[0] == of).astype(np.intp), step]
            return np.nan_to_num(found)

        moments = parts.moments(influence)
        variance = moments.squares / groups.merged(moments.rows)
        effects = groups.effects(moments.totals, moments.rows, variance)
    right = np.nan_to_num(values) * positives
    figures = groups.share(name, right, positives, overall, effects, 0.975)
    bounds = partial(share_bounds, right / effects, positives / effects, overall)
    return Found(overall, figures._replace(value=values), bounds)


def _undefined(groups: int) -> Found:
    none = np.zeros(groups)
    figures = Figures(*np.full((4, groups), np.nan))
    return Found(np.nan, figures, partial(share_bounds, none, none, np.nan))
