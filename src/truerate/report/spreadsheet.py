"""A frame as CSV that is safe to open in a spreadsheet."""

import polars as pl

_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
"""The starts of a cell that spreadsheets take for a formula."""


def to_csv(frame: pl.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    texts = frame.cast({pl.Categorical: pl.String, pl.Enum: pl.String})
    texts = texts.with_columns(
        pl.col(pl.List(pl.String), pl.List(pl.Null)).cast(pl.List(pl.String)).list.join("; ")
    )
    names = _inert(pl.Series(texts.columns))
    columns = [_inert(column) if column.dtype == pl.String else column for column in texts]
    return pl.DataFrame(dict(zip(names, columns, strict=True))).write_csv()


def _inert(text: pl.Series) -> pl.Series:
    """Puts an apostrophe before each formula. A signed number is left as it is."""
    formula = text.str.contains(_FORMULA) & text.cast(pl.Float64, strict=False).is_null()
    return ("'" + text).zip_with(formula.fill_null(False), text)
