"""Plain descriptions of charts and of a report's further parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from truerate.report.view import Intervals, Section


@dataclass(frozen=True)
class Series:
    kind: Literal["line", "points", "band", "guide"]
    x: Any
    y: Any
    """For a band, its lower and its upper edge."""
    label: str = ""
    colour: int = 0
    names: Sequence[str] = ()
    """Written beside the points, where there is room."""


@dataclass(frozen=True)
class Curves:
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
    title: str
    labels: Sequence[str]
    series: dict[str, Sequence[float]]
    percent: bool = True


@dataclass(frozen=True)
class Outline:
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
    title: str
    sections: Sequence[Section]
    sql: str


@dataclass(frozen=True)
class Page:
    """What a report has beyond its view."""

    subject: str
    main: Chart | None
    """What `plot` draws."""
    charts: Sequence[Curves | Bars] = ()
    details: Sequence[Detail] = ()
    glossary: Sequence[tuple[str, str]] = ()
