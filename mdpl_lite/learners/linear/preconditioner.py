"""A preconditioner for L-BFGS that is measured at the current weights.

Under a weak penalty, each score's curvature comes from the few rows where that score matters, and
is far from diagonal. So a long descent switches to the Hessian's diagonal blocks, one for each
score. They take several steps' time to compute, which a short descent never spends.
"""

import torch
from torch import Tensor

from .objectives import Objective
from .solvers import Preconditioner

MAX_WIDTH = 128
"""Beyond this many features, the blocks take longer than the steps that they save."""
MAX_ENTRIES = 2**24
"""Scores x width², which keeps the blocks and their working copies within 400 MB."""
_DAMPING = 1e-3
"""The share of the first diagonal estimate that is added, so that no block is singular."""
_DUE = frozenset(8 * 3**i for i in range(10))
"""The steps at which to compute the blocks. They cost about 8 steps, and change less and less."""
_LONG_DESCENT = 4
"""After this many steps at one penalty, the next and weaker one starts with the blocks."""


def block_preconditioner(objective: Objective, step: int, weights: Tensor) -> Preconditioner | None:
    """The inverse blocks at these weights, if this is a step at which to compute them."""
    design = objective.design
    affordable = design.width <= MAX_WIDTH and weights.numel() * design.width <= MAX_ENTRIES
    due = step in _DUE or (step == 0 and objective.previous_steps >= _LONG_DESCENT)
    if design.is_sparse or not (objective.convex and affordable and due):
        return None
    blocks = hessian_blocks(objective, weights)
    diagonal = blocks.diagonal(dim1=1, dim2=2)
    # The second term outweighs the rounding error of the blocks' own sums.
    diagonal += _DAMPING * objective.curvature() + 1000 * torch.finfo(blocks.dtype).eps * diagonal
    factors, failures = torch.linalg.cholesky_ex(blocks)
    if failures.any():
        return None
    inverses = torch.cholesky_inverse(factors).contiguous()
    # The blocks are symmetric, and a row times a block is several times faster than the reverse.
    return lambda gradient: torch.bmm(gradient[:, None], inverses)[:, 0]


def hessian_blocks(objective: Objective, weights: Tensor) -> Tensor:
    """(scores, width, width): for each score g, mean_i ω_i·(∂²loss/∂g²) z_i z_iᵀ + alpha·I."""
    k, width = weights.shape
    # Each block of rows costs a pass over the result, so they are four times the usual size.
    row_blocks = objective.design.blocks(1 + (k + width * min(k, width)) // 4)
    by_row = ((rows, objective.second_derivatives(weights, rows)) for rows in row_blocks)
    blocks = objective.design.mean_outer_products(by_row, k)
    blocks.diagonal(dim1=1, dim2=2).add_(objective.penalty)
    return blocks
