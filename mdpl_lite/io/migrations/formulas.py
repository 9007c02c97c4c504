"""The steps for what versions 1.0 and 2.0 computed alike.

A member that estimates probabilities gives as its score their log ratio to the classes' mean
probabilities. The ``floor`` that is added to both keeps that finite.
"""

from typing import Any

import numpy as np

from ...common.arrays import Array
from .steps import Steps
from .unpickling import Pickled

CLIP = "clip", -4, 4
"""Standard deviations. One wild value should not put a row far from all the others."""


def affine(W: Array, b: Array) -> Steps:
    """x W + b."""
    return [("matmul", W), ("add", b)]


def average(branches: list[Steps]) -> Steps:
    """The mean of the branches' results."""
    return [("sum", branches), ("multiply", 1 / len(branches))]


def ranks(ranker: Pickled) -> Steps:
    """The ranks of the columns that were ranked in training."""
    if isinstance(ranker._columns, Pickled):  # a slice of all the columns
        return [("ranks", ranker._knots)]
    return [("take", ranker._columns, 1), ("ranks", ranker._knots)]


def kernel(columns: Any, norms: Array, typical_square: float, power: int, least: float) -> Steps:
    """exp(−(distance / typical distance)^power), where the ratio's square is at least ``least``."""
    return [
        ("distances", columns, norms),
        ("multiply", 1 / typical_square),
        ("clip", least, None),
        ("power", power / 2),
        ("multiply", -1),
        ("exp",),
    ]


def log_ratio(mean: Array, floor: Any = 1e-4) -> Steps:
    """ln((p + floor) / (mean + floor))."""
    return [("add", floor), ("log",), ("add", -np.log(mean + floor, dtype=float))]


def ridge(W: Array, b: Array, mean: Array, floor: Array) -> Steps:
    """arcsinh(fitted / floor) − arcsinh(mean / floor): a log ratio that allows negative values."""
    return [
        *affine(W, b),
        ("multiply", 1 / floor.astype(float)),
        ("arcsinh",),
        ("add", -np.arcsinh(mean / floor)),
    ]


def forest(nodes: Any, averager: Any, targets: Array, floor: Array) -> Steps:
    """The mean target in a row's leaves. ``averager`` is nodes x training rows, and has shares."""
    return [
        ("leaves", *nodes),
        ("matmul", averager),
        ("matmul", targets),
        ("multiply", 1 / len(nodes[0])),  # the number of trees
        *log_ratio(targets.mean(axis=0), floor),
    ]


def boosted(nodes: Any, values: Array, sizes: Any, j: int) -> Steps:
    """The sum of the leaves' values, moved to dimension j's columns among all the classes."""
    placement = np.eye(sizes[j], sum(sizes), sum(sizes[:j]))
    return [("leaves", *nodes), ("matmul", values), ("matmul", placement)]


def mixture(learner: Pickled) -> Steps:
    """The probabilities of a ``ProductMixture``."""
    gate_coef, gate_intercept, coef, intercept = learner._model.args
    gate = [*affine(gate_coef.T, gate_intercept), ("softmax", 1)]
    dimensions = [(W[r], b[:, r]) for W, b, r in zip(coef, intercept, learner._ranks)]
    return [("mixture", gate, dimensions)]
