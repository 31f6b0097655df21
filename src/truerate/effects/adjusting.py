"""A model of the columns that a comparison adjusts for. It has a term for each, untested.

Groups that are to be compared get a term too, so that a bad group's failures are not put down to
the kind of case that it gets. That term is left out of the expectation.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from truerate.arrays import Floats
from truerate.batches.base import Batches
from truerate.counting.source import Source
from truerate.effects.cells import Cells, count_cells
from truerate.effects.model import Model, fit, flat_model
from truerate.effects.terms import Term, curve_terms
from truerate.errors import InputError
from truerate.features.feature import Feature
from truerate.measures.response import Response
from truerate.stats.links import Identity

MAX_LEVELS = 2000
"""The most categories of all the adjusting columns together, and the most groups with a term."""
LEAST_OVERLAP = 0.05
"""Below this overlap, a group cannot be told apart from the adjusting columns."""
_EVENTS_PER_PIECE, _MOST_PIECES = 25, 8
_GROUP_SCALE = 0.3
"""Under a link's ridge, it gives the groups' effects a prior with a standard deviation near 1."""
_MOST_STEPS = 30


class Adjustment(NamedTuple):
    model: Model
    """Without the groups' term. Its expectations add up to the observed total."""
    overlap: Floats | None
    """For each group, the share of the variance of "is in it" that the columns leave
    unexplained."""


def fit_adjustment(
    source: Source, features: Sequence[Feature], response: Response, groups: int
) -> Adjustment:
    """If there are several `groups`, each row's is coded after the features."""
    totals, trials = _plain(count_cells(source, response, []), response).sum(
        lambda cells: np.sum(cells.outcomes[:2], axis=1)
    )
    events = min(totals, trials - totals) if response.is_count else trials / 4
    terms = [_term(at, feature, events) for at, feature in enumerate(features)]
    if (levels := sum(term.basis.shape[1] for term in terms)) > MAX_LEVELS:
        raise _too_many(levels)
    each = [_categories(len(features), groups)] if 1 < groups <= MAX_LEVELS else []
    cells = _plain(count_cells(source, response, [*terms, *each]), response)
    overlap = None
    if each:
        overlap, contrasts = _told_apart(terms, each[0], cells)
        each = [replace(each[0], basis=_GROUP_SCALE * contrasts)]
    flat = flat_model(response.links[0], totals / trials)
    # For a number, the scale only decides when the fit counts as converged.
    model = fit(flat.with_terms([*terms, *each]), cells, 1.0 if response.is_count else 1e-30)
    return Adjustment(_levelled(model.with_terms(terms), cells, totals), overlap)


def _too_many(levels: int) -> InputError:
    return InputError(
        f"adjust_for has {levels:,} categories, and the limit is {MAX_LEVELS:,};"
        " merge the rare ones, or give each row's expectation as expected"
    )


def _plain(cells: Batches[Cells], response: Response) -> Batches[Cells]:
    """With counts unweighted and numbers uncapped, as the comparison adds them up."""

    def plain(part: Cells) -> Cells:
        found = part.outcomes
        trials = found.sizes * response.trials_per_size
        return replace(part, outcomes=found._replace(totals=found.plain_totals, trials=trials))

    return cells.map(plain)


def _categories(index: int, levels: int) -> Term:
    if levels > MAX_LEVELS:
        raise _too_many(levels)
    return Term(("levels", index), None, np.eye(levels), 0, feature=index, bounds=np.arange(levels))


def _term(index: int, feature: Feature, events: float) -> Term:
    """A curve for a number: a straight line, and as many pieces as the events can carry."""
    curves = [] if feature.listable else curve_terms(index, feature, 1)
    if not curves:
        return _categories(index, feature.size + feature.has_missing)
    most = np.clip(events / _EVENTS_PER_PIECE, 2, _MOST_PIECES)
    bent = max((curve for curve in curves if curve.freedom <= most), key=lambda c: c.freedom)
    return replace(bent, basis=np.column_stack([curves[0].basis, bent.basis]))


def _told_apart(terms: list[Term], group: Term, cells: Batches[Cells]) -> tuple[Floats, Floats]:
    """Each group's overlap, and a basis of the contrasts between groups that the terms leave
    open."""
    gram = fit(flat_model(Identity(), 0).with_terms([*terms, group]), cells).information
    assert gram is not None
    groups = len(group.basis)
    sizes, cross = gram.diagonal()[-groups:].clip(1e-200), gram[:-groups, -groups:]
    left = np.diag(sizes) - cross.T @ np.linalg.solve(gram[:-groups, :-groups], cross)
    overlap = left.diagonal() / (sizes * (1 - sizes / sizes.sum())).clip(1e-200)
    shares, contrasts = np.linalg.eigh(left / np.sqrt(sizes) / np.sqrt(sizes)[:, None])
    open_ones = contrasts[:, shares > LEAST_OVERLAP / 2] / np.sqrt(sizes.clip(1))[:, None]
    return overlap.clip(0, 1), np.linalg.qr(open_ones)[0]


def _levelled(model: Model, cells: Batches[Cells], observed: float) -> Model:
    """With the intercept at which the expectations add up to `observed`, by Newton's method."""
    for _ in range(_MOST_STEPS):

        def total_and_slope(part: Cells, model: Model = model) -> Floats:
            means = model.link.mean(model.in_cells(part))
            return np.asarray(
                (np.array([means, model.link.slope(means)]) * part.outcomes.trials).sum(1)
            )

        total, slope = cells.sum(total_and_slope)
        step = (observed - total) / slope
        step = step if isinstance(model.link, Identity) else np.clip(step, -1, 1)
        model = replace(
            model, coefficients=np.r_[model.coefficients[0] + step, model.coefficients[1:]]
        )
        if abs(step) < 1e-7 or isinstance(model.link, Identity):
            break
    return model
