"""Names the parts of the table that changed in one interval: the smallest descriptions that hold
it.

The search proposes rules on the interval's rows. The one with the most evidence against the
baseline is widened while the rows that it shuts out moved too, tested on its timeline, and
subtracted.
"""

import math
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from truerate.analyses.changes.baseline import within
from truerate.analyses.changes.comparison import Comparison, in_periods
from truerate.analyses.changes.singles import Singles
from truerate.arrays import Bools, Floats
from truerate.counting.batch import Condition, Rows, Rule
from truerate.effects import proposals
from truerate.effects.variants import codes_of
from truerate.features.feature import spans_of
from truerate.search.confirm import variation_effects
from truerate.search.context import HOPE, best
from truerate.search.unclaimed import UnclaimedRows
from truerate.stats.likelihood import contrast, divergence
from truerate.stats.timelines import MANY_PERIODS, Shift, Timeline, wobble

_SEEDS, _MOST_TRIES, _SIBLINGS = 24, 8, 12
_MOVED_TOO, _HELD_TOO = 0.4, 0.25
"""The rows that a condition shuts out moved too if the logarithm of their ratio to the baseline is
the first share of the segment's, or if they surely hold the second share of its excess."""
_EVERYWHERE = 0.6
"""The first share again, for all the rows outside a segment, which make it a change everywhere."""
_SURE = 2.0
"""The log-likelihood ratio at which rows surely moved, or a condition tells them from others."""
_MINOR, _MINOR_VALUE = 0.25, 0.35
"""A further segment needs this share of the excess of the first one that moved the same way; and a
listed value, of the main one's."""
_NARROWINGS = 4
"""The best further conditions, which are tried on a rule."""
_NEW = 0.1
"""A segment with under this share of its trials in the history is new, and is compared with all of
that."""

Pair = tuple[float, float]
"""A screen's failures and trials."""


@dataclass(frozen=True)
class Part:
    rule: Rule
    sums: Floats
    """By period, without the rows of the parts found before it."""
    shift: Shift
    p_value: float


class Locator:
    def __init__(self, comparison: Comparison, inside: Bools, history: Bools, alpha: float) -> None:
        self._comparison, self._inside, self._history, self._alpha = (
            comparison,
            inside,
            history,
            alpha,
        )
        self._context = within(comparison.context, Rows((in_periods(comparison.context, inside),)))
        self._screen = replace(comparison.measure.screens[0], flipped=False)
        self._whole = whole = comparison.rates(comparison.whole)
        line, _ = whole.without_cycles(history)
        cycle = line.trials[inside].sum() / whole.trials[inside].sum()
        failures = max(line.failures[history].sum(), 0.5)
        self._usual = float(cycle * failures / line.trials[history].sum())
        """The screen's rate if nothing had changed."""
        self._wobbles: dict[int, float | None] = {}
        self._overall = whole.shift(inside, whole.calm(history))

    def parts(self, known: list[Rule], most: int) -> list[Part]:
        """`known` are further rules to try."""
        pool = self._pool(known)
        found: list[Part] = []
        for sign in (1, -1):
            first_excess, tried = 0.0, set()
            for _ in range(_MOST_TRIES):
                removed = tuple(part.rule for part in found)
                rule = self._strongest([rule for rule in pool if rule not in tried], removed, sign)
                if rule is None or len(found) >= most:
                    break
                tried.add(rule)
                if not (rule := self._widened(rule, removed, sign)):
                    break
                rule = self._narrowed(rule, removed, sign)
                if (
                    part := self._tested(rule, removed)
                ) is None or sign * part.shift.log_ratio <= 0:
                    # One more try, in case it was only the noisiest part.
                    if len(tried) > len(found) + 1:
                        break
                    tried |= {other for other in pool if {*rule} <= {*other}}
                    continue
                failures, trials = self._screen.pair(part.sums[:, self._inside].sum(axis=1))
                if (excess := abs(failures - trials * self._usual)) < _MINOR * first_excess:
                    break
                found, first_excess = [*found, part], first_excess or excess
        return found

    def timeline(self, sums: Floats) -> Timeline:
        """Of a part's rates. One that is new has the whole table's history."""
        line = self._comparison.rates(sums)
        if line.trials[self._history].sum() >= _NEW * line.trials[self._inside].sum():
            return line
        return self._comparison.rates(np.where(self._history, self._comparison.whole, sums))

    def _pool(self, known: list[Rule]) -> list[Rule]:
        context = self._context
        if not context.penalties.features:
            return []
        _, likely = UnclaimedRows(context, round(context.pool[-1])).scan()
        seeds = [
            seed.proposal
            for screen in context.measure.screens
            for seed in best(
                [scanned for scanned in likely if scanned.screen == screen], "evidence", _SEEDS
            )
            if seed.evidence >= context.admit - HOPE
        ]
        rules = [
            *known,
            *(seed.rule for seed in seeds),
            *proposals.refined(context, seeds[:2] + seeds[_SEEDS:][:1]),
        ]
        rules += [
            part
            for rule in rules
            for size in range(1, len(rule))
            for part in combinations(rule, size)
        ]
        return list(dict.fromkeys(rules))

    def _pairs(self, selections: list[Rows]) -> list[Pair]:
        counts = self._context.source.count([self._context.totals(rows) for rows in selections])
        return [(float(k), float(n)) for k, n in map(self._screen.pair, counts)]

    def _log_ratio(self, failures: float, trials: float) -> float:
        return math.log((failures + 0.5) / (trials * self._usual + 0.5)) if trials > 0 else 0.0

    def _strongest(self, rules: list[Rule], removed: tuple[Rule, ...], sign: int) -> Rule | None:
        scores = {
            rule: divergence(k, n, self._usual) - self._context.penalties.of(rule)
            for rule, (k, n) in zip(
                rules, self._pairs([Rows(rule, removed) for rule in rules]), strict=True
            )
            if sign * (k - n * self._usual) > 0
        }
        strongest = max(scores, key=scores.__getitem__, default=None)
        return strongest if strongest and scores[strongest] > -HOPE else None

    def _widened(self, rule: Rule, removed: tuple[Rule, ...], sign: int) -> Rule:
        """Without its needless conditions, and the listed values that did not move."""
        while rule:
            parents = [rule[:at] + rule[at + 1 :] for at in range(len(rule))]
            pair, *wider = self._pairs([Rows(selected, removed) for selected in (rule, *parents)])
            needless = {
                parent: divergence(*whole, self._usual)
                for parent, condition, whole in zip(parents, rule, wider, strict=True)
                if self._is_needless(condition, pair, whole, sign, alone=not parent)
            }
            if needless:
                rule = max(needless, key=needless.__getitem__)
            elif (trimmed := self._trimmed(rule, removed, sign)) != rule:
                rule = trimmed
            else:
                break
        return rule

    def _narrowed(self, rule: Rule, removed: tuple[Rule, ...], sign: int) -> Rule:
        """With a further condition that shuts out only rows that did not move, if there is one."""
        if len(rule) >= self._context.penalties.depth:
            return rule
        singles = Singles(self._context)
        (whole,), used = self._pairs([Rows(rule, removed)]), dict(rule)
        failures, trials = self._screen.pair(singles.sums(self._context, Rows(rule, removed)))
        pairs = [(float(k), float(n)) for k, n in zip(failures, trials, strict=True)]
        apart = np.array([_apart(pair, whole, sign) for pair in pairs])
        for at in np.argsort(-apart, kind="stable")[:_NARROWINGS]:
            (condition,) = singles.rule(at)
            if condition.feature not in used and not self._is_needless(
                condition, pairs[at], whole, sign, alone=False
            ):
                return tuple(sorted((*rule, condition)))
        return rule

    def _is_needless(
        self, condition: Condition, pair: Pair, whole: Pair, sign: int, alone: bool
    ) -> bool:
        """Whether the condition that picks `pair` out of `whole` shuts out rows that moved too,
        does not tell them apart, or lists values only to shut out a minority."""
        (k, n), rest = pair, (whole[0] - pair[0], whole[1] - pair[1])
        share = self._log_ratio(*rest) / (self._log_ratio(k, n) or 1)
        if (
            _apart(pair, whole, sign)
            < _SURE + self._context.penalties.of_conditions((condition,)) / 2
        ):
            return True
        held = (rest[0] - rest[1] * self._usual) / ((k - n * self._usual) or 1)
        if alone:
            return share >= _EVERYWHERE or (share >= _MOVED_TOO and held >= 2 * _HELD_TOO)
        surely = divergence(*rest, self._usual) > _SURE
        return (
            share >= _MOVED_TOO
            or (surely and held >= _HELD_TOO)
            or (self._is_list(condition) and n >= whole[1] / 2)
        )

    def _is_list(self, condition: Condition) -> bool:
        feature = self._context.penalties.features[condition.feature].feature
        return feature.roundness is None and len(codes_of(condition)) > 1

    def _trimmed(self, rule: Rule, removed: tuple[Rule, ...], sign: int) -> Rule:
        for at, condition in enumerate(rule):
            codes, feature = (
                sorted(codes_of(condition)),
                self._context.penalties.features[condition.feature].feature,
            )
            if feature.roundness is not None or not 1 < len(codes) <= 12:
                continue
            singles = [
                (*rule[:at], Condition(condition.feature, spans_of([code])), *rule[at + 1 :])
                for code in codes
            ]
            pairs = self._pairs([Rows(single, removed) for single in singles])
            excess = [sign * (k - n * self._usual) for k, n in pairs]
            ratios = [sign * self._log_ratio(*pair) for pair in pairs]
            main = int(np.argmax(excess))
            kept = [
                code
                for code, ratio, amount in zip(codes, ratios, excess, strict=True)
                if ratio >= _MOVED_TOO * ratios[main] and amount >= _MINOR_VALUE * excess[main]
            ]
            if 0 < len(kept) < len(codes):
                return (*rule[:at], Condition(condition.feature, spans_of(kept)), *rule[at + 1 :])
        return rule

    def _tested(self, rule: Rule, removed: tuple[Rule, ...]) -> Part | None:
        (sums,) = self._comparison.sums([Rows(rule, removed)])
        line, context = self.timeline(sums), self._context
        shift = line.shift(self._inside, line.calm(self._history), self._usual_wobble(rule))
        overall = self._overall
        if context.units or context.measure.variation:
            (effect,) = variation_effects(context, [proposals.directed(context, [rule])[0][0]])
            shift, overall = (s._replace(evidence=s.evidence / effect) for s in (shift, overall))
        p_value = shift.p_value(context.penalties.of(rule) - math.log(2))
        if not removed and self._holds_the_move(line):
            # The whole table's move needs no correction for the choice of a rule.
            p_value = min(max(shift.p_value(), overall.p_value(math.log(2))), p_value)
        return Part(rule, sums, shift, p_value) if p_value <= self._alpha else None

    def _holds_the_move(self, line: Timeline) -> bool:
        """Whether a part has most of the whole table's excess."""
        part, whole = (
            each.failures[self._inside].sum() - each.trials[self._inside].sum() * self._usual
            for each in (line, self._whole)
        )
        return bool(whole and part / whole > 0.5)

    def _usual_wobble(self, rule: Rule) -> float | None:
        """In a short history: that of the rule's features, whichever wobbles most."""
        if (self._inside | self._history).sum() >= MANY_PERIODS:
            return None
        for feature in dict(rule).keys() - self._wobbles.keys():
            self._wobbles[feature] = self._wobble_of(feature)
        known = (self._wobbles[condition.feature] for condition in rule)
        return max((wobble for wobble in known if wobble is not None), default=None)

    def _wobble_of(self, feature: int) -> float | None:
        """Of its commonest values, each on its calm periods."""
        rows = self._context.penalties.features[feature].feature.rows
        codes = np.argsort(-rows, kind="stable")[:_SIBLINGS]
        values = [Rows((Condition(feature, spans_of([code])),)) for code in codes]
        found = []
        for line in map(self._comparison.rates, self._comparison.sums(values)):
            used = line.calm(self._history) & (line.trials > 0)
            relative, freedom = wobble(
                line.failures[used], line.trials[used], np.zeros(used.sum(), np.intp)
            )
            found += [(relative, math.sqrt(line.failures[used].sum()))] if freedom else []
        relatives, weights = np.array(found).reshape(-1, 2).T
        return float(np.average(relatives, weights=weights)) if found else None


def _apart(pair: Pair, whole: Pair, sign: int) -> float:
    """How surely these rows moved further, in the direction of `sign`, than the rest of `whole`."""
    return contrast(*(pair if sign > 0 else (whole[0] - pair[0], whole[1] - pair[1])), *whole)
