"""The containers that a table of labels, or its list of classes, may come in."""

from collections.abc import Mapping, Set
from typing import Any

import narwhals
import numpy as np
import pandas as pd
from scipy import sparse

from ..common.arrays import Array
from .table import Layout

_ROWS = (list, tuple, np.ndarray)
_CLASS_LISTS = (*_ROWS, range, Set, pd.Index, pd.Series, pd.api.extensions.ExtensionArray)


def column_names(table: Any) -> list[Any] | None:
    """The column names of a pandas, polars or Arrow table, or None for anything else."""
    if isinstance(table, pd.DataFrame):
        return list(table.columns)
    frame = narwhals.from_native(table, pass_through=True)
    return frame.columns if isinstance(frame, narwhals.DataFrame) else None


def foreign_columns(table: Any) -> dict[str, list[Any]]:
    """A polars or Arrow table as Python objects, so that integers beside a null stay integers."""
    return dict(narwhals.from_native(table, eager_only=True).to_dict(as_series=False))


def split_columns(S: Any) -> tuple[list[Any], Layout, Any]:
    """Return a table's columns, its layout, and its pandas index if it has one.

    A column is an array, or a ``pd.Categorical`` if it came as one or holds plain strings.
    """
    if sparse.issparse(S):
        raise TypeError("Labels cannot be a sparse matrix. Convert 0/1 masks with from_masks.")
    index = S.index if isinstance(S, pd.DataFrame | pd.Series) else None
    if isinstance(S, pd.DataFrame):
        if S.columns.has_duplicates:
            raise ValueError(f"Label columns repeat a name: {list(S.columns)}.")
        columns = [_values(S.iloc[:, j]) for j in range(S.shape[1])]
        layout = Layout(tuple(S.columns), labelled=True)
    elif isinstance(S, pd.Series):
        columns, layout = [_values(S)], Layout((S.name,), labelled=True, flat=True)
    elif (names := column_names(S)) is not None:
        columns = [np.fromiter(cells, dtype=object) for cells in foreign_columns(S).values()]
        layout = Layout(tuple(names), labelled=True)
    else:
        cells = _from_list(S) if isinstance(S, list | tuple) else np.asarray(S)
        if cells.ndim not in (1, 2):
            raise ValueError(
                "Labels must be a table of n rows and d columns (a DataFrame, array or nested "
                f"list), not a {type(S).__name__} of shape {cells.shape}. For a set of candidates "
                "in each cell of an array, use dtype=object; for 0/1 masks, from_masks."
            )
        cells = cells if cells.dtype.kind in "biuf" else cells.astype(object, copy=False)
        columns = [cells] if cells.ndim == 1 else list(cells.T)
        layout = Layout(tuple(range(len(columns))), flat=cells.ndim == 1)
    if not columns or not len(columns[0]):
        raise ValueError("The table of labels is empty.")
    return columns, layout, index


def _values(column: Any) -> Any:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array
    if pd.api.types.infer_dtype(column) == "string":
        # Plain strings, such as predictions, are read ten times faster through their codes.
        codes, labels = pd.factorize(np.asarray(column, dtype=object))
        return pd.Categorical.from_codes(codes, pd.Index(labels, dtype=object))
    numeric = isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"
    return np.asarray(column if numeric else column.astype(object))


def known_order(S: Any, name: Any, column: Any) -> list[Any]:
    """A dimension's classes from low to high, or an empty list if its table does not say.

    A Categorical cannot hold sets or votes, so ``read_table`` records the order in ``S.attrs``,
    which pandas hands on to slices and copies.
    """
    if isinstance(column, pd.Categorical) and column.ordered:
        return list(column.categories)
    return list(getattr(S, "attrs", {}).get("ordered", {}).get(name, ()))


def _are_masks(items: list[Any] | tuple[Any, ...]) -> bool:
    """Whether a list holds a 0/1 matrix for each dimension, as ``to_masks`` returns."""
    if not items or not all(getattr(item, "ndim", None) == 2 for item in items):
        return False
    if any(sparse.issparse(item) for item in items):
        return True
    matrices = [np.asarray(item) for item in items]
    # A matrix of two columns may also be a row whose cells each list the labels 0 and 1.
    unlike_a_row = any(m.dtype == bool or m.shape[1] > 2 for m in matrices)
    return unlike_a_row and all(np.isin(m, (0, 1)).all() for m in matrices)


def _from_list(rows: list[Any] | tuple[Any, ...]) -> Array:
    """Build the array cell by cell: NumPy would take equal-length cells for a third axis."""
    if _are_masks(rows):
        raise ValueError(
            "The labels look like a list of 0/1 masks, one for each dimension. Turn them into a "
            "table of candidate sets with from_masks(masks)."
        )
    if not any(isinstance(row, _ROWS) for row in rows):
        return np.fromiter(rows, dtype=object, count=len(rows))
    for i, row in enumerate(rows):
        if not isinstance(row, _ROWS) or len(row) != len(rows[0]):
            raise ValueError(
                f"The rows are ragged: row {i} is {row!r}, unlike the others. In a nested list "
                "each inner list is a row; for one dimension, pass a list of sets."
            )
    cells = np.fromiter((cell for row in rows for cell in row), dtype=object)
    return cells.reshape(len(rows), len(rows[0]))


def declared_classes(classes: Any, layout: Layout) -> list[list[Any] | None]:
    """Return each dimension's declared classes, or None where they are left to the data."""
    return [
        None if c is None else sorted(c, key=repr) if isinstance(c, Set) else list(c)
        for c in classes_by_dimension(classes, layout)
    ]


def classes_by_dimension(classes: Any, layout: Layout) -> list[Any]:
    """Each dimension's entry in ``classes``, as it was given, or None.

    ``classes`` is a list with an entry per dimension or a mapping by column name, and with one
    dimension may be the labels themselves.
    """
    d = len(layout.names)
    if classes is None:
        return [None] * d
    if isinstance(classes, Mapping):
        if layout.labelled and set(classes) & set(layout.names):
            classes = [classes.get(name) for name in layout.names]
        elif layout.labelled and not layout.flat:
            raise ValueError(
                f"classes names {list(classes)}, but the label columns are {list(layout.names)}."
            )
        else:
            classes = list(classes.values())
    elif not isinstance(classes, _CLASS_LISTS):
        raise ValueError(f"classes must list the labels of each dimension, not be {classes!r}.")
    elif d == 1 and not any(c is None or isinstance(c, _CLASS_LISTS) for c in classes):
        classes = [classes]
    if len(classes) != d or not all(c is None or isinstance(c, _CLASS_LISTS) for c in classes):
        raise ValueError(
            f"classes must hold a list of labels for each of the {d} dimensions, not {classes!r}."
        )
    return list(classes)
