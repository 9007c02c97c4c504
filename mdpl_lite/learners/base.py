"""What every learner shares: input checks, the tie rule, and labels in and out.

A class is known in three ways, of which a subclass sees only the last::

    label           "oak"   in the user's tables
    position        2       in ``classes_``, which is ash, elm, oak, and so in ``predict_proba``
    ranked column   0       in ``_fit`` and ``_predict_proba``, where the commonest class is first

``ranking.py`` says why. ``_prepare`` ranks the columns on the way in. ``_unranked``, ``_positions``
and ``_labels`` undo that on the way out. An n x d array of ranked columns is called ``codes``.

In shapes, there are n rows, m features and d dimensions, and a dimension has k classes. A *cell* is
one row's candidate set in one dimension.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from types import MappingProxyType
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.utils import _safe_indexing, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from ..candidates import Candidates, Layout, parse, parse_labels
from ..candidates.checks import check_index
from ..candidates.masks import with_classes
from ..candidates.shapes import column_names
from ..common.arguments import Seed, make_rng
from ..common.arrays import Array
from ..common.progress import progress_bar
from ..common.threads import one_thread
from .inputs import cell_weights, check_finite, check_numeric, warn_of_doubtful_labels
from .ranking import rank_classes

SMALL_PROBLEM = 10**8
"""Multiplications in one pass over the data, below which a learner uses one thread.

Such a pass takes milliseconds, so threads would spend longer waiting for each other than working.
"""
PROGRESS_DELAY = 3.0
"""Seconds before a fit shows a progress bar."""
_PREDICTED_AT_ONCE = 2**24
"""Rows x classes in one block of ``predict``: 134 MB for each copy of the probabilities."""

_Item = TypeVar("_Item")


class Learner(BaseEstimator):
    """Base class of the learners, and of a method of one's own.

    A subclass writes ``_fit(X, candidates)`` and ``_predict_proba(X)``. The base class checks the
    input, breaks ties, and gives users their own labels back. If ``fit`` fails, the earlier fit
    stays as it was.

    Inside those two methods, each dimension's columns are *ranked*: the commonest class comes
    first. So taking the first of equal scores is the tie rule, and no name can change a result.

    Learners are not tagged as classifiers, because scikit-learn would then inspect the
    candidate sets as if they were plain labels.

    Attributes
    ----------
    classes_ : list of d arrays
        Each dimension's labels.
    default_grid : mapping of parameter name to values
        A class attribute: what ``run_experiment`` tunes when it is given no grid.
    prediction_parameters : tuple of names
        A class attribute: the parameters that can be changed without fitting again.

    Examples
    --------
    >>> class Centroids(Learner):
    ...     def _fit(self, X, candidates):
    ...         self.means_ = [s.T @ X / s.sum(axis=0)[:, None] for s in candidates.shares]
    ...     def _predict_proba(self, X):
    ...         return [1 / (1 + ((X[:, None] - m) ** 2).sum(axis=2)) for m in self.means_]
    >>> Centroids().fit([[0], [1], [9]], ["a", {"a", "b"}, "b"]).predict([[0], [8]]).tolist()
    ['a', 'b']
    """

    default_grid: ClassVar[Mapping[str, Sequence[Any]]] = MappingProxyType({})
    prediction_parameters: ClassVar[tuple[str, ...]] = ()

    # For a subclass that does not take these two as parameters.
    classes: Any = None
    random_state: Seed = 0

    _ranks: list[Array]
    """``_ranks[j][a]`` is the ranked column of ``classes_[j][a]``."""

    def fit(self, X: Any, S: Any) -> Self:
        """Learn from features ``X`` and candidate sets ``S``, with rows matched by position."""
        with self._fitting(X, S) as (features, candidates):
            self._fit(features, candidates)
        return self

    def fit_path(
        self, X: Any, S: Any, grid: Iterable[Mapping[str, Any]], **fit_params: Any
    ) -> Iterator[Self]:
        """Yield a fitted copy for each mapping of parameters in ``grid``, in order.

        The linear learners share work between fits that differ only in ``alpha``, which is
        fastest with the strongest penalty first. The results are those of ``fit``, within ``tol``.
        """
        for params in grid:
            yield clone(self).set_params(**clone(dict(params), safe=False)).fit(X, S, **fit_params)

    def predict(self, X: Any) -> Any:
        """Predict a label for each dimension, in a table shaped like the ``S`` of ``fit``.

        A tie goes to the class that was commoner in training, and then is settled by the seed.
        """
        features = self._check_features(X, reset=False)
        with self._threads(features):
            codes = self._predict(features)
        return self._labels(codes, X.index if isinstance(X, pd.DataFrame) else None)

    def predict_proba(self, X: Any) -> list[Array]:
        """Return an n x k array for each dimension, with columns ordered as ``classes_``.

        Rows sum to 1. ``estimates_truth`` says whether they estimate the true label's probability.
        """
        return self._unranked(self._probabilities(self._check_features(X, reset=False)))

    def score(self, X: Any, S: Any, sample_weight: Any = None) -> float:
        """One minus the partial Hamming loss: how often a prediction is a candidate.

        An unknown cell admits any class, so it counts as a hit for every model alike. To judge
        exact labels with the missing ones left out, use ``hamming_accuracy``.
        """
        predicted, given = parse_labels(self.predict(X), "predictions"), parse(S)
        check_rows(X, len(predicted), given)
        hits = given.contains(given.lined_up(predicted, "predictions"))
        return 1 - float(np.average(~hits, weights=cell_weights(sample_weight, given)))

    @property
    def estimates_truth(self) -> bool:
        """Whether ``predict_proba`` estimates the true label's probability, or only scores."""
        return False

    @property
    def has_held_out(self) -> bool:
        """Whether ``held_out_proba`` judges each training row by fits that did not see it."""
        return False

    def held_out_proba(self, X: Any) -> list[Array]:
        """``predict_proba``, but held out for the training rows if ``has_held_out``."""
        return self.predict_proba(X)

    def cell_likelihood(self, S: Any) -> list[Array]:
        """P(cell | true class), up to a factor in each cell: n x k arrays ordered as ``classes_``.

        By default this is 1 for a candidate, or its share of the top vote, and 0 for the other
        classes. An unknown cell is all ones, and one with no class of ``classes_`` all zeros.
        """
        return [weights.astype(float) for weights in self._in_own_classes(S).weights]

    def choose(self, probabilities: list[Array]) -> Array:
        """n x d positions in ``classes_``: each row's likeliest labels, under the tie rule.

        A learner that was given rules between labels returns a combination that obeys them.
        """
        return self._positions(self._decide(self._ranked(probabilities)))

    # What a subclass writes.

    def _fit(self, X: Any, candidates: Candidates) -> None:
        """Learn from a finite float array or CSR matrix, and candidates with ranked columns."""
        raise NotImplementedError(f"{type(self).__name__} must define _fit(X, candidates).")

    def _predict_proba(self, X: Any) -> list[Array]:
        """An n x k array of non-negative scores for each dimension, with ranked columns."""
        raise NotImplementedError(f"{type(self).__name__} must define _predict_proba(X).")

    # The steps of fit.

    @contextmanager
    def _fitting(self, X: Any, S: Any) -> Iterator[tuple[Any, Candidates]]:
        """The frame of every ``fit``: it yields ``_prepare(X, S)``, and limits the threads.

        If the block fails or is interrupted, every attribute goes back to its earlier value. So
        the block must assign new objects, and not change those of an earlier fit in place.
        """
        before = dict(vars(self))
        try:
            features, candidates = self._prepare(X, S)
            with self._threads(features):
                yield features, candidates
        except BaseException:
            self.__dict__ = before
            raise

    def _prepare(self, X: Any, S: Any) -> tuple[Any, Candidates]:
        """Check the training data. The candidates come back ranked, and without names."""
        if S is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None: "
                "pass the candidate sets as the second argument."
            )
        features = self._check_features(X, reset=True)
        candidates = with_classes(parse(S, self.classes))
        check_rows(X, features.shape[0], candidates)
        warn_of_doubtful_labels(candidates, self.classes)

        # Keep what it takes to answer in the user's terms.
        self.classes_ = candidates.classes
        self._layout = candidates.layout
        rng = make_rng(self.random_state)
        self._ranks = [rank_classes(cells, rng) for cells in candidates.weights]

        # From here on, a class is its ranked column, and a dimension is its position.
        return features, replace(
            candidates,
            weights=self._ranked(candidates.weights),
            classes=[np.arange(k) for k in candidates.n_classes],
            layout=Layout(tuple(range(len(self._ranks)))),
            index=None,
        )

    def _cell_weights(self, sample_weight: Any, candidates: Candidates) -> Array:
        """n x d weights for the candidates of ``_prepare``: ``sample_weight``, or else ones."""
        weights = cell_weights(sample_weight, replace(candidates, layout=self._layout))
        for name, column in zip(self._layout.names, weights.T):
            if not column.any():
                raise ValueError(f"sample_weight is zero for every cell of dimension {name!r}.")
        return weights

    # The steps of predict.

    def _predict(self, X: Any) -> Array:
        """n x d ranked columns of the predicted classes."""
        n_classes = sum(map(len, self.classes_))
        n = X.shape[0]
        step = max(1, _PREDICTED_AT_ONCE // n_classes)
        blocks = [X] if n <= step else (_safe_indexing(X, rows) for rows in gen_batches(n, step))
        return np.vstack([self._decide(self._probabilities(block)) for block in blocks])

    def _decide(self, ranked: list[Array]) -> Array:
        """n x d: the column to answer in each dimension, from ranked probabilities."""
        return np.column_stack([first_best(p) for p in ranked])

    def _probabilities(self, X: Any) -> list[Array]:
        """``_predict_proba``, checked and scaled to sum to 1 in each row."""
        with self._threads(X):
            scores = [np.asarray(p) for p in self._predict_proba(X)]
        found = [p.shape for p in scores]
        widths = [len(labels) for labels in self.classes_]
        if [shape[1:] for shape in found] != [(k,) for k in widths]:
            raise ValueError(
                f"{type(self).__name__}._predict_proba must return a list with an array of rows x "
                f"classes for each dimension, here with {widths} classes, not shapes {found[:9]}."
            )
        if not all(np.isfinite(p).all() and (p >= 0).all() for p in scores):
            raise ValueError(
                f"{type(self).__name__}._predict_proba returned scores that are negative, NaN or "
                "infinite. Pass them through a softmax, and look for a division by zero, as for a "
                "class that no row lists."
            )
        return [normalise(p) for p in scores]

    # Between the user's order and the ranked one. In the examples, classes_ is ash, elm, oak, the
    # ranked order is oak, ash, elm, and so the ranks are 1, 2, 0.

    def _ranked(self, arrays: list[Array]) -> list[Array]:
        """Reorder each dimension's columns, from ash, elm, oak to oak, ash, elm."""
        return [a.take(np.argsort(ranks), axis=1) for a, ranks in zip(arrays, self._ranks)]

    def _unranked(self, arrays: list[Array], axis: int = -1) -> list[Array]:
        """Reorder each dimension's columns, from oak, ash, elm back to ash, elm, oak."""
        return [a.take(ranks, axis=axis) for a, ranks in zip(arrays, self._ranks)]

    def _positions(self, codes: Array) -> Array:
        """Turn n x d ranked columns into positions in ``classes_``: 0, for oak, becomes 2."""
        return np.column_stack([np.argsort(ranks)[c] for ranks, c in zip(self._ranks, codes.T)])

    def _labels(self, codes: Array, index: Any = None) -> Any:
        """Turn n x d ranked columns into a table of the user's labels: 0 becomes "oak"."""
        columns = [labels[p] for labels, p in zip(self.classes_, self._positions(codes).T)]
        return self._layout.build(columns, index)

    # Used by both fit and predict.

    def _in_own_classes(self, S: Any, what: str = "candidates") -> Candidates:
        """A table of candidates, with the dimensions and classes of ``fit`` in their order."""
        check_is_fitted(self, "classes_")
        given = parse(S)
        # A stand-in for the training table: ``lined_up`` reads only its length and its layout.
        trained = replace(given, layout=self._layout)
        reordered = trained.lined_up(given, what)
        return reordered.over(self.classes_)

    def _check_features(self, X: Any, *, reset: bool) -> Any:
        """Return ``X`` as a finite float array or CSR matrix, in the columns' training order."""
        X = self._in_training_order(X, reset=reset)
        if isinstance(X, pd.DataFrame):
            check_numeric(X)
        features = validate_data(
            self,
            X,
            reset=reset,
            accept_sparse="csr",
            dtype=[np.float64, np.float32],
            ensure_all_finite=False,
        )
        check_finite(features, getattr(X, "columns", None))
        return features

    def _in_training_order(self, X: Any, *, reset: bool) -> Any:
        """A table as a pandas DataFrame, with its columns in the order of ``fit``."""
        given = column_names(X)
        if given and not isinstance(X, pd.DataFrame):
            # Older scikit-learn cannot read the column names of newer polars.
            X = pd.DataFrame({name: np.asarray(X[name]) for name in given})
        if not reset:
            check_is_fitted(self, "classes_")
            names = list(getattr(self, "feature_names_in_", []))
            if given and given != names and set(given) == set(names):
                return X[names]
        return X

    def _threads(self, X: Any) -> AbstractContextManager[None]:
        """One thread for a small problem, and the caller's settings for a large one."""
        entries = X.nnz if sparse.issparse(X) else math.prod(getattr(X, "shape", ()))
        return one_thread() if entries * self._width() < SMALL_PROBLEM else nullcontext()

    def _width(self) -> int:
        """About how many weights each feature is multiplied by."""
        return sum(len(labels) for labels in self.classes_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        tags.target_tags.multi_output = True
        return tags


class WeightedLearner(Learner):
    """A learner whose ``fit`` takes ``sample_weight``. A subclass writes ``_fit_weighted``."""

    def fit(self, X: Any, S: Any, sample_weight: Any = None) -> Self:
        """Learn from features ``X`` and candidate sets ``S``, with rows matched by position.

        ``sample_weight`` holds a weight for each row or, for learners that treat each dimension
        on its own, a table with one for each cell.
        """
        with self._fitting(X, S) as (features, candidates):
            self._fit_weighted(features, candidates, self._cell_weights(sample_weight, candidates))
        return self

    def _fit_weighted(self, X: Any, candidates: Candidates, sample_weight: Array) -> None:
        """As ``_fit``, with an n x d array of weights."""
        raise NotImplementedError


def with_progress(items: Sequence[_Item], unit: str) -> Iterator[_Item]:
    """Go through the steps of a fit, with a progress bar if they take long."""
    with progress_bar(len(items), unit, delay=PROGRESS_DELAY) as bar:
        for item in items:
            yield item
            bar.update()


def step_counter() -> Any:
    """A progress bar, to use in a ``with`` block, for a solver whose steps are not known ahead."""
    return progress_bar(0, "step", delay=PROGRESS_DELAY)


def first_best(scores: Array) -> Array:
    """The first column of each row that is within rounding error of the row's largest."""
    top = scores.max(axis=1, keepdims=True)
    return np.asarray((scores >= top - 1e-9 * np.maximum(np.abs(top), 1)).argmax(axis=1))


def normalise(scores: Array) -> Array:
    """Scale rows of non-negative scores to sum to 1; a row of zeros becomes uniform."""
    scores = np.where(scores.any(axis=1, keepdims=True), scores, 1.0)
    return np.asarray(scores / scores.sum(axis=1, keepdims=True))


def check_rows(X: Any, n: int, candidates: Candidates) -> None:
    """Refuse features and candidates whose rows do not correspond."""
    if n != len(candidates):
        raise ValueError(f"X has {n} rows, but S has {len(candidates)}.")
    if isinstance(X, pd.DataFrame):
        check_index("X", X.index, candidates)
