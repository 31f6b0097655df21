"""Makes a command of a function that gives a result, by adding what every command has."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

import truerate as tr
from truerate.cli import flags
from truerate.cli.output import answer

if TYPE_CHECKING:
    from truerate.results.base import Result

_TABLES = ("data", "new", "labelled", "reference", "current")


def _reading(kind: Any, help: str) -> Any:
    return Annotated[kind | None, Option(help=help, rich_help_panel="Reading files")]


_READING = {
    "sheet": _reading(str, "A workbook's sheet, by name or number."),
    "pattern": _reading(
        str, "For a text log: a regular expression whose named groups are the columns."
    ),
    "categorical": _reading(str, "Columns of numbers that are codes, comma-separated."),
    "dates": _reading(
        Literal["day-first", "month-first", "year-first"], "The order in dates such as 02/01/25."
    ),
    "decimal": _reading(
        Literal["point", "comma"], "The decimal mark, if the file does not show it."
    ),
    "totals": _reading(
        Literal["drop", "keep"], "What to do with rows that look like totals or subtotals."
    ),
    "separator": _reading(str, "The character between values, or 'tab'."),
    "quote": _reading(str, "The character around values, or 'none'. By default, the double quote."),
    "header_row": _reading(int, "The line or row, from 1, that holds the column names."),
    "encoding": _reading(str, "The text's encoding, such as cp1252."),
}


def command(job: Callable[..., "Result"], check: str | None = None) -> Callable[..., None]:
    """The job is given tables in place of paths, and lists in place of comma-separated names.

    `check` says when --check fails, if the command has that flag.
    """

    @wraps(job)
    def run(format: str, report: str | None, check: bool = False, **given: Any) -> None:
        given = flags.keywords(given)
        reading = {name: given.pop(name) for name in _READING}
        answer(lambda: job(**given | _tables(given, reading)), format, report, check)

    added: dict[str, tuple[Any, Any]] = {
        "format": (flags.Format, "table"),
        "report": (flags.Report, None),
    }
    if check:
        added["check"] = (
            Annotated[bool, Option("--check", help=f"Exit with status 1 if {check}.")],
            False,
        )
    added |= {name: (annotation, None) for name, annotation in _READING.items()}
    parameters = list(inspect.signature(job).parameters.values())
    parameters += [
        inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
        )
        for name, (annotation, default) in added.items()
    ]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _tables(given: dict[str, Any], reading: dict[str, Any]) -> dict[str, Any]:
    return {name: tr.scan(given[name], **reading) for name in _TABLES if given.get(name)}
