"""The paper's loss for MDPL-BR, in the notation of ``objectives.py``."""

import numpy as np
import torch
from torch import Tensor

from ...common.arrays import Array
from .design import Design, Rows
from .objectives import Objective, exact_dot


class CLPL(Objective):
    """The convex loss of Cour et al., with the squared hinge. For a set s of c candidates::

    shortfall = max(0, 1 − mean of g_a over s)
    excess_a  = max(0, 1 + g_a) for a class outside s, and 0 inside
    share_a   = 1 / c inside s, and 0 outside

    loss      = shortfall² + Σ_a excess_a²
    ∂loss/∂g_a   = 2·(excess_a − share_a·shortfall)
    ∂²loss/∂g_a² = 2·([excess_a > 0] + share_a²·[shortfall > 0])
    """

    convex = True
    row_curvature = 2.0

    def __init__(self, design: Design, mask: Array, sample_weight: Array) -> None:
        k = mask.shape[1]
        super().__init__(design, np.ones(k), sample_weight)
        self._mask = torch.from_numpy(mask.T.copy())
        # At g = 0 the shortfall is 1, and so is the excess of each of the k − c other classes.
        self.at_zero = 1 + k - exact_dot(self._mask.sum(0), self._row_weight) / design.n
        self.loss_curvature = torch.zeros_like(self._sizes)
        for rows in self._all_rows:
            self.loss_curvature += self.second_derivatives(self.start, rows).sum(1) / design.n

    def _add_block(self, weights: Tensor, rows: Rows, gradient: Tensor) -> float:
        shortfall, excess, shares = self._hinges(weights, rows)
        row_weight = self._row_weight[rows]
        by_score = (excess - shares * shortfall).mul_(2 * row_weight)
        self.design.accumulate(gradient, by_score, rows)
        return exact_dot(shortfall.square() + excess.square().sum(0), row_weight)

    def second_derivatives(self, weights: Tensor, rows: Rows) -> Tensor:
        shortfall, excess, shares = self._hinges(weights, rows)
        return 2 * (excess.sign() + shares.square() * shortfall.sign()) * self._row_weight[rows]

    def _hinges(self, weights: Tensor, rows: Rows) -> tuple[Tensor, Tensor, Tensor]:
        scores = self.design.scores(weights, rows)
        inside = self._mask[:, rows].to(scores.dtype)
        shares = inside / inside.sum(0)
        shortfall = (1 - (shares * scores).sum(0)).relu_()
        excess = scores.add_(1).relu_().mul_(1 - inside)
        return shortfall, excess, shares
