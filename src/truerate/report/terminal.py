"""Renders a result's view as styled text for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.text import Text

from truerate.notes import printable
from truerate.report.view import Section, View

_GAP = "  "


def render(view: View, width: int) -> Text:
    """The headline, context, tables, checks and notes, wrapped to `width` characters."""
    lines = [*_wrapped(view.headline, width, "bold"), *_wrapped(view.context, width)]
    for section in view.sections:
        lines += [Text(), *_wrapped(section.title, width, "bold"), *_table(section, width)]
    if view.checks or view.notes:
        lines.append(Text())
    for passed, message in view.checks:
        verdict, style = ("Passed", "dim") if passed else ("FAILED", "yellow")
        lines += _wrapped(f"{verdict}: {message}", width, style, _GAP)
    for note in view.notes:
        lines += _wrapped(note, width, "dim", _GAP)
    return Text("\n").join(lines)


def _wrapped(text: str, width: int, style: str = "", indent: str = "") -> list[Text]:
    lines = textwrap.wrap(printable(text), width, subsequent_indent=indent, break_on_hyphens=False)
    return [Text(line, style) for line in lines]


def _table(section: Section, width: int) -> Iterator[Text]:
    """The table's lines. If it is too wide, a row's label and prose get lines of their own."""
    rows = [[printable(cell) for cell in row] for row in (section.header, *section.rows)]
    prose = [row.pop() if section.prose else "" for row in rows]
    digits = len(str(len(section.rows))) if section.numbered else 0
    margin = " " * (digits + len(_GAP)) if digits else ""
    widths = [max(cell_len(row[at]) for row in rows) for at in range(len(rows[0]))]
    used = len(margin) + sum(widths) + len(_GAP) * (len(widths) - 1)
    for number, ((label, *figures), words) in enumerate(zip(rows, prose, strict=True)):
        lead = f"{number:>{digits}}{_GAP}" if number and digits else margin
        style = "cyan" if number else "dim"
        line = Text(_aligned(figures, widths[1:]), "" if number else "dim")
        if used <= width:
            line = Text.assemble(lead, (label, style), " " * (widths[0] - cell_len(label)), line)
        else:
            if number or not digits:
                yield from _wrapped(lead + label, width, style, margin)
            line = Text.assemble(margin, line)
        if words and line.cell_len + len(_GAP) + cell_len(words) <= width:
            line, words = Text.assemble(line, _GAP, (words, "" if number else "dim")), ""
        yield line
        if words and number:
            yield from _wrapped(margin + 2 * _GAP + words, width, "", margin + 2 * _GAP)


def _aligned(cells: Sequence[str], widths: Sequence[int]) -> str:
    pairs = zip(cells, widths, strict=True)
    return "".join(_GAP + " " * (width - cell_len(cell)) + cell for cell, width in pairs)
