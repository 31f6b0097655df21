"""How a measure is named and printed. A result keeps its measure's wording, and no more of it."""

from dataclasses import dataclass
from typing import Any

from truerate.measures.estimate import Estimate, Totals
from truerate.report.view import counted, number, percent, rough_percent

Point = tuple[float, float, float, float]
"""A raw figure, the smoothed one, and the ends of the interval."""


@dataclass(frozen=True)
class Wording:
    """The words for a plain number. A measure that has more to say overrides the methods."""

    noun: str
    """Heads the column of values: "rate", "AUC"."""
    in_percent: bool = False
    subject: str = ""
    """What a sentence calls the value, if that is more than the noun: "mean latency"."""
    failure_noun: str = "failures"
    lowest: bool = False
    """Whether the search sought the best segments."""
    has_drivers: bool = False
    """Whether `find_drivers` takes the measure."""
    footnote: str = ""
    """Follows the sentence on what was counted."""

    def show(self, value: float | None) -> str:
        return percent(value) if self.in_percent else number(value)

    def point(self, estimate: Estimate) -> Point:
        """The figures that charts draw and that rank groups."""
        return estimate.value, estimate.smoothed, estimate.low, estimate.high

    @property
    def axis(self) -> "Wording":
        """The wording of `point`'s figures."""
        return self

    def reference(self, overall: Any) -> float | None:
        """Where the whole table lies among `point`'s figures, if it has a place there."""
        return float(overall)

    def summary(self, totals: Totals, overall: Any) -> str:
        """What was counted, as a sentence without its full stop."""
        rows = counted(totals.rows, "row")
        return f"{rows}; {self.subject or self.noun} is {self.show(overall)} overall"

    def headline(
        self, listed: int, first: Estimate, covered: Totals, totals: Totals, overall: Any
    ) -> str:
        """The finding of a search whose `listed` segments together hold `covered`."""
        where = "There" if listed == 1 else "In the first"
        return f"{stand_out(listed, covered, totals)} {where}, {self.contrast(first, overall)}."

    def contrast(self, estimate: Estimate, overall: Any) -> str:
        value, usual = self.show(estimate.value), self.show(overall)
        return f"{self.subject or self.noun} is {value}, against {usual}"

    def why_nothing(self, totals: Totals) -> str:
        """Why no segment could stand out, if the totals show it."""
        return ""

    def cells(self, estimate: Estimate) -> dict[str, str]:
        """A row of the printed table, by heading."""
        _, smoothed, low, high = map(self.axis.show, self.point(estimate))
        cells = {"rows": f"{estimate.rows:,}"} | self.value_cells(estimate)
        cells |= {"95% interval": f"{low} – {high}", "smoothed": smoothed}
        if (excess := estimate.excess) is not None:
            whole = estimate.failures is not None or abs(excess) >= 100
            cells["excess"] = f"{excess:+,.0f}" if whole else f"{excess:+.3g}"
        return cells

    def value_cells(self, estimate: Estimate) -> dict[str, str]:
        """The cells between the rows and the interval."""
        failures = (
            {} if estimate.failures is None else {self.failure_noun: f"{estimate.failures:,}"}
        )
        return failures | {self.noun: self.show(estimate.value)}

    def remarks(self, estimate: Estimate, overall: Any) -> dict[str, str]:
        """At most one last cell, which holds words."""
        return {}


def stand_out(listed: int, covered: Totals, totals: Totals) -> str:
    verb = "stands" if listed == 1 else "stand"
    share = rough_percent(covered.rows / totals.rows)
    return f"{counted(listed, 'segment')}, with {share} of the rows, {verb} out."
