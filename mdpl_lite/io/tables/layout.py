"""Find the table on a sheet: cut away titles, further headers, totals and footnotes."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence

from ...data.values.numbers import parse_number
from ...data.values.spelling import listing
from ..limits import check_cells
from .grid import Grid, Rows, name_key, no_column
from .header import filled, find_header, is_value, take_header
from .reading import Reading

_RULE = re.compile(r"[\s:+|]*[-=]{2,}[-=\s:+|]*")  # a line that Markdown or a database shell drew
_TOTAL = re.compile(r"(?i:(grand |sub-?)?(totals?|totale|totaal|sum|summe|gesamt))\b.{0,20}")
_AVERAGE = re.compile(r"(?i:mean|average|avg|median|min|max|count|std?|stdev):?")


def find_table(
    sheet: Rows, wanted: Sequence[str], reading: Reading, before: Reading, notes: list[str]
) -> Grid:
    """Return the table whose header holds the wanted names."""
    # 1. Drop the skipped rows, the blank ones and drawn lines.
    _skip_rows(sheet, reading, before)
    body = {n: row for n, row in sheet.items() if not all(map(_RULE.fullmatch, filled(row)))}
    if not body:
        raise ValueError("The file is empty.")

    # 2. Name the columns. A later file lacks a header if the training file did, and none is found.
    position, found = find_header(list(body.values()), wanted)
    top = list(body)[position]
    extras: list[int] = []  # the lines that are left out with a note
    if reading.header is not None or (before.header and not found):
        header = reading.header = _names_for(body[top], reading.header, before)
    else:
        header, extras = take_header(body, top)
    # Uneven rows without any wanted name: the name is the likelier mistake, so report that.
    if wanted and not found and len(set(map(len, body.values()))) > 1:
        raise no_column(wanted[0], filled(header))

    # 3. Drop the other rows that are no examples.
    labels = [j for j, name in enumerate(header) if name_key(name) in map(name_key, reading.labels)]
    extras += _take_totals_and_remarks(body, labels, len(filled(header)))
    if extras:
        shown = ", ".join(f"{n} ({_first(sheet[n])[:40]!r})" for n in sorted(extras)[:5])
        notes.append(
            f"Left out as headers, units, totals or remarks, {len(extras)} in all: row {shown}."
        )

    # 4. Turn the rows into columns.
    _even_out(body, header, reading.delimiter, notes)
    grid = Grid(list(body), notes)
    for j, (name, cells) in enumerate(zip(header, zip(*body.values()))):
        if name or filled(cells):
            grid.add(name or f"Unnamed: {j}", cells)
    return grid


def _first(row: list[str]) -> str:
    return next(filter(str.strip, row)).strip()


def _skip_rows(sheet: Rows, reading: Reading, before: Reading) -> None:
    """Remove the rows in ``skip``, or else those with the place and text that training skipped."""
    for line in sorted(sheet.keys() & (reading.skip or before.skip)):
        checksum = zlib.crc32("\n".join(filled(sheet[line])).encode(errors="replace"))
        if reading.skip or checksum in before.skipped:
            reading.skipped.append(checksum)
            del sheet[line]


def _names_for(row: list[str], given: list[str] | None, before: Reading) -> list[str]:
    """Name the columns of a file without a header. A later file may lack the label columns."""
    names = given or before.header or [f"column {j + 1}" for j in range(len(row))]
    if not given and len(row) < len(names):
        names = [name for name in names if name not in before.labels]
    if len(names) != len(row):
        raise ValueError(f"It has {len(row)} columns, but header= has {len(names)} names.")
    return names


def _take_totals_and_remarks(body: Rows, labels: list[int], width: int) -> list[int]:
    """Remove such rows from the body, and return their lines. ``labels`` are column positions."""
    labelled = {n for n, row in body.items() if any(row[j].strip() for j in labels if j < len(row))}
    # "Total" or "Average" is a category if it also begins a labelled row.
    categories = {_first(body[line]) for line in labelled}
    starts = Counter(map(_first, body.values()))
    extras = []
    at_foot = True  # no example comes after this row
    for line, row in reversed(list(body.items())):
        first, *others = filled(row)
        says_total = _TOTAL.fullmatch(first)
        says_summary = says_total or (at_foot and _AVERAGE.fullmatch(first))
        if says_summary and all(map(parse_number, others)):
            # The last total may have a number under the labels too, but "Max" may be a dog.
            is_last_total = says_total and at_foot and starts[first] == 1
            is_extra = is_last_total or (labels and first not in categories)
        else:
            stands_alone = len(row) == 1 or (at_foot and not others)
            is_remark = first.startswith("# ") or (stands_alone and _is_footnote(first, width))
            is_extra = is_remark and line not in labelled
        if is_extra:
            extras.append(line)
            del body[line]
        else:
            at_foot = False
    return extras


def _is_footnote(text: str, width: int) -> bool:
    """Judge a row's only cell. With two columns, a sentence may be an unlabelled example."""
    return text.startswith("#") or (width > 2 and " " in text and not is_value(text))


def _even_out(body: Rows, header: list[str], delimiter: str, notes: list[str]) -> None:
    """Give every row as many cells as the header has."""
    width = len(header)
    check_cells(width * len(body))
    for row in body.values():
        if len(row) > width:
            row[:] = _rejoin_sets(row, delimiter)
    # Columns that every row leaves out are plainly blank, and need no note.
    lengths = set(map(len, body.values())) or {width}
    shortest, longest = min(lengths), max(lengths)
    if short := [line for line, row in body.items() if any(header[len(row) : longest])]:
        notes.append(
            f"Row {listing(short)} has fewer cells than the header. The last columns were taken "
            "to be blank: check that no cell was skipped and that the file is not cut off."
        )
    for line, row in body.items():
        # A comma inside a value pushes the later cells to the right, and the last may be blank.
        # So a blank surplus is harmless only in every row, or after a mark that values lack.
        is_shifted = delimiter in (",", ";") and len(row) > max(width, shortest)
        if is_shifted or filled(row[width:]):
            raise ValueError(
                f"Row {line} has {len(row)} cells, but the header has {width}. Put quotation "
                f"marks around a value that holds {delimiter!r}, or write candidates as a|b. If "
                "another mark separates the cells, pass delimiter=."
            )
        row[width:] = [""] * (width - len(row))


def _rejoin_sets(row: list[str], delimiter: str) -> list[str]:
    """Mend a row in which a set such as {a, b} was typed without quotation marks."""
    cells = "\0".join(row)  # no cell holds a zero byte
    sets = r"(?<![^\0])(\{[^}]*\}|\[[^]]*\])"
    return re.sub(sets, lambda found: found[0].replace("\0", delimiter), cells).split("\0")
