"""Decide whether a mark such as ``/`` or ``,`` separates candidates or belongs to a label.

One cell cannot say: ``Black/White`` may be one coat or two. Its column usually can, since a class
also stands alone, or comes first in one list and later in another, and half of a name does neither.
Every mark is judged by that evidence. Without it a cell stays whole, and ``doubts`` says so.

A *piece* is what the cuts so far have left of a cell. A mark would cut it into *parts*, which are
compared by their *keys*, so that spelling does not matter.
"""

import re
import unicodedata
from collections import defaultdict
from itertools import pairwise

from ...data.values.spelling import fold, listing
from .cells import MARK, split, split_into, unquote
from .words import LabelColumn

USUAL_MARKS = ("\n", ";", ",", " or ", "/", "#")  # from the least likely inside a label to the most


def cut_at_marks(column: LabelColumn) -> None:
    """Cut the column's pieces into labels, at each mark for which the column gives evidence."""
    signs = map(str.strip, MARK.findall(" ".join(column.counts)))
    # Python takes the vowel signs of Hindi and Thai for no part of a word.
    others = {sign for sign in signs if not unicodedata.category(sign).startswith("M")}
    if column.separator != "|":
        _complete_names(column)
    for mark in [*USUAL_MARKS, *sorted(others.difference(USUAL_MARKS))]:
        lists = {}
        for piece in column.counts:
            parts = split(piece, mark)
            if len(parts) > 1 and not column.is_whole(piece):
                lists[piece] = parts
        if lists:
            _cut(column, mark, lists)


def _cut(column: LabelColumn, mark: str, lists: dict[str, list[str]]) -> None:
    """Replace these pieces by their parts, if the parts behave as classes."""
    keys = {tuple(map(_key, parts)) for parts in lists.values()}
    alone = {_key(piece) for piece in column.counts if piece not in lists} | column.whole
    moving = {own[0] for own in keys} & {key for own in keys for key in own[1:]}
    if not moving and not any(all(_is_class(key, alone) for key in own) for own in keys):
        return
    # Where sets are written with bars or brackets, a lone pair such as Black/White is a name.
    if mark == "/" and len(keys) == 1 and column.marks and column.marks <= {"|", "[]"}:
        return

    # The neighbours of each part, where "" is the start or the end of a list.
    after, before = defaultdict(set), defaultdict(set)
    for own in keys:
        for left, right in pairwise(["", *own, ""]):
            after[left].add(right)
            before[right].add(left)
    # "Coal" changes places, but only as half of a name, if "Marsh Tit" always follows it.
    classes = alone | {key for key in moving if len(after[key]) > 1}

    labels, doubtful = {}, []
    for piece, parts in lists.items():
        names = parts[:1]
        for previous, part in pairwise(parts):
            left, right = _key(previous), _key(part)
            # Parts that are never apart are one name, as in "Oak, beech, or other hardwood".
            if after[left] == {right} and before[right] == {left} and not alone & {left, right}:
                both = rf"(?s){re.escape(names[-1])}.*?{re.escape(part)}"
                names[-1] = re.findall(both, piece)[0]
            else:
                names.append(_without_or(part))
        labels[piece] = names
        # A name that still holds the mark gets its note from ``doubts``.
        cut_off = [_key(name) for name in names if split(name, mark) == [name]]
        if any(mark not in USUAL_MARKS or not _is_class(key, classes) for key in cut_off):
            doubtful.append(piece)
    column.replace(labels)
    column.marks.add(mark)
    if doubtful:
        reason = "a part never stands alone" if mark in USUAL_MARKS else "that mark is unusual"
        column.note(
            f"{listing(doubtful)} was split at {mark!r}, though {reason}. If it is one label, list "
            "the column's labels in classes=."
        )


def _is_class(key: str, classes: set[str]) -> bool:
    """A part may itself be a list with another mark, as in "a, b or c"."""
    return key in classes or bool(split_into(key, classes))


def _key(part: str) -> str:
    return fold(unquote(_without_or(part)))


def _without_or(part: str) -> str:
    return re.sub(r"^(?i:or) ", "", part)  # as in "a, b, or c"


def _complete_names(column: LabelColumn) -> None:
    """Read Coal/Marsh Tit and Larus fuscus/marinus as two names, if that gives a known one."""
    given = set(map(fold, column.given))
    alone = given.union(map(fold, column.counts))
    completed = {}
    for piece in column.counts:
        if fold(piece) in given:
            continue
        parts = split(piece, "/")
        # A part that never stands alone borrows the end of the next name, or the previous's start.
        by_ending, by_start = parts.copy(), parts.copy()
        for i in reversed(range(len(parts) - 1)):
            if fold(parts[i]) not in alone:
                by_ending[i] = " ".join([parts[i], *by_ending[i + 1].split()[1:]])
        for i in range(1, len(parts)):
            if fold(parts[i]) not in alone:
                by_start[i] = " ".join([*by_start[i - 1].split()[:-1], parts[i]])
        for names in (by_ending, by_start):
            if any(fold(name) in alone for name in names if name not in parts):
                completed[piece] = names
    if completed:
        column.note(f"{listing(completed)} was read as several names that share a word.")
        column.replace(completed)
