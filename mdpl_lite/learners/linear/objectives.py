"""The objective that the linear learners minimise: a mean loss, and a penalty.

Row i has the centred features z_i, whose last entry is 1, and the scores g_i = W z_i. With row
weights ω_i that have a mean of 1, the objective and its gradient are::

    J(W)  = mean_i ω_i·loss(g_i)            + (alpha / 2)·‖W‖²     less the biases
    ∇J(W) = mean_i ω_i·(∂loss/∂g_i) z_iᵀ    + alpha·W

So a loss need only supply its value and ∂loss/∂g for a block of rows. ``clpl.py`` and
``softmax.py`` work these out by hand, so that no block is kept for a backward pass, and are tested
against ``losses.py``. ``clpl.py`` is the shorter one to read first.

``weights`` is W, of shape (scores, width). There is a score for each class, or for each group of
combinations, and ``width`` is the length of z_i. A block of scores is (scores, rows): the transpose
of the users' layout, since sums over a few classes are then faster. Torch methods that end in an
underscore work in place, which saves allocating a block.
"""

import math

import torch
from torch import Tensor

from ...common.arrays import Array
from .design import Design, Rows


class Objective:
    """Called with W, it returns J(W) and ∇J(W). A loss is a subclass that writes ``_add_block``.

    ``sizes`` has a number for each score: the combinations that share it, which is usually 1. Each
    of them has its own copy of the weights in ‖W‖².
    """

    # What a loss tells the solvers about itself.
    at_zero: float
    """J(0). A solver stops when its gains are small beside the whole decrease from here."""
    loss_curvature: Tensor
    """(scores,): an estimate of the mean loss's second derivative in each score."""
    row_curvature: Tensor | float
    """An estimate of the largest second derivative of one row's loss in each score."""
    convex = False
    """If so, the optimum does not depend on the start, and the loss has ``second_derivatives``."""

    # Where the descent begins. On a path of penalties, each fit leaves these for the next.
    start: Tensor
    previous_steps = 0
    """If ``start`` is the solution at another penalty, the steps that it took."""

    def __init__(self, design: Design, sizes: Array, sample_weight: Array) -> None:
        self.design = design  # the rows z_i
        self._row_weight = unit_mean(sample_weight, design)  # ω
        self._sizes = torch.as_tensor(sizes, dtype=design.dtype)
        self._all_rows = design.blocks(len(sizes))
        self.start = torch.zeros((len(sizes), design.width), dtype=design.dtype)
        self.set_alpha(0.0)

    def set_alpha(self, alpha: float) -> None:
        """Set ``penalty``, the strength on each entry of W. Nothing else depends on alpha."""
        self.penalty = alpha * self._sizes[:, None].repeat(1, self.design.width)
        self.penalty[:, -1] = 0  # the biases

    def __call__(self, weights: Tensor, minibatch: Array | None = None) -> tuple[float, Tensor]:
        """J and ∇J, with the mean taken over all rows or over those of a minibatch."""
        loss, gradient = self._mean_loss(weights, minibatch)
        return penalised(loss, gradient, self.penalty, self.least_norm(weights))

    def _mean_loss(self, weights: Tensor, minibatch: Array | None) -> tuple[float, Tensor]:
        """J and ∇J without the penalty."""
        gradient = torch.zeros_like(weights)
        if minibatch is None:
            n = self.design.n
            total = sum(self._add_block(weights, rows, gradient) for rows in self._all_rows)
        else:
            n = len(minibatch)
            total = self._add_block(weights, minibatch, gradient)
        return total / n, gradient.div_(n)

    def _add_block(self, weights: Tensor, rows: Rows, gradient: Tensor) -> float:
        """Return Σ ω_i·loss(g_i) over some rows, and add that sum's gradient to ``gradient``."""
        raise NotImplementedError

    # The rest makes the solvers faster, and does not move the optimum.

    def least_norm(self, weights: Tensor) -> Tensor:
        """The weights of least norm that make the same model. The penalty is taken on these."""
        return weights

    def curvature(self, batch_size: float = math.inf) -> Tensor:
        """An estimate of the Hessian's diagonal, by which the solvers divide their steps.

        For each weight, it is ∂²loss/∂g² times the variance of its feature, plus the penalty.
        In a small minibatch one row can dominate the mean, so the estimate is then larger.
        """
        by_score = self.loss_curvature + self.row_curvature * self.design.width / batch_size
        by_weight = by_score[:, None] * self.design.variances + self.penalty
        return by_weight.clamp_min_(1e-20)

    def second_derivatives(self, weights: Tensor, rows: Rows) -> Tensor:
        """(scores, rows): ω_i·∂²loss/∂g², from which ``preconditioner.py`` builds its blocks."""
        raise NotImplementedError


def unit_mean(sample_weight: Array, design: Design) -> Tensor:
    """The rows' weights over their mean, so that a weight of 2 acts as a repeated row does."""
    return torch.as_tensor(sample_weight / sample_weight.mean(), dtype=design.dtype)


def penalised(
    loss: float, gradient: Tensor, penalty: Tensor, weights: Tensor
) -> tuple[float, Tensor]:
    """Add Σ penalty·weight² / 2 to a loss, and its derivative to the gradient, in place."""
    penalty_gradient = penalty * weights
    return loss + exact_dot(penalty_gradient, weights) / 2, gradient.add_(penalty_gradient)


def exact_dot(a: Tensor, b: Tensor) -> float:
    """Σ a·b, summed in double precision: the whole decrease can be a thousandth of the value."""
    return float((a * b).sum(dtype=torch.float64))
