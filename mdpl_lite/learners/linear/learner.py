"""The settings and the fitting step that the two linear learners share."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from types import MappingProxyType
from typing import Any, Self

from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from ...candidates import Candidates
from ...common.arguments import check_choice, check_number, make_rng, warn
from ...common.arrays import Array
from ...losses import likelihood_loss
from ..base import WeightedLearner, step_counter
from ..inputs import check_size
from ..own_loss import Loss
from . import autograd
from .objectives import Objective
from .preconditioner import block_preconditioner
from .softmax import Likelihood, Naive
from .solvers import Solution, lbfgs, sgd

SOFTMAX_LOSSES = {"naive": Naive, "likelihood": Likelihood}
MAX_WEIGHTS = 2**25
"""Weights that are fitted together. L-BFGS keeps about 32 copies of them: 9 GB as doubles."""
MAX_TOTAL_WEIGHTS = 2**29
"""Weights that are kept, over all dimensions or subsets: a fitted model of 4 GB."""


class LinearLearner(WeightedLearner):
    """Base class of ``BinaryRelevance`` and ``ClassPowerset``.

    A subclass says what to minimise, in ``_objectives``, and stores the result, in ``_keep``.
    """

    # Strongest first, so that it wins a tie.
    default_grid = MappingProxyType({"alpha": (1.0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5)})

    loss: str | Loss
    alpha: float
    solver: str
    max_iter: int
    tol: float
    learning_rate: float
    batch_size: int

    @property
    def estimates_truth(self) -> bool:
        return self.loss in ("likelihood", likelihood_loss)

    def fit_path(
        self, X: Any, S: Any, grid: Iterable[Mapping[str, Any]], **fit_params: Any
    ) -> Iterator[Self]:
        # Where only alpha varies, the fits share their objectives, and each starts from the last.
        grid = list(grid)
        varied = {name for params in grid for name in params} - {*self.prediction_parameters}
        overrides_fit = type(self).fit is not WeightedLearner.fit
        other_arguments = set(fit_params) - {"sample_weight"}
        if varied != {"alpha"} or overrides_fit or other_arguments:
            yield from super().fit_path(X, S, grid, **fit_params)
            return
        template = clone(self)
        with template._fitting(X, S) as (features, candidates):
            weights = template._cell_weights(fit_params.get("sample_weight"), candidates)
            objectives = list(template._objectives(features, candidates, weights))
        for params in grid:
            model = copy.copy(template).set_params(**params)
            with model._threads(features):
                model._solve(objectives)
            yield model

    def _fit_weighted(self, X: Any, candidates: Candidates, sample_weight: Array) -> None:
        self._solve(self._objectives(X, candidates, sample_weight))

    def _objectives(
        self, X: Any, candidates: Candidates, sample_weight: Array
    ) -> Iterator[Objective]:
        """Yield what is to be minimised. None of it may depend on ``alpha``."""
        raise NotImplementedError

    def _keep(self, models: list[tuple[Array, Array]]) -> None:
        """Store each objective's scores x m weights and its biases, for the features as given."""
        raise NotImplementedError

    def _solve(self, objectives: Iterable[Objective]) -> None:
        """Minimise each objective, keep the models, and warn unless they all converged."""
        check_choice("solver", self.solver, ["lbfgs", "sgd"])
        check_number("alpha", self.alpha, 0)
        check_number("tol", self.tol, 0, 1)
        check_number("learning_rate", self.learning_rate, 1e-12)
        check_number("max_iter", self.max_iter, 1, whole=True)
        check_number("batch_size", self.batch_size, 1, whole=True)

        models = []
        outcomes = []  # each ``Solution`` without its weights, which would double the memory
        with step_counter() as bar:
            for objective in objectives:
                weights, *outcome = self._minimise(objective, bar.update)
                weights = objective.least_norm(weights)
                models.append(objective.design.coefficients(weights))
                outcomes.append(outcome)
        self._keep(models)

        values, iterations, converged = zip(*outcomes)
        self.objective_, self.n_iter_ = sum(values), max(iterations)
        if not all(converged):
            remedy = ", or change learning_rate" if self.solver == "sgd" else ""
            if callable(self.loss):
                remedy += ". A loss that is not smooth may need solver='sgd'"
            warn(
                f"{type(self).__name__} stopped after {self.n_iter_} iterations, short of "
                f"convergence. Raise max_iter, tol or alpha{remedy}.",
                ConvergenceWarning,
            )

    def _minimise(self, objective: Objective, on_step: Callable[[], object]) -> Solution:
        """Run the chosen solver. Its weights are in the coordinates of ``objective.design``."""
        objective.set_alpha(self.alpha)
        if self.solver == "sgd":
            return sgd(
                objective,
                make_rng(self.random_state),
                learning_rate=self.learning_rate,
                batch_size=self.batch_size,
                tol=self.tol,
                max_iter=self.max_iter,
                on_step=on_step,
            )
        solution = lbfgs(
            objective,
            objective.start,
            objective.curvature(),
            objective.at_zero,
            tol=self.tol,
            max_iter=self.max_iter,
            gradient_tol=max(self.tol, 0.01),
            new_preconditioner=partial(block_preconditioner, objective),
            on_step=on_step,
        )
        if objective.convex:  # for the next penalty, if this is a path
            objective.start, objective.previous_steps = solution.weights, solution.n_iter
        return solution

    def _check_loss(self, losses: Iterable[str], n_rows: int, n_scores: int) -> None:
        """Refuse a name that is not in ``losses``, or a problem too large for a user's function."""
        if callable(self.loss):
            remedy = (
                "A loss given as a function needs them in memory at once. Use a loss by its name, "
                "which works in blocks, or NeuralMDPL, which works in minibatches."
            )
            check_size(self, autograd.MAX_SCORES, remedy, rows=n_rows, scores=n_scores)
        else:
            check_choice("loss", self.loss, losses)
