"""A frame as CSV that is safe to open in a spreadsheet or to print in a terminal."""

import polars as pl

from truerate.notes import printable

_FORMULA = r"^\s*[=+\-@]|^\t"
"""The starts of a cell that spreadsheets take for a formula."""
_CONTROLS = [
    chr(code)
    for code in (*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A))
    if chr(code) not in "\t\n"
]
"""The characters that a terminal obeys, and those that reverse the direction of text."""


def to_csv(frame: pl.DataFrame) -> str:
    """Control characters are spelled out, and a formula gets a leading apostrophe."""
    texts = frame.cast({pl.Categorical: pl.String, pl.Enum: pl.String})
    texts = texts.with_columns(
        pl.col(pl.List(pl.String), pl.List(pl.Null)).cast(pl.List(pl.String)).list.join("; ")
    )
    # The header is written as a row, since two names may be spelled out alike.
    header = _inert(pl.Series(texts.columns, dtype=pl.String)).to_frame().transpose()
    body = pl.DataFrame(
        [_inert(column) if column.dtype == pl.String else column for column in texts]
    )
    return header.write_csv(include_header=False) + body.write_csv(include_header=False)


def _inert(text: pl.Series) -> pl.Series:
    """Text that neither a terminal nor a spreadsheet acts on. A signed number is left as it is."""
    text = text.str.replace_many(_CONTROLS, [printable(control) for control in _CONTROLS])
    formula = text.str.contains(_FORMULA) & text.cast(pl.Float64, strict=False).is_null()
    return ("'" + text).zip_with(formula.fill_null(False), text).alias(text.name)
