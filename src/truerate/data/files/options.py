"""The user's options for reading files, checked once. `read` documents each of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypedDict, get_args

from truerate.data.table import Names, listed, loosely
from truerate.errors import InputError, check_choice

DateOrder = Literal["day-first", "month-first", "year-first"]
DecimalMark = Literal["point", "comma"]
Totals = Literal["drop", "keep"]


class Keywords(TypedDict, total=False):
    """The keyword arguments of `read` and `scan`."""

    sheet: str | int | None
    pattern: str | None
    categorical: Names
    dates: DateOrder | None
    decimal: DecimalMark | None
    totals: Totals | None
    separator: str | None
    quote: str | None
    header_row: int | None
    encoding: str | None


@dataclass(frozen=True)
class Options:
    sheet: str | int | None = None
    pattern: str | None = None
    categorical: Names = None
    dates: str | None = None
    decimal: str | None = None
    totals: str | None = None
    in_memory: bool = False
    """Whether the whole table is wanted in memory, so that nothing is spilled to disk."""
    separator: str | None = None
    quote: str | None = None
    header_row: int | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        for name, choices in (("dates", DateOrder), ("decimal", DecimalMark), ("totals", Totals)):
            if getattr(self, name) is not None:
                check_choice(name, getattr(self, name), get_args(choices))
        # A tab and an empty text are awkward to type in a shell.
        if self.separator in ("tab", r"\t"):
            object.__setattr__(self, "separator", "\t")
        if self.quote == "":
            object.__setattr__(self, "quote", "none")
        for name, word in (("separator", "tab"), ("quote", "none")):
            mark = getattr(self, name)
            is_character = isinstance(mark, str) and len(mark) == 1 and mark.isascii()
            if mark not in (None, word) and (not is_character or mark in "\r\n" or mark.isalnum()):
                raise InputError(f'{name} must be one ASCII sign or "{word}", not {mark!r}')
        if self.separator == (self.quote or '"'):
            raise InputError(f"separator and quote must differ, but both are {self.separator!r}")
        row = self.header_row
        if row is not None and (not isinstance(row, int) or row < 1):
            raise InputError(f"header_row must be a row's number, from 1, not {row!r}")
        try:
            "".encode("utf-8" if self.encoding is None else self.encoding)
        except (LookupError, TypeError) as error:
            raise InputError(
                f'encoding must be a name such as "utf-8" or "cp1252", not {self.encoding!r}'
            ) from error

    @cached_property
    def codes(self) -> set[str]:
        """The names in `categorical`, in lower case and without outer spaces."""
        return {loosely(str(name)) for name in listed(self.categorical)}
