"""The command `share`."""

from typing import Annotated, Literal

from typer import Argument, Option

import truerate as tr
from truerate.cli import flags

_BARE = "Bare counts, in place of files"


def share(
    new: Annotated[
        list[str] | None, Argument(metavar="[NEW]...", help="The rows to count.")
    ] = None,
    labelled: flags.Labelled = None,
    truth: flags.Truth = None,
    prediction: flags.Prediction = None,
    score: flags.Score = None,
    threshold: flags.Threshold = None,
    by: flags.By = None,
    weight: flags.Weight = None,
    positive: flags.Positive = None,
    method: Annotated[
        Literal["auto", "count", "adjusted", "weighted", "calibrated", "em"],
        Option(help="How to correct the count."),
    ] = "auto",
    interval: Annotated[
        Literal["jeffreys", "bootstrap", "lang-reiczigel"], Option(help="The kind of interval.")
    ] = "jeffreys",
    confidence: Annotated[float, Option(help="The level of the intervals.")] = 0.95,
    seed: Annotated[int, Option(help="The seed of the intervals' draws.")] = 0,
    positives: Annotated[
        int | None, Option(help="New rows called positive.", rich_help_panel=_BARE)
    ] = None,
    rows: Annotated[int | None, Option(help="All new rows.", rich_help_panel=_BARE)] = None,
    tp: Annotated[
        int | None, Option(help="Labelled true positives.", rich_help_panel=_BARE)
    ] = None,
    fn: Annotated[
        int | None, Option(help="Labelled false negatives.", rich_help_panel=_BARE)
    ] = None,
    fp: Annotated[
        int | None, Option(help="Labelled false positives.", rich_help_panel=_BARE)
    ] = None,
    tn: Annotated[
        int | None, Option(help="Labelled true negatives.", rich_help_panel=_BARE)
    ] = None,
) -> "tr.Shares":
    """Correct a share that was counted from an imperfect classifier's labels."""
    options = dict(locals())
    named = {name: options.pop(name) for name in ("positives", "rows", "tp", "fn", "fp", "tn")}
    counts = {name: count for name, count in named.items() if count is not None}
    if new is not None and not counts:
        return tr.estimate_share(**options)
    if (
        new is not None
        or labelled is not None
        or len(counts) < len(named)
        or method not in ("auto", "adjusted")
    ):
        raise tr.InputError(
            "give either a file of new rows with its columns, or all six bare counts for the"
            " adjusted count: --positives, --rows, --tp, --fn, --fp and --tn"
        )
    return tr.adjusted_count(**counts, interval=interval, confidence=confidence, seed=seed)
