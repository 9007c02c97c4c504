"""``report.html``: one page that needs no network, for a reader who was not there."""

import datetime
import math
from typing import Any

import jinja2
import pandas as pd

from ..saved.records import versions
from .description import shorten, some


def _percent(share: float) -> str:
    return "–" if pd.isna(share) else f"{share:.0%}"


def _decimal(number: float) -> str:
    # "z" writes -0.00 as 0.00.
    return "–" if pd.isna(number) else f"{number:z.2f}"


def _span(low: float, high: float) -> str:
    """A range, rounded outwards so that it still holds."""
    if math.isclose(low, high):
        return _percent(low)
    return f"{math.floor(100 * low + 1e-9)}% to {math.ceil(100 * high - 1e-9)}%"


# With autoescape, every value from the user's file reaches the page as text.
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)
_TEMPLATES.tests["known"] = pd.notna
_TEMPLATES.filters |= {"percent": _percent, "decimal": _decimal, "span": _span}
_TEMPLATES.filters |= {"thousands": "{:,}".format, "some": some, "shorten": shorten}


def figure(scores: pd.DataFrame) -> str:
    """The figure of each dimension's accuracy."""
    macros: Any = _TEMPLATES.get_template("figures.html").module
    return _without_blank_lines(macros.accuracy(scores))


def report(**content: Any) -> str:
    """The whole page. Its template lists the ``content`` that it takes."""
    today, version = datetime.date.today().isoformat(), versions()["mdpl-lite"]
    html = _TEMPLATES.get_template("report.html").render(today=today, version=version, **content)
    return _without_blank_lines(html)


def _without_blank_lines(html: str) -> str:
    """Each line of a template that holds only a statement leaves a blank one."""
    return "".join(f"{line}\n" for line in html.split("\n") if line.strip())
