"""One search from end to end, for any measure: code, count, search, describe."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from truerate.arrays import Floats
from truerate.counting.batch import Batch, Rows, Rule
from truerate.counting.overlaps import Totals
from truerate.counting.source import InMemory
from truerate.errors import InputError, check_choice, check_fraction, check_whole
from truerate.measures.base import Measure
from truerate.progress import advance
from truerate.segments import listing
from truerate.segments.candidates import Candidates
from truerate.segments.giveaways import find_giveaways
from truerate.segments.prices import Prices
from truerate.segments.search import search
from truerate.segments.setting import Entry, Setting, best
from truerate.segments.survey import Survey
from truerate.tables.coding import Coding, code_table
from truerate.tables.features import Phrase
from truerate.tables.outcomes import Observed
from truerate.tables.table import Names

MAX_DEPTH, MAX_TOP = 6, 1000

Adds = Callable[[dict[str, Any], dict[str, Any]], bool]
"""Given the figures of a segment and of a parent that was also found: whether it adds anything."""


@dataclass(frozen=True)
class Options:
    columns: Names
    exclude: Names
    depth: int
    top: int
    alpha: float
    sort: str
    distinct: bool

    def __post_init__(self) -> None:
        check_whole("depth", self.depth, 1, MAX_DEPTH)
        check_whole("top", self.top, 1, MAX_TOP)
        check_fraction("alpha", self.alpha)
        check_choice("sort", self.sort, ("smoothed", "excess"))


@dataclass(frozen=True)
class Findings:
    segments: list[dict[str, Any]]
    giveaways: list[dict[str, Any]]
    labels: list[str]
    """The segments' descriptions, with others that they leave out given by their place."""
    skipped: dict[str, str]
    covered: Floats
    found: int = 0
    more: bool = False
    exhaustive: bool = True
    searched: bool = True


def run(
    observed: Observed, measure: Measure, options: Options, adds: Adds | None = None
) -> Findings:
    advance("Coding the columns", 0.1)
    coding = code_table(observed.table, _searched(observed, options), observed.weights)
    skipped = observed.set_aside | coding.skipped
    nothing = measure.sums[:, :0].sum(axis=1)
    if not (coding.features and measure.screens):
        return Findings([], [], [], skipped, nothing, searched=bool(coding.features))

    advance("Counting", 0.4)
    setting = _setting(coding, measure, options)
    leaks = listing.ranked(setting, listing.measured(setting, find_giveaways(setting)), False)
    giveaways = [_figures(setting, entry) for entry in leaks]
    if leaks:
        leaking = [coding.features[entry.proposal.rule[0].feature].column for entry in leaks]
        skipped |= dict.fromkeys(leaking, "giveaway")
        if not (coding := coding.without(leaking)).features:
            return Findings([], giveaways, [], skipped, nothing)
        setting = _setting(coding, measure, options)

    survey = Survey(setting, observed.table.height)
    by_excess = options.sort == "excess"
    if options.distinct:
        result = search(survey, max(options.top, 10), by_excess)
        kept = result.entries if adds is None else _adding(setting, result.entries, adds)
        entries, found = listing.shortlist(setting, kept, options.top, by_excess), len(kept)
        more = found > len(entries) or not result.complete
    else:
        top = best(survey.scan(plain=options.top)[0], "lift", options.top)
        entries = listing.measured(setting, [scored.proposal for scored in top])
        entries, found, more = listing.ranked(setting, entries, by_excess), len(entries), False

    rules = tuple(entry.proposal.rule for entry in entries)
    places = {rule: f"#{place}" for place, rule in enumerate(rules, 1)}
    return Findings(
        [_figures(setting, entry) for entry in entries],
        giveaways,
        [_phrase(setting, entry, places).words for entry in entries],
        skipped,
        setting.source.count([Totals(Rows(inside=rules))])[0] if rules else nothing,
        found,
        more,
        not setting.candidates.partial,
    )


def _adding(setting: Setting, entries: list[Entry], adds: Adds) -> list[Entry]:
    whole = listing.measured(setting, [entry.proposal for entry in entries])
    figures = {frozenset(entry.proposal.rule): _figures(setting, entry) for entry in whole}
    return [
        entry
        for entry in entries
        if all(
            adds(figures[rule], figures[parent])
            for parent in figures
            if parent < (rule := frozenset(entry.proposal.rule))
        )
    ]


def _searched(observed: Observed, options: Options) -> list[str]:
    table = observed.table
    wanted = (
        table.names if options.columns is None else table.resolve_all(options.columns, "columns")
    )
    barred = {*table.resolve_all(options.exclude, "exclude"), *observed.set_aside}
    # In name order, so that the result does not depend on the order of the columns.
    searched = sorted(name for name in wanted if name not in barred)
    if not searched and options.columns is not None:
        raise InputError(
            "columns leaves nothing to search; those that define the measure never are"
        )
    return searched


def _setting(coding: Coding, measure: Measure, options: Options) -> Setting:
    batch = Batch(coding.codes, measure.sums)
    prices = Prices(coding.features, options.depth)
    candidates = Candidates(prices, batch.size, measure.screened_sums)
    return Setting(InMemory([batch]), measure, candidates, options.alpha, measure.sums.sum(axis=1))


def _figures(setting: Setting, entry: Entry) -> dict[str, Any]:
    phrase = _phrase(setting, entry, {})
    # Bounds at each segment's own share of 2.5% hold for all segments at once, chosen or not.
    doubt = 0.025 * math.exp(-setting.prices.of(entry.proposal.rule))
    return {
        "description": phrase.words,
        "sql": phrase.sql,
        "p_value": entry.p_value,
        **setting.measure.figures(entry.sums, entry.proposal.screen, doubt),
    }


def _phrase(setting: Setting, entry: Entry, places: Mapping[Rule, str]) -> Phrase:
    def of(rule: Rule) -> Phrase:
        features = setting.prices.features
        return _joined([features[index].feature.phrase(spans) for index, spans in rule])

    own = of(entry.proposal.rule)
    if not entry.without:
        return own
    others = {other.rule: of(other.rule) for other in entry.without}
    words = ", ".join(places.get(rule, f"({other.words})") for rule, other in others.items())
    outside = "".join(f" AND ({other.sql}) IS NOT TRUE" for other in others.values())
    return Phrase(f"{own.words}, apart from {words}", own.sql + outside)


def _joined(phrases: Sequence[Phrase]) -> Phrase:
    return Phrase(" AND ".join(p.words for p in phrases), " AND ".join(p.sql for p in phrases))
