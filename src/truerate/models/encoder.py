"""Target encoding by the smoothed mean."""

from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_consistent_length

from truerate.arrays import Floats, Ints
from truerate.data.distinct import distinct
from truerate.data.float_widths import fits_float32, narrowed
from truerate.data.frames import as_series
from truerate.errors import InputError, check_choice, check_strength, check_whole
from truerate.models.inputs import TableEstimator, class_codes, target_numbers
from truerate.stats.priors import fit_mean_strength, fit_rate_strength
from truerate.stats.smoothing import shrink
from truerate.threads import spread
from truerate.trees.binning import comparable, same_kind


class SmoothedTargetEncoder(OneToOneFeatureMixin, TransformerMixin, TableEstimator):  # type: ignore[misc]
    """Replaces each value by (Σy + strength·mean) / (rows + strength).

    A missing value is a value like any other, and an unseen one gets the overall mean. Several
    classes give a column each. `fit_transform` encodes each row from other folds only, so that it
    differs from `fit` and then `transform`, which would leak the target.

    Args:
        strength: In rows; "auto" fits one for each column by empirical Bayes.
        target_type: "binary", "multiclass" or "continuous". With "auto", whole numbers are taken
            for a quantity if there are more than 20 different ones.
        cv: The number of folds.

    >>> X, y = [["a"], ["a"], ["b"], ["b"]], [1, 1, 0, 1]
    >>> SmoothedTargetEncoder(strength=2).fit(X, y).transform([["a"], ["new"]]).ravel().tolist()
    [0.875, 0.75]
    """

    def __init__(
        self,
        strength: Any = "auto",
        target_type: str = "auto",
        cv: int = 5,
        random_state: Any = None,
    ) -> None:
        self.strength, self.target_type, self.cv, self.random_state = (
            strength,
            target_type,
            cv,
            random_state,
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        self._fit(self._columns(X, y), y, None)
        return self

    def fit_transform(self, X: Any, y: Any, groups: Any = None) -> Floats:
        """Rows of one of the `groups` stay in one fold, so that none is encoded from its own
        group."""
        columns, folds = self._columns(X, y), check_whole("cv", self.cv, 2)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        if groups is None:
            return self._fit(columns, y, rng.permutation(len(columns[0])) % folds)
        check_consistent_length(y, groups)
        found = distinct(as_series(groups, "groups").to_frame())
        if found.values.height < 2:
            raise InputError("groups must hold at least two different values")
        return self._fit(columns, y, (rng.permutation(found.values.height) % folds)[found.position])

    def transform(self, X: Any) -> Floats:
        columns, names = self._columns(X), self._names()

        def encoded(at: int) -> Floats:
            known = self.categories_[at]
            found = distinct(same_kind(columns[at], known.dtype == pl.String, names[at]).to_frame())
            places = _places(found.values.to_series(), known)
            table = np.vstack([self.encodings_[at], self.target_mean_])
            return np.asarray(table[places].take(found.position, axis=0))

        return np.hstack(spread(encoded, range(len(columns)), len(columns) * len(columns[0])))

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        names = super().get_feature_names_out(input_features)
        if self.target_type_ != "multiclass":
            return names
        return np.array([f"{name}_{label}" for name in names for label in self.classes_], object)

    def _fit(self, columns: list[pl.Series], y: Any, fold: Ints | None) -> Floats:
        given, targets = check_strength(self.strength), self._targets(np.asarray(y))
        self.target_mean_ = means = targets.mean(axis=1)
        folds = 1 if fold is None else int(fold.max()) + 1

        def fitted(column: pl.Series) -> tuple[pl.Series, Floats, list[float], list[Floats]]:
            found, encodings, strengths, crossed = (
                distinct(comparable(column).to_frame()),
                [],
                [],
                [],
            )
            cell = found.position.astype(np.intp) * folds + (0 if fold is None else fold)
            shape = found.values.height, folds
            rows = np.bincount(cell, minlength=np.prod(shape)).reshape(shape).astype(np.float64)
            for target, mean in zip(targets, means, strict=True):
                totals = np.bincount(cell, target, np.prod(shape)).reshape(shape)
                n, total = rows.sum(axis=1, keepdims=True), totals.sum(axis=1, keepdims=True)
                strength = (
                    self._fitted_strength(target, mean, total[:, 0], n[:, 0])
                    if given is None
                    else given
                )
                strengths.append(strength)
                encodings.append(shrink(total, n, mean, strength)[:, 0])
                if fold is not None:
                    # One prior for all folds: a fold's own would be lower the more positives it
                    # left out.
                    crossed.append(
                        shrink(total - totals, n - rows, mean, strength).ravel().take(cell)
                    )
            return found.values.to_series(), np.array(encodings).T, strengths, crossed

        done = spread(fitted, columns, targets.size * len(columns))
        categories, encodings, strengths, out_of_fold = zip(*done, strict=True)
        self.categories_, self.encodings_ = list(categories), list(encodings)
        self.strength_ = np.array(strengths)
        return np.array([output for outputs in out_of_fold for output in outputs]).T

    def _targets(self, y: Any) -> Floats:
        """Shape (output columns, rows)."""
        self.classes_: Any
        kind = check_choice(
            "target_type", self.target_type, ("auto", "binary", "multiclass", "continuous")
        )
        if (
            kind == "auto"
            and y.ndim == 1
            and y.dtype.kind in "biu"
            and (y.min(), y.max()) == (0, 1)
        ):
            self.target_type_, self.classes_ = "binary", np.array([0, 1], y.dtype)
            return np.asarray(y[None], np.float64)
        if kind == "auto":
            many = y.dtype.kind in "iuf" and len(np.unique(y)) > 20
            kind = "continuous" if many or type_of_target(y).startswith("continuous") else kind
        if kind == "continuous":
            self.target_type_, self.classes_ = kind, None
            return target_numbers(y)[None]
        self.classes_, codes = class_codes(y)
        self.target_type_ = "binary" if len(self.classes_) <= 2 else "multiclass"
        wanted = np.arange(len(self.classes_))[-1 if self.target_type_ == "binary" else 0 :]
        return np.asarray(codes == wanted[:, None], np.float64)

    def _fitted_strength(self, target: Floats, mean: float, totals: Floats, rows: Floats) -> float:
        if self.target_type_ != "continuous":
            return fit_rate_strength(totals, rows, mean).best
        offsets, freedom = totals / rows - mean, len(target) - len(rows)
        within = (
            (target.var() * len(target) - offsets**2 @ rows) / freedom if freedom else target.var()
        )
        return fit_mean_strength(offsets, rows, float(within)).best


def _places(values: pl.Series, known: pl.Series) -> Ints:
    """Each value's place among the known ones, or their number if it is unseen.

    A float32 matches the float64 that rounds to it, whichever of the two is known.
    """
    unseen = len(known)
    places = values.replace_strict(known, np.arange(unseen), default=unseen).to_numpy()
    if known.dtype == pl.String or (places < unseen).all():
        return places
    numbers, known_numbers = values.to_numpy(), known.to_numpy()
    keys, firsts = np.unique(narrowed(known_numbers), return_index=True)
    nearest = firsts[np.searchsorted(keys, narrowed(numbers)).clip(0, len(keys) - 1)]
    twins = known_numbers[nearest]
    same = (narrowed(twins) == narrowed(numbers)) & (fits_float32(twins) | fits_float32(numbers))
    return np.where((places == unseen) & same, nearest, places)
