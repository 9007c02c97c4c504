"""Tables as CSV that a spreadsheet opens safely, and records as JSON."""

import csv
import json
import os
from collections.abc import Mapping, Set
from pathlib import Path
from typing import Any

import pandas as pd

from ...common.files import as_text


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write a table with its index."""
    # Without the byte-order mark, Excel takes UTF-8 for Windows-1252.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        # Quoting all text also keeps a cell whole in a spreadsheet that splits at semicolons.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(_cell, [frame.index.name or "row", *frame.columns]))
        writer.writerows(map(_cell, row) for row in frame.itertuples(name=None))


def _cell(value: Any) -> Any:
    return "" if pd.isna(value) else as_text(value)


def write_json(content: Mapping[str, Any], path: Path) -> None:
    """Write strict JSON, with null for NaN."""
    text = json.dumps(_plain(content), indent=2, ensure_ascii=False, allow_nan=False)
    path.write_text(text + "\n", encoding="utf-8")


def _plain(value: Any) -> Any:
    """The same value, in the types that JSON has."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, Set):
        value = sorted(value, key=str)
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return None if pd.isna(value) else value
