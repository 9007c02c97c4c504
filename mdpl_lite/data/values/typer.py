"""The one rule for what is free text, which the readers and the preprocessor share."""

import re
from collections.abc import Sequence

_SAMPLE = 2000  # distinct values that are enough to tell text from categories
_OPTIONS = 12  # the most answers that a question usually offers
_UNSPACED_WORD = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u4e00-\u9fff]{2}")  # about two signs


def is_text(cells: Sequence[str]) -> bool:
    """Tell free text from categories by its length, since a text may well be repeated."""
    values = [cell for cell in dict.fromkeys(cells) if cell.strip()][:_SAMPLE]
    words = sum(len(cell.split()) + len(_UNSPACED_WORD.findall(cell)) for cell in values)
    # The options of a question may be short sentences too, but they are few and recur.
    options = len(values) <= min(_OPTIONS, len(cells) / 2)
    return words >= max(len(values), 1) * (10 if options else 4)
