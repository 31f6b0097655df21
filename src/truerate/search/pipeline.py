"""One search from end to end, for any measure: code, count, search, describe."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from truerate.arrays import Floats
from truerate.counting.batch import Rows
from truerate.data.source import Data
from truerate.data.table import Named, Names
from truerate.errors import InputError, check_choice, check_fraction, check_whole
from truerate.features.coding import Coding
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
from truerate.search.penalties import Penalties
from truerate.search.rounds import search
from truerate.search.segment import Segment, as_segment, finding_phrase
from truerate.search.unclaimed import UnclaimedRows

MAX_DEPTH, MAX_TOP = 6, 1000
_MOST_SEARCHES = 3
"""A measure may ask for the search to be run again, once it has seen the unclaimed rows."""

Adds = Callable[[Segment, Segment], bool]
"""Given a segment and a parent that was also found: whether it adds anything."""


@dataclass(frozen=True)
class Options:
    """The settings of a search, as `find_segments` documents them."""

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
    """False if no column could be searched."""
    giveaways: list[Segment] = field(default_factory=list)
    segments: list[Segment] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    """The segments' descriptions, with others that they leave out given by their place."""
    covered: Floats | None = None
    """The sums of the rows that the segments hold together."""
    unclaimed: Floats | None = None
    """The sums of the rows that no segment has, listed or not."""
    found: int = 0
    more: bool = False
    exhaustive: bool = True
    explanations: list[Explanation] = field(default_factory=list)


def run(
    observed: Observations, measure: Measure, options: Options, adds: Adds | None = None
) -> SearchResult:
    measure.prepare(observed.values)
    advance("Reading the columns", 0.1)
    unit_columns = observed.data.resolve_all(options.unit, "unit")
    set_aside = (
        dict.fromkeys(unit_columns, "defines the unit") | options.barred | observed.set_aside
    )
    columns = searched_columns(observed.data, set_aside, options)
    units = find_units(observed.tables(unit_columns), unit_columns)
    weighted = observed.batches(columns).map(lambda batch: (batch.table, batch.weights))
    coding = Coding.of(summarise(weighted, columns))
    skipped = set_aside | coding.skipped
    if not (coding.coders and measure.screens):
        return SearchResult(skipped, bool(coding.coders))
    advance("Coding the columns", 0.25)
    rows = observed.batches([*coding.coders, *unit_columns])
    for searches in range(1, _MOST_SEARCHES + 1):
        coded = Coded.of(rows, coding, measure, units)
        result = run_coded(coded, observed.census.rows, skipped, measure, options, adds)
        if (
            searches == _MOST_SEARCHES
            or result.unclaimed is None
            or not measure.refit(result.unclaimed)
        ):
            break
        measure.prepare(observed.values)
    return result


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
        leaking = [
            coded.features[segment.finding.proposal.rule[0].feature].column for segment in leaks
        ]
        skipped = skipped | dict.fromkeys(leaking, "giveaway")
        outcome = SearchResult(skipped, True, [as_segment(context, segment) for segment in leaks])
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

    rules = tuple(segment.finding.proposal.rule for segment in listed)
    places = {rule: f"#{place}" for place, rule in enumerate(rules, 1)}
    together = context.all_sums(Rows(inside=rules))
    return replace(
        outcome,
        segments=[as_segment(context, segment) for segment in listed],
        labels=[finding_phrase(context, segment.finding, places).words for segment in listed],
        covered=context.source.count([together])[0] if rules else None,
        explanations=[] if options.quick else explain(context, coded.with_tables, listed),
        unclaimed=unclaimed.context.pool,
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


def _context(coded: Coded, rows: int, measure: Measure, options: Options) -> SearchContext:
    penalties = Penalties(coded.features, options.depth, len(measure.screens))
    candidates = Candidates(penalties, rows, measure.screened_sums)
    return SearchContext(
        coded.source, measure, candidates, options.alpha, measure.totals, coded.units
    )
