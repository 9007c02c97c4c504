"""Save a model, open it again, and predict later files with it."""

import copy
import itertools
import os
from contextlib import suppress
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ...common.arguments import warn
from ...common.files import atomic_path
from ...data.preprocessing.vectors import Embeddings
from ...learners.auto import AutoMDPL
from ..migrations.folders import PICKLE, load_released
from ..migrations.learner import ReleasedModel
from ..saved.files import INDEX, read_model, write_model
from ..saved.records import RECORD, checksum, versions
from ..tables.reader import read_table
from .folder import locate, numbered
from .inputs import noting
from .settings import as_dict, as_path
from .tables import predictions_table
from .writing import write_csv, write_json

Location: TypeAlias = str | os.PathLike[str]

MODEL = "model"
"""The model's folder within a results folder."""


def save_model(model: Any, folder: Location, *, allow_pickle: bool = False) -> Path:
    """Save a fitted model as JSON and plain arrays, which :func:`load_model` opens.

    The folder can be handed over. It holds no code, no training row, no worker's name, and no
    category or word that fewer than five rows contain. The page "The results folder" says what a
    model can still reveal. A model that was saved in the same folder is replaced, in one step.

    Parameters
    ----------
    model : fitted ``AutoMDPL``, or a model from ``load_model``
        To let ``read_table(like=)`` and ``predict_file`` use a model that you fitted yourself,
        first set ``model.reading_ = data.reading``, where ``data`` is the training table.
    folder : str or path
        Created if it does not exist.
    allow_pickle : bool
        Save any other model as a pickle. So too an ``AutoMDPL`` with a member of your own. None of
        the promises above then holds, and the file may not open under other libraries' versions.

    Returns
    -------
    Path
        The folder.

    Examples
    --------
    >>> import tempfile
    >>> model = AutoMDPL().fit([[kg] for kg in range(40)], ["Husky"] * 20 + ["Akita"] * 20)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     load_model(save_model(model, folder)).predict([[3], [37]]).tolist()
    ['Husky', 'Akita']
    """
    if isinstance(model, ReleasedModel):
        warn(
            "This model was fitted by an earlier version, so it holds training rows, and every "
            "word and category of theirs. Fit it again before you hand it over."
        )
    elif isinstance(model, AutoMDPL):
        check_is_fitted(model, "classes_")
        model = _with_plain_arguments(model)
    write_model(model, as_path(folder), allow_pickle)
    return as_path(folder)


def _with_plain_arguments(model: AutoMDPL) -> AutoMDPL:
    """A copy that names a pretrained network without its path, and has no random generator."""
    model = copy.copy(model)
    if model.embed:
        parts = model._preprocessor.state_
        model.embed = {part.name: part.model for part in parts if isinstance(part, Embeddings)}
    if not isinstance(model.random_state, Integral):
        model.random_state = None
    return model


def load_model(folder: Location, *, allow_pickle: bool = False) -> Any:
    """Open a saved model, without running any code that its files hold.

    Parameters
    ----------
    folder : str or path
        A folder of :func:`save_model`, a results folder of any version, or a file in which
        ``pickle`` or ``joblib`` saved an ``AutoMDPL`` of version 1.0 or 2.0.
    allow_pickle : bool
        Also open any other model, which is a pickle. **Loading one can run any code,** so allow
        it only if you trust whoever made the folder.

    Returns
    -------
    fitted estimator
        If it came from a results folder, its ``reading_`` says how the training file was read.

    Examples
    --------
    >>> model = load_model("results")  # doctest: +SKIP
    >>> model.predict(read_table("may.xlsx", like=model).X)  # doctest: +SKIP
    """
    path = _model_file(as_path(folder))
    if path.name == INDEX:
        return read_model(path.parent, allow_pickle)
    return load_released(path, allow_pickle)


def _model_file(path: Path) -> Path:
    for file in (path, locate(path, MODEL) / INDEX, path / INDEX, locate(path, PICKLE)):
        if file.is_file():
            return file
    raise FileNotFoundError(
        f"There is no saved model in {path}: it has no {MODEL}/{INDEX}, {INDEX} or {PICKLE}."
    )


def predict_file(
    folder: Location,
    new_rows: Location,
    output_dir: Location | None = None,
    *,
    new_options: Any = None,
    coverage: float | None = None,
    set_options: Any = None,
    allow_pickle: bool = False,
) -> tuple[pd.DataFrame, Path]:
    """Predict a file with a saved model, without fitting, and save the predictions.

    They go to ``predictions.csv`` or, if that name is taken, to ``predictions-NAME.csv``, after
    the file's name. A JSON file of the same name records their origin. Nothing is replaced.

    Parameters
    ----------
    folder : str or path
        A results folder, or its ``model`` folder alone.
    new_rows : str or path
        A table with the training file's features.
    output_dir : str or path, optional
        By default the results folder. With a model's folder, which should stay fit to hand
        over, it is that of ``new_rows``.
    new_options : dict, optional
        More arguments for :func:`~mdpl_lite.read_table`.
    coverage, set_options : optional
        The coverage of prediction sets, and more arguments for :func:`~mdpl_lite.predict_sets`.
        By default, those of the run that made the model.
    allow_pickle : bool
        As in :func:`~mdpl_lite.load_model`.

    Returns
    -------
    predictions : DataFrame
    path : Path
    """
    if not new_rows:
        raise ValueError("A saved model needs a file to predict. Give it as new_rows.")
    home, source, notes = as_path(folder), as_path(new_rows), list[str]()
    options = as_dict("set_options", set_options)
    with noting(notes):
        model = load_model(home, allow_pickle=allow_pickle)
        new = read_table(source, like=model, **as_dict("new_options", new_options))
        if calibration := getattr(model, "calibration_", None):
            if coverage is None:
                coverage = calibration.coverage
            options = options or calibration.options
            calibration = replace(calibration, coverage=coverage, options=options)
        elif coverage is not None:
            raise ValueError(
                f"The model in {home} has no calibration, which prediction sets need. Leave "
                "coverage out, or fit the model again with Analysis."
            )
        predictions = predictions_table(model, new, calibration)
    inputs = {path: checksum(path) for path in (source, _model_file(home))}
    record = {"format": 1, "versions": versions(), "inputs": inputs, "coverage": coverage}
    if home.is_file():
        home = home.parent
    if not locate(home, RECORD).exists():
        home = source.parent
    path = _claim(as_path(output_dir or home), source.stem)
    try:
        with atomic_path(path) as table, atomic_path(path.with_suffix(".json")) as origin:
            write_csv(predictions, table)
            write_json(record | {"set_options": options, "notes": notes}, origin)
    except BaseException:
        path.unlink()
        raise
    return predictions, path


def _claim(folder: Path, stem: str) -> Path:
    """Create the first free file, empty, so that two runs at once cannot choose the same."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in itertools.chain(["predictions.csv"], numbered(f"predictions-{stem}.csv")):
        path = folder / name
        if not path.with_suffix(".json").exists():
            with suppress(FileExistsError):
                path.touch(exist_ok=False)
                break
    return path
