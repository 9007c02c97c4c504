"""Weigh each worker's votes by how often other workers agree with them, beyond chance.

Suppose that worker w gives the true class with probability r_w, their *reliability*, and otherwise
guesses without looking. Their agreement with the rest of a crowd of mean reliability r is then
κ_w = (observed − chance) / (1 − chance) = r_w · r. So r = √κ for the crowd, and r_w = κ_w / r.
"""

from typing import Any

import numpy as np
import pandas as pd

from ...candidates import Candidates
from ...common.arrays import Array

IMAGINARY_VOTES = 10
"""A worker's reliability is the crowd's until about this many of their votes can be compared."""
LEAST_RELIABILITY = 0.02
"""So that a vote always leaves its class a candidate."""


def worker_reliability(table: Candidates) -> pd.DataFrame | None:
    """Workers x dimensions, or None if no vote says who gave it."""
    if not any(table.answers):
        return None
    return pd.DataFrame({name: _reliability(table, j) for j, name in enumerate(table.names)})


def _reliability(table: Candidates, j: int) -> dict[Any, float]:
    """Each named worker's reliability in dimension ``j``."""
    answers = table.answers[j]
    if not answers:
        return {}
    counts, votes = table.counts(j), answers.counts.tocoo()
    # One entry for each vote: its row, its class and its worker.
    rows, labels = votes.row, table.positions(j, answers.labels)[votes.col]
    workers, names = pd.factorize(answers.workers[votes.col])
    others = counts.sum(axis=1)[rows] - votes.data
    compared = others > 0
    observed = (counts[rows, labels] - votes.data) / np.where(compared, others, 1)
    chance = (counts.sum(axis=0) / counts.sum())[labels]
    gained = np.bincount(workers, compared * (observed - chance))
    possible = np.bincount(workers, compared * (1 - chance))

    crowd = max((gained.sum() + 1) / (possible.sum() + 1), LEAST_RELIABILITY)
    kappa = (gained + IMAGINARY_VOTES * crowd) / (possible + IMAGINARY_VOTES)
    reliability = np.clip(kappa / np.sqrt(crowd), LEAST_RELIABILITY, 1)
    return dict(zip(names, reliability.tolist()))


def weighted_votes(table: Candidates, reliability: pd.DataFrame | None) -> list[Array]:
    """n x k for each dimension: each cell's votes, or its plain set, with a largest value of 1.

    A vote counts for its worker's reliability, or for the median one if the worker is not known.
    """
    return [_weighted(table, j, reliability) for j in range(len(table.names))]


def _weighted(table: Candidates, j: int, reliability: pd.DataFrame | None) -> Array:
    votes = table.weights[j].astype(np.float32)
    answers = table.answers[j]
    rated = {} if reliability is None else reliability.iloc[:, j].dropna().to_dict()
    if answers and rated:
        usual = np.median(list(rated.values()))
        extra = np.array([rated.get(worker, usual) for worker in answers.workers]) / usual - 1
        classes = table.positions(j, answers.labels)[:, None] == np.arange(votes.shape[1])
        voted = table.voted[:, j]
        votes[voted] = (table.counts(j) + answers.counts @ (extra[:, None] * classes))[voted]
    scaled: Array = votes / votes.max(axis=1, keepdims=True).clip(1e-30)
    return scaled
