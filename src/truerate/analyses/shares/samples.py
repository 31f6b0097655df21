"""Reads the new and the labelled table into batches of arrays, with shared classes and groups.

The new table has the rows to count. The labelled one has both the classifier's output and the
truth. Rows that lack a needed value are left out and counted.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from truerate.analyses.shares.overlap import MAX_MATCHED, Overlap, Source, find_overlap
from truerate.analyses.shares.sample import Sample
from truerate.arrays import Bools, Floats
from truerate.batches.base import Batches
from truerate.data.load import load
from truerate.data.per_row import numbers, per_row
from truerate.data.table import Names, Table
from truerate.errors import InputError, listing
from truerate.features.grouping import Grouping, group_together
from truerate.outcomes.labels import LabelColumn, Labels, Spelled, name_the_positive, read_labels
from truerate.outcomes.predictions import check_output
from truerate.outcomes.scores import (
    Extent,
    by_class,
    choose_threshold,
    labels_from,
    read_scores,
    score_extents,
)

# Each group holds thousands of draws of each class's share, so these bound time and memory.
MAX_GROUPS, MAX_CLASSES = 10_000, 50


@dataclass(frozen=True)
class Samples:
    """Both tables, ready to be tallied."""

    new: Batches[Sample]
    labelled: Batches[Sample] | None
    has_truth: bool
    """Whether the new table has a column of true labels."""
    scores: Extent | None
    """The range of the scores; None without scores."""
    labels: Labels
    keys: pl.DataFrame
    """The groups of both tables. A labelled table without the `by` columns is one more, unnamed."""
    left_out: dict[str, int]
    """The number of incomplete rows in each table."""
    overlap: Overlap | None
    """The id by which new rows got their truth from the labelled table, if any did."""

    @property
    def groups(self) -> int:
        return max(self.keys.height, 1) + 1


class _TableSummary(NamedTuple):
    """What a first pass finds: the rows, the labels' spellings, score ranges and total weight."""

    rows: int
    labels: dict[str, Spelled]
    scores: dict[str, Extent]
    weight: float


@dataclass(frozen=True)
class _Columns:
    """The columns to read from one of the two tables."""

    labels: dict[str, LabelColumn]
    scores: list[str]
    weight: str | None
    by: list[str] | None

    @property
    def names(self) -> list[str]:
        labels = (name for column in self.labels.values() for name in column.given.columns)
        return [*labels, *self.scores, *([self.weight] if self.weight else ()), *(self.by or ())]

    def summarise(self, table: Table) -> _TableSummary:
        labels = {role: column.found(table)[0] for role, column in self.labels.items()}
        weight = read_weights(table, self.weight).sum() if self.weight else 0.0
        return _TableSummary(table.height, labels, score_extents(table, self.scores), weight)


def read_samples(
    new: Any,
    labelled: Any,
    truth: str | None,
    prediction: str | None,
    score: Names,
    threshold: float | None,
    by: Names,
    weight: str | None,
    positive: Any,
    match: bool,
) -> Samples:
    """Checks and reads both tables. The arguments are those of `estimate_share`.

    With `match`, new rows that are also in the labelled table get their truth from it.
    """
    check_output(prediction, score, threshold)
    if labelled is not None and truth is None:
        raise InputError("name the labelled table's true labels with truth")
    if labelled is None and weight is not None:
        raise InputError("weight is a column of the labelled table, and none was given")
    given = {"truth": truth, "prediction": prediction}
    tables = {"new": load(new, "new", given.values())}
    if labelled is not None:
        tables = {"labelled": load(labelled, "labelled", given.values()), **tables}
    by_columns = tables["new"].resolve_all(by, "by")

    columns, batches, summaries = {}, {}, {}
    for name, data in tables.items():
        optional = name == "new" and labelled is not None and data.find(truth) is None
        columns[name] = wanted = _Columns(
            {
                role: LabelColumn(
                    f"the {name} table's {role}",
                    per_row(data, column, f"{role}, in the {name} table"),
                )
                for role, column in given.items()
                if column is not None and not (optional and role == "truth")
            },
            data.resolve_all(score, f"score, in the {name} table"),
            data.resolve(weight, "weight") if name == "labelled" and weight is not None else None,
            data.spelling(by_columns),
        )
        batches[name] = data.select(wanted.names).batches(wanted.names)
        summaries[name] = batches[name].sum(wanted.summarise)
    spelled = [
        (columns[name].labels[role].role, summary.labels[role])
        for role in given
        for name, summary in summaries.items()
        if role in summary.labels
    ]
    if not spelled:
        raise InputError("name the column of true labels with truth")
    labels = read_labels(spelled, positive)
    _check_classes(labels)
    extent, cut = None, 0.0
    if score is not None:
        columns = {
            n: replace(wanted, scores=by_class(wanted.scores, labels))
            for n, wanted in columns.items()
        }
        # One rule for both tables, though only one of them may show what kind of scores these are.
        extent = sum(
            (summaries[n].scores[c] for n, wanted in columns.items() for c in wanted.scores),
            Extent(),
        )
        if prediction is None:
            cut = choose_threshold(len(columns["new"].scores), extent, threshold)

    groupings = group_together(
        {n: (batches[n], wanted.by) for n, wanted in columns.items()}, by_columns
    )
    if (keys := groupings["new"].keys).height > MAX_GROUPS:
        raise InputError(f"by makes {keys.height:,} groups; shares take at most {MAX_GROUPS:,}")
    sources = {}
    for name, found in summaries.items():
        read = partial(
            _rows,
            columns[name],
            labels,
            cut,
            groupings[name],
            name == "labelled",
            found.weight / found.rows,
        )
        sources[name] = Source(tables[name], columns[name].names, read)
    overlap = None
    if match and labelled is not None and summaries["labelled"].rows <= MAX_MATCHED:
        overlap = find_overlap(sources["new"], sources["labelled"], bool(columns["labelled"].by))
    if overlap:
        names = [*columns["new"].names, overlap.column]
        batches["new"] = tables["new"].select(names).batches(names)
    samples, left_out = {}, {"labelled": 0}
    for name, found in summaries.items():
        complete = partial(_complete, sources[name].read, overlap if name == "new" else None)
        samples[name] = batches[name].map(complete).kept()
        if not (rows := samples[name].total(len)):
            raise InputError(f"no row of the {name} table has all the values that are needed")
        left_out[name] = found.rows - rows
    if (known := samples.get("labelled")) is not None:
        _check_labelled(known, labels)
    has_truth = "truth" in columns["new"].labels or overlap is not None
    return Samples(samples["new"], known, has_truth, extent, labels, keys, left_out, overlap)


def _complete(
    read: Callable[[Table], tuple[Sample, Bools]], overlap: Overlap | None, table: Table
) -> Sample | None:
    """The batch's rows that have every needed value; None if there are none."""
    rows, keep = read(table)
    if overlap:
        rows = replace(rows, truth=overlap.truth(table, rows))
    return rows.only(keep) if keep.any() else None


def _rows(
    columns: _Columns,
    labels: Labels,
    threshold: float,
    grouping: Grouping,
    needs_truth: bool,
    mean_weight: float,
    table: Table,
) -> tuple[Sample, Bools]:
    """The batch's rows, and which of them have every needed value."""
    codes = {role: labels.codes(column, table) for role, column in columns.labels.items()}
    scores = read_scores(table, columns.scores) if columns.scores else None
    if "prediction" not in codes and scores is not None:
        codes["prediction"] = labels_from(scores, threshold)
    weights = read_weights(table, columns.weight) / (mean_weight or 1) if columns.weight else None
    keep = codes["prediction"] >= 0
    if scores is not None:
        keep &= ~np.isnan(scores).any(axis=0)
    if needs_truth:
        keep &= codes["truth"] >= 0
    if weights is not None:
        keep &= weights > 0
    group = grouping.place(table).astype(np.int32)
    return Sample(group, codes["prediction"], codes.get("truth"), scores, weights), keep


def _check_classes(labels: Labels) -> None:
    if len(labels.classes) < 2:
        raise InputError(f"every label is {labels.classes[0]!r}; shares need two classes or more")
    if len(labels.classes) > MAX_CLASSES:
        raise InputError(
            f"there are {len(labels.classes)} classes; shares take at most {MAX_CLASSES}"
        )
    if len(labels.classes) == 2 and labels.positive is None:
        raise name_the_positive(labels)


def _check_labelled(labelled: Batches[Sample], labels: Labels) -> None:
    seen = labelled.sum(lambda batch: np.bincount(batch.true, minlength=len(labels.classes)))
    if absent := [label for label, rows in zip(labels.classes, seen, strict=True) if not rows]:
        raise InputError(
            f"no labelled row has the true class {listing(absent)}, so it is not known how the"
            " classifier treats that class; label some rows of every class"
        )


def read_weights(table: Table, name: str) -> Floats:
    """The column as finite numbers of 0 or more. A missing weight is an error."""
    weights = numbers(table.column(name), "weight")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(f'weight column "{name}" must hold a number of 0 or more in every row')
    return weights
