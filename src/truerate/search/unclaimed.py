"""The count tables of the rows that no segment has claimed yet, and the best candidates in them."""

from dataclasses import replace

import numpy as np

from truerate.arrays import Floats
from truerate.counting.batch import Rows, Rule
from truerate.counting.overlaps import Totals
from truerate.search.candidates import GRID_AT_DEPTH
from truerate.search.context import Scanned, SearchContext, best

# How many separate segments one table may offer, by its depth.
_PEELS = {1: 8, 2: 3, 3: 1}
MIN_PARENTS, MAX_PARENTS, PARENT_STEPS = 16, 128, 5_000_000_000
PARENT_CELLS = 6_000_000
"""Each parent has a table of every feature, which is large if one has very many values."""


class UnclaimedRows:
    def __init__(self, context: SearchContext, rows: int) -> None:
        self.context = context
        plans = context.candidates.plans
        counts = context.source.count(
            [context.tables(plan.layout, Rows()) for plan in plans.values()]
        )
        self._counts: dict[int, Floats] = dict(zip(plans, counts, strict=True))
        features = len(context.penalties.features)
        affordable = min(features, PARENT_STEPS // (rows * features), MAX_PARENTS)
        self._blurred = any(
            own.ordered and own.feature.size > GRID_AT_DEPTH[3]
            for own in context.penalties.features
        )
        room = PARENT_CELLS // int(context.candidates.coarse.layout.starts[-1])
        self._parents = min(max(MIN_PARENTS, affordable), max(room, 4))

    def remove(self, rules: tuple[Rule, ...]) -> None:
        """Subtract these rules' rows, which is cheaper than counting the others again."""
        context, candidates = self.context, self.context.candidates
        gone = Rows((), context.removed, rules)
        requests = [context.tables(candidates.plans[depth].layout, gone) for depth in self._counts]
        *tables, sums = context.source.count([*requests, Totals(gone, len(context.pool))])
        for counts, lost in zip(self._counts.values(), tables, strict=True):
            counts -= lost
        self.context = replace(context, pool=context.pool - sums, removed=context.removed + rules)

    def scan(self, plain: int = 0) -> tuple[list[Scanned], list[Scanned]]:
        """The severe and the likely boxes of every depth; `plain` is as in `SearchContext.scan`."""
        context, candidates = self.context, self.context.candidates
        severe: list[Scanned] = []
        likely: list[Scanned] = []
        pairs: list[tuple[Scanned, Scanned]] = []
        for depth in range(1, context.penalties.depth + 1):
            parents = []
            # Extending also reaches what coarse bins blur, but those are no plain candidates.
            if depth in candidates.partial or (depth > 2 and self._blurred and not plain):
                parents = best([pair[1] for pair in pairs], "evidence", self._parents)
                parents += best([pair[0] for pair in pairs], "lift", self._parents // 4)
            rival = max((own.evidence.max(initial=-np.inf) for own in likely), default=-np.inf)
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
        context, plan = self.context, self.context.candidates.coarse
        requests = [context.tables(plan.layout, Rows(rule, context.removed)) for rule in parents]
        return dict(zip(parents, context.source.count(requests), strict=True))
