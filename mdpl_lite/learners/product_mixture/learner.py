"""Dependence between dimensions, at a cost linear in the number of classes."""

from typing import Any

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning

from ...candidates import Candidates
from ...common.arguments import Seed, check_number, make_rng, warn
from ...common.arrays import Array
from ..base import check_rows, step_counter
from ..held_out import GroupedLearner, linked_groups
from ..inputs import check_entries, check_size, row_weights, unless_auto
from .model import Mixture
from .objective import MixtureObjective, MixtureSettings
from .search import MOST_COMPONENTS, ROUGH, MixtureSearch, split_into

MAX_COMPONENTS = 1000
MAX_WEIGHTS = 2**24
MAX_ENTRIES = 100_000_000
"""Rows x classes. Finding the start keeps about six such matrices, or 5 GB."""
_FEWEST_TO_VALIDATE = 20
"""Rows. With fewer, a fifth of them is too few to tell one penalty from another."""


class ProductMixture(GroupedLearner):
    """A mixture of models in each of which the dimensions are independent.

    The model is p(Y | x) = Σ_r π_r(x) ∏_j p_rj(y_j | x), with a gate π = softmax(Gx + g) and
    components p_rj = softmax(W_j x + b_rj) that share their weights and differ in their biases.
    The probability of a row's candidates, Σ_r π_r(x) ∏_j Σ_{a ∈ s_j} p_rj(a | x), is exact and
    needs no sum over combinations. Fitting maximises it, with votes as a prior, under the
    penalty (alpha / 2)·‖W‖² + (gate_alpha / 2)·‖G‖² and a weak one that keeps the components'
    biases together. The objective is not convex, so the seed matters a little.

    ``predict_proba`` gives the exact marginals, which estimate the true label's probability, and
    ``predict`` their likeliest classes; a tie goes to the class that was commoner in training.
    With one component this is ``BinaryRelevance(loss="likelihood")``. More than 1,000 components,
    16,777,216 weights or 100 million rows x classes (about 5 GB to fit) are refused.

    Whatever is ``"auto"`` is chosen on randomly held-out rows, from their candidate sets alone,
    and the model is then fitted to all rows. Copies of a row, and rows that share a value of
    ``fit``'s ``groups``, are held out together. Under 20 rows, nothing is held out.
    ``sample_weight`` holds a weight for each row, which counts in the fit and when held out.

    Parameters
    ----------
    n_components : int or "auto"
        ``"auto"`` tries 24 (at most one for every 20 rows), and keeps them only if they beat a
        single component by a standard error.
    alpha, gate_alpha : float or "auto"
        The penalties on the components' shared weights and on the gate's.
    max_iter : int
        The most L-BFGS steps in the final fit. Stopping there warns.
    tol : float
        Stop when further steps gain less than this share of the objective's whole decrease.
    classes : list of lists, or dict of lists by column name, optional
        The label space; by default the labels seen in ``fit``.
    random_state : int, Generator or None
        Picks the held-out rows and the start, and settles ties between equally common classes.

    Attributes
    ----------
    n_components_, alpha_, gate_alpha_ : int, float, float
        The settings used.
    gate_coef_, gate_intercept_ : arrays of shapes (components, m) and (components,)
    coef_, intercept_ : lists of d arrays, of shapes (k_j, m) and (components, k_j)
        Ordered as ``classes_``. A class that is never a candidate has intercepts of minus
        infinity.
    n_iter_ : int
        The iterations of the final fit.

    Examples
    --------
    >>> from mdpl_lite.data import make_clustered_labels
    >>> data = make_clustered_labels(400, n_dimensions=20, n_classes=10, random_state=0)
    >>> model = ProductMixture().fit(data.X, data.S)  # 10²⁰ combinations
    >>> model.n_components_ > 1, model.predict(data.X).shape
    (True, (400, 20))
    """

    def __init__(
        self,
        n_components: int | str = "auto",
        alpha: float | str = "auto",
        *,
        gate_alpha: float | str = "auto",
        max_iter: int = 1000,
        tol: float = 1e-3,
        classes: Any = None,
        random_state: Seed = 0,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.gate_alpha = gate_alpha
        self.max_iter = max_iter
        self.tol = tol
        self.classes = classes
        self.random_state = random_state

    @property
    def estimates_truth(self) -> bool:
        return True

    @property
    def gate_coef_(self) -> Array:
        return self._model.gate_coef

    @property
    def gate_intercept_(self) -> Array:
        return self._model.gate_intercept

    @property
    def coef_(self) -> list[Array]:
        return self._unranked(self._model.coef, axis=0)

    @property
    def intercept_(self) -> list[Array]:
        return self._unranked(self._model.intercept)

    def log_likelihood(self, X: Any, S: Any) -> Array:
        """The log-probability, for each row, that the labels lie in all its candidate sets.

        With exact labels for ``S``, this is ln p(Y | x). Votes weight their candidates, relative
        to the cell's most voted, and a label that ``fit`` never saw has probability 0.
        """
        features = self._check_features(X, reset=False)
        given = self._in_own_classes(S)
        check_rows(X, features.shape[0], given)
        with self._threads(features):
            return self._model.log_likelihood(features, self._ranked(given.weights))

    def _fit_grouped(
        self, X: Any, candidates: Candidates, sample_weight: Array, groups: Any
    ) -> None:
        weight, groups = row_weights(sample_weight, self), linked_groups(X, groups)
        if not weight.all():  # or a fold could be left with no weight
            rows = np.flatnonzero(weight)
            X, candidates, weight = X[rows], candidates.take(rows), weight[rows]
            groups = np.unique(groups[rows], return_inverse=True)[1]

        check_number("tol", self.tol, 0, 1)
        check_number("max_iter", self.max_iter, 1, whole=True)
        n_components = unless_auto("n_components", self.n_components, 1, MAX_COMPONENTS, whole=True)
        alpha = unless_auto("alpha", self.alpha, 0)
        gate_alpha = unless_auto("gate_alpha", self.gate_alpha, 0)
        q, R = sum(candidates.n_classes), n_components or MOST_COMPONENTS
        remedy = "Reduce the features, with TruncatedSVD for example, or use BinaryRelevance."
        check_size(self, MAX_WEIGHTS, remedy, weights=(q + R) * (X.shape[1] + 1) + q * R)
        check_entries(self, candidates, MAX_ENTRIES, bytes_each=48)

        rng = make_rng(self.random_state)
        seen: list[Any] = [mask.any(axis=0) for mask in candidates.masks]
        weights = [w[:, kept] for w, kept in zip(candidates.weights, seen)]
        with step_counter() as bar:
            objective = MixtureObjective(X, weights, torch.float64, bar.update, weight)

            # 1. Choose the settings that were left open.
            first = _first_penalty(objective.design.variances[:-1])
            # With one component there is no gate, and so no penalty to choose for it.
            is_open = None in (n_components, alpha) or (n_components > 1 and gate_alpha is None)
            if is_open and len(groups) >= _FEWEST_TO_VALIDATE and groups.any():
                search = MixtureSearch(X, weights, groups, rng, bar.update, weight)
                settings, single = search.choose(first, n_components, alpha, gate_alpha)
            else:
                alpha, gate_alpha = (first if a is None else a for a in (alpha, gate_alpha))
                settings = MixtureSettings(n_components or 1, alpha, gate_alpha)
                single = MixtureSettings(1, gate_alpha, gate_alpha)

            # 2. Descend. Several components start from a rough fit of a single one.
            start = objective.start()
            if settings.n_components > 1:
                fitted = objective.solve(start, single, *ROUGH).weights
                seed = int(rng.integers(2**31))
                start = split_into(settings.n_components, objective, fitted, seed)
            solution = objective.solve(start, settings, self.tol, self.max_iter)
        self._model = _with_unseen(objective.mixture(solution.weights), seen)
        self.n_components_, self.alpha_, self.gate_alpha_ = settings
        self.n_iter_ = solution.n_iter
        if not solution.converged:
            warn(
                f"ProductMixture stopped after {self.n_iter_} iterations, short of convergence. "
                "Raise max_iter, tol or the penalties.",
                ConvergenceWarning,
            )

    def _predict_proba(self, X: Any) -> list[Array]:
        return self._model.marginals(X)


def _first_penalty(variances: torch.Tensor) -> float:
    """A penalty on the features' own scale. One huge feature barely moves a geometric mean."""
    if not variances.any():
        return 1.0
    return 0.01 * float(variances[variances > 0].log().mean().exp())


def _with_unseen(model: Mixture, seen: list[Array]) -> Mixture:
    """Put back, with probability 0, the classes that no row had as a candidate."""
    coef = [np.zeros((len(kept), model.gate_coef.shape[1])) for kept in seen]
    intercept = [np.full((len(model.gate_coef), len(kept)), -np.inf) for kept in seen]
    for j, kept in enumerate(seen):
        coef[j][kept], intercept[j][:, kept] = model.coef[j], model.intercept[j]
    return model._replace(coef=coef, intercept=intercept)
