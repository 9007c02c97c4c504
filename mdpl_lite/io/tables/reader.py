"""``read_table``: from a file or a DataFrame to a ``Dataset``."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from ...candidates.shapes import column_names, foreign_columns
from ...candidates.votes import tally
from ...common.arguments import warn
from ...data.values.spelling import listing, tidy
from .answers import find_items, find_raters
from .boxes import join_boxes
from .columns import read_features, read_features_like
from .exports import adapt_export
from .files import read_grid
from .frames import spread_vectors
from .grid import Grid
from .identifiers import named_like_id, read_groups, read_index, recurring_id
from .labels import read_labels
from .options import check_options, declare_labels, settle_roles, strings
from .reading import DimensionReading, Reading, recall
from .table import Table
from .words import LabelColumn


def read_table(
    path: str | os.PathLike[str] | pd.DataFrame,
    labels: Sequence[str] | str = (),
    *,
    id: str | None = None,
    group: str | Literal[False] | None = None,
    types: Mapping[str, str] | None = None,
    like: Any = None,
    classes: Mapping[str, Sequence[Any]] | None = None,
    ordinal: Sequence[str] | str = (),
    aliases: Mapping[str, Mapping[str, Sequence[Any]]] | None = None,
    separator: str | Mapping[str, str] | None = None,
    unknown: Sequence[str] | str = (),
    item: str | Literal[False] | None = None,
    worker: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    skip: int | Sequence[int] = (),
    header: bool | Sequence[str] = True,
) -> Table:
    """Read features and candidate sets from CSV, a workbook, JSON, ARFF, Parquet or a DataFrame.

    In a label column, ``Husky|Malamute`` is two candidates, and a blank or ``?`` is unknown.
    Sets may also be written ``a/b``, ``a, b``, ``a; b``, ``a or b``, ``{a, b}`` or
    ``['a', 'b']``, and votes ``{'a': 2, 'b': 1}``. Spellings that differ only in capitals, spaces
    or Unicode form are one label. Labels are numbers if all of a column's are, and else strings.

    The encoding, delimiter, header row, sheet and column types are worked out from the file. A
    guess that you should check is a warning. Where the file could mean two things, the error
    names the row and the option that settles it. The book's page "Reading files" says more.

    Parameters
    ----------
    path : str, path or DataFrame
        A DataFrame may be of pandas, polars or Arrow. Its rows are counted from 1.
    labels : list of str
        The label columns, which become the columns of ``S`` in this order and spelling. A
        question with a column for each check box, or for each class's votes, is named once. A
        MEKA file names its own.
    id : str, optional
        The column that names the rows, which becomes the index. Without it, columns that look
        like ids are set aside with a warning, and the first without repeats is the index.
    group : str, optional
        A column whose rows belong together, such as a patient. It becomes ``groups``. By default
        it is an id that recurs, if there is one. ``group=False`` leaves the rows ungrouped.
    types : dict, optional
        For any column, ``"number"``, ``"category"``, ``"text"``, ``"date"``, ``"time"`` (read
        as hours) or ``"ignore"``. A cell that does not fit a type given here is missing.
    like : Dataset or model, optional
        What this function returned for the training file, its ``reading``, or a model from
        ``load_model``. ``X`` then has the same columns, types and spellings. Label columns are
        read only if ``labels`` names them.
    classes : dict, optional
        All the labels of any label column. No other is accepted, and none is split or merged.
    ordinal : list of str, optional
        Label columns whose classes are ordered, as in ``classes`` or else by their Arabic or
        Roman numerals. There ``2-4``, ``3+``, ``<3`` and ``II-III`` are sets. A feature can be
        named too, with its order in ``classes``. An ordered Categorical needs neither.
    aliases : dict, optional
        What coarse words stand for, as in ``{"age": {"not adult": ["puppy", "senior"]}}``.
    separator : str or dict, optional
        The one mark between candidates, for all label columns or for each.
    unknown : list of str, optional
        More words for an unknown label, such as ``["NA"]``, which is otherwise a class.
    item, worker : str, optional
        In a file with a row for each answer, the columns that say what was labelled and by whom.
        An item's answers become votes, and its numbers are averaged. ``item=False`` keeps every
        row an example.
    decimal : {".", ","}, optional
        The decimal mark, which decides what ``1,234`` and ``1.234`` mean.
    dayfirst : bool, optional
        Whether ``01/02/2024`` is in February.
    delimiter : str, optional
        The mark between the cells of a text file, if it is not found.
    encoding : str, optional
        Needed only for other encodings than UTF-8, UTF-16, UTF-32 and Windows-1252.
    sheet : str, optional
        The name of a workbook's sheet, needed only if several have the label columns.
    skip : int or list of int, optional
        How many rows to leave out at the top, or the numbers of any rows, counted from 1.
    header : bool or list of str, optional
        For a file without a header, the columns' names, or False for ``"column 1"`` and so on.

    Returns
    -------
    Dataset
        With ``X``, ``S``, ``classes`` and ``groups``, and also ``types`` (each feature's type),
        ``ordinal``, ``rows`` (each example's row in the file), ``notes`` (the warnings) and
        ``reading`` (how the file was read, as a dict for JSON).

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "dogs.csv")
    ...     _ = path.write_text("kg;breed\\n21,5;Husky\\n30,0;Husky|Malamute\\n38,5;?\\n")
    ...     data = read_table(path, labels=["breed"])
    >>> data.X["kg"].tolist(), data.classes
    ([21.5, 30.0, 38.5], {'breed': ['Husky', 'Malamute']})
    >>> data.S["breed"].tolist() == [{"Husky"}, {"Husky", "Malamute"}, None]
    True
    """
    source, title = _open(path)
    types, classes, aliases = types or {}, classes or {}, aliases or {}
    check_options(types, classes, aliases, decimal)
    # Every step records what it decides in ``reading``. ``before`` is the training file's record.
    before = Reading() if like is None else recall(like)
    names = strings(labels)
    reading = Reading(
        labels=dict.fromkeys(names, DimensionReading()),
        id=id,
        group=group or None,
        item=item,
        worker=worker,
        unknown=strings(unknown) or before.unknown,
        decimal=decimal,
        dayfirst=dayfirst,
        delimiter=delimiter or "",
        encoding=encoding,
        sheet=None if sheet is None else str(sheet),
        header=None if header is True else strings(header or ()),
        skip=list(range(1, skip + 1)) if isinstance(skip, int) else list(map(int, skip)),
    )
    try:
        # 1. Read the file as named columns of text.
        grid = read_grid(source, [*reading.labels, *before.features], reading, before)
        if (skip or header is not True) and not (reading.delimiter or reading.sheet):
            raise ValueError("skip= and header= apply only to delimited text and workbooks.")
        if not before and not (names := names or grid.labels):
            raise ValueError("Name the label columns in labels=, or pass like= for new rows.")
        # What the caller does not say about a label column is as in the training file.
        reading.labels = {name: before.labels.get(name, DimensionReading()) for name in names}
        closed = declare_labels(grid, reading, classes, strings(ordinal), aliases, separator)

        # 2. Undo the layouts of survey and labelling tools, so that each label is one column.
        for name, dimension in reading.labels.items():
            join_boxes(grid, name, dimension.classes)
        label_columns = list(map(grid.require, reading.labels))
        grid = adapt_export(grid, label_columns)

        # 3. Make X, with its index and groups.
        settle_roles(grid, label_columns, reading, before)
        X, ids = _read_X(grid, label_columns, types, reading, before, getattr(like, "X", None))
        table = _name_rows(X, grid, ids, reading, find_group=group is None and not before)

        # 4. Make S.
        if names:
            _add_labels(table, grid, closed, reading)
    except ValueError as error:
        raise ValueError(f"Cannot read {title}. {error}") from error.__cause__
    table.reading = reading.to_dict()
    table.X.attrs["types"] = table.types  # which make_preprocessor follows
    for note in table.notes:
        warn(f"{title}: {note}")
    return table


def _open(path: Any) -> tuple[Path | pd.DataFrame, str]:
    """Return the table's source, and its name for messages."""
    if column_names(path) is None:
        return Path(path).expanduser(), Path(path).name
    frame = path if isinstance(path, pd.DataFrame) else pd.DataFrame(foreign_columns(path))
    return frame, "the DataFrame"


def _read_X(
    grid: Grid, labels: list[str], types: Any, reading: Reading, before: Reading, training: Any
) -> tuple[pd.DataFrame, list[str]]:
    """Return the features, with a row for each item, and the columns that look like ids."""
    taken = {*labels, reading.group}  # the columns that are no features
    chosen = dict.fromkeys(grid.orders, "category")  # the types that are not to be guessed
    chosen |= {grid.require(name): kind for name, kind in types.items()}
    spread_vectors(grid, kept={*taken, *chosen, *before.features})
    free = [name for name in grid.columns if name not in taken and name not in chosen]
    # A later file is searched for items only if the training file had workers.
    if reading.item is not False and (not before or before.worker or reading.item):
        taken.update(find_items(grid, free, reading))
    if before:
        return read_features_like(grid, chosen, reading, before, training), []
    if not reading.item:
        taken.update(find_raters(grid, free))
    return read_features(grid, {*taken, reading.id}, chosen, reading)


def _name_rows(
    X: pd.DataFrame, grid: Grid, ids: list[str], reading: Reading, find_group: bool
) -> Table:
    """Give the features their index and their groups, from the first row of each item."""
    grid = grid.examples(*filter(None, [*ids, reading.id, reading.group]))
    if find_group:
        named = [*filter(named_like_id, ids), *filter(None, [reading.id])]
        reading.group = recurring_id(grid, named)
    if unused := [name for name in ids if name != reading.group]:
        grid.notes.append(
            f"Not used as a feature, because it looks like an id: {listing(unused)}. Pass id= or "
            f"group= to say what it is, or types={ {unused[0]: 'category'} } (or 'number' or "
            "'text') to use it."
        )
    index = read_index(grid, reading.id, ids)
    if index is not None:
        X.index, reading.id = index, index.name
    elif grid.index is not None:
        X.index = grid.index[[line - 1 for line in grid.lines]]
    groups = read_groups(grid, reading.group).set_axis(X.index) if reading.group else None
    return Table(X, groups=groups, rows=grid.lines, notes=grid.notes)


def _add_labels(table: Table, grid: Grid, closed: list[str], reading: Reading) -> None:
    """Read a label from every row, and count those of one item as votes."""
    decimal_comma = reading.decimal == "," or (not reading.decimal and reading.delimiter == ";")
    workers = list(map(tidy, grid.columns.get(reading.worker or "", [""] * len(grid.lines))))
    S, table.classes, orders = {}, {}, {}
    for name, dimension in reading.labels.items():
        cells = read_labels(LabelColumn(grid, name, reading, name in closed), decimal_comma)
        if grid.items:
            cells = [tally((workers[i] or None, cells[i]) for i in rows) for rows in grid.items]
        S[name], table.classes[name] = cells, dimension.classes
        if dimension.ordered:
            orders[name] = dimension.classes
    table.S = pd.DataFrame(S, table.X.index, dtype=object)
    if orders:
        table.S.attrs["ordered"] = orders  # which the learners follow
