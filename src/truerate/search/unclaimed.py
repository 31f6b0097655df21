"""The count tables of the rows that no segment has claimed yet, and the best candidates in them.

A candidate is a box: one run of bins on each axis of a table, whose depth is its number of axes.
Severe boxes have the highest lift (smoothed rate above the usual one). Likely boxes have the most
evidence (log-likelihood ratio less the penalty for multiple tests). Where the tables of a depth are
incomplete or coarse, the best boxes of the depth before serve as parents: each is extended by one
condition, from tables of its rows alone.
"""

from dataclasses import replace

import numpy as np

from truerate.arrays import Floats
from truerate.counting.batch import Rows, Rule
from truerate.counting.overlaps import Totals
from truerate.search.candidates import GRID_AT_DEPTH
from truerate.search.context import Scanned, SearchContext, best
from truerate.stats.wander import wanders

_PEELS = {1: 8, 2: 3, 3: 1}
"""How many separate segments one table may offer, by its depth. Each takes another scan."""
PARENT_STEPS = 5_000_000_000
"""Parents × rows × features, which bounds the time of counting inside parents."""
MIN_PARENTS, MAX_PARENTS = 16, 128
"""The range of the number of likely parents at each depth. A quarter as many are severe ones."""
PARENT_CELLS = 6_000_000
"""Cells in the tables of all parents, which bounds memory if a feature has very many values."""


class UnclaimedRows:
    """Counts the tables once, and keeps them and `context` up to date as rows are claimed."""

    def __init__(self, context: SearchContext, rows: int, depth: int | None = None) -> None:
        """With a `depth`, longer combinations are neither counted nor scanned."""
        self._depth = min(depth or context.penalties.depth, context.penalties.depth)
        plans = {at: plan for at, plan in context.candidates.plans.items() if at <= self._depth}
        counts = context.source.count(
            [context.tables(plan.layout, Rows((), context.removed)) for plan in plans.values()]
        )
        self._counts: dict[int, Floats] = dict(zip(plans, counts, strict=True))
        self._starts, screens = plans[1].layout.starts, context.measure.screens
        wandering = tuple(
            time
            for time in context.candidates.times
            if any(wanders(screen.pair(self.by_code(time)), screen.trials) for screen in screens)
        )
        self.context = replace(context, wandering=wandering)
        features = len(context.penalties.features)
        affordable = min(features, PARENT_STEPS // (rows * features), MAX_PARENTS)
        self._has_coarse_bins = any(
            penalties.ordered and penalties.feature.size > GRID_AT_DEPTH[3]
            for penalties in context.penalties.features
        )
        room = PARENT_CELLS // int(context.candidates.coarse.layout.starts[-1])
        self._parents = min(max(MIN_PARENTS, affordable), max(room, 4))

    def by_code(self, feature: int) -> Floats:
        """The screens' sums of the unclaimed rows, for each code of a feature."""
        return self._counts[1][:, self._starts[feature] : self._starts[feature + 1]]

    def remove(self, rules: tuple[Rule, ...]) -> None:
        """Subtract these rules' rows, which is cheaper than counting the others again."""
        context, candidates = self.context, self.context.candidates
        claimed = Rows((), context.removed, rules)
        requests = [
            context.tables(candidates.plans[depth].layout, claimed) for depth in self._counts
        ]
        *tables, sums = context.source.count([*requests, Totals(claimed, len(context.pool))])
        for counts, lost in zip(self._counts.values(), tables, strict=True):
            counts -= lost
        self.context = replace(context, pool=context.pool - sums, removed=context.removed + rules)

    def scan(self, plain: int = 0, depth: int | None = None) -> tuple[list[Scanned], list[Scanned]]:
        """The severe and the likely boxes of every depth, or of those up to `depth`.

        If `plain` is not 0, each table gives that many severe boxes, significant or not.
        """
        context, candidates = self.context, self.context.candidates
        severe: list[Scanned] = []
        likely: list[Scanned] = []
        pairs: list[tuple[Scanned, Scanned]] = []
        deepest = depth or self._depth
        for depth in range(1, deepest + 1):
            parents = []
            # Extending also finds cuts that fall inside the coarse bins of three-way tables.
            if depth in candidates.partial or (depth > 2 and self._has_coarse_bins and not plain):
                parents = best([pair[1] for pair in pairs], "evidence", self._parents)
                parents += best([pair[0] for pair in pairs], "lift", self._parents // 4)
            # The most evidence at any smaller depth; a box with far less is not kept.
            rival = max(
                (scanned.evidence.max(initial=-np.inf) for scanned in likely), default=-np.inf
            )
            proposals = dict.fromkeys(parent.proposal for parent in parents)
            inside = self._count_inside(list(dict.fromkeys(rule for rule, _ in proposals)))
            pairs = [
                context.scan(candidates.coarse, rule, inside[rule], screen, plain)
                for rule, screen in proposals
            ]
            if plan := candidates.plans.get(depth):
                peels = 1 if plain else _PEELS[depth]
                for screen in context.measure.screens:
                    pairs.append(
                        context.scan(plan, (), self._counts[depth], screen, plain, peels, rival)
                    )
            severe += [pair[0] for pair in pairs]
            likely += [pair[1] for pair in pairs]
        return severe, likely

    def _count_inside(self, parents: list[Rule]) -> dict[Rule, Floats]:
        """For each parent, a table of every feature over its unclaimed rows."""
        context, plan = self.context, self.context.candidates.coarse
        requests = [context.tables(plan.layout, Rows(rule, context.removed)) for rule in parents]
        return dict(zip(parents, context.source.count(requests), strict=True))
