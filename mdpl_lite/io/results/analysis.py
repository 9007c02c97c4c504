"""``Analysis``: the whole job, from a table to a folder of results."""

import warnings
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...common.arguments import warn
from ...common.arrays import Array
from ...learners.auto import AutoMDPL
from ...learners.pipelines import unwrap
from ...metrics import hamming_accuracy
from ...trust.calibration import Calibration
from ..saved.records import RECORD, SETTINGS
from ..saved.sets import SavedSets
from . import cautions, page
from .assessment import Assessment
from .checks import Sheets
from .description import describe_features, describe_sets
from .fitting import Examples, make_learner
from .folder import ResultsFolder
from .inputs import noting, read_data, read_rows
from .model import MODEL, save_model
from .scoring import Scores, score, stacked
from .settings import AnalysisSettings
from .split import split_rows
from .tables import DIGITS, judge_cells, labels_table, predictions_table
from .writing import write_csv, write_json

_FIXED_NAMES = ("labels.csv", "predictions.csv", MODEL, SETTINGS, RECORD)


class Analysis(AnalysisSettings):
    """Read a table, test a model on it, clean its labels, and save the results with a report.

    The table is a file or a DataFrame. The model is ``AutoMDPL``, or else ``learner``, and is
    tested by cross-validation that keeps related rows together. Making an analysis reads its files
    and tries its folder, so that a mistake shows before time is spent. The models are fitted when
    they are first needed. The arguments are the parameters of the chapter "Your own data". The
    page "The results folder" describes them all, and the files.

    Attributes
    ----------
    data : Dataset
        The table, as :func:`~mdpl_lite.read_table` read it.
    features, dimensions : DataFrame
        How each feature was read, and how ambiguous each dimension is.
    obstacles : list of str
        What the sets show cannot be learned.
    notes : list of str
        The warnings given so far.

    Examples
    --------
    >>> import tempfile
    >>> from sklearn.linear_model import LogisticRegression
    >>> dogs = pd.DataFrame({"kg": np.arange(10.5, 50), "breed": ["Husky"] * 20 + ["Akita"] * 20})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     analysis = Analysis(dogs, ["breed"], folder, learner=LogisticRegression())
    ...     report = analysis.save(allow_pickle=True)
    >>> analysis.accuracy["verdict"].tolist(), report.name
    (['better'], 'report.html')
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        self.notes: list[str] = []
        with noting(self.notes):
            self.data = self._new = data = read_data(self)
            if self.new_rows is not None:
                self._new = read_rows(self.new_rows, like=data, **self.new_options)
            self._sheets = Sheets(data)
            truth = np.full((len(data.X), len(self._sheets.names)), None)
            for source in self.checked:
                self._sheets.read(source, truth)
        self._answered = np.flatnonzero(pd.notna(truth))
        if self.checked and not self._answered.size:
            raise ValueError(
                "checked holds no answer. Fill in the sheet's column 'true label', or give a table "
                "with the rows' ids and a label column."
            )
        split = split_rows(data, self._sheets.keys, self.seed, pd.notna(truth).any(axis=1))
        self._examples = Examples(data, truth, split)
        self._template = make_learner(self, data)
        self.features = describe_features(data)
        self.dimensions, self.obstacles = describe_sets(self._examples.sets)

        files = [own for own in (self.path, self.new_rows, *self.checked) if isinstance(own, Path)]
        self._folder = ResultsFolder(self.output_dir, files, _FIXED_NAMES)
        self._unused = list(cautions.about_sheets(self.output_dir, self._sheets, truth))
        for sentence in self._unused:
            warn(f"{sentence} To use them, add that file to checked.")

    @cached_property
    def model(self) -> Any:
        """The model to keep: fitted to every row and every checked label."""
        with noting(self.notes):
            model = self._examples.fit(self._template, self._examples.split.order)
        model.reading_ = self.data.reading
        return model

    @property
    def accuracy(self) -> pd.DataFrame:
        """Each dimension's accuracy on held-out rows, and verdicts against the two baselines."""
        scores = self._test.scores
        # A MATLAB file may have true labels.
        return scores if self.data.Y is None else scores.assign(true=self.compare(self.data.Y))

    @property
    def overall(self) -> dict[str, Any]:
        """The figures of ``accuracy`` for all dimensions together."""
        return self._test.overall

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables of ``metrics.csv``, ``confusion.csv`` and the like, by those names."""
        accuracy = self.accuracy.rename_axis("dimension")
        return {"accuracy": accuracy} | stacked(self._scores)

    @cached_property
    def cautions(self) -> list[str]:
        """What a reader of the results must know: the obstacles, and doubts about the figures."""
        on_top = np.isin(self._answered, self._drawn[: len(self._answered)])
        return [
            *self.obstacles,
            *cautions.about_model(self.model, self._test),
            *cautions.about_split(self._examples),
            *cautions.about_checks(on_top, self._test),
            *self._unused,
        ]

    @cached_property
    def cleaned(self) -> pd.DataFrame:
        """The table of ``labels.csv``."""
        return labels_table(self._judged)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The table of ``predictions.csv``: for ``new_rows``, or else for the table's own rows."""
        with noting(self.notes):
            return predictions_table(self.model, self._new, self._prediction_sets)

    @property
    def sheet(self) -> pd.DataFrame:
        """The table of ``to-check.csv``: the cells to check, with any answers. It needs no fit."""
        cells = pd.unique(np.append(self._drawn, self._answered))
        return self._sheets.write(cells, self._examples.truth)

    def compare(self, truth: pd.DataFrame) -> pd.Series:
        """Each dimension's accuracy on the held-out rows, given true labels for all the rows."""
        held = truth.iloc[self._examples.split.tested]
        predicted = self._test.predicted["model"]
        return pd.Series(
            {name: hamming_accuracy(held[name], predicted[name]) for name in predicted}
        )

    def figure(self, truth: pd.DataFrame | None = None) -> str:
        """The report's figure of ``accuracy``, as HTML. With ``truth``, it marks ``compare``."""
        scores = self.accuracy
        return page.figure(scores if truth is None else scores.assign(true=self.compare(truth)))

    def save(self, *, allow_pickle: bool = False) -> Path:
        """Write the results folder, and return the path of its report.

        A ``learner`` of your own can only be pickled, so it is left out unless ``allow_pickle``.
        """
        # Whatever takes time is done before the folder is locked.
        folder, cleaned, predictions = self._folder, self.cleaned, self.predictions
        tables = {name: table.round(DIGITS) for name, table in self.tables.items()}
        if self.checked:  # typed by hand, so they are the one input that is worth a copy
            tables["checks-used"] = self.sheet.dropna(subset="true label")
        if to_check := len(self.sheet) - len(self._answered):
            tables["to-check"] = self.sheet
        has_model = allow_pickle or isinstance(self.model, AutoMDPL)

        with folder.saving(self._findings()) as draft:
            write_csv(cleaned, draft / "labels.csv")
            write_csv(predictions, draft / "predictions.csv")
            for name, table in tables.items():
                write_csv(table, draft / folder.free_name(f"{name}.csv"))
            write_json(self.parameters(), draft / SETTINGS)
            if has_model:
                self.model.calibration_ = self._prediction_sets
                save_model(self.model, draft / MODEL, allow_pickle=allow_pickle)
            else:
                warn("Your learner was left out of the folder. save(allow_pickle=True) pickles it.")
            html = page.report(
                analysis=self,
                test=self._test,
                references=self._scores,
                judged=self._judged,
                learner=unwrap(self.model)[1],
                sheet=folder.free_name("to-check.csv"),
                to_check=to_check,
                has_model=has_model,
                no_evidence=cautions.NO_EVIDENCE,
            )
            report = folder.free_name("report.html")
            (draft / report).write_text(html, encoding="utf-8", errors="replace")
        return folder.path / report

    @cached_property
    def _test(self) -> Assessment:
        # The largest fit comes first, so that a table past the learner's limit costs no time.
        _ = self.model
        # What fitting has to say, it has just said, and the report words its own doubts.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return Assessment(self._examples, self._template, self)

    @cached_property
    def _prediction_sets(self) -> SavedSets:
        test = self._test
        S = self._examples.narrowed.iloc[test.split.tested]
        scores = Calibration.from_probabilities(
            test.probabilities, test.sets.classes, S, groups=test.units
        )
        return SavedSets(scores, self.coverage, self.set_options)

    @cached_property
    def _judged(self) -> dict[Any, pd.DataFrame]:
        return judge_cells(self._examples, self.model, self._test.probabilities)

    @cached_property
    def _scores(self) -> Scores:
        with warnings.catch_warnings(action="ignore"):  # a measure that is undefined is NaN
            return score(self._test, self.data.ordinal or self.ordinal or ())

    @cached_property
    def _drawn(self) -> Array:
        """The cells that the sheet asks for: at least as many as have been answered."""
        sizes = np.column_stack([mask.sum(axis=1) for mask in self._examples.sets.masks])
        in_doubt = (sizes > 1) | (not self.sets_hold_truth)
        cells = self._sheets.draw(in_doubt & (self._examples.split.folds[:, None] >= 0), self.seed)
        return cells[: max(self.n_checks, len(self._answered))]

    def _findings(self) -> dict[str, Any]:
        return {
            "notes": self.notes,
            "warnings": self.cautions,
            "features": self.data.types,
            "classes": self.data.classes,
            "held-out rows": len(self._test.sets),
            "accuracy": self.accuracy.to_dict("index"),
            "overall accuracy": self.overall,
            "recall": self._test.recall.to_dict("records"),
        }
