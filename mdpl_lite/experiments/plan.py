"""Every row of the protocol, its key, and the jobs that compute them."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from ..common.arguments import check_number
from ..data import Dataset
from .evaluation import evaluate
from .fingerprint import fingerprint
from .jobs import Job
from .paper import PAPER_SETTINGS
from .protocol import BUDGET, Method, Setting, Split, as_methods
from .rows import Row, refusal
from .store import Store


@dataclass(frozen=True)
class Cell:
    """One row to be computed. Its key covers everything that it depends on but the data."""

    setting: Setting
    split: int
    name: str
    method: Method
    protocol: tuple[float, int, int]
    """``test_size``, ``cv`` and ``random_state``."""
    key: str

    @property
    def place(self) -> Row:
        """The columns that say which row it is."""
        return {
            "dataset": self.setting.dataset,
            "setting": self.setting.name,
            "split": self.split,
            "method": self.name,
        }

    @property
    def source(self) -> tuple[str, int]:
        """Equal for cells that load the same data."""
        return self.setting.dataset, id(self.setting.data)


def plan(
    methods: Mapping[str, Any],
    settings: Iterable[Setting | str] | Setting | str,
    n_splits: int = 5,
    test_size: float = 0.2,
    cv: int = 3,
    random_state: int = 0,
) -> list[Cell]:
    """Every row of an experiment, by setting, split and method. No data is loaded."""
    check_number("n_splits", n_splits, 1, whole=True)
    check_number("test_size", test_size, 0.001, 0.999)
    check_number("cv", cv, 2, whole=True)
    check_number("random_state", random_state, 0, whole=True)
    protocol = (test_size, cv, random_state)
    methods = as_methods(methods)
    cells = []
    for setting in _as_settings(settings):
        # A half is also in the default name, but the user may give another.
        sizes = setting.sizes if setting.half is None else [setting.sizes, setting.half]
        of_setting = []
        for name, given in methods.items():
            method = given.on(setting.half)
            if setting.half == "reported" and len(method.points) > BUDGET:
                raise ValueError(
                    f"The benchmark lets every method try {BUDGET} settings of its parameters, "
                    f"but {name!r} has {len(method.points)}. Choose {BUDGET} on DEVELOPMENT, "
                    "and pass Method(estimator, grid)."
                )
            mark = _mark(name, method, protocol)
            for split in range(n_splits):
                key = fingerprint(
                    [setting.dataset, setting.name, sizes, setting.n_train, split, mark]
                )
                of_setting.append(Cell(setting, split, name, method, protocol, key))
        cells += sorted(of_setting, key=lambda cell: cell.split)
    return cells


def checked_rows(store: Store, cells: Sequence[Cell]) -> list[Row]:
    """Its rows, unless one has a cell's key under other names, as an edited copy would."""
    rows = store.rows()
    places = {cell.key: cell.place for cell in cells}
    for number, row in enumerate(rows, start=1):
        for column, name in places.get(row["key"], {}).items():
            if str(row.get(column)) != str(name):
                found = f"{row.get(column)!r} as its {column}, where {name!r} was written"
                raise refusal(store.path, f"row {number} has {found}")
    return rows


def as_jobs(cells: Sequence[Cell]) -> list[Job]:
    """Load the data, and make a job of each group of cells that share their fitted models."""
    settings = {cell.source: cell.setting for cell in cells}
    data = {source: setting.load() for source, setting in settings.items()}
    marks = {source: fingerprint(dataset) for source, dataset in data.items()}
    groups = defaultdict(list)
    for cell in cells:
        groups[_fits_of(cell)].append(cell)

    def length(group: list[Cell]) -> int:
        """Roughly, its rows times its grid points."""
        cell = group[0]
        n_rows: int = cell.setting.n_train or np.shape(data[cell.source].X)[0]
        return n_rows * len(cell.method.points)

    jobs = []
    # The longest go first, so that the workers finish together on the short ones.
    for group in sorted(groups.values(), key=length, reverse=True):
        source = group[0].source
        compute = partial(_compute, group, data[source], marks[source])
        jobs.append(Job(compute, [cell.key for cell in group], marks[source]))
    return jobs


def _mark(name: str, method: Method, protocol: tuple[float, int, int]) -> str:
    """The part of a key that is the same in every setting and split."""
    if method.version is not None:
        return fingerprint([name, method, protocol], versioned=True)
    fields = dict(vars(method))
    del fields["version"]  # Stored keys were made without it.
    return fingerprint([name, [Method, fields], protocol])


def _fits_of(cell: Cell) -> Hashable:
    """Equal for cells that are predicted from the same fitted models."""
    method, setting = cell.method, cell.setting
    training = cell.name
    if unused := getattr(method.estimator, "prediction_parameters", ()):
        estimator = clone(method.estimator).set_params(**dict.fromkeys(unused))
        training = fingerprint(replace(method, estimator=estimator))
    # A fit to true labels is the same in settings that differ only in their sets.
    sets = None if method.labels == "true" else setting.name
    return cell.source, setting.n_train, setting.half, sets, cell.split, training


def _compute(cells: list[Cell], data: Dataset, mark: str) -> list[Row]:
    splits = []
    try:
        for cell in cells:
            test_size, cv, random_state = cell.protocol
            splits.append(Split.draw(cell.setting, data, cell.split, test_size, random_state))
        measured = evaluate([cell.method for cell in cells], splits, cv)
    except Exception as error:
        error.add_note(f"While running {cell.name!r} on {cell.place}.")
        raise
    return [cell.place | row | {"data": mark} for cell, row in zip(cells, measured)]


def _as_settings(given: Iterable[Setting | str] | Setting | str) -> list[Setting]:
    """A data set's name stands for its settings in Table 2."""
    if isinstance(given, Setting | str):
        given = [given]
    settings = []
    for item in given:
        if isinstance(item, Setting):
            settings.append(item)
        elif of_paper := [setting for setting in PAPER_SETTINGS if setting.dataset == item]:
            settings += of_paper
        else:
            raise ValueError(f"{item!r} is neither a Setting nor a data set of PAPER_SETTINGS.")
    if not settings:
        raise ValueError("There are no settings to run.")
    for name, count in Counter((setting.dataset, setting.name) for setting in settings).items():
        if count > 1:
            raise ValueError(f"Two settings are both {name}. Tell them apart with name=.")
    return settings
