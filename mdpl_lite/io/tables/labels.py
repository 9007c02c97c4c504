"""From columns of text to candidate sets: cut each cell into words, then name the classes."""

import re
from collections import Counter
from collections.abc import Collection
from typing import Any

from ...candidates.cells import MAX_CLASSES
from ...candidates.votes import Votes
from ...common.arguments import suggest
from ...data.values.dates import is_date
from ...data.values.spelling import as_labels, fold, listing, tidy, usual_spellings
from . import coarse
from .cells import MARK, unquote
from .doubts import note_doubts
from .grid import Answered
from .separators import cut_at_marks
from .words import LabelColumn

_MANGLED = re.compile(r"\d\d?-[A-Z][a-z]{2}|[A-Z][a-z]{2}-\d\d")  # 1/2 as Excel shows it


def read_labels(column: LabelColumn, decimal_comma: bool) -> list[Any]:
    """Return a column's candidate cells, and record its classes in its dimension."""
    column.cut(decimal_comma)
    # However the cells are cut, each of these is a class. Free text is refused before that work.
    _check_count(column, {MARK.split(fold(word))[0].partition(" or ")[0] for word in column.counts})
    cut_at_marks(column)
    column.dimension.marks = sorted(column.marks)
    _find_votes(column)
    _expand_coarse_words(column)
    return _to_sets(column, _name_classes(column))


def _find_votes(column: LabelColumn) -> None:
    """Take lists such as ``oak, elm, oak`` for votes, unless a repeat is rare enough for a slip."""
    sizes = {cell: sum(own.values()) for cell, own in column.words.items()}
    lists = {cell: column.rows[cell] for cell in sizes.keys() - column.voted if sizes[cell] > 1}
    repeats = sum(n * (sizes[cell] - len(column.words[cell])) for cell, n in lists.items())
    if repeats > max(1, sum(lists.values()) / 5):  # people who vote agree far more often
        column.voted.update(sizes)
        column.note("its cells repeat labels, so each mention was counted as a vote.")


def _expand_coarse_words(column: LabelColumn) -> None:
    """Take the quotation marks off each word, and replace aliases and ranges by their classes."""
    aliases = {fold(word): labels for word, labels in column.dimension.aliases.items()}
    meanings = {}
    for word in {word for words in column.words.values() for word in words}:
        bare = word if column.exact and word in column.rows else unquote(word)
        meanings[word] = [tidy(str(own)) for own in aliases.get(fold(bare), ())] or [bare]
    column.replace(meanings)
    if column.dimension.ordered or column.dimension.declared:
        column.replace(coarse.ranges(column.counts, list(column.given), column.position))


def _name_classes(column: LabelColumn) -> dict[str, Any]:
    """Map each word to its class, and add the new classes to the dimension."""
    counts, given = column.counts, column.given
    usual = usual_spellings(counts, counts if column.exact and not given else given)
    new = [word for word in dict.fromkeys(usual.values()) if word not in given]
    _check_new_classes(column, new)
    textual = any(isinstance(label, str) for label in given.values())
    label = {**({word: word for word in new} if textual else as_labels(new)), **given}
    note_doubts(column, usual, new)
    if given and new:
        column.note(f"the training file never had {listing(new)}.")
    if new and column.dimension.ordered:
        column.dimension.classes = [label[word] for word in coarse.in_order(column.name, label)]
    elif new:
        column.dimension.classes = sorted(label.values(), key=lambda c: (isinstance(c, str), c))
    return {word: label[same] for word, same in usual.items()}


def _to_sets(column: LabelColumn, label: dict[str, Any]) -> list[Any]:
    meaning: dict[str, Any] = {}
    for cell, words in column.words.items():
        if not words or any(word not in label for word in words):
            meaning[cell] = None  # "Husky|?" rules nothing out
        elif cell in column.voted:
            tally: Counter[Any] = Counter()
            for word, count in words.items():
                tally.update({label[word]: int(count) if count % 1 == 0 else count})
            meaning[cell] = dict(+tally) or None
        else:
            meaning[cell] = {label[word] for word in words}
    cells = []
    for text in column.cells:
        if isinstance(text, Answered) and isinstance(meaning[text], dict):
            cells.append(Votes(meaning[text], text.answers))
        else:
            cells.append(meaning[text] and meaning[text].copy())
    return cells


def _check_new_classes(column: LabelColumn, new: list[str]) -> None:
    given = column.given
    if new and column.closed:
        parts = map(str.strip, re.split("[;,/]| or ", new[0]))
        word = next((part for part in parts if part not in given), new[0])
        raise column.fault_in(
            new[0],
            f"{word!r} is not among its classes=, {listing(given)}.{suggest(word, given)} If it "
            "stands for several of them, pass aliases=, or ordinal= for a range.",
        )
    _check_count(column, [*given, *new])
    if not new and not given:
        raise ValueError(f"Column {column.name!r} holds no label: every cell is blank or '?'.")
    dates = [word for word in new if is_date(word) or _MANGLED.fullmatch(word)]
    if dates and not column.exact and any(word.isdigit() and len(word) < 3 for word in new):
        raise column.fault_in(
            dates[0],
            f"{dates[0]!r} is a date among numbers: a spreadsheet has probably turned candidates "
            "such as 1/2 into it. Retype them as 1|2, or list the date in classes= if it is meant.",
        )


def _check_count(column: LabelColumn, labels: Collection[str]) -> None:
    if len(labels) > MAX_CLASSES:
        raise ValueError(
            f"Column {column.name!r} has more than {MAX_CLASSES:,} different labels, which is the "
            "limit. Is it an id, a measurement or free text? If its cells are sets, pass "
            "separator=."
        )
