"""Lists of categories or terms in which the rare ones cannot be read."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..values.spelling import FEW_ROWS

Key = str | int
"""A word as it is spelt, or its hash."""

# Few enough that a hash fits thousands of phone numbers or addresses, and so gives none away.
# Enough that a new word is taken for one of 20,000 hashed ones only 2% of the time.
_HASHES = 2**20


def hashed(word: str) -> int:
    """A short hash that is the same in every process and version."""
    return zlib.crc32(word.encode(errors="replace")) % _HASHES


def conceal(counts: Mapping[str, int], form: Callable[[str], str] = str) -> dict[Key, int]:
    """Given how many rows contain each word, replace each rare word by the hash of its ``form``.

    Hashes come last and sorted, since a word's place in the alphabet would give part of it away.
    """
    common: dict[Any, int] = {}
    rare: Counter[int] = Counter()
    for word, count in counts.items():
        if count >= FEW_ROWS:
            common[word] = count
        else:
            rare[hashed(form(word))] += count
    return common | dict(sorted(rare.items()))


def positions(keys: Iterable[Key]) -> dict[Key, int]:
    """Where each key stands."""
    return {key: position for position, key in enumerate(keys)}


def shown(key: Key) -> str:
    """A key as part of a feature's name."""
    return key if isinstance(key, str) else f"#{key}"
