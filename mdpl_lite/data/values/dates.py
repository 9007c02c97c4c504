"""Dates and times as people write them."""

import math
import re
from datetime import UTC, datetime

from dateutil import parser

from .numbers import Value
from .spelling import tidy

FIRST_YEAR = 1940
"""The earliest that two digits mean. Fixed, so that a file means the same on any day."""

_TIME = r"(?:(?:T|,? (?:at )?)\d{1,2}[:h]\d\d.{0,22})?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_YEAR_FIRST = re.compile(rf"[12]\d{{3}}([-/.])\d{{1,2}}\1\d{{1,2}}{_TIME}")
_YEAR_LAST = re.compile(rf"(\d{{1,2}})([-/.]) ?(\d{{1,2}})\2 ?(?:[12]\d)?\d\d{_TIME}")
_NAMED = re.compile(
    rf"(?:[a-z]{{3,9}},? )?(?:{_DAY}[- /]?{_MONTH}|{_MONTH} {_DAY}\b),?[- /]?(?:\d\d)?\d\d{_TIME}",
    re.IGNORECASE,
)
_UNIX = re.compile(rf"(?i)[a-z]{{3}} {_MONTH} \d\d? \d\d:\d\d:\d\d (?:\S{{1,6}} )?[12]\d{{3}}")
#: Hours ahead of UTC. Other names, such as IST, mean different zones in different countries.
_ZONES = {"UTC": 0, "GMT": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3}
_ZONES |= {"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CST": -6, "CDT": -5, "EST": -5, "EDT": -4}
_ZONES |= {"SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
_SERIAL = re.compile(r"[1-6]\d{4}(\.\d+)?")  # a spreadsheet's count of days, 1927 to 2091
_CLOCK = re.compile(r"(-?)(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?([ap]m)?", re.IGNORECASE)


def full_year(two_digits: int) -> int:
    """Return the year that ends in these digits, among the hundred from ``FIRST_YEAR``.

    >>> full_year(58), full_year(24)
    (1958, 2024)
    """
    return FIRST_YEAR + (two_digits - FIRST_YEAR) % 100


class _Calendar(parser.parserinfo):
    """dateutil's rules, but for its century of two-digit years, which moves with today's date."""

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        return year if century_specified or year >= 100 else full_year(year)


_PARSER = parser.parser(_Calendar())


def is_date(text: str) -> bool:
    """Say whether text has the shape of a full date."""
    return any(shape.fullmatch(text) for shape in (_YEAR_FIRST, _YEAR_LAST, _NAMED, _UNIX))


def parse_date(cell: str) -> Value | None:
    """Return the seconds since 1970 began, or None if the cell is no date.

    In a time zone that is not known, they are NaN, and the zone is the value's ``unit``.

    >>> parse_date("2 Jan 1970").given(False), parse_date("02/01/1970 12:00").under
    (86400.0, {True: 129600.0, False: 2721600.0})
    """
    text = tidy(cell)
    if _SERIAL.fullmatch(text):
        return Value({None: (float(text) - 25569) * 86400})
    if not is_date(text):
        return None
    try:
        moment = _moment(text)
    except (ValueError, OverflowError):
        return None
    except KeyError as zone:
        return Value({None: math.nan}, unit=zone.args[0])
    found = _YEAR_LAST.fullmatch(text)
    if not found or int(found[1]) == int(found[3]):
        return Value({None: moment.timestamp()})
    if max(int(found[1]), int(found[3])) > 12:
        return Value({None: moment.timestamp()}, shows=int(found[3]) <= 12)
    swapped = moment.replace(month=moment.day, day=moment.month)
    shows = True if found[2] == "." else None  # where points are usual, the day comes first
    return Value({True: swapped.timestamp(), False: moment.timestamp()}, shows)


def _moment(text: str) -> datetime:
    """Parse a date, with the month first where either could be."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        text = re.sub(r"(GMT|UTC)(?=[-+]\d)", "", text)  # dateutil reads GMT+2 as two behind
        moment = _PARSER.parse(text, tzinfos=_offset)
    return moment if moment.utcoffset() is not None else moment.replace(tzinfo=UTC)


def _offset(zone: str | None, seconds: int | None) -> int:
    """A time without a zone is taken to be in UTC."""
    return 3600 * _ZONES[zone or "UTC"] if seconds is None else seconds


def parse_time(cell: str) -> Value | None:
    """Return a clock time or a duration in hours, or None if the cell is neither.

    >>> parse_time("1:30 pm").given(None)
    13.5
    """
    if not (found := _CLOCK.fullmatch(tidy(cell))):
        return None
    sign, hours, minutes, seconds, half = found.groups("")
    value = int(hours) + int(minutes) / 60 + float(seconds or 0) / 3600
    if half:
        value = value % 12 + 12 * (half.lower() == "pm")
    return Value({None: -value if sign else value})
