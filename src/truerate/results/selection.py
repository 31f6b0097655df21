"""The methods of anything whose rows are given by a SQL condition."""

from typing import Any

import numpy as np

from truerate.arrays import Bools
from truerate.data import sql
from truerate.data.dialects import Dialect, translated
from truerate.data.load import load
from truerate.data.pasting import unguarded
from truerate.threads.forks import fork_safe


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
