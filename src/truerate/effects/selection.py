"""Forward selection of a model's terms, with the search as its step.

A model's score is its log-likelihood less each term's cost: the log-likelihood ratio at which that
term is significant. Terms are added, recut and dropped while the score rises, so each one that
stays is significant beside all the others. The first term is held to alpha, and further ones to a
false discovery rate of alpha.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from truerate.batches.base import Batches
from truerate.counting.batch import Rule
from truerate.effects import proposals
from truerate.effects.cells import Cells, count_cells
from truerate.effects.inflation import inflations
from truerate.effects.model import Model, fit, flat_model
from truerate.effects.residuals import residual_context
from truerate.effects.terms import Term, condition_term, curve_terms
from truerate.effects.variants import codes_of, opposite, variants
from truerate.progress import advance
from truerate.search.context import SearchContext
from truerate.search.unclaimed import UnclaimedRows

_MOST_SCANS = 6
"""Of all combinations. Between them, steps look only at single features and at the last scan's
rules."""
_POOL, _FRESH = 12, 3
"""The rules that a scan of combinations offers, and that a scan of single features does."""
_TRIED_CONDITIONS, _TRIED_CURVES = 8, 4
"""How many of the most promising are fitted exactly in one step."""
_SPLIT = 3
"""How many of those are also tried as the separate effects of their parts."""
_PROMISING = 0.4
"""The share of its cost that a term must promise. Beside terms like it, it gains more than it
promises."""
_INDEPENDENT = 0.85
"""A step adds further terms too if they keep this share of their gain beside its first."""
_STRONG = 10.0
"""A term that promises this many times its cost is sure to pay."""
_OTHER_LINK = 1.5
"""With a half for each term, the log-likelihood by which another link must beat the default."""
_SURELY_NEEDED = 4.0
"""A term whose Wald statistic is this many times its cost is not refitted to see if it can go."""


class ForwardSelection:
    def __init__(
        self,
        context: SearchContext,
        rows: int,
        most: int,
        forced: Sequence[Rule] = (),
        scanned: int = 3,
        thorough: bool = True,
    ) -> None:
        """Up to `most` terms beside the `forced` conditions. Combinations of up to `scanned`
        features are counted in full, and longer ones are reached by refining those. Unless it is
        `thorough`, it scans them once, and recuts nothing."""
        self.context, self._rows, self._most, self._scanned = context, rows, most, scanned
        self._thorough = thorough
        self.response, self._alpha = context.measure.response(), context.alpha
        self.forced = [condition_term(rule, context.penalties) for rule in forced]
        self.features = features = [penalties.feature for penalties in context.penalties.features]
        shapes = (curve_terms(at, feature, len(features)) for at, feature in enumerate(features))
        self._curves = {terms[0].feature: terms for terms in shapes if terms}
        self.inflation: dict[Term, float] = {}
        """By what each term's log-likelihood ratio is divided, for rows that are not
        independent."""
        self._terms = most
        """The size of model that costs are set for."""
        self._refused: set[Term] = set()
        self._excused: set[Term] = set()
        """Terms on the time that were not tested against its wander."""
        self._wandering: tuple[int, ...] = ()
        totals, trials, *_, squares = (float(context.pool[at]) for at in self.response.sums)
        # Where nothing fails, or everything does, half a case is taken to do otherwise.
        totals = min(max(totals, 0.5), trials - 0.5) if self.response.is_count else totals
        self._overall, self._squares, self._trials = totals / trials, squares, trials
        self.variance = (
            1.0 if self.response.is_count else max(squares / trials - self._overall**2, 1e-200)
        )
        """Of one trial's residual, if the outcome is a number."""

    def start(self) -> Model:
        """The model of the forced conditions alone."""
        flat = flat_model(self.response.links[0], self._overall)
        return self.fitted(flat, self.forced, self.cells(self.forced))

    def run(self) -> Model:
        model = self.start()
        for scan in range(_MOST_SCANS if self.features else 0):
            advance("Searching", 0.4 + 0.5 * scan / _MOST_SCANS)
            context, before, self._refused = self._residuals(model), model.terms, set()
            unclaimed = UnclaimedRows(context, self._rows, self._scanned)
            self._wandering = self._wandering or unclaimed.context.wandering
            pool = (
                proposals.scanned_rules(unclaimed, _POOL, thorough=self._thorough)
                if context.measure.screens
                else []
            )
            model = self._grown(model, unclaimed, pool)
            if model.terms == before or not self._thorough:
                break
            model = self._backfitted(model)
        # Terms were let in at the costs of a full model. Now each must pay those of this one.
        cells = self.cells(model.terms)
        if self._excused and not self._has_real_driver(model):
            model = self.fitted(
                model, [term for term in model.terms if term not in self._excused], cells
            )
        while (terms := len(model.terms) - len(self.forced)) < self._terms:
            self._terms = terms
            model = self._pruned(model, cells)
        return self._plainly_worded(self._rescaled(model))

    def cells(self, terms: Iterable[Term]) -> Batches[Cells]:
        return count_cells(self.context.source, self.response, terms)

    def fitted(self, start: Model, terms: Sequence[Term], cells: Batches[Cells]) -> Model:
        """Under the default link, if that of `start` would give impossible chances."""
        model, default = fit(start.with_terms(terms), cells, self.variance), self.response.links[0]
        if model.link == default or not cells.sum(
            lambda part: model.link.impossible(model.in_cells(part))
        ):
            return model
        return self.fitted(flat_model(default, self._overall), terms, cells)

    def cost(self, term: Term) -> float:
        return (
            0.0
            if term in self.forced
            else term.cost(self._alpha, self._terms) * self.inflation.get(term, 1.0)
        )

    def _score(self, model: Model) -> float:
        unusual = 0 if model.link == self.response.links[0] else _OTHER_LINK + len(model.terms) / 2
        return model.log_likelihood - sum(map(self.cost, model.terms)) - unusual

    def _condition(self, rule: Rule) -> Term:
        """Of a list and its opposite, which fit the same, the shorter."""
        feature = self.features[rule[0].feature]
        turned = (
            opposite(feature, rule[0]) if len(rule) == 1 and feature.roundness is None else None
        )
        if turned and not feature.has_missing and len(codes_of(turned)) < len(codes_of(rule[0])):
            rule = (turned,)
        return condition_term(rule, self.context.penalties)

    def _residuals(self, model: Model) -> SearchContext:
        context = residual_context(self.context, model.means, not model.terms, self.variance)
        return replace(
            context, alpha=min(self._alpha * self._terms, 0.5), wandering=self._wandering
        )

    def _grown(self, model: Model, unclaimed: UnclaimedRows, pool: list[Rule]) -> Model:
        """Steps forward until nothing pays its cost."""
        for _ in range(2 * self._most + 4):
            context = unclaimed.context
            if not context.measure.screens:
                break
            pool += proposals.scanned_rules(unclaimed, _FRESH, 1, self._thorough)
            pool = list(dict.fromkeys([*pool, *((part,) for rule in pool for part in rule)]))
            offered = self._promising(model, unclaimed, pool)
            refused, grown = len(self._refused), self._stepped(model, context, offered)
            if grown.terms != model.terms:
                model = self._rescaled(grown)
                unclaimed = UnclaimedRows(self._residuals(model), self._rows, 1)
            elif len(self._refused) == refused:
                break
        return model

    def _promising(self, model: Model, unclaimed: UnclaimedRows, pool: list[Rule]) -> list[Term]:
        context, held = unclaimed.context, {term.key: term for term in model.terms}
        conditions = {
            self._condition(p.rule): ratio for p, ratio in proposals.directed(context, pool)
        }
        curves: dict[Term, float] = {}
        for feature, shapes in self._curves.items():
            by_shape = proposals.curve_gains(
                shapes, unclaimed.by_code(feature), context.measure.screens[0]
            )
            refund = self.cost(held[shapes[0].key]) if shapes[0].key in held else 0.0
            offers = {
                shape: gain + refund
                for shape, gain in zip(shapes, by_shape, strict=True)
                if gain > 1
            }
            curves |= {shape: offers[shape] for shape in self._best(model, offers, 1)}
        gains = conditions | curves
        offered = self._best(model, conditions, _TRIED_CONDITIONS) + self._best(
            model, curves, _TRIED_CURVES
        )
        # What is only the shadow of a much stronger term on the same feature waits for that one.
        strong = [term for term in offered if gains[term] > _STRONG * self.cost(term)]
        return [
            term
            for term in offered
            if not any(
                gains[term] < gains[other] / 2 and {*term.features} & {*other.features}
                for other in strong
            )
        ]

    def _best(self, model: Model, gains: dict[Term, float], most: int) -> list[Term]:
        fresh = [
            term
            for term, gain in gains.items()
            if gain >= _PROMISING * self.cost(term) and term not in (*model.terms, *self._refused)
        ]
        return sorted(fresh, key=lambda term: self.cost(term) - gains[term])[:most]

    def _stepped(self, model: Model, context: SearchContext, offered: list[Term]) -> Model:
        """The model with the best of the `offered` terms, and with any others that it leaves
        intact."""
        if not offered:
            return model
        parts = [self._condition((part,)) for term in offered[:_SPLIT] for part in term.rule]
        cells = self.cells([*model.terms, *offered, *parts])
        tried = {term: self._added(model, term, cells) for term in offered}
        # "None of the causes" fits better than any one cause does, but not than its parts do.
        for term in (term for term in offered[:_SPLIT] if len(term.rule) > 1):
            separate = [self._condition((part,)) for part in term.rule]
            terms = list(dict.fromkeys([*model.terms, *separate]))
            if self._score(self.fitted(model, terms, _merged(cells, terms))) > self._score(
                tried[term]
            ):
                del tried[term]
                tried |= {
                    part: self._added(model, part, cells)
                    for part in separate
                    if part not in (*tried, *model.terms)
                }
        offered = list(tried)
        paying = [term for term in offered if self._score(tried[term]) > self._score(model)]
        self._inflate(context, model, {term: tried[term] for term in paying}, cells)
        gains = {term: self._score(tried[term]) - self._score(model) for term in offered}
        self._refused |= {term for term in paying if gains[term] <= 0}
        grown = model
        for term in sorted(paying, key=gains.__getitem__, reverse=True):
            larger = tried[term] if grown is model else self._added(grown, term, cells)
            if 0 < _INDEPENDENT * gains[term] <= self._score(larger) - self._score(grown):
                grown = larger
        if grown is model:
            return model
        grown = self._tidied(grown, cells, relink=len(grown.terms) <= 6)
        # A full model takes a term only in place of a weaker one.
        self._refused |= {
            term for term in paying if term not in grown.terms and len(grown.terms) >= self._most
        }
        return grown if self._score(grown) > self._score(model) + 1e-6 else model

    def _added(self, model: Model, term: Term, cells: Batches[Cells]) -> Model:
        """A curve takes the place of the one that its feature has."""
        terms = [*(held for held in model.terms if held.key != term.key), term]
        return self.fitted(model, terms, _merged(cells, terms))

    def _inflate(
        self, context: SearchContext, model: Model, tried: dict[Term, Model], cells: Batches[Cells]
    ) -> None:
        time_may_count = bool(context.wandering) and self._has_real_driver(model)
        self.inflation |= inflations(context, model, tried, cells, self.variance, time_may_count)
        self._excused |= {
            term for term in tried if time_may_count and {*term.features} <= {*context.wandering}
        }

    def _has_real_driver(self, model: Model) -> bool:
        """Whether a term that is not about a time is beyond doubt."""
        times = {self.features[time].column for time in self.context.candidates.times}
        return any(
            not any(self.features[index].column in times for index in term.features)
            and self.inflation.get(term, 1.0) < 2
            and model.wald(term) > term.cost(self._alpha**2, 1) * self.inflation.get(term, 1.0)
            for term in model.terms
        )

    def _rescaled(self, model: Model) -> Model:
        """For a number: with the variance of this model's residuals."""
        if self.response.is_count:
            return model
        residual = self._squares - 2 * model.log_likelihood * self.variance
        freedom = max(self._trials - len(model.coefficients), 1)
        before, self.variance = (
            self.variance,
            max(residual / freedom, 1e-10 * self._squares / self._trials),
        )
        assert model.information is not None
        factor = before / self.variance
        return replace(
            model,
            log_likelihood=model.log_likelihood * factor,
            information=model.information * factor,
        )

    def _tidied(self, model: Model, cells: Batches[Cells], relink: bool) -> Model:
        """Without the terms that no longer pay; with `relink`, under the link that then scores
        best.

        Under the wrong link, separate causes need interactions, so each link is pruned first.
        """
        cells = _merged(cells, model.terms)
        links = (
            [link for link in self.response.links if link != model.link]
            if relink and len(model.terms) > 1
            else []
        )
        others = [
            self.fitted(flat_model(link, self._overall), model.terms, cells) for link in links
        ]
        pruned = [self._pruned(option, cells) for option in (model, *others)]
        return max(pruned, key=self._score)

    def _pruned(self, model: Model, cells: Batches[Cells]) -> Model:
        while optional := [term for term in model.terms if term not in self.forced]:
            margins = {term: model.wald(term) / self.cost(term) for term in optional}
            weakest = sorted(optional, key=margins.__getitem__)[:2]
            too_many = len(optional) > self._most
            doubtful = [term for term in weakest if too_many or margins[term] < _SURELY_NEEDED]
            smaller = [
                self.fitted(model, [t for t in model.terms if t != term], cells)
                for term in doubtful
            ]
            if not smaller or not (
                self._score(best := max(smaller, key=self._score)) >= self._score(model) or too_many
            ):
                break
            model = best
        return model

    def _backfitted(self, model: Model) -> Model:
        """Each condition recut, shortened or turned round, and each curve tried as a condition,
        against the model of the other terms."""
        cells = self.cells(model.terms)
        for term in model.terms:
            if term in self.forced or term not in model.terms:
                continue
            others = self.fitted(model, [held for held in model.terms if held != term], cells)
            if not (context := self._residuals(others)).measure.screens:
                continue
            if term.rule:
                rules = proposals.refined(context, [proposals.directed(context, [term.rule])[0][0]])
                rules += variants(self.features, term.rule, [held.rule for held in others.terms])
            else:
                rules = proposals.best_ranges(context, term.feature)
            rivals = [self._condition(rival) for rival in rules]
            if rivals := [rival for rival in dict.fromkeys(rivals) if rival not in model.terms]:
                cells = self.cells([*model.terms, *rivals])
                tried = {rival: self._added(others, rival, cells) for rival in rivals}
                self._inflate(context, others, tried, cells)
                pruned = (self._pruned(option, cells) for option in tried.values())
                model = max([model, *pruned], key=self._score)
        return self._rescaled(self._tidied(model, cells, relink=True))

    def _plainly_worded(self, model: Model) -> Model:
        """A condition that holds most rows, or a fair part of them and lowers the value, gives way
        to its opposite, which fits the same."""
        terms = list(model.terms)
        for at, term in enumerate(terms):
            if len(term.rule) != 1 or term in self.forced:
                continue
            feature = self.features[(condition := term.rule[0]).feature]
            if feature.has_missing or not (turned := opposite(feature, condition)):
                continue
            share = feature.rows[sorted(codes_of(condition))].sum() / feature.rows.sum()
            is_plain = feature.roundness is not None or len(codes_of(turned)) <= len(
                codes_of(condition)
            )
            if is_plain and share > (0.8 if model.effects(term)[1] > 0 else 0.2):
                terms[at] = replace(self._condition((turned,)), penalty=term.penalty)
                self.inflation[terms[at]] = self.inflation.get(term, 1.0)
        return (
            model if tuple(terms) == model.terms else self.fitted(model, terms, self.cells(terms))
        )


def _merged(cells: Batches[Cells], terms: Sequence[Term]) -> Batches[Cells]:
    """Into the fewer cells that these terms need, where that is sure to halve them."""
    if not cells.whole or 2 * math.prod(len(term.basis) for term in terms) > cells.sum(len):
        return cells
    return cells.map(lambda part: part.only(terms))
