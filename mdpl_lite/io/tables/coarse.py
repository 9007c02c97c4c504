"""Ordered classes, and ranges of them such as ``2-4``, ``3+``, ``<3`` and ``II-III``."""

import math
import re
from collections.abc import Callable, Collection, Sequence

from ...data.values.spelling import fold, listing

Position = Callable[[str], float | None]

_UNITS = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"]
_ROMAN = {"x" * (n // 10) + _UNITS[n % 10]: n for n in range(1, 40)}
_NUMBERED = re.compile(r"(?:[^\W\d]+ ?)?(-?\d+(?:\.\d+)?)|(?:[^\W\d]+ )?([ivx]+)")
_TO = re.compile(r" ?(?:-|\u2014|~|\.\.| to ) ?")
#: Each open range: its pattern, whether it runs upwards, and whether it leaves out its end.
_OPEN = [
    (r"(?:>=|≥|at least) ?(.+)|(.+?) ?(?:\+|(?:or|and) (?:more|higher|above|over|older))", 1, 0),
    (r"(?:<=|≤|at most|up to) ?(.+)|(.+?) (?:or|and) (?:less|fewer|lower|below|under)", -1, 0),
    (r"(?:>|over |above |more than ) ?(.+)", 1, 1),
    (r"(?:<|under |below |less than ) ?(.+)", -1, 1),
]
_STEP = 1e-6  # less than the gap between any two classes
_LONGEST_SCALE = 100  # whole numbers that a range may bring in as classes


def numeral(word: str) -> float | None:
    """Return the value of ``3``, ``III``, ``T3`` or ``Stage III``, or else None."""
    found = _NUMBERED.fullmatch(re.sub(r"(?<=\d),(?=\d{3}\b)", "", fold(word)))
    return None if not found else float(found[1]) if found[1] else _ROMAN.get(found[2])


def bounds(word: str, position: Position = numeral) -> tuple[float, float, list[str]] | None:
    """Return a range's lowest and highest position and the ends that it includes, or else None.

    >>> bounds("II-IV"), bounds("3+"), bounds("A+")
    ((2, 4, ['II', 'IV']), (3.0, inf, ['3']), None)
    """
    for pattern, direction, strict in _OPEN:
        found = re.fullmatch(pattern, word, re.IGNORECASE)
        if found and (at := position(end := found[found.lastindex or 0])) is not None:
            low, high = sorted([at + direction * strict * _STEP, direction * math.inf])
            return low, high, [] if strict else [end]
    for gap in _TO.finditer(word.replace("\u2013", "-")):
        ends = [word[: gap.start()], word[gap.end() :]]
        first, last = map(position, ends)
        if first is not None and last is not None:
            return min(first, last), max(first, last), ends
    return None


def positions(classes: Sequence[str], ordered: bool) -> Position:
    """Place words by their numerals if every class has one, or else as ordered classes lie."""
    values = [numeral(word) for word in classes]
    if not ordered or (None not in values and len(set(values)) == len(values)):
        return numeral
    places = {fold(word): float(at) for at, word in enumerate(classes)}
    return lambda word: places.get(fold(word))


def ranges(
    words: Collection[str], given: Sequence[str], position: Position
) -> dict[str, list[str]]:
    """Map each word that is a range to the classes in it.

    Without ``given`` classes, these are the words that are no range and the ends of ranges. A
    range that holds no such word is a class itself, as ``3+`` is after 0, 1 and 2.
    """
    known = set(map(fold, given))
    spans = {w: span for w in words if fold(w) not in known and (span := bounds(w, position))}
    classes = {at: word for word in given or words if (at := position(word)) is not None}
    spans = {
        w: span for w, span in spans.items() if any(span[0] <= at <= span[1] for at in classes)
    }
    if not given:
        counted = any(at + 1 in classes for at in classes)
        for low, high, ends in spans.values():
            if counted and high - low < _LONGEST_SCALE and all(map(str.isdigit, ends)):
                ends = [str(n) for n in range(int(low), int(high) + 1)]
            classes = {at: end for end in ends if (at := position(end)) is not None} | classes
    return {
        word: [label for at, label in classes.items() if low <= at <= high]
        for word, (low, high, _) in spans.items()
    }


def in_order(name: str, words: Collection[str]) -> list[str]:
    """Sort numerals, and bins such as ``10-19`` among them, from low to high."""
    places = {}
    for word in words:
        at = numeral(word)
        places[word] = (at, at) if at is not None else (bounds(word) or ())[:2]
    if () in places.values() or len(set(places.values())) < len(places):
        raise ValueError(
            f"Column {name!r}: the order of {listing(words)} is not known. List the labels from "
            "low to high in classes=."
        )
    return sorted(words, key=places.__getitem__)
