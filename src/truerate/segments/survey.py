"""The count tables of the rows that no segment has claimed yet, and the best candidates in them."""

from truerate.arrays import Floats
from truerate.counting.batch import Rows, Rule
from truerate.segments.setting import Scanned, Setting, best

# How many separate segments one table may offer, by its depth.
_PEELS = {1: 8, 2: 3, 3: 1}
MIN_PARENTS, MAX_PARENTS, PARENT_STEPS = 16, 128, 5_000_000_000


class Survey:
    def __init__(self, setting: Setting, rows: int) -> None:
        self.setting = setting
        self.removed: tuple[Rule, ...] = ()
        plans = setting.candidates.plans
        counts = setting.source.count([setting.tables(plan, Rows()) for plan in plans.values()])
        self._counts: dict[int, Floats] = dict(zip(plans, counts, strict=True))
        self._inside: dict[Rule, Floats] = {}
        """The counts of each feature inside the parents that were last extended."""
        features = len(setting.prices.features)
        affordable = min(features, PARENT_STEPS // (rows * features), MAX_PARENTS)
        self._parents = max(MIN_PARENTS, affordable)

    def remove(self, rules: tuple[Rule, ...]) -> None:
        """Subtract these rules' rows, which is cheaper than counting the others again."""
        setting, candidates = self.setting, self.setting.candidates
        gone = Rows((), self.removed, rules)
        requests = [setting.tables(candidates.plans[depth], gone) for depth in self._counts]
        requests += [setting.tables(candidates.coarse, gone._replace(rule=p)) for p in self._inside]
        held = [*self._counts.values(), *self._inside.values()]
        for counts, lost in zip(held, setting.source.count(requests), strict=True):
            counts -= lost
        self.removed += rules

    def scan(self, plain: int = 0) -> tuple[list[Scanned], list[Scanned]]:
        """The severe and the likely boxes of every depth; `plain` is as in `Setting.scan`."""
        setting, candidates = self.setting, self.setting.candidates
        severe: list[Scanned] = []
        likely: list[Scanned] = []
        pairs: list[tuple[Scanned, Scanned]] = []
        extended: dict[Rule, Floats] = {}
        for depth in range(1, setting.prices.depth + 1):
            parents = []
            if depth in candidates.partial:
                parents = best([pair[1] for pair in pairs], "evidence", self._parents)
                parents += best([pair[0] for pair in pairs], "lift", self._parents // 4)
            proposals = dict.fromkeys(parent.proposal for parent in parents)
            extended |= self._count_inside([rule for rule, _ in proposals])
            pairs = [
                setting.scan(candidates.coarse, rule, extended[rule], screen, plain)
                for rule, screen in proposals
            ]
            if plan := candidates.plans.get(depth):
                peels = 1 if plain else _PEELS[depth]
                for screen in setting.measure.screens:
                    pairs.append(setting.scan(plan, (), self._counts[depth], screen, plain, peels))
            severe += [pair[0] for pair in pairs]
            likely += [pair[1] for pair in pairs]
        self._inside = extended
        return severe, likely

    def _count_inside(self, parents: list[Rule]) -> dict[Rule, Floats]:
        setting = self.setting
        if new := [rule for rule in dict.fromkeys(parents) if rule not in self._inside]:
            plan = setting.candidates.coarse
            counts = setting.source.count(
                [setting.tables(plan, Rows(r, self.removed)) for r in new]
            )
            self._inside |= dict(zip(new, counts, strict=True))
        return {rule: self._inside[rule] for rule in parents}
