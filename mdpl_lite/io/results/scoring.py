"""The usual measures of a classifier, on the cells that have a single label to compare with.

A *reference* is an n x k matrix whose row shares a weight of 1 among the cell's labels, or is
zero if the cell has none. All that follows comes from the k x k confusion matrix
C[a, b] = Σ_i reference[i, a] [prediction i is b].
"""

from collections.abc import Container
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sklearn import metrics

from ...common.arrays import Array
from .assessment import Assessment

FEWEST_CELLS = 20
"""With fewer, a reference is left out: a share would be uncertain by over 20 points."""
_CELLS_IN_BIN = 30  # a dot of the calibration plot is then right to about 9 points, one sd
_MOST_BINS = 10
_RATER = "one rater"

Scores: TypeAlias = dict[tuple[Any, str], dict[str, pd.DataFrame]]
"""By dimension and reference: the tables metrics, classes, confusion and calibration."""


def score(test: Assessment, ordinal: Container[str]) -> Scores:
    """Compare the predictions with each reference that has enough cells."""
    scores: Scores = {}
    for j, name in enumerate(test.sets.names):
        for kind, reference in _references(test, j).items():
            if np.count_nonzero(reference.any(axis=1)) >= FEWEST_CELLS:
                scores[name, kind] = _tables(test, j, kind, reference, name in ordinal)
    return scores


def stacked(scores: Scores) -> dict[str, pd.DataFrame]:
    """One long table of each kind, for all dimensions and references."""
    tables = {}
    for table in next(iter(scores.values()), ()):
        parts = {key: own[table].reset_index() for key, own in scores.items()}
        whole = pd.concat(parts, names=["dimension", "reference"])
        tables[table] = whole.droplevel(-1).reset_index("reference")
    return tables


def _references(test: Assessment, j: int) -> dict[str, Array]:
    sets, shares = test.sets, test.sets.shares[j]
    rated = sets.counts(j).round().sum(axis=1, keepdims=True) >= 2
    top = (sets.weights[j] == 1) & ~sets.unknown[:, [j]]
    single = top & (top.sum(axis=1, keepdims=True) == 1)
    return {
        "checked labels": test.truth[:, [j]] == test.labels[j],
        _RATER: shares * rated,
        "the majority vote": single & rated,
        "exact labels": single & ~rated & (shares == 1),
    }


def _entries(matrix: Array) -> tuple[Array, Array, Array]:
    """The rows, columns and values of the positive entries."""
    rows, columns = np.nonzero(matrix > 0)
    return rows, columns, matrix[rows, columns].astype(float)


def _rater_pairs(votes: Array) -> Any:
    """C for two different votes on one cell.

    Of a cell's v (v − 1) ordered pairs of votes, v_a (v_b − [a = b]) are for a and then b.
    """
    votes = votes[votes.sum(axis=1) >= 2]
    total = votes.sum(axis=1, keepdims=True)
    scaled = votes / (total * (total - 1))
    return scaled.T @ votes - np.diag(scaled.sum(axis=0))


def _tables(
    test: Assessment, j: int, kind: str, reference: Array, ordered: bool
) -> dict[str, pd.DataFrame]:
    labels, codes = test.labels[j], test.codes(j)
    rows, truth, weights = _entries(reference)
    # Each C is a list of entries: true classes, predicted classes and weights.
    entries = {who: (truth, own[rows], weights) for who, own in codes.items()}
    if kind == _RATER:
        entries["another rater"] = _entries(_rater_pairs(test.sets.counts(j).round()))
    k = test.sets.n_classes[j]
    summary = pd.DataFrame({who: _measures(*own, k, ordered) for who, own in entries.items()}).T

    said, present = codes["model"][rows], np.unique(truth)
    by_class = metrics.precision_recall_fscore_support(
        truth, said, labels=present, sample_weight=weights, zero_division=np.nan
    )
    columns = dict(zip(["precision", "recall", "F1", "cells"], by_class))
    confusion = pd.DataFrame({"label": labels[truth], "predicted": labels[said], "cells": weights})

    cells = np.unique(rows)
    answered = cells, codes["model"][cells]
    return {
        "metrics": summary.assign(cells=len(cells)).rename_axis("predictor"),
        "classes": pd.DataFrame(columns, pd.Index(labels[present], name="class")),
        "confusion": confusion.groupby(["label", "predicted"]).sum(),
        "calibration": _calibration(test.probabilities[j][answered], reference[answered]),
    }


def _measures(truth: Array, said: Array, weights: Array, k: int, ordered: bool) -> dict[str, Any]:
    options = {"sample_weight": weights}
    measures = {
        "agreement": metrics.accuracy_score(truth, said, **options),
        "macro F1": metrics.f1_score(truth, said, average="macro", **options),
    }
    if ordered:
        options = {"sample_weight": weights * (truth < k)}  # "(other)" is not on the scale
        measures["mean absolute error"] = metrics.mean_absolute_error(truth, said, **options)
        measures["weighted kappa"] = metrics.cohen_kappa_score(
            truth, said, labels=np.arange(k), weights="quadratic", **options
        )
    return measures


def _calibration(stated: Array, right: Array) -> pd.DataFrame:
    """The mean probability of the predictions, and the share that are right, in equal bins."""
    n_bins = np.clip(len(stated) // _CELLS_IN_BIN, 1, _MOST_BINS)
    bins = stated.argsort(kind="stable").argsort() * n_bins // len(stated)
    grouped = pd.DataFrame({"stated": stated, "observed": right}).groupby(bins + 1)
    return grouped.mean().assign(cells=grouped.size()).rename_axis("bin")
