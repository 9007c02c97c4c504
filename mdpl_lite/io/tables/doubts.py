"""Labels that were read as written, but may not have been meant that way."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping

from ...data.values.spelling import fold, listing
from .cells import split, split_into
from .coarse import bounds, numeral
from .separators import USUAL_MARKS
from .words import LabelColumn

_LOOKS_UNKNOWN = re.compile(
    r"n/?a|nan|null|none|--?|unknown|unsure|not sure|(i )?don'?t[ _]know|can't tell|k\.a|-999?"
)
_FEW_ROWS = 5  # fewer rows than this may well have the same label
_MOST_COMPARED = 300  # classes; comparing each with the others is slow beyond that


def note_doubts(column: LabelColumn, usual: Mapping[str, str], new: list[str]) -> None:
    """Describe the spellings that were merged, and the ``new`` classes that look like mistakes."""
    keys = set(map(fold, usual.values()))
    if merged := [f"{word!r} as {same!r}" for word, same in usual.items() if word != same]:
        column.note(
            f"read {', '.join(merged[:6])}. If they are different labels, list both in classes=."
        )
    if odd := [word for word in new if _LOOKS_UNKNOWN.fullmatch(fold(word))]:
        column.note(
            f"{listing(odd)} was read as a class. If it means that the label is not known, pass "
            f"unknown={odd}."
        )
    if len(keys) == 1 and not column.given and column.counts.total() >= _FEW_ROWS:
        column.note(f"every labelled row is {new[0]!r}. Check that this is the right column.")
    if coarse := [word for word in new if _looks_coarse(fold(word), keys, column)]:
        column.note(
            f"{listing(coarse)} was read as a class. If it stands for several, say which in "
            "aliases=, or pass ordinal= if it is a range."
        )
    if joined := [word for word in new if word not in coarse and _looks_joined(word, keys, column)]:
        column.note(
            f"{listing(joined)} was read as one label. To split it, pass separator= or list the "
            "column's labels in classes=."
        )
    if not column.exact and len(keys) <= _MOST_COMPARED:
        _note_misspellings(column, new)


def _note_misspellings(column: LabelColumn, new: list[str]) -> None:
    """Point out labels that differ only in punctuation, or are close to a far commoner one."""
    outlines = Counter(map(_outline, new))
    common = [word for word, count in column.counts.items() if count >= _FEW_ROWS]
    if twins := sorted((word for word in new if outlines[_outline(word)] > 1), key=_outline):
        column.note(f"{listing(twins)} were kept apart, but look alike.")
    for word in new:
        is_rare = column.counts[word] <= 2 and word not in twins and not re.search(r"\d", word)
        if is_rare and (near := difflib.get_close_matches(word, common, n=1, cutoff=0.8)):
            column.note(f"{word!r} (for {near[0]!r}?) may be misspelt, but was kept as a class.")


def _outline(word: str) -> str:
    """Return a word without accents, spaces, light punctuation, or zeros after a decimal."""
    ignored = r"[\u0300-\u036f _?']|(?<!\d)\.|(?<=\D)-\b|(?<=\.\d)0+$"
    return re.sub(ignored, "", unicodedata.normalize("NFD", fold(word)))


def _looks_joined(word: str, classes: set[str], column: LabelColumn) -> bool:
    """Recognise "Black/White", and "oak elm" or "chêne ou hêtre" among these classes."""
    if not column.is_whole(word) and any(split(word, mark)[1:] for mark in USUAL_MARKS):
        return True
    key = fold(word)
    words = key.split()
    for i in range(1, len(words) - 1):
        if {" ".join(words[:i]), " ".join(words[i + 1 :])} <= classes:
            return True
    return len(split_into(key, classes - {key}) or ()) > 1


def _looks_coarse(key: str, classes: set[str], column: LabelColumn) -> bool:
    """Recognise "Larus sp.", "cf. oak", "not adult", and a range of other classes."""
    if re.search(r" (sp|spp|indet)(\.? \(.*\))?$|^(unidentified|unid\.?|any) ", key):
        return True
    if hedged := re.fullmatch(r"(?:cf\.?|aff\.?|probably|possibly|maybe) (.+)|(.+?) ?\(\?\)", key):
        return (hedged[1] or hedged[2]) in classes
    if negated := re.fullmatch(r"no[nt][- ](.+)", key):
        return negated[1] in classes and len(classes) > 2
    if column.dimension.ordered:
        return False
    if bounds(key):
        return any(numeral(other) is not None for other in classes)
    between = bounds(key, lambda end: 0 if end in classes else None)
    return between is not None and not key.endswith("+")  # A+ is a grade or a blood group
