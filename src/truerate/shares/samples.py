"""The new and the labelled table as arrays, with one set of classes and one set of groups."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from truerate.arrays import Bools, Floats, Ints
from truerate.errors import InputError, listing
from truerate.files.load import load
from truerate.tables.grouping import group_together
from truerate.tables.labels import Labels, name_the_positive, read_labels
from truerate.tables.outcomes import label_column, numbers
from truerate.tables.predictions import check_output
from truerate.tables.scores import by_class, labels_from, read_scores
from truerate.tables.table import Names, Table

MAX_GROUPS, MAX_CLASSES = 10_000, 50


@dataclass(frozen=True)
class Sample:
    group: Ints
    predicted: Ints
    truth: Ints | None
    """−1 where it is not known."""
    scores: Floats | None
    """Shape (score columns, rows)."""
    weights: Floats | None = None

    def __len__(self) -> int:
        return len(self.predicted)

    def only(self, keep: Bools) -> "Sample":
        if keep.all():
            return self
        fields = vars(self).items()
        return replace(self, **{name: own[..., keep] for name, own in fields if own is not None})


@dataclass(frozen=True)
class Samples:
    new: Sample
    labelled: Sample | None
    labels: Labels
    keys: pl.DataFrame
    """The groups of both tables. A labelled table without the `by` columns is one more, unnamed."""
    left_out: dict[str, int]

    @property
    def groups(self) -> int:
        return max(self.keys.height, 1) + 1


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
) -> Samples:
    check_output(prediction, score, threshold)
    if labelled is not None and truth is None:
        raise InputError("name the labelled table's true labels with truth")
    if labelled is None and weight is not None:
        raise InputError("weight is a column of the labelled table, and none was given")
    tables = {"new": load(new, "new")}
    if labelled is not None:
        tables = {"labelled": load(labelled, "labelled"), **tables}

    columns: dict[tuple[str, str], pl.Series] = {}
    for role, given in (("truth", truth), ("prediction", prediction)):
        for name, table in tables.items():
            optional = (name, role) == ("new", "truth") and labelled is not None
            if given is not None and not (optional and table.find(given) is None):
                columns[name, role] = label_column(table, given, f"{role}, in the {name} table")[0]
    named = [(f"the {name} table's {role}", series) for (name, role), series in columns.items()]
    labels = read_labels(named, positive)
    _check_classes(labels)
    codes = dict(zip(columns, labels.codes, strict=True))
    scores: dict[str, Floats] = {}
    if score is not None:
        for name, table in tables.items():
            scores[name] = by_class(
                read_scores(table, score, f"score, in the {name} table"), labels
            )
    if prediction is None:
        # One rule for both tables, though only one of them may show what kind of scores these are.
        predicted = labels_from(np.hstack(list(scores.values())), threshold)
        for name, table in tables.items():
            codes[name, "prediction"], predicted = np.split(predicted, [table.height])

    keys, groups = group_together(tables, tables["new"].resolve_all(by, "by"))
    if keys.height > MAX_GROUPS:
        raise InputError(f"by makes {keys.height:,} groups; shares take at most {MAX_GROUPS:,}")
    samples, left_out = {}, {"labelled": 0}
    for name, table in tables.items():
        sample = Sample(
            groups[name], codes[name, "prediction"], codes.get((name, "truth")), scores.get(name)
        )
        keep = sample.predicted >= 0
        if sample.scores is not None:
            keep &= ~np.isnan(sample.scores).any(axis=0)
        if name == "labelled":
            sample = replace(
                sample, weights=None if weight is None else read_weights(table, weight)
            )
            keep &= codes[name, "truth"] >= 0
            keep &= True if sample.weights is None else sample.weights > 0
        samples[name] = sample.only(keep)
        left_out[name] = table.height - len(samples[name])
        if not len(samples[name]):
            raise InputError(f"no row of the {name} table has all the values that are needed")
    if (known := samples.get("labelled")) is not None:
        _check_labelled(known, labels)
    return Samples(samples["new"], known, labels, keys, left_out)


def _check_classes(labels: Labels) -> None:
    if len(labels.classes) < 2:
        raise InputError(f"every label is {labels.classes[0]!r}; shares need two classes or more")
    if len(labels.classes) > MAX_CLASSES:
        raise InputError(
            f"there are {len(labels.classes)} classes; shares take at most {MAX_CLASSES}"
        )
    if len(labels.classes) == 2 and labels.positive is None:
        raise name_the_positive(labels)


def _check_labelled(labelled: Sample, labels: Labels) -> None:
    assert labelled.truth is not None
    seen = np.bincount(labelled.truth, minlength=len(labels.classes))
    if absent := [own for own, rows in zip(labels.classes, seen, strict=True) if not rows]:
        raise InputError(
            f"no labelled row has the true class {listing(absent)}, so it is not known how the"
            " classifier treats that class; label some rows of every class"
        )


def read_weights(table: Table, weight: str) -> Floats:
    name = table.resolve(weight, "weight")
    weights = numbers(table.column(name), "weight")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(f'weight column "{name}" must hold a number of 0 or more in every row')
    return weights / (weights.mean() or 1)
