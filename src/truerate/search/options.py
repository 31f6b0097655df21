"""The settings of a search, and the columns that they leave to it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from truerate.data.source import Data
from truerate.data.table import Named, Names
from truerate.errors import InputError, check_choice, check_fraction, check_whole
from truerate.outcomes.observations import Scope
from truerate.search.restating import Watched

MAX_DEPTH, MAX_TOP = 6, 1000


@dataclass(frozen=True)
class Options:
    """The settings of a search, as `find_segments` documents them."""

    columns: Names
    exclude: Names
    depth: int
    top: int
    alpha: float
    sort: str = "smoothed"
    distinct: bool = True
    unit: Names = None
    quick: bool = False
    """Seek only the `top` worst: neither the largest excess, nor what a report would add."""
    barred: dict[str, str] = field(default_factory=dict)
    """Columns that the caller sets aside, with the reason."""
    watched: Sequence[Watched] = ()
    """Labels whose restatements are set aside too."""

    def __post_init__(self) -> None:
        check_whole("depth", self.depth, 1, MAX_DEPTH)
        check_whole("top", self.top, 1, MAX_TOP)
        check_fraction("alpha", self.alpha)
        check_choice("sort", self.sort, ("smoothed", "excess"))

    def scope(self, data: Data, where: str | None, others: Iterable[str] = ()) -> Scope:
        read = [*searched_columns(data, (), self), *data.resolve_all(self.unit, "unit")]
        return Scope(data, where, [*read, *others])


def searched_columns(data: Named, set_aside: Iterable[str], options: Options) -> list[str]:
    wanted = data.names if options.columns is None else data.resolve_all(options.columns, "columns")
    barred = {*data.resolve_all(options.exclude, "exclude"), *set_aside}
    # In name order, so that the result does not depend on the order of the columns.
    searched = sorted(name for name in wanted if name not in barred)
    if not searched and options.columns is not None:
        raise InputError(
            "columns leaves nothing to search; those that define the measure never are"
        )
    return searched
