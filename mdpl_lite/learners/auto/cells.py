"""What each cell says about its true label, and the loss that every model is judged by."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ...candidates import Candidates
from ...candidates.checks import with_truth
from ...candidates.posterior import with_wrong_sets
from ...common.arrays import Array
from .dimensions import Dimensions
from .votes import weighted_votes

CHECKED_WEIGHT = 5
"""How many ordinary cells a checked one counts for. It alone is free of the sets' bias."""
FREQUENCY_ROUNDS = 30
"""Of EM for the class frequencies. The stack's biases make up for what is left."""


@dataclass(frozen=True)
class Cells:
    """The cells of n rows. In the methods, p is a model's n x q probabilities.

    A set's loss is −ln Σ_a p_a L_a, and its target is the posterior p L / Σ p L. A *fixed* cell
    has the target t = L / Σ L whatever the model says, and the loss −Σ_a t_a ln p_a.
    """

    dimensions: Dimensions
    likelihood: Array
    """n x q: L_a = P(cell | true class a), up to a factor in each cell."""
    weights: Array
    """n x d: how much each cell counts. An unknown one has weight 0."""
    fixed: Array
    """n x d mask of the fixed cells: votes, checked labels, and sets settled by an earlier fit."""
    groups: Array
    """A number for each row. Rows with the same one are always held out together."""

    @classmethod
    def read(cls, table: Candidates, reliability: Any, weights: Array, groups: Array) -> Self:
        """From a table, its ``worker_reliability``, and n x d sample weights."""
        weights = weights * ~table.unknown
        known = weights > 0
        if known.any():
            weights = weights / weights[known].mean()
        dimensions = Dimensions(table.n_classes)
        likelihood = np.hstack(weighted_votes(table, reliability))
        likelihood[dimensions.spread(~known)] = 1
        return cls(dimensions, likelihood, weights.astype(np.float32), table.voted & known, groups)

    def __len__(self) -> int:
        return len(self.groups)

    @property
    def row_weights(self) -> Array:
        """For the models that fit all dimensions at once. None is zero, so neither is their sum."""
        weights: Array = self.weights.mean(axis=1) + np.float32(1e-6)
        return weights

    def take(self, rows: Any) -> Self:
        """Keep some rows."""
        likelihood = np.asfortranarray(self.likelihood[rows])
        parts = self.weights[rows], self.fixed[rows], self.groups[rows]
        return type(self)(self.dimensions, likelihood, *parts)

    def candidates(self) -> list[Array]:
        """An n x k mask for each dimension: all but a cell's least likely classes, unless all tie.

        That leaves out the classes that only noise allows, and, where every class has votes, those
        with the fewest.
        """
        masks = []
        for block in self.dimensions.split(self.likelihood):
            above = block > block.min(axis=1, keepdims=True)
            masks.append(above | ~above.any(axis=1, keepdims=True))
        return masks

    def targets(self, p: Array) -> Array:
        """n x q: P(true class | features, cell), for all dimensions at once."""
        if self.fixed.any():
            p = np.where(self.dimensions.spread(self.fixed), 1, p)
        return self.dimensions.normalise(p * self.likelihood)

    def losses(self, p: Array) -> Array:
        """The weighted loss of each of the d dimensions."""
        losses = -np.log(self.dimensions.sums(p * self.likelihood))
        if self.fixed.any():
            shares = self.dimensions.normalise(self.likelihood)
            losses = np.where(self.fixed, -self.dimensions.sums(shares * np.log(p)), losses)
        totals: Array = np.sum(losses * self.weights, axis=0, dtype=float)
        return totals

    def gradient(self, p: Array) -> Array:
        """n x q: of either loss, in the logits whose softmax is p, it is p − target."""
        gradient: Array = (p - self.targets(p)) * self.dimensions.spread(self.weights)
        return gradient

    def frequencies(self) -> Array:
        """The q class frequencies, by EM with one imaginary row for each class that is listed."""
        weights = self.dimensions.spread(self.weights)
        imaginary = np.minimum(np.sum(weights * self.likelihood, axis=0), 1) + 1e-4
        p = np.ones_like(self.likelihood[:1])
        for _ in range(FREQUENCY_ROUNDS):
            counts = np.sum(weights * self.targets(p), axis=0, keepdims=True)
            p = self.dimensions.normalise(counts + imaginary)
        frequencies: Array = p[0]
        return frequencies

    def discounted(self, discounts: Array) -> Self:
        """Multiply the likelihood of each class in a set by that class's discount."""
        factors = np.where(self.dimensions.spread(self.fixed), 1, discounts)
        return replace(self, likelihood=self.likelihood * factors)

    def with_noise(self, rates: Array) -> Self:
        """Allow each dimension's cells to miss the truth at its rate."""
        likelihood = self.likelihood.copy(order="F")
        for block, rate in zip(self.dimensions.split(likelihood), rates):
            block[:] = with_wrong_sets(block, block > 0, rate)
        return replace(self, likelihood=likelihood)

    def with_checked(self, truth: Array) -> Self:
        """Put true labels in place of their cells. ``truth`` is n x d classes, or −1 if none."""
        checked = truth >= 0
        likelihood = self.likelihood.copy(order="F")
        for block, codes in zip(self.dimensions.split(likelihood), truth.T):
            block[:] = with_truth(block, codes)
        weights = np.where(checked, CHECKED_WEIGHT, self.weights)
        return replace(self, likelihood=likelihood, weights=weights, fixed=self.fixed | checked)

    def counted_once(self) -> Self:
        """Lower the weights where groups only repeat their labels, which adds no evidence.

        A group whose rows all have the same cells repeats them as often as it has rows. Any other
        counts as 1. Some groups agree by chance, so all weights are divided by the lower quartile
        of these repeats: by 2 if every row is given twice, and by 1 in an ordinary table.
        """
        _, first_rows, group_of_row, sizes = np.unique_all(self.groups)
        differs = (self.likelihood != self.likelihood[first_rows[group_of_row]]).any(axis=1)
        repeats = np.where(np.bincount(group_of_row, differs) > 0, 1, sizes)
        return replace(self, weights=self.weights / float(np.quantile(repeats, 0.25)))
