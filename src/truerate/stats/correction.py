"""The adjusted count, for any number of classes and for scores as well as labels.

Each row gives a signal: a vector that sums to 1, such as a label's indicator or class
probabilities. If the rows of true class i give the mean signal M[i], rows with class shares p give
q = p·M, so p = q·M⁻¹. For two classes and labels, that is (q − FPR) / (TPR − FPR).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from truerate.arrays import Floats, Ints
from truerate.stats.mixture import mixture_shares

DRAWS = 4000
"""Monte Carlo draws for an interval: 100 of them lie beyond each end of a 95% one."""


@dataclass(frozen=True)
class Means:
    """Mean signals, with shape (..., classes), and how well each is known."""

    mean: Floats
    rows: Floats
    """How many plain, unweighted labels would tell as much."""
    alpha: Floats
    """The Dirichlet distribution of the true mean. For plain labels it is Jeffreys' posterior."""

    def __getitem__(self, index: Any) -> "Means":
        return Means(self.mean[index], self.rows[index], self.alpha[index])

    def draw(self, rng: np.random.Generator, bootstrap: bool = False) -> Floats:
        """Shape (draws, ..., classes). A count of 0 cannot be resampled, so is drawn as
        Jeffreys'."""
        mass = rng.standard_gamma(self.alpha, (DRAWS, *self.alpha.shape)) + 1e-300
        draws: Floats = mass / np.einsum("...k->...", mass)[..., None]
        if bootstrap:
            rows = np.maximum(np.rint(self.rows), 1).astype(np.int64)
            resampled = rng.multinomial(rows, self.mean, (DRAWS, *rows.shape)) / rows[..., None]
            draws = np.where((self.mean > 0).all(axis=-1, keepdims=True), resampled, draws)
        return draws

    def variance(self, through: Floats) -> Floats:
        """The sampling variance of `mean @ through`."""
        size = self.alpha.sum(axis=-1, keepdims=True)
        mean = self.alpha / size
        variance: Floats = (mean @ through**2 - (mean @ through) ** 2) / size
        return variance


@dataclass(frozen=True)
class Tally:
    """Additive sums over rows of weight w and signal f, with shape (..., classes)."""

    first: Floats
    """Σ w·f"""
    second: Floats
    """Σ w²·f"""
    square: Floats
    """Σ w²·f²"""

    @classmethod
    def of_counts(cls, counts: Floats) -> "Tally":
        return cls(counts, counts, counts)

    @classmethod
    def of_rows(
        cls, signal: Floats | Ints, cell: Ints, weights: Floats | None, shape: tuple[int, ...]
    ) -> "Tally":
        """`signal` holds labels, or has shape (classes, rows); `cell` indexes the other axes."""
        size, classes = int(np.prod(shape)), shape[-1]
        if size == 2 and signal.ndim == 1 and weights is None:
            ones = np.count_nonzero(signal)
            return cls.of_counts(np.array([len(signal) - ones, ones], np.float64).reshape(shape))
        if signal.ndim == 1:
            place = cell * classes + signal if size > classes else signal
            first = np.bincount(place, weights, size).astype(np.float64).reshape(shape)
            second: Any = (
                first if weights is None else np.bincount(place, weights**2, size).reshape(shape)
            )
            return cls(first, second, second)

        def sums(values: Any) -> Any:
            if size == classes:
                return np.array([of_class.sum() for of_class in values]).reshape(shape)
            return np.array(
                [np.bincount(cell, of_class, size // classes) for of_class in values]
            ).T.reshape(shape)

        if weights is None:
            return cls(first := sums(signal), first, sums(part**2 for part in signal))
        return cls(sums(signal * weights), sums(signal * weights**2), sums((signal * weights) ** 2))

    def __getitem__(self, index: Any) -> "Tally":
        return Tally(self.first[index], self.second[index], self.square[index])

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.first + other.first, self.second + other.second, self.square + other.square
        )

    def pooled(self) -> "Tally":
        return Tally(self.first.sum(axis=0), self.second.sum(axis=0), self.square.sum(axis=0))

    def means(self) -> Means:
        """The weighted mean signal, with a Dirichlet distribution matched to its sampling
        variance.
        """
        classes = self.first.shape[-1]
        total = self.first.sum(axis=-1, keepdims=True)
        mean = np.divide(
            self.first, total, out=np.full_like(self.first, 1 / classes), where=total > 0
        )
        # The prior is half a row for each of two labels, and less for more. It weighs what rows
        # with that label do, so that a mistake not yet seen among heavy rows still counts as
        # possible.
        everywhere = tuple(range(self.first.ndim - 1))
        typical_weight = (self.second.sum(everywhere) + 1e-300) / (
            self.first.sum(everywhere) + 1e-300
        )
        part = 2 / classes**2
        first = self.first + typical_weight * part
        second, square = (
            self.second + typical_weight**2 * part,
            self.square + typical_weight**2 * part,
        )
        weight = first.sum(axis=-1, keepdims=True)
        centre = first / weight
        spread = square - 2 * centre * second + centre**2 * second.sum(axis=-1, keepdims=True)
        size = (centre * (1 - centre)).sum(axis=-1) * weight[..., 0] ** 2 / spread.sum(axis=-1)
        return Means(mean, np.maximum(size - part * classes, 0), centre * size[..., None])


def determinant(rates: Floats) -> Floats:
    """Of one matrix or many. For two classes it is TPR − FPR."""
    if rates.shape[-1] == 2:
        return np.asarray(rates[..., 1, 1] - rates[..., 0, 1])
    return np.asarray(np.linalg.det(rates))


def inverted(rates: Floats) -> Floats:
    """M⁻¹ of one matrix or many; NaN where there is none."""
    size = determinant(rates)[..., None, None]
    if rates.shape[-1] == 2:
        adjugate = rates[..., ::-1, ::-1].swapaxes(-1, -2) * [[1, -1], [-1, 1]]
        return np.asarray(adjugate / np.where(np.abs(size) > 1e-12, size, np.nan))
    usable = np.abs(size) > 1e-200
    return np.where(usable, np.linalg.inv(np.where(usable, rates, np.eye(rates.shape[-1]))), np.nan)


def clipped(shares: Floats, mean: Floats, rates: Floats) -> Floats:
    """`shares` if none is negative; otherwise the maximum-likelihood shares on the simplex."""
    if shares.min() >= 0 or len(shares) == 2:
        return shares.clip(0, 1)
    return mixture_shares(rates.T, np.ones(len(shares)), mean)


def adjust(counted: Any, tpr: Any, fpr: Any) -> Any:
    """The adjusted count for two classes, clipped; the counted share where TPR is no more than
    FPR."""
    gap = np.where(tpr > fpr, tpr - fpr, np.nan)
    return np.where(tpr > fpr, (counted - fpr) / gap, counted).clip(0, 1)


def lang_reiczigel(
    counted: Any, rows: Any, tpr: Any, positives: Any, fpr: Any, negatives: Any, z: float
) -> tuple[Any, Any]:
    """Lang and Reiczigel's (2014) closed-form interval, not yet clipped."""
    q = (counted * rows + z**2 / 2) / (rows + z**2)
    hit, alarm = (tpr * positives + 1) / (positives + 2), (fpr * negatives + 1) / (negatives + 2)
    hit_variance, alarm_variance = (
        hit * (1 - hit) / (positives + 2),
        alarm * (1 - alarm) / (negatives + 2),
    )
    gap = np.where(np.abs(hit - alarm) > 1e-9, hit - alarm, 1e-9)
    share = (q - alarm) / gap
    variance = (
        q * (1 - q) / (rows + z**2) + share**2 * hit_variance + (1 - share) ** 2 * alarm_variance
    )
    centre = share + 2 * z**2 * (share * hit_variance - (1 - share) * alarm_variance)
    half_width = z * np.sqrt(variance) / np.abs(gap)
    return centre - half_width, centre + half_width
