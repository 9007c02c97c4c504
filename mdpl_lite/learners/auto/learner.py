"""The estimator."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from ...candidates import Candidates, parse
from ...candidates.checks import read_checked
from ...candidates.masks import with_classes
from ...candidates.posterior import with_wrong_sets
from ...common.arguments import Seed, check_choice, make_rng
from ...common.arrays import Array
from ...common.progress import progress_bar
from ...common.threads import one_thread
from ...data.preprocessing.columns import as_frame
from ..base import PROGRESS_DELAY
from ..held_out import HeldOut, linked_groups, near_copy_groups
from ..inputs import check_entries, unless_auto
from .cells import Cells
from .ensemble import EnsembleFit, Settings
from .members import check_members, default_members
from .noise import calibrate_on_checks, estimate_noise
from .options import find_names, ordered_dimensions
from .report import report
from .rules import obey, read_rules
from .sources import find_sources, fit_in_stages, warn_of_sources
from .table import TableLearner
from .votes import weighted_votes, worker_reliability

MAX_ENTRIES, BYTES_PER_ENTRY = 60_000_000, 48
"""Rows x classes, and the memory that each takes: about 3 GB in all."""
FITTED_ROWS, FITTED_ENTRIES = 60_000, 5_000_000
"""Rows, and rows x classes, beyond which a sample is fitted. That keeps the views to 2 GB."""
SEARCHED_ROWS, SEARCHED_COLUMNS = 20_000, 200
"""For features that fix the sets. The limit on columns is for a sparse matrix."""
VOTE_POWER = 2
"""In cleaning a label, votes count to this power, so that a clear majority outweighs the model."""
_TOO_LARGE = (
    "Fit it to {rows:,} rows or fewer, merge rare classes, or use NeuralMDPL, which works in "
    "minibatches."
)


class AutoMDPL(TableLearner):
    """One good default: a stack of linear, kernel and tree models, fitted to candidate sets.

    In each of a few folds, ridge regressions settle the candidates by EM, and the members learn
    from the result. Their scores are then weighted, dimension by dimension, to make the held-out
    cells as probable as they can be. If no member helps enough, the prediction is the commonest
    class. A seed fixes the result, whatever ``n_jobs`` is. A tie goes to the class that was
    commoner in training.

    ``predict_proba`` is calibrated for the labels as they are recorded. It takes each set to hold
    the truth, and to have been as likely whichever of its members was true. Two exceptions are
    allowed for: classes that are listed more often than others, and sets that some features fix.
    For votes it is the chance that one more rater gives the class, with a reliable worker's vote
    counting for more. Raters who share an error can be found only by checked cells.

    With our own members, prediction needs only plain arrays, and no training row. Beyond 60,000
    rows, or 5 million rows x classes, it is fitted to a random sample, labelled rows first.

    Parameters
    ----------
    members : list, optional
        The models to stack: scikit-learn classifiers or regressors, learners of this package, and
        the names ``"ridge"``, ``"Gaussian kernel"``, ``"Laplace kernel"``, ``"ordinal"``,
        ``"extra trees"`` and ``"boosting"``. By default all those names, but no kernels on sparse
        features, and ``"ordinal"`` only for ordered classes. A learner of this package is given the
        sets alone, without ``sample_weight`` or the counts of votes.
    text, embed, device : optional
        Columns of free text, and pretrained features, as in ``make_preprocessor``.
    sets_from : list of column names, optional
        The features that whoever made the sets was looking at. The candidates are settled without
        them, and the models then learn from all features. By default such features are looked
        for, and a warning names any that are found. An empty list turns that off.
    noise : float below 0.5, or "auto", optional
        The share of sets that miss the truth. By default it is 0, or is measured from checked
        cells. ``"auto"`` estimates it from the sets, on the assumption that the features determine
        the label: otherwise it takes labels that are hard to predict for wrong ones.
    ordinal : list of dimension names, optional
        Dimensions whose classes are ordered: numbers, or words listed in order in ``classes``. An
        ordered Categorical in ``S`` needs no mention. The member ``"ordinal"`` uses the order.
    forbidden : list of dicts, optional
        Labels that cannot go together, as in ``[{"age": "chick", "nest": {"own", "shared"}}]``.
        ``predict`` and ``disambiguate`` obey them. ``predict_proba`` is not changed.
    class_weight : None or "balanced"
        ``"balanced"`` predicts the class whose probability is highest relative to its frequency.
        That raises the recall of rare classes, and lowers accuracy. ``predict_proba`` is not
        changed.
    n_jobs : int, optional
        Threads for the folds, or workers of the joblib back end in use, such as Dask.
    progress : bool, optional
        Whether a long fit shows a progress bar. By default it does in a terminal or notebook.
    classes : list of lists, or dict of lists by column name, optional
        The label space; by default the labels seen in ``fit``.
    random_state : int, Generator or None
        Draws the folds, the landmarks and the trees.

    Attributes
    ----------
    report_ : DataFrame
        A row for each member, between the constant and the blend. ``held-out loss`` is the mean
        of −ln P(cell), and ``in candidates`` how often the prediction is a candidate. With
        ``sets_from_`` they refer to the settled labels. ``weight`` is the member's weight in the
        blend, averaged over the dimensions; weights add up to more than 1 where the blend
        sharpens. The blend's own row is a little optimistic, since its weights, and the number
        of boosting rounds, were chosen on held-out rows.
    noise_ : Series
        For each dimension, the share of wrong sets that was given or measured, and otherwise 0.
    sets_from_ : list
        The columns that were named, or found, as having made the sets. If there are any, a
        training row's own cell has a slight influence on its held-out prediction, through the
        labels that were settled for other rows.
    reliability_ : DataFrame or None
        Workers x dimensions, if the votes say who gave them: the chance that a vote is no guess.

    Examples
    --------
    >>> from mdpl_lite import hamming_accuracy, load_dataset, make_candidates
    >>> data = load_dataset("penguins")
    >>> S = make_candidates(data.Y[::2], sizes=[2, 2, 1], random_state=0)
    >>> model = AutoMDPL().fit(data.X[::2], S)
    >>> hamming_accuracy(data.Y["species"][1::2], model.predict(data.X[1::2])["species"]) > 0.9
    True
    >>> model.noise_.to_dict()
    {'species': 0.0, 'island': 0.0, 'sex': 0.0}
    """

    reliability_: pd.DataFrame | None = None  # A saved model leaves the workers out.

    def __init__(
        self,
        *,
        members: Sequence[Any] | None = None,
        text: Sequence[Any] | str | None = None,
        embed: Mapping[Any, Any] | None = None,
        device: str = "cpu",
        sets_from: Sequence[Any] | str | None = None,
        noise: float | str | None = None,
        ordinal: Sequence[Any] | str | None = None,
        forbidden: Sequence[Mapping[Any, Any]] | None = None,
        class_weight: str | None = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
        classes: Any = None,
        random_state: Seed = 0,
    ) -> None:
        self.members = members
        self.text = text
        self.embed = embed
        self.device = device
        self.sets_from = sets_from
        self.noise = noise
        self.ordinal = ordinal
        self.forbidden = forbidden
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.progress = progress
        self.classes = classes
        self.random_state = random_state

    def fit(
        self, X: Any, S: Any, groups: Any = None, sample_weight: Any = None, checked: Any = None
    ) -> Self:
        """Learn from ``X`` and the candidate sets ``S``, with rows matched by position.

        Parameters
        ----------
        X : array, sparse matrix or table
            A table may hold strings, dates and missing values.
        S : table of candidate sets
        groups : array of n values, optional
            Rows that share a value are always held out together. So are up to 25 copies of a row
            and, in up to 10,000 dense rows without groups, near copies.
        sample_weight : array of n, or n x d, optional
            How much each row or cell counts relative to the others, in fitting and in blending.
        checked : table shaped like ``S``, optional
            True labels, missing where nobody checked. Each replaces its cell, and counts five
            times. They also measure the share of wrong sets, and 50 of them in a dimension of
            votes calibrate its probabilities.
        """
        candidates: Any = None if S is None else self.check(X, S)  # ``_fitting`` refuses None.
        bar = progress_bar(0, "fold", self.progress, delay=PROGRESS_DELAY)
        # ``_fitting`` also fits the preprocessor, in ``TableLearner._check_features``. The ranked
        # candidates that it yields have lost their labels, which step 1 needs.
        with bar, self._fitting(X, candidates) as (scaled, _), one_thread():
            rng = make_rng(self.random_state)

            # 1. Read the cells, with ranked classes: as in every learner, the commonest is first.
            self.reliability_ = worker_reliability(candidates)
            is_ordered = ordered_dimensions(self.ordinal, candidates, self.classes)
            # For each dimension, the position in ``classes_`` of each ranked column.
            positions = [np.argsort(ranks) for ranks in self._ranks]
            ranked = candidates.over([labels[p] for labels, p in zip(self.classes_, positions)])
            weights = self._cell_weights(sample_weight, ranked)
            cells = Cells.read(ranked, self.reliability_, weights, _linked_rows(scaled, groups))
            truth = read_checked(checked, ranked)  # n x d ranked columns, or −1 if not checked

            # 2. Shuffle the rows, or sample them, and find the features that fix the sets.
            rows = _fitted_rows(cells, truth, rng)
            scaled, truth = scaled[rows], truth[rows]
            cells = cells.take(rows).counted_once()
            is_source = self._find_sources(X, rows, cells)

            # 3. Settle the labels, fit the members in folds, and stack them.
            levels = np.concatenate(positions) * cells.dimensions.spread(is_ordered)
            members = self.members or default_members(scaled, levels)
            settings = Settings(members, levels, rng, self.n_jobs, bar)

            def fit_with(noise: Array) -> EnsembleFit:
                corrected = cells.with_noise(noise).with_checked(truth)
                return fit_in_stages(scaled, is_source, corrected, settings)

            noise_is_given = self.noise not in (None, "auto")
            noise = np.full(len(ranked.names), self.noise if noise_is_given else 0, dtype=float)
            fit = fit_with(noise)

            # 4. Allow for wrong sets and shared errors, as far as checked cells show them.
            if not noise_is_given:
                noise = estimate_noise(fit, cells, truth, from_sets=self.noise == "auto")
                if noise.any():
                    fit = fit_with(noise)
            fit = calibrate_on_checks(fit, cells, truth)

            self.noise_ = pd.Series(noise, index=list(ranked.names), name="noise")
            self.report_ = report(fit, members, cells.with_checked(truth))
            self._rules = read_rules(self.forbidden, ranked)
            self._keep(fit, scaled, rows)
        return self

    def check(self, X: Any, S: Any) -> Candidates:
        """Refuse bad arguments, or a table past the limit, without fitting. Return ``S`` parsed."""
        check_choice("class_weight", self.class_weight, [None, "balanced"])
        if self.noise is not None:
            unless_auto("noise", self.noise, 0, 0.499)
        if self.members is not None:
            check_members(self.members)
        if self.sets_from is not None and isinstance(X, pd.DataFrame):
            find_names("sets_from", self.sets_from, list(X.columns), "features")
        candidates = with_classes(parse(S, self.classes))
        check_entries(self, candidates, MAX_ENTRIES, BYTES_PER_ENTRY, _TOO_LARGE)
        # These two are called for their errors. ``fit`` calls them again for their results.
        ordered_dimensions(self.ordinal, candidates, self.classes)
        read_rules(self.forbidden, candidates)
        return candidates

    def _find_sources(self, X: Any, rows: Array, cells: Cells) -> Array:
        """Set ``sets_from_``, and return a mask of the scaled columns made from those features.

        ``X`` is the user's whole table, and ``cells`` are those of its ``rows``.
        """
        names = self._preprocessor.columns_
        if self.sets_from is not None:
            positions = find_names("sets_from", self.sets_from, names, "features")
        else:
            searched = rows[:SEARCHED_ROWS]
            if sparse.issparse(X):
                features = pd.DataFrame(X.tocsr()[searched, :SEARCHED_COLUMNS].toarray())
            else:
                features = as_frame(self._check_table(X, reset=False)).iloc[searched]
            positions = find_sources(features, cells.take(slice(SEARCHED_ROWS)))
        self.sets_from_ = [names[c] for c in positions]
        is_source = np.isin(self._preprocessor.sources_, positions)
        if positions:
            warn_of_sources(self.sets_from_, is_source, found=self.sets_from is None)
        return is_source

    def _keep(self, fit: EnsembleFit, scaled: Any, rows: Array) -> None:
        """Store what predictions need, and the training rows' held-out probabilities."""
        self._ensemble, self._discounts = fit.ensemble, fit.discounts
        order = np.argsort(rows)  # undoes the shuffle
        self._held_out = HeldOut(scaled[order], self._by_dimension(fit.held_out[order]))
        # What ``_decide`` multiplies the q probabilities by.
        self._class_factors = np.ones(len(fit.log_prior))
        if self.class_weight == "balanced":
            # One imaginary row for each class keeps a class without rows from being chosen.
            self._class_factors = len(rows) / (fit.held_out.sum(axis=0) + 1)

    def _by_dimension(self, values: Array) -> list[Array]:
        """Cut the q columns into each dimension's k."""
        return self._ensemble.stack.dimensions.split(values)

    def cell_likelihood(self, S: Any) -> list[Array]:
        """P(cell | true class), with the fit's discounts and noise, and weighted votes squared."""
        table = self._in_own_classes(S)
        discounts = self._unranked(self._by_dimension(self._discounts))
        likelihoods = []
        for j, votes in enumerate(weighted_votes(table, self.reliability_)):
            is_set = ~(table.voted | table.unknown)[:, [j]]
            sharpened = votes.astype(float) ** VOTE_POWER  # A plain set's 0s and 1s stay.
            noisy = with_wrong_sets(sharpened, votes > 0, self.noise_.iloc[j])
            likelihoods.append(noisy * np.where(is_set, discounts[j], 1))
        return likelihoods

    def _decide(self, ranked: list[Array]) -> Array:
        factors = self._by_dimension(self._class_factors)
        ranked = [p * factor for p, factor in zip(ranked, factors)]
        return obey(super()._decide(ranked), ranked, self._rules)

    def _predict_proba(self, X: Any) -> list[Array]:
        # In single precision, a row's rounding would depend on which rows are predicted with it.
        return self._by_dimension(self._ensemble(X.astype(float)))


def _linked_rows(scaled: Any, groups: Any) -> Array:
    """Number the rows that are held out together."""
    linked = linked_groups(scaled, groups)
    if groups is None and not sparse.issparse(scaled):
        return near_copy_groups(scaled, linked)
    return linked


def _fitted_rows(cells: Cells, truth: Array, rng: np.random.Generator) -> Array:
    """The rows to fit, in random order. A sample takes checked rows first, then labelled ones."""
    n, q = cells.likelihood.shape
    unlabelled = ~cells.weights.any(axis=1)
    unchecked = (truth < 0).all(axis=1)
    keys: list[Any] = [rng.random(n), unlabelled, unchecked]
    order = np.lexsort(keys)  # The last key counts first.
    return rng.permutation(order[: min(FITTED_ROWS, FITTED_ENTRIES // q)])
