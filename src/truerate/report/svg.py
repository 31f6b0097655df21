"""A matplotlib figure as an SVG element whose text is left for the browser to draw.

`savefig` does that only through `rcParams`, and warns of glyphs that its fonts lack. Settings and
warning filters belong to the whole process, so changing them even briefly disturbs other threads.
"""

import hashlib
import io
import re
from typing import Any

from matplotlib import font_manager
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.figure import Figure
from matplotlib.text import Text

_POINTS_PER_INCH = 72
FONT_POINTS = 9
_FONT = {
    "family": ["DejaVu Sans", "sans-serif"],
    "size": FONT_POINTS,
    **dict.fromkeys(("style", "variant", "weight", "stretch"), "normal"),
}
"""DejaVu Sans ships with matplotlib, so text is measured alike everywhere."""


def inline_svg(figure: Figure) -> str:
    """The figure without a background, in one font whatever the caller's settings."""
    figure.set(dpi=_POINTS_PER_INCH, frameon=False)
    for ax in figure.axes:
        ax.patch.set_visible(False)
    # Ticks that are made later copy the first one's label.
    for label in figure.findobj(Text):
        label.set(fontproperties=_FONT, usetex=False, parse_math=True, path_effects=[])
    width, height = figure.get_size_inches() * _POINTS_PER_INCH
    renderer = _Renderer(width, height, written := io.StringIO())  # type: ignore[no-untyped-call]
    _Canvas(figure, renderer)
    figure.draw(renderer)
    renderer.finalize()  # type: ignore[no-untyped-call]
    drawing = re.sub(
        r"<(metadata|style)\b.*?</\1>|^.*?(?=<svg)", "", written.getvalue(), flags=re.DOTALL
    )
    return re.sub(r' (xmlns(:xlink)?|id)="(http[^"]*|\w+_\d+|matplotlib[^"]*)"', "", drawing)


class _Renderer(RendererSVG):
    def draw_text(self, *arguments: Any, **keywords: Any) -> None:
        self._draw_text_as_text(*arguments, **keywords)  # type: ignore[no-untyped-call]

    def get_text_width_height_descent(self, s: str, prop: Any, ismath: Any) -> Any:
        """A character that the font lacks is measured as a wide letter."""
        font = font_manager.get_font(font_manager.findfont(prop))
        known = "".join(c if font.get_char_index(ord(c)) else "W" for c in s)
        return super().get_text_width_height_descent(known, prop, ismath)  # type: ignore[no-untyped-call]

    def _make_id(self, kind: str, content: object) -> str:
        """Without matplotlib's random salt, so that the same result gives the same report."""
        return kind + hashlib.sha256(str(content).encode()).hexdigest()[:10]


class _Canvas(FigureCanvasBase):
    """Has the figure's layout measure its text with the given renderer."""

    def __init__(self, figure: Figure, renderer: _Renderer) -> None:
        super().__init__(figure)
        self._renderer = renderer

    def get_renderer(self) -> _Renderer:
        return self._renderer
