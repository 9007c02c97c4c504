"""Features of texts and image files from a pretrained network, by way of a cache."""

import hashlib
import os
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from ..common.arguments import check_number
from ..common.arrays import Array
from ..common.progress import progress_bar
from .download import DataUnavailableError, cache_folder, import_extra

MAX_TOKENS = 512  # Most text encoders were trained on no more.
_LOCAL = "sha256:"  # begins the revision of a folder, which is a hash of its files
# A row of ``models`` ties a name or folder to a revision. Setting the version tests for writing.
_TABLES = """
CREATE TABLE IF NOT EXISTS models (model TEXT, revision TEXT, UNIQUE (model, revision));
CREATE TABLE IF NOT EXISTS vectors (
    revision TEXT, task TEXT, digest TEXT, vector BLOB, PRIMARY KEY (revision, task, digest)
);
PRAGMA user_version = 1;
"""
_FIND = "SELECT vector FROM vectors WHERE revision = ? AND task = ? AND digest = ?"
_KEEP = "REPLACE INTO vectors VALUES (?, ?, ?, ?)"
_FIRST_REVISION = "SELECT revision FROM models WHERE model = ? ORDER BY rowid"


def image_features(
    files: Iterable[str | os.PathLike[str]],
    model: str | os.PathLike[str] = "microsoft/resnet-50",
    *,
    batch_size: int = 8,
) -> Array:
    """Describe each image by the outputs of a pretrained classifier, as the paper does for Puppy.

    The whole image is turned upright, resized to the network's input with no crop, and scaled by
    the model's own processor. For a network that is no classifier, or for texts, see ``embed`` in
    :func:`~mdpl_lite.make_preprocessor`, whose cache this shares.

    Parameters
    ----------
    files : list or Series of paths
        Images in any format that Pillow reads.
    model : str or path
        An image classifier, named as for ``embed``. The default is 100 MB.
    batch_size : int
        Images per pass through the network. It changes the outputs only by rounding.

    Returns
    -------
    array of shape (images, outputs)
        The scores before the softmax: 1,000 for a network trained on ImageNet.

    Raises
    ------
    DataUnavailableError
        If some image is not cached, and the ``photos`` extra or the model cannot be had; or if
        the cache cannot be written.

    Examples
    --------
    >>> image_features(["husky.jpg", "samoyed.png"]).shape  # doctest: +SKIP
    (2, 1000)
    """
    check_number("batch_size", batch_size, 1, whole=True)
    if isinstance(files, str | os.PathLike) or getattr(files, "ndim", 1) != 1:
        raise TypeError("files must be a list or a single column of paths, as in data.X['file'].")
    if not (paths := list(map(str, files))):
        raise ValueError("files is empty.")
    return features(paths, "scores", model, batch_size=batch_size)[0]


def features(
    items: Sequence[str],
    task: str,
    model: Any,
    revision: str | None = None,
    device: str = "cpu",
    batch_size: int = 8,
) -> tuple[Array, str]:
    """A row for each text or path, and the revision of the model that gave it.

    ``task`` is "text", "image" or "scores": see ``Network``. The network is loaded only if some
    item is not in the cache.
    """
    digests = [_digest(item, task) for item in items]
    with closing(_open_cache()) as database:
        model, revision = _locate(database, os.path.expanduser(model), revision)
        found, wanted = {}, {}
        for digest, item in zip(digests, items):
            if row := database.execute(_FIND, [revision, task, digest]).fetchone():
                found[digest] = np.frombuffer(row[0], dtype="<f4")
            else:
                wanted[digest] = item
        # Texts of like length go together, since a batch is padded to its longest.
        queue = sorted(wanted, key=lambda digest: len(wanted[digest]))
        with progress_bar(len(queue), "row", delay=1) as bar:
            for start in range(0, len(queue), batch_size):
                networks = import_extra(".network", "photos")
                network = networks.load_network(model, revision, task, device)
                batch = queue[start : start + batch_size]
                vectors = network([wanted[digest] for digest in batch]).astype("<f4")
                with database:  # Each batch is committed, so an interrupted run resumes.
                    for digest, vector in zip(batch, vectors):
                        database.execute(_KEEP, [revision, task, digest, vector.tobytes()])
                        found[digest] = vector
                bar.update(len(batch))
    return np.stack([found[digest] for digest in digests]), revision


def _digest(item: str, task: str) -> str:
    """By contents, so that a renamed file costs nothing and the cache holds no text."""
    if task == "text":
        return hashlib.sha256(item.encode(errors="replace")).hexdigest()
    if not os.path.isfile(path := os.path.expanduser(item)):
        raise FileNotFoundError(f"The image '{item}' is not a file, seen from {Path.cwd()}.")
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _locate(database: sqlite3.Connection, model: str, revision: str | None) -> tuple[str, str]:
    """The name or absolute folder to load, and its revision."""
    if revision is None:
        if os.path.isdir(model):
            model, revision = os.path.abspath(model), _folder_revision(model)
        elif row := database.execute(_FIRST_REVISION, [model]).fetchone():
            revision = row[0]
        else:
            revision = import_extra(".network", "photos").download(model, None).name
        with database:
            database.execute("INSERT OR IGNORE INTO models VALUES (?, ?)", [model, revision])
        return model, revision
    if not revision.startswith(_LOCAL):
        return model, revision
    # A fitted state has only the folder's last name. The cache knows where it was on this machine.
    known = database.execute("SELECT model FROM models WHERE revision = ?", [revision]).fetchall()
    for (folder,) in [[model], *known]:
        if _folder_revision(folder) == revision:
            return os.path.abspath(folder), revision
    raise DataUnavailableError(
        f"The features were made by a pretrained model in a folder named {model!r}, which has "
        f"moved or changed. Put an unchanged copy of it in {Path.cwd()}."
    )


def _folder_revision(folder: str) -> str:
    files = sorted([*Path(folder).glob("*.json"), *Path(folder).glob("*.safetensors")])
    return _LOCAL + _digest(" ".join(_digest(str(file), "file") for file in files), "text")


def _open_cache() -> sqlite3.Connection:
    path = cache_folder() / "features.sqlite"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return sqlite3.connect(path, timeout=60).executescript(_TABLES).connection
    except (OSError, sqlite3.Error) as error:
        raise DataUnavailableError(
            f"Features cannot be kept in {path} ({error}). Delete it if it is damaged, or set "
            "MDPL_CACHE to a writable folder."
        ) from error
