"""Figures and tables as notebook outputs that read well in the book, JupyterLab and GitHub."""

import base64
import io
import itertools
import re
from collections.abc import Mapping, Set
from dataclasses import dataclass
from html import escape
from numbers import Integral, Real

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure
from PIL import Image

_DPI = 150
_SCREEN_DPI = 100
_FLAT_COLOURS = 20_000
_WORDS = re.compile(r"[{\[(]?[^\W\d]|\{")


@dataclass(frozen=True, repr=False)
class Html:
    """An output with one form for browsers and one for terminals."""

    html: str
    text: str

    def _repr_html_(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return self.text


def encode(fig: Figure, crop: bool = True) -> tuple[str, int]:
    """Close a figure, and return it as a base-64 PNG with the width at which to show it."""
    buffer = io.BytesIO()
    fig.savefig(buffer, format="png", dpi=_DPI, bbox_inches="tight" if crop else None)
    plt.close(fig)
    # A palette of 256 colours makes the file about a third of the size; photos keep all theirs.
    image = Image.open(buffer).convert("RGB")
    if image.getcolors(maxcolors=_FLAT_COLOURS):
        image = image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    buffer = io.BytesIO()
    image.save(buffer, format="png")
    return base64.b64encode(buffer.getvalue()).decode(), image.width * _SCREEN_DPI // _DPI


def show(fig: Figure, *, caption: str, alt: str) -> None:
    """Display a figure with its caption, and close it.

    Parameters
    ----------
    fig : matplotlib.figure.Figure
    caption : str
        The point that the figure makes. Markdown, so it may hold ``$`` maths.
    alt : str
        What the figure looks like, in plain text, for readers who cannot see it.
    """
    if not caption.strip() or not alt.strip():
        raise ValueError("A figure needs both a caption and alt text.")
    png, width = encode(fig)
    alt, caption = " ".join(alt.split()), " ".join(caption.split())
    display(
        {"image/png": png, "text/plain": f"<Figure: {alt}>"},
        metadata={"image/png": {"alt": alt, "width": width}},
        raw=True,
    )
    display({"text/markdown": f"**Figure.** {caption}", "text/plain": caption}, raw=True)


def table(frame: pd.DataFrame | pd.Series, digits: int = 3, caption: str | None = None) -> Html:
    """Round a table for reading. Leave the result as a cell's last line, or ``display`` it.

    Sets print in sorted order, missing values as a dash, and every cell as text, never as markup.
    An unnamed index that only counts 0, 1, 2, ... is left out.

    Parameters
    ----------
    frame : DataFrame or Series
    digits : int
        Decimal places for floating-point numbers.
    caption : str, optional
        Plain text shown with the table.

    Examples
    --------
    >>> table(pd.DataFrame({"island": [{"Dream", "Biscoe"}], "score": [2 / 3]}), digits=2)
             island score
    {Biscoe, Dream}  0.67
    """
    frame = pd.DataFrame(frame)
    # Through object columns, so that integers beside missing values are not turned into floats.
    cells = frame.astype(object).apply(_column, digits=digits)
    index = frame.index.name is not None or not frame.index.equals(pd.RangeIndex(len(frame)))
    with pd.option_context("display.max_colwidth", None):
        text = cells.to_string(index=index)
        if cells.index.nlevels == cells.columns.nlevels == 1 and cells.columns.name is None:
            # pandas would give the index's name a second row of headings to itself.
            cells = cells.rename_axis(index=None, columns=cells.index.name)
        html = _aligned(cells.to_html(index=index, border=0), cells)
    label = ""
    if caption:
        text = f"{caption}\n{text}"
        label = f"<figcaption>{escape(caption)}</figcaption>\n"
    # Only the rows scroll, so the caption is always whole. The two "ignore" classes keep MathJax
    # away from dollar signs.
    return Html(
        f'<figure class="mdpl-table tex2jax_ignore mathjax_ignore" style="margin:0">\n{label}'
        f'<div class="mdpl-rows" style="overflow-x:auto" tabindex="0">\n{html}\n</div>\n</figure>',
        text,
    )


def _aligned(html: str, cells: pd.DataFrame) -> str:
    """Set columns of words flush left, and columns of figures flush right."""
    styles = [
        f' style="text-align:{"left" if any(map(_WORDS.match, column)) else "right"}">'
        for _, column in cells.items()
    ]
    turn = itertools.cycle(styles)
    html = re.sub("<td>", lambda _: f"<td{next(turn)}", html)
    if cells.columns.nlevels == 1:
        # The columns' headings are the last cells of the first row.
        first_row, end, rest = html.partition("</tr>")
        start, *headings = first_row.rsplit("<th>", len(styles))
        styled = "".join(f"<th{style}{text}" for style, text in zip(styles, headings))
        html = start + styled + end + rest
    return html


def _column(values: pd.Series, digits: int) -> pd.Series:
    # Small whole numbers may be years or labels, so commas need one large number in the column.
    commas = any(isinstance(v, Integral) and abs(int(v)) >= 10_000 for v in values)
    return values.map(
        lambda v: f"{v:,}" if commas and isinstance(v, Integral) else _text(v, digits)
    )


def _text(value: object, digits: int) -> str:
    if isinstance(value, Mapping):
        pairs = [f"{key}: {_text(value[key], digits)}" for key in sorted(value, key=_order)]
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, Set):
        return "{" + ", ".join(map(str, sorted(value, key=_order))) + "}"
    if isinstance(value, list | tuple | np.ndarray):
        inner = ", ".join(_text(item, digits) for item in value)
        return f"({inner})" if isinstance(value, tuple) else f"[{inner}]"
    if pd.isna(value):
        return "–"
    if isinstance(value, float | np.floating):
        return f"{value:z,.{digits}f}"
    return str(value)


def _order(label: object) -> tuple[int, float, str]:
    """Numbers by their value, and then everything else by its spelling."""
    if isinstance(label, Real):
        return 0, float(label), ""
    return 1, 0.0, str(label)
