"""Any scikit-learn model as a partial-label learner."""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.multioutput import MultiOutputRegressor
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.validation import validate_data

from ..candidates import Candidates
from ..candidates.posterior import posterior
from ..common.arguments import Seed, check_number, make_rng
from ..common.arrays import Array
from .base import normalise, with_progress
from .held_out import HeldOut, HeldOutLearner, assign_folds, linked_groups
from .inputs import check_entries
from .pipelines import fit_argument
from .sharpening import best_power, sharpen

MAX_ENTRIES = 60_000_000
"""Rows x classes. A round keeps about eight such matrices, or 4 GB, besides the estimator."""
MAX_ENTRIES_WITH_TREES = 20_000_000
"""With the default estimator, each of whose nodes keeps a number for every class."""
_NEGLIGIBLE = 1e-3
"""A candidate with less weight than this is not worth a row of its own."""


class SelfTraining(HeldOutLearner):
    """Fit an ordinary model to soft labels, and refine those with its held-out predictions.

    This is EM with any model as the M-step. Each cell starts with its weight spread over its
    candidates, evenly or by votes. A round predicts every row from the other folds, and shares the
    weight among the row's candidates in proportion (votes stay on as a prior). Held-out
    predictions are needed because a flexible model repeats its own training targets. The final
    model is fitted to all rows. Each dimension is treated on its own.

    Predictions are raised to the power, between 1/4 and 8, that makes the held-out candidates
    likeliest. So ``predict_proba`` estimates the true label's probability even where the model's
    own output is too flat or too sharp. A tie goes to the class that was commoner in training.
    More than 60 million rows x classes are refused, or 20 million with the default estimator.

    Copies of a row, and rows that share a value of ``fit``'s ``groups``, share a fold. Its
    ``sample_weight``, for rows or for cells, needs an estimator that takes it too.

    Parameters
    ----------
    estimator : classifier, regressor or pipeline, optional
        By default 50 extra trees with leaves of at least 3 rows. A regressor is fitted to the
        weights. A classifier gets a weighted copy of each row for each of its candidates or, if
        it takes no ``sample_weight``, one candidate drawn by weight. Your estimator gets
        the rows of ``X`` as they are, so a pipeline can take raw text or a mixed table. A polars
        or Arrow table arrives as a pandas DataFrame.
    n_rounds : int
        Rounds of refinement. With 0 the model is fitted to the starting weights, and its
        probabilities still include distractors.
    cv : int
        Folds. A dimension takes ``n_rounds * cv + 1`` fits, or ``cv + 1`` if its labels are exact.
    classes : list of lists, or dict of lists by column name, optional
        The label space; by default the labels seen in ``fit``.
    random_state : int, Generator or None
        Draws the folds, and seeds every part of ``estimator`` whose own seed is None.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> X = [[-3.0], [-2.0], [-1.0], [1.0], [2.0], [3.0]]
    >>> S = [{"a", "b"}, {"a", "c"}, "a", "b", {"b", "c"}, {"a", "b"}]
    >>> SelfTraining(LogisticRegression()).fit(X, S).predict([[-2.5], [2.5]]).tolist()
    ['a', 'b']
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_rounds: int = 3,
        cv: int = 3,
        classes: Any = None,
        random_state: Seed = 0,
    ) -> None:
        self.estimator = estimator
        self.n_rounds = n_rounds
        self.cv = cv
        self.classes = classes
        self.random_state = random_state

    @property
    def estimates_truth(self) -> bool:
        return self.n_rounds > 0

    def _fit_grouped(
        self, X: Any, candidates: Candidates, sample_weight: Array, groups: Any
    ) -> None:
        check_number("n_rounds", self.n_rounds, 0, whole=True)
        check_number("cv", self.cv, 2, whole=True)
        estimator = self.estimator
        if estimator is None:
            estimator = ExtraTreesRegressor(50, min_samples_leaf=3, max_features=0.5)
            check_entries(self, candidates, MAX_ENTRIES_WITH_TREES, bytes_each=250)
        check_entries(self, candidates, MAX_ENTRIES, bytes_each=64)
        rng = make_rng(self.random_state)
        template, linked = seeded(estimator, rng), linked_groups(X, groups)
        if (sample_weight != 1).any() and not fit_argument(template, "sample_weight"):
            raise ValueError(f"sample_weight was given, but {template!r} does not take it.")
        # A pipeline takes step__sample_weight only while metadata routing is off.
        with config_context(enable_metadata_routing=False):
            fits = [
                self._fit_dimension(template, X, weights, sample_weight[:, j], linked, rng)
                for j, weights in enumerate(with_progress(candidates.weights, "dimension"))
            ]
        self._models, self._powers, held_out = map(list, zip(*fits))
        self._held_out = HeldOut(X, held_out) if self.n_rounds else None

    def _fit_dimension(
        self,
        template: Any,
        X: Any,
        weights: Array,
        sample_weight: Array,
        groups: Array,
        rng: np.random.Generator,
    ) -> tuple["SoftModel", float, Array]:
        """One dimension's final model, its power, and its held-out probabilities."""
        # A set that holds every class equally says nothing, and would only teach the model its
        # own guess.
        informative = (weights.min(axis=1) < 1) & (sample_weight > 0)
        exact = ((weights[informative] > 0).sum(axis=1) == 1).all()
        targets, power, p = normalise(weights), 1.0, np.ones(weights.shape)

        def fitted(rows: Array) -> SoftModel:
            X_rows = _safe_indexing(X, rows)
            return SoftModel(template, X_rows, targets[rows], sample_weight[rows], rng)

        for _ in range(min(self.n_rounds, 1) if exact else self.n_rounds):
            folds = assign_folds(groups, self.cv, rng)
            for fold in range(folds.max() + 1):
                held = folds == fold
                p[held] = fitted(informative & ~held)(_safe_indexing(X, held))
            power = best_power(p[informative], weights[informative], sample_weight[informative])
            p = sharpen(p, power)
            targets = posterior(p, weights)
        return fitted(informative), power, p

    def _predict_proba(self, X: Any) -> list[Array]:
        return [sharpen(model(X), power) for model, power in zip(self._models, self._powers)]

    def _check_features(self, X: Any, *, reset: bool) -> Any:
        """Only a user's estimator knows what it can take, so it is left to check the values."""
        if self.estimator is None:
            return super()._check_features(X, reset=reset)
        if reset:
            self.__dict__.pop("n_features_in_", None)  # A list of texts has no width to put there.
        X = self._in_training_order(X, reset=reset)
        validate_data(self, X, reset=reset, skip_check_array=True)
        return np.array(X, dtype=object) if isinstance(X, list | tuple) else indexable(X)[0]


def seeded(estimator: Any, rng: np.random.Generator) -> Any:
    """A copy of a scikit-learn classifier or regressor, with its open seeds filled in."""
    needs = ("fit", "predict", "get_params")
    if isinstance(estimator, type) or not all(hasattr(estimator, name) for name in needs):
        raise TypeError(
            "estimator must be a scikit-learn classifier or regressor, such as "
            f"RandomForestClassifier(), not {estimator!r}."
        )
    seeds = {}
    for name, value in estimator.get_params().items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            seeds[name] = int(rng.integers(2**31))
    return clone(estimator).set_params(**seeds)


class SoftModel:
    """An estimator fitted to rows of weights. Called on rows, it gives positive probabilities."""

    def __init__(
        self, template: Any, X: Any, targets: Array, sample_weight: Array, rng: np.random.Generator
    ) -> None:
        weighted = targets * sample_weight[:, None]
        self._mean = normalise(weighted.sum(axis=0, keepdims=True))[0]
        self._model: Any = None
        if not len(targets) or (targets == targets[0]).all():
            return
        model, argument = clone(template), fit_argument(template, "sample_weight")
        if not is_classifier(model):
            if not get_tags(model).target_tags.multi_output:
                model = MultiOutputRegressor(model)
            extra = {argument: sample_weight} if argument and (sample_weight != 1).any() else {}
            self._model = model.fit(X, targets, **extra)
            return
        if argument:
            rows, labels = np.nonzero(targets >= _NEGLIGIBLE * targets.max(axis=1, keepdims=True))
            extra = {argument: weighted[rows, labels]}
        else:
            rows, extra = np.arange(len(targets)), {}
            labels = (targets / rng.exponential(size=targets.shape)).argmax(axis=1)
        # Some classifiers insist on the labels 0, 1, 2 and so on, with none missing.
        self._seen, labels = np.unique(labels, return_inverse=True)
        if len(self._seen) > 1:
            self._model = model.fit(_safe_indexing(X, rows), labels, **extra)

    def __call__(self, X: Any) -> Array:
        p = np.zeros((X.shape[0], len(self._mean)))
        if self._model is None:
            p[:] = self._mean
        elif not is_classifier(self._model):
            p[:] = self._model.predict(X).clip(0)
        elif hasattr(self._model, "predict_proba"):
            p[:, self._seen] = self._model.predict_proba(X)
        elif hasattr(self._model, "decision_function"):
            scores = self._model.decision_function(X)
            p[:, self._seen] = softmax(np.c_[-scores, scores] if scores.ndim == 1 else scores, 1)
        else:
            p[np.arange(len(p)), self._seen[self._model.predict(X)]] = 1
        # A zero would be final: no later round could give that candidate any weight.
        return normalise(p + 0.01 * self._mean + 1e-6)
