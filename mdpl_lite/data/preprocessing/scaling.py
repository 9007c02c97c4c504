"""How numbers are filled in, limited and put on one scale."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler

from ...common.arrays import Array

# A value is wild if it is this many times as far from the median as nine values in ten are.
# That is 8 standard deviations in a normal column.
_WILD = 5


@dataclass
class Scaling:
    """z = (limited(x) - mean) / scale. Each array has an entry for each output that is a number."""

    fill: Array
    """The median, which stands for a missing x."""
    low: Array
    high: Array
    mean: Array
    scale: Array
    reach: Array
    """The largest |x - mean| / scale in training, up to a power of 2 so as to hide that x."""
    flagged: list[int]
    """The numbers for which one more output says that they are missing."""
    radius: Array | float = np.inf
    """The distance from the median beyond which a value is wild."""

    def limited(self, numbers: Array) -> Array:
        """Fill in an n x k matrix, hold it from ``low`` to ``high``, and pull wild values in.

        A distance d from the median that passes the radius r becomes r (2 - r / d). That is below
        2 r, and keeps the values in order, which is all that a tree needs.
        """
        x: Array = np.where(np.isnan(numbers), self.fill, numbers)
        x.clip(self.low, self.high, out=x)
        rows, j = np.nonzero((x < self.fill - self.radius) | (x > self.fill + self.radius))
        if len(rows):
            d, r = x[rows, j] - self.fill[j], np.take(self.radius, j)
            x[rows, j] = self.fill[j] + np.sign(d) * r * (2 - r / np.abs(d))
        return x

    def count_far_out(self, numbers: Array) -> Array:
        """For each number, how many rows are at least twice as far out as any was in training."""
        limit = 2 * self.reach * self.scale
        counts: Array = np.sum((numbers < self.mean - limit) | (numbers > self.mean + limit), 0)
        return counts


@dataclass
class SparseScaling:
    """The whole state for a sparse matrix: what each of its columns is divided by."""

    scale: Array


def learn_scaling(numbers: Array, is_date: Array, flagged: list[int], plain: bool) -> Scaling:
    """Take medians, limits, means and scales from the training rows. ``plain`` sets no limits."""
    fill = pd.DataFrame(numbers).median().fillna(0).to_numpy()
    filled = np.where(np.isnan(numbers), fill, numbers)
    least, most = filled.min(axis=0), filled.max(axis=0)
    # A date is held within the training dates: no model has seen what comes after them.
    low, high = np.where(is_date, least, -np.inf), np.where(is_date, most, np.inf)
    ones = np.ones(len(fill))
    scaling = Scaling(fill, low, high, mean=fill, scale=ones, reach=ones * np.inf, flagged=flagged)
    if not plain:
        scaling.radius = _WILD * np.array(list(map(_usual_distance, filled.T, fill)))
    if filled.size:
        scaler = StandardScaler().fit(scaling.limited(filled))
        scaling.mean, scaling.scale = scaler.mean_, scaler.scale_
    if not plain:
        farthest = np.maximum(most - scaling.mean, scaling.mean - least) / scaling.scale
        scaling.reach = 2 ** np.ceil(np.log2(farthest.clip(1)))
    return scaling


def _usual_distance(values: Array, median: float) -> float:
    """Values at the median are left out, or a column that is mostly 0 would lose the rest."""
    distances = np.abs(values[values != median] - median)
    return float(np.quantile(distances, 0.9, method="lower")) if len(distances) else 0.0
