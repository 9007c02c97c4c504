"""Tables on their way in and out, and what every kind of column has in common."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ...candidates.shapes import column_names
from ...common.arguments import suggest
from ...common.arrays import Array


@dataclass
class Column:
    """What was learned about one column. Fields hold only JSON values and arrays of numbers."""

    name: Any
    blank: float = field(default=1.0, kw_only=True)
    """The share of training rows in which it was missing."""

    def labels(self) -> list[str]:
        """The names of its outputs."""
        return [str(self.name)]

    def encode(self, column: pd.Series) -> Any:
        """Its outputs: a dense matrix with NaN where missing, or (rows, outputs, values)."""
        raise NotImplementedError


def as_frame(X: Any) -> pd.DataFrame:
    """A pandas, polars or Arrow table under its own column names; anything else by position."""
    if isinstance(X, pd.DataFrame):
        frame = X
    elif (names := column_names(X)) is not None:
        frame = pd.DataFrame({name: _foreign_column(X[name]) for name in names})
    elif np.ndim(X) == 2:
        frame = pd.DataFrame(X)
    else:
        raise ValueError(f"X must be a table of rows and columns, not of shape {np.shape(X)}.")
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise ValueError(f"X has more than one column named {repeated!r}.")
    return frame


def _foreign_column(column: Any) -> Any:
    if hasattr(column, "chunks"):
        return column.to_pandas()
    # polars' own to_pandas would need pyarrow.
    if column.dtype.is_nested():
        return pd.Series(column.to_list(), dtype=object)
    is_category = str(column.dtype).startswith(("Categorical", "Enum"))
    return pd.Series(column.to_numpy(), dtype="category" if is_category else None)


def labelled(matrix: Any, index: Any, names: Any) -> pd.DataFrame:
    """A matrix as a DataFrame, whose columns are sparse if the matrix is."""
    if not sparse.issparse(matrix):
        return pd.DataFrame(matrix, index=index, columns=pd.Index(names).copy(), copy=False)
    # Not DataFrame.sparse.from_spmatrix: pandas 3 reads the entries that it omits as NaN.
    by_column = matrix.tocsc()
    arrays = {j: pd.arrays.SparseArray.from_spmatrix(by_column[:, [j]]) for j in range(len(names))}
    return pd.DataFrame(arrays, index=index, copy=False).set_axis(names, axis=1)


def require(names: Iterable[Any], columns: Collection[Any]) -> None:
    """Refuse a table that lacks one of these columns."""
    for name in names:
        if name not in columns:
            raise ValueError(f"X has no column {name!r}.{suggest(name, columns)}")


def distinct(column: pd.Series) -> tuple[Array, list[Any]]:
    """Each row's position among the column's distinct values, or -1 if missing; and those."""
    try:
        codes, values = pd.factorize(column)
    except (TypeError, NotImplementedError):
        row = next((i for i, cell in enumerate(column.tolist()) if cell.__hash__ is None), 0)
        raise ValueError(
            f"Feature {column.name!r} must hold one value in each cell, or vectors of one length, "
            f"but row {row} is {column.iloc[row]!r:.60}. Give each item a column of its "
            "own, or join the items into one string and name the column in text=."
        ) from None
    return codes, values.tolist()


def has_date_dtype(column: pd.Series) -> bool:
    """Whether pandas already knows that these are dates."""
    return column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype)


def spell(value: Any) -> str:
    """A value as a string, with 1.0 spelt as 1."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_strings(column: pd.Series) -> Array:
    """A column as strings, with missing values empty."""
    codes, values = distinct(column)
    return np.array([*map(spell, values), ""], dtype=object)[codes]


def bad_cell(column: pd.Series, wrong: Array, expected: str) -> ValueError:
    """The error for the first row that ``wrong`` marks."""
    row = int(wrong.argmax())
    return ValueError(
        f"Feature {column.name!r} must hold {expected} or missing values, "
        f"but row {row} is '{column.iloc[row]!s:.60}'."
    )
