"""The part of the estimator that turns any table of features into one scaled matrix."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted, validate_data

from ...candidates.shapes import column_names
from ...data.preprocessing import TablePreprocessor
from ...data.preprocessing.columns import as_frame
from ...data.preprocessing.scaling import SparseScaling
from ..held_out import HeldOutLearner

MAX_CATEGORIES = 5000
"""For each column. One that a single row has is dropped: no other row could learn from it."""


class TableLearner(HeldOutLearner):
    """A learner that takes raw tables: strings, dates, text and missing values."""

    text: Any = None
    embed: Any = None
    device = "cpu"
    _preprocessor: TablePreprocessor

    def _check_features(self, X: Any, *, reset: bool) -> Any:
        """Return a single-precision array or CSR matrix, on a common scale.

        With ``reset``, which means during ``fit``, this also fits the preprocessor.
        """
        if reset:
            is_sparse = sparse.issparse(X)
        else:
            check_is_fitted(self, "classes_")
            is_sparse = isinstance(self._preprocessor.state_[0], SparseScaling)
        if is_sparse:
            X = super()._check_features(X, reset=reset)
        else:
            X = self._check_table(X, reset=reset)
        if reset:
            self._preprocessor = self._fit_preprocessor(X)
        scaled = self._preprocessor.encode(X)
        if scaled.shape[1] == 0:  # Every column was an identifier.
            scaled = np.zeros((scaled.shape[0], 1))
        return scaled.astype(np.float32)

    def _check_table(self, X: Any, *, reset: bool) -> Any:
        """A DataFrame, or a dense array if the columns have to be matched by position."""
        if column_names(X) is not None:
            X = as_frame(X)
            if 0 in X.shape:
                raise ValueError(f"X needs at least one row and one feature, not {X.shape}.")
            if reset:
                # scikit-learn refuses a mixture of strings and other column names.
                named = all(isinstance(name, str) for name in X.columns)
                validate_data(
                    self, X if named else np.empty((0, X.shape[1])), skip_check_array=True
                )
                return X
            positions = list(range(self.n_features_in_))
            if self._preprocessor.columns_ != positions or list(X.columns) == positions:
                return X
        dtype = object if isinstance(X, list | tuple) else None  # Numbers may be among strings.
        X = X.toarray() if sparse.issparse(X) else X
        return validate_data(self, X, reset=reset, dtype=dtype, ensure_all_finite=False)

    def _fit_preprocessor(self, X: Any) -> TablePreprocessor:
        if (self.text or self.embed) and not isinstance(X, pd.DataFrame):
            raise ValueError("text and embed name columns, so X must be a DataFrame.")
        if sparse.issparse(X):
            largest = abs(X).max(axis=0).toarray().ravel()
            # Only downwards: stretching every column to 1 would undo TF-IDF's weights.
            return TablePreprocessor.from_state([SparseScaling(largest.clip(1))])
        return TablePreprocessor(
            self.text,
            embed=self.embed,
            device=self.device,
            plain=False,
            private=True,
            max_categories=MAX_CATEGORIES,
            min_count=2,
        ).fit(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags
