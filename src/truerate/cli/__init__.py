"""The command: parses flags, calls one public function, prints."""

import atexit
import gc
import sys
from typing import Annotated

import typer

import truerate
from truerate.cli import changes, columns, demo, drivers, models, segments, shares, tree
from truerate.cli.command import command
from truerate.cli.output import escape_unencodable
from truerate.cli.status import exit_status

app = typer.Typer(
    help="Rates you can trust. Start with: truerate demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(demo.demo)
for job, check in (
    (segments.segments, "a segment is found, or the whole table misses its baseline"),
    (drivers.drivers, "a driver is found"),
    (changes.changes, "something got worse"),
    (segments.rates, None),
    (models.weak_spots, "a weak spot is found"),
    (models.metrics, "the model is surely worse than that of --against, overall or in a group"),
    (models.drift, "the tables have drifted, or no column could be compared"),
    (shares.share, "a check fails"),
    (tree.tree, None),
    (columns.columns, None),
):
    app.command(job.__name__.replace("_", "-"))(command(job, check))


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
    # Imports make many objects and no garbage. Looking through them again and again, and once more
    # on the way out, would take a fifth of a short command's time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # So would preparing the flags of the commands that were not asked for.
    asked = [entry for entry in app.registered_commands if entry.name in sys.argv[1:2]]
    app.registered_commands = asked or app.registered_commands
    escape_unencodable()
    with exit_status():
        app(prog_name="truerate")
