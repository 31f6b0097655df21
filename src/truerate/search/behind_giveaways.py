"""What else fails, in a table where one condition holds nearly all the failures.

If the condition is a leak, the causes show once its column is dropped. If it is a cause, such as a
dead host, the others show once its rows are dropped, and dropping its column only blames its rack.
The counts seldom say which it is, so both searches are made, each with half of alpha.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from truerate.arrays import Floats
from truerate.counting.batch import Rows, Rule
from truerate.counting.overlaps import Overlaps
from truerate.counting.source import Request
from truerate.measures.screen import Screen
from truerate.search.context import Finding, Proposal, SearchContext
from truerate.search.giveaways import MIN_RATE
from truerate.search.listing import Listed
from truerate.stats.likelihood import divergence

_REFUTED = 3.0
"""The log-likelihood ratio by which a segment's other rows must look usual, and not raised."""
_NESTED = 0.3
"""The share of the variance of being in a segment that a giveaway's column must explain."""
_DOMINANT = 0.5
"""The share of the failures from which segments that nearly always fail hide all others."""


def without_stand_ins(
    context: SearchContext, findings: Sequence[Finding], giveaways: Sequence[Proposal]
) -> list[Finding]:
    """The findings that do not merely hold a giveaway's rows.

    Behind a leak, a segment's few other failures are raised as much as the leaked ones. Beside a
    cause they are usual. Where there are none to tell by, a segment stands in if it follows the
    giveaway's column in the other rows too, as a rack follows its hosts.
    """
    outcome, leaked = context.measure.outcome, tuple(giveaway.rule for giveaway in giveaways)
    assert outcome is not None
    layouts = [context.candidates.coarse_alone(rule[0].feature) for rule in leaked]

    def requests(rule: Rule) -> list[Request]:
        rest = Rows(rule, leaked)
        tables = [context.tables(layout, rest) for layout in layouts]
        return [context.all_sums(Rows(rule)), context.all_sums(rest), *tables]

    rules = [(), *(finding.proposal.rule for finding in findings)]
    answers = iter(context.source.count([request for rule in rules for request in requests(rule)]))
    (whole, rest, *by_value), *segments = ([next(answers) for _ in requests(())] for _ in rules)
    kept = []
    for finding, (inside, inside_rest, *inside_by_value) in zip(findings, segments, strict=True):
        evidence = _raised_elsewhere(outcome, inside, whole, inside_rest, rest)
        bottom = finding.proposal.screen.bottom
        follows = any(
            explained_share(part[bottom], everyone[bottom]) >= _NESTED
            for part, everyone in zip(inside_by_value, by_value, strict=True)
        )
        if evidence > (_REFUTED if follows else -_REFUTED):
            kept.append(finding)
    return kept


def _raised_elsewhere(
    outcome: Screen, inside: Floats, whole: Floats, inside_rest: Floats, rest: Floats
) -> float:
    """How much likelier it is that the failures outside the giveaways fall in the segment as all
    failures do, than as its rows do."""
    (failures, rows), (all_failures, all_rows) = outcome.pair(inside_rest), outcome.pair(rest)
    if not (all_failures and rows):
        return 0.0
    shares = np.clip([rows / all_rows, inside[outcome.top] / whole[outcome.top]], 1e-3, 1 - 1e-3)
    usual, raised = (divergence(float(failures), float(all_failures), share) for share in shares)
    return usual - raised


def explained_share(inside: Floats, rows: Floats) -> float:
    """The adjusted R² of being inside, on the bins of a feature."""
    total, share = rows.sum(), inside.sum() / max(rows.sum(), 1e-300)
    if not 0 < share < 1:
        return 0.0
    within = (inside * (1 - inside / rows.clip(1e-300))).sum()
    return float(1 - within / max(total - np.count_nonzero(rows), 1e-9) / (share * (1 - share)))


def dominant(context: SearchContext, findings: Sequence[Finding]) -> list[Proposal]:
    """The findings that nearly always fail, if together they hold most of the failures."""
    if (outcome := context.measure.outcome) is None or context.measure.aims.lowest:
        return []
    dead = [
        finding
        for finding in findings
        if finding.sums[outcome.top] >= MIN_RATE * finding.sums[outcome.bottom]
    ]
    held = sum(finding.sums[outcome.top] for finding in dead)
    return (
        [finding.proposal for finding in dead]
        if held >= _DOMINANT * context.pool[outcome.top]
        else []
    )


def apart_from(
    context: SearchContext, listed: Sequence[Listed], others: Sequence[Proposal]
) -> list[Listed]:
    """Segments that were measured outside the `others`, each naming those that it would overlap."""
    if not listed:
        return []
    rules = [
        *(other.rule for other in others),
        *(segment.finding.proposal.rule for segment in listed),
    ]
    (pieces,) = context.source.count([Overlaps(tuple(rules))])
    named = []
    for segment, member in zip(listed, pieces.member[len(others) :], strict=True):
        shared = (pieces.member[: len(others)] & member).any(axis=1)
        without = (
            *segment.finding.without,
            *(others[at] for at in np.flatnonzero(shared).tolist()),
        )
        named.append(replace(segment, finding=replace(segment.finding, without=without)))
    return named
