"""`describe_tree`: a smoothed tree of a table, with a held-out score."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from truerate.arrays import Bools, Floats
from truerate.batches.base import Held
from truerate.data.distinct import distinct
from truerate.data.load import load
from truerate.data.per_row import finite_numbers
from truerate.data.table import Names, unnamed, without_nan
from truerate.errors import InputError, check_positive
from truerate.features.coding import Coding
from truerate.features.summaries import summarise
from truerate.report.page import Bars, Outline, Page
from truerate.report.view import Section, View, counted, number
from truerate.results.base import Result, recorded, row_notes, skipped_notes
from truerate.stats.metrics import placement_losses, whole_area
from truerate.threads import spread
from truerate.trees.binning import plain
from truerate.trees.targets import Classes, Numbers
from truerate.trees.tree import Tree, likeliest

_LEAST_ROWS = 20
"""With fewer rows, the held-out quarter has under five."""
_MOST_CLASSES = 20
"""A numeric target with more distinct values is a quantity, not a set of classes."""
_MOST_LINES = 80
"""The most nodes that the text output shows."""


@dataclass(frozen=True, repr=False)
class TreeSummary(Result):
    """The result of `describe_tree`.

    `score` is the `metric` (AUC, accuracy or R²) on a held-out quarter of the rows, of a tree
    grown on the rest; the tree shown is grown on all `rows`. `nodes` gives each node's depth,
    rule, rows and prediction, parents first. `importances` is each column's share of the
    evidence for the cuts. `skipped` says why each unused column was set aside, and `left_out`
    counts the rows without a target.
    """

    target: str
    rows: int
    leaves: int
    metric: str
    score: float
    nodes: list[dict[str, Any]]
    importances: dict[str, float]
    skipped: dict[str, str]
    left_out: int

    def to_polars(self) -> pl.DataFrame:
        return pl.DataFrame(self.nodes)

    def view(self) -> View:
        outline = self._outline().top(_MOST_LINES)
        rows = [
            ["· " * depth + words, f"{size:,.0f}", value] for depth, words, size, value in outline
        ]
        notes = (
            ["Deeper nodes are in the JSON and CSV output."]
            if len(outline) < len(self.nodes)
            else []
        )
        first, share = next(iter(self.importances.items()), ("", 0.0))
        if self.score > 0.99 and share > 0.9:
            notes.append(f"{first} all but restates {self.target}. If that is a leak, exclude it.")
        leaves = f"{self.leaves:,} {'leaf' if self.leaves == 1 else 'leaves'}"
        return View(
            f"A tree of {leaves} predicts {self.target} with a held-out {self.metric} of"
            f" {number(self.score)}.",
            f"{counted(self.rows, 'row')}; a quarter of them were held out for the score.",
            [Section("", ["rule", "rows", "smoothed prediction"], rows)],
            notes + skipped_notes(self.skipped, "Not used") + row_notes(self.left_out, 0),
        )

    def page(self) -> Page:
        top = dict(list(self.importances.items())[:15])
        charts = (
            [Bars("Share of the evidence", list(top), {"share": list(top.values())})] if top else []
        )
        return Page("Tree", self._outline(), charts)

    def _outline(self) -> Outline:
        return Outline(self.target, [tuple(node.values()) for node in self.nodes])


@recorded
def describe_tree(
    data: Any,
    target: str,
    *,
    exclude: Names = None,
    strength: float = 30.0,
    max_depth: int | None = None,
) -> TreeSummary:
    """Grow a decision tree that predicts the column `target`, and score it on held-out rows.

    Each node is smoothed toward its parent, (sum + strength·parent) / (rows + strength), and the
    tree stops growing by itself unless `max_depth` stops it sooner. A target with more than 20
    different numbers is a regression. Rows without a target are left out and counted. Ids, free
    text and the columns in `exclude` are not used.
    """
    source = load(data)
    table = source.held()
    target = table.resolve(target, "target")
    y = without_nan(unnamed(table.column(target)))
    table, left_out, y = table.filter(y.is_not_null().to_numpy()), y.null_count(), y.drop_nulls()
    barred = {target, *table.resolve_all(exclude, "exclude")}
    others = [name for name in table.names if name not in barred]
    coding = Coding.of(summarise(Held([(table, None)]), others))
    X = table.frame(coding.coders)
    if table.height < _LEAST_ROWS or not X.width or y.n_unique() < 2:
        raise InputError(
            f"a tree needs {_LEAST_ROWS} rows, a target that varies and a column to cut"
        )
    if y.dtype.is_nested() or y.dtype == pl.Object:
        raise InputError(f'target column "{target}" holds {y.dtype.base_type()} values, not labels')
    is_number = y.dtype.is_numeric() and y.n_unique() > _MOST_CLASSES
    if not is_number and y.n_unique() > 100:
        raise InputError(f'target column "{target}" has {y.n_unique():,} classes; the most is 100')
    strength, names = check_positive("strength", strength), X.columns
    columns = spread(lambda column: plain(unnamed(column)), X.get_columns(), X.height * X.width)
    labels = None if is_number else distinct(y.to_frame())
    truth: Any = labels.position if labels else finite_numbers(table, y.alias(target), "target")
    classes = (
        [
            str(label).lower() if y.dtype == pl.Boolean else label
            for label in labels.values.to_series()
        ]
        if labels
        else []
    )

    def grown(rows: Bools) -> Tree:
        weights = np.ones(int(rows.sum()))
        goal = (
            Classes(truth[rows, None], len(classes), weights, strength)
            if labels
            else Numbers(truth[rows], weights, strength)
        )
        return Tree(names, [column.filter(rows) for column in columns], weights, goal, max_depth)

    held = np.random.default_rng(0).permutation(len(truth)) % 4 == 0
    trial, tree = spread(grown, [~held, np.ones(len(held), bool)], X.height * X.width)
    metric, score = _score(truth[held], trial.predict([column.filter(held) for column in columns]))
    shares = sorted(zip(names, tree.importances.tolist(), strict=True), key=lambda pair: -pair[1])
    outline = tree.outline(
        partial(likeliest, classes) if labels else lambda mean: number(float(mean))
    )
    nodes = [
        dict(zip(("depth", "rule", "rows", "prediction"), node, strict=True)) for node in outline
    ]
    importances = {name: share for name, share in shares if share}
    return TreeSummary(
        target,
        len(truth),
        tree.leaves,
        metric,
        score,
        nodes,
        importances,
        coding.skipped,
        left_out,
    )


def _score(truth: Any, predicted: Floats) -> tuple[str, float]:
    if predicted.ndim == 1:
        return "R²", 1 - float(((truth - predicted) ** 2).mean() / (truth.var() or np.nan))
    if predicted.shape[1] > 2 or truth.min() == truth.max():
        return "accuracy", float((predicted.round(12).argmax(axis=1) == truth).mean())
    chances, rank = np.unique(predicted[:, 1], return_inverse=True)
    cells = np.bincount(2 * rank + truth, minlength=2 * len(chances)).astype(np.float64)
    return "AUC", whole_area(cells, placement_losses(cells))
