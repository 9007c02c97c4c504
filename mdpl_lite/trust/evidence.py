"""Candidate sets, predictions and checked labels, lined up cell by cell."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import chdtrc, rel_entr

from ..candidates import Candidates, parse, parse_labels
from ..candidates.checks import check_index, read_checked
from ..common.arrays import Array
from ..learners.held_out import group_codes

OUTSIDE, AMBIGUOUS, EXACT = range(3)
"""The three kinds of cell: the prediction is outside the set, in a larger set, or all of it."""

TRUSTED = -1
"""The stratum of the cells that need no check, because their sets are taken at their word."""

_UNEVEN_LEVEL = 0.001
"""About how often random checks are taken for uneven ones. That only widens the interval."""


@dataclass(frozen=True)
class Evidence:
    """All that is known about whether each of n x d predictions is right."""

    table: Candidates
    """The sets. Each dimension's classes are followed by any other label that was predicted."""
    n_classes: Array
    """The number of each dimension's own classes: the declared ones, or those in the sets."""
    predicted: Array
    """n x d positions in ``table.classes``."""
    truth: Array
    """The same for the true labels, with -1 where nobody checked."""
    groups: Array
    """A number for each row, from 0."""

    @classmethod
    def read(cls, S: Any, predicted: Any, classes: Any, checked: Any, groups: Any) -> Self:
        """Check the user's tables against each other."""
        given = parse(S, classes)
        guesses = given.lined_up(parse_labels(predicted, "predictions"), "predictions")
        # The default index, 0, 1, 2, ..., often means only that a table was made from an array.
        is_default = pd.RangeIndex(len(guesses)).equals(guesses.index)
        check_index("predicted", guesses.index, given, strict=not is_default)
        table = given.over(joined(given.classes, guesses.classes))
        codes = table.codes(guesses)
        truth = read_checked(checked, table)
        return cls(table, np.array(given.n_classes), codes, truth, group_codes(groups, len(table)))

    def dimension(self, j: int) -> Self:
        """The same evidence about one dimension alone."""
        columns = self.n_classes[[j]], self.predicted[:, [j]], self.truth[:, [j]]
        return type(self)(self.table.select([j]), *columns, self.groups)

    @property
    def checked(self) -> Array:
        """n x d: whether the true label is known."""
        return self.truth >= 0

    @cached_property
    def sizes(self) -> Array:
        """n x d: the number of candidates."""
        return np.column_stack([mask.sum(axis=1) for mask in self.table.masks])

    @property
    def exact(self) -> Array:
        """n x d: whether the cell names one label. An unknown cell never does."""
        return np.where(self.table.unknown, False, self.sizes == 1)

    @cached_property
    def kinds(self) -> Array:
        """n x d: ``OUTSIDE``, ``AMBIGUOUS`` or ``EXACT``."""
        outside = ~self.table.admits(self.predicted)
        return np.select([outside, self.exact], [OUTSIDE, EXACT], AMBIGUOUS)

    def strata(self, sets_hold_truth: bool) -> Array:
        """n x d: the sets of cells within which the checks count as a random sample.

        They are the three kinds. If the checks favour some dimensions more than chance explains
        (a G-test), as when only one column was checked, no dimension stands in for another.
        """
        strata, d = self.kinds, len(self.n_classes)
        cells = np.bincount(strata.ravel(), minlength=3)
        rates = np.bincount(strata[self.checked], minlength=3) / cells.clip(1)
        statistic = 2 * rel_entr(self.checked.sum(axis=0), rates[strata].sum(axis=0)).sum()
        if d > 1 and chdtrc(d - 1, statistic) < _UNEVEN_LEVEL:
            strata = strata + 3 * np.arange(d)
        return np.where(sets_hold_truth & (self.kinds != AMBIGUOUS), TRUSTED, strata)


def joined(first: list[Any], second: list[Any]) -> list[Array]:
    """For each dimension, the labels of ``first``, and then those that only ``second`` has."""
    labels = []
    for ours, theirs in zip(first, second, strict=True):
        union = dict.fromkeys(ours.tolist() + theirs.tolist())
        labels.append(np.fromiter(union, dtype=object))
    return labels
