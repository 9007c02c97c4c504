"""The sheet of cells to check: written for a person, and read back however it was saved.

A spreadsheet program may sort the rows, strip zeros from the ids and lose every letter outside
Windows-1252. So each line carries a key of plain letters and digits, and is matched by that first:
"k", twelve digits for the row, "-", and six for the dimension.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...common.arguments import suggest, warn
from ...common.arrays import Array
from ...data.values.spelling import NOTHING, fold, listing, tidy
from ..tables.files import read_grid
from ..tables.grid import name_key
from ..tables.reading import Reading
from ..tables.table import Table
from .description import shorten
from .identity import SHOWN, as_read, digest, has_ids, keys_by_features, lots, row_keys, row_names

OTHER = "(other)"
"""The answer for a true label that is none of the classes."""
_DIMENSION, _ANSWER, _CHOICES, _KEY = "column to check", "true label", "choose from", "check key"
_SEVERAL_SHEETS = (
    "Several of its sheets may hold answers. Put them on one sheet, or save each as a file and "
    "give the list of files as checked."
)


class _Answer(NamedTuple):
    line: int
    cell: tuple[Any, Any]
    """Its row and dimension, each None if it was not found."""
    text: str


class Sheets:
    """Draws, writes and reads the sheets of one table.

    A cell is known by its position in the n x d table, counted row by row. ``truth`` is such a
    table, with the checked labels and None elsewhere.
    """

    def __init__(self, data: Table) -> None:
        assert data.classes is not None
        self.data, self.keys, self.index = data, row_keys(data), row_names(data)
        self.names, self.classes = list(data.classes), list(data.classes.values())
        self.codes = [digest([name], 6) for name in self.names]

    def draw(self, eligible: Array, seed: int) -> Array:
        """The cells that an n x d mask marks, in random order, so that the first are a sample.

        That depends on no model, so their answers can measure any model, now or later.
        """
        numbers = np.column_stack([lots(self.keys, seed, code) for code in self.codes])
        return np.flatnonzero(eligible)[numbers[eligible].argsort()]

    def write(self, cells: Array, truth: Array) -> pd.DataFrame:
        """A line for each cell, with the row's features to judge it by.

        It shows neither a prediction nor the candidates, with which a checker would tend to agree.
        """
        rows, columns = np.unravel_index(cells, truth.shape)
        choices = [shorten(" | ".join(map(str, own)), 300) for own in self.classes]
        sheet = {
            _DIMENSION: np.take(self.names, columns),
            _ANSWER: pd.Series(truth[rows, columns], dtype=object),
            _CHOICES: np.take(choices, columns),
        }
        if self.data.X.index.name is not None:
            sheet["row in file"] = [self.data.rows[row] for row in rows]
        ours = set(map(name_key, [*sheet, _KEY, self.index.name]))
        for name, values in self.data.X.iloc[rows, :SHOWN].items():
            sheet[f"{name} (feature)" if name_key(name) in ours else name] = [*map(as_read, values)]
        sheet[_KEY] = [f"k{self.keys[row]}-{self.codes[j]}" for row, j in zip(rows, columns)]
        return pd.DataFrame(sheet).set_axis(self.index[rows])

    def read(self, source: Any, truth: Array) -> None:
        """Add to ``truth`` the answers in a sheet, or in a table with some label columns."""
        title = source.name if isinstance(source, Path) else "the DataFrame"
        try:
            answers = [answer for answer in self._answers(source) if tidy(answer.text)]
            unplaced = [answer.line for answer in answers if None in answer.cell]
            if unplaced and len(unplaced) == len(answers):
                raise ValueError(
                    f"No answer fits a cell of the data by its {_KEY!r} or {self.index.name!r}. "
                    "Was it made for another table?"
                )
            undecided = self._enter([own for own in answers if None not in own.cell], truth)
        except ValueError as error:
            cause = _SEVERAL_SHEETS if "sheet=" in str(error) else error
            raise ValueError(f"Cannot read the checks in {title}. {cause}") from None
        if unplaced:
            warn(
                f"{title}: the answers in rows {listing(unplaced)} were not used. Their cells are "
                "not in the data, or have changed too much to be recognised."
            )
        if undecided:
            warn(
                f"{title}: {undecided:,} answers are question marks, and count as not checked. If "
                "such cells are the harder ones, the checked accuracy is too high. If labels "
                "turned into question marks on saving, save the sheet as xlsx or as CSV UTF-8."
            )

    def _enter(self, answers: list[_Answer], truth: Array) -> int:
        """Put the answers' labels in ``truth``, and count those that are question marks."""
        finders = [_finder({*own, OTHER}) for own in self.classes]
        undecided = 0
        for line, (row, j), text in answers:
            label, earlier = finders[j](text), truth[row, j]
            if label is None:
                if tidy(text).strip("? ") not in NOTHING:
                    raise ValueError(
                        f"Row {line}: {text.strip()!r} is not a class of its column."
                        f"{suggest(text, self.classes[j])} Give one of {listing(self.classes[j])}, "
                        f"or {OTHER} if it is none of them, or ? if you cannot tell."
                    )
                undecided += 1
            elif earlier in (None, label):
                truth[row, j] = label
            else:
                raise ValueError(f"Row {line} says {label!r}, and another {earlier!r}.")
        return undecided

    def _answers(self, source: Any) -> Iterator[_Answer]:
        grid = read_grid(source, [_KEY, self.index.name, *self.names], Reading(), Reading())
        if is_sheet := grid.find(_KEY):
            # Ask again for these two alone: a workbook's narrower sheets may have answers too.
            grid = read_grid(source, [_KEY, _ANSWER], Reading(), Reading())
        if any("sheet=" in note for note in grid.notes):
            raise ValueError(_SEVERAL_SHEETS)
        # The sheets of version 2.0 named a row by its features, even if it had an id.
        rows = {key: row for row, key in enumerate(keys_by_features(self.data))}
        rows |= {key: row for row, key in enumerate(self.keys)}
        dimensions = {code: j for j, code in enumerate(self.codes)}
        find_name = _finder(self.index)
        for line, *texts in zip(grid.lines, *grid.columns.values()):
            cells = dict(zip(map(name_key, grid.columns), texts))
            key = tidy(cells.get(_KEY, "")).lower()
            row = rows.get(key[1:13])
            name = find_name(cells.get(name_key(self.index.name), ""))
            if row is None and name is not None:
                # An id is enough to know a row by. In a sheet, a number may be out of date.
                named = self.index.get_loc(name)
                if has_ids(self.data) or not is_sheet or self._looks_alike(named, cells):
                    row = named
            if is_sheet:
                yield _Answer(line, (row, dimensions.get(key[14:20])), cells.get(_ANSWER, ""))
            else:
                for j, column in enumerate(self.names):
                    yield _Answer(line, (row, j), cells.get(name_key(column), ""))

    def _looks_alike(self, row: int, cells: dict[str, str]) -> bool:
        """Whether a line shows some of a row's features, and all of those as they are now."""
        matches = {
            _as_retyped(cells[name_key(name)]) == _as_retyped(as_read(value))
            for name, value in self.data.X.iloc[row].items()
            if name_key(name) in cells
        }
        return matches == {True}


def _finder(values: Iterable[Any]) -> Callable[[str], Any]:
    """A function from typed text to the one value that it can mean, or None."""
    forms = tidy, fold, _as_retyped  # from the strictest comparison to the loosest
    meanings = defaultdict(list)
    for form, value in product(forms, values):
        meanings[form, form(str(value))].append(value)

    def find(text: str) -> Any:
        for form in forms:
            match meanings[form, form(text)]:
                case [value]:
                    return value
        return None

    return find


def _as_retyped(text: str) -> str:
    """Equal for ``007`` and ``7``, for ``1,50`` and ``1.5``, and for ``other`` and ``(other)``."""
    key = fold(text).strip("()'")
    number = re.fullmatch(r"[-+]?\d{1,15}([.,]\d+)?", key)
    return repr(float(key.replace(",", "."))) if number else key
