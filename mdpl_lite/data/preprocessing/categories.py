"""Columns of categories, ordered or not, and how a later table's values are matched to them."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...common.arguments import warn
from ...common.arrays import Array
from ..values.spelling import FEW_ROWS
from .columns import Column, as_strings, distinct, spell
from .vocabulary import Key, conceal, hashed, positions, shown

_NUMBER = re.compile(r"-?[0-9]{1,20}(\.[0-9]{1,8})?")
_BOOLEANS = {"true": "1", "false": "0"}


@dataclass
class _Levels(Column):
    """Finds a value among ``values``: as it is spelt, or else by its plain form."""

    values: list[Key]
    unseen_rate: float = 0.0
    """The share of new values that is expected to match none of them."""
    look_alikes: list[str] = field(default_factory=list)
    """Training values that were not kept, and must not be taken for one that was."""

    def _codes(self, column: pd.Series) -> Array:
        """Each row's position among the values, or -1. A missing value is the category ""."""
        rows, values = distinct(column)
        found = [self._position(spell(value)) for value in values]
        codes: Array = np.array([*found, self._position("")])[rows]
        if self._too_many_unseen(codes[rows >= 0] < 0):
            warn(
                f"Feature {column.name!r} has values such as {values[found.index(-1)]!r} where "
                f"training had {list(map(shown, self.values[:3]))}. Almost none was seen in "
                "training, so the feature adds nothing to these rows' predictions."
            )
        return codes

    def _position(self, value: str) -> int:
        if value in self._positions:
            return self._positions[value]
        form = _plain_form(value)
        return self._positions.get(hashed(form), self._by_plain_form.get(form, -1))

    @cached_property
    def _positions(self) -> dict[Key, int]:
        return dict.fromkeys(self.look_alikes, -1) | positions(self.values)

    @cached_property
    def _by_plain_form(self) -> dict[str, int]:
        """A form that two values share, such as that of "AA" and "aa", finds neither."""
        found: dict[str, int] = {}
        for value, position in self._positions.items():
            form = _plain_form(shown(value))
            found[form] = -1 if form in found else position
        return found

    def _too_many_unseen(self, unseen: Array) -> bool:
        """Nine values in ten are unseen, in a column where that is unlikely to be chance."""
        like_an_id = self.unseen_rate > 0.5
        if like_an_id or len(unseen) < 2 or unseen.mean() < 0.9:
            return False
        return bool(self.unseen_rate ** unseen.sum() < 0.05)


class Categories(_Levels):
    """One output for each category, which is 1 in its rows."""

    def labels(self) -> list[str]:
        return [f"{self.name}={shown(value)}" for value in self.values]

    def encode(self, column: pd.Series) -> Any:
        codes = self._codes(column)
        rows = np.flatnonzero(codes >= 0)
        return rows, codes[rows], np.ones(len(rows))


class Ranks(_Levels):
    """One output: the position of a value among ordered categories."""

    def encode(self, column: pd.Series) -> Any:
        codes = self._codes(column)
        return np.where(codes < 0, np.nan, codes)[:, None]


def learn_categories(column: pd.Series, most: int, min_count: int, private: bool) -> Categories:
    """Keep a training column's commonest values."""
    counts = pd.Series(Counter(as_strings(column)), dtype=int).sort_index()
    kept = counts[counts >= min_count].nlargest(most)
    values = kept.index.tolist()
    look_alikes = []
    if private:
        values = list(conceal(kept.to_dict(), _plain_form))
    else:
        forms = set(map(_plain_form, values))
        look_alikes = [v for v in counts.index.difference(values) if _plain_form(v) in forms]
    # Good and Turing's estimate: a new value matches about as often as a training value would
    # have, had its own row been left out. One more unmatched row keeps the rate above zero.
    filled = counts.drop("", errors="ignore").sum()
    matched = kept[kept > min_count].drop("", errors="ignore").sum()
    return Categories(column.name, values, float(1 - matched / (filled + 1)), look_alikes)


def learn_ranks(column: pd.Series, private: bool) -> Ranks:
    """Keep the order of an ordered Categorical."""
    values: list[Key] = []
    for value, count in column.value_counts(sort=False).items():
        if private and count < FEW_ROWS:
            values.append(hashed(_plain_form(spell(value))))
        else:
            values.append(spell(value))
    return Ranks(column.name, values)


def _plain_form(value: str) -> str:
    """Without capitals or spaces, with True as 1, and with one spelling for each number."""
    form = "".join(unicodedata.normalize("NFKC", value).casefold().split())
    form = _BOOLEANS.get(form, form)
    return str(Decimal(form).normalize()) if _NUMBER.fullmatch(form) else form
