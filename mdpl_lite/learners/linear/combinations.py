"""Candidate sets over label combinations, without a rows x combinations matrix."""

import math
from functools import reduce

import numpy as np
import pandas as pd
import torch
from sklearn.utils import gen_batches
from torch import Tensor

from ...common.arrays import Array
from ..ranking import class_frequencies
from .design import BLOCK, Rows


class Combinations:
    """The combinations that need a score, and each row's weight on them.

    A row's weight on a combination is the product of its weights in each dimension. The
    dimensions are split into two halves, so that the whole is an outer product of two short
    vectors. Two exact savings follow from comparing the combinations' columns:

    - One that is in nobody's candidates has probability 0 at the optimum, and is left out,
      unless ``keep_all`` is set.
    - With ``merge``, those in exactly the same rows' candidates share one score. Under a convex
      loss their weights are equal at the optimum, by symmetry.

    Parameters
    ----------
    weights : list of d arrays of shape (n, k)
        ``Candidates.weights``: masks or votes, and not a model's weights.
    allowed : array of shape (combinations, d), optional
        The only ones to consider, as ranked columns.

    Attributes
    ----------
    codes : array of shape (kept, d)
        The class of each kept combination in each dimension, in the order of the tie rule.
    group : array of shape (kept,)
        Which score each uses.
    sizes : array of shape (groups,)
        How many combinations use each score.
    totals : array of shape (n,)
        Each row's weight, summed over all combinations.
    """

    def __init__(
        self,
        weights: list[Array],
        dtype: torch.dtype,
        *,
        merge: bool,
        allowed: Array | None = None,
        keep_all: bool = False,
    ) -> None:
        self._weights, self._dtype, self._allowed = weights, dtype, allowed
        shape = [w.shape[1] for w in weights]
        # The first _half dimensions are the left half, chosen so that the two vectors are shortest.
        self._half = min(
            range(1, len(shape) + 1),
            key=lambda h: (math.prod(shape[:h]) + math.prod(shape[h:]), -h),
        )
        self._n_left = math.prod(shape[: self._half])
        self._n_right = math.prod(shape[self._half :])
        if allowed is not None:  # A list is no outer product, so it is all in the left half.
            self._n_left, self._n_right = len(allowed), 1

        # A fingerprint is zero only for a combination that no row holds.
        fingerprints, self.totals = self._fingerprints_and_totals()
        kept = np.flatnonzero((fingerprints[0] > 0) | keep_all)
        codes = np.column_stack(np.unravel_index(kept, shape)) if allowed is None else allowed[kept]
        order = _tie_order(codes, weights)
        kept, self.codes = kept[order], codes[order]

        self.group = np.arange(len(kept))
        if merge:  # Equal fingerprints get one number, counted in order of first appearance.
            alike = pd.DataFrame(fingerprints.T[kept]).groupby([0, 1, 2], sort=False)
            self.group = alike.ngroup().to_numpy(copy=True)
        _, first, self.sizes = np.unique(self.group, return_index=True, return_counts=True)
        # Where each group's first member lies in the left vector, and in the right one.
        self._in_left, self._in_right = map(torch.from_numpy, np.divmod(kept[first], self._n_right))

    def block(self, rows: Rows) -> Tensor:
        """Groups x rows: each row's weight on one member of each group."""
        left, right = self._halves(rows, self._dtype)
        block = left.index_select(0, self._in_left)
        return block if self._n_right == 1 else block.mul_(right.index_select(0, self._in_right))

    def _halves(self, rows: Rows, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """Each half's combinations x rows: the rows' weights on them."""
        parts = [torch.from_numpy(w[rows].T.copy()).to(dtype) for w in self._weights]
        one = torch.ones((1, parts[0].shape[1]), dtype=dtype)
        if self._allowed is not None:
            return reduce(torch.mul, (p[c] for p, c in zip(parts, self._allowed.T))), one
        return reduce(_outer, parts[: self._half]), reduce(_outer, parts[self._half :], one)

    def _fingerprints_and_totals(self) -> tuple[Array, Array]:
        """Fingerprint every combination's column, and total every row's weight: (3, K) and (n,).

        A fingerprint is three sums of random integers over the rows that hold the combination.
        Integers add exactly in any order, so equal columns match; two different ones do so with
        probability below 2⁻⁶⁰.
        """
        n = len(self._weights[0])
        rng = np.random.default_rng(0)
        fingerprints = torch.zeros((3, self._n_left, self._n_right), dtype=torch.float64)
        totals = torch.empty(n, dtype=torch.float64)
        for rows in gen_batches(n, max(1, BLOCK // (self._n_left + self._n_right))):
            left, right = self._halves(rows, torch.float64)
            totals[rows] = left.sum(0) * right.sum(0)
            draws = torch.from_numpy(rng.integers(1, 2**21, (3, left.shape[1])))
            for fingerprint, draw in zip(fingerprints, draws):
                fingerprint.addmm_(left, (right * draw).T)
        return fingerprints.flatten(1).numpy(), totals.numpy()


def _tie_order(codes: Array, weights: list[Array]) -> Array:
    """Order combinations by the summed frequencies of their classes, and then by their ranks."""
    frequency = sum(class_frequencies(w)[column] for w, column in zip(weights, codes.T))
    return np.lexsort((*codes.T[::-1], -np.round(frequency, 5)))


def _outer(a: Tensor, b: Tensor) -> Tensor:
    return (a[:, None] * b[None]).flatten(0, 1)
