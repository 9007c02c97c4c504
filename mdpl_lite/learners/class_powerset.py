"""MDPL-CP: one linear score for every combination of labels.

``fit`` is inherited. It minimises what ``_objectives`` yields, and hands the result to ``_keep``.
``linear/__init__.py`` lists its steps, and the file of each. ``predict`` is inherited too, and
calls ``_predict``.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from sklearn.utils import gen_batches

from ..candidates import Candidates, parse_labels
from ..common.arguments import Seed, check_choice
from ..common.arrays import Array
from .base import first_best
from .inputs import check_size, row_weights
from .linear.autograd import Autograd
from .linear.combinations import Combinations
from .linear.design import BLOCK, Design
from .linear.learner import MAX_WEIGHTS, SOFTMAX_LOSSES, LinearLearner
from .linear.objectives import Objective
from .own_loss import Loss

MAX_COMBINATIONS = 2**21
_MAX_DOUBLE_PRECISION = 256
"""Combinations. With more, the time goes into arithmetic, which single precision halves."""
_FEWER_COMBINATIONS = (
    "Use BinaryRelevance, RandomSubsets or ProductMixture, or list the combinations that can occur "
    "in allowed=."
)


class ClassPowerset(LinearLearner):
    """The paper's MDPL-CP (section 4.2): a softmax over all combinations of labels.

    Minimises the mean loss plus (alpha / 2)·‖W‖²; biases are not penalised. Every combination
    counts, exactly, but rows are scored in small blocks, so memory grows with features x
    combinations and not with rows x combinations. More than 2,097,152 combinations, or
    33,554,432 weights (about 4 GB to fit), are refused. Above 256 combinations it trains in
    single precision. Tied scores go to the combination whose classes were commoner in training.
    With ``sample_weight``, one for each row, the mean is a weighted one.

    Parameters
    ----------
    loss : {"naive", "likelihood"} or function
        ``"naive"``, the paper's choice, is cross-entropy against a target spread over the
        candidate combinations, evenly or by votes. ``"likelihood"`` is minus their
        log-probability, with votes as a prior. ``predict_proba`` gives each dimension's
        marginal, which estimates the true label's probability only with ``"likelihood"``.
        A function ``loss(scores, mask)`` gets two tensors of rows x combinations, with columns in
        the order of ``itertools.product(*classes_)``, less any that are not ``allowed``. It is
        differentiated by autograd, ignores votes, and is limited to 33,554,432 such entries.
    alpha : float
        The penalty. The more combinations there are, the smaller it should be.
    decode : {"joint", "marginal"}
        Predict the likeliest combination, which suits the global loss, or each dimension's
        likeliest class, which suits the Hamming loss but may not be an allowed combination.
    allowed : table of shape (combinations, d), optional
        The only combinations that can occur. Every row's candidates must include one.
    solver, max_iter, tol, learning_rate, batch_size, classes, random_state
        As in :class:`BinaryRelevance`.

    Attributes
    ----------
    combinations_ : table with d columns
        Those that are a candidate in some training row. The rest have probability 0. With a
        function as the loss, all of them.
    coef_, intercept_ : arrays of shapes (combinations, m) and (combinations,)
        Ordered as ``combinations_``.
    n_scores_ : int
        The scores that were fitted. Under the naive loss, combinations that are candidates in
        exactly the same rows share one.
    objective_ : float
        The value reached.
    n_iter_ : int
        The iterations taken.

    Examples
    --------
    The second label is never given, but only two combinations exist:

    >>> X, S = [[-2.0], [-1.0], [1.0], [2.0]], [["a", {0, 1}]] * 2 + [["b", {0, 1}]] * 2
    >>> ClassPowerset(allowed=[["a", 0], ["b", 1]]).fit(X, S).predict([[-3], [3]]).tolist()
    [['a', 0], ['b', 1]]
    """

    prediction_parameters = ("decode",)

    # The fitted model. Combinations whose weights must be equal form a *group*, with one score.
    _codes: Array
    """Combinations x d: their ranked columns, in the order of the tie rule."""
    _group: Array
    """Each combination's group, which is its row of ``_W`` and ``_b``."""
    _W: Array
    """Groups x m."""
    _b: Array
    """Each group's bias, as that of one of its members."""

    def __init__(
        self,
        loss: str | Loss = "naive",
        alpha: float = 1e-3,
        *,
        decode: str = "joint",
        allowed: Any = None,
        solver: str = "lbfgs",
        max_iter: int = 2000,
        tol: float = 1e-7,
        learning_rate: float = 0.5,
        batch_size: int = 64,
        classes: Any = None,
        random_state: Seed = 0,
    ) -> None:
        self.loss = loss
        self.alpha = alpha
        self.decode = decode
        self.allowed = allowed
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.classes = classes
        self.random_state = random_state

    @property
    def combinations_(self) -> Any:
        return self._labels(self._codes)

    @property
    def coef_(self) -> Array:
        return self._W[self._group]

    @property
    def intercept_(self) -> Array:
        return self._b[self._group]

    @property
    def n_scores_(self) -> int:
        return len(self._b)

    def choose(self, probabilities: list[Array]) -> Array:
        if self.allowed is None:
            return super().choose(probabilities)
        options = self._positions(self._allowed_codes())  # allowed combinations x d
        # Where a row rules out every allowed combination, the floor picks one that is nearest.
        logs = [np.log(np.maximum(p, 1e-300, dtype=float)) for p in probabilities]
        best = []
        for rows in gen_batches(len(logs[0]), 1 + BLOCK // options.size):
            # d x rows x options. An option's score is the sum of its classes' log-probabilities.
            terms = [log[rows][:, c] for log, c in zip(logs, options.T)]
            best.append(first_best(np.sum(terms, axis=0)))
        return np.asarray(options[np.concatenate(best)])

    def _width(self) -> int:
        return math.prod(map(len, self.classes_)) if self.allowed is None else len(self.allowed)

    def _objectives(
        self, X: Any, candidates: Candidates, sample_weight: Array
    ) -> Iterator[Objective]:
        """The one objective: a softmax over the K combinations."""
        # 1. Refuse bad settings, and too many combinations, before any memory is taken.
        check_choice("decode", self.decode, ["joint", "marginal"])
        allowed = None if self.allowed is None else self._allowed_codes()
        K = math.prod(candidates.n_classes) if allowed is None else len(allowed)
        n, m = X.shape
        check_size(self, MAX_COMBINATIONS, _FEWER_COMBINATIONS, label_combinations=K)
        check_size(self, MAX_WEIGHTS, _FEWER_COMBINATIONS, combinations=K, weights_each=m + 1)
        self._check_loss(SOFTMAX_LOSSES, n, K)
        row_weight = row_weights(sample_weight, self)

        # 2. Find the combinations that need a score. Nothing is known about a user's loss, so for
        # that none is merged or left out.
        is_function = callable(self.loss)
        dtype = torch.float64 if is_function or K <= _MAX_DOUBLE_PRECISION else torch.float32
        combinations = Combinations(
            candidates.weights,
            dtype,
            merge=self.loss == "naive",
            allowed=allowed,
            keep_all=is_function,
        )
        if not combinations.totals.all():
            row = combinations.totals.argmin()
            raise ValueError(
                f"The candidates in row {row} include none of the allowed combinations."
            )
        self._codes, self._group = combinations.codes, combinations.group

        # 3. Put the loss on those scores.
        design = Design(X, dtype)
        if callable(self.loss):
            mask = combinations.block(slice(None)).numpy().T > 0  # n x K
            # Ours are in the order of the tie rule. The user's loss gets them in the product's.
            product_order = np.lexsort(self._positions(self._codes).T[::-1])
            yield Autograd(design, mask, self.loss, product_order, row_weight)
        else:
            naive_or_likelihood = SOFTMAX_LOSSES[self.loss]
            yield naive_or_likelihood(design, combinations, K, row_weight)

    def _keep(self, models: list[tuple[Array, Array]]) -> None:
        self._W, bias = models[0]
        # The fitted exp(score) is the sum over a group, so each member's score is lower by ln size.
        self._b = bias - np.log(np.bincount(self._group))

    def _allowed_codes(self) -> Array:
        """The allowed combinations as ranked columns, less any with a class that is not known."""
        allowed, names = self.allowed, list(self._layout.names)
        if isinstance(allowed, set | frozenset):
            allowed = sorted(allowed, key=repr)
        if isinstance(allowed, pd.DataFrame) and set(allowed.columns) == set(names):
            allowed = allowed[names]  # as a list in ``classes`` expects them
        what = "allowed combinations"  # for messages
        table = self._in_own_classes(parse_labels(allowed, what, self.classes), what)
        masks = self._ranked(table.masks)  # Each row has one True, or none for an unknown class.
        known = np.all([mask.any(axis=1) for mask in masks], axis=0)
        codes = np.column_stack([mask.argmax(axis=1) for mask in masks])
        return np.unique(codes[known], axis=0)

    def _scores(self, X: Any) -> Iterator[Array]:
        """Yield rows x groups: the scores X Wᵀ + b, for a block of rows at a time."""
        W = np.ascontiguousarray(self._W.T)
        for rows in gen_batches(X.shape[0], max(1, BLOCK // len(self._b))):
            scores = X[rows] @ W
            scores += self._b
            yield scores

    def _predict(self, X: Any) -> Array:
        check_choice("decode", self.decode, ["joint", "marginal"])
        if self.decode == "marginal":
            return super()._predict(X)
        best_groups = np.concatenate([first_best(scores) for scores in self._scores(X)])
        # The members of a group tie, and the first is the one that the tie rule picks.
        _, first_members = np.unique(self._group, return_index=True)
        return np.asarray(self._codes[first_members[best_groups]])

    def _predict_proba(self, X: Any) -> list[Array]:
        """A class's marginal is the sum of exp(score) over the combinations that hold it."""
        # With all dimensions' classes side by side, dimension j starts at column offsets[j].
        offsets = np.cumsum([0, *map(len, self.classes_)])
        # One entry for each combination and dimension: its group, and its class's column.
        groups = self._group.repeat(len(self.classes_))
        columns = (self._codes + offsets[:-1]).ravel()
        # Groups x classes: how many of each group's combinations hold each class.
        counts = sparse.coo_array(
            (np.ones(len(groups)), (groups, columns)), (len(self._b), offsets[-1])
        )
        # A dense product is faster, if the matrix is small.
        counts = counts.toarray() if math.prod(counts.shape) <= 4 * BLOCK else counts.tocsr()
        totals = []
        for block in map(torch.from_numpy, self._scores(X)):
            # The softmax but for its denominator, in base 2, which is faster.
            powers = block.sub_(block.amax(1, keepdim=True)).div_(math.log(2)).exp2_()
            totals.append(powers.numpy() @ counts)
        return np.hsplit(np.vstack(totals), offsets[1:-1])
