"""Holding rows out: which must go together, their folds, and the learners that use them."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from joblib import parallel_config
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import NearestNeighbors

from ..candidates import Candidates
from ..common.arrays import Array
from .base import Learner
from .row_identity import row_codes, row_hashes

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
    features = row_codes(X)
    codes = group_codes(groups, len(features))
    counts = np.bincount(features)[features]
    copies = np.flatnonzero((counts > 1) & (counts <= MOST_COPIES))
    if len(copies) and (sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind == "f")):
        # Three rows with one value are a category, unless chance explains under a third of them.
        copies = copies[_expected_repeats(X)[copies] < np.maximum(3, counts[copies] / 3) - 1e-6]
    if not len(copies):
        return codes
    first_copies = pd.Series(copies).groupby(features[copies]).transform("first")
    return _join_copies(codes, copies, first_copies)


def near_copy_groups(X: Array, codes: Array) -> Array:
    """Join the groups of rows that are far closer to each other than to their other neighbours."""
    if not 4 * NEIGHBOURS < len(X) <= MOST_SEARCHED:
        return codes
    with parallel_config(backend="sequential"):  # Too quick to be worth sending to a cluster.
        distances, neighbours = NearestNeighbors(n_neighbors=NEIGHBOURS).fit(X).kneighbors()
    # Exact copies, at a distance that is only rounding error, are for linked_groups to judge.
    rows, places = np.nonzero(distances < NEAR * distances[:, -1:])
    others = neighbours[rows, places]
    differ = (X[rows] != X[others]).any(axis=1)
    return _join_copies(codes, rows[differ], others[differ])


def join_groups(codes: Array, rows: Any, others: Any) -> Array:
    """Merge the groups of each ``rows[i]`` and ``others[i]``, and number the result from 0."""
    n = len(codes)
    graph = sparse.coo_array((np.ones(len(rows)), (codes[rows], codes[others])), (n, n))
    component = connected_components(graph, directed=False)[1]
    joined: Array = pd.factorize(component[codes])[0]
    return joined


def _join_copies(codes: Array, rows: Any, others: Any) -> Array:
    """``join_groups``, unless one group would then hold most of the rows."""
    linked = join_groups(codes, rows, others)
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


def assign_folds(groups: Array, n_folds: int, rng: np.random.Generator) -> Array:
    """Each row's fold: whole groups are dealt out, largest first, to as many folds as they fill."""
    sizes = np.bincount(groups)
    order = np.lexsort((rng.random(len(sizes)), -sizes))
    return np.asarray(np.argsort(order)[groups] % n_folds)


class GroupedLearner(Learner):
    """A learner that holds rows out while it fits. A subclass writes ``_fit_grouped``."""

    # Under scikit-learn's metadata routing, take groups without being asked, as GroupKFold does.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def fit(self, X: Any, S: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Learn from features ``X`` and candidate sets ``S``, with rows matched by position.

        Copies of a row, and rows that share a value of ``groups``, are held out together.
        ``sample_weight`` holds a weight for each row or, for learners that treat each dimension
        on its own, a table with one for each cell.
        """
        with self._fitting(X, S) as (features, candidates):
            weights = self._cell_weights(sample_weight, candidates)
            self._fit_grouped(features, candidates, weights, groups)
        return self

    def _fit_grouped(
        self, X: Any, candidates: Candidates, sample_weight: Array, groups: Any
    ) -> None:
        """As ``_fit``, with an n x d array of weights, and the groups for ``linked_groups``."""
        raise NotImplementedError


class HeldOut:
    """The training rows' held-out probabilities, and the digests by which to find them again."""

    def __init__(self, X: Any, probabilities: list[Array]) -> None:
        self.digests, self.probabilities = _digests(X), probabilities


class HeldOutLearner(GroupedLearner):
    """A learner fitted in folds, which can judge each training row by fits that did not see it.

    A flexible model repeats back whatever it was taught about a row, so its ordinary prediction
    for a training row is no evidence about that row's label.
    """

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
            # Each row's place among the training rows, or -1.
            found = _numbered(self._held_out.digests).get_indexer(_numbered(_digests(features)))
            for p, held_out in zip(ranked, self._held_out.probabilities):
                p[found >= 0] = held_out[found[found >= 0]]
        return self._unranked(ranked)

    def training_rows(self, X: Any) -> Array:
        """Whether each row's features equal a training row's. None does unless ``has_held_out``."""
        digests = _digests(self._check_features(X, reset=False))
        return np.isin(digests, self._held_out.digests if self._held_out else [])

    @property
    def share_repeated(self) -> float:
        """The share of training rows that have a copy: the chance that a new row matches one."""
        if self._held_out is None:
            return 0.0
        return float(pd.Series(self._held_out.digests).duplicated(keep=False).mean())


def _digests(X: Any) -> Array:
    """Single precision, so that a row is still known after slightly different rounding."""
    return row_hashes(X, np.float32)


def _numbered(digests: Array) -> pd.MultiIndex:
    """Rows with equal features are matched in their order."""
    return pd.MultiIndex.from_arrays([digests, pd.Series(digests).groupby(digests).cumcount()])
