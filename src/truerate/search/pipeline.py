"""One search from end to end, for any measure: code, count, search, describe."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from truerate.arrays import Floats, Ints
from truerate.counting.batch import Condition, Rows
from truerate.counting.source import in_step
from truerate.data.table import Table
from truerate.features.coding import Coding
from truerate.features.grouping import find_units
from truerate.features.summaries import Summary, summarise
from truerate.measures.base import Measure
from truerate.outcomes.observations import Observations
from truerate.progress import advance
from truerate.search import behind_giveaways, listing
from truerate.search.candidates import Candidates
from truerate.search.coded import Coded
from truerate.search.context import Finding, Proposal, SearchContext, best
from truerate.search.explain import Explanation, explain
from truerate.search.giveaways import find_giveaways
from truerate.search.listing import Listed
from truerate.search.options import Options, searched_columns
from truerate.search.penalties import Penalties
from truerate.search.restating import restating_columns
from truerate.search.rounds import search
from truerate.search.segment import Segment, as_segment, finding_phrase
from truerate.search.unclaimed import UnclaimedRows

MAX_GIVEAWAYS = 5
"""The most that are listed. The columns of the others are named among those set aside."""
_MOST_SEARCHES = 3
"""A measure may ask for the search to be run again, once it has seen the unclaimed rows."""

Adds = Callable[[Segment, Segment], bool]
"""Given a segment and a parent that was also found: whether it adds anything."""


@dataclass(frozen=True)
class SearchResult:
    skipped: dict[str, str]
    searched: bool
    """False if no column could be searched."""
    giveaways: list[Segment] = field(default_factory=list)
    segments: list[Segment] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    """The segments' descriptions, with others that they leave out given by their place."""
    covered: Floats | None = None
    """The sums of the rows that the segments hold together."""
    unclaimed: Floats | None = None
    """The sums of the rows that no segment has, listed or not."""
    remainder: Any = None
    """The value outside the giveaways, if some segments are compared with that."""
    effect: float = 1.0
    """The design effect of the whole table's value, from its units."""
    intersections: bool = False
    """Whether several segments are intersections of the same few conditions."""
    found: int = 0
    more: bool = False
    exhaustive: bool = True
    explanations: list[Explanation] = field(default_factory=list)


def run(
    observed: Observations, measure: Measure, options: Options, adds: Adds | None = None
) -> SearchResult:
    for searches in range(1, _MOST_SEARCHES + 1):
        coded, skipped = code_rows(observed, measure, options)
        if coded is None:
            usable = set(searched_columns(observed.data, (), options)) - set(skipped)
            return SearchResult(skipped, bool(usable))
        result = run_coded(coded, observed.census.rows, skipped, measure, options, adds)
        if (
            searches == _MOST_SEARCHES
            or result.unclaimed is None
            or not measure.refit(result.unclaimed)
        ):
            break
    return result


def summarised(observed: Observations, columns: Sequence[str]) -> dict[str, Summary]:
    return summarise(
        observed.batches(columns).map(lambda batch: (batch.table, batch.weights)), columns
    )


def code_rows(
    observed: Observations,
    measure: Measure,
    options: Options,
    summaries: Mapping[str, Summary] | None = None,
    last: Sequence[str] = (),
    hidden: Callable[[Table], Ints] | None = None,
) -> tuple[Coded | None, dict[str, str]]:
    """Prepare the measure and code the rows; None if there is nothing to search. Also gives the
    columns that are set aside, with their reasons.

    `summaries` are the columns', if they are known. The columns in `last` are coded even if they
    are set aside, and `hidden` is as in `Coded.of`.
    """
    measure.prepare(observed.values)
    advance("Reading the columns", 0.1)
    unit_columns = observed.data.resolve_all(options.unit, "unit")
    set_aside = (
        dict.fromkeys(unit_columns, "defines the unit") | options.barred | observed.set_aside
    )
    columns = searched_columns(observed.data, set_aside, options)
    units = find_units(observed.tables(unit_columns), unit_columns)
    known = summaries or summarised(observed, columns)
    coding = Coding.of({name: known[name] for name in (*columns, *last)})
    skipped = set_aside | {name: why for name, why in coding.skipped.items() if name not in last}
    if not ((coding.coders or hidden) and measure.screens):
        return None, skipped
    advance("Coding the columns", 0.25)
    rows = observed.batches([*coding.coders, *last, *unit_columns])
    coded = Coded.of(rows, coding, measure, units, options.watched, hidden)
    restating = restating_columns(coded.source, coded.features, options.watched)
    return coded.without(restating) if restating else coded, skipped | restating


def run_coded(
    coded: Coded,
    rows: int,
    skipped: dict[str, str],
    measure: Measure,
    options: Options,
    adds: Adds | None = None,
) -> SearchResult:
    if not coded.features:
        return SearchResult(skipped, False)
    advance("Counting", 0.4)
    context = search_context(coded, rows, measure, options)
    giveaways = find_giveaways(context)
    leaking = [coded.features[giveaway.rule[0].feature].column for giveaway in giveaways]
    rest = outside(context, giveaways)
    # With a giveaway, the search without its column and the one without its rows share alpha.
    ways = 2 if rest else 1
    found, kept = _Found(), coded.outside(leaking)
    if kept:
        others = (
            search_context(coded.without(leaking), rows, measure, options) if giveaways else context
        )
        found = _search(others, rows, options, ways, kept)
    findings = found.findings
    if giveaways and findings and options.distinct:
        findings = behind_giveaways.without_stand_ins(context, findings, giveaways)
    findings = findings if adds is None else _adding(context, findings, adds)
    listed, hiding = _listed(context, findings, options), giveaways
    if not giveaways and options.distinct:
        hiding = behind_giveaways.dominant(context, findings)
        rest = outside(context, hiding)

    hidden = _Found()
    if rest and options.distinct:
        claimed = (*rest.removed, *(finding.proposal.rule for finding in findings))
        (pool,) = context.source.count([context.all_sums(Rows((), claimed))])
        hidden = _search(replace(rest, pool=pool, removed=claimed), rows, options, 2)
        listed += behind_giveaways.apart_from(
            context, _listed(rest, hidden.findings, options), hiding
        )
        listed = listing.cut(context, listed, options.top, options.sort == "excess")

    rules = tuple(segment.finding.proposal.rule for segment in listed)
    places = {rule: f"#{place}" for place, rule in enumerate(rules, 1)}
    count = len(findings) + len(hidden.findings)
    reason = "giveaway, searched only in its other rows" if rest else "giveaway"
    return SearchResult(
        skipped | dict.fromkeys(leaking, reason),
        True,
        giveaways=listed_giveaways(context, giveaways),
        segments=[as_segment(context, segment) for segment in listed],
        labels=[finding_phrase(context, segment.finding, places).words for segment in listed],
        covered=_covered(context, listed),
        explanations=[] if options.quick else explain(context, listed),
        unclaimed=found.unclaimed if hidden.unclaimed is None else hidden.unclaimed,
        remainder=rest.measure.overall if rest and hidden.findings else None,
        effect=_whole_effect(context),
        intersections=listing.are_intersections(rules),
        found=count,
        more=count > len(listed) or not (found.complete and hidden.complete),
        exhaustive=found.exhaustive and hidden.exhaustive,
    )


def listed_giveaways(context: SearchContext, giveaways: Sequence[Proposal]) -> list[Segment]:
    shown = listing.ranked(context, listing.measured(context, giveaways[:MAX_GIVEAWAYS]), False)
    return [as_segment(context, segment) for segment in shown]


@dataclass(frozen=True)
class _Found:
    findings: list[Finding] = field(default_factory=list)
    complete: bool = True
    exhaustive: bool = True
    unclaimed: Floats | None = None


def _search(
    context: SearchContext, rows: int, options: Options, ways: int, features: Sequence[int] = ()
) -> _Found:
    """One of several `ways` that share alpha. `features` renumbers the context's in the result."""
    unclaimed = UnclaimedRows(replace(context, alpha=context.alpha / ways), rows)
    if options.distinct:
        result = search(unclaimed, options.top, options.sort == "excess", options.quick)
        findings, complete = result.findings, result.complete
    else:
        top = best(unclaimed.scan(plain=options.top)[0], "lift", options.top)
        findings, complete = listing.measured(context, [scored.proposal for scored in top]), True

    def renumbered(finding: Finding) -> Finding:
        rule, screen = finding.proposal
        rule = tuple(Condition(features[at], spans) for at, spans in rule) if features else rule
        return replace(
            finding, proposal=Proposal(rule, screen), p_value=min(finding.p_value * ways, 1.0)
        )

    exhaustive = not context.candidates.partial
    return _Found(list(map(renumbered, findings)), complete, exhaustive, unclaimed.context.pool)


def outside(context: SearchContext, proposals: Sequence[Proposal]) -> SearchContext | None:
    """The rows outside these proposals as a table of their own; None if none of them fails."""
    if not proposals:
        return None
    removed = tuple(proposal.rule for proposal in proposals)
    (pool,) = context.source.count([context.all_sums(Rows((), removed))])
    if not pool[-1] or not (measure := context.measure.among(pool)).screens:
        return None
    return replace(context, measure=measure, pool=pool, removed=removed)


def _listed(context: SearchContext, findings: list[Finding], options: Options) -> list[Listed]:
    if options.distinct:
        return listing.shortlist(context, findings, options.top, options.sort == "excess")
    return listing.ranked(context, findings, options.sort == "excess")


def _whole_effect(context: SearchContext) -> float:
    if not context.units:
        return 1.0
    whole = Finding(Proposal((), context.measure.screens[0]), context.pool, 1.0)
    return in_step(context.source, [context.counted(whole, Rows())])[0].effect


def _covered(context: SearchContext, listed: Sequence[Listed]) -> Floats | None:
    """The sums of the rows that are in any listed segment."""
    if not listed:
        return None
    findings = [segment.finding for segment in listed]
    proposals = list(dict.fromkeys(p for f in findings for p in (f.proposal, *f.without)))
    pieces = context.pieces(proposals)
    member = dict(zip(proposals, pieces.member, strict=True))
    inside = [
        member[finding.proposal] & ~np.any([member[other] for other in finding.without], axis=0)
        for finding in findings
    ]
    return pieces.total(np.any(inside, axis=0))


def _adding(context: SearchContext, findings: list[Finding], adds: Adds) -> list[Finding]:
    whole = listing.ranked(
        context, listing.measured(context, [e.proposal for e in findings]), False
    )
    figures = {
        frozenset(segment.finding.proposal.rule): as_segment(context, segment) for segment in whole
    }
    idle = {
        child
        for child in figures
        for parent in figures
        if parent < child and not adds(figures[child], figures[parent])
    }
    return [finding for finding in findings if frozenset(finding.proposal.rule) not in idle]


def search_context(
    coded: Coded, rows: int, measure: Measure, options: Options, screens: int = 0
) -> SearchContext:
    """`screens` is how many share alpha, if that is not the measure's own number."""
    penalties = Penalties(coded.features, options.depth, screens or len(measure.screens))
    candidates = Candidates(penalties, rows, 2 if screens else measure.screened_sums)
    return SearchContext(
        coded.source, measure, candidates, options.alpha, measure.totals, coded.units
    )
