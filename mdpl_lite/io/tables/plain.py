"""Columns of numbers that a program wrote, which need no look at each cell's form."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...common.arrays import Array
from .grid import Numbers, Stored

_BLANKS = dict.fromkeys(["", "?", "NA", "N/A"], "nan")
_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*")
_ZERO_FIRST = re.compile(r"\n\s*0\d")  # as in the code 007


class PlainNumbers(NamedTuple):
    """A column of numbers that a program wrote."""

    values: Array
    mark: str  # the decimal mark that the values assume
    evidence: list[str]  # a cell that proves the mark, or else one such as 1.234, or else none


def plain_numbers(cells: Sequence[str]) -> PlainNumbers | None:
    """Read a column that a program wrote, quickly, or return None if it is anything else."""
    if isinstance(cells, Numbers):
        return PlainNumbers(cells.values.astype(float), ".", [])
    text = "\n".join(cells)
    mark = "," if "," in text and "." not in text else "."
    if "_" in text or _ZERO_FIRST.search("\n" + text) or text.count("\n") >= len(cells):
        return None
    plain = cells if mark == "." else text.replace(",", ".").split("\n")
    try:
        values = np.fromiter(map(float, map(_BLANKS.get, plain, plain)), float, len(cells))
    except ValueError:
        return None
    doubtful: list[str] = []
    for cell in cells:
        if mark in cell and not isinstance(cell, Stored):
            if not _THOUSANDS.fullmatch(cell):
                return PlainNumbers(values, mark, [cell])
            doubtful = doubtful or [cell]
    return PlainNumbers(values, mark, doubtful)
