"""The share of the cases that fail."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from truerate.arrays import Amounts, Floats
from truerate.errors import check_fraction
from truerate.measures.base import Aims, Counted, OutcomeMeasure, search_strength, tails
from truerate.measures.empirical_bayes import Groups
from truerate.measures.estimate import Estimate, GroupEstimates, Totals
from truerate.measures.screen import Screen
from truerate.measures.wording import Wording
from truerate.outcomes.failures import observe_failures
from truerate.outcomes.observations import Observations, Scope
from truerate.report.view import counted, rough_percent
from truerate.stats.binomial import exact_bounds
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
    """A row's numbers, and its sums, are its failures and the cases that they are among."""

    name = "rate"
    requires, accepts = ("failure",), ("count", "baseline", "labelled")

    def __init__(self, totals: Floats, aims: Aims) -> None:
        self.totals, self.aims, self.wording = totals, aims, RateWording(lowest=aims.lowest)
        self.strength = search_strength(aims.strength, totals[1])
        plain = Screen.of(totals, 0, 1, False, self.strength)
        self.overall = plain.prior if totals[1] else math.nan
        self.prior = plain.prior if aims.baseline is None else aims.baseline
        sought = Screen.of(totals, 0, 1, aims.lowest, self.strength)
        if plain.varies:
            self.screens = (sought if aims.baseline is None else sought.against(self.prior),)
            self.outcome = plain

    @classmethod
    def read(
        cls, scope: Scope, inputs: Mapping[str, Any], aims: Aims
    ) -> tuple["Rate", Observations]:
        if aims.baseline is not None:
            check_fraction("baseline", aims.baseline)
        observed = observe_failures(scope, inputs["failure"], inputs["count"])
        return cls(observed.census.totals, aims), observed

    def adds(self, values: Floats) -> Sequence[Amounts]:
        return list(values)

    def add_up(self, sums: Floats) -> Totals:
        return Totals(round(sums[-1]), round(sums[0]))

    def severity(self, estimate: Estimate) -> float:
        return -estimate.smoothed if self.aims.lowest else estimate.smoothed

    def estimate(self, counted: Counted, screen: Screen, tail_probability: float) -> Estimate:
        failures, cases = map(float, counted.sums[:2])
        independent = failures / counted.effect, cases / counted.effect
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
        figures = groups.rate(self.name, failures, cases, self.prior)
        counts = {"rows": groups.merged(cases), "failures": groups.merged(failures)}
        return GroupEstimates(
            self.add_up(self.totals),
            self.overall,
            groups.strengths[self.name],
            counts | figures._asdict(),
            figures.smoothed,
        )
