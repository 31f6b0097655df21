"""The last tests of a round's segments: against the variation between units and between periods,
and by the measure itself."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from truerate.arrays import Floats
from truerate.counting.batch import Rows
from truerate.counting.source import Inquiry, in_step
from truerate.measures.base import ONE_SIDE
from truerate.measures.screen import Screen
from truerate.search.context import Finding, Proposal, SearchContext
from truerate.stats.clusters import contrast_effect, effective_units, mean_effect
from truerate.stats.dispersion import Variation

_WHOLE = 0.8
"""A segment is made of whole values if it holds this share of the rows of those that it touches."""
_LEAST_UNITS = 1.5
"""A segment that is worth fewer units than this is one unit."""


class _Split(NamedTuple):
    """The screens' sums of some rows, for each way in which rows may be alike."""

    units: list[Floats]
    """By the given unit, or else by each many-valued feature. The last cell holds loose rows."""
    times: list[Floats]
    """By the fine bins of each time over which the rate wanders."""

    def __sub__(self, other: "_Split") -> "_Split":
        units, times = (list(map(np.subtract, *pair)) for pair in zip(self, other, strict=True))
        return _Split(units, times)


def confirmed(context: SearchContext, findings: Sequence[Finding]) -> list[Finding | None]:
    """Each finding on rows that no earlier one has, with its final p-value; None if it fails."""
    rules = [finding.proposal.rule for finding in findings]
    selections = [Rows(rule, (*context.removed, *rules[:at])) for at, rule in enumerate(rules)]
    inquiries: list[Inquiry[Any]] = [*map(context.counted, findings, selections)]
    inquiries += [_split(context, rows) for rows in (Rows((), context.removed), *selections)]
    answers = in_step(context.source, inquiries)
    counts, (pool, *insides) = answers[: len(findings)], answers[len(findings) :]
    verdicts: list[Finding | None] = []
    for finding, counted, inside in zip(findings, counts, insides, strict=True):
        measure, screen = context.measure, finding.proposal.screen
        between, effect = _among_clusters(context, finding.proposal, inside, pool)
        p_value = max(
            finding.p_value, context.corrected(between, finding.proposal.rule) if between else 0
        )
        tested = replace(finding, p_value=p_value, effect=effect)
        counted = counted._replace(effect=max(counted.effect, tested.effect))
        holds = (
            tested.p_value <= context.alpha
            and measure.confirms(counted, screen)
            and measure.stands_clear(measure.estimate(counted, screen, ONE_SIDE))
        )
        verdicts.append(tested if holds else None)
        pool = pool - inside if holds else pool
    return verdicts


def variation_effects(context: SearchContext, proposals: Sequence[Proposal]) -> list[float]:
    """For each proposal by itself: by what the variation between rows, units and periods divides
    its screen's log-likelihood ratio."""
    selections = [Rows(rule, context.removed) for rule in ((), *(rule for rule, _ in proposals))]
    pool, *insides = in_step(context.source, [_split(context, rows) for rows in selections])
    variation, request = (
        context.measure.variation,
        context.all_sums if context.measure.variation else context.totals,
    )
    totals, effects = context.source.count([request(rows) for rows in selections[1:]]), []
    for proposal, inside, sums in zip(proposals, insides, totals, strict=True):
        between, effect = _among_clusters(context, proposal, inside, pool)
        if between > 1e-300:
            equivalent = max(float(special.ndtri(min(between, 0.5))) ** 2 / 2, 1e-9)
            effect = max(proposal.screen.contrast(sums, context.pool) / equivalent, 1.0)
        of_rows = (
            variation.contrast_effect(sums, context.pool, proposal.screen) if variation else 1.0
        )
        effects.append(max(effect, of_rows) if effect > 1 else of_rows)
    return effects


def _among_clusters(
    context: SearchContext, proposal: Proposal, inside: _Split, pool: _Split
) -> tuple[float, float]:
    """The largest uncorrected p-value among units and periods, or 0 if there are none; and the
    design effect of the segment's own rate."""
    p_value, effect = _among_units(context, proposal, inside, pool)
    return max(p_value, _among_periods(context, proposal, inside, pool)), effect


def _split(context: SearchContext, rows: Rows) -> Inquiry[_Split]:
    candidates = context.candidates
    features = [*context.wandering, *([] if context.units else candidates.many_valued)]
    requests = [context.tables(candidates.fine[index], rows) for index in features]
    answers = yield [*requests, *([context.by_unit(rows)] if context.units else [])]
    times, units = answers[: len(context.wandering)], answers[len(context.wandering) :]
    # Every row has one of a feature's values, so none is loose.
    return _Split(
        units if context.units else [np.pad(sums, ((0, 0), (0, 1))) for sums in units], times
    )


def _among_units(
    context: SearchContext, proposal: Proposal, inside: _Split, pool: _Split
) -> tuple[float, float]:
    rule, screen = proposal
    named = {condition.feature for condition in rule}
    features: Sequence[int | None] = [None] if context.units else context.candidates.many_valued
    p_value, effect = 0.0, 1.0
    for feature, segment, everyone in zip(features, inside.units, pool.units, strict=True):
        rows, all_rows = segment[screen.bottom], everyone[screen.bottom]
        several = effective_units(rows) >= _LEAST_UNITS
        if feature is None and not several:
            return 1.0, 1.0
        whole = rows @ (rows / all_rows.clip(1e-300)) >= _WHOLE * rows.sum()
        # A segment that names the values, or is one value under another name, is about them.
        if feature is None or (whole and several and feature not in named):
            between = _between_units(screen, segment, everyone, feature is None)
            p_value = max(p_value, between)
            pairs = screen.pair(segment), screen.pair(everyone)
            effect = max(effect, mean_effect(*pairs, screen.trials, feature is None))
    return p_value, effect


def _between_units(screen: Screen, inside: Floats, pool: Floats, given: bool) -> float:
    segment, everyone = screen.pair(inside), screen.pair(pool)
    effect, freedom = contrast_effect(segment, everyone, screen.trials, given)
    failures, trials, all_failures, all_trials = (
        float(np.sum(part)) for part in (*segment, *everyone)
    )
    variation = Variation(1.0, effect - 1, freedom, effective_units(inside[screen.bottom]))
    return variation.tail(failures, trials, all_failures / all_trials, all_trials)


def _among_periods(
    context: SearchContext, proposal: Proposal, inside: _Split, pool: _Split
) -> float:
    (rule, screen), p_value = proposal, 0.0
    named = {condition.feature for condition in rule}
    for time, segment, everyone in zip(context.wandering, inside.times, pool.times, strict=True):
        # A stretch of time that is far above the others is a storm, and blames no other column.
        if (effect := screen.wander_effect(segment, everyone, skewed=time not in named)) > 1:
            ratio = screen.contrast(segment.sum(axis=1), everyone.sum(axis=1)) / effect
            p_value = max(p_value, float(special.ndtr(-math.sqrt(2 * ratio))))
    return p_value
