"""The command `tree`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from truerate.cli import flags

if TYPE_CHECKING:
    from truerate.results.base import Result


def tree(
    data: flags.Files,
    target: Annotated[str, Option(help="The column to predict.")],
    exclude: flags.Exclude = None,
    strength: Annotated[float, Option(help="The parent's weight in each node, in rows.")] = 30.0,
    max_depth: Annotated[int | None, Option(help="A limit, if the tree must fit a page.")] = None,
) -> "Result":
    """Grow a smoothed decision tree, and show its rules with a held-out score."""
    from truerate.analyses.tree import describe_tree

    return describe_tree(data, target, exclude=exclude, strength=strength, max_depth=max_depth)
