"""The count tables of the rows that no segment has claimed yet, and the best candidates in them."""

from dataclasses import replace

import numpy as np

from truerate.arrays import Floats
from truerate.counting.batch import Rows, Rule
from truerate.counting.overlaps import Totals
from truerate.segments.candidates import GRID_AT_DEPTH
from truerate.segments.setting import Scanned, Setting, best

# How many separate segments one table may offer, by its depth.
_PEELS = {1: 8, 2: 3, 3: 1}
MIN_PARENTS, MAX_PARENTS, PARENT_STEPS = 16, 128, 5_000_000_000
PARENT_CELLS = 6_000_000
"""Each parent has a table of every feature, which is large if one has very many values."""


class Survey:
    def __init__(self, setting: Setting, rows: int) -> None:
        self.setting = setting
        plans = setting.candidates.plans
        counts = setting.source.count(
            [setting.tables(plan.layout, Rows()) for plan in plans.values()]
        )
        self._counts: dict[int, Floats] = dict(zip(plans, counts, strict=True))
        features = len(setting.prices.features)
        affordable = min(features, PARENT_STEPS // (rows * features), MAX_PARENTS)
        self._blurred = any(
            own.ordered and own.feature.size > GRID_AT_DEPTH[3] for own in setting.prices.features
        )
        room = PARENT_CELLS // int(setting.candidates.coarse.layout.starts[-1])
        self._parents = min(max(MIN_PARENTS, affordable), max(room, 4))

    def remove(self, rules: tuple[Rule, ...]) -> None:
        """Subtract these rules' rows, which is cheaper than counting the others again."""
        setting, candidates = self.setting, self.setting.candidates
        gone = Rows((), setting.removed, rules)
        requests = [setting.tables(candidates.plans[depth].layout, gone) for depth in self._counts]
        *tables, sums = setting.source.count([*requests, Totals(gone, len(setting.pool))])
        for counts, lost in zip(self._counts.values(), tables, strict=True):
            counts -= lost
        self.setting = replace(setting, pool=setting.pool - sums, removed=setting.removed + rules)

    def scan(self, plain: int = 0) -> tuple[list[Scanned], list[Scanned]]:
        """The severe and the likely boxes of every depth; `plain` is as in `Setting.scan`."""
        setting, candidates = self.setting, self.setting.candidates
        severe: list[Scanned] = []
        likely: list[Scanned] = []
        pairs: list[tuple[Scanned, Scanned]] = []
        for depth in range(1, setting.prices.depth + 1):
            parents = []
            # Extending also reaches what coarse bins blur, but those are no plain candidates.
            if depth in candidates.partial or (depth > 2 and self._blurred and not plain):
                parents = best([pair[1] for pair in pairs], "evidence", self._parents)
                parents += best([pair[0] for pair in pairs], "lift", self._parents // 4)
            rival = max((own.evidence.max(initial=-np.inf) for own in likely), default=-np.inf)
            proposals = dict.fromkeys(parent.proposal for parent in parents)
            inside = self._count_inside(list(dict.fromkeys(rule for rule, _ in proposals)))
            pairs = [
                setting.scan(candidates.coarse, rule, inside[rule], screen, plain)
                for rule, screen in proposals
            ]
            if plan := candidates.plans.get(depth):
                peels = 1 if plain else _PEELS[depth]
                for screen in setting.measure.screens:
                    pairs.append(
                        setting.scan(plan, (), self._counts[depth], screen, plain, peels, rival)
                    )
            severe += [pair[0] for pair in pairs]
            likely += [pair[1] for pair in pairs]
        return severe, likely

    def _count_inside(self, parents: list[Rule]) -> dict[Rule, Floats]:
        setting, plan = self.setting, self.setting.candidates.coarse
        requests = [setting.tables(plan.layout, Rows(rule, setting.removed)) for rule in parents]
        return dict(zip(parents, setting.source.count(requests), strict=True))
