"""A generalised linear model of some terms, fitted by Fisher scoring on additive sums."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from truerate.arrays import Floats, Ints
from truerate.batches.base import Batches
from truerate.compiled import kernel
from truerate.counting.batch import Batch
from truerate.counting.tables import offsets
from truerate.effects.cells import Cells
from truerate.effects.terms import Term
from truerate.stats.links import Link

_MOST_STEPS = 30
_CONVERGED = 0.01
"""The gain in log-likelihood that a further step may promise."""


@dataclass(frozen=True, eq=False)
class Model:
    link: Link
    terms: tuple[Term, ...]
    coefficients: Floats
    """The intercept, and then each term's."""
    log_likelihood: float = -np.inf
    information: Floats | None = None
    """The inverse of the coefficients' covariance."""

    @cached_property
    def _starts(self) -> Ints:
        return offsets([1, *(term.basis.shape[1] for term in self.terms)])

    def _part(self, term: Term) -> slice:
        at = self.terms.index(term) + 1
        return slice(self._starts[at], self._starts[at + 1])

    def effects(self, term: Term) -> Floats:
        """Of each of its levels."""
        return term.basis @ self.coefficients[self._part(term)]

    def predictor(self, levels: Callable[[Term], Ints], size: int) -> Floats:
        """η for rows or cells that have these levels."""
        eta = np.full(size, self.coefficients[0])
        for term in self.terms:
            eta += self.effects(term).take(levels(term))
        return eta

    def in_cells(self, cells: Cells) -> Floats:
        return self.predictor(lambda term: cells.levels[term.key], len(cells))

    def means(self, batch: Batch) -> Floats:
        return self.link.mean(self.predictor(lambda term: term.levels(batch), batch.size))

    def wald(self, term: Term) -> float:
        """About the log-likelihood that would be lost without the term."""
        assert self.information is not None
        part = self._part(term)
        covariance = np.linalg.inv(self.information)[part, part]
        return (
            float(self.coefficients[part] @ np.linalg.solve(covariance, self.coefficients[part]))
            / 2
        )

    def with_terms(self, terms: Sequence[Term]) -> "Model":
        """A start for the fit of other terms: those that stay keep their coefficients."""
        parts = [
            self.coefficients[self._part(term)]
            if term in self.terms
            else np.zeros(term.basis.shape[1])
            for term in terms
        ]
        return Model(self.link, tuple(terms), np.concatenate([self.coefficients[:1], *parts]))


def flat_model(link: Link, overall: float) -> Model:
    return Model(link, (), np.array([link.of(overall)]))


def fit(start: Model, cells: Batches[Cells], variance: float = 1.0, plain: bool = False) -> Model:
    """Maximise the likelihood, whose scale is that of trials of this `variance`.

    With `plain`, it is that of the uncapped numbers. Each step is one pass over the cells.
    """
    sizes = [1, *(len(term.basis) for term in start.terms)]
    basis, level_starts = np.zeros((sum(sizes), len(start.coefficients))), offsets(sizes)
    basis[0, 0] = 1
    for term, first in zip(start.terms, level_starts[1:], strict=False):
        basis[first : first + len(term.basis), start._part(term)] = term.basis
    ridge = np.full(len(start.coefficients), start.link.ridge)
    ridge[0] = 0

    def measured(coefficients: Floats) -> tuple[Model, Floats]:
        model = replace(start, coefficients=coefficients)
        height, score, weights = cells.sum(partial(_scoring_sums, model, level_starts, plain))
        information = basis.T @ (weights + np.triu(weights, 1).T) @ basis / variance + np.diag(
            ridge
        )
        information[np.diag_indices(len(ridge))] += 1e-9 * information.diagonal() + 1e-200
        height = height / variance - float(ridge @ coefficients**2) / 2
        gradient = score @ basis / variance - ridge * coefficients
        return replace(model, log_likelihood=height, information=information), gradient

    model, gradient = measured(start.coefficients)
    for _ in range(_MOST_STEPS):
        assert model.information is not None
        step = np.linalg.solve(model.information, gradient)
        promised = float(step @ gradient) / 2
        if promised < _CONVERGED:
            return replace(model, coefficients=model.coefficients + step)
        while (tried := measured(model.coefficients + step))[
            0
        ].log_likelihood <= model.log_likelihood:
            step, promised = step / 4, promised / 4
            if not promised >= _CONVERGED:
                return model
        model, gradient = tried
    return model


def _scoring_sums(
    model: Model, starts: Ints, plain: bool, cells: Cells
) -> tuple[float, Floats, Floats]:
    """The log-likelihood, its gradient by level, and the upper half of the levels' information."""
    link, (totals, trials) = model.link, cells.outcomes[2:4] if plain else cells.outcomes[:2]
    mean = link.mean(model.in_cells(cells))
    slope = link.slope(mean)
    per_variance = slope / link.variance(mean)
    levels = np.zeros((len(cells), len(model.terms) + 1), np.uint32)
    for at, term in enumerate(model.terms, 1):
        np.add(cells.levels[term.key], np.uint32(starts[at]), out=levels[:, at], casting="unsafe")
    score, weights = np.zeros(starts[-1]), np.zeros((starts[-1], starts[-1]))
    _add_by_level(
        levels,
        (totals - trials * mean) * per_variance,
        trials * slope * per_variance,
        score,
        weights,
    )
    return link.log_likelihood(totals, trials, mean), score, weights


@kernel
def _add_by_level(
    levels: Ints, scores: Floats, weights: Floats, by_level: Floats, by_pair: Floats
) -> None:
    """`levels` has shape (cells, terms), and rises along each row."""
    for cell in range(len(levels)):
        for first in range(levels.shape[1]):
            by_level[levels[cell, first]] += scores[cell]
            line = by_pair[levels[cell, first]]
            for second in range(first, levels.shape[1]):
                line[levels[cell, second]] += weights[cell]
