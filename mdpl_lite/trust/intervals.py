"""The one confidence interval: for a mean over cells, from those that were seen in each stratum."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from ..common.arrays import Array

TAIL = 0.025
"""The chance of missing the truth on each side of a 95% interval."""


def stratified_mean(values: Array, strata: Array, guesses: Array) -> float:
    """The mean over cells of each one's stratum mean, ignoring NaN, or else of its guess."""
    means = pd.Series(values.ravel()).groupby(strata.ravel()).transform("mean")
    return float(np.where(means.isna(), guesses.ravel(), means).mean())


def interval(
    values: Array, strata: Any, groups: Array, *, new_rows: bool = True
) -> tuple[float, float]:
    """A 95% interval for the mean of n x d ``values``: 1 or 0, and NaN where nobody looked.

    Within each of the ``strata``, the cells that were seen must be a random sample. Rows that share
    a number in ``groups`` may be alike. The mean is that of ``new_rows`` from the same source, or
    else of this table.
    """
    strata = np.broadcast_to(strata, values.shape).ravel()
    groups = np.repeat(groups, values.shape[1])
    low = _lower_limit(values.ravel(), strata, groups, new_rows)
    high = 1 - _lower_limit(1 - values.ravel(), strata, groups, new_rows)
    return low, high


def _lower_limit(values: Array, strata: Array, groups: Array, new_rows: bool) -> float:
    """Add one group whose values are all 0, and take a quantile of a beta law.

    A normal interval collapses when nearly all values are equal, and the added group prevents that.
    A stratum with x ones among n single cells gets the rate x / (n + 1) and the variance of
    Beta(x, n − x + 1). So for one stratum this is exactly the Clopper–Pearson limit. For several,
    the beta law has the mean and the variance of their weighted sum. That can misjudge the skew,
    so the margin is never less than any one stratum's own.
    """
    n_groups = groups.max() + 1
    # Errors are summed within a group before they are squared, since they may well come together.
    errors = np.zeros(n_groups + 1)
    filled, least_margin = np.zeros(len(values)), 0.0
    seen = ~np.isnan(values)
    for stratum in np.unique(strata[seen]):
        members = strata == stratum
        sample = members & seen
        sizes = np.bincount(groups[sample], minlength=n_groups)
        sums = np.bincount(groups[sample], values[sample], minlength=n_groups)
        # The added group is as large as the group of a randomly chosen cell, on average.
        added = sizes @ sizes / sizes.sum()
        n = sizes.sum() + added
        rate = sums.sum() / n
        # In this table, only the cells that nobody saw are in doubt.
        in_doubt = members & (new_rows | ~seen)
        filled[sample] = values[sample]
        filled[in_doubt] = rate
        share = in_doubt.mean()
        weight = np.sqrt(share * members.mean() / (n * (n + added)))
        own = weight * np.append(sums - rate * sizes, -rate * added)
        errors += own
        if share:
            least_margin = max(least_margin, share * _margin(rate, own / share))
    mean = filled.mean()
    if new_rows:  # the strata's shares are estimates too
        errors[:-1] += np.bincount(groups, filled - mean) / len(values)
    return float(max(mean - max(_margin(mean, errors), least_margin), 0))


def _margin(mean: float, errors: Array) -> float:
    """From the mean down to the lower quantile of a beta law whose variance is Σ errors²."""
    variance = errors @ errors
    if variance < 1e-24:
        return 0.0
    # Beta(a, b) has the variance mean (1 − mean) / (a + b + 1).
    size = mean * (1 - mean) / variance - 1
    if size <= 0:
        return mean
    return float(mean - betaincinv(mean * size, (1 - mean) * size, TAIL))
