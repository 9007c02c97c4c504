"""The two losses on softmax probabilities. ``Naive`` is the paper's loss for MDPL-CP.

A row gives each combination a of labels a weight v_a: 1 for a candidate and 0 for any other, or a
product of votes. Its *target* is t = v / Σ v. With p = softmax(g)::

                  loss                                   ∂loss/∂g
    Naive         ln Σ exp(g_a) − Σ t_a g_a              p − t
    Likelihood    ln Σ exp(g_a) − ln Σ v_a exp(g_a)      p − p v / Σ p v

``_Softmax`` computes the logarithms of sums. The notation is that of ``objectives.py``, and
``combinations.py`` supplies v without a matrix of rows x combinations.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ...common.arrays import Array
from .combinations import Combinations
from .design import Design, Rows
from .objectives import Objective, exact_dot

_LN2 = math.log(2)
_SAFE_SPREAD = 2.0**100
"""Single precision reaches 2¹²⁷, so sums within this ratio of each other and of 1 are sound."""


class _Softmax(Objective):
    """ln Σ exp(g_a), less ln Σ v_a exp(g_a) if ``_is_likelihood``, over K combinations."""

    _is_likelihood = False

    def __init__(
        self, design: Design, combinations: Combinations, K: int, sample_weight: Array
    ) -> None:
        super().__init__(design, combinations.sizes, sample_weight)
        self._combinations = combinations
        self._to_target = torch.as_tensor(1 / combinations.totals, dtype=design.dtype)  # 1 / Σ v
        self._moments = self._target_moments(self._all_rows, design.n)
        # The last feature is 1, so the last moment is the mean target. The best model that
        # ignores the features predicts just that, and the descent starts there.
        mean_target = self._moments[:, -1].clamp_min(1e-30)
        self.start[:, -1] = mean_target.log()
        # The second derivative is p·(1 − p), which is about p and at most 1/4.
        self.loss_curvature = mean_target
        self.row_curvature = (self._sizes * self._to_target.mean()).clamp_max(0.25)
        self.at_zero = math.log(K)
        if self._is_likelihood:
            self.at_zero += exact_dot(self._to_target.log(), self._row_weight) / design.n

    def least_norm(self, weights: Tensor) -> Tensor:
        # A softmax ignores a shift of all scores. Left to the penalty alone, that direction is so
        # flat that it takes most of the solver's steps.
        return weights - self._sizes @ weights / self._sizes.sum()

    def _target_moments(self, blocks: Sequence[Rows], n: int) -> Tensor:
        """(scores, width): mean_i ω_i·t_i z_iᵀ over the n rows of these blocks."""
        moments = torch.zeros_like(self.start)
        for rows in blocks:
            scale = self._to_target[rows] * self._row_weight[rows]
            self.design.accumulate(moments, self._combinations.block(rows), rows, scale)
        # A score that several combinations share collects the targets of them all.
        return moments.mul_(self._sizes[:, None] / n)

    def _mean_loss(self, weights: Tensor, minibatch: Array | None) -> tuple[float, Tensor]:
        # exp(g) = 2^(g / ln 2), and exp2 takes half the time of exp. So the weights that reach
        # _add_block give g / ln 2. Its loss and gradient are still those of g.
        return super()._mean_loss(weights / _LN2, minibatch)

    def _add_block(self, weights: Tensor, rows: Rows, gradient: Tensor) -> float:
        """The fast way, which does not first subtract each row's largest score.

        That would take two more passes over the block, and is rarely needed. Rows whose sums come
        near the limits of the arithmetic go to ``_add_extreme``, and are blanked out here.
        """
        exps = self.design.scores(weights, rows).exp2_()  # exp(g)
        total = inside = exps.sum(0)  # For the likelihood, ``inside`` becomes Σ v·exp(g).
        if self._is_likelihood:
            candidate_exps = self._combinations.block(rows).mul_(exps)  # v·exp(g)
            inside = candidate_exps.sum(0)

        spread = total.clamp_min(1) / inside.clamp_max(1)
        extreme = np.flatnonzero(~(spread < _SAFE_SPREAD).numpy())  # NaN counts as extreme
        loss = 0.0
        if len(extreme):
            loss = self._add_extreme(weights, np.r_[rows][extreme], gradient)
            exps[:, extreme], total[extreme], inside[extreme] = 0, 1, 1

        # exps becomes total·∂loss/∂g, but for the term −t, which Naive adds for all rows at once.
        # Dividing the features by total is cheaper than dividing exps.
        ratio = total
        if self._is_likelihood:
            ratio = total / inside
            candidate_exps[:, extreme] = 0
            exps.addcmul_(candidate_exps, ratio, value=-1)
        row_weight = self._row_weight[rows]
        self.design.accumulate(gradient, exps, rows, row_weight / total)
        return loss + exact_dot(ratio.log(), row_weight)

    def _add_extreme(self, weights: Tensor, rows: Array, gradient: Tensor) -> float:
        """The same as ``_add_block``, written plainly, and safe at any scores."""
        scores = self.design.scores(weights, rows).mul_(_LN2)
        losses, by_score = scores.logsumexp(0), scores.softmax(0)
        if self._is_likelihood:
            scores += self._combinations.block(rows).log_()
            losses -= scores.logsumexp(0)
            by_score -= scores.softmax(0)
        self.design.accumulate(gradient, by_score, rows, self._row_weight[rows])
        return exact_dot(losses, self._row_weight[rows])


class Likelihood(_Softmax):
    """Minus the log of the probability of the candidates, weighted by votes if there are any."""

    _is_likelihood = True


class Naive(_Softmax):
    """Cross-entropy against targets spread over the candidates, evenly or by votes."""

    convex = True

    def _mean_loss(self, weights: Tensor, minibatch: Array | None) -> tuple[float, Tensor]:
        log_sums, gradient = super()._mean_loss(weights, minibatch)
        # The mean of Σ t_a g_a is moments·W, so no pass over all rows needs the targets again.
        moments = self._moments
        if minibatch is not None:
            moments = self._target_moments([minibatch], len(minibatch))
        # A shared exp(score) is the sum over a group, so each member's score is lower by ln size.
        sharing = exact_dot(moments[:, -1], self._sizes.log())
        return log_sums - exact_dot(moments, weights) + sharing, gradient.sub_(moments)

    def second_derivatives(self, weights: Tensor, rows: Rows) -> Tensor:
        scores = self.design.scores(weights, rows)
        # The floor of 2⁻⁶⁰ is far below rounding error, and avoids slow subnormal numbers.
        exps = scores.sub_(scores.amax(0)).div_(_LN2).clamp_min_(-60).exp2_()
        targets = self._combinations.block(rows).mul_(self._sizes[:, None])
        targets *= self._to_target[rows]
        # The second derivative is p·(1 − p). Where p is far below its target, that would suggest
        # a step that overshoots. So it is taken at (p + t) / 2, half way to where the step leads.
        halfway = exps.mul_(0.5 / exps.sum(0)).add_(targets, alpha=0.5)
        return halfway.addcmul_(halfway, halfway, value=-1).mul_(self._row_weight[rows])
