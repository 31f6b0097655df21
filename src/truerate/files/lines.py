"""What all logs share: one record a line, and some lines that are not records."""

import polars as pl

from truerate.errors import InputError
from truerate.files.options import note


def split_lines(text: str) -> pl.Series:
    return pl.read_lines(text.encode(), name="line").to_series()


def report_unparsed(lines: pl.Series, parsed: pl.Series, kind: str, source: str) -> None:
    """Blank lines are not counted."""
    places = (~parsed).arg_true()
    bad = places.filter(lines.gather(places).str.strip_chars() != "")
    if bad.is_empty():
        return
    total = len(bad) + int(parsed.sum())
    first = f"line {bad[0] + 1:,}: {lines[bad[0]][:200]!r}"
    what = f"{len(bad):,} of {total:,} lines are not {kind}; the first is {first}"
    if len(bad) > total / 2:
        raise InputError(what)
    note(f"{source}: {what}. They are left out.")
