"""The command `drivers`."""

from typing import Annotated

from typer import Option

import truerate as tr
from truerate.cli import flags


def drivers(
    data: flags.Files,
    failure: flags.Failure = None,
    count: flags.Count = None,
    exposure: flags.Exposure = None,
    mean: flags.Mean = None,
    columns: flags.Columns = None,
    exclude: flags.Exclude = None,
    where: flags.Where = None,
    unit: flags.Unit = None,
    depth: Annotated[int, Option(help="The most parts of a condition.")] = 3,
    top: Annotated[int, Option(help="The most drivers.")] = 12,
    alpha: flags.Alpha = 0.05,
) -> "tr.Drivers":
    """Find the few conditions and curves that account for the failures."""
    return tr.find_drivers(**locals())
