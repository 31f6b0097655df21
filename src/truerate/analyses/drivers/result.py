"""The result of `find_drivers`."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from truerate.analyses.drivers.driver import Driver
from truerate.arrays import Floats
from truerate.effects.prediction import Predictor
from truerate.errors import listing
from truerate.measures.estimate import Totals
from truerate.measures.wording import Wording
from truerate.report.page import Bars, Curves, Detail, Page, Series
from truerate.report.view import Intervals, Section, View, counted, number, p_value, rough_percent
from truerate.results.base import Result, optional, row_notes, skipped_notes
from truerate.results.definition import definition_words
from truerate.search.segment import Segment
from truerate.threads.forks import fork_safe

_ASSOCIATIONS = "These are associations. Removing a driver buys its share only if it is a cause."
_GLOSSARY = (
    (
        "Driver",
        "A condition, or a number with a smooth effect, that matters beside all the others.",
    ),
    ("Effect", "By what it multiplies the rate of its rows, or what it adds to their mean."),
    (
        "Share",
        "What would go if its rows were like the others. Shares overlap, so they need not add up.",
    ),
    ("95% interval", "Where the true effect lies, allowing for the driver's having been picked."),
    ("p", "The chance that noise alone would show any driver this strong."),
)
_TYPES = {
    **dict.fromkeys(["kind", "description", "sql"], pl.String),
    "rows": pl.Int64,
    **dict.fromkeys(
        ["value", "expected", "ratio", "low", "high", "attributable", "p_value"], pl.Float64
    ),
    **dict.fromkeys(["columns", "stand_ins"], pl.List(pl.String)),
}
_BEND = 0.25
"""A curve is called rising or falling unless it goes the other way by this share of its range."""


@dataclass(frozen=True, repr=False, kw_only=True)
class Drivers(Result):
    """The drivers, and the model that they make. The fields that it shares are as in `Segments`."""

    measure: str
    definition: dict[str, str]
    rows: int
    failures: int | None = optional()
    exposure: float | None = optional()
    expected: float | None = optional()
    overall: float
    link: str
    """How the drivers combine: "log" (they multiply the rate), "logit" (the odds), "noisy-or" (each
    fails rows by itself) or "identity" (they add to a mean)."""
    drivers: list[Driver] = field(default_factory=list)
    """The largest share first. An empty list is a normal answer."""
    giveaways: list[Segment] = field(default_factory=list)
    skipped: dict[str, str]
    left_out: int
    null_conditions: int
    _wording: Wording
    _predictor: Predictor | None = None

    @property
    def alarming(self) -> bool:
        return bool(self.drivers or self.giveaways)

    @fork_safe
    def predict(self, data: Any) -> Floats:
        """Each row's fitted chance, rate per unit of exposure, or mean. `data` may be new rows.

        A value that was not seen is treated as the other values outside a condition are, and a
        number beyond those seen as the nearest of them.
        """
        return (self._predictor or Predictor.constant(self.overall)).predict(data)

    def to_polars(self) -> pl.DataFrame:
        """The drivers, and then the giveaways, whose `kind` says so."""
        effect = "difference" if self.failures is None else "ratio"
        schema: Any = {effect if key == "ratio" else key: dtype for key, dtype in _TYPES.items()}
        rows = [driver.to_dict() for driver in self.drivers]
        rows += [
            {key: giveaway[key] for key in ("description", "sql", "rows", "value", "p_value")}
            | {"kind": "giveaway"}
            for giveaway in self.giveaways
        ]
        return pl.DataFrame(
            [[row.get(key) for key in schema] for row in rows], schema, orient="row"
        )

    def view(self) -> View:
        totals, sections = Totals(self.rows, self.failures, self.exposure), []
        if self.giveaways:
            cells = [self._wording.cells(giveaway) for giveaway in self.giveaways]
            rows = [
                [giveaway.description, *row.values()]
                for giveaway, row in zip(self.giveaways, cells, strict=True)
            ]
            title = "Giveaways: each all but restates the outcome (a leak, or the whole cause)"
            sections.append(Section(title, ["condition", *cells[0]], rows))
        if self.drivers:
            header = [
                "driver",
                "rows",
                "effect",
                "95% interval",
                f"share of {self._whole}",
                "p",
                "",
            ]
            sections.append(
                Section("", header, list(map(self._row, self.drivers)), True, True, self._chart)
            )
        context = (
            f"{definition_words(self.definition)}{self._wording.summary(totals, self.overall)}."
        )
        notes = ([_ASSOCIATIONS] if self.drivers else []) + skipped_notes(self.skipped)
        return View(
            self._headline(),
            context,
            sections,
            notes + row_notes(self.left_out, self.null_conditions),
        )

    def page(self) -> Page:
        shares = [driver for driver in self.drivers if driver.attributable is not None]
        charts: list[Curves | Bars] = []
        if shares:
            labels, sizes = [d.description for d in shares], [d.attributable or 0.0 for d in shares]
            charts.append(Bars(f"Share of {self._whole} by driver", labels, {"share": sizes}))
        charts += [self._curve_chart(driver) for driver in self.drivers if driver.curve]
        details = [
            Detail(d.description, [], d.sql or "-- A curve has no condition.") for d in self.drivers
        ]
        return Page("Drivers", self._chart if self.drivers else None, charts, details, _GLOSSARY)

    @property
    def _whole(self) -> str:
        return "the total" if self.failures is None else "the failures"

    @property
    def _noun(self) -> str:
        return "mean" if self.failures is None else "rate"

    @property
    def _chart(self) -> Intervals:
        points = [
            (driver.effect, driver.effect, driver.low, driver.high) for driver in self.drivers
        ]
        labels, none = (
            [driver.description for driver in self.drivers],
            float(self.failures is not None),
        )
        return Intervals("Effects", labels, points, ("effect", ""), none, False, "no effect")

    def _headline(self) -> str:
        if not self.drivers:
            return "No driver stands out" + (" but the giveaways." if self.giveaways else ".")
        first = self.drivers[0]
        held = first.attributable or 0.0
        share = f", and goes with {rough_percent(held)} of {self._whole}" if held > 0 else ""
        which = (
            "1 driver:"
            if len(self.drivers) == 1
            else f"{counted(len(self.drivers), 'driver')}. The largest:"
        )
        return f"{which} {first.description} {self._effect_words(first)}{share}."

    def _effect_words(self, driver: Driver) -> str:
        if not driver.curve:
            if driver.ratio is not None:
                return f"multiplies the rate by {number(driver.ratio)}"
            verb = "raises" if driver.effect > 0 else "lowers"
            return f"{verb} the mean by {number(abs(driver.effect))}"
        values = np.array([point.value for point in driver.curve])
        # The outermost bins hold few rows, so the words leave out the first and the last 2%.
        rows = np.cumsum([point.rows for point in driver.curve])
        first, last = np.searchsorted(rows, np.array([0.02, 0.98]) * rows[-1])
        inner = values[first : last + 1]
        rise, fall = (
            float((sign * inner - np.minimum.accumulate(sign * inner)).max()) for sign in (1, -1)
        )
        ends = (
            [first, last]
            if min(rise, fall) < _BEND * max(rise, fall)
            else [first + inner.argmin(), first + inner.argmax()]
        )
        low, high = (
            f"{self._wording.show(values[at])} at {_place(driver.curve[at].at)}" for at in ends
        )
        return f"moves the {self._noun} from {low} to {high}"

    def _row(self, driver: Driver) -> list[str]:
        def show(effect: float) -> str:
            return (
                f"×{number(effect)}"
                if driver.ratio is not None
                else f"{'+' if effect > 0 else ''}{number(effect)}"
            )

        share = driver.attributable
        words = [self._effect_words(driver)] if driver.curve else []
        words += [f"stand-in: {listing(driver.stand_ins, 3)}"] if driver.stand_ins else []
        return [
            driver.description + (" (curve)" if driver.curve else ""),
            f"{driver.rows:,}",
            show(driver.effect),
            f"{number(driver.low)} – {number(driver.high)}",
            "–" if share is None else ("-" if share < 0 else "") + rough_percent(abs(share)),
            p_value(driver.p_value),
            "; ".join(words),
        ]

    def _curve_chart(self, driver: Driver) -> Curves:
        points = driver.curve or []
        numeric = all(isinstance(point.at, int | float) for point in points)
        x = [point.at for point in points] if numeric else list(range(len(points)))
        series = [
            Series("guide", [x[0], x[-1]], [self.overall] * 2, "overall"),
            Series("line", x, [point.value for point in points], "fitted"),
        ]
        ticks = [] if numeric else [str(point.at) for point in points]
        percent = "y" if self._wording.in_percent else ""
        return Curves(
            f"{self._noun.capitalize()} by {driver.description}",
            driver.description,
            self._noun,
            series,
            percent,
            ticks=ticks,
        )


def _place(at: Any) -> str:
    if not isinstance(at, float):
        return str(at)
    return f"{at:.0f}" if at.is_integer() and abs(at) < 1e4 else number(at)
