"""Colours and matplotlib settings shared by every figure."""

import zlib

import seaborn

from .notice import watch_parameters

#: Okabe and Ito's colour-blind-safe hues, with a wine and a grey in place of yellow and black.
PALETTE = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255", "#777777"]

# So many hues cannot all be told apart, so a variant takes a lighter or darker shade of its parent.
_METHODS = {
    "MDPL-CP": PALETTE[0],
    "MDPL-BR": PALETTE[1],
    "MDPL-kNN": PALETTE[2],
    "P-VLS": PALETTE[3],
    "CoH-style": "#999933",
    "Constant": "#8C8C8C",
    "True labels": "#111111",
    "CP (marginal)": PALETTE[5],
    "CP (likelihood)": "#332288",
    "BR (naive)": PALETTE[4],
    "BR (likelihood)": "#7F3300",
    "Random subsets": "#44AA99",
    "Mixture": "#AA4499",
    "Self-training": "#117733",
    "AutoMDPL": PALETTE[6],
    "AutoMDPL (hint)": "#CC6677",
    "PRODEN": "#004488",
    "CAVL": "#997700",
    "LWS": "#6699CC",
    "Network (likelihood)": "#225555",
    "Network (naive)": "#DDAA33",
    "Network (CLPL)": "#EE8866",
}
_OTHERS = ["#EE3377", "#6A4C93", "#00727A", "#B8860B"]


def color(method: str) -> str:
    """Return the colour that a method has in every figure of the book.

    A name that the book does not use, such as your own method's, gets one of four spare colours,
    the same one each time.

    Examples
    --------
    >>> color("MDPL-CP")
    '#0072B2'
    """
    return _METHODS.get(method, _OTHERS[zlib.crc32(method.encode()) % len(_OTHERS)])


def use_style() -> None:
    """Set matplotlib's and seaborn's defaults to the book's style.

    Figures are 7 by 3.6 inches unless told otherwise, with constrained layout. In a chapter's
    set-up cell, it also prints one line if the chapter's parameters are not the published ones.
    """
    watch_parameters()
    seaborn.set_theme(
        style="ticks",
        palette=PALETTE,
        # matplotlib ships this font, so figures look the same on every machine.
        font="DejaVu Sans",
        rc={
            "figure.figsize": (7.0, 3.6),
            "figure.constrained_layout.use": True,
            "figure.titlesize": 11.5,
            "figure.labelsize": 10,
            "font.size": 10,
            "axes.titlesize": 10.5,
            "axes.labelsize": 10,
            "axes.edgecolor": "#555555",
            "axes.linewidth": 0.8,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "grid.color": "#E6E6E6",
            "grid.linewidth": 0.7,
            "legend.frameon": False,
            "legend.fontsize": 9,
            "legend.title_fontsize": 9,
            "lines.linewidth": 1.8,
            "lines.markersize": 5,
            "image.cmap": "viridis",
            "xtick.labelsize": 9,
            "ytick.labelsize": 9,
            "xtick.major.size": 3.5,
            "ytick.major.size": 3.5,
            "xtick.major.width": 0.8,
            "ytick.major.width": 0.8,
        },
    )
