"""Flags that several commands share. Each has the name of its keyword argument."""

from typing import Annotated, Any, Literal

from typer import Argument, Option

Files = Annotated[list[str], Argument(metavar="FILE...", help="CSV or Parquet files, or a glob.")]
Format = Annotated[Literal["table", "json", "csv"], Option(help="How to print the result.")]
Check = Annotated[bool, Option("--check", help="Exit with status 1 if something is found.")]

Failure = Annotated[
    str | None, Option(help='A yes/no column, or a SQL condition such as "status >= 500".')
]
Count = Annotated[
    str | None, Option(help="For rows that are totals: the column of cases. --failure counts too.")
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


def names(text: str | None) -> list[str] | None:
    return None if text is None else [name for name in text.split(",") if name.strip()]


def strength(text: str) -> Any:
    """A number if it reads as one. The library says what is wrong with anything else."""
    try:
        return float(text)
    except ValueError:
        return text
