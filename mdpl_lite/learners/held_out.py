"""Folds, and a memory of what a learner predicted for each training row without having seen it."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from joblib import parallel_config
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import gen_batches

from ..common.arrays import Array
from .base import Learner

MOST_COPIES = 25
"""Features that more rows than this share are a common value, such as a category, and not copies.

New rows will have that value too, so a fold that lacked it would underrate the model.
"""
MOST_LEVELS = 20
"""A column of a matrix with more distinct values is a measurement, which repeats only in copies."""
NEAR, NEIGHBOURS = 0.15, 8
"""A near copy is within this share of the distance to the row's eighth neighbour.

By chance, m features put about 7 x 0.15^m rows so close. A cluster of more rows is no copy.
"""
MOST_SEARCHED = 10_000
"""Rows among which near copies are looked for. The time grows with their square."""


def group_codes(groups: Any, n: int) -> Array:
    """Number the groups from 0. A row whose group is missing is a group of its own."""
    if groups is None:
        return np.arange(n)
    values = np.asarray(groups, dtype=object)
    if values.shape != (n,):
        raise ValueError(f"groups must hold one value for each of {n} rows, not {values.shape}.")
    codes, seen = pd.factorize(values)
    codes[codes < 0] = len(seen) + np.arange(np.sum(codes < 0))
    if n > 1 and not codes.any():
        raise ValueError("All rows are in one group, so none can be held out. Leave groups out.")
    return np.asarray(codes)


def linked_groups(X: Any, groups: Any = None) -> Array:
    """Number the rows from 0, so that copies of a row, and rows of one group, share a number.

    ``X`` is a raw table, an array or a sparse matrix. Rows with identical features are copies,
    unless there are more than ``MOST_COPIES`` of them or, in a matrix of numbers, chance explains
    them. If copies would join most rows into one group, only ``groups`` counts.
    """
    features = pd.factorize(_row_hashes(X))[0]
    n = len(features)
    codes = group_codes(groups, n)
    counts = np.bincount(features)[features]
    copies = np.flatnonzero((counts > 1) & (counts <= MOST_COPIES))
    if len(copies) and (sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind == "f")):
        # Three rows with one value are a category, unless chance explains under a third of them.
        copies = copies[_expected_repeats(X)[copies] < np.maximum(3, counts[copies] / 3) - 1e-6]
    if not len(copies):
        return codes
    # A graph with a node for each group and for each distinct row, and an edge for each copy.
    edges = np.ones(len(copies), dtype=bool), (codes[copies], n + features[copies])
    return _joined(codes, sparse.coo_array(edges, (2 * n, 2 * n)))


def near_copy_groups(X: Array, codes: Array) -> Array:
    """Join the groups of rows that are far closer to each other than to their other neighbours."""
    n = len(X)
    if not 4 * NEIGHBOURS < n <= MOST_SEARCHED:
        return codes
    with parallel_config(backend="sequential"):  # Too quick to be worth sending to a cluster.
        distances, neighbours = NearestNeighbors(n_neighbors=NEIGHBOURS).fit(X).kneighbors()
    # Exact copies, at a distance that is only rounding error, are for linked_groups to judge.
    rows, places = np.nonzero(distances < NEAR * distances[:, -1:])
    others = neighbours[rows, places]
    differ = (X[rows] != X[others]).any(axis=1)
    edges = np.ones(differ.sum()), (codes[rows[differ]], codes[others[differ]])
    return _joined(codes, sparse.coo_array(edges, (n, n)))


def _joined(codes: Array, graph: Any) -> Array:
    """Merge the groups that a graph connects, unless one would then hold most of the rows."""
    component = connected_components(graph, directed=False)[1]
    linked: Array = pd.factorize(component[codes])[0]
    too_large = np.bincount(linked).max() > max(len(codes) / 2, np.bincount(codes).max())
    return codes if too_large else linked


def _expected_repeats(X: Any) -> Array:
    """How many rows would have each row's non-zero values, if the columns were independent."""
    entries = sparse.coo_array(X.reshape(X.shape[0], -1))
    n, (rows, columns) = entries.shape[0], entries.coords
    pairs = pd.factorize(columns + 1j * np.nan_to_num(entries.data))[0]
    counts = np.bincount(pairs)[pairs]
    if np.bincount(columns, 1 / counts).round().max(initial=0) > MOST_LEVELS:
        return np.zeros(n)
    return np.asarray(n * np.exp(np.bincount(rows, np.log(counts / n), minlength=n)))


def _row_hashes(X: Any, precision: Any = np.float64) -> Array:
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


def assign_folds(groups: Array, n_folds: int, rng: np.random.Generator) -> Array:
    """Each row's fold: whole groups are dealt out, largest first, to as many folds as they fill."""
    sizes = np.bincount(groups)
    order = np.lexsort((rng.random(len(sizes)), -sizes))
    return np.asarray(np.argsort(order)[groups] % n_folds)


class HeldOut:
    """The held-out probabilities of the training rows, found again by their features.

    A flexible model repeats back whatever it was taught about a row, so its ordinary prediction
    for a training row is no evidence about that row's label.
    """

    def __init__(self, X: Any, probabilities: list[Array]) -> None:
        self._digests, self._probabilities = _digests(X), probabilities

    def substitute(self, X: Any, probabilities: list[Array]) -> list[Array]:
        """Overwrite the probabilities of those rows of ``X`` that were in training."""
        found = _numbered(self._digests).get_indexer(_numbered(_digests(X)))
        for p, held_out in zip(probabilities, self._probabilities):
            p[found >= 0] = held_out[found[found >= 0]]
        return probabilities

    def holds(self, X: Any) -> Array:
        """Whether each row's features equal those of a training row."""
        return np.isin(_digests(X), self._digests)

    @property
    def share_repeated(self) -> float:
        """The share of training rows that have a copy: the chance that a new row matches one."""
        return float(pd.Series(self._digests).duplicated(keep=False).mean())


class HeldOutLearner(Learner):
    """A learner fitted in folds, which can judge each training row by fits that did not see it."""

    # Under scikit-learn's metadata routing, take groups without being asked, as GroupKFold does.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    _held_out: HeldOut | None = None

    @property
    def estimates_truth(self) -> bool:
        return True

    @property
    def has_held_out(self) -> bool:
        return self._held_out is not None

    def held_out_proba(self, X: Any) -> list[Array]:
        features = self._check_features(X, reset=False)
        ranked = self._probabilities(features)
        if self._held_out is not None:
            ranked = self._held_out.substitute(features, ranked)
        return self._unranked(ranked)

    def training_rows(self, X: Any) -> Array:
        """Whether each row's features equal a training row's. None does unless ``has_held_out``."""
        features = self._check_features(X, reset=False)
        if self._held_out is None:
            return np.zeros(np.shape(features)[0], dtype=bool)
        return self._held_out.holds(features)

    @property
    def share_repeated(self) -> float:
        """The share of training rows whose features equal another training row's."""
        return 0.0 if self._held_out is None else self._held_out.share_repeated


def _digests(X: Any) -> Array:
    """Single precision, so that a row is still known after slightly different rounding."""
    return _row_hashes(X, np.float32)


def _numbered(digests: Array) -> pd.MultiIndex:
    """Rows with equal features are matched in their order."""
    return pd.MultiIndex.from_arrays([digests, pd.Series(digests).groupby(digests).cumcount()])
