"""Judge held-out predictions by their candidate sets, and by any checked labels."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ...common.arrays import Array
from ...trust.accuracy import estimate_accuracy
from ...trust.recall import estimate_recall
from .fitting import BASELINE_ROWS, Examples, make_baselines
from .settings import FEWEST_CHECKS, AnalysisSettings

_LEVEL = 0.05
_WIDENING = 2**0.5
"""In cross-validation each of two rows helps to predict the other, so their errors are correlated.

That can double the variance of their mean, and the intervals from the sets allow for it.
"""
_FROM_SETS = ("at least", "at most", "estimate", "from", "to")
_FROM_CHECKS = ("checks", "checked", "checked from", "checked to")


class Assessment:
    """Cross-validate a model and two baselines, and judge what they say of the n tested rows.

    Each fold's model is made as the kept one is, from the other folds' sets and checks.
    """

    def __init__(self, examples: Examples, template: Any, settings: AnalysisSettings) -> None:
        self.settings = settings
        self.split = examples.split
        rows = self.split.tested
        self.sets = examples.sets.take(rows)
        self.truth = examples.truth[rows]
        self.units = self.split.units[rows]

        predicted, self.probabilities = examples.cross_predict(template)
        self.predicted = {"model": predicted}
        """A table of labels from each predictor."""
        for who, baseline in make_baselines(settings, examples).items():
            self.predicted[who] = examples.cross_predict(baseline, BASELINE_ROWS)[0]

        self.labels = [
            pd.unique(np.append(classes.astype(object), checked[pd.notna(checked)]))
            for classes, checked in zip(self.sets.classes, self.truth.T)
        ]
        """Each dimension's classes, and then "(other)" if some checked label is none of them."""

        sets = self.sets
        options: Any = {"sets_hold_truth": settings.sets_hold_truth}
        unchecked: Any = estimate_accuracy(sets, predicted, groups=self.units, **options)
        self.measured: Any = None
        """The result of ``estimate_accuracy`` with the checks, unless they are too few."""
        if pd.notna(self.truth).sum() >= FEWEST_CHECKS:
            sets = sets.over(self.labels)
            options["checked"] = self.truth
            self.measured = estimate_accuracy(sets, predicted, groups=self.units, **options)
        # The sheet draws single cells, and recall is of these rows only, so groups do not matter.
        self.recall = estimate_recall(sets, predicted, **options)
        self.overall = _figures(unchecked, self.measured)

        scores = {}
        for j, name in enumerate(sets.names):
            measured = self.measured and self.measured.by_dimension[name]
            scores[name] = self._compare(j) | _figures(unchecked.by_dimension[name], measured)
        self.scores = pd.DataFrame.from_dict(scores, orient="index")
        """Each dimension's accuracy, and the model's agreement beside the baselines'."""
        if self.split.separates_copies:
            self.scores[["verdict", "against forest"]] = "unclear"

    def codes(self, j: int) -> dict[str, Array]:
        """Each predictor's answers in dimension j, as positions among its classes."""
        return {who: self.sets.positions(j, own.iloc[:, j]) for who, own in self.predicted.items()}

    def _compare(self, j: int) -> dict[str, Any]:
        """Each predictor's agreement with the cells of dimension j, and the verdicts."""
        sets, codes = self.sets, self.codes(j)
        # n x k: an answer's share of the cell's votes, or else whether it is a candidate.
        agreement = np.where(sets.voted[:, [j]], sets.shares[j], sets.weights[j])
        hits = pd.DataFrame({who: agreement[np.arange(len(sets)), codes[who]] for who in codes})
        filled = hits[~sets.unknown[:, j]]
        means = filled.mean().rename({"model": "agreement"})
        # Half of a 95% interval for the agreement, in which a unit's errors add up before squaring.
        errors = (filled["model"] - means["agreement"]) / len(filled)
        by_unit = errors.groupby(self.units[filled.index]).sum()
        means["margin"] = 1.96 * _WIDENING * np.linalg.norm(by_unit)

        # A frequent distractor is inside more sets than the commonest class is, and predicting it
        # is no skill. So the model must beat the fixed answer that does best on these very rows.
        weights = np.ones(len(sets))
        if self.settings.class_weight:
            # Each class's rows weigh 1 together. With exact labels, that is balanced accuracy.
            weights = (sets.shares[j] / sets.shares[j].sum(axis=0).clip(1)).sum(axis=1)
        hits["best"] = agreement[:, (weights @ agreement).argmax()]
        by_unit = hits.mul(weights, axis=0).groupby(self.units).mean()
        ours, forest = by_unit["model"], by_unit["forest"]
        return {
            "verdict": _verdict(ours - by_unit["best"], by_unit["constant"] - ours),
            "against forest": _verdict(ours - forest, forest - ours),
            **means,
        }


def _verdict(gains: pd.Series, losses: pd.Series) -> str:
    """By a two-sided t-test, with one observation for each independent unit."""
    critical = stats.t.ppf(1 - _LEVEL / 2, len(gains) - 1)
    if gains.mean() > critical * gains.sem():
        return "better"
    return "worse" if losses.mean() > critical * losses.sem() else "unclear"


def _figures(unchecked: Any, measured: Any) -> dict[str, Any]:
    """The columns of ``accuracy.csv`` that come from the sets, and from any checks."""
    bounds = np.array([unchecked.lower, unchecked.upper])
    interval = bounds + _WIDENING * (unchecked.interval - bounds)
    values = [*bounds, unchecked.estimate, *interval.clip(0, 1)]
    if measured:
        values += [measured.n_checked, measured.estimate, *measured.interval]
    return dict(zip([*_FROM_SETS, *_FROM_CHECKS], values))
