"""Renders a result's view and page as one self-contained HTML document, and saves it."""

import math
import os
import secrets
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from truerate.errors import InputError, first_line
from truerate.inputs import was_read
from truerate.notes import printable
from truerate.report.charts import svg
from truerate.report.page import Page
from truerate.report.view import Intervals, View, number, percent


def render(view: View, page: Page, call: str, whole: bool) -> str:
    """Without `whole`, only the element that a notebook shows; its styles reach no further."""
    template = _environment().get_template("report.html")
    charts = [(chart.title, Markup(svg(chart))) for chart in page.charts]
    return template.render(
        view=view, page=page, charts=charts, call=call, whole=whole, version=version("truerate")
    )


def write(html: str, path: str | os.PathLike[str]) -> None:
    """Writes the file atomically. Refuses to replace an input, or a non-HTML file with content."""
    target = Path(os.path.realpath(Path(path).expanduser()))
    partial = target.with_name(f".{secrets.token_hex(6)}.part")
    try:
        is_other_file = (
            target.suffix.lower() not in (".html", ".htm")
            and target.exists()
            and (not target.is_file() or target.stat().st_size > 0)
        )
        if was_read(target) or is_other_file:
            raise InputError(
                f'the report would overwrite "{os.fspath(path)}", which is'
                f" {'an input' if was_read(target) else 'no report'}; choose a name such as"
                " report.html"
            )
        partial.write_text(html, "utf-8")
        partial.replace(target)
    except OSError as error:
        raise InputError(
            f'cannot write "{os.fspath(path)}": {error.strerror or first_line(error)}'
        ) from error
    finally:
        if partial.exists():
            partial.unlink()


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("truerate.report", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters["scaled"] = _scaled
    return environment


@dataclass(frozen=True)
class _Scale:
    """An interval chart's positions, in percent of its width; None where a figure is undefined."""

    points: list[list[float | None]]
    reference: float | None
    ends: list[str]
    """The labels of the axis's two ends."""


def _scaled(chart: Intervals) -> _Scale:
    """Places the figures on one axis, from 0 if the least is under a third of the most."""
    figures = [chart.reference, *(figure for point in chart.points for figure in point)]
    known = [figure for figure in figures if figure is not None and math.isfinite(figure)] or [0.0]
    least, most = min(known), max(known)
    least = 0.0 if 0 < least < most / 3 else least

    def place(value: float | None) -> float | None:
        if value is None or not math.isfinite(value):
            return None
        return round(100 * (value - least) / (most - least or 1), 1)

    return _Scale(
        [[place(figure) for figure in point] for point in chart.points],
        place(chart.reference),
        [(percent if chart.percent else number)(end) for end in (least, most)],
    )
