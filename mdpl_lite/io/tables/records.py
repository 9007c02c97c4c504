"""JSON: a list of records, a record on each line, or an object of columns."""

import json
import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from ...data.values.spelling import listing
from ..limits import check_cells
from .exports import is_task, task_rows
from .grid import Grid, as_cell

_SPACES = re.compile(r"\s*")


def read_json(text: str, wanted: Sequence[str], notes: list[str]) -> Grid:
    """Make a column of each key. Rows are numbered by their place among the records."""
    records = _values(text)
    if len(records) == 1 and text.lstrip().startswith("{"):
        records = _records_in(records[0], wanted)
    rows, numbers, unread = list[Any](), [], set[str]()
    for number, record in enumerate(records, 1):
        try:
            own = task_rows(record, number, unread) if is_task(record) else [record]
        except (AttributeError, KeyError, TypeError):
            raise ValueError(f"Record {number} is no table's row or annotated task.") from None
        rows += own
        numbers += [number] * len(own)
    if unread:
        notes.append(f"Results of the type {listing(sorted(unread))} were not read.")
    grid = Grid(numbers, notes)
    _add_fields(grid, rows, wanted)
    return grid


def _values(text: str) -> list[Any]:
    """Return the items of a list, or the values that follow each other as in JSON Lines."""
    values: list[Any] = []
    decoder, at = json.JSONDecoder(), 0
    try:
        while (spaces := _SPACES.match(text, at)) and spaces.end() < len(text):
            value, at = decoder.raw_decode(text, spaces.end())
            values += value if isinstance(value, list) else [value]
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"It is not valid JSON: {error}.") from None
    return values


def _records_in(whole: dict[str, Any], wanted: Sequence[str]) -> list[Any]:
    """Return the rows of a file that is one object: of columns, of rows, or around a list."""
    parts = list(whole.values())
    if is_task(whole):
        return [whole]
    if whole.keys().isdisjoint(wanted):
        for part in parts:
            if part and isinstance(part, list) and isinstance(part[0], dict):
                return part
        return parts if isinstance(parts[0], dict) else [whole]
    if not all(isinstance(part, list | dict) for part in parts):
        return [whole]
    if len(set(map(len, parts))) > 1:
        raise ValueError(f"Its columns {listing(whole)} do not have the same rows.")
    return list(pd.DataFrame(whole, dtype=object).to_dict("records"))


def _add_fields(grid: Grid, rows: list[Any], wanted: Sequence[str], prefix: str = "") -> None:
    """Add a column for each key, and spread nested records over columns such as ``meta.site``."""
    keys = dict.fromkeys(key for row in rows for key in row)
    check_cells((len(grid.columns) + len(keys)) * len(rows))
    for key in keys:
        name, cells = _whole(prefix + key), [row.get(key) for row in rows]
        nested = [cell if isinstance(cell, dict) else {} for cell in cells]
        values = [value for cell in nested for value in cell.values()]
        # The keys of {"ann": "oak", "bob": "elm"} vary between records, as workers do. Optional
        # fields vary too, but one record holds most of them.
        spread = len(set().union(*nested)) / max(1, *map(len, nested))
        if name in wanted:
            if spread > 1 and all(isinstance(value, str) for value in values):
                cells = [list(own.values()) or cell for own, cell in zip(nested, cells)]
        elif spread > 3:
            grid.notes.append(
                f"{name!r} was left out: its keys vary as workers do, so it may hold answers."
            )
            continue
        elif values:
            _add_fields(grid, nested, wanted, f"{name}.")
            cells = [None if own else cell for own, cell in zip(nested, cells)]
            if not any(map(as_cell, cells)):
                continue
        grid.add(name, [_whole(as_cell(cell)) for cell in cells])


def _whole(text: str) -> str:
    """Replace half of an emoji, which JSON can hold."""
    return text if text.isascii() else text.encode(errors="replace").decode()
