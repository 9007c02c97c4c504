"""Each class's recall, as far as candidate sets and a few true labels can tell."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .evidence import TRUSTED, Evidence
from .intervals import interval, stratified_mean


def estimate_recall(
    S: Any,
    predicted: Any,
    classes: Any = None,
    *,
    checked: Any = None,
    groups: Any = None,
    sets_hold_truth: bool = False,
) -> pd.DataFrame:
    """For each class, the share of its true members among these rows that are predicted as it.

    The arguments are those of :func:`estimate_accuracy`. Nothing is assumed about distractors.

    Returns
    -------
    DataFrame
        A row for each ``dimension`` and ``class``. ``lower`` and ``upper`` are the least and the
        most that the recall can be if the sets hold the truth; they are NaN if no cell admits the
        class. ``n_checked`` counts the checked cells of that true class. ``estimate`` and its
        cautious 95% interval, ``low`` to ``high``, come from the checks, and are NaN without
        ``checked``. ``estimate`` is also NaN if no check found the class. A hundred checks
        spread over many classes give wide intervals.

    Examples
    --------
    >>> S, predicted = ["a", "a", {"a", "b"}, {"a", "b"}, "b"], ["a", "b", "a", "b", "b"]
    >>> estimate_recall(S, predicted)[["class", "lower", "upper"]].round(2)
      class  lower  upper
    0     a   0.33   0.67
    1     b   0.50   1.00
    """
    evidence = Evidence.read(S, predicted, classes, checked, groups)
    rows = []
    for j, name in enumerate(evidence.table.names):
        part = evidence.dimension(j)
        unchecked = replace(part, truth=np.full_like(part.truth, -1))
        for a, label in enumerate(part.table.classes[0]):
            _, *bounds = _recall(unchecked, a, sets_hold_truth=True)
            from_checks = (np.nan,) * 3 if checked is None else _recall(part, a, sets_hold_truth)
            rows.append((name, label, *bounds, *from_checks, np.sum(part.truth == a)))
    columns = ["dimension", "class", "lower", "upper", "estimate", "low", "high", "n_checked"]
    table = pd.DataFrame(rows, columns=columns, dtype=object)
    # The labels stay as objects, so that 1 in one dimension does not become 1.0 or True.
    return table.astype(dict.fromkeys(columns[2:-1], float) | {"n_checked": int})


def _recall(part: Evidence, a: int, sets_hold_truth: bool) -> tuple[float, float, float]:
    """Class a's recall and its limits, from the shares of cells that it found and missed."""
    possible = part.table.masks[0][:, [a]]
    trusted = sets_hold_truth & (part.exact | ~possible)
    is_member = np.select([part.checked, trusted], [part.truth == a, possible], np.nan)
    # Random checks within a kind of cell are random within any part of it.
    strata = np.where(trusted, TRUSTED, 3 * part.kinds + possible * (1 + part.exact))
    shares, limits = [], []
    for cells in (part.predicted == a, part.predicted != a):
        values, own = np.where(cells, is_member, 0), np.where(cells, strata, TRUSTED)
        shares.append(stratified_mean(values, own, possible / part.sizes))
        limits.append(interval(values, own, part.groups, new_rows=False))
    estimate = np.nan
    if (part.truth == a).any() or (trusted.all() and sum(shares)):
        estimate = shares[0] / sum(shares)
    return estimate, *_extremes(*limits)


def _extremes(found: tuple[float, float], missed: tuple[float, float]) -> tuple[float, float]:
    """The range of found / (found + missed), given the range of each."""
    if not found[1] and not missed[1]:
        return np.nan, np.nan
    lowest = found[0] / (found[0] + missed[1]) if missed[1] else 1.0
    highest = found[1] / (found[1] + missed[0]) if found[1] else 0.0
    return lowest, highest
