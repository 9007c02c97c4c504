"""The constant gamma, the ambiguity degree, and bounds on the number of examples.

Logarithms are natural. Every sample size assumes that some hypothesis has no error, and that
the partial Hamming risk is at least ``gamma`` times the Hamming risk (Eq. 5). It then promises
that, with probability ``1 - delta``, every hypothesis that stays inside all the training sets has
Hamming risk at most ``epsilon``.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .candidates import parse, parse_labels
from .common.arguments import Seed, make_rng
from .common.arrays import Array

__all__ = [
    "ambiguity_degree",
    "finite_sample_size",
    "linear_sample_size",
    "natarajan_bound",
    "natarajan_sample_size",
    "paper_sample_size",
    "simulate_threshold",
    "uniform_gamma",
    "vc_bound",
]


def uniform_gamma(n_classes: ArrayLike, sizes: ArrayLike) -> Array:
    """Return each dimension's gamma under uniform distractors, ``(k - c) / (k - 1)``.

    This is the chance that a wrong prediction falls outside the candidate set. If the sizes do
    not depend on the example, the smallest value, when positive, satisfies Eq. 5 for every
    hypothesis class. If they do, pass the largest sizes that occur.

    Parameters
    ----------
    n_classes : array-like
        The number of classes k of each dimension.
    sizes : array-like
        The mean set size c of each dimension, from 1 to k.

    Returns
    -------
    ndarray
        One value per dimension. A dimension with one class has no distractors, and gets 1.

    Examples
    --------
    >>> uniform_gamma([3, 5, 2], [2, 2, 2]).tolist()
    [0.5, 0.75, 0.0]
    """
    k, c = np.broadcast_arrays(np.asarray(n_classes, float), np.asarray(sizes, float))
    if not np.all((c >= 1) & (c <= k)):
        raise ValueError(
            f"Each size must lie between 1 and its number of classes; got sizes {c.tolist()} "
            f"for n_classes {k.tolist()}."
        )
    gamma = np.ones(k.shape)
    np.divide(k - c, k - 1, out=gamma, where=k > 1)
    return gamma


def ambiguity_degree(Y: Any, S: Any) -> Array:
    """Measure how often each dimension's commonest distractor accompanies a true class.

    The rows of a class are pooled, so a confusion that is confined to a few inputs is
    understated; a class with few rows gives a noisy share, and so overstates the maximum.

    Parameters
    ----------
    Y : DataFrame, array or nested list of shape (n, d)
        True labels. Missing ones are left out.
    S : DataFrame, array or nested list of shape (n, d)
        The candidate sets of the same rows.

    Returns
    -------
    ndarray of shape (d,)
        In the order of the columns of ``Y``; NaN for a dimension with no true label.

    Examples
    --------
    >>> ambiguity_degree(["a", "a", "b"], [{"a", "b"}, {"a", "c"}, {"b"}]).tolist()
    [0.5]
    """
    truth = parse_labels(Y, "true labels", missing=True)
    candidates = truth.lined_up(parse(S), "candidate sets")
    degrees = []
    for j, (labels, sets) in enumerate(zip(truth.masks, candidates.masks)):
        shares = []
        for members, own in zip(labels.T, candidates.positions(j, truth.classes[j])):
            rows = members & ~truth.unknown[:, j]
            others = sets[rows][:, np.arange(sets.shape[1]) != own].mean(axis=0)
            # An unknown cell admits every distractor, even one that no other cell names.
            shares.append(others.max(initial=candidates.unknown[rows, j].mean()))
        degrees.append(max(shares, default=np.nan))
    return np.array(degrees)


def natarajan_bound(vc_dimension: float, n_combinations: int) -> float:
    """Bound the Natarajan dimension of a one-versus-all class (Eq. 9).

    Parameters
    ----------
    vc_dimension : float
        The VC dimension of the binary classifiers, at least 2.
    n_combinations : int
        The number K of label combinations, at least 2.

    Examples
    --------
    >>> round(natarajan_bound(5, 18))
    1215
    """
    _at_least(2, vc_dimension=vc_dimension, n_combinations=n_combinations)
    product = vc_dimension * n_combinations
    return 3 * product * math.log(product)


def vc_bound(natarajan_dimension: float, n_combinations: int) -> float:
    """Bound the VC dimension of the inside-out class (Eq. 13).

    Given the result of `natarajan_bound`, this is Lemma 2 (Eq. 10).

    Parameters
    ----------
    natarajan_dimension : float
        The Natarajan dimension of the hypothesis class, or a bound on it.
    n_combinations : int
        The number K of label combinations, at least 2.

    Examples
    --------
    >>> round(vc_bound(1, 2), 2)
    4.26
    """
    logs = _log_base(natarajan_dimension, n_combinations)
    return natarajan_dimension * logs / (math.log(2) - 1 / math.e)


def paper_sample_size(
    vc_dimension: float, *, epsilon: float, delta: float, gamma: float = 1.0
) -> int:
    """Return the sample size of Lemma 3 (Eq. 14), taken at accuracy ``gamma * epsilon``.

    The paper's Eq. 15 takes it at ``epsilon / gamma``, which is too few examples.

    Parameters
    ----------
    vc_dimension : float
        The VC dimension of the inside-out class, or a bound on it such as `vc_bound`.
    epsilon, delta : float
        The Hamming risk to reach and the chance of failing, both strictly between 0 and 1.
    gamma : float, default=1
        The constant of Eq. 5, above 0 and at most 1.

    Examples
    --------
    >>> paper_sample_size(1, epsilon=0.5, delta=0.05)
    3332
    """
    _at_least(1, vc_dimension=vc_dimension)
    nu, square = vc_dimension, _partial_target(epsilon, delta, gamma) ** 2
    first = 4 * 32 * nu / square * math.log(64 * nu / square)
    second = 8 / square * (8 * nu * math.log(math.e / nu) + 2 * math.log(2 / delta))
    return math.ceil(first + second)


def finite_sample_size(
    n_hypotheses: int, *, epsilon: float, delta: float, gamma: float = 1.0
) -> int:
    """Return a sufficient sample size for a finite class, ``ln(|H| / delta) / (gamma epsilon)``.

    Parameters
    ----------
    n_hypotheses : int
        The size of the class.
    epsilon, delta, gamma : float
        As in `paper_sample_size`.

    Examples
    --------
    >>> finite_sample_size(1000, epsilon=0.1, delta=0.05, gamma=0.5)
    199
    """
    _at_least(1, n_hypotheses=n_hypotheses)
    target = _partial_target(epsilon, delta, gamma)
    return math.ceil((math.log(n_hypotheses) - math.log(delta)) / target)


def natarajan_sample_size(
    natarajan_dimension: float,
    n_combinations: int,
    *,
    epsilon: float,
    delta: float,
    gamma: float = 1.0,
) -> int:
    """Return a sufficient sample size for a class of finite Natarajan dimension.

    It grows as ``1 / (gamma epsilon)``, up to a logarithm, where Eq. 14 grows as the square.

    Parameters
    ----------
    natarajan_dimension : float
        The Natarajan dimension of the hypothesis class, or a bound on it.
    n_combinations : int
        The number K of label combinations, at least 2.
    epsilon, delta, gamma : float
        As in `paper_sample_size`.

    Examples
    --------
    >>> natarajan_sample_size(1, 2, epsilon=0.1, delta=0.05)
    813
    """
    log_base = _log_base(natarajan_dimension, n_combinations)
    return _counting_size(natarajan_dimension, log_base, epsilon, delta, gamma)


def linear_sample_size(
    n_parameters: int, n_comparisons: int, *, epsilon: float, delta: float, gamma: float = 1.0
) -> int:
    """Return a sufficient sample size for a model that compares linear scores.

    Parameters
    ----------
    n_parameters : int
        The number of weights: with m features, ``(m + 1) * sum(k)`` for binary relevance and
        ``(m + 1) * K`` for the class powerset.
    n_comparisons : int
        The number of pairs of scores whose order decides a prediction: the sum of
        ``k (k - 1) / 2`` for binary relevance, and ``K (K - 1) / 2`` for the class powerset.
    epsilon, delta, gamma : float
        As in `paper_sample_size`.

    Examples
    --------
    >>> linear_sample_size(40, 7, epsilon=0.1, delta=0.05, gamma=0.5)
    49962
    """
    _at_least(1, n_parameters=n_parameters, n_comparisons=n_comparisons)
    return _counting_size(n_parameters, math.log(n_comparisons), epsilon, delta, gamma)


def simulate_threshold(
    n: int,
    reveal: float | Callable[[Array], Array],
    *,
    n_trials: int = 1000,
    random_state: Seed = None,
) -> Array:
    """Simulate learning a threshold from candidate sets, the theory's smallest example.

    The one feature is uniform between -1/2 and 1/2, and the label is whether it is positive. The
    candidate set is the label alone with probability ``reveal``, and otherwise both classes.

    Parameters
    ----------
    n : int
        The number of examples in each trial.
    reveal : float or callable
        The probability of a set with one member, which is then gamma; or a function that gives
        this probability for an array of feature values.
    n_trials : int, default=1000
        The number of independent training sets.
    random_state : int, Generator or None
        The seed.

    Returns
    -------
    ndarray of shape (n_trials,)
        In each trial, the least upper bound on the errors of the thresholds in [-1/2, 1/2] that
        stay inside every set.

    Examples
    --------
    >>> simulate_threshold(100, reveal=0.0, n_trials=2).tolist()
    [0.5, 0.5]
    """
    _at_least(1, n=n, n_trials=n_trials)
    rng = make_rng(random_state)
    x = rng.uniform(-0.5, 0.5, (n_trials, n))
    chance = np.asarray(reveal(x) if callable(reveal) else reveal)
    if not np.all((chance >= 0) & (chance <= 1)):
        raise ValueError(f"reveal must give probabilities from 0 to 1; got {reveal!r}.")
    revealed = rng.random(x.shape) < chance
    right = np.where(revealed & (x > 0), x, 0.5).min(axis=1)
    left = np.where(revealed & (x <= 0), -x, 0.5).min(axis=1)
    return np.asarray(np.maximum(left, right))


def _log_base(natarajan_dimension: float, n_combinations: int) -> float:
    """``ln(d K^2)``, from Natarajan's bound on the number of patterns."""
    _at_least(1, natarajan_dimension=natarajan_dimension)
    _at_least(2, n_combinations=n_combinations)
    return math.log(natarajan_dimension) + 2 * math.log(n_combinations)


def _counting_size(
    power: float, log_base: float, epsilon: float, delta: float, gamma: float
) -> int:
    """Size for a class with at most ``(e base N / power) ** power`` patterns on N examples."""
    target = _partial_target(epsilon, delta, gamma)
    capacity = power * (log_base + math.log(16 / target))
    return math.ceil(8 / target * (capacity + math.log(2 / delta)))


def _partial_target(epsilon: float, delta: float, gamma: float) -> float:
    """Return the partial risk that guarantees a Hamming risk of ``epsilon``."""
    for name, value in {"epsilon": epsilon, "delta": delta}.items():
        if not 0 < value < 1:
            raise ValueError(f"{name} must lie strictly between 0 and 1; got {value!r}.")
    if not 0 < gamma <= 1:
        raise ValueError(
            f"gamma must be above 0 and at most 1; got {gamma!r}. At 0, Eq. 5 gives no guarantee."
        )
    return gamma * epsilon


def _at_least(minimum: int, **values: float) -> None:
    for name, value in values.items():
        if not minimum <= value < math.inf:
            raise ValueError(f"{name} must be finite and at least {minimum}; got {value!r}.")
