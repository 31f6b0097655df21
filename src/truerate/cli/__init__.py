"""The command: parses flags, calls one public function, prints."""

from typing import Annotated

import typer

import truerate
from truerate.cli import columns, demo, models, segments, shares, tree
from truerate.cli.command import command

app = typer.Typer(
    help="Rates you can trust. Start with: truerate demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(demo.demo)
for job, check in (
    (segments.segments, "a segment is found"),
    (segments.rates, None),
    (models.weak_spots, "a weak spot is found"),
    (models.metrics, None),
    (models.drift, "the tables have drifted"),
    (shares.share, "a check fails"),
    (tree.tree, None),
    (columns.columns, None),
):
    app.command()(command(job, check))


def _show_version(asked: bool) -> None:
    if asked:
        print(f"truerate {truerate.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    app(prog_name="truerate")
