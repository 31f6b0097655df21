"""What a user can say about a file, and how the reader tells them what it did."""

from dataclasses import dataclass
from functools import cached_property

from truerate.data.table import Names, listed, loosely
from truerate.errors import check_choice


@dataclass(frozen=True)
class Options:
    sheet: str | int | None
    pattern: str | None
    categorical: Names
    dates: str | None
    decimal: str | None
    totals: str | None
    in_memory: bool = False
    """Whether the whole table is wanted, so that putting it aside would gain nothing."""

    def __post_init__(self) -> None:
        for name, choices in (
            ("dates", ("day-first", "month-first")),
            ("decimal", ("point", "comma")),
            ("totals", ("drop", "keep")),
        ):
            if getattr(self, name) is not None:
                check_choice(name, getattr(self, name), choices)

    @cached_property
    def codes(self) -> set[str]:
        """`categorical`, without case and outer spaces."""
        return {loosely(str(name)) for name in listed(self.categorical)}
