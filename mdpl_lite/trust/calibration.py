"""Split conformal prediction in two steps: score some held-out cells, then make sets."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from ..candidates import parse, parse_labels
from ..candidates.checks import read_checked, with_truth
from ..candidates.masks import as_sets
from ..common.arguments import check_number, warn
from ..common.arrays import Array
from ..learners.held_out import group_codes
from .evidence import joined
from .warning import TrustWarning

_NEVER_LISTED = -1.0
"""The score of a label that the model does not have. It is below every probability."""

_ROUNDING = 1e-6
"""Equal rows must tie, but in single precision their scores can differ by this share in batches."""


@dataclass(frozen=True)
class Calibration:
    """The scores of n held-out rows' candidates: all that prediction sets need of those rows.

    It holds no features, and gives sets at any coverage. :func:`~mdpl_lite.predict_sets` does both
    steps at once, and explains the options.
    """

    classes: list[list[Any]]
    """The k labels that the model has, for each dimension."""
    scores: list[Array]
    """n x (k + 1) for each dimension: each candidate's score, and infinity for any other class.

    The last column stands for all the labels that the model does not have.
    """
    unknown: Array
    """n x d: the cells that nobody filled in."""
    groups: Array
    """A number for each row's group, from 0."""

    @classmethod
    def from_probabilities(
        cls,
        probabilities: list[Array],
        classes: list[Any],
        S: Any,
        *,
        checked: Any = None,
        groups: Any = None,
    ) -> Self:
        """Score held-out probabilities: an n x k array for each column of ``S``, over ``classes``.

        If they come from cross-validation, the sets of a model that is then fitted on all the
        rows have about the coverage that is asked for, but no guarantee.
        """
        table = parse(S)
        own = [np.asarray(labels, dtype=object) for labels in classes]
        table = table.over(joined(own, table.classes))
        truth = read_checked(checked, table)
        scores = []
        for p, mask, codes in zip(probabilities, table.masks, truth.T, strict=True):
            k = p.shape[1]
            possible = with_truth(mask, codes)
            of_classes = np.where(possible[:, :k], _scores(p), np.inf)
            of_others = np.where(possible[:, k:].any(axis=1), _NEVER_LISTED, np.inf)
            scores.append(np.column_stack([of_classes, of_others]))
        unknown, numbers = table.unknown & (truth < 0), group_codes(groups, len(table))
        return cls([labels.tolist() for labels in own], scores, unknown, numbers)

    def sets(
        self,
        probabilities: list[Array],
        predicted: Any,
        coverage: float = 0.9,
        *,
        whole_row: bool = False,
        by_class: bool = False,
        drop_unknown: bool = False,
    ) -> Any:
        """Prediction sets for new rows, in the form of ``predicted``, whose labels they all hold.

        ``probabilities`` and ``predicted`` are a model's ``predict_proba`` and ``predict``, with
        the dimensions and classes in the order of ``classes``.
        """
        check_number("coverage", coverage, 0, 1)
        if coverage in (0, 1):
            raise ValueError(f"coverage must be between 0 and 1, such as 0.9, not {coverage!r}.")
        if whole_row and by_class:
            raise ValueError("whole_row and by_class are different promises. Choose one.")
        table = parse_labels(predicted, "predictions")
        threshold = partial(self._threshold, coverage=coverage, drop_unknown=drop_unknown)
        if whole_row:
            worst = np.hstack(self.scores).min(axis=1)
            least: Any = threshold(worst, True, self.unknown.max(axis=1), "the whole row")
        columns = []
        for j, (p, scores, unknown) in enumerate(zip(probabilities, self.scores, self.unknown.T)):
            place = f"dimension {table.names[j]!r}"
            if by_class:
                exact = np.isfinite(scores).sum(axis=1) == 1
                least = [
                    threshold(own, exact, unknown, f"class {label!r} of {place}")
                    for own, label in zip(scores.T, self.classes[j])
                ]
            elif not whole_row:
                least = threshold(scores.min(axis=1), True, unknown, place)
            listed = as_sets(_scores(p) >= least, self.classes[j])
            # Adding a label to a set can only raise its coverage.
            columns.append(listed | as_sets(table.masks[j], table.classes[j]))
        return table.layout.build(columns, table.index)

    def _threshold(
        self,
        scores: Array,
        certain: Array | bool,
        unknown: Array,
        place: str,
        coverage: float,
        drop_unknown: bool,
    ) -> float:
        """The r-th lowest of n finite scores, r = floor((n + 1)(1 − coverage)).

        With groups, n counts those, and each group's rows share a weight of 1. A row that is not
        ``certain`` may be of another class than the one in question. So it counts where it lowers
        the threshold, but not in n.
        """
        kept = np.isfinite(scores) & ~(unknown & drop_unknown)
        sizes = np.bincount(self.groups, kept & certain)
        n = np.count_nonzero(sizes)
        weights = kept / np.maximum(sizes[self.groups], 1)
        # The weight that may lie below the threshold. The new row's group takes 1 of it, and the
        # small term keeps 10 x (1 − 0.9) from falling short of 1.
        allowed = (n + 1) * (1 - coverage) - 1 + 1e-9
        if allowed < 0:
            needed = math.ceil(coverage / (1 - coverage) - 1e-9)
            units = "groups" if sizes.max() > 1 else "rows"
            warn(
                f"For {place}, a coverage of {coverage:g} needs at least {needed} calibration "
                f"{units}, and there are {n}. So no set rules anything out there.",
                TrustWarning,
            )
            return -np.inf
        order = np.argsort(scores)
        threshold = scores[order][np.argmax(np.cumsum(weights[order]) > allowed)]
        if threshold < 0:
            warn(
                f"For {place}, {np.sum(scores[kept] < 0)} of {kept.sum()} calibration rows admit a "
                "label that the model does not have. Every set is full, and may still cover less "
                f"than {coverage:g}.",
                TrustWarning,
            )
        elif weights @ unknown > allowed:
            warn(
                f"For {place}, {unknown.sum()} of {kept.sum()} calibration rows have an unknown "
                "cell. It counts as a full set, so the prediction sets are large. If the known "
                "cells are a plain random sample, pass drop_unknown=True.",
                TrustWarning,
            )
        return float(threshold * (1 - _ROUNDING))


def _scores(p: Array) -> Array:
    """The probabilities, but 1 for the likeliest class, which is therefore always listed."""
    return np.where(p == p.max(axis=1, keepdims=True), 1.0, np.asarray(p, dtype=float))
