"""Descriptions of charts, and of the parts that an HTML report adds to a result's view."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from truerate.report.view import Intervals, Section


@dataclass(frozen=True)
class Series:
    """One line, set of points, shaded band or dashed guide in a `Curves` chart."""

    kind: Literal["line", "points", "band", "guide"]
    x: Any
    y: Any
    """For a band, its lower and its upper edge."""
    label: str = ""
    colour: int = 0
    """An index into `charts.COLOURS`."""
    names: Sequence[str] = ()
    """Written beside the points, where there is room."""


@dataclass(frozen=True)
class Curves:
    """A chart of series on shared x and y axes."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    percent: str = ""
    """Which of the axes "x" and "y" show shares."""
    log_x: bool = False
    ticks: Sequence[str] = ()
    """Names for x = 0, 1, 2 …"""


@dataclass(frozen=True)
class Bars:
    """A horizontal bar chart: for each label, one bar of each named series."""

    title: str
    labels: Sequence[str]
    series: dict[str, Sequence[float]]
    percent: bool = True


@dataclass(frozen=True)
class Moves:
    """For each label, a line from one rank to another."""

    title: str
    labels: Sequence[str]
    before: Sequence[int]
    after: Sequence[int]
    names: tuple[str, str]
    """The legend's names for the two rankings."""


@dataclass(frozen=True)
class Outline:
    """A tree drawn as an indented list."""

    title: str
    nodes: Sequence[tuple[int, str, float, str]]
    """A tree's nodes, parents first: depth, condition, rows and prediction."""

    def top(self, most: int) -> list[tuple[int, str, float, str]]:
        """As many whole levels as have at most this many nodes."""
        depths = sorted(node[0] for node in self.nodes)
        return [node for node in self.nodes if len(depths) <= most or node[0] < depths[most]]


Chart = Intervals | Curves | Bars | Outline


@dataclass(frozen=True)
class Detail:
    """A report's further tables on one segment, with the SQL that selects its rows."""

    title: str
    sections: Sequence[Section]
    sql: str


@dataclass(frozen=True)
class Page:
    """What an HTML report shows beyond the view: charts, details and a glossary."""

    subject: str
    main: Chart | None
    """What `plot` draws."""
    charts: Sequence[Curves | Bars | Moves] = ()
    details: Sequence[Detail] = ()
    glossary: Sequence[tuple[str, str]] = ()
