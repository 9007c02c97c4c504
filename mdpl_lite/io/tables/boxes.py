"""A question with a column for each class: check boxes, as surveys export them, or vote counts."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any

from ...data.values.spelling import fold, listing, tidy
from .grid import Grid

#: What follows the question's name in the name of a box. Any name may hold a single underscore, so
#: that comes last: ``race_form_complete`` does not belong with ``race___1`` and ``race___2``.
_FORMS = [
    r"___(.+)",  # REDCap's codes
    r" ?\(choice=(.+)\)",  # and its labels
    r"(?:\[\w+\].*)? ?\[(.+)\]",  # LimeSurvey's Q1[SQ001], and Q1[SQ001]. Which tree? [Oak]
    r" ?/ ?(.+)",  # Kobo
    r"\.(.+)",  # Mechanical Turk, and nested JSON
    r" ?[-:] ?(.+)",  # SurveyMonkey, and Qualtrics with the questions' text
    r"__?(.+)",
]
#: Named like boxes, but no options: Qualtrics' display order, and REDCap's reasons for no answer.
_NO_OPTION = re.compile(r".*(_DO(_.+)?| - Display Order.*|___(ni|unk|nask|asku|navu?|na|msk|inv))")
_TYPED = re.compile(r"(?i)(.*_)?text|other|comment")  # options that may hold what a person typed

# Surveys write yes and no in their own language.
_YES = {"1", "true", "yes", "y", "x", "checked", "selected", "on"}
_YES |= {"ja", "oui", "sí", "sì", "si", "sim", "tak", "ano", "да", "evet", "是", "はい"}
_NO = {
    "no",
    "n",
    "nein",
    "nee",
    "nej",
    "nei",
    "non",
    "não",
    "nie",
    "ne",
    "нет",
    "hayır",
    "否",
    "いいえ",
}
_CLEAR = _NO | {"", "0", "false", "unchecked", "not selected", "off"}
_CLEAR |= {"na", "n/a", "nan", "-99", "?"}  # the question was not asked, or not answered


def find_boxes(question: str, names: Iterable[str]) -> dict[str, str]:
    """Return the option of each column that is named after a question, all in one form."""
    start = tidy(question).lower()
    names = [
        own for own in names if own.lower().startswith(start) and not _NO_OPTION.fullmatch(own)
    ]
    for form in _FORMS:
        options = {}
        for name in names:
            if found := re.fullmatch(form, name[len(start) :]):
                options[name] = re.sub(r"^_(?=\d)", "-", found[1])  # REDCap's code -1
        if len(options) > 1:
            return options
    return {}


def join_boxes(grid: Grid, name: str, classes: Sequence[Any]) -> None:
    """Replace the columns for a label's classes, if it has any, by one column of sets or votes."""
    own, options = grid.find(name), find_boxes(name, grid.columns)
    if not own and classes and all(grid.find(str(label)) for label in classes):
        options = {grid.require(str(label)): str(label) for label in classes}
    boxes = _boxes(grid, options)
    # Among columns of ratings, a few hold nothing but 1 by chance.
    others = [c for c, option in options.items() if c not in boxes and not _TYPED.fullmatch(option)]
    if others and not own and _join_counts(grid, name, options, declared=bool(classes)):
        return
    joined = len(boxes) > max(1, len(others)) and _join_ticks(grid, name, boxes)
    if options and not (own or joined):
        cells = sorted({cell for column in options for cell in grid.columns[column]})
        raise ValueError(
            f"There is no column {name!r}. The columns {listing(options, 4)} hold "
            f"{listing(cells)}, which shows no ticked boxes. Name one of them, or write ticks as 1 "
            f"and 0. If they count votes, pass classes={ {name: list(options.values())} }. If each "
            "is one rater's, use from_votes."
        )
    for column in [other for other in grid.columns if other.startswith(name) and other != name]:
        is_typed = _TYPED.fullmatch(column[len(name) :].strip(" _[]/.:-"))
        if _NO_OPTION.fullmatch(column):
            del grid.columns[column]
        elif is_typed or (joined and column in options):
            grid.notes.append(
                f"Column {column!r} may be part of the answer to {name!r}, and give it away. To "
                f"leave it out, pass types={ {column: 'ignore'} }."
            )


def _boxes(grid: Grid, options: dict[str, str]) -> dict[str, tuple[str, list[bool]]]:
    """Return the label and the ticks of each of these columns that is a check box."""
    words = {column: set(map(fold, grid.columns[column])) for column in options}
    uses = Counter(word for own in words.values() for word in own)
    # A word for no that only one column holds, among blanks, is an option: "No", or "NE".
    clear = _CLEAR - {word for word in _NO if uses[word] == 1 and {"", word} in words.values()}
    boxes = {}
    for column, option in options.items():
        marks, cells = words[column] - clear, grid.columns[column]
        ticks = [fold(cell) in marks for cell in cells]
        text = tidy(next(compress(cells, ticks), ""))
        free_text = _TYPED.fullmatch(option) or not _YES.isdisjoint(uses)
        # A ticked box holds a word for yes, or else its option's text, which no other box holds.
        if marks <= _YES and (any(cells) or not _TYPED.fullmatch(option)):
            boxes[column] = option, ticks
        elif len(marks) == uses[fold(text)] == 1 and (fold(text) == fold(option) or not free_text):
            boxes[column] = text, ticks
    return boxes


def _join_ticks(grid: Grid, name: str, boxes: dict[str, tuple[str, list[bool]]]) -> bool:
    """Make the column of sets, unless the label has a column already that says something else."""
    labels, ticks = zip(*boxes.values())
    sets = [list(compress(labels, row)) for row in zip(*ticks)]
    own = grid.find(name)
    cells = list(grid.columns[own]) if own else [""] * len(sets)
    for i, ticked in enumerate(sets):
        # Kobo writes the answer as well as its boxes. Other boxes than those are features.
        if own and not all(fold(label) in fold(cells[i]) for label in ticked):
            return False
        if ticked and len(" ".join(ticked)) >= len(cells[i].strip()):  # they spell all of it
            cells[i] = json.dumps(ticked)
    if not any(sets):
        return False
    if not own:
        grid.values[name] = [json.dumps([label]) for label in labels]
    _replace(grid, boxes, own or name, cells)
    grid.notes.append(
        f"The check boxes {listing(labels, 30)} were read as the candidates of {name!r}, and are "
        "not features. A row with no box ticked is unknown."
    )
    return True


def _join_counts(grid: Grid, name: str, options: dict[str, str], declared: bool) -> bool:
    """Make a column of votes, if the classes were declared or every row has as many votes."""
    try:
        counts = [[float(cell.strip() or 0) for cell in grid.columns[own]] for own in options]
    except ValueError:
        return False
    rows = list(zip(*counts))
    if min(map(min, rows)) < 0 or not (declared or len({round(sum(row), 2) for row in rows}) == 1):
        return False
    _replace(grid, options, name, [json.dumps(dict(zip(options.values(), row))) for row in rows])
    grid.notes.append(f"The columns {listing(options)} were read as the votes for {name!r}.")
    return True


def _replace(grid: Grid, columns: Iterable[str], name: str, cells: list[str]) -> None:
    for column in columns:
        del grid.columns[column]
    grid.columns[name] = cells
