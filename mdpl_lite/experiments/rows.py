"""The format of a results file: rows as text and back, and the checks made on reading one."""

import csv
import io
import re
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from ..common.arguments import warn
from ..common.files import as_text, from_text

FORMAT = 1
Row: TypeAlias = dict[str, Any]
Cells: TypeAlias = dict[str, str]
"""A row as the file spells it."""
Identity: TypeAlias = tuple[str, str]
"""What makes two rows the same result: their key, and the fingerprint of their data."""

_TEXT_COLUMNS = ("dataset", "setting", "method", "params", "warnings", "versions", "data", "key")
_SHARE = r"|[01](\.0*)?|0?\.\d+|\d(\.\d+)?[eE]-\d+"  # Empty, or a number from 0 to 1.
_PATTERNS_OF_ANY_ROW = {"format": r"\d+", "key": "k[0-9a-f]{15}"}
_PATTERNS_OF_THE_PROTOCOL = {
    **dict.fromkeys(["split", "n_train", "n_test", "seed"], r"\d+"),
    **dict.fromkeys(["hamming_accuracy", "balanced_accuracy", "global_accuracy"], _SHARE),
    **dict.fromkeys(["partial_accuracy", "cv_score"], _SHARE),
    "cpu_seconds": r"\d+(\.\d+)?",
    "params": r"\{.*\}",
}


def read_cells(content: bytes, path: Path) -> list[Cells]:
    """A file's rows. One that holds anything which the runner does not write is refused."""
    # A crash can cut a character in two, but only in a last line that has no end.
    complete, newline, last = content.rpartition(b"\n")
    try:
        text = (complete + newline).decode("utf-8-sig") + last.decode(errors="replace")
        records = list(filter(any, csv.reader(io.StringIO(text, newline=""))))
    except (UnicodeDecodeError, csv.Error) as error:
        raise refusal(path, "it is not CSV in UTF-8") from error
    if not records:
        return []
    header = records.pop(0)
    if header[-2:] != ["format", "key"] or len(set(header)) < len(header):
        raise ValueError(
            f"{path} is not a results file as the runner writes them (comma-separated, ending "
            "in the columns format and key), so it was left alone. Choose another path."
        )
    # The runner ends its lines with a bare line feed, and spreadsheets do not.
    if records and last and b"\r\n" not in content and _is_cut_short(records[-1], header):
        warn(f"The last line of {path} was cut short, and is dropped: {','.join(records.pop())}")
    rows = []
    for number, record in enumerate(records, start=1):
        if len(record) != len(header):
            raise refusal(path, f"row {number} has {len(record)} cells, not {len(header)}")
        cells = dict(zip(header, record))
        if cells["format"].isdigit() and int(cells["format"]) > FORMAT:
            raise ValueError(f"{path} was written by a later release of mdpl_lite. Upgrade it.")
        patterns = _PATTERNS_OF_ANY_ROW
        # A file may mix the protocol's rows, which have a data fingerprint, with measurements.
        if cells.get("data") != "" and cells.keys() >= _PATTERNS_OF_THE_PROTOCOL.keys():
            patterns = _PATTERNS_OF_THE_PROTOCOL | patterns
        for column, pattern in patterns.items():
            if not re.fullmatch(pattern, cells[column], re.DOTALL):
                raise refusal(path, f"row {number} has {cells[column]!r} as its {column}")
        rows.append(cells)
    return rows


def _is_cut_short(record: list[str], header: list[str]) -> bool:
    """Versions 1 and 2 appended their rows, so a crash could leave the beginning of one."""
    if len(record) != len(header):
        return len(record) < len(header)
    return record[-2] == "1" and bool(re.fullmatch("(k[0-9a-f]{0,14})?", record[-1]))


def write_cells(rows: list[Cells]) -> bytes:
    """The content of a file with these rows. A row is blank in the columns that it lacks."""
    names = dict.fromkeys(chain.from_iterable(rows))
    columns = [name for name in names if name not in ("format", "key")]
    text = io.StringIO(newline="")
    writer = csv.DictWriter(text, [*columns, "format", "key"], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def refusal(path: Path, fault: str) -> ValueError:
    """The error for a results file that something other than the runner has changed."""
    return ValueError(
        f"{path} is damaged, or was changed by a spreadsheet or by hand: {fault}. It was left as "
        "it is. Restore it, delete the changed rows so that they are computed again, or choose "
        "another path."
    )


def identity(row: Mapping[str, Any]) -> Identity:
    """A measurement has no data, and is known by its key alone."""
    return row["key"], row.get("data", "")


def as_cells(row: Mapping[str, Any]) -> Cells:
    """Spell a row as the file does. An apostrophe marks text that would be read as a number."""
    cells = {}
    for name, value in row.items():
        if pd.isna(value):
            cells[name] = ""
        elif name not in _TEXT_COLUMNS and isinstance(value, str) and _needs_marking(value):
            cells[name] = "'" + value
        else:
            cells[name] = str(as_text(value))
    return cells


def typed(cells: Cells) -> Row:
    """Undo :func:`as_cells`."""
    row = {}
    for name, cell in cells.items():
        if name in _TEXT_COLUMNS:
            row[name] = from_text(cell)
        elif cell.startswith("'") and _needs_marking(cell):
            row[name] = cell[1:]
        else:
            row[name] = _value(cell)
    return row


def to_frame(rows: list[Row]) -> pd.DataFrame:
    """The rows as a table, without the bookkeeping columns."""
    return pd.DataFrame(rows).drop(columns=["data", "format", "key"], errors="ignore")


def _needs_marking(text: str) -> bool:
    return not isinstance(_value(text.lstrip("'")), str)


def _value(cell: str) -> Any:
    if cell in ("True", "False"):
        return cell == "True"
    if re.fullmatch(r"-?\d+", cell):
        return int(cell)
    try:
        return float(cell or "nan")
    except ValueError:
        return from_text(cell)
