"""Columns of numbers, and their values as floats. A time is a number of seconds."""

import datetime
import math
from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ...common.arguments import warn
from ...common.arrays import Array
from ..values.numbers import is_missing
from ..values.spelling import listing
from ..values.typer import guess_type
from .columns import Column, bad_cell, distinct, has_date_dtype
from .vocabulary import hashed

# With no more distinct numbers than this, a column of strings works as categories too.
_FEW_VALUES = 10
# Codes can look like decimals ("1.3" for two ticked boxes), but seldom take more values than this.
_MOST_DECIMAL_CODES = 50
# Other words than the marks for "missing", such as "pending", may fill this share of the rows.
_RARE_SHARE = 0.05
_DATE = datetime.date | np.datetime64 | pd.Period
_QUANTITY = Real | Decimal | _DATE | datetime.time | datetime.timedelta
_EPOCH = np.datetime64(0, "s")
_SECOND = np.timedelta64(1, "s")


@dataclass
class Numbers(Column):
    """One output: the value. A date is the seconds since 1970."""

    words: list[int] = field(default_factory=list)
    """Hashes of the words that stood for a missing value in training."""

    def encode(self, column: pd.Series) -> Any:
        dtype = column.dtype
        if dtype.kind in "biuf":
            numbers = column.to_numpy(dtype=float)
        elif dtype.kind == "M" and not isinstance(dtype, pd.ArrowDtype):
            numbers = (column.to_numpy("datetime64[us]") - _EPOCH) / _SECOND  # in UTC
        else:
            numbers = self._parsed(column)
        if np.isinf(numbers).any():
            raise bad_cell(column, np.isinf(numbers), "finite numbers")
        return numbers[:, None]

    def _parsed(self, column: pd.Series) -> Array:
        """A new word is an error, unless it marks a missing value or training had words too."""
        codes, values = distinct(column)
        read = [_number(value) for value in values]
        new = []
        for code in np.flatnonzero(np.isnan(read)):
            if not (self.words or is_missing(str(values[code]))):
                raise bad_cell(column, codes == code, "finite numbers")
            if hashed(str(values[code])) not in self.words:
                new.append(values[code])
        if new:
            warn(f"Feature {column.name!r} holds numbers, so {listing(new, 3)} is read as missing.")
        return np.array([*read, np.nan])[codes]


def type_of(column: pd.Series) -> str:
    """What a column's dtype says, or else what ``read_table`` would take its values for."""
    if has_date_dtype(column):
        return "date"
    if column.dtype.kind in "iufm":
        return "number"
    codes, values = distinct(column)
    rows: Counter[str] = Counter()
    for value, count in zip(values, np.bincount(codes[codes >= 0])):
        if isinstance(value, datetime.timedelta):  # whose text, "2 days, 0:00:00", has words
            value = value.total_seconds()
        rows[str(value)] += count
    return guess_type(rows)


def holds_quantities(column: pd.Series) -> bool:
    """Whether every value is a number, a date or a time already, and none is a string."""
    if column.dtype.kind in "iufmM":
        return True
    values = distinct(column)[1]
    if not values:
        return bool(column.dtype == object)
    return all(isinstance(value, _QUANTITY) and not isinstance(value, bool) for value in values)


def learn_numeric_strings(column: pd.Series) -> Numbers | None:
    """Read strings that look like numbers, with a warning, or return None if that could harm.

    Units and commas are left to ``read_table``, which has the options that settle them.
    """
    codes, values = distinct(column)
    counts = np.bincount(codes[codes >= 0])
    numbers = np.array(list(map(_number, values)))
    is_word = np.isnan(numbers)
    words = list(map(str, compress(values, is_word)))
    is_mark = np.array(list(map(is_missing, words)), dtype=bool)
    n_read = counts[~is_word].sum()
    n_lost = counts[is_word][~is_mark].sum()
    n_numbers = np.sum(~is_word)
    if n_numbers < 2 or n_lost > _RARE_SHARE * (n_read + n_lost):
        return None
    if n_lost and n_numbers <= _FEW_VALUES:
        return None
    # Without a word among them, numbers that repeat, as postcodes do, are strings on purpose.
    if not words and not _are_measurements(numbers, n_read):
        return None
    missing = f", with {listing(words, 3)} as missing" if words else ""
    warn(
        f"Feature {column.name!r} holds strings, but is read as numbers{missing}. If its "
        "values are categories, convert it with astype('category')."
    )
    return Numbers(column.name, sorted(map(hashed, words)))


def _are_measurements(numbers: Array, n_rows: int) -> bool:
    """Whether these distinct numbers seldom repeat, or are too many decimals to be codes."""
    many_decimals = len(numbers) > _MOST_DECIMAL_CODES and (numbers % 1 > 0).any()
    return bool(many_decimals or len(numbers) > max(_FEW_VALUES, n_rows / 2))


def _number(value: Any) -> float:
    """One value as a float, or NaN if it is no number."""
    if isinstance(value, str):
        try:
            number = float(value)
        except ValueError:
            return math.nan
        # Python would also read "1_000" and "Infinity".
        return number if math.isfinite(number) and "_" not in value else math.nan
    if isinstance(value, _DATE):
        moment = pd.Timestamp(getattr(value, "start_time", value))
        return float((moment.to_datetime64() - _EPOCH) / _SECOND)
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return float(pd.Timedelta(value).total_seconds())
    if isinstance(value, datetime.time):
        return 3600 * value.hour + 60 * value.minute + value.second + value.microsecond / 1e6
    return float(value) if isinstance(value, Real | Decimal | np.bool_) else math.nan
