"""Weigh several models' scores by the likelihood of held-out cells.

In dimension j, p = softmax(ln frequencies + bias + Σ_m w_mj · scores_m), with every w ≥ 0. That one
fit chooses among the models, sharpens or flattens their probabilities, and is the constant
predictor when all weights are zero.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from ...common.arrays import Array
from .cells import Cells
from .dimensions import Dimensions

# Penalties are in nats of the whole log-likelihood, so that more rows outweigh them.
WEIGHT_COST = 1.5
"""Times ln(1 + all weights). The first weight costs most, so that models that are better only by
chance get none. Once the features are known to matter, a weak signal is not shrunk any further."""
WEIGHT_L2 = 1.0
"""Spreads the weight over models that do about equally well."""
AGREEMENT = 100.0
"""Pulls a dimension's weights towards those of the others, with a prior deviation of 0.1."""
BIAS_L2 = 4.0
"""A prior deviation of 0.5 for a class's bias."""


@dataclass(frozen=True)
class Stack:
    """Called on models x n x q scores, it gives n x q probabilities."""

    dimensions: Dimensions
    weights: Array
    """Models x dimensions."""
    intercept: Array
    """The q log-frequencies plus the biases."""

    def __call__(self, scores: Array) -> Array:
        logits = np.einsum("mnq,mq->qn", scores, self.dimensions.spread(self.weights)).T
        return self.dimensions.softmax(logits + self.intercept)


def fit_stack(
    scores: Array, cells: Cells, log_prior: Array, start: Stack | None = None, steps: int = 100
) -> Stack:
    """Minimise the cells' loss, given held-out ``scores`` of shape models x n x q."""
    dimensions = cells.dimensions
    shape = len(scores), len(dimensions.sizes)
    n_weights = shape[0] * shape[1]
    # Stored class by class, like the cells.
    scores = np.ascontiguousarray(scores.transpose(0, 2, 1)).transpose(0, 2, 1)

    def unpack(point: Array) -> Stack:
        """SciPy's vector is the models x d weights, flattened, and then the q biases."""
        weights, bias = np.split(point.astype(np.float32), [n_weights])
        return Stack(dimensions, weights.reshape(shape), log_prior + bias)

    def objective(point: Array) -> tuple[float, Array]:
        stack = unpack(point)
        w, bias = stack.weights, stack.intercept - log_prior
        apart = w - w.mean(axis=1, keepdims=True)
        penalty = WEIGHT_COST * np.log1p(w.sum()) + BIAS_L2 * bias @ bias / 2
        penalty += np.sum(WEIGHT_L2 * w**2 + AGREEMENT * apart**2) / 2

        p = stack(scores)
        gradient = cells.gradient(p)
        w_gradient = dimensions.sums(np.einsum("mnq,nq->mq", scores, gradient))
        w_gradient += WEIGHT_COST / (1 + w.sum()) + WEIGHT_L2 * w + AGREEMENT * apart
        bias_gradient = gradient.sum(axis=0) + BIAS_L2 * bias
        return cells.losses(p).sum() + penalty, np.append(w_gradient, bias_gradient).astype(float)

    start = start or Stack(dimensions, np.ones(shape) / len(scores), log_prior)
    result = minimize(
        objective,
        np.append(start.weights, start.intercept - log_prior).astype(float),
        jac=True,
        method="L-BFGS-B",
        bounds=[(0, None)] * n_weights + [(None, None)] * len(log_prior),
        options={"maxiter": steps, "ftol": 1e-6},
    )
    return unpack(result.x)


def as_scores(fitted: Array, mean: Array, dimensions: Dimensions) -> Array:
    """ln(fitted / mean) for a regression's "probabilities", continued smoothly below zero."""
    # Below a quarter of an even share, arcsinh turns from a logarithm into a straight line.
    floor = dimensions.spread(0.25 / np.array(dimensions.sizes, dtype=np.float32))
    scores: Array = np.arcsinh(fitted / floor) - np.arcsinh(mean / floor)
    return scores
