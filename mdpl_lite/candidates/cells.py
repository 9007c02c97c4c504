"""Read a user's table, cell by cell, into masks."""

import math
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..common.arguments import suggest
from ..common.arrays import Array
from .shapes import declared_classes, known_order, split_columns
from .table import Candidates
from .votes import Answers, Votes

MAX_CLASSES = 10_000
"""Classes in one dimension."""
MAX_ENTRIES = 2_000_000_000
"""Rows times classes, summed over the dimensions."""

_COLLECTIONS = (set, frozenset, list, tuple, np.ndarray, range, Set, Mapping)


def parse(S: Any, classes: Any = None) -> Candidates:
    """Check a table of candidate sets and turn it into masks.

    Without ``classes``, a dimension's classes are the labels seen in it, sorted. One in which
    every cell is unknown then has none. If the table gives their order, as an ordered Categorical
    or in ``S.attrs["ordered"]``, they come in that order.
    """
    if isinstance(S, Candidates):
        return S
    columns, layout, index = split_columns(S)
    weights, spaces, unknown, top_votes, answers, ordered = [], [], [], [], [], []
    entries = 0
    for column, name, declared in zip(columns, layout.names, declared_classes(classes, layout)):
        cells = _Column(column, name, index)
        labels = cells.label_space(declared)
        present = set(labels)
        in_order = [label for label in known_order(S, name, column) if label in present]
        if declared is None and len(in_order) == len(labels):
            labels = [_plain(label) for label in in_order]
        ordered.append(bool(labels) and labels == in_order)
        entries += len(column) * len(labels)
        if len(labels) > MAX_CLASSES or entries > MAX_ENTRIES:
            raise ValueError(
                f"Dimension {name!r} has {len(labels):,} classes in {len(column):,} rows. The "
                f"limits are {MAX_CLASSES:,} classes in a dimension and {MAX_ENTRIES:,} rows x "
                "classes in all. Is it an id or a measurement, rather than a category?"
            )
        weights.append(cells.weights(labels)[cells.cell_of_row])
        spaces.append(_label_array(labels))
        unknown.append((cells.sizes == 0)[cells.cell_of_row])
        top_votes.append(cells.top_votes() if cells.votes else np.broadcast_to(0.0, len(column)))
        answers.append(Answers.collect(cells.with_workers, len(column)))
    return Candidates(
        weights,
        spaces,
        np.column_stack(unknown),
        layout,
        answers,
        ordered,
        index,
        top_votes=np.column_stack(top_votes) if any(top.any() for top in top_votes) else None,
    )


def parse_labels(Y: Any, what: str, classes: Any = None, *, missing: bool = False) -> Candidates:
    """Parse a table that must hold one label in each cell, or none if ``missing`` allows."""
    table = parse(Y, classes)
    for j, mask in enumerate(table.masks):
        blank = table.unknown[:, j]
        wrong = np.where(blank, not missing, mask.sum(axis=1) != 1)
        if wrong.any():
            row = int(wrong.argmax())
            found = "is missing" if blank[row] else f"holds {table.classes[j][mask[row]].tolist()}"
            raise ValueError(
                f"The {what} need one label in each cell, but "
                f"{_place(row, table.names[j], table.index)} {found}."
            )
    return table


class _Column:
    """One dimension's cells, flattened: each candidate as a code, and each cell's size.

    The cells {oak, elm}, None, {elm} become::

        seen    oak, elm    the distinct labels, in order of appearance
        codes   0, 1, 1     each candidate's place in ``seen``
        rows    0, 0, 2     each candidate's cell
        sizes   2, 0, 1     each cell's number of candidates, or 0 if it is unknown

    A categorical column is read through its distinct cells alone. ``cell_of_row`` then says which
    of them each row holds, and ``first_rows`` where each first occurs.
    """

    def __init__(self, column: Any, name: Any, index: Any) -> None:
        self.name, self.index = name, index
        self.votes: dict[int, list[float]] = {}
        self.with_workers: dict[int, Votes] = {}
        self.cell_of_row: Any = slice(None)
        self.first_rows: Any = range(len(column))
        if isinstance(column, pd.Categorical):
            self.cell_of_row, _ = pd.factorize(column.codes)
            self.first_rows = np.flatnonzero(~pd.Index(self.cell_of_row).duplicated())
            column = np.asarray(column[self.first_rows].astype(object))
        if column.dtype != object:
            codes, found = pd.factorize(column)
            self.sizes = (codes >= 0).astype(np.intp)
            self.codes, self.seen = codes[codes >= 0], found.tolist()
        else:
            self._read(column)
        self.rows = np.repeat(np.arange(len(column)), self.sizes)
        for code, label in enumerate(self.seen):
            if isinstance(label, _COLLECTIONS) or _is_missing(label):
                raise ValueError(
                    f"The candidates in {self._first_use(code)} include {label!r}, which is not "
                    "a label. For an unknown label, make the whole cell None."
                )

    def _read(self, column: Array) -> None:
        cells = column.tolist()
        # The usual columns, all strings or all filled sets, need no check of each cell.
        kinds = set(map(type, cells))
        if kinds == {str}:
            cells = list(zip(cells))
        elif not (kinds <= {set, frozenset} and all(cells)):
            cells = [self._read_cell(row, cell) for row, cell in enumerate(cells)]
        labels = list(chain.from_iterable(cells))
        code_of = {label: code for code, label in enumerate(dict.fromkeys(labels))}
        self.codes = np.fromiter(map(code_of.__getitem__, labels), np.intp, len(labels))
        self.sizes = np.fromiter(map(len, cells), np.intp, len(cells))
        self.seen = [_plain(label) for label in code_of]

    def _read_cell(self, row: int, cell: Any) -> tuple[Any, ...]:
        """The candidates of one cell, or none if it is unknown."""
        if not isinstance(cell, _COLLECTIONS):
            cell = () if _is_missing(cell) else (cell,)
        elif not isinstance(cell, (set, list)) and isinstance(cell, Mapping):
            cell = self._read_votes(row, cell)
        elif len(cell) == 0:
            raise ValueError(
                f"The candidate set in {self._place(row)} is empty. It "
                "must hold the true label; use None if any class is possible."
            )
        try:
            hash(labels := tuple(cell))
        except TypeError:
            raise ValueError(
                f"The cell in {self._place(row)} is {cell!r}. Its "
                "candidates must be plain labels, such as strings or numbers."
            ) from None
        return labels

    def _read_votes(self, row: int, cell: Mapping[Any, Any]) -> list[Any]:
        """The labels that have votes. Their counts go into ``votes``."""
        # Parquet gives every cell the same keys, and None to those without votes.
        given = {label: count for label, count in cell.items() if not _is_missing(count)}
        if cell and not given:
            return []
        counts = list(given.values())
        valid = all(isinstance(c, Real) and 0 <= float(c) < math.inf for c in counts)
        if not (valid and any(counts)):
            raise ValueError(
                f"The votes in {self._place(row)} are {dict(cell)!r}. They "
                "must be finite counts, none negative, that leave the set not empty."
            )
        self.votes[row] = [count for count in counts if count]
        if isinstance(cell, Votes):
            self.with_workers[row] = cell
        return [label for label, count in given.items() if count]

    def _first_use(self, code: int) -> str:
        return self._place(self.rows[np.argmax(self.codes == code)])

    def _place(self, row: int) -> str:
        return _place(int(self.first_rows[row]), self.name, self.index)

    def label_space(self, declared: Sequence[Any] | None) -> list[Any]:
        """The declared classes, checked against the cells; or the labels seen, sorted."""
        if declared is None:
            return _sorted(self.seen)
        labels = [_plain(label) for label in declared]
        known = set(labels)
        if len(known) != len(labels) or any(map(_is_missing, labels)):
            raise ValueError(
                f"The classes of dimension {self.name!r} repeat a label or miss one: {labels}."
            )
        for code, label in enumerate(self.seen):
            if label not in known:
                raise ValueError(
                    f"The label {label!r} in {self._first_use(code)} is not among the declared "
                    f"classes {labels[:20]}.{suggest(label, labels)}"
                )
        return labels

    def weights(self, labels: Sequence[Any]) -> Array:
        """A row of weights over these classes for each cell that was read."""
        place = {label: a for a, label in enumerate(labels)}
        columns = np.array([place[label] for label in self.seen], dtype=np.intp)[self.codes]
        values = np.ones(len(columns), dtype=float if self.votes else bool)
        ends = np.cumsum(self.sizes)
        for row, votes in self.votes.items():
            top = max(votes)
            values[ends[row] - len(votes) : ends[row]] = [count / top for count in votes]
        matrix = np.zeros((len(self.sizes), len(labels)), dtype=values.dtype)
        matrix[self.rows, columns] = values
        matrix[self.sizes == 0] = 1
        return matrix

    def top_votes(self) -> Array:
        """Each row's largest count, or 0 where the cell carries no votes."""
        top = np.zeros(len(self.sizes))
        top[list(self.votes)] = [max(votes) for votes in self.votes.values()]
        return np.asarray(top[self.cell_of_row])


def _place(row: int, name: Any, index: Any) -> str:
    known_as = row if index is None else _plain(index[row])
    aside = "" if str(known_as) == str(row) else f" (index {known_as!r})"
    return f"row {row}{aside}, dimension {name!r}"


def _is_missing(cell: Any) -> bool:
    return cell is None or cell is pd.NA or bool(cell != cell)


def _plain(label: Any) -> Any:
    return label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label


def _sorted(labels: Iterable[Any]) -> list[Any]:
    try:
        return sorted(labels)
    except TypeError:
        return sorted(labels, key=lambda v: (0, v, "") if isinstance(v, Real) else (1, 0, repr(v)))


def _label_array(labels: Sequence[Any]) -> Array:
    """Numbers of one type keep a numeric dtype; anything else stays as the objects given."""
    if {type(label) for label in labels} in ({int}, {float}, {bool}):
        numeric = np.array(labels)
        if numeric.tolist() == list(labels):
            return numeric
    return np.fromiter(labels, dtype=object, count=len(labels))
