"""What a reader of the results must know, in sentences for someone who writes no Python."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...common.arrays import Array
from ...learners.pipelines import unwrap
from ...learners.row_identity import row_codes
from .assessment import Assessment
from .checks import Sheets
from .description import some
from .fitting import Examples
from .settings import FEWEST_CHECKS

NO_EVIDENCE = "no evidence that the model beats the constant."
_MOST_DISPLACED = 0.1
"""The share of answers that may be lower on the sheet, as a few are when rows are added."""


def about_model(model: Any, test: Assessment) -> Iterator[str]:
    """What the model has not learned, or may have learned wrongly."""
    for (name, verdict), classes in zip(test.scores["verdict"].items(), test.sets.classes):
        said = set(test.predicted["model"][name])
        if verdict != "better":
            yield f"{name}: {NO_EVIDENCE}"
        elif missed := [f"“{label}”" for label in classes if label not in said]:
            yield f"{name}: in the test, the model never answered {some(missed)}."
    learner = unwrap(model)[1]
    if sources := getattr(learner, "sets_from_", None):
        yield (
            f"The candidates in a cell follow from {some(sources)}. A model can then agree with "
            "every set and still be wrong, and only checked labels can tell."
        )
    if not learner.estimates_truth:
        yield "This model gives scores. Its confidences rank the answers, but are no probabilities."


def about_split(examples: Examples) -> Iterator[str]:
    """Where repeated rows could make the test too easy."""
    split, X = examples.split, examples.data.X
    if split.separates_copies:
        yield (
            "The features take so few different values that repeated rows could not be held out "
            "together. The accuracy holds only for new rows with these same values, and no "
            "verdict is given."
        )
    elif (pd.Series(split.folds).groupby(row_codes(X)).nunique() > 1).any():
        yield (
            "Some rows were tested on a model that had seen other rows with the same features. "
            "That is fair if those are common values. If they describe one item, the accuracy is "
            "too high, and the item's column should be named as the group."
        )


def about_checks(on_top: Array, test: Assessment) -> Iterator[str]:
    """Doubts about the checks. ``on_top`` marks the answers on the sheet's first lines."""
    if len(on_top) and not test.measured:
        yield f"It takes at least {FEWEST_CHECKS} checks to measure accuracy."
    elif np.sum(~on_top) > _MOST_DISPLACED * len(on_top):
        yield (
            "The checked cells are not the first ones of this run's sheet: many lines were "
            "skipped, or the cells were your own choice, or were drawn for other rows or settings. "
            "The checked accuracy holds only if they are as good as a random sample."
        )
    if test.settings.sets_hold_truth and test.measured and test.measured.n_sets_missed:
        yield (
            f"The sets were vouched for, but {test.measured.n_sets_missed:,} checked labels are "
            "outside their sets, so the interval cannot be trusted. Run again without vouching "
            "for them, and fill in the new sheet."
        )


def about_sheets(folder: Path, sheets: Sheets, truth: Array) -> Iterator[str]:
    """A sentence for each sheet in the folder that has answers which ``truth`` lacks."""
    for path in sorted(folder.glob("to-check*")):
        fuller = truth.copy()
        try:
            with warnings.catch_warnings(action="ignore"):
                sheets.read(path, fuller)
        except ValueError as error:
            yield f"The answers in the sheet {path.name} were not used. {error}"
        if extra := np.sum(fuller != truth):
            yield f"The sheet {path.name} holds {extra:,} answers that were not used."
