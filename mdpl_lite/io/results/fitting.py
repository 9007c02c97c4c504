"""Make the learner that an analysis asks for, and predict each fold from the others."""

import math
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from ...candidates import parse
from ...common.arrays import Array
from ...data.preprocessing import make_preprocessor
from ...learners.auto import AutoMDPL
from ...learners.base import Learner, with_progress
from ...learners.most_frequent import MostFrequent
from ...learners.pipelines import fit_argument, unwrap
from ...learners.self_training import SelfTraining
from ...trust.models import check_probabilistic
from ..tables.table import Table
from .checks import OTHER
from .description import text_columns
from .settings import AnalysisSettings
from .split import Split

BASELINE_ROWS = 50_000
"""The most rows that a baseline is fitted to, so that it never takes longer than the model."""
_FOREST_NUMBERS = 500_000
"""The most leaves x classes in one tree. A hundred such trees take 800 MB."""


def make_learner(settings: AnalysisSettings, data: Table) -> Any:
    """An unfitted model of the table as it was read. Its last step is a ``Learner``."""
    learner = settings.learner
    if learner is None:
        learner = AutoMDPL(random_state=settings.seed)
    options = _given(
        forbidden=settings.forbidden or None,
        sets_from=settings.sets_from,
        class_weight=settings.class_weight,
        noise=settings.noise,
    )
    if isinstance(learner, AutoMDPL):
        options |= _given(ordinal=list(settings.ordinal or ()) or None, n_jobs=settings.n_jobs)
        learner = clone(learner).set_params(classes=data.classes, **options, **_features(settings))
        learner.check(data.X, data.S)
        return learner
    return _own_learner(settings, data, options)


def _own_learner(settings: AnalysisSettings, data: Table, unused: dict[str, Any]) -> Any:
    """Let the user's learner take the table and its sets. It refuses ``AutoMDPL``'s options."""
    learner = settings.learner
    check_probabilistic(learner)
    steps, last = unwrap(learner)
    steps = steps or unwrap(getattr(last, "estimator", None))[0]  # as inside SelfTraining
    if is_classifier(last):
        learner = SelfTraining(learner, random_state=settings.seed)
    elif not isinstance(last, Learner):
        raise TypeError("learner must end in a subclass of Learner or of ClassifierMixin.")
    if steps and settings.embed:  # it makes its own features
        unused["embed"] = settings.embed
    if unused:
        raise ValueError(f"This learner would not use {', '.join(unused)}. Leave one of them out.")
    if not steps:
        return make_pipeline(make_preprocessor(**_features(settings)), learner)
    if not isinstance(steps[0], CountVectorizer | HashingVectorizer):
        return learner
    if len(texts := text_columns(data)) != 1:
        raise ValueError(
            f"The learner takes one column of text, and the table has {len(texts)}. Name it as "
            "text, or start the pipeline with a ColumnTransformer."
        )
    return make_pipeline(FunctionTransformer(itemgetter(*texts)), learner)


def make_baselines(settings: AnalysisSettings, examples: "Examples") -> dict[str, Any]:
    """A random forest fitted to even candidate weights or vote shares, and the commonest class."""
    entries = min(len(examples.sets), BASELINE_ROWS) * max(examples.sets.n_classes)
    leaf = math.ceil(entries / _FOREST_NUMBERS)
    trees = RandomForestRegressor(
        max_features="sqrt", min_samples_leaf=leaf, n_jobs=settings.n_jobs
    )
    return {
        "forest": make_pipeline(
            make_preprocessor(**_features(settings)),
            SelfTraining(trees, n_rounds=0, random_state=settings.seed),
        ),
        "constant": make_pipeline(
            FunctionTransformer(lambda X: np.zeros((len(X), 1))),  # it looks at no feature
            MostFrequent(random_state=settings.seed),
        ),
    }


def _features(settings: AnalysisSettings) -> dict[str, Any]:
    """The arguments that ``make_preprocessor`` and ``AutoMDPL`` share."""
    return _given(embed=settings.embed or None, device=settings.device)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


class Examples:
    """All that a model may learn from. ``truth`` has the checked labels, and None elsewhere."""

    def __init__(self, data: Table, truth: Array, split: Split) -> None:
        assert data.S is not None
        self.data = data
        self.S = data.S
        self.truth = truth
        self.split = split
        self.sets = parse(data.S, data.classes)
        self.narrowed = data.S.mask(pd.notna(truth), truth)
        """The sets, with each checked cell replaced by its label, which may be ``OTHER``."""

    def fit(self, template: Any, rows: Array) -> Any:
        """Fit a copy of ``template`` to some rows."""
        model = clone(template)
        S = self.S.iloc[rows]
        unwrap(model)[1].classes = self.data.classes  # also those that these rows lack
        # A label that is none of the classes cannot be learned.
        checked = np.where(self.truth == OTHER, None, self.truth)[rows]  # type: ignore[call-overload]
        arguments = {}
        units = self.split.units[rows]
        if len(set(units)) < len(units) and (name := fit_argument(model, "groups")):
            arguments[name] = units
        if name := fit_argument(model, "checked"):
            arguments[name] = checked
        else:
            S = S.mask(pd.notna(checked), checked)
        return model.fit(self.data.X.iloc[rows], S, **arguments)

    def cross_predict(self, template: Any, most_rows: Any = None) -> tuple[Any, list[Array]]:
        """The labels and probabilities of the tested rows, each from a copy that did not see it."""
        order, folds, tested = self.split.order, self.split.folds, self.split.tested
        labels, probabilities = [], []
        for fold in with_progress(range(folds.max() + 1), "fold"):
            model = self.fit(template, order[folds[order] != fold][:most_rows])
            X = self.data.X.iloc[tested[folds[tested] == fold]]
            labels.append(model.predict(X))
            probabilities.append(model.predict_proba(X))
        # From fold after fold back to the order of the tested rows.
        back = folds[tested].argsort(kind="stable").argsort()
        predicted = pd.concat(labels).iloc[back].reset_index(drop=True)
        return predicted, [np.vstack(parts)[back] for parts in zip(*probabilities)]
