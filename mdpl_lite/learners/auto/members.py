"""The models that are stacked. Ours are fitted by a library, and kept as plain arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge

from ...candidates import Candidates, Layout
from ...common.arguments import check_choice
from ...common.arrays import Array
from ..base import Learner
from ..self_training import SoftModel, seeded
from .boosting import boost
from .cells import Cells
from .dimensions import Dimensions
from .settling import Settled
from .stacking import as_scores
from .trees import from_forest
from .views import KERNELS

MAX_SOLVED = 2500
"""Rows or columns of a sparse matrix, up to which a direct solver beats an iterative one."""
N_TREES = 20
"""In each fold's forest. Predictions are the mean of all folds."""
LEAF, ENTRIES_PER_LEAF = 3, 60_000
"""A leaf needs 3 rows, and 3 more for each 60,000 rows x classes: that bounds a tree's size."""


class Fold(NamedTuple):
    """All that a member may learn from: one split into training rows and held-out rows."""

    views: dict[str, Any]
    """What ``Views`` gives for the training rows: a matrix by name."""
    cells: Cells
    """Of the training rows."""
    settled: Settled
    held_views: dict[str, Any]
    held_cells: Cells
    """Only to decide when boosting stops."""
    bases: dict[str, Array]
    """Each kernel's ``basis``."""
    levels: Array
    """The q classes' places from low to high, or zeros in a dimension that has no order."""
    rng: np.random.Generator


@dataclass(frozen=True)
class Linear:
    """X · coefficients + intercept."""

    coefficients: Array
    intercept: Array

    def __call__(self, X: Any) -> Array:
        fitted: Array = X @ self.coefficients + self.intercept
        return fitted


@dataclass(frozen=True)
class Member:
    """A fitted model of one view."""

    view: str
    model: Callable[[Any], Array]
    mean: Array | None = None
    """The mean target, if the model estimates the targets. Otherwise its outputs are the scores."""

    def scores(self, views: dict[str, Any], dimensions: Dimensions) -> Array:
        """n x q: what it adds to the log-frequencies."""
        outputs = self.model(views[self.view])
        if self.mean is None:
            return outputs
        return as_scores(outputs, self.mean, dimensions)


def fit_ridge(view: str, fold: Fold) -> Member:
    """Ridge regression on the settled targets."""
    return Member(view, _ridge(view, fold, fold.settled.targets), fold.settled.mean)


def _ridge(view: str, fold: Fold, targets: Array) -> Linear:
    """With the penalty that settling chose for this view."""
    X, weights = fold.views[view], fold.cells.row_weights
    basis = fold.bases.get(view)  # None unless the view is a kernel
    mean = np.average(targets, axis=0, weights=weights)
    ridge = Ridge(fold.settled.alphas[view], tol=1e-2)
    if sparse.issparse(X) and min(X.shape) <= MAX_SOLVED:
        # The direct solver cannot centre a sparse matrix, so only the targets are centred.
        ridge.set_params(solver="cholesky", fit_intercept=False)
    ridge.fit(X if basis is None else X @ basis, targets - mean, weights)
    coefficients = np.atleast_2d(ridge.coef_).T.astype(np.float32)
    if basis is not None:
        coefficients = basis @ coefficients
    return Linear(coefficients, (ridge.intercept_ + mean).astype(np.float32))


def fit_ordinal(fold: Fold) -> Member:
    """Regress the class's level a on the features, and take a normal curve around the result.

    With that fit μ(x) and its variance σ², the score is −(a − μ)² / 2σ², less the same without
    features. Dropping the term in μ², which all classes share, leaves it linear in x.
    """
    dimensions, targets = fold.cells.dimensions, fold.settled.targets
    a = fold.levels.astype(np.float32)
    expected = dimensions.sums(targets * a)  # n x d: the mean of a under each cell's targets
    squares = dimensions.sums(targets * a**2)
    line = _ridge("all", fold, expected)
    fitted, mean = line(fold.views["all"]), expected.mean(axis=0)
    # Rounding to whole levels leaves a variance of 1/12 at least.
    total_variance = dimensions.spread(squares.mean(axis=0) - mean**2 + 1 / 12)
    squared_errors = squares - 2 * expected * fitted + fitted**2  # the mean of (a − μ)²
    variance = dimensions.spread(np.mean(squared_errors, axis=0) + 1 / 12)  # σ²
    intercept = a * (dimensions.spread(line.intercept) - a / 2) / variance
    intercept -= a * (dimensions.spread(mean) - a / 2) / total_variance
    return Member("all", Linear(dimensions.spread(line.coefficients) * a / variance, intercept))


def fit_forest(fold: Fold) -> Member:
    """Extra trees on the settled targets, shared by all dimensions."""
    X, targets = fold.views["ranks"], fold.settled.targets
    forest = ExtraTreesRegressor(
        N_TREES,
        min_samples_leaf=LEAF * (1 + targets.size // ENTRIES_PER_LEAF),
        max_features=int(np.ceil(min(0.4 * X.shape[1], 2 * np.sqrt(X.shape[1])))),
        random_state=fold.rng.integers(2**31),
    )
    # scikit-learn wants a single output as a vector.
    forest.fit(X, targets if targets.shape[1] > 1 else targets[:, 0], fold.cells.row_weights)
    return Member("ranks", from_forest(forest), fold.settled.mean)


def fit_boosting(fold: Fold) -> Member:
    """Gradient boosting on the cells' own loss."""
    discounts = fold.settled.discounts
    train = fold.views["dense"], fold.cells.discounted(discounts)
    held = fold.held_views["dense"], fold.held_cells.discounted(discounts)
    return Member("dense", boost(*train, *held, fold.settled.mean, fold.rng))


def fit_estimator(estimator: Any, fold: Fold) -> Member:
    """A learner gets the candidate sets. Any other estimator gets the settled targets."""
    X, cells = fold.views["all"], fold.cells
    template = seeded(estimator, fold.rng)
    dimensions = cells.dimensions
    if isinstance(template, Learner):
        masks = cells.candidates()
        classes = [np.arange(k) for k in dimensions.sizes]
        d = len(masks)
        layout = Layout(tuple(range(d)))
        table = Candidates(masks, classes, cells.weights == 0, layout, [None] * d, [False] * d)
        models: list[Any] = [template.fit(X, table).predict_proba]
    else:
        parts = zip(dimensions.split(fold.settled.targets), cells.weights.T)
        models = [SoftModel(template, X[w > 0], t[w > 0], w[w > 0], fold.rng) for t, w in parts]
    return Member("all", partial(_side_by_side, models), fold.settled.mean)


def _side_by_side(models: list[Any], X: Any) -> Array:
    """Each model gives one dimension's probabilities, or a list with those of them all."""
    outputs = [model(X) for model in models]
    return np.hstack(outputs[0] if isinstance(outputs[0], list) else outputs)


MEMBERS: dict[str, Callable[[Fold], Member]] = {
    "ridge": partial(fit_ridge, "all"),
    "Gaussian kernel": partial(fit_ridge, "Gaussian kernel"),
    "Laplace kernel": partial(fit_ridge, "Laplace kernel"),
    "ordinal": fit_ordinal,
    "extra trees": fit_forest,
    "boosting": fit_boosting,
}


def default_members(X: Any, levels: Array) -> list[str]:
    """The names of those that suit this matrix, and classes with these ``Fold.levels``."""
    members = ["ridge"]
    if not sparse.issparse(X):  # On words and categories, kernels earned nothing.
        members += KERNELS
    if levels.any():
        members.append("ordinal")
    return [*members, "extra trees", "boosting"]


def fit_member(member: Any, fold: Fold) -> Member:
    """Fit one entry of ``members``: a name, or an estimator."""
    if isinstance(member, str):
        return MEMBERS[member](fold)
    return fit_estimator(member, fold)


def check_members(members: Any) -> None:
    """Refuse anything but a list of our names and of estimators."""
    if not (isinstance(members, list | tuple) and members):
        raise ValueError(f"members must be a list of names or estimators, not {members!r}.")
    for member in members:
        if isinstance(member, str):
            check_choice("A name in members", member, MEMBERS)
        else:
            seeded(member, np.random.default_rng(0))  # It refuses what is no estimator.
