"""The paper's protocol, for any estimators."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from .jobs import run_jobs
from .paper import PAPER_SETTINGS
from .plan import as_jobs, checked_rows, plan
from .protocol import Setting
from .rows import to_frame
from .store import Store


def run_experiment(
    methods: Mapping[str, Any],
    settings: Iterable[Setting | str] | Setting | str = PAPER_SETTINGS,
    *,
    n_splits: int = 5,
    test_size: float = 0.2,
    cv: int = 3,
    random_state: int = 0,
    store: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Run the paper's protocol (section 5.1) for any named estimators.

    In each setting and random split, every method gets the same rows and the same candidates.
    Preprocessing is fitted on training rows alone, and parameters are chosen by cross-validated
    partial Hamming loss, which needs no true label. Groups are never divided.

    Parameters
    ----------
    methods : dict of name to estimator or :class:`~mdpl_lite.experiments.Method`
        A bare ``BinaryRelevance`` or ``ClassPowerset`` whose ``alpha`` is the default has it chosen
        from ``ALPHAS``, its ``default_grid``. Any other bare estimator is used as it is.
    settings : list of :class:`~mdpl_lite.experiments.Setting`
        By default the 20 of Table 2. A data set's name stands for its four settings there.
        ``BENCHMARK`` and ``DEVELOPMENT`` are the benchmark's.
    n_splits, test_size, cv : int, float, int
        The number of random splits, the share held out, and the folds for choosing parameters.
    random_state : int
        Seeds the splits and the candidates.
    store : path, optional
        A CSV file that receives each row as it finishes. A later call reuses those made with
        the same method, parameters, data and protocol, and keeps the others untouched. A method
        with code of your own needs ``Method``'s ``version`` to be found again after a restart.
        Several runs may share a file at the same time.
    n_jobs : int, optional
        Workers, as in joblib, whose ``parallel_config`` also selects a back end such as Dask.
        Results do not depend on either.
    progress : bool, optional
        Show a progress bar; by default, at a terminal or in a notebook.

    Returns
    -------
    DataFrame
        A row for each ``dataset``, ``setting``, ``split`` and ``method``. It has the test
        rows' ``hamming_accuracy``, ``balanced_accuracy``, ``global_accuracy`` and
        ``partial_accuracy`` (one minus the partial Hamming loss). ``stated_probability`` is the
        mean probability of the scored predictions, for a learner that ``estimates_truth``. The
        rest are the chosen ``params`` and their ``cv_score``; ``n_train``, ``n_test``, a
        fingerprint of the ``test_rows``, and ``seed``; ``cpu_seconds``; the kinds of ``warnings``
        raised; and library ``versions``.

    Examples
    --------
    >>> from mdpl_lite import CandidateKNN, MostFrequent
    >>> methods = {"kNN": CandidateKNN(), "Constant": MostFrequent()}
    >>> rows = run_experiment(methods, [Setting("penguins", (2, 2, 1))], n_splits=2)
    >>> rows.groupby("method")["hamming_accuracy"].mean().idxmax()
    'kNN'
    """
    cells = plan(methods, settings, n_splits, test_size, cv, random_state)
    file, known = None, []
    if store is not None:
        file = Store(store)
        known = checked_rows(file, cells)
    rows = run_jobs(as_jobs(cells), file, known, n_jobs, progress)
    return to_frame([rows[cell.key] for cell in cells])
