"""Settle the labels and fit the members in folds, and stack their held-out scores."""

from collections.abc import Callable, Iterator, Sequence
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
from .dimensions import Dimensions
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
            viewed = self.views(X[rows])
            scores = [_scores(members, viewed, self.stack.dimensions) for members in self.folds]
            parts.append(self.stack(np.mean(scores, axis=0)))
        return np.vstack(parts)


class Settings(NamedTuple):
    """What to fit, and how."""

    members: Sequence[Any]
    """Names of ``MEMBERS``, or estimators."""
    levels: Array
    """The q classes' places from low to high, or zeros in a dimension that has no order."""
    rng: np.random.Generator
    n_jobs: int | None
    progress_bar: Any
    discounting: bool = True
    """Whether to estimate the discounts of ``distractors.py``. Otherwise they are all 1."""


class EnsembleFit(NamedTuple):
    """An ensemble, and what its fit found out about the training rows."""

    ensemble: Ensemble
    cells: Cells
    """Those that it was fitted to, without the discounts."""
    scores: Array
    """Members x n x q: each row's scores, from the fold that did not see it."""
    held_out: Array
    """n x q: the probabilities that the stack makes of those scores."""
    discounts: Array
    """The q discounts of ``distractors.py``: their geometric mean over the folds."""
    log_prior: Array
    """The q log-frequencies."""


def fit_ensemble(X: Any, cells: Cells, settings: Settings) -> EnsembleFit:
    """Fit to a scaled matrix, whose rows must be in random order."""
    rng, n = settings.rng, len(cells)
    log_prior = np.log(cells.frequencies())

    # 1. The views of the features, and the coordinates in which a ridge regression sees them.
    kernels = [name for name in KERNELS if name in settings.members]
    views = Views.fit(X[:VIEW_ROWS], kernels, int(rng.integers(2**31)))
    viewed = views(X)  # a matrix of n rows for each view's name
    bases = {name: kernel.basis() for name, kernel in views.kernels.items()}
    coordinates = {name: viewed[name] @ basis for name, basis in bases.items()}
    coordinates["all"] = linear_coordinates(viewed["all"])

    # 2. In each fold, settle the labels and fit the members.
    n_folds = 6 if n < SMALL_TABLE else 4 if n < LARGE_TABLE else 2
    fold_of_row = assign_folds(cells.groups, n_folds, rng)
    seeds = rng.integers(2**31, size=fold_of_row.max() + 1)
    # The arrays are bound here, and a task's own arguments are two integers. joblib's Dask back end
    # would scatter an array among those, and its record of scattered arrays is not thread-safe.
    without_bar = settings._replace(progress_bar=None)
    fit_fold = partial(
        _fit_fold, viewed, coordinates, bases, cells, log_prior, without_bar, fold_of_row
    )
    # Threads share the table. A back end that the caller has chosen, such as Dask, prevails.
    parallel = Parallel(settings.n_jobs, prefer="threads", pre_dispatch="n_jobs", batch_size=1)
    results = parallel(_tasks(fit_fold, seeds, settings.progress_bar))
    fold_members, fold_scores, fold_discounts = zip(*results)

    # 3. Stack the held-out scores.
    scores = np.empty((len(settings.members), *cells.likelihood.shape), dtype=np.float32)
    for f, part in enumerate(fold_scores):
        scores[:, fold_of_row == f] = part
    discounts = np.exp(np.log(fold_discounts).mean(axis=0))
    stack = fit_stack(scores, cells.discounted(discounts), log_prior)
    ensemble = Ensemble(views, list(fold_members), stack)
    held_out = stack(scores)
    return EnsembleFit(ensemble, cells, scores, held_out, discounts, log_prior)


def _tasks(fit_fold: Callable[..., Any], seeds: Array, progress_bar: Any) -> Iterator[Any]:
    """A task for each fold. joblib asks for another when one is done, which moves the bar."""
    for f, seed in enumerate(seeds):
        yield delayed(fit_fold)(f, seed)
        progress_bar.update()


def _fit_fold(
    views: dict[str, Any],
    coordinates: dict[str, Array],
    bases: dict[str, Array],
    cells: Cells,
    log_prior: Array,
    settings: Settings,
    fold_of_row: Array,
    f: int,
    seed: int,
) -> tuple[list[Member], Array, Array]:
    """The members fitted without fold ``f``, their scores for its rows, and the discounts.

    The labels are settled afresh in each fold. Done once on all rows, that would pass a row's
    candidates to its neighbours' targets and back to its own "held-out" score, so that noise
    would look like signal.
    """
    held = fold_of_row == f
    train = ~held | held.all()  # A table of one row cannot spare it.
    train_cells = cells.take(train)
    rng = np.random.default_rng(seed)
    # Under Dask, scikit-learn would otherwise send each tree and search back to the cluster.
    with one_thread(), parallel_config(backend="sequential"):
        settled = settle(
            _take(coordinates, train), train_cells, log_prior, settings.discounting, rng
        )
        fold = Fold(
            views=_take(views, train),
            cells=train_cells,
            settled=settled,
            held_views=_take(views, held),
            held_cells=cells.take(held),
            bases=bases,
            levels=settings.levels,
            rng=rng,
        )
        members = [fit_member(member, fold) for member in settings.members]
        return members, _scores(members, fold.held_views, cells.dimensions), settled.discounts


def _take(views: dict[str, Any], rows: Array) -> dict[str, Any]:
    return {name: X[rows] for name, X in views.items()}


def _scores(members: list[Member], views: dict[str, Any], dimensions: Dimensions) -> Array:
    """Members x rows x q."""
    return np.array([member.scores(views, dimensions) for member in members])
