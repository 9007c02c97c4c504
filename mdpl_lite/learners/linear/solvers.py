"""L-BFGS and minibatch SGD, both judged against the whole decrease f(0) − f*.

On very ambiguous data that decrease is tiny beside f itself, so the usual tests on the gradient
or on the relative change stop too early.

SciPy's L-BFGS-B can be given this stopping rule and a diagonal preconditioner, and then matches
ours on powersets of a few thousand scores. On the largest of Table 2 (WQplant, 13,755 and 16,384
scores) it took 1.9 and 2.2 times as long to reach the same objective. It keeps its history in
double precision, and cannot take the blocks of ``preconditioner.py``.
"""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor

from .objectives import Objective

HISTORY = 10
"""The steps that L-BFGS remembers."""

Function: TypeAlias = Callable[[Tensor], tuple[float, Tensor]]
Preconditioner: TypeAlias = Callable[[Tensor], Tensor]
"""Multiplies a gradient by an estimate of the inverse Hessian."""
_Pair: TypeAlias = tuple[Tensor, Tensor, float]
"""One step s of the weights, the change y of the gradient over it, and s·y."""


class Solution(NamedTuple):
    """Where a solver stopped."""

    weights: Tensor
    value: float
    n_iter: int
    converged: bool


def lbfgs(
    function: Function,
    start: Tensor,
    curvature: Tensor,
    at_zero: float,
    *,
    tol: float,
    max_iter: int,
    gradient_tol: float = math.inf,
    new_preconditioner: Callable[[int, Tensor], Preconditioner | None] | None = None,
    on_step: Callable[[], object],
) -> Solution:
    """Minimise a function that returns its value and gradient.

    ``curvature`` estimates the Hessian's diagonal. Before each step,
    ``new_preconditioner(step, weights)`` may return a better estimate of its inverse.

    Stops when the last fifth of the steps gained, and the next one predicts, less than ``tol`` of
    the decrease from ``at_zero`` so far. One step alone would stop a slow descent long before its
    end. Outlying rows can still stall it for several steps, so it also goes on while the gradient
    predicts more than ``gradient_tol`` of that decrease.
    """
    weights = start
    value, gradient = function(weights)
    history: deque[_Pair] = deque(maxlen=HISTORY)
    precondition: Preconditioner = curvature.reciprocal().mul
    values = [value]
    rounding = torch.finfo(start.dtype).eps * max(abs(value), 1)
    for iteration in range(max_iter + 1):
        direction = _direction(gradient, history, precondition)
        slope = _dot(gradient, direction)

        # Stop here, or go on?
        decrease = at_zero - value
        recent_gain = values[iteration * 4 // 5] - value
        newton_gain = _dot(gradient, precondition(gradient)) / 2
        still_steep = newton_gain > gradient_tol * decrease + rounding
        # The first steps can be short only because the history is, so ask the gradient too.
        remaining = max(recent_gain, -slope, newton_gain if iteration < 5 else 0)
        if remaining <= max(tol * decrease, rounding / 4) and not still_steep:
            return Solution(weights, value, iteration, True)
        if iteration == max_iter:
            break

        # Take a step, and remember how it changed the gradient.
        if new_preconditioner and (better := new_preconditioner(iteration, weights)):
            precondition = better
            history.clear()
            direction = -precondition(gradient)
            slope = _dot(gradient, direction)
        found = _line_search(function, weights, value, direction, slope, rounding)
        if found is None:
            # No step descends. That is convergence if rounding error can explain it.
            return Solution(weights, value, iteration, -slope <= 1000 * rounding)
        new_weights, value, new_gradient = found
        s, y = new_weights - weights, new_gradient - gradient
        if (sy := _dot(s, y)) > 0:
            history.append((s, y, sy))
        weights, gradient = new_weights, new_gradient
        values.append(value)
        on_step()
    return Solution(weights, value, max_iter, False)


def _direction(gradient: Tensor, history: deque[_Pair], precondition: Preconditioner) -> Tensor:
    """The two-loop recursion, from the preconditioner scaled to fit the latest step."""
    direction, coefficients = -gradient, []
    for s, y, sy in reversed(history):
        coefficients.append(_dot(s, direction) / sy)
        direction.sub_(y, alpha=coefficients[-1])
    direction = precondition(direction)
    if history:
        _, y, sy = history[-1]
        direction.mul_(sy / _dot(y, precondition(y)))
    for (s, y, sy), coefficient in zip(history, reversed(coefficients)):
        direction.add_(s, alpha=coefficient - _dot(y, direction) / sy)
    return direction


def _line_search(
    function: Function,
    origin: Tensor,
    base: float,
    direction: Tensor,
    slope: float,
    rounding: float,
) -> tuple[Tensor, float, Tensor] | None:
    """Find a step that meets the weak Wolfe conditions, or at least one that descends.

    Returns its weights, value and gradient, or None. ``base`` is the value at ``origin``.
    The conditions' constants, 1e-4 for the decrease and 0.9 for the slope, are the usual ones.
    """
    length, shortened, best = 1.0, False, None
    for _ in range(30):
        weights = torch.add(origin, direction, alpha=length)
        value, gradient = function(weights)
        if value <= base + 1e-4 * length * slope:
            best = (weights, value, gradient)
            if shortened or _dot(gradient, direction) >= 0.9 * slope:
                break
            length *= 4
        elif best is not None or -slope * length <= rounding:
            break
        else:
            # The minimum of the parabola through what is known, kept to a sensible range.
            excess = value - base - slope * length
            shrink = -slope * length / (2 * excess) if math.isfinite(value) else 0
            shortened, length = True, length * min(max(shrink, 0.1), 0.5)
    return best


def sgd(
    objective: Objective,
    rng: np.random.Generator,
    *,
    learning_rate: float,
    batch_size: int,
    tol: float,
    max_iter: int,
    on_step: Callable[[], object],
) -> Solution:
    """Minibatch SGD, with each weight's step divided by its estimated curvature.

    Without that, no one rate suits both a common and a rare combination. After a pass over the
    data that gains less than ``tol`` of the decrease so far, the best weights are restored and
    the rate is cut; the run has converged when the rate is a thousandth of its first value.
    """
    n = objective.design.n
    curvature = objective.curvature(min(batch_size, n))
    best = objective.start
    lowest, _ = objective(best)
    rate = learning_rate
    for epoch in range(1, max_iter + 1):
        weights = best.clone()
        for rows in np.array_split(rng.permutation(n), math.ceil(n / batch_size)):
            _, gradient = objective(weights, rows)
            weights.addcdiv_(gradient, curvature, value=-rate)  # −= rate · gradient / curvature
        value, _ = objective(weights)
        on_step()
        if not lowest - value > tol * (objective.at_zero - value):
            rate *= 0.8
        if value < lowest:
            best, lowest = weights, value
        if rate < learning_rate / 1000:
            converged = best is not objective.start or _starts_at_optimum(objective)
            return Solution(best, lowest, epoch, converged)
    return Solution(best, lowest, max_iter, False)


def _starts_at_optimum(objective: Objective) -> bool:
    """Whether the start is already optimal, as opposed to every step having overshot."""
    _, gradient = objective(objective.start)
    return _dot(gradient, gradient / objective.curvature()) < 1e-6


def _dot(a: Tensor, b: Tensor) -> float:
    return float(torch.dot(a.reshape(-1), b.reshape(-1)))
