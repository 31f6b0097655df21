"""Rows against an expectation that the user gives for each: a forecast, or a risk score."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from truerate.arrays import Amounts, Floats
from truerate.data.table import Table
from truerate.measures.base import Aims, Counted, Measure
from truerate.measures.empirical_bayes import Groups
from truerate.measures.estimate import Estimate, GroupEstimates, Totals
from truerate.measures.mean import Mean
from truerate.measures.overdispersion import Counts
from truerate.measures.ratio import Ratio, RatioWording
from truerate.measures.screen import Screen
from truerate.measures.wording import Point, Wording
from truerate.outcomes.failures import holds_counts, observe_counts, observe_failures
from truerate.outcomes.numbers import NumberInput, observe_numbers
from truerate.outcomes.observations import Observations, Scope
from truerate.report.view import number


class ExpectedFailures(Ratio):
    """A row's numbers are its failures, its cases and the chance of each; or, where the failures
    are counts with no upper limit, its failures and its expected count."""

    name = "ratio"
    requires, accepts = ("failure", "expected"), ("count",)

    def __init__(
        self, aims: Aims, are_chances: bool, rows_are_counts: bool, fitted: bool = False
    ) -> None:
        super().__init__(aims, fitted, rows_are_counts=rows_are_counts)
        self.wording = RatioWording(in_percent=are_chances)

    @classmethod
    def read(
        cls, scope: Scope, inputs: Mapping[str, Any], aims: Aims
    ) -> tuple["ExpectedFailures", Observations]:
        failure, count = inputs["failure"], inputs["count"]
        expected = NumberInput(scope.data, inputs["expected"], "expected", "expectation")
        are_chances = count is not None or not holds_counts(scope, failure)

        def expectations(table: Table, failures: Floats) -> Floats:
            amounts = expected.read(table)
            if are_chances:
                rule = "must be a chance from 0 to 1, such as 0.05 for 5%"
                expected.refuse(table, (amounts < 0) | (amounts > 1), rule)
            expected.refuse(table, amounts < 0, "cannot be negative")
            return amounts

        if not are_chances:
            observed = observe_counts(scope, failure, expected.set_aside, expectations)
            return cls(aims, False, True), observed
        observed = observe_failures(scope, failure, count, expected.set_aside, expectations)
        return cls(aims, True, observed.census.rows_are_counts), observed

    @classmethod
    def fitted_to(cls, plain: Measure, observed: Observations) -> "ExpectedFailures":
        return cls(plain.aims, True, observed.census.rows_are_counts, fitted=True)

    def counts(self, values: Floats) -> Counts:
        if len(values) == 2:
            return Counts(values[0], values[1], math.inf)
        return Counts(values[0], values[1] * values[2], values[1])

    def sizes(self, values: Floats) -> tuple[Floats, Floats]:
        cases = values[1] if len(values) == 3 else np.ones(values.shape[1])
        return cases, cases


@dataclass(frozen=True)
class DifferenceWording(Wording):
    def point(self, estimate: Estimate) -> Point:
        shift = estimate.value - (estimate.difference or 0.0)
        value, smoothed, low, high = (figure - shift for figure in super().point(estimate))
        return value, smoothed, low, high

    @property
    def axis(self) -> Wording:
        return Wording("difference")

    def reference(self, overall: Any) -> float:
        return 0.0

    def summary(self, totals: Totals, overall: Any) -> str:
        expected = number((totals.expected or 0.0) / totals.rows)
        return f"{super().summary(totals, overall)}, against {expected} expected"

    def contrast(self, estimate: Estimate, overall: Any) -> str:
        expected = (estimate.expected or 0.0) / estimate.rows
        return f"{super().contrast(estimate, expected)} expected"

    def value_cells(self, estimate: Estimate) -> dict[str, str]:
        expected = number((estimate.expected or 0.0) / estimate.rows)
        compared = {"expected mean": expected, "difference": number(estimate.difference)}
        return super().value_cells(estimate) | compared


class ExpectedMean(Mean):
    """A row's numbers are its value and its expected value. Their difference is searched as any
    mean is, against a baseline of 0."""

    requires, accepts = ("mean", "expected"), ()

    @classmethod
    def read(
        cls, scope: Scope, inputs: Mapping[str, Any], aims: Aims
    ) -> tuple["ExpectedMean", Observations]:
        numbers = [
            NumberInput(scope.data, inputs["mean"], "mean"),
            NumberInput(scope.data, inputs["expected"], "expected", "expectation"),
        ]
        observed = observe_numbers(scope, numbers)
        return cls._of(f"mean {numbers[0].words}", aims, observed), observed

    @classmethod
    def fitted_to(cls, plain: Measure, observed: Observations) -> "ExpectedMean":
        return cls._of(plain.wording.subject, plain.aims, observed)

    @classmethod
    def _of(cls, subject: str, aims: Aims, observed: Observations) -> "ExpectedMean":
        wording = DifferenceWording("mean", subject=subject)
        measure = cls("mean", wording, _difference, aims._replace(baseline=0.0))
        measure.overall, measure.expected = observed.census.totals / [observed.census.rows, 1]
        return measure

    expected: float
    """The total of all the rows."""

    def adds(self, values: Floats) -> Sequence[Amounts]:
        *sums, ones = super().adds(values)
        return [*sums, values[1], ones]

    def _set_overall(self, mean: float) -> None:
        """The overall value stays the mean of the number, not that of the difference."""

    def add_up(self, sums: Floats) -> Totals:
        return Totals(round(sums[-1]), expected=float(sums[-2]))

    def severity(self, estimate: Estimate) -> float:
        return (estimate.difference_smoothed or 0.0) * (-1 if self.aims.lowest else 1)

    def estimate(self, counted: Counted, screen: Screen, tail_probability: float) -> Estimate:
        difference = super().estimate(counted, screen, tail_probability)
        return replace(difference, **_with_expected(vars(difference), float(counted.sums[-2])))

    def estimate_groups(self, groups: Groups) -> GroupEstimates:
        found = super().estimate_groups(groups)
        expected = groups.merged(groups.parts.sums(lambda rows: [rows.values[1]])[0])
        return replace(
            found,
            totals=Totals(found.totals.rows, expected=self.expected),
            overall=self.overall,
            columns=found.columns | _with_expected(found.columns, expected),
        )


def _difference(values: Floats) -> Floats:
    return np.asarray(values[0] - values[1])


def _with_expected(difference: Mapping[str, Any], expected: Any) -> dict[str, Any]:
    """The figures of a mean difference under their own names, and those of the mean itself."""
    names = {"value": "difference"} | {
        key: f"difference_{key}" for key in ("smoothed", "low", "high")
    }
    means = {key: difference[key] + expected / difference["rows"] for key in names}
    return means | {"expected": expected} | {name: difference[key] for key, name in names.items()}
