"""A label column as the words of each cell, cut wherever there is no doubt."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from ...data.values.spelling import NOTHING, fold, tidy
from . import coarse
from .cells import bracketed, is_interval, split, split_into, unquote, votes
from .grid import Grid, GridColumn
from .reading import Reading


class LabelColumn(GridColumn):
    """One label column, and what the caller or the file has said about it."""

    def __init__(self, grid: Grid, name: str, reading: Reading, closed: bool) -> None:
        own = grid.require(name)
        super().__init__(grid, name, list(grid.columns[own]))
        self.rows.update(dict.fromkeys(grid.values.get(own, ()), 0))
        self.dimension = reading.labels[name]
        self.closed = closed  # no other labels than the dimension's classes are allowed
        self.exact = own in grid.values  # the file declares its values, so nothing is guessed
        self.separator = self.dimension.separator or ("|" if self.exact else None)
        self.blank = set(map(fold, [*([""] if self.exact else NOTHING), *reading.unknown]))
        self.given = {tidy(str(label)): label for label in self.dimension.classes}
        self.position = coarse.positions(list(self.given), self.dimension.ordered)
        #: Keys of the labels, aliases and ranges that are known before any cell is cut.
        self.known = set(map(fold, [*self.given, *self.dimension.aliases]))
        if self.dimension.ordered or self.dimension.declared:
            parts = {part.strip() for cell in self.rows for part in re.split("[|;,/]", cell)}
            self.known |= {fold(part) for part in parts if coarse.bounds(part, self.position)}
        self.whole = set(self.known)  # keys of the words that are one label, whatever they hold
        self.words: dict[str, dict[str, float]] = {}  # of each distinct cell, with their votes
        self.counts: Counter[str] = Counter()  # rows with each word, unless it means unknown
        self.voted: set[str] = set()  # the cells that gave votes
        self.marks: set[str] = set()  # the ways in which this column writes a set

    def cut(self, decimal_comma: bool) -> None:
        """Cut each distinct cell at brackets, bars, a given separator and known labels."""
        bins = any(is_interval(cell.strip()) for cell in self.rows)
        decimal_comma = decimal_comma and self._has_decimal_commas()
        for cell in self.rows:
            text = (cell.replace(",", ".") if decimal_comma else cell).strip()
            try:
                parts, counts = self._cut_cell(text, bins)
            except ValueError as error:
                raise self.fault(cell, str(error)) from None
            self.words[cell] = dict(zip(parts, counts) if counts else Counter(parts))
            if counts:
                self.voted.add(cell)
            # Whoever writes a set with bars, brackets or quotation marks has shown its labels.
            if len(parts) > 1 or self.separator or self.closed or re.search("['\"]\\]$", text):
                self.whole |= {fold(unquote(part)) for part in parts} - self.blank
        self.replace({})

    def _cut_cell(self, text: str, bins: bool) -> tuple[list[str], list[float] | None]:
        """Return a cell's parts, and their votes if it has any."""
        if fold(text) in self.known or fold(text) in self.blank:
            return [text], None
        items = None if bins else bracketed(text)
        if items == []:
            raise ValueError(
                f"{text!r} is an empty set, which no label could be in. If it means that the label "
                f"is not known, pass unknown=[{text!r}]."
            )
        if items:
            if len(items) > 1:
                self.marks.add("[]")
            return votes(text, items)
        if self.separator:
            return split(text, self.separator), None
        if text.endswith(";"):  # Microsoft Forms ends every option so
            return split(text, ";"), None
        parts = split(text.lstrip("; ") or text, "|")
        if len(parts) > 1:
            self.marks.add("|")
        if self.known:
            labels = self.known | self.blank
            parts = [own for part in parts for own in split_into(part, labels) or [part]]
        return parts, None

    def _has_decimal_commas(self) -> bool:
        """Say whether 1,5 is a number in this column, as it is where 1|2 is a set."""
        text, separator = " ".join(self.rows), self.dimension.separator
        if separator == "," or not re.fullmatch(r"(?:-?\d++(?:,\d++)?+(?!,)|[\s|/?])*", text):
            return False
        only_zeros = not re.search(r",\d*[1-9]|(?<![\d,])0(?![\d,])", text)
        return bool(separator) or "|" in text or only_zeros

    def is_whole(self, word: str) -> bool:
        """Say whether a word is known to be one label."""
        return fold(unquote(word)) in self.whole

    def replace(self, meanings: Mapping[str, Sequence[str]]) -> None:
        """Put in place of each word the words that it stands for, and count them afresh."""
        self.counts.clear()
        for cell, words in self.words.items():
            self.words[cell] = new_words = dict[str, float]()
            for word, count in words.items():
                for new in meanings.get(word, [word]):
                    new_words[new] = new_words.get(new, 0) + count
            for word in new_words:
                if fold(word) not in self.blank:
                    self.counts[word] += self.rows[cell]
        if not self.closed and re.fullmatch(
            r"(nan|NaN)*-?\d(nan|NaN|[-\d.])*", "".join(self.counts)
        ):
            del self.counts["nan"], self.counts["NaN"]  # among numbers, it is no one's name

    def fault_in(self, word: str, message: str) -> ValueError:
        """Make an error that names the first row holding this word."""
        return self.fault(next(cell for cell, own in self.words.items() if word in own), message)
