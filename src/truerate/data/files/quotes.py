"""Brings the quotes in delimited text to the form of RFC 4180, and refuses ambiguous ones."""

import re

from truerate.data.files.lines import MAX_LINE
from truerate.errors import InputError


def standard_quotes(
    text: str, separator: str, quote: str | None, width: int, above: int, is_last: bool
) -> tuple[str, str]:
    """The whole rows with standard quotes, and the rest, if the text ends inside a quoted value.

    `width` is the number of columns, and `above` the number of lines before the text.
    """
    if quote is None or quote not in text:
        return text, ""
    q, s = re.escape(quote), re.escape(separator)
    pad = "" if separator == " " else " *"
    end = rf"(?={s}|\n|\Z)"
    standard = re.compile(rf"(?:[^{q}]++|(?<![^{s}\n]){q}(?:[^{q}\n]++|{q}{q})*+{q}{end})*+")
    value = re.compile(
        rf"{pad}{q}(?P<doubled>(?:[^{q}]++|{q}{q})*+){q}{pad}{end}"
        rf"|{pad}{q}(?P<escaped>(?:[^{q}\\]++|\\[\s\S])*+){q}{pad}{end}"
        rf"|(?P<literal>(?!{pad}{q}(?:[^{q}{s}\n]|{q}{q})*+{end})[^{s}\n]*)"
    )
    unclosed = re.compile(rf"{pad}{q}(?:[^{q}]++|{q}{q})*+\Z")
    pieces: list[str] = []
    done, row = 0, (0, 0, 0)

    def refusal(place: int, what: str) -> InputError:
        line = above + 1 + text.count("\n", 0, place)
        return InputError(
            f"a quote that opens in line {line:,} {what}. Mend that line, or say --quote none if"
            " quotes are part of the values"
        )

    while (run := standard.match(text, done)) and (at := run.end()) < len(text):
        line_start = text.rfind("\n", done, at) + 1
        if line_start:
            row = (len(pieces), done, line_start)
        start = max(line_start, text.rfind(separator, done, at) + 1, done)
        if not is_last and len(text) - start < MAX_LINE and unclosed.match(text, start):
            count, since, cut = row
            return "".join([*pieces[:count], text[since:cut]]), text[cut:]
        if (found := value.match(text, start)) is None:
            raise refusal(start, "is never closed")
        cell = found[str(found.lastgroup)]
        if found.lastgroup == "escaped":
            cell = re.sub(rf"\\([{q}\\])", r"\1", cell)
        if "\n" in cell and _swallows_rows(text, found, separator, width):
            raise refusal(
                start,
                "takes in lines that look like whole rows; if they are one value, remove a"
                " separator from them",
            )
        cell = cell if found.lastgroup == "doubled" else cell.replace(quote, 2 * quote)
        pieces += [text[done:start], f"{quote}{cell}{quote}"]
        done = found.end()
    return "".join([*pieces, text[done:]]), ""


def _swallows_rows(text: str, value: re.Match[str], separator: str, width: int) -> bool:
    """Whether each line that the value touches has the table's width if quotes are ignored."""
    start, end = text.rfind("\n", 0, value.start()) + 1, text.find("\n", value.end())
    lines = text[start : end if end >= 0 else None].split("\n")
    return width > 1 and all(line.count(separator) == width - 1 for line in lines if line)
