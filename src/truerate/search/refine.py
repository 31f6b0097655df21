"""Improves a seed step by step, by reshaping, dropping and adding conditions.

A seed is a rule (a set of conditions) that the scan found in coarse bins, with its screen: the
failure rate that it was found on. A rule's penalty is its correction for multiple tests, its
evidence is its log-likelihood ratio less that penalty, and its lift is how far its smoothed rate
lies above the usual one. The functions are generators that yield requests for counts, so that many
seeds can share each pass over the data.
"""

import math
from itertools import combinations

from truerate.arrays import Floats
from truerate.counting.batch import Condition, Rows, Rule
from truerate.counting.source import Inquiry, Request
from truerate.features.feature import Spans
from truerate.measures.screen import Screen
from truerate.search.condition_shapes import best_shape
from truerate.search.context import Proposal, SearchContext, best
from truerate.stats.clusters import contrast_effect

MAX_STEPS = 6
"""A limit on time: each step is one or two passes over the data, shared by all seeds."""


def refine(context: SearchContext, seed: Proposal, broad: bool) -> Inquiry[Proposal]:
    """The seed at its best. An empty rule means that no condition held up.

    A `broad` refinement seeks the most evidence; otherwise the seed's high rate is kept too.
    """
    rule, screen = seed
    anchors = dict(rule)
    # The seed was selected as the best of many, so by chance alone it may beat the rows beside it
    # by as much log-likelihood as its penalty.
    tolerance = math.inf if broad else context.penalties.of(rule)
    seen = {rule}
    for _ in range(MAX_STEPS):
        changed = yield from _reshaped(context, Proposal(rule, screen), anchors, tolerance)
        if changed in seen and len(changed) == len(rule):
            changed = yield from _regrown(context, Proposal(rule, screen), broad)
            if changed in seen:
                break
            anchors |= dict(set(changed) - set(rule))
        if not (rule := changed):
            break
        seen.add(rule)
    return Proposal(rule, screen)


def _reshaped(
    context: SearchContext, proposal: Proposal, anchors: dict[int, Spans], tolerance: float
) -> Inquiry[Rule]:
    """The rule with each condition in its best shape, or else without one that adds too little.

    `anchors` holds each feature's condition as it was first proposed. A condition may take in
    rows that fail less than its anchor's by a log-likelihood ratio of at most `tolerance`.
    """
    rule, screen = proposal
    parents = [rule[:at] + rule[at + 1 :] for at in range(len(rule))]
    requests: list[Request] = [
        context.tables(context.candidates.fine[feature], Rows(parent, context.removed))
        for (feature, _), parent in zip(rule, parents, strict=True)
    ]
    if context.units:
        requests += [
            context.by_unit(Rows(counted, context.removed)) for counted in (*parents, rule)
        ]
    answers = yield requests
    shapes = []
    for at, (feature, _) in enumerate(rule):
        failures, rows = screen.pair(answers[at])
        # The design effect: how many of these rows are worth one independent yes/no trial.
        effect = screen.noisier(answers[at])
        if context.units:
            by_unit = screen.pair(answers[-1]), screen.pair(answers[len(rule) + at])
            effect *= contrast_effect(*by_unit, screen.trials)[0]
        penalties = context.penalties.features[feature]
        shapes.append(
            best_shape(penalties, anchors[feature], failures / effect, rows / effect, tolerance)
        )
    weakest = min(range(len(rule)), key=lambda at: shapes[at][1])
    if shapes[weakest][1] < context.needed(len(rule), len(rule) - 1):
        return parents[weakest]
    return tuple(Condition(old.feature, new) for old, (new, _) in zip(rule, shapes, strict=True))


def _regrown(context: SearchContext, proposal: Proposal, broad: bool) -> Inquiry[Rule]:
    """A much shorter rule that is as good, or a longer one that is better, or the rule itself."""
    rule, screen = proposal
    family = [rule, *(ancestor for n in range(len(rule) - 1) for ancestor in combinations(rule, n))]
    requests: list[Request] = [context.totals(Rows(member, context.removed)) for member in family]
    if extensible := len(rule) < context.penalties.depth:
        requests.append(
            context.tables(context.candidates.coarse.layout, Rows(rule, context.removed))
        )
    answers = yield requests
    totals = dict(zip(family, answers, strict=False))
    if (ancestor := _as_good(context, rule, screen, totals)) is not None:
        return ancestor
    return (
        _extended(context, rule, screen, totals[rule], answers[-1], broad) if extensible else rule
    )


def _as_good(
    context: SearchContext, rule: Rule, screen: Screen, totals: dict[Rule, Floats]
) -> Rule | None:
    """A rule with two or more conditions fewer whose other rows do not fail clearly less."""
    margins = {
        ancestor: screen.contrast(totals[rule], sums)
        - context.penalties.of_conditions(tuple(set(rule) - set(ancestor)))
        - context.needed(len(rule), len(ancestor))
        for ancestor, sums in totals.items()
        if ancestor != rule
    }
    closest = min(margins, key=margins.__getitem__, default=None)
    return closest if closest is not None and margins[closest] < 0 else None


def _extended(
    context: SearchContext, rule: Rule, screen: Screen, sums: Floats, counts: Floats, broad: bool
) -> Rule:
    """The rule with one more condition, if any raises its lift or its evidence."""
    severe, likely = context.scan(context.candidates.coarse, rule, counts, screen)
    lift = screen.lift(*screen.pair(sums))
    evidence = context.evidence(sums, Proposal(rule, screen))
    better = [] if broad else [longer for longer in best([severe], "lift", 1) if longer.lift > lift]
    better += [longer for longer in best([likely], "evidence", 1) if longer.evidence > evidence]
    return better[0].proposal.rule if better else rule
