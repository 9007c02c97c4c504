"""Features that fix the candidate sets, as a word's spelling fixes a dictionary's.

A model that sees such a feature can satisfy every set with one choice for each of its values, and
held-out sets cannot tell that from the truth. Only the other features can break the tie.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...candidates.posterior import posterior
from ...common.arguments import warn
from ...common.arrays import Array
from ..row_identity import row_codes
from .cells import Cells
from .ensemble import EnsembleFit, Settings, fit_ensemble

LEAST_PAIRS = 30
"""Of rows that share a value. With fewer, a perfect agreement could be chance."""
LEAST_AGREEMENT = 0.95
"""Beyond chance. It is below 1 to allow for a few mistakes, or two spellings of one word."""
MIX_ROUNDS, IMAGINARY_ROWS = 10, 20
"""Of EM for each set's mix of classes, which stays near even until it has so many rows."""


def fit_in_stages(X: Any, hidden: Array, cells: Cells, settings: Settings) -> EnsembleFit:
    """Call ``fit_ensemble``: once, or twice if there are features to hide.

    ``hidden`` is a mask of the columns of ``X``. If it marks any, a first ensemble settles the sets
    without them. The second sees all columns, and may not revise its targets, or it would drift
    back to one fixed choice.
    """
    if hidden.any():
        evidence = np.ones_like(cells.likelihood)
        if not hidden.all():
            # Discounts are for distractors that are drawn at random, which these are not.
            first = settings._replace(discounting=False)
            visible = X[:, np.flatnonzero(~hidden)]
            p = fit_ensemble(visible, cells, first).held_out
            evidence = p / p.mean(axis=0)
        cells = replace(cells, likelihood=_break_ties(cells, evidence), fixed=cells.weights > 0)
    return fit_ensemble(X, cells, settings)


def _break_ties(cells: Cells, evidence: Array) -> Array:
    """n x q targets, ∝ P(class | set) · evidence, where the evidence is P(class | x) / P(class).

    A class that is common in other sets need not be common in this one. So P(class | set) starts
    from even shares, and only the evidence of the set's own rows moves it. Where that is weak,
    the targets stay unsure.
    """
    even = cells.dimensions.normalise(cells.likelihood)
    targets = cells.targets(evidence)
    for j, block in enumerate(cells.dimensions.blocks):
        rows = np.flatnonzero(~cells.fixed[:, j])
        sets = row_codes(even[:, block])[rows]
        for _ in range(MIX_ROUNDS):
            counts = np.zeros_like(even[:, block])
            np.add.at(counts, sets, targets[rows, block])
            mix = counts[sets] + IMAGINARY_ROWS * even[rows, block]
            targets[rows, block] = posterior(evidence[rows, block], mix)
    return targets


def find_sources(table: pd.DataFrame, cells: Cells) -> list[int]:
    """The positions of the table's columns to hide while the sets are settled.

    A column fixes a dimension's sets if rows that share its value share those sets. Only pairs
    with an ambiguous row count. The columns that it determines in turn, such as a word's ending,
    are hidden too.
    """
    columns = [_codes(column) for _, column in table.items()]
    everyone, hidden = np.ones(len(cells), dtype=bool), set()
    for j, listed in enumerate(cells.dimensions.split(cells.likelihood > 0)):
        known = cells.weights[:, j] > 0
        sets = row_codes(listed)  # Equal sets get equal numbers.
        ambiguous = known & (listed.sum(axis=1) > 1) & ~cells.fixed[:, j]
        if not ambiguous.any():
            continue
        labelled = sets[known], ambiguous[known], cells.groups[known]
        fixing = [c for c, codes in enumerate(columns) if _fixes(codes[known], *labelled)]
        if not fixing:
            continue
        # A finer column, such as a word with its neighbour, would determine the neighbour too.
        coarsest = min((columns[c] for c in fixing), key=np.max)  # the fewest distinct values
        for c, codes in enumerate(columns):
            if c in fixing or _fixes(coarsest, codes, everyone, cells.groups):
                hidden.add(c)
    return sorted(hidden)


def warn_of_sources(names: list[Any], hidden: Array, *, found: bool) -> None:
    """Warn if these features leave every column ``hidden``, or if they were ``found`` by us."""
    shown = f"{names[:12]}{' and more' if len(names) > 12 else ''}"
    if hidden.all():
        warn(
            f"The candidate sets depend on the features {shown}, and no other feature is left "
            "to tell their candidates apart, so the model is unsure between them. Add features "
            "that did not make the sets, or pass some true labels as checked=."
        )
    elif found:
        warn(
            f"The candidate sets seem to be fixed by the features {shown}, so a model could "
            "satisfy every set and still be wrong. AutoMDPL settles the candidates without "
            "those features first. Pass sets_from=[...] to confirm or correct the list, or "
            "sets_from=[] to turn this off."
        )


def _codes(column: pd.Series) -> Array:
    """Equal values get equal codes. −1 is no value: a gap, or the zero of a one-hot column."""
    if column.dtype == object:
        column = column.map(str, na_action="ignore")  # Cells may be lists.
    codes, values = pd.factorize(column)
    if set(values) <= {0, 1}:
        codes[column.eq(0).to_numpy(bool, na_value=False)] = -1
    return np.asarray(codes)


def _fixes(cause: Array, effect: Array, counted: Array, groups: Array) -> bool:
    """Whether Cohen's κ = (observed − chance) / (1 − chance) is high, for sharing ``effect``.

    ``observed`` is over the pairs that share ``cause``, and ``chance`` over all pairs. A pair must
    have a ``counted`` row, and must not lie within one group, where rows are near copies.
    """

    def pairs(*keys: Array) -> int:
        """Those with equal keys, by inclusion and exclusion."""
        everyone, others = cause >= 0, (cause >= 0) & ~counted
        return (
            _pairs(everyone, *keys)
            - _pairs(others, *keys)
            - _pairs(everyone, *keys, groups)
            + _pairs(others, *keys, groups)
        )

    sharing = pairs(cause)
    if sharing < LEAST_PAIRS:
        return False
    observed = pairs(cause, effect) / sharing
    if observed <= LEAST_AGREEMENT:
        return False
    chance = np.mean(np.bincount(effect + 1)[effect[counted] + 1] - 1) / (len(effect) - 1)
    return bool(observed - chance > LEAST_AGREEMENT * (1 - chance))


def _pairs(rows: Array, *keys: Array) -> int:
    """How many pairs of these rows are equal in every key."""
    codes = np.zeros(rows.sum(), dtype=np.int64)
    for key in keys:
        codes = pd.factorize(codes * (key.max() + 2) + key[rows] + 1)[0]
    counts = np.bincount(codes)
    return int(counts @ (counts - 1)) // 2
