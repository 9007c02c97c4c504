"""An ensemble of small class powersets, as the paper suggests for many dimensions."""

import itertools
import math
from typing import Any

import numpy as np

from ..candidates import Candidates
from ..common.arguments import Seed, make_rng
from ..common.arrays import Array
from .base import WeightedLearner, with_progress
from .class_powerset import ClassPowerset
from .inputs import check_size, row_weights, unless_auto
from .linear.learner import MAX_TOTAL_WEIGHTS

_SMALL_POWERSET = 512
"""Combinations: three dimensions of eight classes, which keeps each member quick to fit."""


class RandomSubsets(WeightedLearner):
    """Fit a class powerset to each of several small, overlapping subsets of the dimensions.

    A dimension's probabilities are the mean of its marginals in the subsets that hold it. With
    subsets of one dimension this is ``BinaryRelevance`` with the same loss; with all of them,
    ``ClassPowerset(decode="marginal")``. A tie goes to the class that was commoner in training.

    Parameters
    ----------
    subset_size : int or "auto"
        Dimensions in a subset; more than there are means all. ``"auto"`` is the largest of 3, 2
        and 1 with which no subset could have more than 512 combinations.
    n_subsets : int or "auto"
        How many different subsets to draw, or all if there are fewer. ``"auto"`` is twice the
        number of dimensions. Each draw prefers the dimensions used least so far.
    loss : {"naive", "likelihood"}
        As in :class:`ClassPowerset`. Both use votes. ``predict_proba`` estimates the true
        label's probability only with ``"likelihood"``.
    alpha, max_iter, tol
        For each subset's :class:`ClassPowerset`.
    classes : list of lists, or dict of lists by column name, optional
        The label space; by default the labels seen in ``fit``.
    random_state : int, Generator or None
        Draws the subsets, and settles ties between equally common classes.

    Attributes
    ----------
    subsets_ : list of tuples
        The positions of each subset's dimensions.
    n_iter_ : int
        The most iterations that any subset took.

    Examples
    --------
    >>> X = [[-2.0], [-1.0], [1.0], [2.0]]
    >>> S = [["a", "x", {0, 1}], ["a", None, 0], [{"a", "b"}, "y", 1], ["b", "y", 1]]
    >>> model = RandomSubsets(subset_size=2).fit(X, S)
    >>> model.subsets_, model.predict([[3.0]]).tolist()
    ([(0, 1), (0, 2), (1, 2)], [['b', 'y', 1]])
    """

    def __init__(
        self,
        subset_size: int | str = "auto",
        n_subsets: int | str = "auto",
        *,
        loss: str = "naive",
        alpha: float = 1e-3,
        max_iter: int = 1000,
        tol: float = 1e-7,
        classes: Any = None,
        random_state: Seed = 0,
    ) -> None:
        self.subset_size = subset_size
        self.n_subsets = n_subsets
        self.loss = loss
        self.alpha = alpha
        self.max_iter = max_iter
        self.tol = tol
        self.classes = classes
        self.random_state = random_state

    @property
    def estimates_truth(self) -> bool:
        return ClassPowerset(self.loss).estimates_truth

    def _fit_weighted(self, X: Any, candidates: Candidates, sample_weight: Array) -> None:
        d, weights = len(candidates.names), row_weights(sample_weight, self)
        largest = sorted(candidates.n_classes, reverse=True)
        affordable = 1 + sum(math.prod(largest[:size]) <= _SMALL_POWERSET for size in (2, 3))
        size = min(d, unless_auto("subset_size", self.subset_size, 1, whole=True) or affordable)
        count = unless_auto("n_subsets", self.n_subsets, 1, whole=True) or 2 * d
        if count * size < d:
            raise ValueError(
                f"{count} subsets of size {size} cannot cover {d} dimensions. Raise n_subsets to "
                f"at least {math.ceil(d / size)}."
            )

        self.subsets_ = _draw_subsets(d, size, count, make_rng(self.random_state))
        scores = sum(math.prod(candidates.select(subset).n_classes) for subset in self.subsets_)
        remedy = "Lower subset_size or n_subsets."
        check_size(self, MAX_TOTAL_WEIGHTS, remedy, scores=scores, weights_each=X.shape[1] + 1)
        self._members = [
            ClassPowerset(self.loss, self.alpha, max_iter=self.max_iter, tol=self.tol).fit(
                X, candidates.select(subset), weights
            )
            for subset in with_progress(self.subsets_, "subset")
        ]
        self.n_iter_ = max(member.n_iter_ for member in self._members)

    def _predict_proba(self, X: Any) -> list[Array]:
        totals = [np.zeros((X.shape[0], len(labels))) for labels in self.classes_]
        for subset, member in zip(self.subsets_, self._members):
            for j, marginal in zip(subset, member.predict_proba(X)):
                totals[j] += marginal
        return totals


def _draw_subsets(d: int, size: int, count: int, rng: np.random.Generator) -> list[tuple[int, ...]]:
    """Different subsets, which between them hold every dimension about equally often."""
    chosen: set[tuple[int, ...]] = set()
    uses = np.zeros(d, dtype=int)
    for _ in range(min(count, math.comb(d, size))):
        least_used_first = np.lexsort((rng.permutation(d), uses)).tolist()
        options = (tuple(sorted(c)) for c in itertools.combinations(least_used_first, size))
        subset = next(option for option in options if option not in chosen)
        chosen.add(subset)
        uses[list(subset)] += 1
    return sorted(chosen)
