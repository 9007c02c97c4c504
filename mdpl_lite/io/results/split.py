"""Deal the rows into folds, so that no item is both trained on and tested."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ...common.arrays import Array
from ...data.preprocessing import make_preprocessor
from ...learners.held_out import (
    assign_folds,
    group_codes,
    join_groups,
    linked_groups,
    near_copy_groups,
)
from ...learners.row_identity import row_codes
from ..tables.table import Table
from .description import text_columns
from .identity import lots

N_FOLDS = 5
MOST_TESTED = 5000
"""Units. So many measure an accuracy to 2 points, and more would only cost fits."""
_FEWEST_UNITS = 8  # so that each fold leaves six for training


@dataclass(frozen=True)
class Split:
    """A *unit* is a group, or a single row, together with all rows that repeat it."""

    order: Array
    """The rows' positions, in a random order that does not depend on the file's."""
    units: Array
    """A number for each row's unit."""
    folds: Array
    """Each row's fold, or -1 if it is only trained on."""
    separates_copies: bool
    """Whether equal rows had to be counted as independent, for want of distinct ones."""

    @property
    def tested(self) -> Array:
        """The positions of the rows that are in some fold."""
        return np.asarray(self.order[self.folds[self.order] >= 0])


def split_rows(data: Table, keys: Array, seed: int, checked: Array) -> Split:
    """Test up to ``MOST_TESTED`` units, and those of the rows that are marked as ``checked``."""
    groups = group_codes(data.groups, len(keys))
    if groups.max() + 1 < _FEWEST_UNITS:
        raise ValueError("It takes at least eight rows, or groups, to hold some back for a test.")
    copies = linked_groups(data.X, data.groups)
    items = copies
    for values in _item_names(data):
        items = _join(items, values)
    if data.groups is None and not text_columns(data):  # as AutoMDPL does for its own folds
        scaled = make_preprocessor().fit(data.X).encode(data.X)
        if not sparse.issparse(scaled):
            items = near_copy_groups(scaled, items)
    # The strictest of three definitions of a unit that leaves enough of them.
    choices = [items, copies, groups]
    chosen = next(own for own in choices if own.max() + 1 >= _FEWEST_UNITS)

    # A unit is known by its least key. Number the units in a random order.
    names = pd.Series(keys).groupby(chosen).transform("min")
    units = pd.factorize(lots(names, seed, "unit"), sort=True)[0]
    tested = (units < MOST_TESTED) | np.isin(units, units[checked])
    n_folds = math.ceil(N_FOLDS * tested.mean())  # so that each model sees about 4/5 of the rows
    folds = np.full(len(keys), -1)
    tested_units = pd.factorize(units[tested], sort=True)[0]
    folds[tested] = assign_folds(tested_units, n_folds, np.random.default_rng(seed))
    return Split(lots(keys, seed).argsort(), units, folds, chosen is groups)


def _item_names(data: Table) -> list[Any]:
    """Columns whose value two rows share only if they are about one item, however many rows do."""
    X = data.X
    names = [X.index, *(X[name] for name in text_columns(data))]
    # Rows do not agree by chance in two columns that each tell most of the distinct rows apart.
    patterns = row_codes(X)
    if (X.nunique() > len(set(patterns)) / 2).sum() >= 2:
        names.append(patterns)
    return names


def _join(items: Array, values: Any) -> Array:
    """Merge the items whose rows share a value, and number them from 0."""
    codes = pd.factorize(values)[0]
    _, firsts, which, counts = np.unique_all(codes)
    # A blank has the code -1, and a value that fills many rows is a stock phrase.
    rows = np.flatnonzero((codes >= 0) & (counts[which] <= len(codes) / _FEWEST_UNITS))
    return join_groups(items, rows, firsts[which[rows]])
