"""The TF-IDF of the words and pairs of words in a column of free text."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

from ...common.arrays import Array
from ..values.spelling import UNSPACED
from .columns import Column, as_strings
from .vocabulary import Key, conceal, hashed, positions, shown

MAX_TERMS = 20_000

_WORD = r"(?u)\b\w\w+\b"  # scikit-learn's
# A few quotations in another script do not change how a column is divided into words.
_OTHER_SCRIPT_SHARE = 0.02


@dataclass
class Terms(Column):
    """One output for each term: (1 + log count) * idf, with each row scaled to length 1."""

    terms: list[Key]
    idf: Array
    other_script: bool = False
    """Whether words are found as in Chinese or Hindi."""

    def labels(self) -> list[str]:
        return [f"{self.name}:{shown(term)}" for term in self.terms]

    def encode(self, column: pd.Series) -> Any:
        rows, outputs, counts = self._count(as_strings(column))
        weights = (1 + np.log(counts)) * self.idf[outputs]
        lengths = np.sqrt(np.bincount(rows, weights**2))
        return rows, outputs, weights / lengths[rows]

    def _count(self, texts: Array) -> Array:
        """Three arrays, with an entry for each known term of each text: row, term and count."""
        known = self._positions
        entries: list[int] = []
        for row, text in enumerate(texts):
            terms = _terms(text, self.other_script)
            found = Counter(known[t] if t in known else known.get(hashed(t)) for t in terms)
            del found[None]
            for output, count in found.items():
                entries += row, output, count  # type: ignore[arg-type]
        return np.array(entries, dtype=int).reshape(-1, 3).T

    @cached_property
    def _positions(self) -> dict[Key, int]:
        return positions(self.terms)


def learn_terms(column: pd.Series, min_count: int, private: bool) -> Terms:
    """Keep the commonest terms that at least ``min_count`` rows contain."""
    texts = as_strings(column)
    other_script = _in_other_script(texts)
    analyzer = partial(_terms, other_script=other_script)
    counter = CountVectorizer(analyzer=analyzer, min_df=min_count)
    try:
        matrix = counter.fit_transform(texts)  # rows x terms, in alphabetical order
    except ValueError:  # No term is left.
        return Terms(column.name, [], np.zeros(0))
    # Not max_features=, whose sort breaks ties differently from one processor to another.
    commonest = np.argsort(-np.ravel(matrix.sum(axis=0)), kind="stable")[:MAX_TERMS]
    kept = np.sort(commonest)
    counts = dict(zip(counter.get_feature_names_out()[kept], matrix.getnnz(axis=0)[kept]))
    if private:
        counts = conceal(counts)
    idf = 1 + np.log((1 + len(texts)) / (1 + np.array(list(counts.values()))))
    return Terms(column.name, list(counts), idf, other_script)


def _terms(text: str, other_script: bool) -> list[str]:
    words = _word_pattern(other_script).findall(text.lower())
    return [*words, *map(" ".join, pairwise(words))]


@cache
def _word_pattern(other_script: bool) -> re.Pattern[str]:
    """In a script without spaces, each character counts as a word.

    Combining marks, such as Hindi's vowel signs, stay in their word: scikit-learn's pattern would
    split the word at each.
    """
    if not other_script:
        return re.compile(_WORD)
    letter, mark = rf"[^\W{UNSPACED}]", f"[{_marks()}]"
    return re.compile(rf"(?=\w)[{UNSPACED}]{mark}*|{letter}(?:{letter}|{mark})+")


def _in_other_script(texts: Array) -> bool:
    beyond_ascii = [text for text in texts if not text.isascii()]
    if not beyond_ascii:
        return False
    sign = re.compile(rf"[{UNSPACED}]|\w[{_marks()}]")
    found = sum(sign.search(text) is not None for text in beyond_ascii)
    return bool(found > _OTHER_SCRIPT_SHARE * (texts != "").sum())


@cache
def _marks() -> str:
    """The combining marks of living scripts. Those that only style an emoji come after U+2000."""
    codes = [*range(0x300, 0x2000), 0x3099, 0x309A, *range(0xA800, 0xAC00)]
    return "".join(c for c in map(chr, codes) if unicodedata.category(c).startswith("M"))
