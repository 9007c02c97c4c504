"""Tom White's photos of the 81 cards of the game SET."""

from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files

import pandas as pd

from .dataset import Dataset
from .download import Source, fetch

_REPOSITORY = ("tomwhite/set-game", "bd047ece2f07e483f39fa41ba1170d9afd9a768c")
_NAME = (
    r"/(?P<number>\d)-(?P<colour>\w+)-(?P<shading>\w+)-(?P<shape>\w+?)s?"
    r"/(?P<photo>.+)_\d+_\d+\.jpg"
)


def set_cards() -> Dataset:
    """Six pictures of each card, labelled by number, colour, shading and shape.

    ``X`` has one column, ``file``, of paths for :func:`~mdpl_lite.data.image_features`. Each
    picture was cut from a photo of the 27 cards of one number. They share its lighting, and a
    value of ``groups``.
    """
    sources = _sources()
    Y = pd.Series([source.name for source in sources]).str.extract(_NAME).astype({"number": int})
    groups = Y.pop("photo")
    with ThreadPoolExecutor(8) as pool:  # A failure cancels the downloads that have not begun.
        paths = list(pool.map(fetch, sources))
    X = pd.DataFrame({"file": map(str, paths)})
    classes = {name: sorted(set(column)) for name, column in Y.items()}
    return Dataset(X, Y, None, classes, groups)


def _sources() -> list[Source]:
    registry = files(__package__).joinpath("set_cards.txt").read_text(encoding="utf-8")
    return [
        Source(f"set-cards/{name}", *_REPOSITORY, f"data/train-v2/labelled/{name}", sha256)
        for name, sha256 in map(str.split, registry.splitlines())
    ]
