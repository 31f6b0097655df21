"""Finds the rows of totals and subtotals in a table of text."""

import numpy as np
import polars as pl

from truerate.arrays import Bools
from truerate.data.files.lines import Skips
from truerate.data.table import unnamed
from truerate.errors import InputError

_WORD = "(?:totals?|totale|totaal|totalt|totaux|sum|summe|suma|gesamt|insgesamt|razem|overall)"
_CERTAIN = r"(?:sub[- ]?totals?|grand totals?|sous-total|zwischensumme|gesamt(?:summe|ergebnis))"
_LABEL = rf"(?i)(?-u:\b)(?:{_WORD}|{_CERTAIN})(?-u:\b)"
_STEMS = "(?i-u)tota|sum|gesamt|razem|overall"
"""Every label holds one. Seeking them in a chunk's text is far faster than in its columns."""


def without_totals(
    frame: pl.DataFrame, totals: str | None, skips: Skips, is_last: bool, source: str | None
) -> pl.DataFrame:
    """Refuses rows of totals, or drops them if `totals` says so. `is_last`: no rows follow.

    `source` is the text that the frame was parsed from, if there is one.
    """
    if totals == "keep" or frame.height < 3:
        return frame
    found = np.zeros(frame.height, bool)
    may_have_label = source is None or pl.Series([source]).str.contains(_STEMS)[0]
    for place, column in enumerate(frame):
        # In the first column, a blank may be a label too.
        if place and not (may_have_label and unnamed(column).unique().str.contains(_LABEL).any()):
            continue
        rows = _total_rows(frame, place, is_last)
        if rows.any() and totals is None:
            label = column[int(rows.argmax())] or ""
            raise InputError(
                f'the row with "{label}" in column "{column.name}" looks like a row of totals;'
                " say --totals drop or --totals keep"
            )
        found |= rows
    if not found.any():
        return frame
    skips.rows["row(s) of totals"] += int(found.sum())
    below = int(np.flatnonzero(found)[-1]) + 1
    if is_last and all(_filled(row) == 1 < frame.width for row in frame[below:].iter_rows()):
        skips.rows["footnote(s) below the totals"] += frame.height - below
        found[below:] = True
    return frame.filter(~found)


def _filled(row: tuple[str | None, ...]) -> int:
    return sum(bool(cell and cell.strip()) for cell in row)


def _total_rows(frame: pl.DataFrame, place: int, is_last: bool) -> Bools:
    """The rows that the labels in one column mark as totals.

    "Total" may also be a firm or a kind of loss. So it counts only if the numbers add up, or if it
    stands once in its column, alone and first in one of the last rows.
    """
    text = unnamed(frame[:, place])
    labelled = text.str.contains(_LABEL).fill_null(False).to_numpy().copy()
    if is_last and place == 0 and not text[-1] and (text.fill_null("") == "").sum() == 1:
        labelled[-1] = True
    if not labelled.any():
        return labelled
    rows = np.flatnonzero(labelled)
    labels = text.gather(rows).fill_null("").str.strip_chars(" :*")
    bare = labels.str.contains(f"(?i)^{_WORD}$").to_numpy()
    certain = labels.str.contains(rf"(?i)^{_CERTAIN}\b|\b{_CERTAIN}$").to_numpy()
    adds_up = _adds_up(frame, labelled)
    found = np.zeros(len(rows), bool)
    if 2 * (adds_up | certain).sum() > len(rows):
        found = adds_up | certain | bare | (adds_up.sum() > 1)
    if is_last and bare.sum() == 1:
        row = int(rows[bare][0])
        is_first = not _filled(frame.row(row)[:place])
        if is_first and all(_filled(cells) < 2 for cells in frame[row + 1 :].iter_rows()):
            found |= bare
    labelled[rows] = found
    return labelled


def _adds_up(frame: pl.DataFrame, labelled: Bools) -> Bools:
    """For each labelled row: whether it has the sum of the run above or below it, or of all."""
    rows = np.flatnonzero(labelled)
    found = np.zeros(len(rows), bool)
    for column in frame:
        # Without their marks, numbers with equally many decimals add up in any notation.
        text = unnamed(column).str.replace_all(r"[\s$€£]", "")
        for digits in (text.str.replace(",", "."), text.str.replace_all("[.,']", "")):
            values = digits.cast(pl.Float64, strict=False).fill_null(0).to_numpy()
            values = np.where(np.isfinite(values), values, 0)
            parts, run = np.where(labelled, 0, values), np.cumsum(labelled)
            sums, terms = np.bincount(run, parts), np.bincount(run, parts != 0)
            for total, count in (
                (sums[:-1], terms[:-1]),
                (sums[1:], terms[1:]),
                (sums.sum(), terms.sum()),
            ):
                found |= (count > 1) & (total != 0) & np.isclose(values[rows], total, 1e-9)
    return found
