"""Each date's place in time and in the year, week and day."""

from dataclasses import dataclass
from itertools import compress, filterfalse
from typing import Any

import numpy as np
import pandas as pd

from ...common.arguments import warn
from ...common.arrays import Array
from ..values.numbers import is_missing
from .columns import Column, distinct, has_date_dtype
from .numbers import Numbers

_DAY = 86_400
_CYCLES = {"year": 365.2425 * _DAY, "week": 7 * _DAY, "day": _DAY}  # in seconds
_DATES_PER_WORD = 9  # Of ten distinct values, one may be a word such as "pending".


@dataclass
class Dates(Column):
    """The seconds since 1970, and the sine and cosine of the date's angle in each cycle."""

    cycles: list[str]

    def labels(self) -> list[str]:
        waves = [f"{self.name}:{cycle} {wave}" for cycle in self.cycles for wave in ("sin", "cos")]
        return [str(self.name), *waves]

    def encode(self, column: pd.Series) -> Any:
        seconds, unread = _seconds(column)
        if unread:
            warn(
                f"Feature {column.name!r} holds dates, written as 2024-05-31, so values such as "
                f"{unread[0]!r} are read as missing."
            )
        outputs = [seconds]
        for cycle in self.cycles:
            angle = 2 * np.pi * (seconds % _CYCLES[cycle]) / _CYCLES[cycle]
            outputs += np.sin(angle).round(12), np.cos(angle).round(12)  # sin(pi) is not 0
        return np.column_stack(outputs)


def learn_dates(column: pd.Series) -> Dates | None:
    """Find the cycles that a column of dates spans. None if too few of them can be read.

    Strings must begin with the year. Others are left to ``read_table``, which has ``dayfirst=``.
    """
    seconds, unread = _seconds(column)
    seconds = np.unique(seconds[~np.isnan(seconds)])
    if len(seconds) <= _DATES_PER_WORD * len(unread):
        return None
    cycles = []
    for cycle, length in _CYCLES.items():
        # Within less than half a cycle, the angle says only what the date itself says.
        if np.ptp(seconds) >= length / 2 and np.ptp(seconds % length) > 0:
            cycles.append(cycle)
    return Dates(column.name, cycles)


def _seconds(column: pd.Series) -> tuple[Array, list[str]]:
    """The seconds since 1970, in UTC; and the values that are neither dates nor missing."""
    if has_date_dtype(column):
        return np.ravel(Numbers(column.name).encode(column)), []
    codes, values = distinct(column)
    spelt = [str(getattr(value, "start_time", value)).strip() for value in values]
    dates = pd.to_datetime(pd.Series([*spelt, None]), format="ISO8601", utc=True, errors="coerce")
    unread = filterfalse(is_missing, compress(spelt, dates.isna()))
    return _seconds(dates)[0][codes], list(unread)
