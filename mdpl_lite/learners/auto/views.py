"""The forms in which the models see the features. None of them depends on the labels."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.extmath import row_norms, safe_sparse_dot
from sklearn.utils.sparsefuncs import mean_variance_axis

from ...common.arrays import Array

MAX_DENSE = 150
"""Columns of a sparse matrix that are made dense for kernels and trees: those that vary most."""
FARTHEST = 4
"""Standard deviations. One wild value should not put a row far from all the others."""
LEVELS = (np.arange(32) + 0.5) / 32
"""The quantiles that are kept of each column. Ranks between them are interpolated."""
MAX_LANDMARKS, ROWS_PER_EXTRA = 400, 25
"""Time grows with their square, so a kernel has more only if there are so many rows for each."""
ROWS_PER_LANDMARK, FEWEST_ROWS = 4, 3
"""A landmark is the mean of a cluster of distinct rows, so that no model stores a training row."""
MAX_SPAN = 500
"""Linear coordinates for settling the labels. Time grows with their square."""
KERNELS = {"Gaussian kernel": ("clipped", 2), "Laplace kernel": ("ranks", 1)}
"""The view in which each compares rows, and the power of their distance."""


@dataclass(frozen=True)
class Kernel:
    """The similarity exp(−(distance / width)^power) of a row to each landmark."""

    view: str
    landmarks: Array
    width: float
    power: int

    @classmethod
    def fit(cls, views: dict[str, Any], view: str, power: int, seed: int) -> Self:
        """Take the centres of k-means clusters as landmarks."""
        X = views[view]
        distinct = np.unique(X, axis=0)
        most = max(MAX_LANDMARKS, len(distinct) // ROWS_PER_EXTRA)
        n_clusters = int(np.clip(len(distinct) // ROWS_PER_LANDMARK, 1, most))
        search = KMeans(n_clusters, init="random", n_init=1, max_iter=10, random_state=seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            clusters = search.fit_predict(distinct)
        one_hot = np.eye(n_clusters, dtype=np.float32)[clusters]  # distinct rows x clusters
        one_hot = one_hot[:, one_hot.sum(axis=0) >= FEWEST_ROWS]
        means = one_hot.T @ distinct / one_hot.sum(axis=0)[:, None]
        # The origin is one more, so that there is a landmark even if no cluster is large enough.
        centres = np.vstack([means, 0 * X[:1]])
        # Half of the root mean square distance between two rows.
        width = float(np.sqrt(X.var(axis=0).sum() / 2))
        return cls(view, centres, width or 1.0, power)

    def basis(self) -> Array:
        """The matrix that turns similarities into coordinates, in which the kernel is linear."""
        return _inverse_root(self(self.landmarks))

    def __call__(self, X: Array) -> Array:
        squares = row_norms(self.landmarks, squared=True) - 2 * X @ self.landmarks.T
        squares += row_norms(X, squared=True)[:, None]
        # Rounding can make a square negative, and exp(−30) is as good as zero.
        scaled = np.clip(squares / self.width**2, 1e-4, 900) ** (self.power / 2)
        similarities: Array = np.exp(-np.minimum(scaled, 30))
        return similarities


@dataclass(frozen=True)
class Views:
    """Called on a scaled matrix, dense or sparse, it gives each view of it by name.

    - ``"dense"``: the ``columns``, which are all of them unless the matrix is sparse. For boosting.
    - ``"ranks"``: those as ranks, from −1 to 1. For extra trees and the Laplace kernel.
    - ``"clipped"``: those without wild values. For the Gaussian kernel.
    - ``"all"``: every column, clipped, and sparse if the matrix is. For the other members.
    - A kernel's name: rows x landmarks, their similarities.
    """

    is_sparse: bool
    """Whether training was on a sparse matrix."""
    columns: Array
    """Those that the dense views have."""
    quantiles: Array
    """Columns x ``LEVELS``."""
    kernels: dict[str, Kernel]
    """By the name of the view that each gives."""

    @classmethod
    def fit(cls, X: Any, kernels: Iterable[str], seed: int) -> Self:
        """Learn the ranks, and the landmarks of these ``KERNELS``."""
        columns = np.arange(X.shape[1])
        if sparse.issparse(X):
            variances = mean_variance_axis(X, axis=0)[1]
            columns = np.argsort(-variances, kind="stable")[:MAX_DENSE]
        quantiles = np.quantile(_dense(X[:, columns]), LEVELS, axis=0).T
        views = cls(sparse.issparse(X), columns, quantiles, {})
        plain = views(X)
        fitted = {name: Kernel.fit(plain, *KERNELS[name], seed) for name in kernels}
        return replace(views, kernels=fitted)

    def __call__(self, X: Any) -> dict[str, Any]:
        chosen = _dense(X[:, self.columns])
        ranks = np.empty_like(chosen)
        for column, rank, knots in zip(chosen.T, ranks.T, self.quantiles):
            # Interpolating from both ends gives tied values their middle rank, from −1 to 1.
            rank[:] = np.interp(column, knots, LEVELS) - np.interp(-column, -knots[::-1], LEVELS)
        clipped = chosen.clip(-FARTHEST, FARTHEST)
        views = {"dense": chosen, "ranks": ranks, "clipped": clipped, "all": clipped}
        if self.is_sparse:
            views["all"] = whole = sparse.csr_matrix(X, copy=True)
            whole.data = whole.data.clip(-FARTHEST, FARTHEST)
        for name, kernel in self.kernels.items():
            views[name] = kernel(views[kernel.view])
        return views


def linear_coordinates(X: Any) -> Array:
    """The rows of a matrix or, if it is wide, their projections onto the span of its first rows."""
    if X.shape[1] <= MAX_SPAN:
        return _dense(X)
    products = safe_sparse_dot(X, X[:MAX_SPAN].T, dense_output=True)
    coordinates: Array = products @ _inverse_root(products[:MAX_SPAN])
    return coordinates


def _inverse_root(gram: Array) -> Array:
    """The Nyström method: inner products of similarities · gram^(−1/2) approximate the kernel."""
    values, vectors = np.linalg.eigh(gram)
    # Smaller eigenvalues are rounding error, in single precision.
    root: Array = vectors / np.sqrt(values.clip(1e-5 * values.max(initial=1)))
    return root


def _dense(X: Any) -> Array:
    array: Array = X.toarray() if sparse.issparse(X) else X
    return array
