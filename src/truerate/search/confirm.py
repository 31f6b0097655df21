"""The last tests of a round's segments: against variation between units, and by the measure
itself."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from truerate.arrays import Floats
from truerate.counting.batch import Rows
from truerate.counting.source import Inquiry, in_step
from truerate.measures.screen import Screen
from truerate.search.context import Finding, SearchContext
from truerate.stats.clusters import contrast_effect, effective_units
from truerate.stats.likelihood import contrast

_WHOLE = 0.8
"""A segment is made of whole values if it holds this share of the rows of those that it touches."""
_LEAST_UNITS = 1.5


def confirmed(context: SearchContext, findings: Sequence[Finding]) -> list[Finding | None]:
    """Each finding on rows that no earlier one has, with its final p-value; None if it fails."""
    rules = [finding.proposal.rule for finding in findings]
    selections = [Rows(rule, (*context.removed, *rules[:at])) for at, rule in enumerate(rules)]
    everyone = Rows((), context.removed)
    inquiries: list[Inquiry[Any]] = [*map(context.counted, findings, selections)]
    inquiries += [_by_unit(context, rows) for rows in (everyone, *selections)]
    answers = in_step(context.source, inquiries)
    counts, (pools, *by_unit) = answers[: len(findings)], answers[len(findings) :]
    verdicts: list[Finding | None] = []
    for finding, counted, insides in zip(findings, counts, by_unit, strict=True):
        p_value = _clustered(context, finding, insides, pools)
        holds = p_value <= context.alpha and context.measure.confirms(
            counted, finding.proposal.screen
        )
        verdicts.append(replace(finding, p_value=p_value) if holds else None)
        pools = [pool - inside for pool, inside in zip(pools, insides, strict=True)]
    return verdicts


def _by_unit(context: SearchContext, rows: Rows) -> Inquiry[list[Floats]]:
    """The screens' sums by the given unit, or else by each many-valued feature."""
    if context.units:
        return (yield [context.by_unit(rows)])
    layouts = [context.candidates.fine[index] for index in context.candidates.many_valued]
    answers = yield [context.tables(layout, rows) for layout in layouts]
    # Every row has one of a feature's values, so none is loose.
    return [np.pad(sums, ((0, 0), (0, 1))) for sums in answers]


def _clustered(
    context: SearchContext, finding: Finding, insides: list[Floats], pools: list[Floats]
) -> float:
    rule, screen = finding.proposal
    named = {condition.feature for condition in rule}
    features: Sequence[int | None] = [None] if context.units else context.candidates.many_valued
    p_values = [finding.p_value]
    for feature, inside, pool in zip(features, insides, pools, strict=True):
        rows, all_rows = inside[screen.bottom], pool[screen.bottom]
        several = effective_units(rows) >= _LEAST_UNITS
        if feature is None and not several:
            return 1.0
        whole = rows @ (rows / all_rows.clip(1e-300)) >= _WHOLE * rows.sum()
        # A segment that names the values, or is one value under another name, is about them.
        if feature is None or (whole and several and feature not in named):
            p_values.append(context.corrected(_between_units(screen, inside, pool), rule))
    return max(p_values)


def _between_units(screen: Screen, inside: Floats, pool: Floats) -> float:
    segment, everyone = screen.pair(inside), screen.pair(pool)
    effect, freedom = contrast_effect(segment, everyone, screen.trials)
    ratio = contrast(*(float(np.sum(part)) for part in (*segment, *everyone))) / effect
    return float(special.stdtr(freedom, -math.sqrt(2 * ratio)))
