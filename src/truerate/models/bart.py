"""Bayesian additive regression trees."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import special
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state

from truerate.arrays import Floats, Ints
from truerate.errors import check_fraction, check_whole
from truerate.models import sampler
from truerate.models.inputs import TableEstimator, class_codes, target_numbers
from truerate.stats.smoothing import shrink
from truerate.threads import spread
from truerate.trees.binning import MISSING, encode, fit_binnings

_KEPT = 100
"""The most draws kept of each chain, which bounds the time and memory of predicting."""
_BLOCK = 8192
"""The rows predicted at a time, since every draw of each is held in memory."""
_WATCHED = 200
"""The most training rows on which R-hat is computed."""
MAX_ROWS = 2**24
"""Rows are counted in single precision."""


class _Bart(TableEstimator):
    def __init__(
        self,
        n_trees: int = 200,
        n_chains: int = 4,
        n_burn: int = 1000,
        n_draws: int = 1000,
        random_state: Any = None,
    ) -> None:
        self.n_trees, self.n_chains, self.n_burn, self.n_draws = n_trees, n_chains, n_burn, n_draws
        self.random_state = random_state

    def _sample(
        self, columns: list[pl.Series], target: Floats, reach: float, offset: float | None
    ) -> None:
        """The prior puts the sum of trees within ±`reach` with chance 95%. An `offset` means
        probit."""
        trees, chains, draws = (
            check_whole(name, getattr(self, name), 1) for name in ("n_trees", "n_chains", "n_draws")
        )
        burn, rows = (
            check_whole("n_burn", self.n_burn, 0),
            check_whole("the number of rows", len(target), 1, MAX_ROWS),
        )
        self._binnings = fit_binnings(self._names(), columns, np.ones(rows))
        self._order_codes(encode(self._binnings, columns), target)
        codes, variance = self._codes(columns), float(target.var()) or 1e-6
        # The noise is below the target's variance with chance 90%.
        freedom, scale = (
            (0.0, 1.0) if offset is not None else (3.0, variance * special.chdtri(3, 0.9) / 3)
        )
        cuts = codes.max(axis=1).clip(1).astype(np.int64)
        model = sampler.Model(
            cuts, (reach / 2) ** 2 / trees, freedom, scale, offset is not None, offset or 0.0
        )
        seeds = check_random_state(self.random_state).randint(2**31, size=chains)
        steps = np.diff(np.linspace(0, draws, min(draws, _KEPT) + 1).astype(int))

        def run(seed: int) -> list[tuple[Any, float]]:
            rng, kept = np.random.default_rng(seed), []
            chain = sampler.Chain.start(target, trees, 1.0 if model.probit else variance)
            for place, iterations in enumerate([*np.diff(np.r_[0:burn:50, burn]), *steps]):
                sampler.advance(codes, target, model, chain, rng, int(iterations))
                if place >= -(-burn // 50):
                    kept.append((sampler.snapshot(chain), chain.noise[0]))
            return kept

        kept = [
            draw
            for chain_draws in spread(run, list(seeds), rows * trees * (burn + draws))
            for draw in chain_draws
        ]
        self._draws, self._noise = (
            [nodes for nodes, _ in kept],
            np.sqrt([noise for _, noise in kept]),
        )
        used = np.concatenate([nodes[:, 1] for nodes in self._draws]).astype(int)
        counts = np.bincount(self._owner[used[used >= 0]], minlength=len(columns))
        self.variable_inclusion_ = counts / max(counts.sum(), 1)
        watched = self._sums(np.ascontiguousarray(codes[:, :: -(-rows // _WATCHED)]))
        self.r_hat_ = _r_hat(watched.reshape(chains, len(steps), -1))

    def _order_codes(self, codes: Ints, target: Floats) -> None:
        """Put text in the order of its smoothed mean. A number with gaps is seen twice, with the
        gaps at either end."""
        lookups, owners = [], []
        for at, (column, binning) in enumerate(zip(codes, self._binnings, strict=True)):
            rows, plain = np.bincount(column, minlength=MISSING + 1), np.arange(MISSING + 1)
            if binning.cuts is None:
                means = shrink(np.bincount(column, target, MISSING + 1), rows, target.mean(), 20)
                views = [np.unique(means, return_inverse=True)[1]]
            elif rows[MISSING]:
                views = [plain.clip(0, binning.size), (plain + 1) % (MISSING + 1)]
            else:
                views = [np.where(plain == MISSING, int(np.median(column)), plain)]
            lookups += views
            owners += [at] * len(views)
        self._lookups, self._owner = np.array(lookups, np.uint8), np.array(owners)

    def _codes(self, columns: list[pl.Series]) -> Ints:
        codes = encode(self._binnings, columns)
        return np.array(
            [lookup[codes[at]] for lookup, at in zip(self._lookups, self._owner, strict=True)]
        )

    def _sums(self, codes: Ints) -> Any:
        """Shape (draws, rows)."""
        sums = np.zeros((len(self._draws), codes.shape[1]), np.float32)
        for nodes, out in zip(self._draws, sums, strict=True):
            sampler.evaluate(codes, nodes, out)
        return sums.astype(np.float64)

    def _summarised(self, X: Any, summary: Callable[[Floats], Floats]) -> Floats:
        """A summary over the draws for each row, a block of rows at a time."""
        columns = self._columns(X)
        codes = self._codes(columns)
        blocks = [
            np.ascontiguousarray(codes[:, at : at + _BLOCK])
            for at in range(0, codes.shape[1], _BLOCK)
        ]
        return np.concatenate(
            spread(lambda block: summary(self._sums(block)), blocks, codes.size * len(self._draws))
        )


def _r_hat(draws: Floats) -> float:
    """The median over rows of Gelman and Rubin's R-hat, with each chain split in two."""
    half = draws.shape[1] // 2
    if half < 2:
        return float("nan")
    parts = np.concatenate([draws[:, :half], draws[:, half : 2 * half]])
    within, between = parts.var(axis=1, ddof=1).mean(axis=0), parts.mean(axis=1).var(axis=0, ddof=1)
    return float(np.median(np.sqrt((half - 1) / half + between / (within + 1e-300))))


def _ends(draws: Floats, confidence: float) -> Floats:
    tail = (1 - check_fraction("confidence", confidence)) / 2
    return np.quantile(draws, [tail, 1 - tail], axis=0).T


class BartRegressor(RegressorMixin, _Bart):  # type: ignore[misc]
    """A sum of small trees, sampled by MCMC in several chains at once.

    Strings and missing values are taken as they come.

    Args:
        n_burn: The iterations of each chain that are thrown away.
        n_draws: Those that follow, of which up to 100 a chain are kept.

    Attributes:
        r_hat_: Near 1 if the chains agree. On many rows they seldom do, and pooling them is what
            makes the intervals cover.
        variable_inclusion_: Each feature's share of all cuts.
        sigma_: The standard deviation of the noise.

    >>> X = np.linspace(0, 1, 200)[:, None]
    >>> model = BartRegressor(n_burn=100, n_draws=100, random_state=0).fit(X, X[:, 0] > 0.5)
    >>> model.predict([[0.9]]).round(1).tolist()
    [1.0]
    """

    def fit(self, X: Any, y: Any) -> Self:
        columns, numbers = self._columns(X, y), target_numbers(y)
        self._centre, self._unit = float(numbers.mean()), float(np.ptp(numbers)) or 1e-9
        self._sample(columns, (numbers - self._centre) / self._unit, 0.5, None)
        self.sigma_ = float(self._noise.mean() * self._unit)
        return self

    def predict(self, X: Any) -> Floats:
        return self._summarised(X, lambda sums: sums.mean(axis=0) * self._unit + self._centre)

    def predict_interval(self, X: Any, confidence: float = 0.9, noise: bool = False) -> Floats:
        """Shape (rows, 2): for the true function, or with `noise`, for a new observation."""

        def ends(sums: Floats) -> Floats:
            if noise:
                normal = special.ndtri((np.arange(len(sums)) + 0.5) / len(sums))
                sums = sums + (self._noise * np.random.default_rng(0).permutation(normal))[:, None]
            return _ends(sums, confidence) * self._unit + self._centre

        return self._summarised(X, ends)


class BartClassifier(ClassifierMixin, _Bart):  # type: ignore[misc]
    """`BartRegressor` for two classes, through a probit link."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        columns = self._columns(X, y)
        classes, codes = class_codes(y)
        if len(classes) != 2:
            found = "one class" if len(classes) == 1 else f"{len(classes)}; use OneVsRestClassifier"
            raise ValueError(f"Only binary classification is supported. y has {found}.")
        self.classes_, self._offset = classes, float(special.ndtri(codes.mean()))
        self._sample(columns, 2.0 * codes - 1, 3.0, self._offset)
        return self

    def predict_proba(self, X: Any) -> Floats:
        chance = self._summarised(X, lambda sums: special.ndtr(sums + self._offset).mean(axis=0))
        return np.column_stack([1 - chance, chance])

    def predict(self, X: Any) -> Any:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def predict_interval(self, X: Any, confidence: float = 0.9) -> Floats:
        """Shape (rows, 2): for the probability of the second class."""
        return self._summarised(
            X, lambda sums: _ends(special.ndtr(sums + self._offset), confidence)
        )
