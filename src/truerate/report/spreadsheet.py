"""A frame as CSV that is safe to open in a spreadsheet or to print in a terminal."""

import json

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


def to_csv(frame: pl.DataFrame, header: bool = True) -> str:
    """Control characters are spelled out, and a formula gets a leading apostrophe."""
    texts = frame.cast({pl.Categorical: pl.String, pl.Enum: pl.String})
    texts = texts.with_columns(
        pl.col(pl.List(pl.String), pl.List(pl.Null)).cast(pl.List(pl.String)).list.join("; ")
    )
    # The header is written as a row, since two names may be spelled out alike.
    names = _inert(pl.Series(texts.columns, dtype=pl.String)).to_frame().transpose()
    cells = map(_flat, texts)
    body = pl.DataFrame([_inert(cell) if cell.dtype == pl.String else cell for cell in cells])
    return "".join(
        part.write_csv(include_header=False) for part in ([names, body] if header else [body])
    )


def _flat(column: pl.Series) -> pl.Series:
    """The column as text if CSV has no form for its type: ISO 8601, hexadecimal or JSON."""
    values = column.alias("value")
    if column.dtype == pl.Duration:
        values = values.dt.to_string("iso")
    elif column.dtype == pl.Binary:
        values = values.bin.encode("hex")
    elif column.dtype.is_nested() or column.dtype == pl.Object:
        texts = [
            None if value is None else json.dumps(value, default=str, ensure_ascii=False)
            for value in values.to_list()
        ]
        values = pl.Series(texts, dtype=pl.String)
    return values.alias(column.name)


def _inert(text: pl.Series) -> pl.Series:
    """Text that neither a terminal nor a spreadsheet acts on. A signed number is left as it is."""
    text = text.str.replace_many(_CONTROLS, [printable(control) for control in _CONTROLS])
    formula = text.str.contains(_FORMULA) & text.cast(pl.Float64, strict=False).is_null()
    return ("'" + text).zip_with(formula.fill_null(False), text).alias(text.name)
