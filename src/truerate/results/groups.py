"""What results by group share: a table of keys beside a table of figures."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from truerate.report.view import counted

_SHOWN_FIRST, _SHOWN_LAST = 40, 10


def side_by_side(keys: pl.DataFrame, figures: pl.DataFrame) -> pl.DataFrame:
    """A key column that has the name of a figure gets the prefix "group_"."""
    clashing = {name: f"group_{name}" for name in keys.columns if name in figures.columns}
    return pl.DataFrame([*keys.rename(clashing), *figures])


def key_dicts(keys: pl.DataFrame) -> list[dict[str, Any]]:
    return keys.to_dicts() or [{}]


def key_label(key: dict[str, Any]) -> str:
    return ", ".join("(missing)" if own is None else str(own) for own in key.values()) or "all rows"


def shown(groups: int) -> tuple[Sequence[int], list[str]]:
    """Which groups a printed table has room for, and the note that says so."""
    if groups <= _SHOWN_FIRST + _SHOWN_LAST:
        return range(groups), []
    note = (
        f"Shown: the first {_SHOWN_FIRST} and the last {_SHOWN_LAST} of {counted(groups, 'group')}."
        " --format csv and to_polars() give them all."
    )
    return [*range(_SHOWN_FIRST), *range(groups - _SHOWN_LAST, groups)], [note]
