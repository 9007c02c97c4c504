"""Find the table on a sheet: cut away titles, further headers, totals and footnotes."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence

from ...data.values.dates import is_date
from ...data.values.numbers import parse_number
from ...data.values.spelling import listing, tidy
from ..limits import check_cells
from .grid import Grid, Rows, name_key, no_column
from .header import continue_header, filled, find_header
from .reading import Reading

_RULE = re.compile(r"[\s:+|]*[-=]{2,}[-=\s:+|]*")  # a line that Markdown or a database shell drew
_TOTAL = re.compile(r"(?i:(grand |sub-?)?(totals?|totale|totaal|sum|summe|gesamt))\b.{0,20}")
_AVERAGE = re.compile(r"(?i:mean|average|avg|median|min|max|count|std?|stdev):?")
_SAMPLE = 50  # rows that show what a column holds


def find_table(
    sheet: Rows, wanted: Sequence[str], reading: Reading, before: Reading, notes: list[str]
) -> Grid:
    """Return the table whose header holds the wanted names."""
    _skip_rows(sheet, reading, before)
    rows = {n: row for n, row in sheet.items() if not all(map(_RULE.fullmatch, filled(row)))}
    if not rows:
        raise ValueError("The file is empty.")
    position, found = find_header(list(rows.values()), wanted)
    top = list(rows)[position]
    if reading.header is not None or (before.header and not found):
        header = reading.header = _names_for(rows[top], reading.header, before)
        body, extras = rows, list[int]()
    else:
        header, body, extras = _under_header(rows, top)
    if wanted and not found and len(set(map(len, body.values()))) > 1:
        raise no_column(wanted[0], filled(header))  # before any complaint about the rows

    labels = {j for j, name in enumerate(header) if name_key(name) in map(name_key, reading.labels)}
    extras += _totals_and_remarks(body, labels, len(filled(header)))
    if extras:
        shown = ", ".join(f"{n} ({_first(rows[n])[:40]!r})" for n in sorted(extras)[:5])
        notes.append(
            f"Left out as headers, units, totals or remarks, {len(extras)} in all: row {shown}."
        )
    for line in extras:
        body.pop(line, None)
    return _to_grid(header, body, reading.delimiter, notes)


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
    """Name the columns of a file without a header."""
    names = given or before.header or [f"column {j + 1}" for j in range(len(row))]
    if not given and len(row) < len(names):
        names = [name for name in names if name not in before.labels]
    if len(names) != len(row):
        raise ValueError(f"It has {len(row)} columns, but header= has {len(names)} names.")
    return names


def _under_header(rows: Rows, top: int) -> tuple[list[str], Rows, list[int]]:
    """Return the columns' names, the rows under them, and the lines of any further headers."""
    header = list(map(tidy, rows[top]))
    above = [line for line in rows if line < top]
    upper = rows[above[-1]] if above else []
    if len(upper) == len(header) and len(filled(upper)) > 1:  # a second header, not a title
        header = [name or tidy(other) for name, other in zip(header, upper)]
    # Files joined end to end repeat their header.
    body = {line: row for line, row in rows.items() if line > top and row != rows[top]}
    sample = list(body.values())[:_SAMPLE]
    # R numbers the rows in a column that the header leaves out.
    if [row[0] for row in sample[:2] if len(row) == len(header) + 1 and row[-1]] == ["1", "2"]:
        header = ["", *header]
    # A title needs no note, but a full row above the header does.
    extras = [line for line in above if len(filled(rows[line])) >= len(filled(header))]
    header, count = continue_header(header, sample)
    for line in list(body)[:count]:
        extras.append(line)
        del body[line]
    return header, body, extras


def _totals_and_remarks(body: Rows, labels: set[int], width: int) -> list[int]:
    """Find the rows under the header that are no examples. ``labels`` are the label columns."""
    labelled = {n for n, row in body.items() if any(row[j].strip() for j in labels if j < len(row))}
    # "Total" or "Average" is a category if it also begins a labelled row.
    categories = {_first(body[line]) for line in labelled}
    starts = Counter(map(_first, body.values()))
    extras: list[int] = []
    at_foot = True
    for line in reversed(body):
        first, *others = filled(body[line])
        is_total = _TOTAL.fullmatch(first)
        if (is_total or (at_foot and _AVERAGE.fullmatch(first))) and all(map(parse_number, others)):
            # The last total may have a number under the labels too, but "Max" may be a dog.
            is_last_total = is_total and at_foot and starts[first] == 1
            extra = is_last_total or (labels and first not in categories)
        elif line in labelled:
            extra = False
        else:
            alone = len(body[line]) == 1 or (at_foot and not others)
            sentence = width > 2 and " " in first and not (is_date(first) or parse_number(first))
            extra = first.startswith("# ") or (alone and (sentence or first.startswith("#")))
        if extra:
            extras.append(line)
        else:
            at_foot = False
    return extras


def _to_grid(header: list[str], body: Rows, delimiter: str, notes: list[str]) -> Grid:
    """Give every row the same length, and turn the rows into columns."""
    width = len(header)
    check_cells(width * len(body))
    longest = max(map(len, body.values()), default=width)
    if short := [line for line, row in body.items() if any(header[len(row) : longest])]:
        notes.append(
            f"Row {listing(short)} has fewer cells than the header. The last columns were taken "
            "to be blank: check that no cell was skipped and that the file is not cut off."
        )
    for line, row in body.items():
        if len(row) > width:
            row[:] = _rejoin_sets(row, delimiter)
        if filled(row[width:]):
            raise ValueError(
                f"Row {line} has {len(row)} cells, but the header has {width}. Put quotation "
                f"marks around a value that holds {delimiter!r}, or write candidates as a|b. If "
                "another mark separates the cells, pass delimiter=."
            )
        row[width:] = [""] * (width - len(row))
    grid = Grid(list(body), notes)
    for j, (name, cells) in enumerate(zip(header, zip(*body.values()))):
        if name or filled(cells):
            grid.add(name or f"Unnamed: {j}", cells)
    return grid


def _rejoin_sets(row: list[str], delimiter: str) -> list[str]:
    """Mend a row in which a set such as {a, b} was typed without quotation marks."""
    cells = "\0".join(row)  # no cell holds a zero byte
    sets = r"(?<![^\0])(\{[^}]*\}|\[[^]]*\])"
    return re.sub(sets, lambda found: found[0].replace("\0", delimiter), cells).split("\0")
