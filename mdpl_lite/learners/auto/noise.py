"""What the sets alone cannot show: how often they miss the truth, and errors that raters share."""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from ...common.arrays import Array
from .cells import Cells
from .ensemble import EnsembleFit
from .stacking import fit_stack

HIGHEST = 0.45
"""From one half on, a set would miss the truth as often as it holds it."""
N_RATES = 16
"""Tried in each dimension, evenly from 0 to the highest."""
LEAST_GAIN = 1.35
"""Nats, without which the rate is 0: a one-sided likelihood-ratio test at the 5% level."""
LEAST_CHECKS = 50
"""In a dimension of votes. With so many, it is calibrated on the checked cells."""
VOTE_FLOOR = 0.05
"""Added to a class's share of the votes, since the truth may be a class that nobody gave."""


def estimate_noise(fit: EnsembleFit, cells: Cells, truth: Array, from_sets: bool) -> Array:
    """Each dimension's share of wrong sets, given a fit that allowed for none.

    A dimension without checks has the rate 0, unless ``from_sets`` asks for the likeliest one.
    """
    rates = _likeliest_rates(fit, cells) if from_sets else np.zeros(truth.shape[1])
    masks = cells.dimensions.split(cells.likelihood > 0)
    for j, (p, mask) in enumerate(zip(cells.dimensions.split(fit.held_out), masks)):
        can_miss = ~mask.all(axis=1)
        if np.any(truth[can_miss, j] >= 0):
            rates[j] = _measured_rate(p[can_miss], mask[can_miss], truth[can_miss, j])
    return rates.clip(max=HIGHEST)


def _measured_rate(p: Array, mask: Array, truth: Array) -> float:
    """Regress the checked sets' misses on how likely the sets looked, and average over all sets.

    For checks drawn at random that is about their share of misses. For checks of doubtful cells,
    whose share would be far too high, the regression carries it over to the other cells.
    """
    rows = np.flatnonzero(truth >= 0)
    missed = ~mask[rows, truth[rows]]
    if not missed.any():
        return 0.0
    inside = np.sum(p * mask, axis=1, keepdims=True)  # n x 1: the probability of each set
    # The likeliest set is taken to hold the truth, so that there are cases of both kinds.
    X = np.r_[inside[rows], [[inside.max()]]]
    y = np.r_[missed, False]
    fitted = LogisticRegression(C=10).fit(X, y)
    return float(fitted.predict_proba(inside)[:, 1].mean())


def _likeliest_rates(fit: EnsembleFit, cells: Cells) -> Array:
    """By the held-out sets. Each rate has its own stack, to sharpen what wrong sets flattened."""
    rates, losses = np.linspace(0, HIGHEST, N_RATES), []
    sets = replace(cells, fixed=np.zeros_like(cells.fixed))  # Votes are judged as sets.
    stack = fit.ensemble.stack
    for rate in rates:
        noisy = sets.with_noise(np.full(cells.weights.shape[1], rate)).discounted(fit.discounts)
        stack = fit_stack(fit.scores, noisy, fit.log_prior, stack)
        losses.append(noisy.losses(stack(fit.scores)))
    gains = losses[0] - np.min(losses, axis=0)
    return np.where(gains > LEAST_GAIN, rates[np.argmin(losses, axis=0)], 0)


def calibrate_on_checks(fit: EnsembleFit, cells: Cells, truth: Array) -> EnsembleFit:
    """Stack again for the truth, not for one more rater, in dimensions of votes with many checks.

    The checks teach P(truth | features, votes), which is valid however they were chosen. That
    then gives every row a target. ``cells`` has the votes as given, without the checks.
    """
    dimensions, is_checked = cells.dimensions, (truth >= 0) & cells.fixed
    enough = is_checked.sum(axis=0) >= LEAST_CHECKS
    if not enough.any():
        return fit
    shares = dimensions.normalise(cells.likelihood) + VOTE_FLOOR
    # 2 x n x q: the model and the votes, as the scores of two members.
    evidence = np.log([fit.held_out, shares]) - fit.log_prior
    checks = replace(cells.with_checked(truth), weights=is_checked * enough)
    truth_model = fit_stack(evidence, checks, fit.log_prior)
    inferred = truth_model(evidence)  # n x q: P(truth | features, votes)

    fitted = fit.cells.discounted(fit.discounts)
    replaced = dimensions.spread(cells.fixed & enough & ~is_checked)
    fitted = replace(fitted, likelihood=np.where(replaced, inferred, fitted.likelihood))
    stack = fit_stack(fit.scores, fitted, fit.log_prior)
    return fit._replace(ensemble=replace(fit.ensemble, stack=stack), held_out=stack(fit.scores))
