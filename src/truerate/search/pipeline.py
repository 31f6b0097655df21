"""One search from end to end, for any measure: code, count, search, describe."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from truerate.arrays import Floats
from truerate.counting.batch import Rows, Rule
from truerate.counting.overlaps import Totals
from truerate.data.source import Data
from truerate.data.table import Named, Names
from truerate.errors import InputError, check_choice, check_fraction, check_whole
from truerate.features.coding import Coding
from truerate.features.feature import Phrase
from truerate.features.grouping import find_units
from truerate.features.summaries import summarise
from truerate.measures.base import Measure
from truerate.outcomes.observations import Observations, Scope
from truerate.progress import advance
from truerate.search import listing
from truerate.search.candidates import Candidates
from truerate.search.coded import Coded
from truerate.search.context import Finding, SearchContext, best
from truerate.search.explain import Explanation, explain
from truerate.search.giveaways import find_giveaways
from truerate.search.listing import Listed
from truerate.search.penalties import Penalties
from truerate.search.rounds import search
from truerate.search.unclaimed import UnclaimedRows

MAX_DEPTH, MAX_TOP = 6, 1000

Figures = dict[str, Any]
Adds = Callable[[Figures, Figures], bool]
"""Given the figures of a segment and of a parent that was also found: whether it adds anything."""


@dataclass(frozen=True)
class Options:
    columns: Names
    exclude: Names
    depth: int
    top: int
    alpha: float
    sort: str = "smoothed"
    distinct: bool = True
    unit: Names = None
    quick: bool = False
    """Seek only the `top` worst: neither the largest excess, nor what a report would add."""
    barred: dict[str, str] = field(default_factory=dict)
    """Columns that the caller sets aside, with the reason."""

    def __post_init__(self) -> None:
        check_whole("depth", self.depth, 1, MAX_DEPTH)
        check_whole("top", self.top, 1, MAX_TOP)
        check_fraction("alpha", self.alpha)
        check_choice("sort", self.sort, ("smoothed", "excess"))

    def scope(self, data: Data, where: str | None) -> Scope:
        read = [*searched_columns(data, (), self), *data.resolve_all(self.unit, "unit")]
        return Scope(data, where, read)


@dataclass(frozen=True)
class SearchResult:
    skipped: dict[str, str]
    searched: bool
    giveaways: list[Figures] = field(default_factory=list)
    segments: list[Figures] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    """The segments' descriptions, with others that they leave out given by their place."""
    covered: Floats | None = None
    """The sums of the rows that the segments hold together."""
    found: int = 0
    more: bool = False
    exhaustive: bool = True
    explanations: list[Explanation] = field(default_factory=list)


def run(
    observed: Observations, measure: Measure, options: Options, adds: Adds | None = None
) -> SearchResult:
    advance("Reading the columns", 0.1)
    unit_columns = observed.data.resolve_all(options.unit, "unit")
    set_aside = (
        dict.fromkeys(unit_columns, "defines the unit") | options.barred | observed.set_aside
    )
    columns = searched_columns(observed.data, set_aside, options)
    units = find_units(observed.tables(unit_columns), unit_columns)
    weighted = observed.batches(columns).map(lambda own: (own.table, own.weights))
    coding = Coding.of(summarise(weighted, columns))
    skipped = set_aside | coding.skipped
    if not (coding.coders and measure.screens):
        return SearchResult(skipped, bool(coding.coders))
    advance("Coding the columns", 0.25)
    coded = Coded.of(observed.batches([*coding.coders, *unit_columns]), coding, measure, units)
    return run_coded(coded, observed.census.rows, skipped, measure, options, adds)


def run_coded(
    coded: Coded,
    rows: int,
    skipped: dict[str, str],
    measure: Measure,
    options: Options,
    adds: Adds | None = None,
) -> SearchResult:
    outcome = SearchResult(skipped, bool(coded.features))
    if not coded.features:
        return outcome
    advance("Counting", 0.4)
    context = _context(coded, rows, measure, options)
    if leaks := listing.ranked(context, listing.measured(context, find_giveaways(context)), False):
        leaking = [coded.features[own.finding.proposal.rule[0].feature].column for own in leaks]
        skipped = skipped | dict.fromkeys(leaking, "giveaway")
        outcome = SearchResult(skipped, True, [_described(context, own) for own in leaks])
        if not (coded := coded.without(leaking)).features:
            return outcome
        context = _context(coded, rows, measure, options)

    unclaimed = UnclaimedRows(context, rows)
    by_excess = options.sort == "excess"
    if options.distinct:
        result = search(unclaimed, options.top, by_excess, options.quick)
        kept = result.findings if adds is None else _adding(context, result.findings, adds)
        listed, found = listing.shortlist(context, kept, options.top, by_excess), len(kept)
        more = found > len(listed) or not result.complete
    else:
        top = best(unclaimed.scan(plain=options.top)[0], "lift", options.top)
        findings = listing.measured(context, [scored.proposal for scored in top])
        listed, found, more = listing.ranked(context, findings, by_excess), len(findings), False

    rules = tuple(own.finding.proposal.rule for own in listed)
    places = {rule: f"#{place}" for place, rule in enumerate(rules, 1)}
    together = Totals(Rows(inside=rules), len(measure.totals))
    return replace(
        outcome,
        segments=[_described(context, own) for own in listed],
        labels=[_phrase(context, own.finding, places).words for own in listed],
        covered=context.source.count([together])[0] if rules else None,
        explanations=[] if options.quick else explain(context, coded.with_tables, listed),
        found=found,
        more=more,
        exhaustive=not context.candidates.partial,
    )


def searched_columns(data: Named, set_aside: Iterable[str], options: Options) -> list[str]:
    wanted = data.names if options.columns is None else data.resolve_all(options.columns, "columns")
    barred = {*data.resolve_all(options.exclude, "exclude"), *set_aside}
    # In name order, so that the result does not depend on the order of the columns.
    searched = sorted(name for name in wanted if name not in barred)
    if not searched and options.columns is not None:
        raise InputError(
            "columns leaves nothing to search; those that define the measure never are"
        )
    return searched


def _adding(context: SearchContext, findings: list[Finding], adds: Adds) -> list[Finding]:
    whole = listing.ranked(
        context, listing.measured(context, [e.proposal for e in findings]), False
    )
    figures = {frozenset(own.finding.proposal.rule): _described(context, own) for own in whole}
    idle = {
        child
        for child in figures
        for parent in figures
        if parent < child and not adds(figures[child], figures[parent])
    }
    return [finding for finding in findings if frozenset(finding.proposal.rule) not in idle]


def _context(coded: Coded, rows: int, measure: Measure, options: Options) -> SearchContext:
    penalties = Penalties(coded.features, options.depth, len(measure.screens))
    candidates = Candidates(penalties, rows, measure.screened_sums)
    return SearchContext(
        coded.source, measure, candidates, options.alpha, measure.totals, coded.units
    )


def _described(context: SearchContext, listed: Listed) -> Figures:
    phrase = _phrase(context, listed.finding, {})
    return {"description": phrase.words, "sql": phrase.sql, **listed.figures}


def _phrase(context: SearchContext, finding: Finding, places: Mapping[Rule, str]) -> Phrase:
    def of(rule: Rule) -> Phrase:
        features = context.penalties.features
        return _joined([features[index].feature.phrase(spans) for index, spans in rule])

    rule, without = listing.simplified(context, finding)
    own = of(rule)
    if not without:
        return own
    others = {other: of(other) for other in without}
    words = ", ".join(places.get(rule, f"({other.words})") for rule, other in others.items())
    outside = "".join(f" AND ({other.sql}) IS NOT TRUE" for other in others.values())
    return Phrase(f"{own.words}, apart from {words}", own.sql + outside)


def _joined(phrases: Sequence[Phrase]) -> Phrase:
    return Phrase(" AND ".join(p.words for p in phrases), " AND ".join(p.sql for p in phrases))
