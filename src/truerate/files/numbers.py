"""Text as numbers."""

import polars as pl

from truerate.files.formats import ADDRESS, CODE, CURRENCY, NUMBERS, NumberFormat


def plain_numbers(text: pl.Series) -> pl.Series | None:
    """As programs write them, which is quick to read. None unless every value is one."""
    head = text.head(100).drop_nulls()
    for dtype in (pl.Int64, pl.Float64):
        if head.cast(dtype, strict=False).null_count():
            continue
        numbers = text.cast(dtype, strict=False)
        if numbers.null_count() == text.null_count() and not _holds_codes(text, numbers):
            return numbers
    return None


def readings(text: pl.Series) -> dict[str, pl.Series]:
    """The numbers under each decimal mark that fits every value."""
    bare = (
        text.str.replace("−", "-", literal=True)
        .str.replace(rf"\s*{CURRENCY}\s*", "")
        .str.replace(r"^\((.+)\)$", "-${1}")
    )
    percent, bare = bare.str.ends_with("%"), bare.str.replace(r"\s*%$", "")
    currencies = text.str.extract(f"({CURRENCY})").drop_nulls().n_unique()
    mixed = percent.any() and not (percent | bare.str.contains(r"^(0([.,]\d+)?|1)$")).all()
    if currencies > 1 or mixed or text.str.contains(ADDRESS).all():
        return {}
    found = {own.decimal: _read(bare, own) for own in NUMBERS}
    if percent.any():
        # Shifting the exponent gives exactly what the same share gives when written as a fraction.
        found = {
            mark: None
            if own is None
            else (own.cast(pl.String) + "e-2")
            .cast(pl.Float64, strict=False)
            .zip_with(percent.fill_null(False), own.cast(pl.Float64))
            for mark, own in found.items()
        }
    return {mark: own for mark, own in found.items() if own is not None}


def _read(text: pl.Series, spelling: NumberFormat) -> pl.Series | None:
    if not text.str.contains(f"^[+-]?{spelling.pattern}$").all():
        return None
    return plain_numbers(
        text.str.replace_all(spelling.thousands, "").str.replace(",", ".", literal=True)
    )


def _holds_codes(text: pl.Series, numbers: pl.Series) -> bool:
    """01234 is a code, and so is a whole number too long for 64 bits."""
    if (
        text.head(1000).str.contains(CODE).any()
        or text.filter(text.str.starts_with("0")).str.contains(CODE).any()
    ):
        return True
    return numbers.dtype.is_float() and bool(
        text.filter(numbers.abs() >= 2**63).str.contains(r"^-?\d+$").any()
    )
