"""A row's identity: one number, by which copies are found, and training rows are known again."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import gen_batches

from ..common.arrays import Array


def row_hashes(X: Any, precision: Any = np.float64) -> Array:
    """64 bits for each row: the hashes of its values, times a random number for each column.

    They are the same in every call, and whether the row is stored dense or sparse.
    """
    if sparse.issparse(X):
        X = sparse.csr_array(X, copy=True)
        X.sum_duplicates()
        X.data = _value_hashes(X.data, precision)
        return np.asarray(X @ _column_factors(X))
    if not (isinstance(X, np.ndarray) and X.dtype.kind in "biuf"):
        X = pd.DataFrame(X).infer_objects().to_numpy()
    X = X.reshape(len(X), -1)
    factors, step = _column_factors(X), 1 + 2**16 // (1 + X.shape[1])  # rows that fit in the cache
    blocks = gen_batches(len(X), step)
    return np.concatenate([_value_hashes(X[rows], precision) @ factors for rows in blocks])


def row_codes(X: Any) -> Array:
    """Number the distinct rows from 0, so that equal rows get equal codes."""
    codes: Array = pd.factorize(row_hashes(X))[0]
    return codes


def _column_factors(X: Any) -> Array:
    factors: Array = np.random.default_rng(0).integers(2**64, size=X.shape[1], dtype=np.uint64) | 1
    return factors


def _value_hashes(values: Array, precision: Any) -> Array:
    """Equal for 0 and -0, and for all NaNs. Zero hashes to zero, as a sparse matrix needs."""
    if values.dtype.kind in "biuf":
        values = np.where(np.isnan(values), np.nan, values.astype(precision) + 0.0)
    else:  # Raw text, or a mixed table, whose cells may be lists.
        values = np.vectorize(str, otypes=[object])(values)
    return np.asarray(pd.util.hash_array(values.ravel())).reshape(values.shape)
