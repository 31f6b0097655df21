"""A fitted model in terms of the user's columns, so that it applies to new rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from truerate.arrays import Floats
from truerate.data import sql
from truerate.data.load import load
from truerate.data.table import Table
from truerate.effects.model import Model
from truerate.features.feature import Feature
from truerate.measures.response import Response
from truerate.search.segment import rule_phrase
from truerate.stats.links import Identity, Link


@dataclass(frozen=True)
class Predictor:
    link: Link
    value: Callable[[Floats], Floats]
    """From the link's mean to the measure's value."""
    intercept: float
    terms: list[tuple[str, Floats]]
    """For each term: SQL that gives a row's level, and each level's effect."""

    @classmethod
    def of(cls, model: Model, features: Sequence[Feature], response: Response) -> "Predictor":
        terms = []
        for term in model.terms:
            if term.bounds is None:
                level = f"CASE WHEN {rule_phrase(features, term.rule).sql} THEN 1 ELSE 0 END"
            else:
                feature, last = features[term.feature], len(term.bounds) - 1
                # Open ranges also place a value that lies between, or beyond, those that were seen.
                uppers = (
                    feature.phrase(((low, feature.size),)).sql
                    for low, _ in pairwise(term.bounds.tolist())
                )
                cases = [f"WHEN {upper} THEN {at}" for at, upper in enumerate(uppers) if at][::-1]
                missing = f"WHEN {feature.subject.sql} IS NULL THEN {last}"
                level = f"CASE {' '.join([missing, *cases])} ELSE 0 END"
            terms.append((level, model.effects(term)))
        return cls(model.link, response.value, float(model.coefficients[0]), terms)

    @classmethod
    def constant(cls, value: float) -> "Predictor":
        return cls(Identity(), np.asarray, value, [])

    def predict(self, data: Any) -> Floats:
        source = load(data)
        columns = [
            name for level, _ in self.terms for name in sql.columns_of(source, level, "segment")[0]
        ]

        def values(table: Table) -> list[Floats]:
            eta = np.full(table.height, self.intercept)
            for level, effects in self.terms:
                eta += effects.take(sql.evaluate(table, level, "segment").to_numpy())
            return [self.value(self.link.mean(eta))]

        return np.concatenate(source.select(columns).batches(columns).sum(values))
