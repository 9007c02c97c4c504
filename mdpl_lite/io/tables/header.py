"""Which row of a sheet is the header, and which rows under it continue it."""

import re
from collections.abc import Iterable, Sequence

from ...data.values.dates import is_date
from ...data.values.numbers import is_missing, parse_number
from ...data.values.spelling import tidy
from .boxes import find_boxes
from .grid import Rows, name_key

HEADER_DEPTH = 200  # how far down the header is looked for
_FEW = 20  # more names than a title mentions, or than there are label columns
_SAMPLE = 50  # rows that show what a column holds
_SURVEY_MONKEY = {"Response", "Open-Ended Response"}  # under a question with one column


def filled(cells: Iterable[str]) -> list[str]:
    """Return the cells that are not blank, without spaces around them."""
    return list(filter(None, map(str.strip, cells)))


def find_header(rows: Sequence[list[str]], wanted: Sequence[str]) -> tuple[int, int]:
    """Return the likeliest header's position, and how many of the wanted names it holds."""
    scores = []
    for row in map(filled, rows[:HEADER_DEPTH]):
        keys = set(map(name_key, row))
        missing = [name for name in wanted if name_key(name) not in keys]
        if len(wanted) <= _FEW:
            missing = [name for name in missing if not find_boxes(name, row)]
        scores.append((len(wanted) - len(missing), len(row)))
        # A title may mention a column, but it is never as wide as the rows that follow.
        if not missing and len(row) > _FEW:
            break
    most, width = max(scores, default=(0, 0))
    for position, (found, own_width) in enumerate(scores):
        unnamed_index = not filled(rows[position][:1])
        if found == most and own_width + unnamed_index > 0.7 * width:
            return position, found
    return 0, 0


def take_header(rows: Rows, top: int) -> tuple[list[str], list[int]]:
    """Remove the header in line ``top`` from the rows, with all that belongs to it.

    Returns the columns' names, and the lines of any further headers, which deserve a note.
    """
    above = {line: rows.pop(line) for line in list(rows) if line < top}
    top_row = rows[top]
    for line, row in list(rows.items()):
        if row == top_row:  # files joined end to end repeat their header
            del rows[line]
    header = list(map(tidy, top_row))
    upper = next(reversed(above.values()), [])
    if len(upper) == len(header) and len(filled(upper)) > 1:  # a second header, not a title
        header = [name or tidy(other) for name, other in zip(header, upper)]
    sample = list(rows.values())[:_SAMPLE]
    # R numbers the rows in a column that the header leaves out.
    if [row[0] for row in sample[:2] if len(row) == len(header) + 1 and row[-1]] == ["1", "2"]:
        header = ["", *header]
    # A title needs no note, but a full row above the header does.
    extras = [line for line, row in above.items() if len(filled(row)) >= len(filled(header))]
    header, count = _continue_header(header, sample)
    for line in list(rows)[:count]:
        extras.append(line)
        del rows[line]
    return header, extras


def _continue_header(header: list[str], rows: list[list[str]]) -> tuple[list[str], int]:
    """Return the columns' names, and how many of the rows under the header belong to it."""
    for count, row in enumerate(rows[:2], 1):
        if re.match(r"\{.ImportId", filled(row)[0]):  # Qualtrics ends its header with these
            return header, count
    count = 0
    # Orange has two more rows, of types and of roles.
    while count < min(2, len(rows) - 1) and _is_heading(header, rows[count], rows[count + 1 :]):
        header = _join(header, rows[count])
        count += 1
    return header, count


def _is_heading(header: list[str], row: list[str], below: list[list[str]]) -> bool:
    """Recognise a row of units, questions or options: it has words where no example would."""
    if set(filled(row)) == {"-"} or (not row[0] and _SURVEY_MONKEY.intersection(row)):
        return True
    misfits = words = 0
    for j, (name, cell) in enumerate(zip(header, row)):
        if is_missing(cell):
            continue
        column = filled(cell for other in below for cell in other[j : j + 1])
        if is_value(cell.strip()) or cell.strip() in column:
            return False
        words += 1
        misfits += sum(map(is_value, column)) > len(column) / 2 or bool(j and not name)
    # One misfit in a full row may be a slip of the pen in an example.
    return misfits > 1 or (misfits == 1 and words <= len(header) / 2)


def is_value(cell: str) -> bool:
    """Recognise a number or a date, which no heading or remark is."""
    return bool(parse_number(cell)) or is_date(cell)


def _join(upper: list[str], lower: list[str]) -> list[str]:
    """Name blank columns from the lower row, as "question - option" if a question spans them."""
    lower = [*map(tidy, lower), *[""] * len(upper)]
    names, question = [], ""
    for j, name in enumerate(upper):
        if name:
            spans = upper[j + 1 : j + 2] == [""] and lower[j] and lower[j + 1]
            question = name if spans else ""
        if question and lower[j]:
            names.append(f"{question} - {lower[j]}")
        else:
            names.append(name or lower[j])
    return names
