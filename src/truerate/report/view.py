"""`View`, a result's text and tables as every format shows them, and formatters of numbers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Intervals:
    """A chart with one estimate and its interval on each line."""

    title: str
    labels: Sequence[str]
    points: Sequence[tuple[float, float, float, float]]
    """For each label: the estimate, a figure to compare it with, and the interval's two ends."""
    names: tuple[str, str]
    """The legend's names for the estimate and for the compared figure."""
    reference: float | None
    """The overall value, drawn as a vertical line."""
    percent: bool
    """Whether the figures are shares, to be shown as percentages."""
    reference_name: str = "overall"


@dataclass(frozen=True)
class Section:
    """A table whose first column is a label, and whose others are figures."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numbered: bool = False
    prose: bool = False
    """Whether the last column is words."""
    chart: Intervals | None = None
    """Drawn beside the rows, in a report."""


@dataclass(frozen=True)
class View:
    """A result in words and formatted figures, in the order in which they are shown."""

    headline: str
    context: str
    sections: Sequence[Section]
    notes: Sequence[str]
    checks: Sequence[tuple[bool, str]] = ()
    """Whether each check passed, and its message."""


def percent(share: float | None) -> str:
    """A share as a percentage, with more decimals near 0 and 100%.

    >>> [percent(share) for share in (0.5, 0.0245, 0.00012, 0, 0.9999, None)]
    ['50.0%', '2.45%', '0.012%', '0%', '99.99%', '–']
    """
    if share is None or math.isnan(share):
        return "–"
    size = abs(share) * 100
    if size in (0, 100):
        return f"{share:.0%}"
    edge = min(size, abs(100 - size))
    decimals = max(1 if size >= 9.995 else 2, (size < 1) - math.floor(math.log10(edge) + 1e-9))
    return f"{share:.{min(decimals, 8)}%}"


def number(value: float | None) -> str:
    """Three significant digits, or all of them before the point.

    >>> [number(value) for value in (0.87654, -12.345, 1234.5, 0.0, 0.0000123, None)]
    ['0.877', '-12.3', '1,234', '0', '1.23e-05', '–']
    """
    if value is None or math.isnan(value):
        return "–"
    if 99.95 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value:#.3g}" if value else "0"


def rough_percent(share: float) -> str:
    """A share as a whole percentage, or to two significant digits outside 9.5 to 99%."""
    return f"{share:.0%}" if 0.095 <= share <= 0.99 else f"{float(f'{share * 100:.2g}'):g}%"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def counted(amount: float, noun: str) -> str:
    """An amount with its noun, in the plural unless it is 1.

    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{amount:,.0f} {noun}" + ("" if round(amount) == 1 else "s")
