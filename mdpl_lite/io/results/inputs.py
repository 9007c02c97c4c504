"""Read the files that an analysis names, and keep the warnings as notes."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...common.arguments import warn
from ..matlab import read_mat
from ..tables.reader import read_table
from ..tables.reading import minimal_reading
from ..tables.table import Table
from .settings import AnalysisSettings


@contextmanager
def noting(notes: list[str]) -> Iterator[None]:
    """Add the block's warnings to ``notes``, and pass each on once."""
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            yield
    finally:
        for warning in caught:
            if (message := str(warning.message)) not in notes:
                if issubclass(warning.category, UserWarning):
                    notes.append(message)
                warn(message, warning.category)


def read_data(settings: AnalysisSettings) -> Table:
    """Read the training rows, from a table or a MATLAB file."""
    if isinstance(settings.path, Path) and settings.path.suffix.lower() == ".mat":
        return _read_mat(settings)
    options = {"id": settings.id, "group": settings.group} | settings.options
    # Each of these parameters is a short form of an option, which may be given as well.
    for name, short in [
        ("types", dict.fromkeys([*(settings.text or ()), *settings.embed], "text")),
        ("classes", settings.ordinal if isinstance(settings.ordinal, dict) else {}),
        ("aliases", settings.aliases),
    ]:
        options[name] = short | (options.get(name) or {})
    if settings.ordinal:
        options["ordinal"] = list(settings.ordinal)
    data = read_rows(settings.path, labels=settings.labels or (), **options)
    if not data.types:
        raise ValueError("The table has no feature columns, so there is nothing to learn from.")
    return data


def read_rows(source: Any, **options: Any) -> Table:
    """``read_table``, but a DataFrame's rows keep its index, so that results line up with it."""
    data = read_table(source, **options)
    if isinstance(source, pd.DataFrame):
        data.rows = source.index[np.subtract(data.rows, 1)].tolist()
    return data


def _read_mat(settings: AnalysisSettings) -> Table:
    for name in ("id", "group", "text", "new_rows", "embed", "aliases", "sets_from"):
        if isinstance(value := getattr(settings, name), pd.DataFrame) or value:
            raise ValueError(f"A MATLAB file has no column names, so {name} needs a table.")
    data = read_mat(settings.path, **settings.options)
    reading = minimal_reading(dict.fromkeys(data.X, "number"), classes=data.classes)
    rows = list(range(1, len(data.X) + 1))
    return Table(data.X, data.Y, data.S, data.classes, None, rows, reading)
