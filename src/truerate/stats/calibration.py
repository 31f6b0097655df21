"""Calibrates a classifier's scores on labelled rows: one temperature, and a bias for each class."""

from dataclasses import dataclass

import numpy as np

from truerate.arrays import Floats, Ints


@dataclass(frozen=True)
class Calibration:
    """With two classes this is Platt scaling."""

    slope: float
    bias: Floats
    prior: Floats
    """The classes' shares in the rows that it was fitted on."""

    def posteriors(self, logits: Floats, prior: Floats) -> Floats:
        """Each row's class probabilities where the classes have these shares. Shape (classes,
        rows)."""
        return _softmax(logits * self.slope + (self.bias + np.log(prior / self.prior))[:, None])


def calibrate(logits: Floats, truth: Ints, weights: Floats) -> Calibration:
    """Fits softmax(slope·logits + bias) to the true classes, by Newton's method with step
    halving.

    `logits` has shape (classes, rows).
    """
    classes = len(logits)
    weights = weights / weights.mean()
    counts = np.bincount(truth, weights, classes)
    # Platt's targets, a little short of certain, keep the fit finite where the classes are apart.
    error_probability = 1 / (np.bincount(truth, minlength=classes)[truth] + 2)
    targets = np.where(
        np.arange(classes)[:, None] == truth,
        1 - error_probability,
        error_probability / (classes - 1),
    )
    unit = float((logits - logits.mean(axis=0)).std(axis=1).max()) or 1.0
    logits = logits / unit

    def fit(parameters: Floats) -> tuple[float, Floats]:
        fitted = _softmax(logits * parameters[0] + parameters[1:, None])
        return float((targets * np.log(fitted + 1e-300)).sum(axis=0) @ weights), fitted

    parameters = np.concatenate([[0.0], np.log(counts / counts.sum())])
    log_likelihood, fitted = fit(parameters)
    for _ in range(50):
        centred = logits - (fitted * logits).sum(axis=0)
        residuals, mass = (targets - fitted) * weights, fitted * weights
        gradient = np.concatenate([[(residuals * logits).sum()], residuals.sum(axis=1)])
        information = np.zeros((classes + 1, classes + 1))
        information[0, 0] = (mass * centred**2).sum()
        information[0, 1:] = information[1:, 0] = (mass * centred).sum(axis=1)
        information[1:, 1:] = np.diag(mass.sum(axis=1)) - mass @ fitted.T
        step = np.linalg.solve(information + 1e-6 * np.eye(classes + 1), gradient)
        if step @ gradient < 1e-8:
            break
        while (tried := fit(parameters + step))[0] < log_likelihood and np.abs(step).max() > 1e-9:
            step /= 2
        parameters, (log_likelihood, fitted) = parameters + step, tried
    return Calibration(parameters[0] / unit, parameters[1:], counts / counts.sum())


def _softmax(logits: Floats) -> Floats:
    """In place, down each column."""
    logits -= logits.max(axis=0)
    np.exp(logits, out=logits)
    logits /= logits.sum(axis=0)
    return logits
