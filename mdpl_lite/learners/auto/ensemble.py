"""Settle the labels and fit the members in folds, and stack their held-out scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed, parallel_config
from sklearn.utils import gen_batches

from ...common.arrays import Array
from ...common.threads import one_thread
from ..held_out import assign_folds
from .cells import Cells
from .members import Fold, Member, fit_member
from .settling import settle
from .stacking import Stack, fit_stack
from .views import KERNELS, Views, linear_coordinates

SMALL_TABLE, LARGE_TABLE = 300, 30_000
"""Rows. There are 4 folds, but 6 for a small table, which can spare few rows, and 2 for a large."""
VIEW_ROWS = 20_000
"""Enough to place the landmarks and the quantiles."""
CHUNK = 2000
"""Rows predicted at a time, which bounds the memory that their views take."""


@dataclass(frozen=True)
class Ensemble:
    """All that prediction needs. Called on a scaled matrix, it gives n x q probabilities."""

    views: Views
    folds: list[list[Member]]
    """Each fold's members. A member's scores are averaged over the folds."""
    stack: Stack

    def __call__(self, X: Any) -> Array:
        parts = []
        for rows in gen_batches(X.shape[0], CHUNK):
            views = self.views(X[rows])
            scores = [_scores(members, views, self.stack.dimensions) for members in self.folds]
            parts.append(self.stack(np.mean(scores, axis=0)))
        return np.vstack(parts)


class Recipe(NamedTuple):
    """What to fit, and how."""

    members: Sequence[Any]
    """Names of ``MEMBERS``, or estimators."""
    positions: list[Array]
    """See ``Fold``."""
    rng: np.random.Generator
    n_jobs: int | None
    bar: Any
    discounting: bool = True
    """See ``settle``."""


class Outcome(NamedTuple):
    """What a fit found."""

    ensemble: Ensemble
    scores: Array
    """Members x n x q: each row's scores, from the fold that did not see it."""
    discounts: Array
    prior: Array
    """The q log-frequencies."""

    @property
    def held_out(self) -> Array:
        """n x q probabilities."""
        return self.ensemble.stack(self.scores)


def fit_ensemble(X: Any, cells: Cells, recipe: Recipe) -> Outcome:
    """Fit to a scaled matrix, whose rows must be in random order."""
    rng, n = recipe.rng, len(cells)
    kernels = [name for name in KERNELS if name in recipe.members]
    views = Views.fit(X[:VIEW_ROWS], kernels, int(rng.integers(2**31)))
    viewed = views(X)
    bases = {name: kernel.basis() for name, kernel in views.kernels.items()}
    coordinates = {name: viewed[name] @ basis for name, basis in bases.items()}
    coordinates["all"] = linear_coordinates(viewed["all"])
    prior = np.log(cells.frequencies())

    n_folds = 6 if n < SMALL_TABLE else 4 if n < LARGE_TABLE else 2
    fold = assign_folds(cells.groups, n_folds, rng)
    # The arrays are bound here, and a task's own arguments are two integers. joblib's Dask back end
    # would scatter an array among those, and its record of scattered arrays is not thread-safe.
    fit_fold = partial(
        _fit_fold, viewed, coordinates, bases, cells, prior, recipe._replace(bar=None), fold
    )
    seeds = rng.integers(2**31, size=fold.max() + 1)
    tasks = (delayed(fit_fold)(f, seed) for f, seed in _counted(seeds, recipe.bar))
    # Threads share the table. A back end that the caller has chosen, such as Dask, prevails.
    results = Parallel(recipe.n_jobs, prefer="threads", pre_dispatch="n_jobs", batch_size=1)(tasks)

    folds, fold_scores, fold_discounts = zip(*results)
    scores = np.empty((len(recipe.members), *cells.likelihood.shape), dtype=np.float32)
    for f, part in enumerate(fold_scores):
        scores[:, fold == f] = part
    discounts = np.exp(np.log(fold_discounts).mean(axis=0))
    stack = fit_stack(scores, cells.discounted(discounts), prior)
    return Outcome(Ensemble(views, list(folds), stack), scores, discounts, prior)


def _fit_fold(
    views: dict[str, Any],
    coordinates: dict[str, Array],
    bases: dict[str, Array],
    cells: Cells,
    prior: Array,
    recipe: Recipe,
    fold: Array,
    f: int,
    seed: int,
) -> tuple[list[Member], Array, Array]:
    """The members fitted without fold ``f``, their scores for its rows, and the discounts.

    The labels are settled afresh in each fold. Done once on all rows, that would pass a row's
    candidates to its neighbours' targets and back to its own "held-out" score, so that noise
    would look like signal.
    """
    held = fold == f
    train = ~held | held.all()  # A table of one row cannot spare it.
    rng, own = np.random.default_rng(seed), cells.take(train)
    # Under Dask, scikit-learn would otherwise send each tree and search back to the cluster.
    with one_thread(), parallel_config(backend="sequential"):
        settled = settle(_take(coordinates, train), own, prior, recipe.discounting, rng)
        held_out = _take(views, held), cells.take(held)
        fold = Fold(_take(views, train), own, settled, *held_out, bases, recipe.positions, rng)
        members = [fit_member(member, fold) for member in recipe.members]
        return members, _scores(members, fold.held_views, cells.dimensions), settled.discounts


def _counted(seeds: Array, bar: Any) -> Any:
    for f, seed in enumerate(seeds):
        yield f, seed
        bar.update()


def _take(views: dict[str, Any], rows: Array) -> dict[str, Any]:
    return {name: X[rows] for name, X in views.items()}


def _scores(members: list[Member], views: dict[str, Any], dimensions: Any) -> Array:
    return np.array([member.scores(views, dimensions) for member in members])
