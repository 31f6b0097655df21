"""Flags that several commands share. Each has the name of its keyword argument."""

from contextlib import suppress
from typing import Annotated, Any, Literal

from typer import Argument, Option

Files = Annotated[
    list[str], Argument(metavar="FILE...", help="Tables or logs, a glob, or - for standard input.")
]
Format = Annotated[Literal["table", "json", "csv"], Option(help="How to print the result.")]
Report = Annotated[str | None, Option(metavar="FILE.html", help="Also write an offline report.")]
Rows = Annotated[
    str | None,
    Option(metavar="FILE", help="Also write the segments' rows, to a .csv or .parquet file."),
]

Failure = Annotated[
    str | None, Option(help='A yes/no column, or a SQL condition such as "status >= 500".')
]
Count = Annotated[
    str | None, Option(help="For rows that are totals: the column of cases. --failure counts too.")
]
Exposure = Annotated[
    str | None, Option(help="A number such as metres or years: rates are failures per unit of it.")
]
Expected = Annotated[
    str | None, Option(help="Each row's expected chance, count or value, such as a forecast.")
]
AdjustFor = Annotated[
    str | None, Option(help="Columns to fit that expectation from, comma-separated: age,urgency.")
]
Mean = Annotated[
    str | None, Option(help="In place of --failure: a number, to see where it is high.")
]
Mix = Annotated[
    str | None, Option(help="In place of --failure: columns, to see where their mix differs.")
]
Unit = Annotated[
    str | None, Option(help="The column of independent units, if rows are alike within one.")
]
Where = Annotated[str | None, Option(help="Analyse only the rows that meet this SQL condition.")]
By = Annotated[str | None, Option(help="The columns that define the groups, comma-separated.")]
Strength = Annotated[str, Option(help='The weight of the prior in rows, or "auto".')]
Baseline = Annotated[
    float | None, Option(help="The prior, such as a target of 0.02. By default, the overall value.")
]

Labelled = Annotated[
    list[str] | None,
    Option(help="A file with the classifier's output beside the truth. Repeatable."),
]
Truth = Annotated[str | None, Option(help="The column of true values.")]
Prediction = Annotated[str | None, Option(help="The column of predictions, or a SQL condition.")]
Score = Annotated[
    str | None, Option(help="The column of scores, or one for each class, comma-separated.")
]
Against = Annotated[
    str | None,
    Option(help="An older model's predictions or, without --prediction, its scores, to compare."),
]
Threshold = Annotated[
    float | None, Option(help="Without --prediction: the score from which a row is positive.")
]
Weight = Annotated[
    str | None, Option(help="The labelled file's column of how many rows each stands for.")
]
Positive = Annotated[str | None, Option(help="The positive class, where that is not obvious.")]

Columns = Annotated[str | None, Option(help="Search only these columns, comma-separated.")]
Exclude = Annotated[str | None, Option(help="Do not search these columns, comma-separated.")]
Depth = Annotated[int, Option(help="The most conditions in a segment.")]
Top = Annotated[int, Option(help="The most segments to list.")]
Alpha = Annotated[float, Option(help="The most that the chance of any false find may be.")]
Sort = Annotated[Literal["smoothed", "excess"], Option(help="What to rank segments by.")]
Lowest = Annotated[bool, Option("--lowest", help="Find the best segments, not the worst.")]
Distinct = Annotated[
    bool, Option(help="--no-distinct lists the plain top candidates, untested and with repeats.")
]


_LISTS = (
    "adjust_for",
    "by",
    "categorical",
    "columns",
    "exclude",
    "metrics",
    "mix",
    "score",
    "unit",
)


def keywords(given: dict[str, Any]) -> dict[str, Any]:
    """A command's flags as the keyword arguments of the function that it calls."""
    return {name: _value(name, value) for name, value in given.items()}


def _value(name: str, given: Any) -> Any:
    if name in _LISTS and given is not None:
        return [
            value.strip() if name == "metrics" else value
            for value in given.split(",")
            if value.strip()
        ]
    if name.endswith("strength"):
        # The library says what is wrong with anything that is no number.
        with suppress(ValueError):
            return float(given)
    return given
