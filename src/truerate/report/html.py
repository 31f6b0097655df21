"""A view and its page as one self-contained HTML document."""

import math
import os
import secrets
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from truerate.errors import InputError, first_line
from truerate.inputs import was_read
from truerate.report.charts import svg
from truerate.report.page import Page
from truerate.report.terminal import printable
from truerate.report.view import Intervals, View, number, percent


def render(view: View, page: Page, call: str, whole: bool) -> str:
    """Without `whole`, only the element that a notebook shows; its styles reach no further."""
    template = _environment().get_template("report.html")
    charts = [(chart.title, Markup(svg(chart))) for chart in page.charts]
    return template.render(
        view=view, page=page, charts=charts, call=call, whole=whole, version=version("truerate")
    )


def write(html: str, path: str | os.PathLike[str]) -> None:
    """All of it or nothing, and never over data."""
    target = Path(os.path.realpath(Path(path).expanduser()))
    partial = target.with_name(f".{secrets.token_hex(6)}.part")
    try:
        foreign = (
            target.suffix.lower() not in (".html", ".htm")
            and target.exists()
            and (not target.is_file() or target.stat().st_size > 0)
        )
        if was_read(target) or foreign:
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
        finalize=lambda own: printable(own) if type(own) is str else own,
    )
    environment.filters["scaled"] = _scaled
    return environment


def _scaled(chart: Intervals) -> dict[str, Any]:
    """Every figure as a percentage of the way along one shared scale; None if it is undefined."""
    figures = [chart.reference, *(own for point in chart.points for own in point)]
    known = [own for own in figures if own is not None and math.isfinite(own)] or [0.0]
    least, most = min(known), max(known)
    least = 0.0 if 0 < least < most / 3 else least

    def place(value: float | None) -> float | None:
        if value is None or not math.isfinite(value):
            return None
        return round(100 * (value - least) / (most - least or 1), 1)

    return {
        "points": [[place(own) for own in point] for point in chart.points],
        "reference": place(chart.reference),
        "ends": [(percent if chart.percent else number)(own) for own in (least, most)],
    }
