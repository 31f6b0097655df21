"""One search from end to end, for any measure: code, count, search, describe."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from truerate.arrays import Floats
from truerate.counting.batch import Rows, Rule
from truerate.counting.overlaps import Totals
from truerate.errors import InputError, check_choice, check_fraction, check_whole
from truerate.measures.base import Measure
from truerate.progress import advance
from truerate.segments import listing
from truerate.segments.candidates import Candidates
from truerate.segments.coded import Coded
from truerate.segments.explain import Explanation, explain
from truerate.segments.giveaways import find_giveaways
from truerate.segments.listing import Listed
from truerate.segments.prices import Prices
from truerate.segments.search import search
from truerate.segments.setting import Entry, Setting, best
from truerate.segments.survey import Survey
from truerate.tables.coding import Coding
from truerate.tables.data import Data
from truerate.tables.features import Phrase
from truerate.tables.grouping import find_units
from truerate.tables.observations import Observations, Scope
from truerate.tables.summaries import summarise
from truerate.tables.table import Named, Names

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
class Findings:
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
) -> Findings:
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
        return Findings(skipped, bool(coding.coders))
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
) -> Findings:
    findings = Findings(skipped, bool(coded.features))
    if not coded.features:
        return findings
    advance("Counting", 0.4)
    setting = _setting(coded, rows, measure, options)
    if leaks := listing.ranked(setting, listing.measured(setting, find_giveaways(setting)), False):
        leaking = [coded.features[own.entry.proposal.rule[0].feature].column for own in leaks]
        skipped = skipped | dict.fromkeys(leaking, "giveaway")
        findings = Findings(skipped, True, [_described(setting, own) for own in leaks])
        if not (coded := coded.without(leaking)).features:
            return findings
        setting = _setting(coded, rows, measure, options)

    survey = Survey(setting, rows)
    by_excess = options.sort == "excess"
    if options.distinct:
        result = search(survey, options.top, by_excess, options.quick)
        kept = result.entries if adds is None else _adding(setting, result.entries, adds)
        listed, found = listing.shortlist(setting, kept, options.top, by_excess), len(kept)
        more = found > len(listed) or not result.complete
    else:
        top = best(survey.scan(plain=options.top)[0], "lift", options.top)
        entries = listing.measured(setting, [scored.proposal for scored in top])
        listed, found, more = listing.ranked(setting, entries, by_excess), len(entries), False

    rules = tuple(own.entry.proposal.rule for own in listed)
    places = {rule: f"#{place}" for place, rule in enumerate(rules, 1)}
    together = Totals(Rows(inside=rules), len(measure.totals))
    return replace(
        findings,
        segments=[_described(setting, own) for own in listed],
        labels=[_phrase(setting, own.entry, places).words for own in listed],
        covered=setting.source.count([together])[0] if rules else None,
        explanations=[] if options.quick else explain(setting, coded.with_tables, listed),
        found=found,
        more=more,
        exhaustive=not setting.candidates.partial,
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


def _adding(setting: Setting, entries: list[Entry], adds: Adds) -> list[Entry]:
    whole = listing.ranked(setting, listing.measured(setting, [e.proposal for e in entries]), False)
    figures = {frozenset(own.entry.proposal.rule): _described(setting, own) for own in whole}
    idle = {
        child
        for child in figures
        for parent in figures
        if parent < child and not adds(figures[child], figures[parent])
    }
    return [entry for entry in entries if frozenset(entry.proposal.rule) not in idle]


def _setting(coded: Coded, rows: int, measure: Measure, options: Options) -> Setting:
    prices = Prices(coded.features, options.depth, len(measure.screens))
    candidates = Candidates(prices, rows, measure.screened_sums)
    return Setting(coded.source, measure, candidates, options.alpha, measure.totals, coded.units)


def _described(setting: Setting, listed: Listed) -> Figures:
    phrase = _phrase(setting, listed.entry, {})
    return {"description": phrase.words, "sql": phrase.sql, **listed.figures}


def _phrase(setting: Setting, entry: Entry, places: Mapping[Rule, str]) -> Phrase:
    def of(rule: Rule) -> Phrase:
        features = setting.prices.features
        return _joined([features[index].feature.phrase(spans) for index, spans in rule])

    rule, without = listing.simplified(setting, entry)
    own = of(rule)
    if not without:
        return own
    others = {other: of(other) for other in without}
    words = ", ".join(places.get(rule, f"({other.words})") for rule, other in others.items())
    outside = "".join(f" AND ({other.sql}) IS NOT TRUE" for other in others.values())
    return Phrase(f"{own.words}, apart from {words}", own.sql + outside)


def _joined(phrases: Sequence[Phrase]) -> Phrase:
    return Phrase(" AND ".join(p.words for p in phrases), " AND ".join(p.sql for p in phrases))
