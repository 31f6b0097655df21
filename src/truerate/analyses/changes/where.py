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

_SEEDS, _MOST_TRIES = 24, 8
MOVED_TOO = 0.5
"""Rows moved too if the logarithm of their ratio to the baseline is this share of the segment's."""
EVERYWHERE = 0.6
"""The same for all the rows outside a segment, which make it a change everywhere."""
DISTINCT = 3.0
"""The log-likelihood ratio, beyond its penalty, by which a condition must tell its rows from the
others."""
PEN, ROSE, SLIGHT, HOLDS, MOST, MOST1,TINY = 1, 3, 0.2, 0.1, 0.5, 2,2
MINOR = 0.25
"""A further segment needs this share of the excess of the first one that moved the same way."""
_NEW = 0.1
"""A segment with under this share of its trials in the history is new, and is compared with all of
that."""


@dataclass(frozen=True)
class Part:
    rule: Rule
    outside: tuple[Rule, ...]
    """The parts found before it, whose rows it leaves out."""
    sums: Floats
    """By period."""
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
        whole = comparison.rates(comparison.whole)
        line, _ = whole.without_cycles(history)
        cycle = line.trials[inside].sum() / whole.trials[inside].sum()
        self._usual = float(cycle * line.failures[history].sum() / line.trials[history].sum())
        """The screen's rate if nothing had changed."""
        self._wobble = self._usual_wobble() if (inside | history).sum() < MANY_PERIODS else None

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
                if (
                    part := self._tested(rule, removed)
                ) is None or sign * part.shift.log_ratio <= 0:
                    # One more try, in case it was only the noisiest part.
                    if len(tried) > len(found) + 1:
                        break
                    tried |= {other for other in pool if {*rule} <= {*other}}
                    continue
                failures, trials = self._screen.pair(part.sums[:, self._inside].sum(axis=1))
                if (excess := abs(failures - trials * self._usual)) < MINOR * first_excess:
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

    def _pairs(self, selections: list[Rows]) -> list[tuple[float, float]]:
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
        """Without the conditions whose other rows moved too, and the listed values that did not."""
        while rule:
            parents = [rule[:at] + rule[at + 1 :] for at in range(len(rule))]
            (k, n), *wider = self._pairs([Rows(selected, removed) for selected in (rule, *parents)])
            moved, bar = self._log_ratio(k, n), MOVED_TOO if len(rule) > 1 else EVERYWHERE
            needless = {}
            for parent, condition, (all_k, all_n) in zip(parents, rule, wider, strict=True):
                apart = (
                    contrast(k, n, all_k, all_n)
                    if sign > 0
                    else contrast(all_k - k, all_n - n, all_k, all_n)
                )
                share = self._log_ratio(all_k - k, all_n - n) / (moved or 1)
                is_list = self._is_list(condition)
                cost = DISTINCT + PEN * self._context.penalties.of_conditions((condition,))
                rest = sign * (all_k - k - (all_n - n) * self._usual)
                rose = rest > 0 and divergence(all_k - k, all_n - n, self._usual) > ROSE
                if (
                    share >= bar
                    or apart < cost
                    or (parent and rose and (share >= SLIGHT or rest >= HOLDS * abs(k - n * self._usual)))
                    or (parent and n >= (MOST if is_list else MOST1) * all_n and n<=TINY*all_n)
                ):
                    needless[parent] = divergence(all_k, all_n, self._usual)
            if needless:
                rule = max(needless, key=needless.__getitem__)
            elif (trimmed := self._trimmed(rule, removed, sign)) != rule:
                rule = trimmed
            else:
                break
        return rule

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
                if ratio >= MOVED_TOO * ratios[main] and amount >= MINOR / 2 * excess[main]
            ]
            if 0 < len(kept) < len(codes):
                return (*rule[:at], Condition(condition.feature, spans_of(kept)), *rule[at + 1 :])
        return rule

    def _tested(self, rule: Rule, removed: tuple[Rule, ...]) -> Part | None:
        (sums,) = self._comparison.sums([Rows(rule, removed)])
        line, context = self.timeline(sums), self._context
        shift = line.shift(self._inside, line.calm(self._history), self._wobble)
        if context.units or context.measure.variation:
            (effect,) = variation_effects(context, [proposals.directed(context, [rule])[0][0]])
            shift = shift._replace(evidence=shift.evidence / effect)
        p_value = shift.p_value(context.penalties.of(rule) - math.log(2))
        return Part(rule, removed, sums, shift, p_value) if p_value <= self._alpha else None

    def _usual_wobble(self) -> float | None:
        """The median over the commonest values of each feature, and the whole table."""
        rules = [
            (Condition(index, spans_of([code])),)
            for index, penalties in enumerate(self._context.penalties.features[:30])
            for code in np.argsort(-penalties.feature.rows, kind="stable")[:4]
        ]
        found = []
        for sums in self._comparison.sums([Rows(rule) for rule in ((), *rules)]):
            line = self._comparison.rates(sums)
            used = line.calm(self._history) & (line.trials > 0)
            relative, freedom = wobble(
                line.failures[used], line.trials[used], np.zeros(used.sum(), np.intp)
            )
            found += [relative] if freedom else []
        return float(np.median(found)) if found else None
