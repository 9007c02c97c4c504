"""The members of an ``AutoMDPL`` of version 2.0, by the names that it had for them.

Most were named tuples, whose fields are their ``args``. One field names the member's view, and the
``encoder`` says how each view is computed from another.
"""

from typing import Any

import numpy as np
from scipy import sparse

from ...common.arrays import Array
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


def members(fits: list[Pickled], encoder: dict[str, Pickled]) -> list[Steps]:
    """Each member's steps, from the encoded features to its scores."""
    return [_view(_view_name(fit), encoder) + _member(fit) for fit in fits]


def _view_name(fit: Pickled) -> Any:
    if fit.name == "Average":  # of several folds' fits
        return _view_name(fit.args[0][0])
    return fit.args[0 if fit.name == "RidgeFit" else -1]


def _view(name: str, encoder: dict[str, Pickled]) -> Steps:
    if name == "scaled":  # the encoded features themselves
        return []
    source, compute = encoder[name].args
    steps = _view(source, encoder)
    if compute.name == "_clipped":
        steps.append(CLIP)
    elif compute.name == "Ranker":
        steps += ranks(compute)
    elif compute.name == "Kernel":
        rows, power = compute._distances, compute._power
        if power is None:  # the linear kernel
            steps.append(("matmul", rows._columns))
        else:
            least = 1e-4 if power == 1 else 0  # a square root would magnify rounding errors
            steps += kernel(rows._columns, rows._norms, compute._typical_square, power, least)
    return steps


def _member(fit: Pickled) -> Steps:
    match fit.name, fit.args:
        case "Average", (fits,):
            return average([*map(_member, fits)])
        case "LinearFit", (W, b, _):
            return affine(W, b)
        case "RidgeFit", (_, *parts):
            return ridge(*parts)
        case "PowersetFit", (linear, prior, membership, mean, _):
            steps = [*_member(linear), ("add", prior), ("softmax", 1), ("matmul", membership)]
            return steps + log_ratio(mean)
        case "MixtureFit", (learner, mean, _):
            return mixture(learner) + log_ratio(mean)
        case "NeighboursFit", (rows, weights, targets, floor, _):
            steps = [("distances", rows._columns, rows._norms), ("nearest", weights, targets)]
            return steps + log_ratio(targets.mean(axis=0), floor)
        case "NetworkFit", (columns, layers, _):
            steps = [] if columns is None else [("take", columns, 1)]
            for W, b in layers:
                steps += [*affine(W, b), ("clip", 0, None)]
            return steps[:-1]  # The last layer has no ReLU.
        case "ForestFit", (trees, starts, rows, weights, targets, floor, _):
            # Node i holds the training rows in rows[starts[i] : starts[i + 1]].
            nodes = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
            shares = weights[rows] / np.bincount(nodes, weights[rows])[nodes]
            averager = sparse.coo_array((shares, (nodes, rows)), (len(starts) - 1, len(targets)))
            return forest(_nodes(trees), averager, targets, floor)
        case "BoostingFit", (trees, values, _):
            sizes = [own.shape[1] for own in values]
            branches = [boosted(_nodes(trees[j]), own, sizes, j) for j, own in enumerate(values)]
            return [("sum", branches)]
    raise ValueError(f"{fit.name} is no model of version 2.0")


def _nodes(trees: Pickled) -> tuple[Array, ...]:
    """The arguments of the step "leaves". A node's left child was the next node."""
    roots, feature, threshold, right = trees.args
    return roots, feature, threshold, np.column_stack([np.arange(len(right)) + 1, right])
