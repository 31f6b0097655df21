"""The ways in which effects combine. A link turns their sum η into a chance, a rate or a mean."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from truerate.arrays import Floats

_LEAST, _MOST = 1e-15, 1 - 1e-9


class Link(ABC):
    name: str
    ridge = 0.0
    """The precision of a weak normal prior on each effect, which keeps it finite where all of a
    condition's rows fail."""

    @abstractmethod
    def of(self, mean: float) -> float:
        """The η that gives this mean."""

    @abstractmethod
    def mean(self, eta: Floats) -> Floats: ...

    @abstractmethod
    def slope(self, mean: Floats) -> Floats:
        """The derivative of the mean by η."""

    def impossible(self, eta: Floats) -> int:
        """How many of these η would be a chance clearly outside 0 to 1, were it not held inside."""
        return 0

    def variance(self, mean: Floats) -> Floats:
        """Of one trial."""
        return mean * (1 - mean)

    def log_likelihood(self, totals: Floats, trials: Floats, mean: Floats) -> float:
        # Not a dot product: BLAS would start threads, which stall when the cores are busy.
        return float(np.sum(totals * np.log(mean) + (trials - totals) * np.log1p(-mean)))


@dataclass(frozen=True)
class Multiplying(Link):
    """mean = ceiling · logistic(s·η)^(1/s). At a `sharpness` s of 1, effects multiply the odds. At
    8, they multiply the chance, until it nears the `ceiling`."""

    name: str
    sharpness: float
    ceiling: float = 1.0
    ridge: float = 0.1

    def of(self, mean: float) -> float:
        share = min(mean / self.ceiling, _MOST)
        return math.log(share) - math.log1p(-(share**self.sharpness)) / self.sharpness

    def mean(self, eta: Floats) -> Floats:
        if self.sharpness == 1:
            return np.asarray((1 / (1 + np.exp(-eta.clip(-40, 40)))).clip(_LEAST, _MOST))
        softened = np.log1p(np.exp(-self.sharpness * np.abs(eta))) / self.sharpness
        return np.asarray(
            (self.ceiling * np.exp(np.minimum(eta, 0) - softened)).clip(_LEAST, _MOST)
        )

    def slope(self, mean: Floats) -> Floats:
        return mean * (1 - (mean / self.ceiling) ** self.sharpness)


@dataclass(frozen=True)
class NoisyOr(Link):
    """mean = 1 − exp(−η): each cause fails a row by itself. Small chances add."""

    floor: float
    """The least η, since effects that lower it could take it below 0."""
    name: str = "noisy-or"

    def of(self, mean: float) -> float:
        return -math.log1p(-mean)

    def mean(self, eta: Floats) -> Floats:
        return np.asarray((-np.expm1(-eta.clip(self.floor))).clip(_LEAST, _MOST))

    def slope(self, mean: Floats) -> Floats:
        return np.where(mean > 1.001 * self.floor, 1 - mean, 0.0)

    def impossible(self, eta: Floats) -> int:
        return int(np.count_nonzero(eta < -5 * self.floor))


@dataclass(frozen=True)
class Identity(Link):
    """Effects add to a mean. The likelihood is the normal one at a variance of 1, less a
    constant."""

    name: str = "identity"

    def of(self, mean: float) -> float:
        return mean

    def mean(self, eta: Floats) -> Floats:
        return eta

    def slope(self, mean: Floats) -> Floats:
        return np.ones(len(mean))

    def variance(self, mean: Floats) -> Floats:
        return np.ones(len(mean))

    def log_likelihood(self, totals: Floats, trials: Floats, mean: Floats) -> float:
        return float(np.sum(mean * (totals - trials * mean / 2)))


LOGIT, LOG = Multiplying("logit", 1.0), Multiplying("log", 8.0, 0.95)


def noisy_or(overall: float) -> NoisyOr:
    return NoisyOr(overall / 200)
