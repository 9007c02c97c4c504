"""The public door between candidate tables and Boolean matrices."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..common.arrays import Array
from .cells import parse
from .shapes import declared_classes
from .table import Candidates, Layout


def to_masks(S: Any, classes: Any = None) -> list[Array]:
    """Turn candidate sets into one Boolean matrix per dimension.

    Parameters
    ----------
    S : DataFrame, array or nested list of shape (n, d)
        A cell is a set, list or tuple of candidates; one exact label; None or NaN for "any
        class"; or a mapping of label to votes, which the masks do not keep.
    classes : list of lists, or dict of lists by column name, optional
        The labels of each dimension, in the order of the mask's columns. By default, those
        that appear in ``S``, sorted.

    Returns
    -------
    list of d arrays of shape (n, k_j)

    Examples
    --------
    >>> breed, tree = to_masks([[{"husky", "malamute"}, "yes"], ["pug", None]],
    ...                        classes=[["husky", "malamute", "pug"], ["no", "yes"]])
    >>> breed.astype(int).tolist(), tree.astype(int).tolist()
    ([[1, 1, 0], [0, 0, 1]], [[0, 1], [1, 1]])
    """
    return with_classes(parse(S, classes)).masks


def with_classes(candidates: Candidates) -> Candidates:
    """Refuse a table in which some dimension has no class at all."""
    for name, k in zip(candidates.names, candidates.n_classes):
        if not k:
            raise ValueError(
                f"Every cell of dimension {name!r} is unknown, so it has no classes. "
                "Drop it, or declare them with classes=."
            )
    return candidates


def from_masks(masks: Any, classes: Any = None, *, compact: bool = False) -> Any:
    """Turn 0/1 matrices into a table of candidate sets, and matrices of counts into votes.

    Parameters
    ----------
    masks : list of d arrays of shape (n, k_j), or one such array
        Dense or sparse. One array on its own is ordinary partial-label data, and gives a
        one-dimensional result. A matrix with a count above 1 holds the votes for each class.
        Its cells map labels to counts, and are None where nobody voted.
    classes : list of lists, or dict of lists by column name, optional
        The label of each column; by default 0, 1, 2 and so on.
    compact : bool
        Store each distinct set once, as a frozenset in a categorical column. Use it for large
        tables: a cell then takes a byte or two, and learners read the table by its codes. Votes
        are never compact.

    Returns
    -------
    object array of sets, or a DataFrame if ``classes`` is a dict or ``compact`` is set

    Examples
    --------
    >>> S = from_masks([[[1, 1, 0], [0, 0, 1]]], classes={"breed": ["husky", "malamute", "pug"]})
    >>> [sorted(cell) for cell in S["breed"]]
    [['husky', 'malamute'], ['pug']]
    >>> from_masks([[4, 1, 0], [0, 0, 0]], classes=["ash", "elm", "oak"]).tolist()
    [{'ash': 4, 'elm': 1}, None]
    """
    flat = (
        np.ndim(masks[0]) < 2 if isinstance(masks, list | tuple) and masks else np.ndim(masks) < 3
    )
    matrices = [
        m.toarray() if sparse.issparse(m) else np.asarray(m) for m in ([masks] if flat else masks)
    ]
    named = isinstance(classes, Mapping)
    if named and len(classes) != len(matrices):
        raise ValueError(f"classes names {len(classes)} dimensions for {len(matrices)} masks.")
    layout = Layout(tuple(classes if named else range(len(matrices))), named or compact, flat)
    columns = []
    for mask, name, labels in zip(matrices, layout.names, declared_classes(classes, layout)):
        if mask.ndim != 2 or len(mask) != len(matrices[0]) or not _are_counts(mask):
            raise ValueError(
                f"The mask of dimension {name!r}, of shape {mask.shape}, must be a matrix of 0s "
                "and 1s, or of vote counts, with a row for each example."
            )
        labels = list(range(mask.shape[1])) if labels is None else labels
        if not len(labels) == len(set(labels)) == mask.shape[1]:
            raise ValueError(
                f"The mask of dimension {name!r} has {mask.shape[1]} columns, so it needs that "
                f"many different classes, not {labels}."
            )
        if (mask > 1).any():
            columns.append(_as_votes(mask, labels))
        elif mask.any(axis=1).all():
            columns.append(as_cells(mask.astype(bool), labels, compact=compact))
        else:
            row = mask.any(axis=1).argmin()
            raise ValueError(f"The candidate set in row {row}, dimension {name!r} is empty.")
    return layout.build(columns)


def _are_counts(mask: Array) -> bool:
    if mask.dtype == bool:
        return True
    return mask.dtype.kind in "iufO" and bool(((mask >= 0) & (mask % 1 == 0)).all())


def _as_votes(counts: Array, labels: Sequence[Any]) -> Array:
    """A mapping of label to votes for each row of a matrix of counts."""
    plain = _plain_labels(labels)
    cells = (dict(zip(plain[row > 0], row[row > 0].tolist())) or None for row in counts.astype(int))
    return np.fromiter(cells, dtype=object, count=len(counts))


def _plain_labels(labels: Sequence[Any] | Array) -> Array:
    return np.fromiter((v.item() if isinstance(v, np.generic) else v for v in labels), object)


def as_cells(mask: Array, labels: Sequence[Any] | Array, *, compact: bool) -> Any:
    """A Boolean matrix as one column of a table: see ``compact`` in :func:`from_masks`."""
    if not compact:
        return as_sets(mask, labels)
    # Number the distinct rows by hashing, eight classes at a time: sorting rows is far slower.
    codes = np.zeros(len(mask), dtype=np.int64)
    for byte in np.packbits(mask, axis=1).T:
        codes, _ = pd.factorize(codes * 256 + byte)
    distinct = as_sets(mask[~pd.Index(codes).duplicated()], labels)
    return pd.Categorical.from_codes(codes, pd.Index(map(frozenset, distinct), dtype=object))


def as_sets(mask: Array, labels: Sequence[Any] | Array) -> Array:
    """One set of labels for each row of a Boolean matrix."""
    flat = _plain_labels(labels)[np.nonzero(mask)[1]].tolist()
    ends = np.cumsum(mask.sum(axis=1)).tolist()
    sets = (set(flat[start:end]) for start, end in zip([0, *ends], ends))
    return np.fromiter(sets, dtype=object, count=len(mask))
