"""The command: parses flags, calls one public function, prints."""

from typing import Annotated

import typer

import truerate
from truerate.cli import demo, models, segments, shares

app = typer.Typer(
    help="Rates you can trust. Start with: truerate demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    demo.demo,
    segments.segments,
    segments.rates,
    models.weak_spots,
    models.metrics,
    models.drift,
    shares.share,
):
    app.command()(command)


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
