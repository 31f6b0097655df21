"""A segment as users get it: its rows in words and in SQL, and its figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from truerate.counting.batch import Rule
from truerate.features.feature import Feature
from truerate.features.phrases import Phrase
from truerate.measures.estimate import Estimate
from truerate.results.selection import Selection
from truerate.search import listing
from truerate.search.context import Finding, SearchContext
from truerate.search.listing import Listed

LEADING_KEYS = ("description", "sql", "rows", "value", "low", "high", "smoothed", "p_value")


@dataclass(frozen=True, kw_only=True)
class Segment(Estimate, Selection):
    """Rows that stand out. The figures describe all the analysed rows that `sql` selects, and the
    interval allows for the segment's having been picked as extreme."""

    description: str
    sql: str
    """A WHERE condition in DuckDB's dialect."""
    p_value: float
    """Corrected for every segment that the search could have named."""

    def _keys(self) -> list[str]:
        return list(dict.fromkeys([*LEADING_KEYS, *super()._keys()]))


def as_segment(context: SearchContext, listed: Listed) -> Segment:
    phrase, p_value = finding_phrase(context, listed.finding, {}), listed.finding.p_value
    return Segment(
        description=phrase.words, sql=phrase.sql, p_value=p_value, **vars(listed.estimate)
    )


def finding_phrase(context: SearchContext, finding: Finding, names: Mapping[Rule, str]) -> Phrase:
    """`names` holds short names, such as "#2", for the rules whose rows it may leave out."""
    features = [penalties.feature for penalties in context.penalties.features]
    rule, without = listing.simplified(context, finding)
    whole = rule_phrase(features, rule)
    if not without:
        return whole
    others = {other: rule_phrase(features, other) for other in without}
    words = ", ".join(names.get(rule, f"({other.words})") for rule, other in others.items())
    outside = "".join(f" AND ({other.sql}) IS NOT TRUE" for other in others.values())
    return Phrase(f"{whole.words}, apart from {words}", whole.sql + outside)


def rule_phrase(features: Sequence[Feature], rule: Rule) -> Phrase:
    parts = [features[index].phrase(spans) for index, spans in rule]
    return Phrase(" AND ".join(p.words for p in parts), " AND ".join(p.sql for p in parts))
