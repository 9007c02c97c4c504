"""Numbers as people write them: ``1,234.5``, ``1.234,5``, ``(12)``, ``12 %``, ``$12``."""

import re
import unicodedata
from typing import Any, NamedTuple

import numpy as np

from .spelling import NOTHING, tidy

#: What people write for "not measured". Among words, and as labels, most of these are real values.
_MISSING = {word.lower() for word in NOTHING} | {
    *["na", "n/a", "n.a.", "n.a", "nan", "nat", "null", "none", "nil", "missing", "unknown"],
    *["n.d.", "nd", "tbd", "\\n", "-", "--", "---", "\u2013", "\u2014", ".", "..", "..."],
}
_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺]|(?:USD|EUR|GBP|CHF|JPY|CNY|INR|Rs\.?|kr\.?)(?= ))"
_WRITTEN = re.compile(
    rf"(?P<sign>[-+]?) ?(?P<before>{_CURRENCY}?) ?(?P<inner>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,]|[ '](?=\d{3}(?!\d)))*)(?P<power>(?:[eE][-+]?\d+)?)"
    r"(?P<minus>-?) ?(?P<after>(?:[%‰€$£¥°\"']|[^\W\d_])(?:[^\W\d_]|[/.·]){0,9}[23]?)?"
)
_FORMS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(,\d{2,3})*(,\d{3})|\d{1,3}([ ']\d{3})+)(\.\d*)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}(\.\d{3})+|\d{1,3}([ ']\d{3})+)(,\d+)?"),
}


class Value(NamedTuple):
    """A number or date under each convention (decimal mark, or ``dayfirst``) that it may follow."""

    under: dict[Any, float]
    shows: Any = None  # the convention, if the cell itself tells
    unit: str = ""

    @property
    def ambiguous(self) -> bool:
        """Whether, like ``1,234`` and ``01/02/2024``, the cell has two values."""
        return self.shows is None and len(set(self.under.values())) > 1

    def given(self, convention: Any) -> float:
        """Return the value under a convention, or else under the one that the cell follows."""
        return self.under.get(convention, next(iter(self.under.values())))


def is_missing(cell: str) -> bool:
    """Say whether a cell among numbers or dates means that there is no value."""
    text = tidy(cell).lower()
    return text in _MISSING or text.strip("$€£ ") == "-"


def parse_number(cell: str) -> Value | None:
    """Read one cell, or return None if it is not a number.

    >>> parse_number("(1.234,5 €)")
    Value(under={',': -1234.5}, shows=',', unit='€')
    >>> parse_number("1,234").under
    {'.': 1234.0, ',': 1.234}
    """
    text = unicodedata.normalize("NFKC", cell).strip()
    text = text.replace("\u2212", "-").replace("\u2013", "-").replace("\u2019", "'").lstrip("'")
    owed = text.startswith("(") and text.endswith(")")
    found = _WRITTEN.fullmatch(text[1:-1] if owed else text)
    if not found:
        infinite = text.lower().lstrip("+-") in ("inf", "infinity", "∞")
        return Value({".": np.inf}) if infinite else None
    sign = -1 if owed or "-" in found["sign"] + found["inner"] + found["minus"] else 1
    unit = found["before"] + (found["after"] or "")
    values = {}
    for mark in ".,":
        if _FORMS[mark].fullmatch(found["digits"]):
            digits = re.sub(rf"[^\d{mark}]", "", found["digits"]).replace(",", ".")
            value = sign * float(digits + found["power"])
            # A spreadsheet stores 12% as 0.12, and its CSV must read as the workbook does.
            values[mark] = float(f"{value / 100:.15g}") if unit == "%" else value
    shows = min(values) if len(values) == 1 else None
    return Value(values, shows, unit.rstrip(".")) if values else None


def unit_key(unit: str) -> str:
    """Return a key that is equal for spellings of one unit, but not for milli and mega, or bytes.

    >>> unit_key("Years"), unit_key("KG"), unit_key("mW"), unit_key("MW"), unit_key("ms")
    ('year', 'kg', 'mw', 'Mw', 'ms')
    """
    if re.fullmatch(r"[kKMGT][bB](/s|ps)?", unit):
        return unit.replace("K", "k")
    prefix = unit[0] if re.fullmatch(r"M([A-Z][a-z]?|[gmt])(/.+)?", unit) else unit[:1].lower()
    return prefix + re.sub(r"(?<=\w)s$", "", unit[1:].lower())
