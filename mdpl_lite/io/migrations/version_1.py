"""The members of an ``AutoMDPL`` of version 1.0, by the names that it had for them."""

import numpy as np

from .formulas import (
    CLIP,
    affine,
    average,
    boosted,
    forest,
    kernel,
    log_ratio,
    mixture,
    ranks,
    ridge,
)
from .steps import Steps
from .unpickling import Pickled


def members(model: Pickled, is_dense: bool) -> list[Steps]:
    """Each member's steps, from the encoded features to its scores."""
    encoder = model._encoder
    ranked = ranks(encoder._ranker)
    views = {
        "ranks": ranked,
        "linear": [] if encoder._axes is None else [("matmul", encoder._axes)],
        "Gaussian kernel": [CLIP] * is_dense + _nystroem(encoder._on_values),
        "Laplace kernel on ranks": ranked + _nystroem(encoder._on_ranks),
    }
    return [_member(fit, views) for fit in model._models]


def _nystroem(fitted: Pickled) -> Steps:
    """Coordinates whose inner products approximate a kernel, from its values at landmark rows."""
    rows = fitted._landmarks
    steps = kernel(rows.T, (rows * rows).sum(axis=1), fitted._typical**2, fitted._power, 0)
    return [*steps, ("matmul", fitted._basis)]


def _member(fit: Pickled, views: dict[str, Steps]) -> Steps:
    if fit.name == "RidgeFit":
        W = fit.coefficients.astype(float)
        return views[fit.embedding] + ridge(W, fit.mean - fit.centre @ W, fit.mean, fit.floor)
    if fit.name == "ForestFit":
        return views["ranks"] + forest(fit.nodes.args, fit.averager, fit.targets, fit.floor)
    # Any other is a functools.partial, which is known by its function's module.
    function, arguments, *_ = fit.state
    match function.module.removeprefix("mdpl_lite.learners.auto."), arguments:
        case "refinement", (fits,):
            return average([_member(own, views) for own in fits])
        case "linear", (W, b):
            return affine(W.T, b)
        case "dependence", (learners, prior):
            return views["linear"] + average([*map(mixture, learners)]) + log_ratio(np.exp(prior))
        case "boosting", (by_dimension, sizes, n_folds):
            branches = []
            for j, trees in enumerate(by_dimension):
                for tree, values in trees:
                    own = tree.nodes  # scikit-learn's, with the root at 0
                    children = np.column_stack([own["left_child"], own["right_child"]])
                    nodes = np.zeros(1, int), own["feature"], own["threshold"], children
                    branches.append(boosted(nodes, values.T, sizes, j))
            return [*views["ranks"], ("sum", branches), ("multiply", 1 / n_folds)]
    raise ValueError(f"{function.module} has no model of version 1.0")
