"""Runs a job and prints it: results to standard output, progress and notes to standard error."""

import io
import json
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rich.console import Console

from truerate.cli.status import exit_status
from truerate.notes import printable
from truerate.progress import advance, watching
from truerate.report.terminal import render

if TYPE_CHECKING:
    from truerate import Segments
    from truerate.results.base import Result

_PIPED_WIDTH = 160
_PATIENCE = 1.0
"""Seconds before a progress bar appears."""


def answer(
    job: Callable[[], "Result"], format: str, report: str | None = None, check: bool = False
) -> None:
    with exit_status(), _progress_bar():
        result = job()
        if report is not None:
            advance("Writing the report", 0.95)
            result.to_html(report)
    with exit_status(found=check and result.alarming):
        show(result, format)
        if report is not None:
            print(f"Report: {printable(report)}", file=sys.stderr)


def search_with_rows(
    search: Callable[..., "Segments"], rows: str | None, **given: Any
) -> "Segments":
    """Runs a search, and writes its segments' rows if `rows` names a file."""
    if rows is None:
        return search(**given)
    from truerate.report.rows import rows_target
    from truerate.report.view import counted

    rows_target(rows)  # A bad name is refused before the search takes its time.
    result = search(**given)
    advance("Writing the rows", 0.9)
    written = result.write_rows(given["data"], rows, where=given["where"])
    print(f"Rows: {printable(rows)} ({counted(written, 'row')})", file=sys.stderr)
    return result


def escape_unencodable() -> None:
    """Has standard output spell out what its encoding lacks, as standard error does."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def show(result: "Result", format: str) -> None:
    if format == "json":
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False))
    elif format == "csv":
        from truerate.report.spreadsheet import to_csv

        if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
            # A file or a program gets every value whole, whatever the console's encoding.
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        print(to_csv(result.to_polars()), end="")
        view = result.view()
        failed = (f"FAILED: {message}" for passed, message in view.checks if not passed)
        for note in (view.headline, *failed, *view.notes):
            print(printable(note), file=sys.stderr)
    else:
        console = Console()
        width = console.width if console.is_terminal else _PIPED_WIDTH
        console.print(render(result.view(), width), soft_wrap=True)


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
