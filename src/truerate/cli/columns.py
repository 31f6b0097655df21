"""The command `columns`."""

import truerate as tr
from truerate.cli import flags


def columns(data: flags.Files) -> "tr.Columns":
    """Show each column's type, missing share and role, as truerate reads it."""
    return tr.describe_columns(data)
