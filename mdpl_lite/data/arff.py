"""Weka's ARFF format. SciPy's reader takes neither sparse rows nor string attributes."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from .values.dates import full_year

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_COMMENT = re.compile(rf"({_QUOTED})|%.*")
_WEIGHT = re.compile(r"(?<=[,}\s])\{\s*[-+\d.eE]+\s*\}$")
_TOKEN = re.compile(rf"{_QUOTED}|[^\s,]+")  # to Weka, a space separates as a comma does
_PHRASE = re.compile(rf"\s*({_QUOTED}|[^,]*?)\s*,")  # but other programs leave spaces unquoted
_ENTRY = re.compile(rf"[\s,]*(\d+)\s+({_QUOTED}|[^,]*?)\s*(?:,|$)")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
#: The letters of Java's SimpleDateFormat, as Python's strptime writes them.
_DATE_CODES = {
    **{"y": "%Y", "yy": "%y", "M": "%m", "MMM": "%b", "MMMM": "%B", "d": "%d", "D": "%j"},
    **{"E": "%a", "EEEE": "%A", "H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S"},
    **{"S": "%f", "Z": "%z", "X": "%z", "z": "%z"},
}


@dataclass
class Attribute:
    """One declared column."""

    name: str
    type: str  # number, category, string or date
    values: list[str] = field(default_factory=list)  # of a nominal attribute
    date_format: str = ""  # as Java writes it; by default ISO 8601
    left_out: str = "?"  # the token that a sparse row means by not naming this attribute


@dataclass
class Arff:
    """A file's columns, as text that fits their declarations. Dates are in ISO 8601."""

    relation: str = ""
    attributes: list[Attribute] = field(default_factory=list)
    columns: list[Sequence[str | None]] = field(default_factory=list)  # None is missing
    lines: list[int] = field(default_factory=list)  # of the rows, counted from 1
    weighted: bool = False


def parse_arff(text: str, check_size: Callable[[int], None] = lambda cells: None) -> Arff:
    """Parse dense or sparse ARFF. ``check_size`` is told the number of cells in advance.

    >>> parse_arff("@relation r\\n@attribute a {x, '?'}\\n@data\\nx\\n'?'\\n? % unknown").columns
    [['x', '?', None]]
    """
    arff = Arff()
    stripped = (_COMMENT.sub(r"\1", line).strip() for line in text.split("\n"))
    lines = ((number, line) for number, line in enumerate(stripped, 1) if line)
    for number, line in lines:
        if line.lower().startswith("@data"):
            break
        if line.lower().startswith("@relation"):
            arff.relation = _unquote(line[len("@relation") :].strip())
        else:
            arff.attributes.append(_attribute(line, number))
    else:
        raise ValueError("The ARFF file has no @data line.")
    check_size(len(arff.attributes) * (text.count("\n") - number))

    zeros = [attribute.left_out for attribute in arff.attributes]
    rows = []
    for number, line in lines:
        if weight := _WEIGHT.search(line):
            line, arff.weighted = line[: weight.start()].rstrip(", \t"), True
        sparse = line.startswith("{")
        rows.append(_sparse(line, zeros, number) if sparse else _dense(line, len(zeros), number))
        arff.lines.append(number)
    arff.columns = [
        _column(attribute, tokens, arff.lines)
        for attribute, tokens in zip(arff.attributes, zip(*rows))
    ]
    return arff


def _attribute(line: str, number: int) -> Attribute:
    found = _ATTRIBUTE.fullmatch(line)
    if not found:
        raise ValueError(f"Line {number} should be an @attribute or @data line: {line[:60]!r}.")
    name, kind = _unquote(found[1]), found[2].strip()
    if kind.startswith("{") and kind.endswith("}"):
        body = kind[1:-1]
        commas = "," in re.sub(_QUOTED, "", body)
        tokens = _PHRASE.findall(body + ",") if commas else _TOKEN.findall(body)
        tokens = [token for token in tokens if token not in ("", "?")]  # ? is missing
        first = next(iter(tokens), "?")
        return Attribute(name, "category", list(map(_unquote, tokens)), left_out=first)
    word = re.split(r"[\s\[]", kind.lower())[0]
    if word in ("numeric", "real", "integer"):
        return Attribute(name, "number", left_out="0")
    if word in ("string", "date"):
        return Attribute(name, word, date_format=_unquote(kind[len(word) :].strip()))
    raise ValueError(
        f"Line {number} gives {name!r} the type {kind[:60]!r}. Only numeric, string and date "
        "attributes and lists of values in braces can be read."
    )


def _dense(line: str, width: int, number: int) -> list[str]:
    tokens = _TOKEN.findall(line)
    if len(tokens) == width:
        return tokens
    if len(phrases := _PHRASE.findall(line + ",")) == width:
        return phrases
    raise ValueError(f"Row {number} has {len(tokens)} values, but {width} attributes are declared.")


def _sparse(line: str, zeros: list[str], number: int) -> list[str]:
    row, body, at = list(zeros), line[1:-1].strip(), 0
    while at < len(body) or not line.endswith("}"):
        entry = _ENTRY.match(body, at)
        if not entry or int(entry[1]) >= len(row):
            raise ValueError(
                f"Row {number} should hold pairs of an attribute number below {len(row)} and a "
                "value, between braces."
            )
        row[int(entry[1])], at = entry[2], entry.end()
    return row


def _column(attribute: Attribute, tokens: Sequence[str], lines: list[int]) -> list[str | None]:
    """Check each distinct token against the declaration."""
    values = {}
    for token in dict.fromkeys(tokens):
        if token == "?":
            continue
        value = _unquote(token)
        try:
            if attribute.type == "number":
                expected = "a number"
                float(value)
            elif attribute.type == "date":
                expected = f"a date in the format {attribute.date_format or 'ISO 8601'!r}"
                value = _date(value, attribute.date_format).isoformat()
            elif attribute.type == "category":
                expected = "among the values that its @attribute line declares"
                attribute.values.index(value)
        except (ValueError, re.error):  # strptime gives the second for a repeated field
            place = f"Column {attribute.name!r}, row {lines[tokens.index(token)]}"
            raise ValueError(f"{place}: {value[:60]!r} is not {expected}.") from None
        values[token] = value
    return list(map(values.get, tokens))


def _date(text: str, java_format: str) -> datetime:
    def translate(found: re.Match[str]) -> str:
        if found[2] is None:
            return found[1] or "'"  # quoted text stands for itself
        return _DATE_CODES.get(found[0]) or _DATE_CODES.get(found[2], found[0])

    if not java_format:
        return datetime.fromisoformat(text)
    form = re.sub(r"'([^']*)'|([A-Za-z])\2*", translate, java_format)
    moment = datetime.strptime(re.sub("UTC|GMT", "Z", text) if "%z" in form else text, form)
    return moment.replace(year=full_year(moment.year % 100)) if "%y" in form else moment


def _unquote(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])
