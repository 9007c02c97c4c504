"""The feature matrix, in coordinates that make the optimisation easy.

Centring moves only the unpenalised bias, and a rotation leaves ‖W‖² as it is. So the optimum
is that of the features as given, and :meth:`Design.coefficients` maps it back.
"""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import torch
from scipy import sparse
from sklearn.utils import gen_batches
from sklearn.utils.sparsefuncs import mean_variance_axis
from torch import Tensor

from ...common.arrays import Array

Rows: TypeAlias = slice | Array

BLOCK = 2**19
"""Scores computed at a time: few enough to stay in the processor's cache."""
_MAX_ROTATED = 1000
"""Rows or features, whichever are fewer. The rotation's cost grows with the cube of this."""


class Design:
    """Centred features and a last column of ones, multiplied a block of rows at a time.

    That matrix is Z, of shape (n, width). The rotation drops directions in which no row varies, so
    ``width`` may be less than m + 1.
    """

    def __init__(self, X: Any, dtype: torch.dtype) -> None:
        self.n, m = X.shape
        self.dtype = dtype
        self._axes: Array | None = None
        # A narrow sparse matrix is faster dense, if that takes under 160 MB.
        self.is_sparse = sparse.issparse(X) and (m > 200 or self.n * m > 2e7)
        if self.is_sparse:
            X = sparse.csr_matrix(X, dtype=np.float64)
            self._mean, variances = mean_variance_axis(X, axis=0)
            Z = sparse.hstack([X, np.ones((self.n, 1))], format="csr")
            self._Z = Z.astype(np.float32 if dtype == torch.float32 else np.float64)
            # Centring would fill in the zeros, so the products subtract the mean afterwards.
            self._shift = torch.as_tensor(self._mean, dtype=dtype)
        else:
            X = X.toarray() if sparse.issparse(X) else X
            self._mean = X.mean(axis=0, dtype=np.float64)
            centred = X - self._mean
            centred[:, (X[0] == X).all(axis=0)] = 0  # A constant column leaves rounding errors.
            if min(self.n, m) <= _MAX_ROTATED:
                self._axes = _principal_axes(centred)
                centred = centred @ self._axes
            variances = np.einsum("ij,ij->j", centred, centred) / self.n
            self._Z = torch.ones((self.n, len(variances) + 1), dtype=dtype)
            self._Z[:, :-1] = torch.from_numpy(centred)
        self.variances = torch.as_tensor(np.append(variances, 1), dtype=dtype)
        self.width = len(self.variances)

    def blocks(self, n_scores: int) -> list[slice]:
        """Cut the rows into blocks, for a model with this many scores per row."""
        # A multiple of 32 rows suits the vector units; beyond 8,192 the features fill the cache.
        size = max(32, min(BLOCK // n_scores, BLOCK // 64) // 32 * 32)
        if self.is_sparse:
            # Each block costs a pass over all the weights, so it should be no smaller than them.
            size = max(size, self.width)
        return list(gen_batches(self.n, size))

    def scores(self, weights: Tensor, rows: Rows) -> Tensor:
        """Scores x rows: W z_i for these rows, where ``weights`` is W, scores x width."""
        if not self.is_sparse:
            return torch.mm(weights, self._Z[rows].T)
        scores = torch.from_numpy(self._Z[rows] @ weights.numpy().T).T.contiguous()
        return scores.sub_((weights[:, :-1] @ self._shift)[:, None])

    def accumulate(
        self, total: Tensor, values: Tensor, rows: Rows, scale: Tensor | None = None
    ) -> None:
        """Add ``values`` (scores x rows) times the rows' features, each row scaled, to total."""
        if not self.is_sparse:
            total.addmm_(values, self._Z[rows] if scale is None else self._Z[rows] * scale[:, None])
            return
        values = values if scale is None else values * scale
        product = torch.from_numpy(self._Z[rows].T @ values.numpy().T).T
        total += product
        total[:, :-1].addr_(product[:, -1], self._shift, alpha=-1)

    def mean_outer_products(self, blocks: Iterable[tuple[Rows, Tensor]], k: int) -> Tensor:
        """k x width x width: the mean of value·zzᵀ, from blocks of k x rows values. Dense only."""
        if k < self.width:
            total = torch.zeros((k, self.width, self.width), dtype=self.dtype)
            for rows, values in blocks:
                for product, value in zip(total, values):
                    product.addmm_(self._Z[rows].T, self._Z[rows] * value[:, None])
            return total.div_(self.n)
        # With many scores, form each row's zzᵀ once, and only its upper triangle.
        i, j = torch.triu_indices(self.width, self.width)
        upper = torch.zeros((k, len(i)), dtype=self.dtype)
        for rows, values in blocks:
            features = self._Z[rows].T.contiguous()
            upper.addmm_(values, features.index_select(0, i).mul_(features.index_select(0, j)).T)
        place = torch.empty((self.width, self.width), dtype=torch.long)
        place[i, j] = place[j, i] = torch.arange(len(i))
        symmetric = upper.div_(self.n).numpy().take(place.numpy(), axis=1)
        return torch.from_numpy(symmetric)

    def coefficients(self, weights: Tensor) -> tuple[Array, Array]:
        """Weights and biases for the features as the user gave them."""
        fitted = weights.double().numpy()
        W = fitted[:, :-1] if self._axes is None else fitted[:, :-1] @ self._axes.T
        return W, fitted[:, -1] - W @ self._mean


def _principal_axes(centred: Array) -> Array:
    """Orthonormal directions along which the features vary and are uncorrelated."""
    n, m = centred.shape
    if n < m:
        _, lengths, axes = np.linalg.svd(centred, full_matrices=False)
        return np.asarray(axes[lengths > 1e-14 * lengths[0]].T)
    # Rank is judged on correlations, so that a feature is not dropped for having small units.
    products = centred.T @ centred
    norms = np.sqrt(np.diag(products))
    norms[norms == 0] = 1
    values, vectors = np.linalg.eigh(products / np.outer(norms, norms))
    keep = values > 1e-13 * values[-1]
    root = np.sqrt(values[keep])[:, None] * vectors[:, keep].T * norms
    return np.asarray(np.linalg.svd(root, full_matrices=False)[2].T)
