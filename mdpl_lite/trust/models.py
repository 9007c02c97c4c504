"""One view of any fitted model: a learner or a plain classifier, also in a pipeline or search."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing, indexable
from sklearn.utils.validation import check_is_fitted

from ..candidates import Candidates, parse
from ..common.arrays import Array
from ..learners.base import Learner, check_rows, first_best
from ..learners.pipelines import unwrap


def take_rows(table: Any, rows: Any) -> Any:
    """Rows by position, from a DataFrame, array, sparse matrix or list."""
    return _safe_indexing(indexable(table)[0], rows)


def read_sets(X: Any, S: Any) -> Candidates:
    """Parse candidate sets, and check that their rows are those of the features."""
    table = parse(S)
    check_rows(X, X.shape[0] if hasattr(X, "shape") else len(X), table)
    return table


class ClassifierView:
    """Anything with ``predict_proba`` and ``classes_``. Its dimensions are matched by position.

    Every list that goes in or comes out has the dimensions in the order of the user's table.
    """

    estimates_truth = True
    has_held_out = False

    def __init__(self, model: Any, classes: list[Array]) -> None:
        self.model, self.classes = model, classes
        self.noise = np.zeros(len(classes))
        """The share of wrong sets that ``likelihoods`` allows for, in each dimension."""

    def probabilities(self, X: Any) -> list[Array]:
        """An n x k array for each dimension."""
        p = self.model.predict_proba(X)
        if not isinstance(p, list) and len(self.classes) > 1:
            # A multi-label classifier gives one column, P(second class), for each dimension.
            p = [np.column_stack([1 - column, column]) for column in np.transpose(p)]
        elif not isinstance(p, list):
            p = [p]
        arrays = [np.asarray_chkfinite(part, dtype=float) for part in p]
        if [part.shape[1] for part in arrays] != list(map(len, self.classes)):
            raise ValueError("The columns of the model's predict_proba do not match its classes_.")
        return arrays

    def held_out(self, X: Any) -> list[Array]:
        """The same, but from fits that did not see the row if ``has_held_out``."""
        return self.probabilities(X)

    def predict(self, X: Any) -> Array:
        """d x n predicted labels. With class weights or rules, they need not be the likeliest."""
        if hasattr(self.model, "predict"):
            return np.asarray(pd.DataFrame(self.model.predict(X)), dtype=object).T
        codes = self.choose(self.probabilities(X)).T
        return np.array([labels[own] for labels, own in zip(self.classes, codes)], dtype=object)

    def likelihoods(self, table: Candidates) -> list[Array]:
        """P(cell | true class), up to a factor in each cell."""
        return table.over(self.classes).weights

    def choose(self, probabilities: list[Array]) -> Array:
        """n x d positions in ``classes``. As in scikit-learn, a tie goes to the first."""
        return np.column_stack([first_best(p) for p in probabilities])


class LearnerView(ClassifierView):
    """A learner, through the capabilities that it declares. Its dimensions may have names."""

    def __init__(self, model: Any, X: Any, table: Candidates) -> None:
        self.model = model
        self._transformers, self.learner = unwrap(model)
        self.estimates_truth = self.learner.estimates_truth
        self.has_held_out = self.learner.has_held_out
        # A prediction shows the names that the dimensions had in training.
        example = parse(model.predict(take_rows(X, [0])))
        names = table.take([0]).lined_up(example, "predictions").names
        self._order = [example.names.index(name) for name in names]
        self.classes = self._in_table_order(self.learner.classes_)
        self.noise = np.broadcast_to(getattr(self.learner, "noise_", 0), len(names))[self._order]

    def encode(self, X: Any) -> Any:
        """The features as the learner gets them."""
        for transformer in self._transformers:
            X = transformer.transform(X)
        return X

    def _in_table_order(self, by_dimension: Any) -> list[Array]:
        return [by_dimension[j] for j in self._order]

    def probabilities(self, X: Any) -> list[Array]:
        return self._in_table_order(self.model.predict_proba(X))

    def held_out(self, X: Any) -> list[Array]:
        return self._in_table_order(self.learner.held_out_proba(self.encode(X)))

    def predict(self, X: Any) -> Array:
        return super().predict(X)[self._order]

    def likelihoods(self, table: Candidates) -> list[Array]:
        return self._in_table_order(self.learner.cell_likelihood(table))

    def choose(self, probabilities: list[Array]) -> Array:
        codes: Array = self.learner.choose([probabilities[j] for j in np.argsort(self._order)])
        return codes[:, self._order]


def check_probabilistic(model: Any) -> None:
    """Refuse a model that gives no probabilities."""
    if isinstance(model, type) or not hasattr(model, "predict_proba"):
        raise TypeError(
            "model must have predict_proba and classes_, like a learner of this package, a "
            f"scikit-learn classifier, or a pipeline or search of one; not {type(model).__name__}."
        )


def view(model: Any, X: Any, table: Candidates) -> ClassifierView:
    """A fitted model, with its dimensions lined up with those of ``table``."""
    check_probabilistic(model)
    _, last = unwrap(model)
    if not hasattr(last, "classes_"):
        check_is_fitted(last, "classes_")
    if isinstance(last, Learner):
        return LearnerView(model, X, table)
    classes, d = last.classes_, len(table.names)
    if np.ndim(classes[0]) == 0:
        # Fitted to a 0/1 matrix, some classifiers list its column numbers as their classes.
        is_multilabel = d > 1 and np.ndim(model.predict(take_rows(X, [0]))) == 2
        classes = [[0, 1]] * len(classes) if is_multilabel else [classes]
    if len(classes) != d:
        raise ValueError(f"The candidates have {d} dimensions, but the model has {len(classes)}.")
    classes = [pd.Index(labels).to_numpy() for labels in classes]
    for j, labels in enumerate(classes):
        if table.n_classes[j] and (table.positions(j, labels) < 0).all():
            raise ValueError(
                f"Dimension {table.names[j]!r} has the labels {table.classes[j].tolist()[:20]}, "
                f"but the model's classes there are {labels.tolist()[:20]}. Give the columns in "
                "the order of training, and with the same labels."
            )
    return ClassifierView(model, classes)
