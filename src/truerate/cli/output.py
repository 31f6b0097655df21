"""Runs a job and prints it: results to standard output, progress and notes to standard error."""

import json
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer
from rich.console import Console

from truerate.errors import InputError
from truerate.progress import advance, watching
from truerate.report.terminal import printable, render

if TYPE_CHECKING:
    from truerate.results.base import Result

_PIPED_WIDTH = 160
_PATIENCE = 1.0
"""Seconds before a progress bar appears."""


def answer(
    job: Callable[[], "Result"], format: str, report: str | None = None, check: bool = False
) -> None:
    result = _attempt(job, report)
    show(result, format)
    if report is not None:
        print(f"Report: {printable(report)}", file=sys.stderr)
    if check and result.alarming:
        raise typer.Exit(1)


def _attempt(job: Callable[[], "Result"], report: str | None) -> "Result":
    try:
        with _progress_bar():
            result = job()
            if report is not None:
                advance("Writing the report", 0.95)
                result.to_html(report)
            return result
    except InputError as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        raise typer.Exit(2) from None


def show(result: "Result", format: str) -> None:
    if format == "json":
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False))
    elif format == "csv":
        from truerate.report.spreadsheet import to_csv

        sys.stdout.write(to_csv(result.to_polars()))
        view = result.view()
        failed = (f"FAILED: {message}" for passed, message in view.checks if not passed)
        for note in (view.headline, *failed, *view.notes):
            print(printable(note), file=sys.stderr)
    else:
        console = Console()
        width = console.width if console.is_terminal else _PIPED_WIDTH
        text = render(result.view(), width)
        text.plain = text.plain.encode(console.encoding, "replace").decode(console.encoding)
        console.print(text, soft_wrap=True)


@contextmanager
def _progress_bar() -> Iterator[None]:
    console = Console(stderr=True)
    if not console.is_terminal:
        yield
        return
    from rich.progress import BarColumn, Progress, SpinnerColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), BarColumn(), TimeElapsedColumn(), "{task.description}")
    bar = Progress(*columns, console=console, transient=True)
    task = bar.add_task("Starting", total=1)
    timer = threading.Timer(_PATIENCE, bar.start)
    timer.start()
    try:
        with watching(lambda stage, done: bar.update(task, description=stage, completed=done)):
            yield
    finally:
        timer.cancel()
        timer.join()
        bar.stop()
