"""The table of the members."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...common.arrays import Array
from ..base import first_best
from .cells import Cells
from .ensemble import EnsembleFit


def report(fit: EnsembleFit, members: Sequence[Any], given: Cells) -> pd.DataFrame:
    """A row for the constant, for each member's held-out scores, and for the blend of them all.

    The candidates are those of the cells as ``given``, before any allowance for wrong sets.
    """
    cells = fit.cells.discounted(fit.discounts)
    dimensions, rows = cells.dimensions, np.arange(len(cells))
    masks = dimensions.split(given.likelihood > 0)
    total = cells.weights.sum() + 1e-9

    def judge(p: Array) -> tuple[float, float]:
        hits = [mask[rows, first_best(part)] for mask, part in zip(masks, dimensions.split(p))]
        return cells.losses(p).sum() / total, np.sum(np.transpose(hits) * cells.weights) / total

    weights = fit.ensemble.stack.weights.mean(axis=1)
    constant = np.broadcast_to(np.exp(fit.log_prior), cells.likelihood.shape)
    table = [("constant", "", *judge(constant), np.nan)]
    for member, scores, weight in zip(members, fit.scores, weights):
        name = member if isinstance(member, str) else type(member).__name__
        table.append((name, "", *judge(dimensions.softmax(fit.log_prior + scores)), weight))
    folds = f"{len(fit.ensemble.folds)} folds"
    table.append(("blend", folds, *judge(fit.held_out), weights.sum()))
    columns = ["model", "setting", "held-out loss", "in candidates", "weight"]
    return pd.DataFrame(table, columns=columns)
