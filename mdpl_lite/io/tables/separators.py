"""Decide whether a mark such as ``/`` or ``,`` separates candidates or belongs to a label.

One cell cannot say: ``Black/White`` may be one coat or two. Its column usually can, since a class
also stands alone, or comes first in one list and later in another, and half of a name does neither.
Every mark is judged by that evidence. Without it a cell stays whole, and ``doubts`` says so.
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
    _complete_names(column)
    for mark in [*USUAL_MARKS, *sorted(others - set(USUAL_MARKS))]:
        lists = {piece: split(piece, mark) for piece in column.counts}
        lists = {
            own: parts for own, parts in lists.items() if parts[1:] and not column.is_whole(own)
        }
        if lists:
            _cut(column, mark, lists)


def _cut(column: LabelColumn, mark: str, lists: dict[str, list[str]]) -> None:
    """Split these pieces into their parts, if the parts behave as classes."""
    keys = {piece: tuple(map(_key, parts)) for piece, parts in lists.items()}
    alone = {_key(piece) for piece in column.counts if piece not in lists} | column.whole
    moving = {own[0] for own in keys.values()} & {key for own in keys.values() for key in own[1:]}
    if not moving and not any(_are_classes(own, alone) for own in keys.values()):
        return
    # Where sets are written with bars or brackets, a lone pair such as Black/White is a name.
    if (
        mark == "/"
        and len(set(keys.values())) == 1
        and column.marks
        and column.marks <= {"|", "[]"}
    ):
        return

    after, before = defaultdict(set), defaultdict(set)
    for own in keys.values():
        for left, right in pairwise(["", *own, ""]):
            after[left].add(right)
            before[right].add(left)
    labels, doubtful = {}, []
    for piece, parts in lists.items():
        own_labels = parts[:1]
        for (left, right), part in zip(pairwise(keys[piece]), parts[1:]):
            # Parts that are never apart are one name, as in "Oak, beech, or other hardwood".
            if after[left] == {right} and before[right] == {left} and not alone & {left, right}:
                span = re.search(rf"{re.escape(own_labels[-1])}.*?{re.escape(part)}", piece, re.S)
                own_labels[-1] = span[0] if span else own_labels[-1] + mark + part
            else:
                own_labels.append(_without_or(part))
        labels[piece] = own_labels
        is_usual = mark in USUAL_MARKS and _are_classes(keys[piece], alone | moving)
        if len(own_labels) == len(parts) and not is_usual:
            doubtful.append(piece)
    column.replace(labels)
    column.marks.add(mark)
    if doubtful:
        reason = "a part never stands alone" if mark in USUAL_MARKS else "that mark is unusual"
        column.note(
            f"{listing(doubtful)} was split at {mark!r}, though {reason}. If it is one label, list "
            "the column's labels in classes=."
        )


def _are_classes(keys: tuple[str, ...], classes: set[str]) -> bool:
    """A part may itself be a list with another mark, as in "a, b or c"."""
    return all(key in classes or split_into(key, classes) for key in keys)


def _key(piece: str) -> str:
    return fold(unquote(_without_or(piece)))


def _without_or(part: str) -> str:
    return re.sub(r"^(?i:or) ", "", part)  # as in "a, b, or c"


def _complete_names(column: LabelColumn) -> None:
    """Read Coal/Marsh Tit and Larus fuscus/marinus as two names, if that gives a known one."""
    alone = set(map(fold, [*column.counts, *column.given]))
    completed = {}
    for piece in column.counts:
        parts = split(piece, "/")
        if not parts[1:] or fold(piece) in map(fold, column.given) or column.separator == "|":
            continue
        start, end = parts[0].split()[:-1], parts[-1].split()[1:]
        endings = [" ".join([part, *end]) for part in parts[:-1]] + parts[-1:]
        beginnings = parts[:1] + [" ".join([*start, part]) for part in parts[1:]]
        for names in (endings, beginnings):
            if any(fold(new) in alone and fold(old) not in alone for new, old in zip(names, parts)):
                completed[piece] = names
    if completed:
        column.note(f"{listing(completed)} was read as several names that share a word.")
        column.replace(completed)
