"""Other rules that may say what a rule says, or what it and another one say together, more
plainly."""

from collections.abc import Iterable, Iterator, Sequence

from truerate.counting.batch import Condition, Rule
from truerate.features.feature import Feature, spans_of
from truerate.search.penalties import MAX_LISTED


def codes_of(condition: Condition) -> set[int]:
    return {code for span in condition.spans for code in range(*span)}


def opposite(feature: Feature, condition: Condition) -> Condition | None:
    """The feature's other values, if one condition can name them."""
    if condition.spans == ((0, feature.size),):
        return Condition(condition.feature, ((feature.size, feature.size + 1),))
    return _named(feature, condition.feature, set(range(feature.size)) - codes_of(condition))


def variants(features: Sequence[Feature], rule: Rule, others: Iterable[Rule]) -> Iterator[Rule]:
    """The rule without a part, with a part turned round, and less or plus the values of another
    rule that differs from it in one part."""
    for at, condition in enumerate(rule):
        feature, before, after = features[condition.feature], rule[:at], rule[at + 1 :]
        parts = [opposite(feature, condition)] if len(rule) > 1 else []
        for other in others:
            if (
                len(other) == len(rule)
                and other[at].feature == condition.feature
                and other[:at] + other[at + 1 :] == before + after
            ):
                mine, theirs = codes_of(condition), codes_of(other[at])
                parts += [
                    _named(feature, condition.feature, codes)
                    for codes in (mine - theirs, mine | theirs)
                ]
        yield from ((*before, part, *after) for part in parts if part)
        yield from [before + after] if len(rule) > 1 else []


def _named(feature: Feature, index: int, codes: set[int]) -> Condition | None:
    if not codes or (max(codes) >= feature.size and len(codes) > 1) or len(codes) == feature.size:
        return None
    spans = spans_of(codes)
    is_range = feature.roundness is not None and len(spans) == 1
    return (
        Condition(index, spans)
        if is_range or (feature.listable and len(codes) <= MAX_LISTED)
        else None
    )
