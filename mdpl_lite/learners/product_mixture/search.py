"""Where a mixture's descent starts, and how its settings are chosen on held-out candidates."""

import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from torch import Tensor

from ...candidates.posterior import posterior
from ...common.arrays import Array
from ..sharpening import sharpen
from .objective import MixtureObjective, MixtureSettings

MOST_COMPONENTS = 24
_ROWS_PER_COMPONENT = 20
_FOLDS = 5
_HELD_OUT_CELLS = 5000
"""Folds are added until so many cells have been held out, so large data uses only one."""
_STEP = math.sqrt(10)
"""The factor between one penalty and the next that is tried."""
_MOST_STEPS = 16
_POWERS = (1.0, 0.7, 0.5, 0.35, 0.25)
"""See ``_softened_scores``."""
ROUGH = (3e-3, 40)
"""A tolerance and a number of steps that are enough to rank settings, or to find a start."""


def split_into(n_components: int, objective: MixtureObjective, single: Tensor, seed: int) -> Tensor:
    """Turn a one-component fit into a start for a mixture.

    Identical components would stay identical. So rows are clustered by what the single model
    believes their labels to be, and each component begins with one cluster's labels.
    """
    marginals = objective.mixture(single).marginals(objective.X)
    belief = np.hstack([posterior(p + 1e-12, w) for p, w in zip(marginals, objective.cells)])
    clusters = KMeans(min(n_components, len(belief)), n_init=1, max_iter=20, random_state=seed)
    with warnings.catch_warnings():
        # Fewer distinct rows than clusters only leaves some components spare.
        warnings.simplefilter("ignore", ConvergenceWarning)
        members = np.eye(n_components)[clusters.fit_predict(np.sqrt(belief))]
    # Each cluster gets two average rows more, so that an empty or pure one has finite offsets.
    counts, mean = members.sum(axis=0) + 2, belief.mean(axis=0) + 1e-9
    cluster_means = (members.T @ belief + 2 * mean) / counts[:, None]
    parameters, weights, offsets = objective.zeros(n_components)
    weights[: objective.q, -1] = torch.from_numpy(np.log(mean))  # the classes' biases
    weights[objective.q :, -1] = torch.from_numpy(np.log(counts)).float()  # the gate's
    offsets[:] = torch.from_numpy(np.log(cluster_means / mean))
    return parameters


class _TriedSetting(NamedTuple):
    """The fits of one setting."""

    settings: MixtureSettings
    parameters: list[Tensor]
    """For each fold."""
    scores: Array
    """For each held-out row, times its weight."""


class MixtureSearch:
    """Chooses settings by the probability that the marginals give to held-out candidate sets.

    ``groups`` numbers the rows from 0, and rows with the same number are held out together.
    """

    def __init__(
        self,
        X: Any,
        weights: list[Array],
        groups: Array,
        rng: np.random.Generator,
        on_step: Callable[[], object],
        sample_weight: Array,
    ) -> None:
        n, n_groups = X.shape[0], groups.max() + 1
        folds = np.array_split(rng.permutation(n_groups), min(_FOLDS, n_groups))
        held: list[Array] = []
        for fold in folds:
            if sum(map(np.sum, held)) * len(weights) < _HELD_OUT_CELLS:
                held.append(np.isin(groups, fold))
        self._held = [(X[rows], [w[rows] for w in weights]) for rows in held]
        self._held_groups = np.concatenate([groups[rows] for rows in held])
        held_weight = np.concatenate([sample_weight[rows] for rows in held])
        self._held_weight = held_weight / held_weight.mean()
        self._objectives = [
            MixtureObjective(
                X[~rows], [w[~rows] for w in weights], torch.float32, on_step, sample_weight[~rows]
            )
            for rows in held
        ]
        self._seed = int(rng.integers(2**31))
        self._affordable = min(MOST_COMPONENTS, n // _ROWS_PER_COMPONENT)

    def choose(
        self, first: float, n_components: int | None, alpha: float | None, gate_alpha: float | None
    ) -> tuple[MixtureSettings, MixtureSettings]:
        """Fill in each None, trying penalties from ``first``. Also return the best single model."""
        starts = [objective.start() for objective in self._objectives]
        single = self._tune(self._fit_folds(MixtureSettings(1, first, first), starts), "alpha")
        single_alpha, R = single.settings.alpha, n_components or self._affordable
        plain = single
        if alpha is not None:
            plain = self._fit_folds(MixtureSettings(1, alpha, alpha), single.parameters)
        if R < 2:
            return plain.settings, single.settings
        # The shared weights start strongly penalised, so that the components are fitted first.
        settings = MixtureSettings(
            R,
            100 * single_alpha if alpha is None else alpha,
            single_alpha if gate_alpha is None else gate_alpha,
        )
        starts = [
            split_into(R, objective, parameters, self._seed)
            for objective, parameters in zip(self._objectives, single.parameters)
        ]
        mixed = self._fit_folds(settings, starts)
        if gate_alpha is None:
            # A gate goes on sharpening as the descent continues, whatever its penalty, so a
            # slight gain is no evidence for the change.
            mixed = self._tune(mixed, "gate_alpha", standard_errors=2)
        if alpha is None:
            mixed = self._tune(mixed, "alpha")
        if n_components or self._beats(mixed, plain, standard_errors=1):
            return mixed.settings, single.settings
        return plain.settings, single.settings

    def _tune(self, start: _TriedSetting, name: str, standard_errors: float = 0) -> _TriedSetting:
        """Weaken one penalty for as long as that helps; if it never does, strengthen it."""
        best = start
        for factor in (1 / _STEP, _STEP):
            for _ in range(_MOST_STEPS):
                changed = best.settings._replace(**{name: factor * getattr(best.settings, name)})
                trial = self._fit_folds(changed, best.parameters)
                if not self._beats(trial, best, standard_errors):
                    break
                best = trial
            if best is not start:
                break
        return best

    def _beats(self, new: _TriedSetting, old: _TriedSetting, standard_errors: float) -> bool:
        """Whether the mean gain exceeds so many standard errors, and single precision's noise."""
        gains = new.scores - old.scores
        # Rows of one group are not independent, so their deviations are summed before squaring.
        by_group = np.bincount(self._held_groups, gains - self._held_weight * gains.mean())
        return bool(gains.mean() > 1e-5 + standard_errors * np.linalg.norm(by_group) / len(gains))

    def _fit_folds(self, settings: MixtureSettings, starts: list[Tensor]) -> _TriedSetting:
        fitted, by_fold = [], []
        for objective, start, (X, weights) in zip(self._objectives, starts, self._held):
            parameters = objective.solve(start, settings, *ROUGH).weights
            fitted.append(parameters)
            by_fold.append(_softened_scores(objective.mixture(parameters).marginals(X), weights))
        scores = self._held_weight * np.hstack(by_fold)
        return _TriedSetting(settings, fitted, scores[scores.mean(axis=1).argmax()])


def _softened_scores(marginals: list[Array], weights: list[Array]) -> Array:
    """Powers x rows: the mean log-probability of a row's sets, with p raised to each power.

    Very ambiguous labels make a well-aimed model overconfident. Judged as it stands, it would
    lose to one that is penalised into saying nothing; softening changes no prediction. The floor
    keeps a class that only the held-out rows have from deciding everything.
    """
    total = np.zeros((len(_POWERS), len(weights[0])))
    for p, w in zip(marginals, weights):
        for row, power in zip(total, _POWERS):
            row += np.log((sharpen(p, power) * w).sum(axis=1) + 1e-3)
    return total / len(weights)
