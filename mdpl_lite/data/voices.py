"""Syllables whose speaker's age and sex fifteen listeners guessed, with the speaker's own."""

import pandas as pd

from ..candidates.votes import tally
from .dataset import Dataset
from .download import Source, fetch, import_extra

VOICES = Source(
    "exp_data_all.rda",
    "santiagobarreda/bmmb",
    "711eb1216344232c27f396800a4d00727bba9939",
    "data/exp_data_all.rda",
    "7ab2b01669356c7ef2b7ea90ad304f7cad075f8523831860a617c929a879ba85",
)
_CLASSES = {"age": {"a": "adult", "c": "child"}, "sex": {"f": "female", "m": "male"}}
_COLUMNS = {"age": "A", "sex": "G"}
"""The file's column of guesses for each dimension. With "_v" added, it is that of the truth."""


def voices() -> Dataset:
    """278 syllables: each of 139 speakers, as recorded and altered to sound larger.

    A cell of ``S`` holds the listeners' votes, and who gave each. The features are the pitch
    ``f0``, the vocal tract's length ``vtl``, the duration ``dur`` and the ``resonance``. ``groups``
    identifies the speaker.
    """
    trials = import_extra("rdata", "voices").read_rda(fetch(VOICES))["exp_data_all"]
    trials = trials.rename(columns=str)  # They are NumPy's strings.
    by_syllable = trials.groupby(["S", "R"], observed=True)
    syllables = by_syllable.first().reset_index()
    X = syllables[["f0", "vtl", "dur"]].astype(float)
    X["resonance"] = syllables["R"].map({"a": "actual", "b": "big"})
    Y, S = pd.DataFrame(), pd.DataFrame()
    for name, column in _COLUMNS.items():
        labels = _CLASSES[name]
        Y[name] = [labels[letter] for letter in syllables[f"{column}_v"]]
        trials["guess"] = [{labels[letter]} for letter in trials[column]]
        S[name] = [tally(zip(heard["L"], heard["guess"])) for _, heard in by_syllable]
    classes = {name: list(labels.values()) for name, labels in _CLASSES.items()}
    return Dataset(X, Y, S, classes, syllables["S"].astype(int).rename("speaker"))
