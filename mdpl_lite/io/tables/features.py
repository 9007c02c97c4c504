"""From a column of text to numbers, dates, categories or free text.

A column is read in two steps, since ``1,234`` and ``01/02/2024`` have two values each. First it
gets a type, and shows what it can of the decimal mark or the order of day and month. Then
``columns.py`` settles those for the whole file, and calls ``to_values`` or ``to_words``.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse
from typing import Any

import numpy as np
import pandas as pd

from ...data.values.dates import FIRST_YEAR, parse_date, parse_time
from ...data.values.numbers import Value, is_missing, parse_number, unit_key
from ...data.values.spelling import FEW_ROWS, NOTHING, listing, tidy, usual_spellings
from ...data.values.typer import are_words, guess_type, is_text
from .grid import Grid, GridColumn, Numbers, Stored
from .plain import plain_numbers
from .reading import FeatureReading

_PARSERS = {"number": parse_number, "date": parse_date, "time": parse_time}
_AMBIGUOUS = {
    "number": "{0!r} is {1:g} if the decimal mark is a point, and {2:g} if it is a comma. Pass "
    "decimal='.' or decimal=','.",
    "date": "{0!r} could begin with the day or with the month. Pass dayfirst=True or "
    "dayfirst=False.",
}


class FeatureColumn(GridColumn):
    """One column, examined first and converted once the whole file's conventions are known."""

    def __init__(
        self, grid: Grid, name: str, feature: FeatureReading, forced: bool, decimal: str | None
    ) -> None:
        super().__init__(grid, name, grid.columns[name])
        self.feature = feature
        self.known = feature.categories  # as the training file spelt them
        self.exact = name in grid.types  # the file declares the type, and means what it says
        self.forced = forced  # the caller gave the type, so a cell that does not fit is missing
        if feature.type is None and decimal != "," and (codes := _code_list(self.cells)):
            feature.type = self._doubtful_category(f"{codes!r} looks like a list of codes")

        self.plain = None
        if feature.type in (None, "number"):
            self.plain = plain_numbers(self.cells)
        self.type = feature.type = self._settle_type()
        # Of plain numbers, one cell is enough to show the decimal mark.
        self._parse(self.plain.evidence if self.plain else self._filled())
        #: The conventions that some cell is certain to follow.
        self.shown = {value.shows for value in self.values.values()} - {None}

    def _settle_type(self) -> str:
        """Take the type that the caller, the file or the training file gave, or else guess."""
        if self.plain:
            return "number"
        kind = self.feature.type or guess_type(self.rows)
        if kind == "mixed":
            strays = filterfalse(parse_number, self._filled())
            return self._doubtful_category(f"of {listing(strays, 3)}")
        if kind in ("words", "string"):  # ARFF declares the second
            examples = self.grid.examples(self.name).columns[self.name]
            return "text" if is_text(examples) else "category"
        return kind

    def _filled(self) -> Iterator[str]:
        return filterfalse(is_missing, self.rows)

    def _parse(self, cells: Iterable[str]) -> None:
        """Sort distinct cells into those with a value and those that do not fit the type."""
        self.values: dict[str, Value] = {}
        self.unread: list[str] = []
        if self.type not in _PARSERS:
            return
        for cell in cells:
            if self.type == "number" and isinstance(cell, Stored):  # follows no convention
                self.values[cell] = Value({".": float(cell)})
            elif value := _PARSERS[self.type](cell):
                self.values[cell] = value
            else:
                self.unread.append(cell)

    def _doubtful_category(self, reason: str) -> str:
        self.note(
            f"it holds categories, because {reason}. To read it as numbers, pass "
            f"types={ {self.name: 'number'} }."
        )
        return "category"

    def to_words(self) -> pd.Series:
        """Return the values of a column of categories or text."""
        if self.exact:
            words = {cell: cell for cell in self.rows if cell}
        else:
            words = {cell: word for cell in self.rows if (word := tidy(cell)) not in NOTHING}
        order = [tidy(str(level)) for level in self.grid.orders.get(self.name, ())]
        if self.type == "category":
            words = self._respell(words, order or self.known)
        column = pd.Series([words.get(cell, np.nan) for cell in self.cells], dtype=object)
        # A reading lacks the rare levels. They stay words, whose ranks a model still knows.
        if order or (self.feature.ordered and set(words.values()) <= set(self.known)):
            return column.astype(pd.CategoricalDtype(order or self.known, ordered=True))
        return column

    def _respell(self, words: dict[str, str], known: list[str]) -> dict[str, str]:
        """Give each cell's word its known spelling, or else its commonest."""
        counts = Counter(words[cell] for cell in self.cells if cell in words)
        # One-letter codes, such as musical keys or alleles, may differ in nothing but case.
        often = max(2, len(self.cells) / 50)
        letters = [word for word in counts if len(word) == 1 and counts[word] > often]
        kept_apart = list(counts) if self.exact else known or letters
        usual = usual_spellings(counts, kept_apart)
        # A spreadsheet that opens and saves a file strips the zeros from codes such as 007.
        for word in set(known) - set(counts):
            if word.isdigit() and word.lstrip("0") in counts.keys() - known:
                usual[word.lstrip("0")] = word
        if known and (new := sorted(set(usual.values()) - set(known))):
            if self.name in self.grid.orders:
                raise ValueError(f"Column {self.name!r}: {listing(new)} is not in its classes=.")
            self.note(f"the training file never had {listing(new)}, or only in a few rows.")
        return {cell: usual[word] for cell, word in words.items()}

    def to_values(self, convention: Any) -> Any:
        """Return numbers, dates or times, given the decimal mark or ``dayfirst`` if it is known."""
        if self.plain:
            mark_fits = self.plain.mark == convention or not self.plain.evidence
            if mark_fits and self.feature.unit != "%":  # where 15 could mean 15%
                self.feature.unit = self.feature.unit or ""
                return self._finite(self.plain.values)
            self._parse(self._filled())

        for cell, value in self.values.items():
            if convention is None and value.ambiguous:
                raise self.fault(cell, _AMBIGUOUS[self.type].format(cell, *value.under.values()))
            if value.unit and self.type != "number":
                raise self.fault(
                    cell,
                    f"the time zone in {cell!r} is not known. Replace {value.unit!r} by an offset "
                    "such as +05:30, or give the column the type 'ignore' in types=.",
                )
        if self.type == "number":
            self._check_units()
        if self.unread:
            self._excuse_unread()

        values = {cell: value.given(convention) for cell, value in self.values.items()}
        column = self._finite(np.array(list(map(values.get, self.cells)), dtype=float))
        if self.type != "date":
            return column
        if short := [cell for cell in values if not re.search(r"\d{4}", cell)]:
            self.note(
                f"years of two digits, as in {short[0]!r}, were read as {FIRST_YEAR} or later."
            )
        return column.astype("datetime64[s]")

    def _check_units(self) -> None:
        """Refuse to mix kg with g, or 12% with 12, in one file or between two."""
        units = {cell: value.unit for cell, value in self.values.items() if value.unit}
        unit = self.feature.unit or next(iter(units.values()), "")
        for cell, own in units.items():
            # Release 2.0 recorded the training file's unit in small letters.
            if unit_key(own) != unit_key(unit) and unit_key(own).lower() != self.feature.unit:
                raise self.fault(
                    cell,
                    f"{cell!r} is not in {unit!r}, like the other values. Use one unit, or pass "
                    f"types={ {self.name: 'category'} }.",
                )

        # Zero needs no unit.
        bare = [cell for cell, value in self.values.items() if not value.unit and value.given(None)]
        if unit == "%":
            for cell in bare:
                if not isinstance(cell, Stored) and abs(min(self.values[cell].under.values())) > 1:
                    raise self.fault(cell, f"{cell!r} has no % sign, but other values do. Add it.")
        elif bare and units:
            self.note(f"{listing(bare, 3)} was taken to have the unit of {next(iter(units))!r}.")

        if self.feature.unit is None:  # This is the training file. Its reading holds no rare word.
            is_rare_word = unit.isalpha() and sum(self.rows[cell] for cell in units) < FEW_ROWS
            self.feature.unit = "" if is_rare_word else unit

    def _excuse_unread(self) -> None:
        """Let cells that do not fit be missing, if they are mere words or the caller said so."""
        if not (self.forced or (are_words(self.unread) and self.values)):
            raise self.fault(
                self.unread[0],
                f"{self.unread[0].strip()!r} is not a {self.type}. Correct it, or pass "
                f"types={ {self.name: self.type} } to read such cells as missing, or give the "
                "column the type 'category' or 'ignore'.",
            )
        self.note(f"{listing(self.unread)} is not a {self.type}, and is missing.")

    def _finite(self, values: Any) -> Any:
        """Make infinities missing, with a note."""
        if rows := [self.grid.lines[i] for i in np.flatnonzero(np.isinf(values))]:
            self.note(f"infinity in row {listing(rows)} was read as missing.")
        return np.where(np.isinf(values), np.nan, values)


def _code_list(cells: Sequence[str]) -> str | None:
    """Return a cell such as ``1,3`` if the column lists ticked boxes rather than decimals."""
    if isinstance(cells, Numbers) or "," not in "".join(cells):
        return None
    lists = {}
    for cell in dict.fromkeys(cells):
        if re.fullmatch(r"[1-9]\d?(,[1-9]\d?)+", cell):
            lists[cell] = list(map(int, cell.split(",")))
        elif not (cell.isdigit() or is_missing(cell)):
            return None
    longest = max(lists, key=lambda cell: cell.count(","), default="")
    # Boxes are listed in order and are ticked alone too. Half points all end in the same digit.
    alone = {int(cell) for cell in set(cells) if cell.isdecimal()}
    like_boxes = all(codes == sorted(alone.intersection(codes)) for codes in lists.values())
    halves = all(codes[-1] == 5 for codes in lists.values())
    return longest if longest.count(",") > 1 or (like_boxes and not halves) else None
