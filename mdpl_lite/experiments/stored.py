"""Long experiments whose rows are kept beside a notebook, and spot-checked when it runs."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..common.arguments import check_choice
from .evaluation import params_text
from .fingerprint import fingerprint
from .jobs import Job, run_jobs
from .plan import Cell, as_jobs, checked_rows, plan
from .protocol import Setting
from .rows import Row, identity, to_frame
from .store import Store, journal_path

_RENAMED = {name: f"{name} (own)" for name in ("data", "format", "key", "versions")}
"""The file's columns for a measurement's values whose names it uses for itself."""


def stored_experiment(
    path: str | os.PathLike[str],
    methods: Mapping[str, Any],
    settings: Iterable[Setting | str],
    *,
    rerun: str = "sample",
    sample: int | Sequence[tuple[str, str, str]] = 3,
    tolerance: float = 0.01,
    n_jobs: int | None = -1,
    **protocol: Any,
) -> pd.DataFrame:
    """Return the rows of ``run_experiment`` from a file, checking or recomputing them.

    Parameters
    ----------
    path : path
        The CSV file.
    methods, settings, n_jobs, **protocol
        As in ``run_experiment``; the last are ``n_splits``, ``test_size``, ``cv`` and
        ``random_state``.
    rerun : {"sample", "missing", "all"}
        ``"sample"`` refits a few rows at their stored parameters, says which, and fails if they
        disagree. ``"missing"`` computes the rows that the file lacks, and ``"all"`` every row;
        both resume if interrupted, and change the file only when they finish. The file's other
        rows are always kept.
    sample : int, or list of (dataset, setting name, method)
        The rows to refit, from the first split: so many evenly spaced ones, or these. With 0,
        no data is loaded.
    tolerance : float
        The largest acceptable difference in accuracy.
    """
    cells = plan(methods, settings, **protocol)
    file = Store(path)
    keys = [cell.key for cell in cells]
    rows = _rows(file, checked_rows(file, cells), keys, partial(as_jobs, cells), rerun, n_jobs)
    if rerun == "sample":
        sampled = [_pinned(cell, rows[cell.key]) for cell in _sampled(cells, sample)]
        refitted = run_jobs(as_jobs(sampled), progress=False)
        checks = []
        for cell in sampled:
            row = refitted[cell.key]
            name = "{method} on {dataset} ({setting}), split {split}".format_map(row)
            score = "partial_accuracy" if pd.isna(row["hamming_accuracy"]) else "hamming_accuracy"
            checks.append(_compare(name, rows[cell.key], row, {score: tolerance}))
        _report(file, len(keys), checks)
    return to_frame([rows[key] for key in keys])


def stored_measurements(
    path: str | os.PathLike[str],
    measure: Callable[..., Mapping[str, Any]],
    cases: Sequence[Mapping[str, Any]],
    *,
    rerun: str = "sample",
    sample: Sequence[int] = (),
    tolerance: Mapping[str, float] | None = None,
    n_jobs: int | None = 1,
    version: float | str | None = None,
) -> pd.DataFrame:
    """Keep the results of ``measure(**case)`` in a file, as :func:`stored_experiment` does.

    For benchmarks and simulations that are not the paper's protocol. Each call runs on one
    thread. A row is tied to its case, and to ``version``.

    Parameters
    ----------
    path, rerun, n_jobs
        As in :func:`stored_experiment`.
    measure : function
        Returns a dict of numbers and strings.
    cases : list of dicts
        Its arguments, numbers and strings, which become the first columns.
    sample : list of int
        The positions of the cases to run again under ``rerun="sample"``.
    tolerance : dict
        The columns to compare then, each with its largest acceptable difference.
    version : number or string, optional
        As in ``Method``: change it when you change ``measure``. Without it, the rows may not be
        found by another process.
    """
    if sample and not tolerance:
        raise ValueError("A sample needs a tolerance, which names the columns to compare.")
    if version is None:
        code = fingerprint(measure)
    else:
        code = fingerprint([measure, version], versioned=True)
    keys = [fingerprint([code, sorted(case.items())]) for case in cases]
    jobs = [Job(partial(_measure, measure, case), [key]) for case, key in zip(cases, keys)]
    file = Store(path)
    rows = _rows(file, file.rows(), keys, lambda: jobs, rerun, n_jobs)
    if rerun == "sample":
        checks = []
        for i in sample:
            (row,) = jobs[i].run()
            case = ", ".join(f"{_words(argument)}: {value}" for argument, value in cases[i].items())
            name = f"The case ({case})"
            checks.append(_compare(name, rows[keys[i]], row, _renamed(tolerance or {})))
        _report(file, len(keys), checks)
    # The arguments are given back as they came, whatever the file could keep of their types.
    table = to_frame([rows[key] | _renamed(case) for key, case in zip(keys, cases)])
    for name, column in _RENAMED.items():
        if column in table:
            table[name] = table.pop(column)
    return table


def _measure(measure: Callable[..., Mapping[str, Any]], case: Mapping[str, Any]) -> list[Row]:
    return [_renamed({**case, **measure(**case)})]


def _renamed(values: Mapping[str, Any]) -> Row:
    return {_RENAMED.get(name, name): value for name, value in values.items()}


def _rows(
    file: Store,
    stored: list[Row],
    keys: list[str],
    make_jobs: Callable[[], list[Job]],
    rerun: str,
    n_jobs: int | None,
) -> dict[str, Row]:
    """Rows by key: the file's ``stored`` ones, or computed by way of a journal and then stored."""
    check_choice("rerun", rerun, ["sample", "missing", "all"])
    if rerun == "sample":
        rows = {row["key"]: row for row in stored}
        if absent := set(keys) - rows.keys():
            raise ValueError(
                f"{file.path} lacks {len(absent)} of these {len(keys)} rows: the methods or "
                "settings have changed since it was made, or your own code has no version=. "
                'Compute them with rerun="missing".'
            )
        return rows

    file.check_writable()
    # A run over several notebooks keeps their journals until all are done, so that it too resumes.
    folder = os.environ.get("MDPL_JOURNAL")
    journal = Store(journal_path(file.path, Path(folder or file.path.parent)))
    known = journal.rows()
    if rerun == "missing":
        known = stored + known
    rows = run_jobs(make_jobs(), journal, known, n_jobs)
    file.add(*(rows[key] for key in keys))
    if not folder:
        # Not the whole journal, since another run may be keeping its rows there too.
        journal.remove(set(map(identity, rows.values())))
    return rows


def _sampled(cells: list[Cell], sample: int | Sequence[tuple[str, str, str]]) -> list[Cell]:
    """From the first split: the named cells, or so many evenly spaced ones."""
    first = {(c.setting.dataset, c.setting.name, c.name): c for c in cells if c.split == 0}
    if isinstance(sample, int):
        positions = np.unique(np.linspace(0, len(first) - 1, sample).astype(int))
        sample = [list(first)[position] for position in positions]
    for name in sample:
        check_choice("Each sampled row", name, first)
    return [first[name] for name in sample]


def _pinned(cell: Cell, row: Row) -> Cell:
    """The cell with its grid narrowed to the parameters that the stored row chose."""
    chosen = [params for params in cell.method.points if params_text(params) == row["params"]]
    if len(chosen) != 1:  # The text does not tell its points apart, so it is tuned again.
        return cell
    grid = {name: [value] for name, value in chosen[0].items()}
    return replace(cell, method=replace(cell.method, grid=grid))


def _compare(name: str, stored: Row, refitted: Row, tolerance: Mapping[str, float]) -> str:
    """Say in words that two rows agree, or raise if they do not."""
    findings = []
    for column, allowed in tolerance.items():
        if not abs(stored[column] - refitted[column]) <= allowed:
            raise AssertionError(
                f"{name}: the stored {column} is {stored[column]}, but it is now "
                f'{refitted[column]}, more than {allowed} away. Recompute with rerun="all".'
            )
        margin = f", allowed difference {allowed:g}" if allowed else ""
        now, before = _rounded(refitted[column]), _rounded(stored[column])
        findings.append(f"{_words(column)} {now} (stored {before}{margin})")
    return f"{name} gives {' and '.join(findings)}."


def _report(file: Store, n_rows: int, checks: list[str]) -> None:
    """Tell the reader that the results are stored ones, and which of them were checked."""
    if checks:
        print(
            f"Read {n_rows} results from {file.path.name}, "
            f"and computed {len(checks)} of them again as a check:",
            *checks,
            sep="\n- ",
        )


def _words(name: str) -> str:
    return name.replace("_", " ").replace("hamming", "Hamming")


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
