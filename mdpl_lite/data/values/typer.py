"""What a column of text holds. ``read_table`` and the preprocessor both ask here."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import filterfalse, islice

from .dates import is_date, parse_date, parse_time
from .numbers import is_missing, parse_number, unit_key
from .spelling import UNSPACED, tidy

_SAMPLE = 2000  # distinct values that are enough to tell a column's type
_OPTIONS = 12  # the most answers that a question usually offers
_POINTS = 7  # the most that a rating scale has
_MOSTLY = 0.6  # the share of distinct values that makes a column one of dates or times
_CODE = re.compile(r"0\d+|\d+\.[A-Za-z]{2}\w*")  # 007 and 807.png name things
_UNSPACED_WORD = re.compile(f"[{UNSPACED}]{{2}}")  # a word has about two signs


def guess_type(rows: Mapping[str, int]) -> str:
    """Name what a column holds, given how many rows have each of its cells.

    The answer is "number", "date", "time" or "words", or else "mixed" if it has so many numbers
    beside its words that the user should be asked.

    >>> guess_type({"12 kg": 3, "NA": 1}), guess_type({"007": 1, "12": 1})
    ('number', 'words')
    """
    cells = list(islice(filterfalse(is_missing, rows), _SAMPLE))
    dates = [cell for cell in cells if is_date(tidy(cell)) and parse_date(cell)]
    if len(dates) > _MOSTLY * len(cells):
        return "date"
    if len(list(filter(parse_time, cells))) > _MOSTLY * len(cells):
        return "time"
    return _numbers_or_words(cells, rows)


def _numbers_or_words(cells: list[str], rows: Mapping[str, int]) -> str:
    strays, units = [], set()
    has_fractions = False
    for cell in cells:
        if _CODE.fullmatch(cell.strip()):
            return "words"
        if number := parse_number(cell):
            units.add(unit_key(number.unit))
            has_fractions |= any(value % 1 for value in number.under.values())
        else:
            strays.append(cell)

    # Letters stuck to whole numbers, as in 3A and 12C, are names more often than units.
    if len(units - {""}) > 2 and not has_fractions:
        return "words"
    if not strays and len(units) <= 1:
        return "number"
    # A word or two for "not measured", among more numbers than a rating scale has points.
    if len(strays) <= 2 and are_words(strays) and len(cells) - len(strays) > _POINTS:
        return "number"

    n_rows = sum(rows[cell] for cell in cells)
    share = (n_rows - sum(rows[cell] for cell in strays)) / n_rows  # of the rows, with a number
    options = _are_options(len(cells), n_rows)  # as in 0, 1, 2, 3+
    if share < 0.5 or (options and not has_fractions):
        return "words"
    if has_fractions and share > 0.5 and (are_words(strays) or not options):
        return "number"
    if share > 0.9 and not options:
        return "number"
    return "mixed"


def are_words(cells: Iterable[str]) -> bool:
    """Say whether no cell has a digit: "dont_know" holds no value to lose, but "about 3" does."""
    return not re.search(r"\d", "".join(cells))


def is_text(cells: Sequence[str]) -> bool:
    """Tell free text from categories by its length, since a text may well be repeated."""
    values = list(islice(filter(str.strip, dict.fromkeys(cells)), _SAMPLE))
    joined = " ".join(values)
    n_words = len(joined.split()) + len(_UNSPACED_WORD.findall(joined))
    mean_length = n_words / max(len(values), 1)
    if _are_options(len(values), len(cells)):  # which may be short sentences too
        return mean_length >= 10
    return mean_length >= 4


def _are_options(n_values: int, n_rows: int) -> bool:
    """The answers that a question offers are few, and recur."""
    return n_values <= min(_OPTIONS, n_rows / 2)
