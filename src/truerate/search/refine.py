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
from truerate.search.context import Barred, Proposal, SearchContext, best
from truerate.stats.clusters import contrast_effect

MAX_STEPS = 6
"""A limit on time: each step is one or two passes over the data, shared by all seeds."""


def refine(
    context: SearchContext, seed: Proposal, broad: bool, barred: Barred = ()
) -> Inquiry[Proposal]:
    """The seed at its best. An empty rule means that no condition held up.

    A `broad` refinement seeks the most evidence; otherwise the seed's high rate is kept too.
    """
    rule, screen = seed
    anchors = dict(rule)
    # The seed was selected as the best of many, so by chance alone it may beat the rows beside it
    # by as much log-likelihood as its penalty.
    tolerance = math.inf if broad else context.penalties.of(rule)
    seen = {rule}
    barred = list(barred)
    for _ in range(MAX_STEPS):
        changed = yield from _reshaped(context, Proposal(rule, screen), anchors, tolerance, barred)
        if changed in seen and len(changed) == len(rule):
            changed = yield from _regrown(context, Proposal(rule, screen), broad, barred)
            if changed in seen:
                break
            anchors |= dict(set(changed) - set(rule))
        if not (rule := changed):
            break
        seen.add(rule)
    return Proposal(rule, screen)


def _reshaped(
    context: SearchContext,
    proposal: Proposal,
    anchors: dict[int, Spans],
    tolerance: float,
    barred: list[tuple[Screen, set[int]]],
) -> Inquiry[Rule]:
    """The rule with each condition in its best shape, or else without one that adds too little.

    `anchors` holds each feature's condition as it was first proposed. A condition may take in
    rows that fail less than its anchor's by a log-likelihood ratio of at most `tolerance`. A
    feature whose condition adds no more than the variation between rows or periods is added to
    `barred`.
    """
    rule, screen = proposal
    parents = [rule[:at] + rule[at + 1 :] for at in range(len(rule))]
    requests: list[Request] = [
        context.tables(context.candidates.fine[feature], Rows(parent, context.removed))
        for (feature, _), parent in zip(rule, parents, strict=True)
    ]
    family = [Rows(counted, context.removed) for counted in (*parents, rule)]
    by_unit = [context.by_unit(rows) for rows in family] if context.units else []
    # A single condition is the whole segment, whose variation the confirmation allows for.
    varying = family if len(rule) > 1 and context.measure.variation else []
    times = [context.candidates.fine[time] for time in context.wandering] if len(rule) > 1 else []
    by_time = [context.tables(layout, rows) for layout in times for rows in family]
    answers = iter((yield [*requests, *by_unit, *map(context.all_sums, varying), *by_time]))
    tables, units, sums = ([next(answers) for _ in part] for part in (requests, by_unit, varying))
    timelines = [[next(answers) for _ in family] for _ in times]
    shapes = []
    for at, (feature, _) in enumerate(rule):
        failures, rows = screen.pair(tables[at])
        # The design effect: how many of these rows are worth one independent yes/no trial.
        effect = screen.noisier(tables[at])
        if units:
            effect *= contrast_effect(
                screen.pair(units[-1]), screen.pair(units[at]), screen.trials
            )[0]
        penalties = context.penalties.features[feature]
        spans, score = best_shape(
            penalties, anchors[feature], failures / effect, rows / effect, tolerance
        )
        # These depend on the condition's present shape, so they decide only whether it stays.
        skewed = feature not in context.wandering
        effects = [screen.wander_effect(counts[-1], counts[at], skewed) for counts in timelines]
        if sums and context.measure.variation:
            effects.append(context.measure.variation.contrast_effect(sums[-1], sums[at], screen))
        if (extra := max(effects, default=1.0)) > 1:
            score = (score + penalties.of(spans)) / extra - penalties.of(spans)
            if score < context.needed(len(rule), len(rule) - 1):
                barred.append((screen, {feature}))
        shapes.append((spans, score))
    weakest = min(range(len(rule)), key=lambda at: shapes[at][1])
    if shapes[weakest][1] < context.needed(len(rule), len(rule) - 1):
        return parents[weakest]
    return tuple(Condition(old.feature, new) for old, (new, _) in zip(rule, shapes, strict=True))


def _regrown(
    context: SearchContext, proposal: Proposal, broad: bool, barred: list[tuple[Screen, set[int]]]
) -> Inquiry[Rule]:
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
        _extended(context, rule, screen, totals[rule], answers[-1], broad, barred)
        if extensible
        else rule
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
    context: SearchContext,
    rule: Rule,
    screen: Screen,
    sums: Floats,
    counts: Floats,
    broad: bool,
    barred: list[tuple[Screen, set[int]]],
) -> Rule:
    """The rule with one more condition, if any raises its lift or its evidence."""
    severe, likely = context.scan(context.candidates.coarse, rule, counts, screen)
    lift = screen.lift(*screen.pair(sums))
    evidence = context.evidence(sums, Proposal(rule, screen))
    better = (
        []
        if broad
        else [longer for longer in best([severe], "lift", 1, barred) if longer.lift > lift]
    )
    better += [
        longer for longer in best([likely], "evidence", 1, barred) if longer.evidence > evidence
    ]
    return better[0].proposal.rule if better else rule
