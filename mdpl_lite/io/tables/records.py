"""JSON: records, columns or Label Studio's tasks, and the answers that tools nest in a cell."""

import ast
import json
import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from ...data.values.spelling import listing
from ..limits import check_cells
from .grid import Grid, as_cell

_ANSWERS = ("choices", "taxonomy", "rating", "number")  # Label Studio's types for a whole item
_SPACES = re.compile(r"\s*")


def read_json(text: str, wanted: Sequence[str], notes: list[str]) -> Grid:
    """Make a column of each key. Rows are numbered by their place among the records."""
    records = _values(text)
    if len(records) == 1 and text.lstrip().startswith("{"):
        records = _records_in(records[0], wanted)
    rows, numbers, passed = list[Any](), [], set[str]()
    for number, record in enumerate(records, 1):
        try:
            own = _annotations(record, number, passed) if _is_task(record) else [record]
        except (AttributeError, KeyError, TypeError):
            raise ValueError(f"Record {number} is no table's row or annotated task.") from None
        rows += own
        numbers += [number] * len(own)
    if passed:
        notes.append(f"Results of the type {listing(sorted(passed))} were not read.")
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
    if _is_task(whole):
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


def _is_task(record: dict[str, Any]) -> bool:
    return isinstance(record.get("data"), dict) and "annotations" in record


def _annotations(task: dict[str, Any], number: int, passed: set[str]) -> list[dict[str, Any]]:
    """Return a row for each annotation of a task, with the columns of Label Studio's CSV."""
    item = {"id": task.get("id", number), **task["data"]}
    rows = []
    for position, annotation in enumerate(task["annotations"]):
        if annotation.get("was_cancelled"):  # the annotator skipped the task
            continue
        who = annotation.get("completed_by")
        row = {"annotator": who["id"] if isinstance(who, dict) else who}
        for result in annotation["result"]:
            kind = result.get("type", "choices")
            # A region or span is a part of an item. So is a choice that comes with its position.
            if kind not in _ANSWERS:
                passed.add(kind)
            elif result["value"].keys() != {kind}:
                passed.add(f"{kind} for a region")
            else:
                answer = result["value"][kind]
                row[result["from_name"]] = _paths(answer) if isinstance(answer, list) else answer
        rows.append(item | row | {"annotation_id": annotation.get("id", position)})
    return rows or [item]


def _paths(choices: list[Any]) -> list[str]:
    """Name nested choices by their paths, and leave out those that only lead to another.

    >>> _paths([["tree"], ["tree", "oak"], "shrub"])
    ['tree > oak', 'shrub']
    """
    paths = [" > ".join(_chosen(choice)) for choice in choices]
    return [path for path in paths if not any(own.startswith(f"{path} > ") for own in paths)]


def nested_answer(text: str) -> list[str] | None:
    """Return the labels in a tool's record of an answer, or None if the text is no such record.

    >>> nested_answer('[{"tree": {"oak": true, "elm": false}}]'), nested_answer('{"oak": 2}')
    (['oak'], None)
    """
    if not re.match(r"""(\[\s*)?\{\s*["'].*:""", text, re.S):
        return None
    for parse in (json.loads, ast.literal_eval):
        try:
            value = parse(text)
        except (ValueError, SyntaxError, TypeError, RecursionError):
            continue
        if not isinstance(value, list | dict):
            return None
        votes = isinstance(value, dict) and all(type(n) in (int, float) for n in value.values())
        return None if votes else _chosen(value)
    return None


def _chosen(value: Any) -> list[str]:
    if isinstance(value, list):
        return [label for own in value for label in _chosen(own)]
    if not isinstance(value, dict):
        return [str(value)]
    if all(isinstance(ticked, bool) for ticked in value.values()):
        return [str(option) for option, ticked in value.items() if ticked]
    if len(value) > 1:
        raise ValueError(f"it holds {listing(value)} at once. Give each answer its own column.")
    ((key, inner),) = value.items()
    if key in _ANSWERS and isinstance(inner, list):
        return _paths(inner)
    return _chosen(inner)
