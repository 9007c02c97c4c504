"""Accuracy from candidate sets, alone or with a few true labels."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ..common.arguments import warn
from ..common.arrays import Array
from .evidence import EXACT, OUTSIDE, TRUSTED, Evidence
from .intervals import interval, stratified_mean
from .uniform import uniform_estimate, uniformity_test
from .warning import TrustWarning

_UNIFORMITY_LEVEL = 0.001
"""How often uniform distractors draw a warning, at most. A search may score hundreds of fits."""

_UNCHECKED_SHARE = 0.2
"""Warn if strata without a check hold more of the cells: they then make most of the interval."""


def _detail(default: Any) -> Any:
    """A field that is left out of the printed form and of comparisons."""
    return field(default=default, repr=False, compare=False)


@dataclass(frozen=True)
class AccuracyEstimate:
    """What :func:`estimate_accuracy` returns."""

    lower: float
    """The share of predictions that equal an exact label, which are right if the sets are."""
    upper: float
    """The share of predictions that are candidates. No others are right, if the sets are."""
    estimate: float
    """The Hamming accuracy, or NaN if nothing says where between the bounds it lies."""
    interval: tuple[float, float]
    """An approximate 95% confidence interval for it, on new rows from the same source."""
    interval_on_these_rows: tuple[float, float] | None = _detail(None)
    """With checks, the narrower interval for the rows that were given."""
    n_checked: int = _detail(0)
    """The number of checked cells."""
    n_sets_missed: int = _detail(0)
    """The number of checked labels that are outside their candidate sets."""
    uniform_p_value: float | None = _detail(None)
    """With ``assume_uniform``, the p-value of that assumption; None if no set can test it."""
    warnings: tuple[str, ...] = _detail(())
    """Why the estimate is worth less than it seems, in sentences; empty if nothing was found."""
    by_dimension: "dict[Any, AccuracyEstimate] | None" = _detail(None)
    """The same for each dimension alone, by column name or position."""


def estimate_accuracy(
    S: Any,
    predicted: Any,
    classes: Any = None,
    *,
    checked: Any = None,
    groups: Any = None,
    sets_hold_truth: bool = False,
    assume_uniform: bool = False,
) -> AccuracyEstimate:
    """Bound the Hamming accuracy by the candidate sets, or estimate it from a few true labels.

    **From the sets alone**, the accuracy lies between ``lower`` and ``upper``, whatever the
    distractors are. ``interval`` widens those bounds to hold for new rows. ``estimate`` is NaN
    unless they meet, as for exact labels.

    **With** ``checked``, not even the sets need be right. A prediction is outside its set, inside a
    larger set, or equal to an exact label, and the checks of each kind estimate the accuracy of
    that kind. They must be drawn at random: by :func:`plan_checks`, or as random cells, rows or
    groups. Checks of the cells that looked doubtful give a biased estimate. A planned cell that
    nobody could answer is taken to be like the others of its kind. The interval has no proof for
    several kinds together, but has covered at least 95% wherever that was computed exactly.

    Parameters
    ----------
    S : DataFrame, array or nested list of shape (n, d)
        Candidate sets, for rows that the model was not fitted on. Votes are ignored.
    predicted : DataFrame, array or nested list of shape (n, d)
        One label in each cell.
    classes : list of lists, or dict of lists by column name, optional
        The labels of each dimension, which give k. By default, those that appear in ``S``:
        declare them if a class may be absent.
    checked : DataFrame, array or nested list of shape (n, d), optional
        True labels, and None or NaN where nobody checked.
    groups : array of shape (n,), optional
        Rows that share a value may be right or wrong together, like the words of one sentence.
        Other rows are taken to be independent, so leaving this out can make the interval much too
        narrow.
    sets_hold_truth : bool
        Vouch that every set holds its true label. Only predictions inside a larger set are then
        in doubt, and the interval is narrower. Without ``checked`` this is always assumed.
    assume_uniform : bool
        Without ``checked``, estimate the accuracy as if the distractors were uniform. That suits
        simulated sets; on real ones it has been up to 25 points too high. A set of c out of k
        classes then catches a wrong prediction with probability (k - c) / (k - 1), so each caught
        mistake stands for (k - 1) / (k - c) mistakes. A full set or an unknown cell can catch
        nothing, and is assumed to be like the other cells of its dimension. A dimension with no
        other cells is left out of ``estimate``, and ``interval`` allows it any accuracy.

    Returns
    -------
    AccuracyEstimate
        ``lower``, ``upper``, ``estimate``, ``interval`` (for new rows), ``by_dimension`` and more.

    Warns
    -----
    TrustWarning
        If the sets contradict ``assume_uniform``, a check contradicts ``sets_hold_truth``, or
        many cells are of a kind that has no check. No warning is no proof of an assumption.

    Examples
    --------
    >>> S = [{"a", "b"}, {"a", "c"}, {"a"}, {"b", "c"}, {"a", "b"}]
    >>> result = estimate_accuracy(S, ["a"] * 5)
    >>> result.lower, result.estimate, result.upper
    (0.2, nan, 0.8)
    >>> estimate_accuracy(S, ["a"] * 5, assume_uniform=True).estimate
    0.6
    >>> checked = ["b", "c", None, None, None]
    >>> estimate_accuracy(S, ["a"] * 5, checked=checked, sets_hold_truth=True).estimate
    0.2
    """
    evidence = Evidence.read(S, predicted, classes, checked, groups)
    summarise: Any = _from_sets
    if checked is not None:
        check_enough(evidence.checked.sum(), evidence, sets_hold_truth)
        summarise = partial(_from_checks, by_kind=_by_kind(evidence), trusting=sets_hold_truth)
    elif assume_uniform:
        summarise = _if_uniform
    names = evidence.table.names
    parts = {name: summarise(evidence.dimension(j)) for j, name in enumerate(names)}
    result: AccuracyEstimate = replace(summarise(evidence), by_dimension=parts)
    for message in result.warnings:
        warn(message, TrustWarning)
    return result


def check_enough(n_checks: int, evidence: Evidence, sets_hold_truth: bool) -> None:
    """Refuse fewer checks than there are kinds of cell in doubt."""
    needed = len(np.unique(evidence.kinds[evidence.strata(sets_hold_truth) != TRUSTED]))
    if n_checks < needed:
        raise ValueError(
            f"Too few checks: even the widest interval needs {needed}, one for each kind of cell "
            f"in doubt, not {n_checks}. About 100 give a useful interval."
        )


def _bounds(evidence: Evidence) -> tuple[float, float]:
    return float(np.mean(evidence.kinds == EXACT)), float(np.mean(evidence.kinds != OUTSIDE))


def _from_sets(evidence: Evidence) -> AccuracyEstimate:
    lower, upper = _bounds(evidence)
    low, _ = interval(1.0 * (evidence.kinds == EXACT), TRUSTED, evidence.groups)
    _, high = interval(1.0 * (evidence.kinds != OUTSIDE), TRUSTED, evidence.groups)
    return AccuracyEstimate(lower, upper, lower if lower == upper else np.nan, (low, high))


def _if_uniform(evidence: Evidence) -> AccuracyEstimate:
    bounds = _bounds(evidence)
    estimate, low, high = uniform_estimate(evidence)
    estimate = float(np.clip(estimate, *bounds))
    result = AccuracyEstimate(*bounds, estimate, (min(low, estimate), max(high, estimate)))
    dimensions = map(evidence.dimension, range(len(evidence.n_classes)))
    tests = list(filter(None, map(uniformity_test, dimensions)))
    if not tests:
        return result
    least, finding = min(tests)
    p_value = min(least * len(tests), 1.0)
    if p_value < _UNIFORMITY_LEVEL:
        advice = "The estimate may be far off. Check the cells of plan_checks, and pass checked=."
        result = replace(result, warnings=(f"{finding}. {advice}",))
    return replace(result, uniform_p_value=p_value)


def _by_kind(evidence: Evidence) -> Array:
    """The accuracy of each kind's checks in all dimensions: a guess for a stratum that has none."""
    guesses = np.array([0, 0.5, 1])
    right = evidence.truth == evidence.predicted
    for kind in np.unique(evidence.kinds[evidence.checked]):
        guesses[kind] = right[evidence.checked & (evidence.kinds == kind)].mean()
    return guesses


def _from_checks(evidence: Evidence, by_kind: Array, trusting: bool) -> AccuracyEstimate:
    checked, kinds, strata = evidence.checked, evidence.kinds, evidence.strata(trusting)
    outcomes = [evidence.truth == evidence.predicted, kinds == EXACT]
    right = np.select([checked, strata == TRUSTED], outcomes, np.nan)
    estimate = stratified_mean(right, strata, by_kind[kinds])
    unchecked = ~np.isin(strata, [TRUSTED, *strata[checked]])
    if unchecked.any() and not checked.any():
        estimate = np.nan

    names, messages = evidence.table.names, []
    missed = checked & ~evidence.table.admits(evidence.truth)
    if trusting and missed.any():
        row, j = np.argwhere(missed)[0]
        messages.append(
            f"sets_hold_truth is contradicted: {missed.sum()} of {checked.sum()} checked labels "
            f"are outside their sets, the first in row {row}, dimension {names[j]!r}. The interval "
            "still takes the unchecked sets on trust. Plan and estimate without sets_hold_truth to "
            "allow for wrong ones."
        )
    if unchecked.mean() > _UNCHECKED_SHARE:
        messages.append(
            f"No check stands for {unchecked.mean():.0%} of the cells, above all in dimension "
            f"{names[unchecked.sum(axis=0).argmax()]!r}. The estimate guesses their accuracy, and "
            "the interval allows any. plan_checks spreads checks over all kinds of cell."
        )
    return AccuracyEstimate(
        *_bounds(evidence),
        estimate,
        interval(right, strata, evidence.groups),
        interval_on_these_rows=interval(right, strata, evidence.groups, new_rows=False),
        n_checked=int(checked.sum()),
        n_sets_missed=int(missed.sum()),
        warnings=tuple(messages),
    )
