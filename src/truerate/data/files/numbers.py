"""Parses text columns as numbers, with either decimal mark, thousands, currencies and percents."""

import re

import polars as pl

from truerate.data.files.spellings import ADDRESS, CODE, CURRENCY, NUMBERS, NumberFormat


def plain_numbers(text: pl.Series) -> pl.Series | None:
    """The fast path, for numbers such as 12 or -3.5e2. None unless every value is one."""
    head = text.head(100)
    for dtype in (pl.Int64, pl.Float64):
        if head.cast(dtype, strict=False).null_count() > head.null_count():
            continue
        numbers = text.cast(dtype, strict=False)
        if numbers.null_count() == text.null_count() and not _holds_codes(text, numbers):
            return numbers
    return None


def shows_point(text: pl.Series) -> bool:
    """Whether some value has a point that cannot be a thousands separator, as 1.5 has."""
    return not all(re.fullmatch(f"[+-]?{NUMBERS[1].pattern}", value) for value in text if value)


def span(numbers: pl.Series) -> tuple[float, float] | None:
    """The least and the greatest number; None if there is none."""
    low, high = numbers.min(), numbers.max()
    return (low, high) if isinstance(low, int | float) and isinstance(high, int | float) else None


def units(column: pl.Series) -> frozenset[str]:
    """The text's currency and percent signs, and "" if it has a bare number outside 0 to 1."""
    signs = column.str.extract(f"({CURRENCY}|%)")
    shares = column.filter(signs.is_null()).str.contains(r"^(0([.,]\d+)?|1)$").all()
    return frozenset(signs.drop_nulls().unique()) | frozenset([] if shares else [""])


def clash(found: frozenset[str]) -> bool:
    """Whether numbers in these units cannot be one column."""
    return len(found - {""}) > 1 or found >= {"%", ""}


def readings(text: pl.Series) -> dict[str, pl.Series]:
    """The numbers under each decimal mark that fits every value."""
    # One look at the first value spares words all the patterns below, which are slow to compile.
    if re.search("[A-DF-Za-df-z:/]", str(text.first(ignore_nulls=True))):
        return {}
    if clash(units(text)) or text.str.contains(ADDRESS).all():
        return {}
    bare = (
        text.str.replace("−", "-", literal=True)
        .str.replace(rf"\s*{CURRENCY}\s*", "")
        .str.replace(r"^\((.+)\)$", "-${1}")
    )
    percent, bare = bare.str.ends_with("%"), bare.str.replace(r"\s*%$", "")
    found = {spelling.decimal: _read(bare, spelling) for spelling in NUMBERS}
    if percent.any():
        # Shifting the exponent gives exactly what the same share gives when written as a fraction.
        found = {
            mark: None
            if parsed is None
            else (parsed.cast(pl.String) + "e-2")
            .cast(pl.Float64, strict=False)
            .zip_with(percent.fill_null(False), parsed.cast(pl.Float64))
            for mark, parsed in found.items()
        }
    return {mark: parsed for mark, parsed in found.items() if parsed is not None}


def _read(text: pl.Series, spelling: NumberFormat) -> pl.Series | None:
    if not text.str.contains(f"^[+-]?{spelling.pattern}$").all():
        return None
    return plain_numbers(
        text.str.replace_all(spelling.thousands, "").str.replace(",", ".", literal=True)
    )


def _holds_codes(text: pl.Series, numbers: pl.Series) -> bool:
    """Whether some value is an identifier, such as 01234 or a whole number too long for 64 bits."""
    if text.head(200).str.contains(CODE).any():
        return True
    # A value that starts with 00 to 09 sorts between these two, which is faster than a pattern.
    if (below := text < "0:").any() and (below & (text >= "00")).any():
        return True
    if numbers.dtype == pl.Int64 or all(abs(end) < 2**63 for end in span(numbers) or ()):
        return False
    return text.filter(numbers.abs() >= 2**63).str.contains(r"^-?\d+$").any()
