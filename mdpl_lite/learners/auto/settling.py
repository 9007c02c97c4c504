"""Work out the training labels by EM, with ridge regressions as the model.

In each round, every regression predicts each row from the other groups of rows; the predictions
are stacked; and the posterior of the row's cell is its next target.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from ...common.arrays import Array
from ..held_out import assign_folds
from .cells import Cells
from .distractors import distractor_discounts
from .stacking import as_scores, fit_stack

ROUNDS = 10
"""With many classes and few rows of each, half as many were a point less accurate."""
N_PARTS = 8
"""Each regression predicts one part of the rows from the others."""
PENALTIES = (100, 25, 6, 1.5, 0.4, 0.1, 0.025, 0.006)
"""As multiples of the coordinates' total variance."""
STACK_STEPS, STACK_ROWS = 5, 1500
"""A round's stack only has to give the next round its targets, and starts from the last one."""


class CrossRidge:
    """``cross_val_predict(Ridge(), Z, targets)``, with the work on Z done once for all targets.

    ``Z`` is n x coordinates. The folds are called *parts*, since they lie within one outer fold.
    """

    def __init__(self, Z: Array, weights: Array, part_of_row: Array) -> None:
        self._weights = weights[:, None]
        self._Z = Z - np.average(Z, axis=0, weights=weights)
        self._parts = [np.flatnonzero(part_of_row == part) for part in np.unique(part_of_row)]
        rooted = self._Z * np.sqrt(self._weights)
        of_part = np.array([rooted[rows].T @ rooted[rows] for rows in self._parts])
        self._grams = of_part.sum(axis=0) - of_part  # ZᵀWZ without each part
        self._variance = float(np.square(rooted).sum() / weights.sum())
        # For each level that has been tried, the Cholesky factors of those plus the penalty.
        self._factors: dict[int, list[tuple[Array, bool]]] = {}
        self._level = 3  # the place in PENALTIES

    @property
    def alpha(self) -> float:
        """The penalty. It must stay above the rounding error of a single-precision Gram matrix."""
        floor = 2e-6 * float(self._weights.sum())
        return max(PENALTIES[self._level], floor) * self._variance + 1e-6

    def tune(self, targets: Array) -> None:
        """Step along ``PENALTIES`` while the held-out squared error falls."""
        lowest = self._error(targets)
        for step in (1, -1):
            while 0 <= self._level + step < len(PENALTIES):
                self._level += step
                error = self._error(targets)
                if error >= lowest:
                    self._level -= step
                    break
                lowest = error

    def _error(self, targets: Array) -> float:
        return float(np.sum(self._weights * (self(targets) - targets) ** 2))

    def __call__(self, targets: Array) -> Array:
        """n x q: each part's targets, as predicted from the other parts."""
        if self._level not in self._factors:
            ridge = self.alpha * np.eye(self._Z.shape[1], dtype=np.float32)
            self._factors[self._level] = [cho_factor(gram + ridge) for gram in self._grams]
        mean = np.average(targets, axis=0, weights=self._weights[:, 0])
        weighted = (targets - mean) * self._weights
        moments = self._Z.T @ weighted
        fitted = np.empty_like(targets)
        for rows, factor in zip(self._parts, self._factors[self._level]):
            Z = self._Z[rows]
            coefficients = cho_solve(factor, moments - Z.T @ weighted[rows], check_finite=False)
            fitted[rows] = mean + Z @ coefficients
        return fitted


class Settled(NamedTuple):
    """What EM found."""

    targets: Array
    """n x q: the probability that each class is the row's true one."""
    mean: Array
    """The q means of the targets."""
    discounts: Array
    """The q discounts of ``distractors.py``."""
    alphas: dict[str, float]
    """The penalty that suits each view, for the members that are ridge regressions."""


def settle(
    coordinates: dict[str, Array],
    cells: Cells,
    log_prior: Array,
    discounting: bool,
    rng: np.random.Generator,
) -> Settled:
    """Run EM on these rows, with a regression on each view's ``coordinates``.

    ``log_prior`` holds the q log-frequencies. Without ``discounting``, every discount is 1.
    """
    dimensions, weights = cells.dimensions, cells.row_weights
    part_of_row = assign_folds(cells.groups, N_PARTS, rng)
    ridges = {view: CrossRidge(Z, weights, part_of_row) for view, Z in coordinates.items()}

    # The first discounts take each set's truth to follow the class frequencies. The first targets
    # share a set among its candidates by their discounts, and give an unknown cell the frequencies.
    frequencies = np.exp(log_prior)
    discounts = np.ones_like(log_prior)
    if discounting:
        discounts = distractor_discounts(cells, cells.targets(frequencies[None]))
    unknown = dimensions.spread(cells.weights == 0)
    targets = cells.discounted(discounts).targets(np.where(unknown, frequencies, 1))

    # n x d: the cells whose targets a model can move. Without any, only the penalties are tuned.
    is_ambiguous = (dimensions.sums(cells.likelihood > 0) > 1) & ~cells.fixed
    stack, sample = None, slice(STACK_ROWS)
    for step in range(ROUNDS):
        # Cleaner targets bear a weaker penalty, so it is tuned again half way.
        if step % (ROUNDS // 2) == 0:
            for ridge in ridges.values():
                ridge.tune(targets)
        if not is_ambiguous.any():
            break
        # M step: fit the regressions to the targets, and stack their views x n x q scores.
        mean = np.average(targets, axis=0, weights=weights)
        scores = np.array([as_scores(r(targets), mean, dimensions) for r in ridges.values()])
        current = cells.discounted(discounts)
        stack = fit_stack(scores[:, sample], current.take(sample), log_prior, stack, STACK_STEPS)
        # E step: the posterior of each cell.
        targets = current.targets(stack(scores))
        if discounting:
            discounts = distractor_discounts(cells, targets)
    alphas = {view: ridge.alpha for view, ridge in ridges.items()}
    return Settled(targets, np.average(targets, axis=0, weights=weights), discounts, alphas)
