"""The command `changes`."""

from typing import Annotated

from typer import Option

import truerate as tr
from truerate.cli import flags


def changes(
    data: flags.Files,
    failure: flags.Failure = None,
    count: flags.Count = None,
    exposure: flags.Exposure = None,
    mean: flags.Mean = None,
    time: Annotated[
        str | None, Option(help="The column that orders the rows, if several could.")
    ] = None,
    since: Annotated[
        str | None,
        Option(
            help='When the later period begins, as in "2025-03-01 14:00". By default, it is sought.'
        ),
    ] = None,
    reference: Annotated[
        list[str] | None, Option(help="An earlier file to compare with. Repeatable.")
    ] = None,
    columns: flags.Columns = None,
    exclude: flags.Exclude = None,
    where: flags.Where = None,
    unit: flags.Unit = None,
    depth: flags.Depth = 3,
    top: flags.Top = 10,
    alpha: flags.Alpha = 0.05,
    allow_mix: Annotated[
        bool, Option("--allow-mix", help="Let --check pass a rise that is only a shift of the mix.")
    ] = False,
) -> "tr.Changes":
    """Find what changed, when, and in which part."""
    return tr.find_changes(**locals())
