"""When two pieces of typed text are the same word."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache

from ...common.files import from_text

Label = str | int | float

FEW_ROWS = 5
"""What fewer training rows have is too rare to name in a saved model, or to be a pattern."""

# Zero-width and direction marks, soft hyphens, NULs and terminal colours: pasted, never typed.
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_WHOLE = re.compile(r"(-?(?:0|[1-9]\d*))\.0*")
_PLAIN_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,14}|-?(?:0|[1-9][0-9]*)\.[0-9]*[1-9]")
_MARKS = str.maketrans("\u2018\u2019\u2010\u2013\u2212", "''---")

#: What a cell holds when it says nothing: a blank, a question mark or a spreadsheet's error.
NOTHING = frozenset(
    ["", "?", "??", "???", "\uff1f", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!"]
    + ["#NULL!", "#NV", "<NA>"]
)

#: The scripts that put no spaces between words, as ranges for a regular expression.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai and Lao, Burmese, Khmer
    "\u3040-\u30ff\uff66-\uff9f"  # Japanese kana, in full and half width
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Chinese characters
)


def tidy(text: str) -> str:
    """Compose accents, drop invisible marks and surplus spaces, and write ``1.0`` as ``1``."""
    if text.isascii() and text.isalnum():
        return str(text)
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    text = " ".join(text.split())
    if text.startswith('="') and text.endswith('"') and text.count('"') == 2:
        text = text[2:-1]  # how exports keep a spreadsheet from turning 007 into 7
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else from_text(text)


@lru_cache(maxsize=2**15)
def fold(text: str) -> str:
    """Return a key that is equal for all spellings of one word.

    >>> fold(" Husky.") == fold("HUSKY"), fold("1.0") == fold("1"), fold("007") == fold("7")
    (True, True, False)
    """
    key = tidy(unicodedata.normalize("NFKC", text)).casefold().translate(_MARKS)
    return re.sub(" ?/ ?", "/", key).rstrip(".") or key


def usual_spellings(counts: Mapping[str, int], known: Iterable[str] = ()) -> dict[str, str]:
    """Map each word to its spelling in ``known``, or else to its commonest spelling.

    A tie goes to the spelling whose capitals match most of the other words.
    """
    known = list(known)
    share = Counter((word.islower(), word.isupper()) for word in counts)

    def rank(word: str) -> tuple[int, bool, int]:
        odd = word.endswith(".") or not unicodedata.is_normalized("NFKC", word)
        return -counts[word], odd, -share[word.islower(), word.isupper()]

    usual = {fold(word): word for word in known}
    exact = set(known)
    return {
        word: word if word in exact else usual.setdefault(fold(word), word)
        for word in sorted(counts, key=rank)
    }


def as_labels(words: Iterable[str]) -> dict[str, Label]:
    """Turn words into numbers if every one survives the trip, which ``007`` would not."""
    words = list(words)
    if not all(_PLAIN_NUMBER.fullmatch(word) for word in words):
        return {word: word for word in words}
    number = float if any("." in word for word in words) else int
    return {word: number(word) for word in words}


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items for a message."""
    quoted = [repr(_shorten(item)) for item in items]
    more = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more


def _shorten(item: object) -> object:
    """Cut out the middle, since the names of a question's columns differ only at the end."""
    text = str(item)
    return item if len(text) < 60 else f"{text[:30]}...{text[-27:]}"
