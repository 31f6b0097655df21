"""The methods of anything whose rows are given by a SQL condition."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from truerate.arrays import Bools
from truerate.data import sql
from truerate.data.dialects import Dialect, translated
from truerate.data.load import load
from truerate.data.pasting import guarded, unguarded
from truerate.data.source import Data
from truerate.threads.forks import fork_safe

S = TypeVar("S", bound=Any)


class Selection:
    """A mixin for a class that has a `sql`."""

    sql: str

    def mask(self, data: Any) -> Bools:
        """For each row of `data`, which may be new data, whether `sql` selects it."""
        return rows_meeting(self.sql, data)

    def to_sql(self, dialect: Dialect = "duckdb") -> str:
        """The condition for "duckdb", "spark" or "postgres".

        The last two are for a table that has the types and values which truerate analysed.
        """
        return self.sql if dialect == "duckdb" else translated(unguarded(self.sql), dialect)


@fork_safe
def rows_meeting(condition: str, data: Any) -> Bools:
    source = load(data)
    columns = sql.condition_columns(source, condition, "segment")
    batches = source.select(columns).batches(columns)
    return np.concatenate(batches.sum(lambda table: [sql.holds(table, condition, "segment")]))


def safe_to_paste(data: Data, selections: Sequence[S]) -> list[S]:
    """The same dataclasses, each with a `sql` that fails loudly where, on the data's own CSV files,
    it would select other rows. A `sql` may be None."""
    plain = [selection.sql for selection in selections if selection.sql]
    safe = dict(zip(plain, guarded(data, data.paths, plain), strict=True))
    return [replace(selection, sql=safe.get(selection.sql)) for selection in selections]
