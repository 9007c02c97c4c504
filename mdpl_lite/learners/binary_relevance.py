"""MDPL-BR: one linear partial-label model for each dimension."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from scipy.special import softmax

from ..candidates import Candidates
from ..common.arguments import Seed
from ..common.arrays import Array
from .inputs import check_size
from .linear.autograd import Autograd
from .linear.clpl import CLPL
from .linear.combinations import Combinations
from .linear.design import Design
from .linear.learner import (
    MAX_TOTAL_WEIGHTS,
    MAX_WEIGHTS,
    SOFTMAX_LOSSES,
    LinearLearner,
)
from .linear.objectives import Objective
from .own_loss import Loss

_FEWER_WEIGHTS = (
    "Reduce the features, with TruncatedSVD or a vectoriser's max_features, or use CandidateKNN, "
    "which has no weights."
)


class BinaryRelevance(LinearLearner):
    """The paper's MDPL-BR (section 4.1): a linear model for each dimension on its own.

    Minimises the mean loss, summed over dimensions, plus (alpha / 2)·‖W‖²; biases are not
    penalised. Tied scores go to the class that was commoner in training. More than
    33,554,432 weights in one dimension (about 9 GB to fit), or 536,870,912 in all, are refused.
    With ``sample_weight``, for rows or for cells, each dimension's mean is a weighted one.

    Parameters
    ----------
    loss : {"clpl", "naive", "likelihood"} or function
        ``"clpl"`` is the paper's choice, here with the squared hinge; it ignores votes.
        ``"naive"`` is cross-entropy against a target spread over the candidates, evenly or by
        votes. ``"likelihood"`` is minus the log-probability of the candidates, with votes as a
        prior. Only with the last does ``predict_proba`` estimate the true label's probability;
        the other two give normalised scores. A function ``loss(scores, mask)`` gets one
        dimension's two rows x classes tensors, with columns ordered as ``classes_``, and returns
        the mean loss, as those in :mod:`mdpl_lite.losses` do. It is differentiated by autograd,
        ignores votes, and is limited to 33,554,432 rows x classes.
    alpha : float
        The penalty. On exact labels the last two losses are logistic regression, with
        scikit-learn's C = 1 / (n·alpha), or 2 / (n·alpha) with two classes.
    solver : {"lbfgs", "sgd"}
        The paper uses minibatch SGD. Both minimise the same objective.
    max_iter : int
        The most L-BFGS steps, or passes of SGD over the data. Stopping there warns.
    tol : float
        Stop when further steps gain less than this share of the objective's whole decrease.
    learning_rate : float
        SGD's first step, as a multiple of the inverse of each weight's estimated curvature.
    batch_size : int
        Rows in an SGD minibatch.
    classes : list of lists, or dict of lists by column name, optional
        The label space; by default the labels seen in ``fit``.
    random_state : int, Generator or None
        Orders the minibatches, and settles ties between equally common classes.

    Attributes
    ----------
    coef_, intercept_ : lists of d arrays, of shapes (k_j, m) and (k_j,)
        Ordered as ``classes_``. Under the last two losses, a class that is never a candidate
        has an intercept of minus infinity.
    objective_ : float
        The value reached.
    n_iter_ : int
        The most iterations that any dimension took.

    Examples
    --------
    >>> X = [[-2.0], [-1.0], [1.0], [2.0]]
    >>> S = [[{"a", "b"}, "x"], [{"a", "c"}, "x"], [{"a", "c"}, None], [{"b", "c"}, "y"]]
    >>> BinaryRelevance().fit(X, S).predict([[-1.5], [1.5]]).tolist()
    [['a', 'x'], ['c', 'y']]
    """

    def __init__(
        self,
        loss: str | Loss = "clpl",
        alpha: float = 1e-2,
        *,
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
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.classes = classes
        self.random_state = random_state

    @property
    def coef_(self) -> list[Array]:
        return self._unranked(self._W, axis=0)

    @property
    def intercept_(self) -> list[Array]:
        return self._unranked(self._b)

    def _objectives(
        self, X: Any, candidates: Candidates, sample_weight: Array
    ) -> Iterator[Objective]:
        """One for each dimension. ``_scored`` notes the ranked columns that it has a score for."""
        (n, m), sizes = X.shape, candidates.n_classes
        self._check_loss(["clpl", *SOFTMAX_LOSSES], n, max(sizes))
        check_size(self, MAX_WEIGHTS, _FEWER_WEIGHTS, classes=max(sizes), weights_each=m + 1)
        check_size(self, MAX_TOTAL_WEIGHTS, _FEWER_WEIGHTS, classes=sum(sizes), weights_each=m + 1)
        design = Design(X, torch.float64)
        self._scored = [np.arange(k) for k in sizes]
        for j, (cells, weight) in enumerate(zip(candidates.weights, sample_weight.T)):
            if callable(self.loss):
                yield Autograd(design, cells > 0, self.loss, self._ranks[j], weight)
            elif self.loss == "clpl":
                yield CLPL(design, cells > 0, weight)
            else:
                # The powerset of one dimension: its classes, less those that no row lists.
                listed = Combinations([cells], design.dtype, merge=False)
                self._scored[j] = listed.codes[:, 0]
                yield SOFTMAX_LOSSES[self.loss](design, listed, sizes[j], weight)

    def _keep(self, models: list[tuple[Array, Array]]) -> None:
        # A class without a score keeps these values, and has probability 0.
        self._W = [np.zeros((len(labels), self.n_features_in_)) for labels in self.classes_]
        self._b = [np.full(len(labels), -np.inf) for labels in self.classes_]
        for W, b, scored, model in zip(self._W, self._b, self._scored, models):
            W[scored], b[scored] = model

    def _predict_proba(self, X: Any) -> list[Array]:
        return [softmax(X @ W.T + b, axis=1) for W, b in zip(self._W, self._b)]
