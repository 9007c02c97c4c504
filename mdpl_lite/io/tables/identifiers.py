"""Columns that name rows, or groups of rows, instead of describing them."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from ...data.values.spelling import NOTHING, as_labels, tidy, usual_spellings
from .features import FeatureColumn
from .grid import Grid

_THING = "row|sample|record|case|item|patient|user|subject|customer|image|participant|respondent"
_ALWAYS = re.compile(
    rf"(?i:(.*[\W_]|{_THING})?(id|uuid|guid)|.*_(ids|hash)|id[\W_].*)|.*[a-z](ID|Id)|Unnamed: .*"
)
_IF_DISTINCT = re.compile(
    rf"#|({_THING})?[\W_]*"
    r"(id|index|idx|key|no|nr|num|number|name|file|filename|row|record|sample|serial)\.?",
    re.IGNORECASE,
)
_ENOUGH = 20  # rows, below which distinct values are no sign of anything
_FEWEST_GROUPS = 8  # fewer cannot be split into training and test rows


def named_like_id(name: str) -> bool:
    """Say whether the name alone gives a column away, as ``id`` and ``patient_id`` do."""
    return bool(_ALWAYS.fullmatch(name))


def looks_like_id(column: FeatureColumn, values: pd.Series, first: bool) -> bool:
    """Say whether a column's values differ in every row, as names and row numbers do."""
    named = _IF_DISTINCT.fullmatch(column.name)
    count = values.count()
    if column.type == "category":
        # A category that never recurs cannot inform any other row.
        return bool(count >= (2 if named else _ENOUGH) and values.nunique() >= 0.95 * count)
    if column.type != "number" or (values.to_numpy() % 1).any() or not values.is_unique:
        return False
    no_gaps = count >= _ENOUGH and np.ptp(values) < count
    if named or (first and no_gaps and values.min() in (0, 1)):
        return True
    if no_gaps or (count >= _ENOUGH and values.is_monotonic_increasing):  # but so do years
        column.note(f"it counts like an id. If it is one, pass id={column.name!r}.")
    return False


def read_index(grid: Grid, id: str | None, guesses: list[str]) -> pd.Index | None:
    """Index the rows by the id column, or by the first guessed one without repeats."""
    for name in [id] if id else guesses:
        words = list(map(tidy, grid.columns[name]))
        index = pd.Index(list(map(as_labels(set(words) - NOTHING).get, words)), name=name)
        bad = index.duplicated() | index.isna()
        if id and bad.any():
            line = grid.lines[bad.argmax()]
            grid.notes.append(f"Column {id!r}, row {line}: the id is blank or repeated.")
        if id or not bad.any():
            return index
    return None


def read_groups(grid: Grid, name: str) -> pd.Series:
    """Return the group of each row."""
    words = list(map(tidy, grid.columns[name]))
    usual = usual_spellings(Counter(words))
    # A row without a group is tied to no other.
    words = [f"(row {n})" if w in NOTHING else usual[w] for w, n in zip(words, grid.lines)]
    return pd.Series(list(map(as_labels(words).get, words)), name=name)


def recurring_id(grid: Grid, ids: list[str]) -> str | None:
    """Return the id whose rows belong together, or None if no id recurs."""
    groups = pd.DataFrame({name: read_groups(grid, name) for name in ids})
    counts = groups.nunique().sort_values(ascending=False)
    counts = counts[counts.between(_FEWEST_GROUPS, len(groups) - 1)]
    if counts.empty:
        return None
    # Neither a row's id with a few repeats, nor a running number within each group.
    name = str(np.minimum(counts, len(groups) - counts).idxmax())
    for outer in counts.index:  # from visits to the patients that hold them, and so on
        if groups.groupby(name)[outer].nunique().max() == 1:
            name = outer
    grid.notes.append(
        f"Rows with the same {name!r} are a group, and stay on one side of any split. It is no "
        "feature. Pass group= for another column, or group=False."
    )
    return name
