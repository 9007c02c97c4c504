"""The syntax of one label cell: brackets, quotation marks and separators."""

import json
import re
from collections.abc import Container
from functools import lru_cache

from ...data.values.dates import is_date
from ...data.values.spelling import fold, tidy
from .records import nested_answer

_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|“[^”]*”|\u2018[^\u2019]*\u2019)(?!\w)"""
_WRAPPER = re.compile(r"(?:frozenset|set|list|array|Counter)\((.*?)(?:, dtype=[^)]*)?\)", re.S)
_SCALAR = re.compile(r"np\.\w+\((.*)\)", re.S)
_VOTE = re.compile(rf"({_QUOTED}|[^:]+?)\s*:\s*(?:np\.\w+\()?(\d+(?:\.\d+)?)\)?")
_INTERVAL = re.compile(r"\([^][(),]+,[^][(),]+\]|\[[^][(),]+,[^][(),]+\)")
# No separator counts inside these: quoted text, a remark in brackets, a price, a few set phrases.
_SHIELDED = (
    rf"{_QUOTED}|[(\[][^][()]*[)\]]|(?i:(?<![^\W_])(?:n/a|w/o|and/or)(?![^\W_]))"
    r"|[$€£]\d{1,3}(?:,\d{3})+(?!\d)"
    r"|(?<![\w.,:])(?!^[\d,]+$)\d{1,3}(?:,\d{3})+(?![\w.,:])"  # <2,500, but not the codes 101,205
    r"|\+/-|\w+://\S+|(?i: or (?:more|less|fewer|higher|lower|above|below|over|under|older)\b)"
)
#: What may stand between two labels: any sign that is not part of a word, a number or a range.
MARK = re.compile(
    r"""[^\w\s.'"\u2018-\u201d()[\]{}<>≤≥?!%°$€£+\-\u2010-\u2014\u0300-\u036f]|\b ?\+ ?\b"""
)
_GAP = re.compile(rf",?\s+(?i:or|and)\s+|\s*(?:{MARK.pattern})\s*|\s+")
_SAME = str.maketrans("\uff5c\u00a6\uff0c\u3001\uff1b\uff0f", "||,,;/")


def split(text: str, mark: str) -> list[str]:
    """Split at a mark, but not inside quotation marks, brackets, a date or ``N/A``.

    >>> split("N/A / 'Black/White' / grey (dark/light)", "/")
    ['N/A', "'Black/White'", 'grey (dark/light)']
    """
    plain = text if text.isascii() or not mark.isascii() else text.translate(_SAME)
    if mark == " or ":
        plain = re.sub("(?i) or ", mark, plain)
    if mark not in plain or is_date(text):
        return [text]
    parts, start = [], 0
    for found in re.finditer(rf"{_SHIELDED}|(?P<mark>{re.escape(mark)})", plain):
        if found["mark"]:
            parts.append(text[start : found.start()])
            start = found.end()
    return [part.strip() for part in [*parts, text[start:]] if part.strip()]


@lru_cache(maxsize=2**15)
def unquote(text: str) -> str:
    """Tidy a label, without the quotation marks that Python, JSON or a typist put around it."""
    text = text.strip()
    if scalar := _SCALAR.fullmatch(text):
        text = scalar[1]
    if re.fullmatch(_QUOTED, text):
        text = re.sub(r"\\(x[0-9a-f]{2}|u[0-9a-fA-F]{4}|[\\'\"/nt])", _unescape, text[1:-1])
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return tidy(text)


def _unescape(found: re.Match[str]) -> str:
    code = found[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else " " if code in "nt" else code


def is_interval(text: str) -> bool:
    """Recognise ``(0, 10]``, the label that pandas and R give to a bin."""
    return bool(_INTERVAL.fullmatch(text))


def bracketed(text: str) -> list[str] | None:
    """Return the items of a cell written as a set, list, tuple or mapping, or else None.

    >>> bracketed("frozenset({'a', 'b, c'})"), bracketed("[1 2]"), bracketed("(none)")
    (["'a'", "'b, c'"], ['1', '2'], None)
    """
    if wrapped := _WRAPPER.fullmatch(text):
        return bracketed(wrapped[1] or "[]")
    if (chosen := nested_answer(text)) is not None:
        return [json.dumps(label, ensure_ascii=False) for label in chosen]
    if re.fullmatch(r"\[\s*\[.*\]\s*\]", text, re.S):
        raise ValueError("it holds lists inside a list, as spans do. Label whole items instead.")
    if text.startswith("c("):
        text = text[1:]
    if text[:1] + text[-1:] not in ("{}", "[]", "()"):
        return None
    body = text[1:-1].strip()
    bare = re.sub(_QUOTED, "", body)
    if 0 <= bare.find(text[-1]) < (bare + text[0]).find(text[0]):
        return None  # "[a] or [b]": the first bracket does not enclose the cell
    for mark in "|;,":
        if (parts := split(body, mark)) != [body]:
            return parts
    if not bare.strip():
        return re.findall(_QUOTED, body)  # NumPy prints arrays without commas
    if text[0] == "(":
        return None
    return body.split() if re.fullmatch(r"[-\d.\s]+", body) else [body]


def votes(text: str, items: list[str]) -> tuple[list[str], list[float] | None]:
    """Return the labels of a bracketed cell and, if it is ``{'a': 2, 'b': 1}``, their counts."""
    pairs = [pair for item in items if (pair := _VOTE.fullmatch(item))]
    times = any(re.fullmatch(r"\d+:\d+", item) for item in items)
    if "{" not in text or len(pairs) < len(items) or times:
        return items, None
    return [pair[1] for pair in pairs], [float(pair[2]) for pair in pairs]


def split_into(text: str, known: Container[str]) -> list[str] | None:
    """Cut text into known labels (given by their ``fold`` keys), the longest first, if it can be.

    >>> split_into("Black/White/Brown", {"black", "white", "black/white", "brown"})
    ['Black/White', 'Brown']
    """
    gaps = list(_GAP.finditer(text))
    starts = [0, *(gap.end() for gap in gaps)]
    ends = [*(gap.start() for gap in gaps), len(text)]
    rest: dict[int, list[str]] = {len(starts): []}
    for i in reversed(range(len(starts))):
        for j in reversed(range(i, min(i + 20, len(starts)))):
            piece = text[starts[i] : ends[j]]
            if j + 1 in rest and (not piece or fold(unquote(piece)) in known):
                rest[i] = [piece] * bool(piece) + rest[j + 1]
                break
    return rest.get(0)
