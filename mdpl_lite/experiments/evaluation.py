"""Tune, fit and score methods on one split."""

import json
import reprlib
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from .. import metrics
from ..candidates import Candidates, parse, parse_labels
from ..common.arrays import Array
from ..learners.base import Learner
from ..learners.pipelines import last_step
from .fingerprint import closure, fingerprint
from .protocol import Method, Split
from .recording import recorded_warnings
from .rows import Row


def evaluate(methods: Sequence[Method], splits: Sequence[Split], cv: int) -> list[Row]:
    """Fit once, and return the measurements of each method on its own split.

    The methods differ only in their ``prediction_parameters``. The splits have the same rows, and
    may differ in their candidate sets only if the methods are trained on true labels.
    """
    # Under a back end of threads, the process's time would include that of other jobs.
    is_alone = threading.current_thread() is threading.main_thread()
    clock = time.process_time if is_alone else time.thread_time
    start = clock()
    with recorded_warnings() as kinds:
        rows = list(_tune_and_score(methods, splits, cv))
    seconds = round((clock() - start) / len(methods), 3)
    return [row | {"cpu_seconds": seconds, "warnings": " | ".join(sorted(kinds))} for row in rows]


def _tune_and_score(methods: Sequence[Method], splits: Sequence[Split], cv: int) -> Iterator[Row]:
    """Not ``GridSearchCV``, which would preprocess and parse again for every grid point."""
    method, split = methods[0], splits[0]
    grid, labels = method.points, method.labels_of(split.data)
    scores = np.full((len(grid), len(methods)), np.nan)
    if len(grid) > 1:
        folds = [
            _validate(methods, _Fold(method, split, labels, *rows)) for rows in split.folds(cv)
        ]
        scores = np.mean(folds, axis=0)

    # These fits start afresh, so that a stored row can be refitted from its parameters alone.
    final = _Fold(method, split, labels, split.train, split.test)
    data = split.data
    known = parse(data.Y if method.labels == "true" else data.S, data.classes).take(split.test)
    models = {}
    for method, split, by_point in zip(methods, splits, scores.T):
        best = by_point.round(12).argmax()
        if best not in models:
            models[best] = final.fit(grid[best])
        model = _decoding(models[best], method, grid[best])
        predicted = parse_labels(model.predict(final.X_held), "predictions")
        _check_labels(predicted, known)
        yield _score(split, model, final.X_held, predicted) | {
            "params": params_text(grid[best]),
            "cv_score": by_point[best],
            "n_train": len(split.train),
            "n_test": len(split.test),
            "seed": split.seed,
        }


class _Fold:
    """Training rows and held-out rows, preprocessed, with the estimator to fit to them."""

    def __init__(self, method: Method, split: Split, labels: Any, train: Array, held: Array):
        data = split.data
        self.X, self.X_held = _safe_indexing(data.X, train), _safe_indexing(data.X, held)
        self.S, self.S_held = _safe_indexing(labels, train), _safe_indexing(labels, held)
        if method.preprocessor is not None:
            preprocessor = _seeded(method.preprocessor, split)
            self.X = preprocessor.fit_transform(self.X)
            self.X_held = preprocessor.transform(self.X_held)
        self.template = _seeded(method.estimator, split)
        self.extra = {}
        if data.groups is not None and has_fit_parameter(self.template, "groups"):
            self.extra["groups"] = _safe_indexing(data.groups, train)

    def fit(self, params: dict[str, Any]) -> Any:
        model = clone(self.template, safe=False)
        if params:
            model.set_params(**clone(params, safe=False))
        model.fit(self.X, self.S, **self.extra)
        return model


def _validate(methods: Sequence[Method], fold: _Fold) -> Array:
    """Grid points x methods: the partial Hamming accuracy on the held-out rows."""
    grid, S = methods[0].points, parse(fold.S_held)
    models: Iterator[Any] = map(fold.fit, grid)
    if isinstance(fold.template, Learner):  # Each of its fits may start from the one before.
        models = fold.template.fit_path(fold.X, fold.S, grid, **fold.extra)
    scores = np.empty((len(grid), len(methods)))
    for g, model in enumerate(models):
        for m, method in enumerate(methods):
            predicted = _decoding(model, method, grid[g]).predict(fold.X_held)
            scores[g, m] = 1 - metrics.partial_hamming_loss(S, predicted)
    return scores


def _seeded(estimator: Any, split: Split) -> Any:
    """A copy, with the label space and seeds that it leaves open filled in."""
    estimator = clone(estimator, safe=False)
    if hasattr(estimator, "get_params"):
        fill = {"random_state": split.seed, "classes": split.data.classes}
        for name, value in estimator.get_params().items():
            if value is None and (last := name.rpartition("__")[2]) in fill:
                estimator.set_params(**{name: fill[last]})
    return estimator


def _decoding(model: Any, method: Method, params: Mapping[str, Any]) -> Any:
    """The fitted model, set to predict as this method does."""
    for name in getattr(model, "prediction_parameters", ()):
        setattr(model, name, params.get(name, getattr(method.estimator, name)))
    return model


def _score(split: Split, model: Any, X: Any, predicted: Candidates) -> Row:
    """What a fitted model achieves on the test rows, whose features are ``X``."""
    data = split.data
    S = parse(_safe_indexing(data.S, split.test))
    row: Row = dict.fromkeys(["hamming_accuracy", "balanced_accuracy", "global_accuracy"], np.nan)
    row["partial_accuracy"] = 1 - metrics.partial_hamming_loss(S, predicted)
    row["stated_probability"] = np.nan
    row["test_rows"] = fingerprint([split.test.tolist(), np.shape(data.X)[0]])
    if data.Y is not None:
        Y = parse(_safe_indexing(data.Y, split.test))
        row["hamming_accuracy"] = metrics.hamming_accuracy(Y, predicted)
        row["balanced_accuracy"] = metrics.balanced_accuracy(Y, predicted)
        row["global_accuracy"] = 1 - metrics.global_loss(Y, predicted)
        row["test_rows"] = fingerprint([split.test.tolist(), Y.classes, Y.masks])
        if getattr(last_step(model)[1], "estimates_truth", False):
            masks = predicted.over(model.classes_).masks
            stated = [p[mask] for p, mask in zip(model.predict_proba(X), masks)]
            known = ~predicted.lined_up(Y, "true labels").unknown
            row["stated_probability"] = np.column_stack(stated)[known].mean()
    return row


def _check_labels(predicted: Candidates, known: Candidates) -> None:
    """Refuse predictions that are no labels at all, and so would be scored as mere mistakes."""
    predicted = known.lined_up(predicted, "predictions")
    for name, given, labels in zip(known.names, predicted.classes, known.classes):
        if strangers := set(given.tolist()) - set(labels.tolist()):
            raise ValueError(
                f"predict returned {strangers.pop()!r} for the dimension {name!r}, whose labels "
                f"are {reprlib.repr(labels.tolist())}. Return the labels, and not their positions."
            )


def params_text(params: Mapping[str, Any]) -> str:
    """Chosen parameters as they are stored: JSON, with anything else spelt for a reader."""
    return json.dumps(params, default=_spelt)


def _spelt(value: Any) -> Any:
    """A function is shown with the values that it was made with, as in ``loss(q=0.5)``."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, partial):
        function, given = value.func, value.keywords
    elif isinstance(value, FunctionType):
        function, given = value, closure(value)
    else:
        return repr(value)
    arguments = ", ".join(f"{name}={reprlib.repr(given[name])}" for name in given)
    return f"{getattr(function, '__name__', function)}({arguments})"
