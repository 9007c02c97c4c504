"""Tables that come with the candidate sets: their index, and the one reader of checked labels."""

from typing import Any

import numpy as np

from ..common.arguments import suggest, warn
from ..common.arrays import Array
from .cells import parse, parse_labels
from .table import Candidates


def check_index(name: str, index: Any, table: Candidates, *, strict: bool = True) -> None:
    """Rows are matched by position, so warn if the pandas index of ``name`` is not the table's.

    The same index in another order is surely a mistake, and is refused if ``strict``.
    """
    if index is None or table.index is None or index.equals(table.index):
        return
    row = next((i for i, (a, b) in enumerate(zip(index, table.index)) if a != b), 0)
    where = f"row {row} is {index[row]} in {name} and {table.index[row]} in S"
    if strict and index.is_unique and index.isin(table.index).all():
        raise ValueError(
            f"{name} and S have the same index in different orders ({where}). Line them up with "
            f"{name}.loc[S.index], or pass {name}.to_numpy() to match rows by position."
        )
    warn(f"{name} and S have different indexes ({where}); rows are matched by position.")


def read_checked(checked: Any, table: Candidates) -> Array:
    """The true labels as n x d positions in ``table.classes``, with -1 where nobody checked.

    ``checked`` is a table shaped like the candidate sets, or None if there are no checks.

    >>> read_checked(["b", None], parse([{"a", "b"}, "a"])).tolist()
    [[1], [-1]]
    """
    if checked is None:
        return np.full(table.unknown.shape, -1)
    given = parse(checked)
    if len(given) != len(table):
        raise ValueError(
            f"checked has {len(given)} rows of labels for {len(table)} of candidate sets. Give "
            "every row, with None where nobody checked, as checked.reindex(S.index) does."
        )
    given = table.lined_up(given, "checked labels")
    if not (given.index is None or table.index is None or given.index.equals(table.index)):
        raise ValueError(
            "checked and S have different indexes. Line them up with checked.reindex(S.index)."
        )
    truth = table.codes(parse_labels(given, "checked labels", missing=True))
    for j, name in enumerate(table.names):
        # True equals 1, so a plan of checks would pass for labels where the classes are numbers.
        if _are_boolean(given.classes[j]) and not _are_boolean(table.classes[j]):
            raise ValueError(
                f"checked holds True or False in dimension {name!r}, like a plan. It must hold "
                "the true labels of the planned cells, and None elsewhere, as Y.where(plan) does."
            )
        foreign = (truth[:, j] < 0) & ~given.unknown[:, j]
        if foreign.any():
            row = foreign.argmax()
            (label,) = given.classes[j][given.masks[j][row]].tolist()
            raise ValueError(
                f"checked has {label!r} in row {row}, which is no class of {name!r}."
                f"{suggest(label, table.classes[j].tolist())} If it is one, list it in classes=."
            )
    return truth


def with_truth(cells: Array, truth: Array) -> Array:
    """One dimension's n x k cells, in which a checked one is 1 for its true class alone."""
    codes = truth[:, None]
    return np.where(codes < 0, cells, codes == np.arange(cells.shape[1]))


def _are_boolean(labels: Array) -> bool:
    return any(isinstance(label, bool | np.bool_) for label in labels.tolist())
