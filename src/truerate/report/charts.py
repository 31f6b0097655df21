"""Draws the charts that `page.py` and `view.py` describe, as matplotlib figures or inline SVG."""

import math
import re
import textwrap
from itertools import chain
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.figure import Figure

from truerate.notes import printable
from truerate.report.page import Bars, Chart, Curves, Moves, Outline, Series
from truerate.report.svg import FONT_POINTS, inline_svg
from truerate.report.view import Intervals

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
"""Okabe and Ito's, which readers with any kind of colour blindness can tell apart."""
_DASHES = ("-", "--", "-.", ":", (0, (5, 1)), (0, (3, 1, 1, 1, 1, 1)))
_INK, _FAINT, _GRID = "#1f2933", "#616e7c", "#e4e7eb"
_MOST_NODES = 40
"""The most nodes of a tree that are drawn, at one line each."""
_IN_CSS = {_INK: "ink", _FAINT: "faint", _GRID: "line"} | {
    colour: f"c{at}" for at, colour in enumerate(COLOURS)
}
"""The report's CSS variable for each colour."""


def plot(chart: Chart | None, headline: str, ax: Any) -> Any:
    """Draws the chart, or else the headline, on `ax` or new axes. Returns the figure."""
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=(8, _height(chart, 4.5)), layout="constrained")
    if chart is None:
        ax.text(0.5, 0.5, _label(headline, 50, 3), ha="center", va="center", transform=ax.transAxes)
        ax.set_axis_off()
    elif isinstance(chart, Outline):
        _outline(chart, ax)
    else:
        _draw(chart, ax, 40)
        ax.set_title(_label(chart.title, 50, 2), loc="left", color=_INK)
    return ax.get_figure(root=True)


def svg(chart: Curves | Bars | Moves) -> str:
    """The chart as an inline SVG element, which takes its colours from the page's style sheet."""
    figure = Figure((4.4, _height(chart, 3.0)), layout="constrained")
    _draw(chart, figure.subplots(), 24, FONT_POINTS)
    drawing = inline_svg(figure)
    return re.sub(r"(?<=: )#[0-9a-f]{6}", lambda m: f"var(--{_IN_CSS.get(m[0], 'ink')})", drawing)


def _height(chart: Chart | Moves | None, usual: float) -> float:
    """The figure's height in inches."""
    if isinstance(chart, Outline):
        return 0.5 + 0.25 * len(chart.top(_MOST_NODES))
    if isinstance(chart, Intervals):
        return 1.4 + 0.45 * len(chart.labels)
    return 1.0 + 0.3 * len(chart.labels) if isinstance(chart, Bars) else usual


def _label(text: str, width: int, lines: int = 1) -> str:
    """The text cut to `lines` lines of `width` characters, with `$` escaped for matplotlib."""
    text = printable(text)
    if len(text) > width * lines - 4 * (lines - 1):
        # The end of a long name is often all that tells it from the next.
        keep = width * lines - 6 * (lines - 1) - 1
        text = f"{text[: keep * 2 // 3]}…{text[-(keep // 3) :]}"
    return "\n".join(textwrap.wrap(text, width)).replace("$", r"\$")


def _draw(
    chart: Intervals | Curves | Bars | Moves,
    ax: Any,
    label_width: int,
    legend_points: int | None = None,
) -> None:
    if isinstance(chart, Curves):
        _curves(chart, ax)
    else:
        lines = 2 if isinstance(chart, Intervals) else 1
        if isinstance(chart, Intervals):
            _intervals(chart, ax)
        elif isinstance(chart, Moves):
            _moves(chart, ax)
        else:
            _bars(chart, ax)
        ax.set_yticks(
            range(len(chart.labels)), [_label(label, label_width, lines) for label in chart.labels]
        )
        ax.set_ylim(len(chart.labels) - 0.5, -0.5)
        if not isinstance(chart, Moves):
            _format(ax.xaxis, chart.percent)
    ax.grid(axis="both" if isinstance(chart, Curves) else "x", color=_GRID)
    ax.set_axisbelow(True)
    ax.spines[:].set_visible(False)
    ax.tick_params(which="both", length=0, labelcolor=_FAINT)
    handles, labels = ax.get_legend_handles_labels()
    if len(labels) > 1:
        labels = [_label(label.removeprefix(" "), 20) for label in labels]
        columns = 2 if max(map(len, labels)) > 10 else 4
        ax.legend(
            handles, labels, ncols=columns, frameon=False, labelcolor=_INK, columnspacing=1,
            loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0, fontsize=legend_points,
        )  # fmt: skip


def _format(axis: Any, percent: bool) -> None:
    def words(value: float, _: object) -> str:
        return (
            f"{value * 100:.4g}%"
            if percent
            else f"{value:,.0f}"
            if 1e3 <= abs(value) < 1e9
            else f"{value:.4g}"
        )

    axis.set_major_formatter(ticker.FuncFormatter(words))
    axis.set_minor_formatter(ticker.NullFormatter())
    is_log = axis.get_scale() == "log"
    axis.set_major_locator(
        ticker.LogLocator(numticks=6) if is_log else ticker.MaxNLocator(5, steps=[1, 2, 2.5, 5, 10])
    )


def _intervals(chart: Intervals, ax: Any) -> None:
    places = np.arange(len(chart.labels))
    filled, hollow, low, high = np.array(chart.points, np.float64).T
    ax.hlines(places, low, high, color=COLOURS[0], linewidth=2)
    ax.plot(filled, places, "o", color=COLOURS[0], label=chart.names[0])
    if chart.names[1]:
        ax.plot(hollow, places, "D", color=COLOURS[1], fillstyle="none", label=chart.names[1])
    if chart.reference is not None:
        ax.axvline(
            chart.reference, color=_FAINT, linestyle="--", linewidth=1, label=chart.reference_name
        )


def _moves(chart: Moves, ax: Any) -> None:
    places = np.arange(len(chart.labels))
    ax.hlines(places, chart.before, chart.after, color=_FAINT, linewidth=1)
    ax.plot(chart.before, places, "D", color=COLOURS[1], fillstyle="none", label=chart.names[0])
    ax.plot(chart.after, places, "o", color=COLOURS[0], label=chart.names[1])
    ax.xaxis.set_major_locator(ticker.MaxNLocator(5, integer=True))
    ax.set_xlabel("rank (1 is the highest)", color=_FAINT)


def _outline(chart: Outline, ax: Any) -> None:
    nodes, last_at_depth = chart.top(_MOST_NODES), {}
    for line, (depth, words, rows, value) in enumerate(nodes):
        last_at_depth[depth] = line
        if depth:
            ax.plot(
                [depth - 1, depth - 1, depth],
                [last_at_depth[depth - 1], line, line],
                color=_FAINT,
                linewidth=0.8,
            )
        ax.plot(depth, line, "o", color=COLOURS[0], ms=3 + 8 * (rows / nodes[0][2]) ** 0.5)
        ax.text(
            depth + 0.5, line, f"{_label(words, 50)}: {_label(value, 24)}", va="center", color=_INK
        )
    ax.set(xlim=(-0.5, 30), ylim=(len(nodes) - 0.5, -0.5))
    ax.set_axis_off()


def _bars(chart: Bars, ax: Any) -> None:
    places, height = np.arange(len(chart.labels)), 0.8 / len(chart.series)
    for at, (name, values) in enumerate(chart.series.items()):
        ax.barh(places - 0.4 + height * (at + 0.5), values, height, color=COLOURS[at], label=name)


def _curves(chart: Curves, ax: Any) -> None:
    if chart.log_x:
        ax.set_xscale("log")
    for series in chart.series:
        # A legend skips a label that starts with an underscore.
        colour, label = COLOURS[series.colour], series.label and f" {series.label}"
        if series.kind == "band":
            ax.fill_between(series.x, *series.y, color=colour, alpha=0.18, linewidth=0, label=label)
        elif series.kind == "points":
            crowded = len(series.x) > 100
            ax.plot(
                series.x,
                series.y,
                "o",
                color=colour,
                ms=3 if crowded else 5,
                alpha=0.5 if crowded else 1,
                label=label,
            )
        elif series.kind == "guide":
            ax.plot(series.x, series.y, "--", color=_FAINT, linewidth=1, label=label)
        else:
            ax.plot(
                series.x,
                series.y,
                color=colour,
                linestyle=_DASHES[series.colour],
                linewidth=1.6,
                label=label,
            )
    ax.margins(0.07, 0.1)
    _format(ax.xaxis, "x" in chart.percent)
    _format(ax.yaxis, "y" in chart.percent)
    if chart.log_x and (decades := np.ptp(np.log10(ax.get_xlim()))) < 2.2:
        few = ticker.MaxNLocator(4, integer=True)
        ax.xaxis.set_major_locator(few if decades < 1 else ticker.LogLocator(subs=(1, 3)))
    if chart.ticks:
        step = math.ceil(len(chart.ticks) * (min(max(map(len, chart.ticks)), 12) + 2) / 40)
        ax.set_xticks(
            range(0, len(chart.ticks), step), [_label(tick, 12) for tick in chart.ticks[::step]]
        )
    ax.set_xlabel(_label(chart.x_label, 50), color=_FAINT)
    ax.set_ylabel(_label(chart.y_label, 32), color=_FAINT)
    _name_points(ax, [series for series in chart.series if series.kind == "points" or series.names])


def _name_points(ax: Any, drawn: list[Series]) -> None:
    """Each name goes above its point, unless another point or name is there."""
    if not any(series.names for series in drawn):
        return
    ax.autoscale_view()
    place = (ax.transScale + ax.transLimits).transform
    taken = [point for series in drawn for point in place(np.column_stack([series.x, series.y]))]
    named = (zip(series.x, series.y, series.names, strict=False) for series in drawn)
    for x, y, name in chain(*named):
        spot, name = place((x, y)) + np.array([0, 0.065]), _label(name, 14)
        reach = max(0.05, 0.025 * len(name))
        if (np.abs(np.array(taken) - spot) > [reach, 0.06]).any(axis=1).all():
            # A long name near an edge runs inward.
            side = (
                "left" if spot[0] < reach / 2 else "right" if spot[0] > 1 - reach / 2 else "center"
            )
            ax.annotate(name, (x, y), (0, 5), textcoords="offset points", ha=side, color=_INK)
            taken.append(spot)
