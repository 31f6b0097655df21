"""Turns a seed into the segment that it is a glimpse of, by reshaping, dropping and adding."""

import math
from itertools import combinations

from truerate.arrays import Floats
from truerate.counting.batch import Condition, Rows, Rule
from truerate.counting.overlaps import Totals
from truerate.counting.source import Inquiry
from truerate.measures.base import Screen
from truerate.segments.setting import Proposal, Setting, best
from truerate.segments.settle import settle
from truerate.stats.likelihood import contrast

MAX_STEPS = 8
"""Each step is one pass over the data, shared by all seeds."""


def refine(
    setting: Setting, seed: Proposal, removed: tuple[Rule, ...], broad: bool
) -> Inquiry[Proposal]:
    """An empty rule means that no condition held up. A `broad` one seeks evidence, not severity."""
    rule, screen = seed
    prices, candidates = setting.prices, setting.candidates
    anchors = dict(rule)
    # The seed won among this many others, so it looks better than its neighbours by up to as much.
    tolerance = math.inf if broad else prices.of(rule)
    seen = {rule}
    for _ in range(MAX_STEPS):
        parents = [rule[:at] + rule[at + 1 :] for at in range(len(rule))]
        profiles = [
            setting.tables(candidates.fine[condition.feature], Rows(parent, removed))
            for condition, parent in zip(rule, parents, strict=True)
        ]
        family = [rule, *(own for n in range(len(rule) - 1) for own in combinations(rule, n))]
        extensible = len(rule) < prices.depth
        inside = [setting.tables(candidates.plans[1], Rows(rule, removed))] * extensible
        answers = yield [*profiles, *(Totals(Rows(own, removed)) for own in family), *inside]

        shapes = [
            settle(prices.features[feature], anchors[feature], *screen.pair(counts), tolerance)
            for (feature, _), counts in zip(rule, answers, strict=False)
        ]
        weakest = min(range(len(rule)), key=lambda at: shapes[at][1])
        settled = tuple(Condition(c.feature, s) for c, (s, _) in zip(rule, shapes, strict=True))
        totals = dict(zip(family, answers[len(rule) :], strict=False))
        if shapes[weakest][1] < setting.needed(len(rule), len(rule) - 1):
            rule = parents[weakest]
        elif settled not in seen:
            rule = settled
        elif (ancestor := _as_good(setting, rule, screen, totals)) is not None:
            rule = ancestor
        else:
            child = (
                _extended(setting, rule, screen, totals[rule], answers[-1], broad)
                if inside
                else rule
            )
            if child in seen:
                break
            anchors |= dict(set(child) - set(rule))
            rule = child
        if not rule:
            break
        seen.add(rule)
    return Proposal(rule, screen)


def _as_good(
    setting: Setting, rule: Rule, screen: Screen, totals: dict[Rule, Floats]
) -> Rule | None:
    """A rule with two or more conditions fewer whose other rows do not fail clearly less."""
    margins = {
        ancestor: contrast(*screen.pair(totals[rule]), *screen.pair(sums))
        - setting.prices.of_conditions(tuple(set(rule) - set(ancestor)))
        - setting.needed(len(rule), len(ancestor))
        for ancestor, sums in totals.items()
        if ancestor != rule
    }
    closest = min(margins, key=margins.__getitem__, default=None)
    return closest if closest is not None and margins[closest] < 0 else None


def _extended(
    setting: Setting, rule: Rule, screen: Screen, sums: Floats, counts: Floats, broad: bool
) -> Rule:
    """The rule with one more condition, if any makes it more severe or more likely."""
    severe, likely = setting.scan(setting.candidates.plans[1], rule, counts, screen)
    lift = screen.lift(*screen.pair(sums))
    evidence = screen.surprise(sums) - setting.prices.of(rule)
    better = [] if broad else [own for own in best([severe], "lift", 1) if own.lift > lift]
    better += [own for own in best([likely], "evidence", 1) if own.evidence > evidence]
    return better[0].proposal.rule if better else rule
