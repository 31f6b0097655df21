"""The user's options for reading files, checked once. `read` documents each of them."""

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
    """Whether the whole table is wanted in memory, so that nothing is spilled to disk."""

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
        """The names in `categorical`, in lower case and without outer spaces."""
        return {loosely(str(name)) for name in listed(self.categorical)}
