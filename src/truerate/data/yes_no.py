"""Converts a column of yes/no or pass/fail values to booleans, whichever way it spells them."""

import polars as pl

from truerate.data.missing import MISSING_WORDS
from truerate.data.table import unnamed, without_nan

YES = {"1", "1.0", "true", "t", "yes", "y"}
NO = {"0", "0.0", "-0.0", "false", "f", "no", "n"}
FAIL = {"fail", "failed", "failure", "error", "bad", "defect", "defective", "ng", "nok"}
PASS = {"pass", "passed", "success", "ok", "good", "none"}


def is_blank(value: object) -> bool:
    """Whether the value spells "missing". Python's "None" does, but "none" is an answer."""
    text = str(value).strip()
    return text in ("", "None") or text.casefold() in MISSING_WORDS


def spellings(series: pl.Series) -> dict[object, str]:
    """Each distinct value with its plain spelling, leaving out the ways to write "missing"."""
    values = without_nan(unnamed(series)).drop_nulls().unique().sort()
    return {value: str(value).strip().casefold() for value in values if not is_blank(value)}


def yes_no(series: pl.Series) -> pl.Series | None:
    """The column as booleans, null where it is blank; None if it is not a yes/no column.

    >>> yes_no(pl.Series(["Pass", "FAIL ", ""])).to_list()
    [False, True, None]
    """
    series = unnamed(series)
    if series.dtype == pl.Boolean:
        return series
    if series.dtype.is_nested() or series.dtype == pl.Object:
        return None
    if series.dtype.is_numeric():
        numbers = without_nan(series)
        return numbers == 1 if ((numbers == 0) | (numbers == 1)).all() else None
    plain = spellings(series)
    words = set(plain.values())
    # "fail" beside "error" is two outcomes, and only the user knows whether both count.
    one_each = len(words & FAIL) <= 1 and len(words & PASS) <= 1
    if not (words <= YES | NO or (words <= FAIL | PASS and one_each)):
        return None
    meaning = {str(value): word in YES | FAIL for value, word in plain.items()}
    return series.cast(pl.String).replace_strict(meaning, default=None, return_dtype=pl.Boolean)
