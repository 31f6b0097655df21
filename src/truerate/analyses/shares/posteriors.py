"""`adjust_posteriors`: a classifier's probabilities, corrected for a change of class priors."""

from typing import Any

import numpy as np

from truerate.arrays import Floats
from truerate.errors import InputError, first_line
from truerate.stats.mixture import mixture_shares

_SUM_TOLERANCE = 0.02
"""How far from 1 probabilities may sum, so that rounded ones are accepted."""


def adjust_posteriors(probabilities: Any, train_prior: Any, new_prior: Any = None) -> Floats:
    """A classifier's probabilities, for rows in which the classes have other shares than it learnt.

    Each is multiplied by new prior / training prior, and each row is scaled to sum to 1 again.
    Without `new_prior`, the most likely one is used (Saerens, Latinne and Decaestecker, 2002); it
    is the mean of the result. That needs calibrated probabilities: `estimate_share` calibrates
    them.

    Args:
        probabilities: Shape (rows, classes), or one number a row for the second of two. The
            result has the same shape. A missing value is an error.
        train_prior: Each class's share in the training rows, or one number for the second class.
        new_prior: The same for the new rows.

    >>> adjust_posteriors([0.2, 0.5], train_prior=0.2, new_prior=0.5).round(3).tolist()
    [0.5, 0.8]
    """
    given = _numbers(probabilities, "probabilities")
    if given.ndim not in (1, 2) or not given.size or (given.ndim == 2 and given.shape[1] < 2):
        raise InputError("probabilities must have one number a row, or one column for each class")
    rows = np.column_stack([1 - given, given]) if given.ndim == 1 else given
    if not (rows.min() >= 0 and np.abs(rows @ np.ones(rows.shape[1]) - 1).max() <= _SUM_TOLERANCE):
        raise InputError("probabilities must lie between 0 and 1, and sum to 1 in every row")
    trained = _prior(train_prior, "train_prior", rows.shape[1])
    if not trained.all():
        raise InputError("train_prior must be above 0 for every class")
    if new_prior is None:
        ratio = mixture_shares(rows, 1 / trained) / trained
    else:
        ratio = _prior(new_prior, "new_prior", rows.shape[1]) / trained
    total = rows @ ratio
    if not total.all():
        raise InputError("new_prior is 0 for every class that some row could belong to")
    adjusted: Floats = np.einsum("rk,k,r->rk", rows, ratio, 1 / total)
    return adjusted[:, 1] if given.ndim == 1 else adjusted


def _numbers(values: Any, name: str) -> Floats:
    try:
        return np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {first_line(error)}") from error


def _prior(given: Any, name: str, classes: int) -> Floats:
    prior = _numbers(given, name)
    prior = np.array([1 - prior, prior]) if prior.ndim == 0 else prior
    if prior.shape != (classes,) or not (
        prior.min() >= 0 and abs(prior.sum() - 1) <= _SUM_TOLERANCE
    ):
        raise InputError(f"{name} must be {classes} shares that sum to 1; got {given!r}")
    normalised: Floats = prior / prior.sum()
    return normalised
