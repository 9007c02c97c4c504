"""Rank the cells by the chance that their sets miss the truth."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

from ..candidates import Candidates
from ..candidates.posterior import with_wrong_sets
from ..common.arguments import Seed, check_number, make_rng
from ..common.arrays import Array
from ..learners.base import Learner
from ..learners.held_out import assign_folds, linked_groups
from ..learners.pipelines import fit_argument, unwrap
from ..learners.self_training import SelfTraining
from .models import ClassifierView, check_probabilistic, read_sets, take_rows, view
from .posterior import judge


def doubtful_cells(
    model: Any,
    X: Any,
    S: Any,
    *,
    noise: float | None = None,
    groups: Any = None,
    cv: int | Literal["prefit"] = 5,
    random_state: Seed = 0,
) -> pd.DataFrame:
    """Judge every cell by fits that did not see it, and list the most doubtful first.

    ``AutoMDPL`` and ``SelfTraining`` keep held-out probabilities from their own ``fit``, so give
    ``groups`` to that. Of any other model, copies are fitted in cross-validation, and the model
    itself is left as it is. A plain classifier cannot be fitted to sets, so its copies are fitted
    through ``SelfTraining``.

    Bayes' rule gives ``outside``, from the share of sets that miss the truth. The sets cannot
    reveal that share: a label that is hard to predict looks the same as a wrong one. **Unless a
    rate is given, or the learner has one, 1% is assumed**, and only the order means anything. The
    rule also assumes that a wrong set is unrelated to the features. A mistake that is made
    consistently is learnt, not found, and its ``outside`` can be far too low.

    The order finds wrong sets. To improve a model, random ambiguous cells may be worth more.

    Parameters
    ----------
    model : estimator with ``predict_proba``, fitted or not
        A learner, a scikit-learn classifier, or a pipeline or search that ends in one.
    X, S
        Features and candidate sets.
    noise : float, optional
        The share of sets that miss the truth, up to 0.5. By default it is the learner's ``noise_``,
        which was given to it or measured from checked cells. Prefer that: a learner that was fitted
        without a rate has learnt some of the wrong sets, which flattens its chances.
    groups : array of shape (n,), optional
        Rows that share a value are held out together, as are rows with identical features.
    cv : int or "prefit"
        The number of folds. ``"prefit"`` says that the model was fitted on other rows, and uses
        it as it is.
    random_state : int, Generator or None
        Draws the folds.

    Returns
    -------
    DataFrame
        A row for each cell. ``row`` is its label in the index of ``X``, or its position, and
        ``dimension`` its column. ``suggestion`` is the likeliest label, which may be no candidate,
        and ``confidence`` its probability. ``outside`` is the probability that the set misses the
        truth, and is 0 for a full set or an unknown cell. Sorted by ``outside``, highest first,
        then by ``confidence``, lowest first. ``attrs["noise"]`` holds each dimension's rate.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, S = [[x] for x in range(40)], ["low"] * 20 + ["high"] * 20
    >>> S[3] = "high"
    >>> doubtful_cells(LogisticRegression(), X, S).loc[0, ["row", "suggestion"]].tolist()
    [np.int64(3), 'low']
    """
    check_probabilistic(model)
    table = read_sets(X, S)
    if cv != "prefit":
        check_number("cv", cv, 2, whole=True)
        if not isinstance(unwrap(model)[1], Learner):
            model, S = _self_training(model, cv, random_state), _allowing(table, noise or 0)
        if not hasattr(unwrap(model)[1], "classes_"):
            model = _fit_copy(model, X, S, groups)
    fitted = view(model, X, table)
    if cv == "prefit" or fitted.has_held_out:
        probabilities = fitted.held_out(X)
    else:
        probabilities = _cross_validated(fitted, X, S, table, groups, cv, random_state)
    result = judge(fitted, probabilities, table, overrule=True, noise=noise)

    index = X.index if isinstance(X, pd.DataFrame | pd.Series) else table.index
    index = pd.RangeIndex(len(table)) if index is None else index.to_flat_index()
    names = np.fromiter(table.names, dtype=object)
    cells = pd.DataFrame(
        {
            "row": index[np.tile(np.arange(len(table)), len(names))],
            "dimension": names.repeat(len(table)),
            "suggestion": np.concatenate(result.labels, dtype=object),
            "confidence": np.concatenate(result.confidence),
            "outside": np.concatenate(result.outside),
        }
    ).sort_values(["outside", "confidence"], ascending=[False, True], ignore_index=True)
    cells.attrs["noise"] = dict(zip(names, result.noise.tolist()))
    return cells


def _allowing(table: Candidates, noise: float) -> Candidates:
    """Give every class its likelihood as a weight, so that a fit does not learn the wrong sets."""
    check_number("noise", noise, 0, 0.5)
    mixed = [with_wrong_sets(w, w > 0, noise) for w in table.weights]
    return replace(table, weights=[w / w.max(axis=1, keepdims=True) for w in mixed])


def _self_training(model: Any, cv: int, random_state: Seed) -> SelfTraining:
    """A learner that fits copies of a plain classifier to candidate sets."""
    transformers, last = unwrap(model)
    if not hasattr(model, "get_params"):
        raise TypeError(
            f"A {type(model).__name__} cannot be copied and refitted, having no get_params. If it "
            'was fitted on other rows than these, pass cv="prefit".'
        )
    if not get_tags(last).target_tags.single_output:
        # Dimensions are fitted one at a time, so a wrapper for several outputs has no job.
        model = make_pipeline(*transformers, last.estimator)
    return SelfTraining(_chosen(model), cv=cv, random_state=random_state)


def _chosen(model: Any) -> Any:
    """A fitted search has chosen its settings, and need not choose again in each fold."""
    return getattr(model, "best_estimator_", model)


def _fit_copy(model: Any, X: Any, S: Any, groups: Any) -> Any:
    """Fit a copy of a learner, with the groups if its ``fit`` takes them."""
    name = fit_argument(model, "groups")
    if name is None or groups is None:
        return clone(model).fit(X, S)
    return clone(model).fit(X, S, **{name: groups})


def _cross_validated(
    fitted: ClassifierView, X: Any, S: Any, table: Candidates, groups: Any, cv: int, seed: Seed
) -> list[Array]:
    """Each row's probabilities, from copies of a learner that were fitted to the other folds."""
    folds = assign_folds(linked_groups(X, groups), cv, make_rng(seed))
    if not folds.any():
        raise ValueError("No row can be held out: equal features and groups link all the rows.")
    probabilities = [np.zeros((len(table), len(labels))) for labels in fitted.classes]
    space = replace(table, classes=fitted.classes)
    for fold in np.unique(folds):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        copy = clone(_chosen(fitted.model)).fit(take_rows(X, train), take_rows(S, train))
        own = view(copy, X, table)
        for j, p in enumerate(own.probabilities(take_rows(X, test))):
            # A copy lacks the classes that its folds never list, and may have one of its own.
            columns = space.positions(j, own.classes[j])
            probabilities[j][np.ix_(test, columns[columns >= 0])] = p[:, columns >= 0]
    return probabilities
