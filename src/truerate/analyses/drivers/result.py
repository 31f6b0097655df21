"""The result of `find_drivers`."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from truerate.analyses.drivers.driver import CurvePoint, Driver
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
_CURVES = "A curve's effect and share are against the best tenth of its rows."
_GLOSSARY = (
    (
        "Driver",
        "A condition, or a number with a smooth effect, that matters beside all the others.",
    ),
    (
        "Effect",
        "By what it multiplies the rate of its rows, or what it adds to their mean. A curve's is "
        "over all its rows, against none being worse off than the best tenth.",
    ),
    (
        "Share",
        "What would go without the driver or, if it lowers the value, what would be added. Shares "
        "overlap, so they need not add up.",
    ),
    ("95% interval", "Where the true effect lies, allowing for the driver's having been picked."),
    ("p", "The p-value beside the other drivers, corrected for everything that was tried."),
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
"""A curve is said to turn if it passes both of its ends by this share of its range."""
_TAIL = 0.02
"""The share of the rows at each end of a curve that its words leave out, as too few to rely on."""
_LISTED_POINTS = 9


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
        notes = [_CURVES] if any(driver.curve for driver in self.drivers) else []
        notes += ([_ASSOCIATIONS] if self.drivers else []) + skipped_notes(self.skipped)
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
        details = list(map(self._detail, self.drivers))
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
        if held < 0:
            share = f"; without it, {self._whole} would be {rough_percent(-held)} higher"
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
        return f"moves the {self._noun} {self._course(driver.curve)}"

    def _course(self, curve: list[CurvePoint]) -> str:
        points = _landmarks(curve)
        places = zip(points, _places(points), strict=True)
        return "from " + " to ".join(
            f"{self._wording.show(point.value)} at {place}" for point, place in places
        )

    def _row(self, driver: Driver) -> list[str]:
        low, high = number(driver.low), number(driver.high)
        if driver.ratio is None:
            effect = ("+" if driver.effect > 0 else "") + number(driver.effect)
            interval = f"{low} to {high}"
        else:
            effect, interval = f"×{number(driver.ratio)}", f"{low} – {high}"
        words = [self._course(driver.curve)] if driver.curve else []
        words += [f"stand-in: {listing(driver.stand_ins, 3)}"] if driver.stand_ins else []
        return [
            driver.description + (" (curve)" if driver.curve else ""),
            f"{driver.rows:,}",
            effect,
            interval,
            _share_words(driver.attributable),
            p_value(driver.p_value),
            "; ".join(words),
        ]

    def _detail(self, driver: Driver) -> Detail:
        show = self._wording.show
        if not driver.curve:
            row = [driver.description, f"{driver.rows:,}", show(driver.value), show(self.overall)]
            raw = Section("As counted", ["condition", "rows", self._noun, "overall"], [row])
            return Detail(driver.description, [raw], driver.sql or "")
        picked = np.linspace(0, len(driver.curve) - 1, _LISTED_POINTS).round().astype(int)
        points = [driver.curve[at] for at in np.unique(picked)]
        rows = [[at, show(point.value)] for at, point in zip(_places(points), points, strict=True)]
        fitted = Section("With the other drivers held", [driver.description, self._noun], rows)
        return Detail(driver.description, [fitted], "")

    def _curve_chart(self, driver: Driver) -> Curves:
        points = driver.curve or []
        numeric = all(isinstance(point.at, int | float) for point in points)
        x = [point.at for point in points] if numeric else list(range(len(points)))
        series = [
            Series("guide", [x[0], x[-1]], [self.overall] * 2, "overall"),
            Series("line", x, [point.value for point in points], "fitted"),
        ]
        ticks = [] if numeric else _places(points)
        percent = "y" if self._wording.in_percent else ""
        return Curves(
            f"{self._noun.capitalize()} by {driver.description}",
            driver.description,
            self._noun,
            series,
            percent,
            ticks=ticks,
        )


def _share_words(share: float | None) -> str:
    if share is None:
        return "–"
    return rough_percent(share) if share >= 0 else f"+{rough_percent(-share)} without it"


def _landmarks(curve: list[CurvePoint]) -> list[CurvePoint]:
    """The two ends of a curve and, if it turns, its highest and lowest points, from left to
    right."""
    rows = np.cumsum([point.rows for point in curve])
    first, last = np.searchsorted(rows, np.array([_TAIL, 1 - _TAIL]) * rows[-1])
    values = np.array([point.value for point in curve])
    if np.ptp(values[first : last + 1]) < _BEND * np.ptp(values):
        # Nearly all that happens is in the tails.
        first, last = 0, len(curve) - 1
    inner = values[first : last + 1]
    ends, margin = inner[[0, -1]], _BEND * np.ptp(inner)
    turns = [inner.argmax()] if inner.max() > ends.max() + margin else []
    turns += [inner.argmin()] if inner.min() < ends.min() - margin else []
    return [curve[first + at] for at in (0, *sorted(turns), len(inner) - 1)]


def _places(points: list[CurvePoint]) -> list[str]:
    """Where the points lie, with as many digits as tell them apart."""

    def rounded(at: float) -> str:
        return f"{at:.0f}" if at.is_integer() and abs(at) < 1e4 else number(at)

    for show in (rounded, "{:,.6g}".format, "{:,.9g}".format, str):
        places = [show(p.at) if isinstance(p.at, float) else str(p.at) for p in points]
        if len(set(places)) == len(places):
            break
    return places
