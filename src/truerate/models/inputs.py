"""An estimator's X and y, checked as scikit-learn does, with strings and gaps taken as they
come."""

from typing import Any

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from truerate.arrays import Floats, Ints
from truerate.data.frames import as_table, is_spark
from truerate.data.load import load
from truerate.data.table import unnamed
from truerate.threads import spread
from truerate.threads.forks import require_pool
from truerate.trees.binning import plain


class TableEstimator(BaseEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        return tags

    def _columns(self, X: Any, y: Any = "no_validation") -> list[pl.Series]:
        """Each column in its `plain` form. Giving `y` starts a new fit."""
        require_pool("an estimator")
        fitting = not isinstance(y, str)
        if not fitting:
            check_is_fitted(self)
        if isinstance(X, pl.LazyFrame) or is_spark(X):
            source = load(X, "X")
            X = source.held().original
        is_frame = hasattr(X, "columns") and min(X.shape) > 0
        if not is_frame:
            X = check_array(
                X,
                dtype=object if isinstance(X, list) else None,
                ensure_all_finite=False,
                estimator=self,
            )
        validate_data(self, X, y, reset=fitting, skip_check_array=True)
        if fitting:
            check_consistent_length(X, y)
        steps = X.shape[0] * X.shape[1]
        if not is_frame:
            return spread(lambda at: plain(_from_array(X[:, at])), range(X.shape[1]), steps)
        table = as_table(X, "X")
        return spread(lambda name: plain(unnamed(table.column(name))), table.names, steps)

    def _names(self) -> list[str]:
        return list(
            getattr(self, "feature_names_in_", [f"x{at}" for at in range(self.n_features_in_)])
        )


def _from_array(values: Any) -> pl.Series:
    if values.dtype != object:
        return pl.Series(np.ascontiguousarray(values))
    present = [
        None if value is None or str(value) in ("nan", "<NA>", "NaT") else value for value in values
    ]
    if all(
        value is None or isinstance(value, int | float | np.number | np.bool_) for value in present
    ):
        return pl.Series(
            [None if value is None else float(value) for value in present], dtype=pl.Float64
        )
    return pl.Series([None if value is None else str(value) for value in present], dtype=pl.String)


def class_codes(y: Any) -> tuple[Any, Ints]:
    """The sorted classes, and each row's place among them."""
    y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    return classes, codes


def target_numbers(y: Any) -> Floats:
    return np.asarray(
        check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=np.float64, input_name="y")
    )


def row_weights(given: Any, rows: int) -> Floats:
    """The rows that each row counts as.

    Whole numbers are counts. Other weights are relative, and are scaled to add up to Kish's
    effective sample size, (Σw)² / Σw².
    """
    weights = np.ones(rows) if given is None else np.asarray(given, np.float64)
    if weights.shape != (rows,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight must hold one number of 0 or more for each row")
    if not weights.any():
        raise ValueError("sample_weight must not be zero for every row")
    if (weights == np.floor(weights)).all():
        return weights
    relative = weights / weights.max()
    return np.asarray(relative * (relative.sum() / (relative**2).sum()))
