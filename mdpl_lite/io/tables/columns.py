"""The feature columns of a table taken together: which they are, and their shared conventions."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from ...data.values.spelling import listing
from .features import FeatureColumn
from .grid import Grid
from .identifiers import looks_like_id, named_like_id
from .reading import FeatureReading, Reading

_NO_VALUE = -99, -999, -9999  # codes of survey and statistics programs, if alone below 0
_DAYS = 40_000, 50_000  # 2009 to 2036, as a spreadsheet counts days


def read_features(
    grid: Grid, taken: Collection[Any], chosen: dict[str, str], reading: Reading
) -> tuple[pd.DataFrame, list[str]]:
    """Return X and the columns that look like ids, and record in ``reading`` how X was read.

    ``taken`` are the columns with other roles, and ``chosen`` the caller's types.
    """
    columns, ids = {}, []
    for position, name in enumerate(grid.columns):
        if name in taken or chosen.get(name) == "ignore":
            continue
        if name not in chosen and name.startswith("Unnamed: ") and position:
            grid.notes.append(f"A column without a name ({name!r}) was not used.")
        elif name not in chosen and named_like_id(name):
            ids.append(name)
        else:
            feature = FeatureReading(chosen.get(name) or grid.types.get(name))
            columns[name] = FeatureColumn(grid, name, feature, name in chosen, reading.decimal)
    if grid.repeated:
        grid.notes.append(
            f"The name {listing(sorted(grid.repeated))} is repeated, and was numbered."
        )

    X = _convert(grid, columns, reading, Reading())
    for position, (name, values) in enumerate(X.items()):
        column = columns[name]
        if name not in chosen:
            column.feature.blank = not values.count()
            if column.type == "number" and name not in grid.types:
                _note_codes(column, values.to_numpy())
            if looks_like_id(column, values, first=position == 0):
                ids.append(name)
                continue
        column.feature.remember(values)
        reading.features[name] = column.feature
    return X[list(reading.features)], ids


def read_features_like(
    grid: Grid,
    chosen: dict[str, str],
    reading: Reading,
    before: Reading,
    training: pd.DataFrame | None,
) -> pd.DataFrame:
    """Return X with the columns and types of the training file, whose reading is ``before``.

    Its features, ``training``, also give the rare categories, which a reading does not hold.
    """
    columns = {}
    for name, feature in before.features.items():
        # A repeated name is ambiguous, unless the training file repeated it too.
        own = (
            name
            if name in grid.repeated and f"{name} (2)" in before.features
            else grid.require(name)
        )
        if chosen.get(own, feature.type) != feature.type:
            raise ValueError(f"Column {own!r} must stay a {feature.type}, as in like=.")
        forced = own in chosen or feature.blank
        columns[name] = FeatureColumn(grid, own, feature, forced, reading.decimal)
        if feature.type == "category" and training is not None and name in training:
            columns[name].known = pd.Categorical(training[name]).categories.tolist()
    reading.features = before.features
    return _convert(grid, columns, reading, before)


def _convert(
    grid: Grid, columns: dict[str, FeatureColumn], reading: Reading, before: Reading
) -> pd.DataFrame:
    """Convert each column by the caller's convention, or else by its own, or else by the file's."""
    numbers = [own for own in columns.values() if own.type == "number"]
    dates = [own for own in columns.values() if own.type == "date"]
    recalled = before.decimal if reading.delimiter == before.delimiter else None
    recalled = recalled or _mark_that_suits(reading.delimiter, numbers)
    decimal = _convention(reading.decimal, numbers, recalled)
    dayfirst = _convention(reading.dayfirst, dates, before.dayfirst)
    values = {}
    for name, column in columns.items():
        if column.type in ("category", "text"):
            values[name] = column.to_words()
        elif column.type == "number":
            values[name] = column.to_values(_convention(reading.decimal, [column], decimal))
            if column.shown == {reading.delimiter} and not reading.decimal:
                column.note(
                    "its commas were read as decimal marks. If they separate codes, pass "
                    f"types={ {name: 'category'} }."
                )
        else:
            values[name] = column.to_values(_convention(reading.dayfirst, [column], dayfirst))
    reading.decimal, reading.dayfirst = decimal, dayfirst
    X = pd.DataFrame(values, range(len(grid.lines)))
    return _one_row_each(X, grid.items) if grid.items else X


def _one_row_each(X: pd.DataFrame, items: list[list[int]]) -> pd.DataFrame:
    """Average the numbers that differ between an item's rows, and take its first other values."""
    item_of_row = {row: item for item, rows in enumerate(items) for row in rows}
    by_item = X.groupby(item_of_row)
    result = by_item.first()
    for name in X.select_dtypes(float):
        result[name] = result[name].where(by_item[name].nunique() < 2, by_item[name].mean())
    return result


def _convention(given: Any, columns: list[FeatureColumn], otherwise: Any) -> Any:
    """Return the caller's, or else the one that these columns show: None if they show both."""
    if given is not None:
        return given
    shown = {convention for column in columns for convention in column.shown}
    if not shown:
        return otherwise
    return shown.pop() if len(shown) == 1 else None


def _mark_that_suits(delimiter: str, numbers: list[FeatureColumn]) -> str | None:
    """Choose the decimal mark where there is nothing but numbers such as 1.234 or 1,234."""
    commas = {"," in cell for own in numbers for cell, x in own.values.items() if x.ambiguous}
    if delimiter == ";":
        return "," if commas == {True} else None
    return "." if delimiter == "," or not any(commas) else None


def _note_codes(column: FeatureColumn, values: Any) -> None:
    """Point out numbers that may stand for "no value", or for dates."""
    values = values[~np.isnan(values)]
    low = values.min(initial=np.inf)
    if low in _NO_VALUE and (values[values < 0] == low).all():
        column.note(
            f"{low:g} was read as a number. If it means that there is no value, empty those cells."
        )
    if _DAYS[0] <= low < values.max(initial=0) <= _DAYS[1]:
        column.note(
            "it was read as numbers. If they are a spreadsheet's dates, pass "
            f"types={ {column.name: 'date'} }."
        )
