"""The syntax of one label cell: brackets, quotation marks and separators.

Nothing here looks at other cells. ``words`` and ``separators`` decide which cuts a column gets.
"""

import ast
import json
import re
from collections.abc import Container
from functools import lru_cache
from typing import Any

from ...data.values.dates import is_date
from ...data.values.spelling import fold, listing, tidy

_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|“[^”]*”|\u2018[^\u2019]*\u2019)(?!\w)"""
#: What Python and NumPy print around a collection, and NumPy around one value.
_WRAPPER = re.compile(r"(?:frozenset|set|list|array|Counter)\((.*?)(?:, dtype=[^)]*)?\)", re.S)
_SCALAR = re.compile(r"np\.\w+\((.*)\)", re.S)
_VOTE = re.compile(rf"({_QUOTED}|[^:]+?)\s*:\s*(?:np\.\w+\()?(\d+(?:\.\d+)?)\)?")  # 'oak': 2
_RECORD = re.compile(r"""(\[\s*)?\{\s*["'].*:""", re.S)  # the start of {"key": or [{"key":
_INTERVAL = re.compile(r"\([^][(),]+,[^][(),]+\]|\[[^][(),]+,[^][(),]+\)")
#: No separator counts inside these.
_SHIELDED = (
    rf"{_QUOTED}"
    r"|[(\[][^][()]*[)\]]"  # a remark in brackets
    r"|(?i:(?<![^\W_])(?:n/a|w/o|and/or)(?![^\W_]))|\+/-"
    r"|[$€£]\d{1,3}(?:,\d{3})+(?!\d)"  # a price
    r"|(?<![\w.,:])(?!^[\d,]+$)\d{1,3}(?:,\d{3})+(?![\w.,:])"  # <2,500, but not the codes 101,205
    r"|\w+://\S+"  # an address
    r"|(?i: or (?:more|less|fewer|higher|lower|above|below|over|under|older)\b)"  # an open range
)
#: What may stand between two labels: any sign that is not part of a word, a number or a range.
MARK = re.compile(
    r"""[^\w\s.'"\u2018-\u201d()[\]{}<>≤≥?!%°$€£+\-\u2010-\u2014\u0300-\u036f]|\b ?\+ ?\b"""
)
_GAP = re.compile(rf",?\s+(?i:or|and)\s+|\s*(?:{MARK.pattern})\s*|\s+")
_TO_ASCII = str.maketrans("\uff5c\u00a6\uff0c\u3001\uff1b\uff0f", "||,,;/")  # East Asian marks
_MOST_WORDS = 20  # in one known label; without a limit, cutting a long text takes quadratic time


def split(text: str, mark: str) -> list[str]:
    """Split at a mark, but not inside quotation marks, brackets, a date or ``N/A``.

    >>> split("N/A / 'Black/White' / grey (dark/light)", "/")
    ['N/A', "'Black/White'", 'grey (dark/light)']
    """
    # The mark is sought in a copy of the same length, in which it has only one spelling.
    plain = text
    if mark.isascii() and not text.isascii():
        plain = text.translate(_TO_ASCII)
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
    if (record := _tools_record(text)) is not None:
        return [json.dumps(label, ensure_ascii=False) for label in chosen_labels(record)]
    if re.fullmatch(r"\[\s*\[.*\]\s*\]", text, re.S):
        raise ValueError("it holds lists inside a list, as spans do. Label whole items instead.")
    if text.startswith("c("):  # a vector of R
        text = text[1:]
    if text[:1] + text[-1:] in ("{}", "[]", "()"):
        return _items(text[0], text[1:-1].strip(), text[-1])
    return None


def _items(opening: str, body: str, closing: str) -> list[str] | None:
    """Cut what stands between two brackets, or return None if they are part of a label."""
    unquoted = re.sub(_QUOTED, "", body)
    if closing in unquoted.partition(opening)[0]:
        return None  # "[a] or [b]": the first bracket does not enclose the cell
    for mark in "|;,":
        if (parts := split(body, mark)) != [body]:
            return parts
    if not unquoted.strip():
        return re.findall(_QUOTED, body)  # NumPy prints arrays without commas
    if opening == "(":
        return None  # a remark, such as "(none)"
    if re.fullmatch(r"[-\d.\s]+", body):
        return body.split()  # an array of numbers
    return [body]


def _tools_record(text: str) -> Any:
    """Parse a cell such as ``{"choices": ["oak"]}``. Return None for votes and any other text."""
    if not _RECORD.match(text):
        return None
    for parse in (json.loads, ast.literal_eval):
        try:
            value = parse(text)
        except (ValueError, SyntaxError, TypeError, RecursionError):
            continue
        if isinstance(value, list):
            return value
        if isinstance(value, dict) and any(type(n) not in (int, float) for n in value.values()):
            return value
    return None


def chosen_labels(answer: Any) -> list[str]:
    """Return the labels in a tool's record of an answer. A nested choice is named by its path.

    >>> chosen_labels([{"tree": {"oak": True, "elm": False}}])
    ['oak']
    >>> chosen_labels({"choices": [["tree"], ["tree", "oak"], "shrub"]})
    ['tree > oak', 'shrub']
    """
    if isinstance(answer, dict):
        if all(isinstance(ticked, bool) for ticked in answer.values()):
            return [str(option) for option, ticked in answer.items() if ticked]
        if len(answer) > 1:
            raise ValueError(
                f"it holds {listing(answer)} at once. Give each answer its own column."
            )
        return chosen_labels(*answer.values())
    if not isinstance(answer, list):
        return [str(answer)]
    paths = []
    for choice in answer:
        if isinstance(choice, list):
            paths.append(" > ".join(map(str, choice)))
        else:
            paths += chosen_labels(choice)
    # A choice that only leads to another is no label.
    return [path for path in paths if not any(own.startswith(f"{path} > ") for own in paths)]


def votes(text: str, items: list[str]) -> tuple[list[str], list[float] | None]:
    """Return the labels of a bracketed cell and, if it is ``{'a': 2, 'b': 1}``, their counts."""
    pairs = [pair for item in items if (pair := _VOTE.fullmatch(item))]
    # {9:30, 10:15} is a set of times.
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
    # Word i is text[starts[i] : ends[i]], and rest[i] holds the labels from there to the end.
    rest: dict[int, list[str]] = {len(starts): []}
    for i in reversed(range(len(starts))):
        for j in reversed(range(i, min(i + _MOST_WORDS, len(starts)))):
            piece = text[starts[i] : ends[j]]
            if j + 1 in rest and (not piece or fold(unquote(piece)) in known):
                rest[i] = [piece] * bool(piece) + rest[j + 1]
                break
    return rest.get(0)
