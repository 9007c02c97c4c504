"""What files are turned into: rows of text, and then named columns of text."""

import datetime
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ...candidates.votes import Votes
from ...common.arguments import suggest
from ...common.arrays import Array
from ...data.values.spelling import fold, listing

Rows = dict[int, list[str]]  # by the line where each starts, counted from 1 as an editor does


class Stored(str):
    """A number that the file stored as such, so that its text follows no local convention."""

    __slots__ = ()


class Answered(str):
    """The text of a cell of votes, which still knows who gave them."""

    answers: Any


class Numbers(Sequence[str]):
    """A column that is an array of numbers already. Its text is made only if it is asked for."""

    def __init__(self, values: Array) -> None:
        self.values = values

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, row: Any) -> Any:
        return as_cell(self.values[row])


def as_cell(value: Any) -> str:
    """Write a value from a workbook, JSON or a DataFrame as text that reads back as that value."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        # Parquet gives every mapping the same keys, and None to those that it did not have.
        filled = {str(key): own for key, own in value.items() if own is not None}
        cell = Answered(_as_json(filled))
        cell.answers = value.answers if isinstance(value, Votes) else ()
        return cell
    if isinstance(value, set | frozenset):
        return _as_json(sorted(value, key=str))
    if isinstance(value, list | tuple | np.ndarray):
        return _as_json(value)
    if pd.isna(value):
        return ""
    if isinstance(value, float | np.floating | Decimal):
        return Stored(value)
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(abs(value).total_seconds()), 60)
        sign = "-" if value.days < 0 else ""
        return f"{sign}{minutes // 60}:{minutes % 60:02d}:{seconds:02d}"
    if isinstance(value, pd.Period):
        return as_cell(value.start_time)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat().removesuffix("T00:00:00")
    return str(value)


def plain(value: Any) -> Any:
    """Stand in for a value that JSON cannot hold."""
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


def _as_json(values: Any) -> str:
    return json.dumps(values, ensure_ascii=False, default=plain) if len(values) else ""


class Export(NamedTuple):
    """The columns of a tool's table that has a row for each answer."""

    item: str
    worker: str
    bookkeeping: str  # a pattern for the names of the tool's own columns


@dataclass
class Grid:
    """A rectangular table of text, and what its source declares about the columns."""

    lines: list[int]
    notes: list[str]  # the guesses that the user should check
    columns: dict[str, Sequence[str]] = field(default_factory=dict)
    repeated: set[str] = field(default_factory=set)  # names given to more than one column
    types: dict[str, str] = field(default_factory=dict)
    values: dict[str, list[str]] = field(default_factory=dict)  # allowed, exactly as spelt
    classes: dict[str, list[Any]] = field(default_factory=dict)  # values that are not strings
    orders: dict[str, list[Any]] = field(default_factory=dict)  # values from low to high
    labels: list[str] = field(default_factory=list)
    index: pd.Index | None = None  # of a DataFrame
    id: str | None = None  # the column that was its index
    export: Export | None = None
    items: list[list[int]] = field(default_factory=list)  # their rows, if a row is one answer

    def __post_init__(self) -> None:
        if not self.lines:
            raise ValueError("The table has a header but no rows.")

    def add(self, name: str, cells: Sequence[str]) -> str:
        """Add a column, and return its name, which is numbered if it was taken."""
        own, copy = name, 1
        while own in self.columns:
            copy += 1
            own = f"{name} ({copy})"
            self.repeated.add(name)
        self.columns[own] = cells
        return own

    def find(self, name: str | None) -> str | None:
        """Return the header's spelling of a name, if it has the column."""
        if name is None or name in self.columns:
            return name
        matches = [own for own in self.columns if name_key(own) == name_key(name)]
        if len(matches) > 1:
            raise ValueError(f"The name {name!r} fits the columns {listing(matches)}. Give one.")
        return matches[0] if matches else None

    def require(self, name: str) -> str:
        """Return the header's spelling of a name, which must be that of exactly one column."""
        own = self.find(name)
        if own is None:
            raise no_column(name, list(self.columns))
        if own in self.repeated:
            raise ValueError(f"More than one column is called {own!r}. Rename all but one.")
        return own

    def take(self, rows: Sequence[int], names: Iterable[str]) -> Self:
        """Return some rows, by position, of some columns."""
        columns: Any = {name: [self.columns[name][i] for i in rows] for name in names}
        return replace(self, lines=[self.lines[i] for i in rows], columns=columns)

    def examples(self, *names: str) -> Self:
        """Return these columns with one row for each example, which is an item's first."""
        return self.take([rows[0] for rows in self.items], names) if self.items else self


@dataclass
class GridColumn:
    """One column of a grid, which names itself in its notes and errors."""

    grid: Grid
    name: str
    cells: Sequence[str]

    @cached_property
    def rows(self) -> Counter[str]:
        """How many rows hold each distinct cell, in the order of the file."""
        return Counter(self.cells)

    def note(self, message: str) -> None:
        """Record a guess about this column."""
        self.grid.notes.append(f"Column {self.name!r}: {message}")

    def fault(self, cell: str, message: str) -> ValueError:
        """Make an error that names the first row holding this cell."""
        where = f", row {self.grid.lines[self.cells.index(cell)]}" if cell in self.cells else ""
        return ValueError(f"Column {self.name!r}{where}: {message}")


def no_column(name: str, names: list[str]) -> ValueError:
    """Make the error for a column that is not there."""
    advice = suggest(name, names) or " If the file has no header, pass header=False."
    return ValueError(f"There is no column {name!r}.{advice} The columns are {listing(names, 30)}.")


@lru_cache(maxsize=2**16)
def name_key(name: str) -> str:
    """Return a key that is equal for ``Coat colour``, ``coat_colour`` and ``# coat-colour:``."""
    key = fold(name)
    return " ".join(key.replace("_", " ").replace("-", " ").strip("#*:'\" ").split()) or key
