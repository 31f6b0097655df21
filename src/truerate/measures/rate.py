"""The share of the cases that fail."""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

from truerate.arrays import Amounts, Floats
from truerate.batches.base import Batches
from truerate.errors import check_fraction
from truerate.measures.base import Aims, Counted, OutcomeMeasure, search_strength, tails
from truerate.measures.empirical_bayes import Groups
from truerate.measures.estimate import Estimate, GroupEstimates, Totals
from truerate.measures.overdispersion import Counts, RowVariation, group_effects
from truerate.measures.response import Response
from truerate.measures.screen import Screen
from truerate.measures.wording import Wording
from truerate.outcomes.failures import observe_failures
from truerate.outcomes.observations import Observations, Scope
from truerate.report.view import counted, rough_percent
from truerate.stats.binomial import exact_bounds
from truerate.stats.comparisons import CountComparison
from truerate.stats.links import LOG, LOGIT, noisy_or
from truerate.stats.smoothing import shrink


@dataclass(frozen=True)
class RateWording(Wording):
    noun: str = "rate"
    in_percent: bool = True

    def summary(self, totals: Totals, overall: Any) -> str:
        failures, rows = counted(totals.failures or 0, "failure"), counted(totals.rows, "row")
        return f"{failures} in {rows}: {self.show(overall)} overall"

    def headline(
        self, listed: int, first: Estimate, covered: Totals, totals: Totals, overall: Any
    ) -> str:
        verb = ("holds" if listed == 1 else "hold") + (" only" if self.lowest else "")
        failures = rough_percent((covered.failures or 0) / (totals.failures or 1))
        rows = rough_percent(covered.rows / totals.rows)
        return (
            f"{counted(listed, 'segment')} {verb} {failures} of the failures in {rows} of the rows."
        )

    def why_nothing(self, totals: Totals) -> str:
        return {0: "there are no failures", totals.rows: "every row fails"}.get(
            totals.failures or 0, ""
        )


class Rate(OutcomeMeasure):
    """A row's numbers are its failures and the cases that they are among. They are its sums too;
    rows that are totals have those of their `RowVariation` first."""

    name = "rate"
    requires, accepts = ("failure",), ("adjust_for", "count", "baseline", "labelled")

    def __init__(self, totals: Floats, aims: Aims, rows_are_counts: bool = False) -> None:
        self.aims, self.wording = aims, RateWording(lowest=aims.lowest, has_drivers=True)
        self.strength = search_strength(aims.strength, totals[1])
        self.rows_are_counts, self._raw = rows_are_counts, 0
        """`_raw` is where the plain failures and cases stand among the sums."""
        self._set_totals(totals)
        # The last digits of a rate depend on the order of the rows.
        self._fitted_rate = float(f"{totals[0] / (totals[1] or 1):.12g}")

    def _set_totals(self, totals: Floats) -> None:
        self.totals, baseline = totals, self.aims.baseline
        plain = Screen.of(totals, self._raw, self._raw + 1, False, self.strength)
        self.overall = self._shown(plain.prior) if plain.total else math.nan
        self.prior = plain.prior if baseline is None else baseline
        sought = Screen.of(
            totals, 0, 1, self.aims.lowest, self.strength * totals[1] / (plain.total or 1)
        )
        sought = sought if baseline is None else sought.against(baseline)
        self.screens, self.outcome = ((sought,), plain) if plain.varies else ((), None)

    def _shown(self, rate: float) -> float:
        """A failure rate as the measure's value."""
        return rate

    @property
    def reference(self) -> float:
        return self._shown(self.prior)

    def prepare(self, rows: Batches[Floats]) -> None:
        if self.rows_are_counts and self.screens:
            self.variation = self.variation or RowVariation.fit(rows, self._counts)
        if self.variation:
            self._raw = RowVariation.SUMS
            self._set_totals(self.sum_rows(rows))

    def _counts(self, values: Floats) -> Counts:
        return Counts(values[0], values[1] * self._fitted_rate, values[1])

    def response(self) -> Response:
        chance = RowVariation.CHANCE if self.variation else 1
        return Response(
            (LOGIT, LOG, noisy_or(self._fitted_rate)), (0, 1, self._raw, self._raw + 1, -1, chance)
        )

    def among(self, sums: Floats) -> "Rate":
        measure = copy(self)
        measure._set_totals(sums)
        return measure

    def p_value(self, sums: Floats, pool: Floats, screen: Screen) -> float:
        weighted = self.variation if screen.top == 0 else None
        p_value = weighted.p_value(sums, pool, screen) if weighted else None
        return super().p_value(sums, pool, screen) if p_value is None else p_value

    @classmethod
    def read(
        cls, scope: Scope, inputs: Mapping[str, Any], aims: Aims
    ) -> tuple["Rate", Observations]:
        if aims.baseline is not None:
            check_fraction("baseline", aims.baseline)
        observed = observe_failures(scope, inputs["failure"], inputs["count"])
        return cls(observed.census.totals, aims, observed.census.rows_are_counts), observed

    def adds(self, values: Floats) -> Sequence[Amounts]:
        weighted = (
            self.variation.sums(values[0], values[1], self._counts(values))
            if self.variation
            else []
        )
        return [*weighted, *values]

    def add_up(self, sums: Floats) -> Totals:
        return Totals(round(sums[-1]), round(sums[self._raw]))

    def severity(self, estimate: Estimate) -> float:
        return -estimate.smoothed if self.aims.lowest else estimate.smoothed

    def estimate(self, counted: Counted, screen: Screen, tail_probability: float) -> Estimate:
        failures, cases = map(float, counted.sums[self._raw : self._raw + 2])
        effect = counted.effect
        if self.variation:
            effect = max(effect, self.variation.design_effect(counted.sums, cases, self.totals))
        independent = failures / effect, cases / effect
        low, high = exact_bounds(*independent, *tails(tail_probability, not screen.flipped))
        return Estimate(
            rows=round(counted.sums[-1]),
            value=failures / cases,
            low=low,
            high=high,
            smoothed=float(shrink(failures, cases, self.prior, self.strength)),
            failures=round(failures),
            excess=failures - cases * self.prior,
        )

    def estimate_groups(self, groups: Groups) -> GroupEstimates:
        failures, cases = groups.parts.sums(lambda rows: rows.values)
        if self.rows_are_counts and self.screens and groups.parts.loose is None:
            effects = group_effects(groups.parts, self._counts)
            figures = groups.share(self.name, failures, cases, self.prior, effects)
        else:
            figures = groups.rate(self.name, failures, cases, self.prior)
        counts = {"rows": groups.merged(cases), "failures": groups.merged(failures)}
        k, n = (counts[name] / groups.used_effects[self.name] for name in ("failures", "rows"))
        return GroupEstimates(
            self.add_up(self.totals),
            self.overall,
            groups.strengths[self.name],
            counts | figures._asdict(),
            figures.smoothed,
            CountComparison(k, n, n),
            self.aims.baseline,
        )
