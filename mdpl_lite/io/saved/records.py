"""What a saved model and a results folder both record, and how a damaged file is reported."""

import hashlib
import json
import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

FORMAT = 3
"""The version of the folder's layout, and of its model. book/results-folder.md describes each."""
RECORD, SETTINGS = "record.json", "settings.json"
_LIBRARIES = ("mdpl-lite", "joblib", "numpy", "pandas", "scikit-learn", "scipy", "torch")


@cache
def versions() -> dict[str, str]:
    """The versions of Python and of the libraries that results depend on."""
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


def checksum(path: Path) -> str:
    """A file's SHA-256 digest, with the name of the method."""
    with path.open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def naming(path: Path, cause: str = "It is damaged.") -> Iterator[None]:
    """Name the file in any error of the block. One from a stranger can cause any kind."""
    try:
        yield
    except Exception as error:
        raise ValueError(f"{path} cannot be loaded ({error!r:.200}). {cause}") from error


def read_json(path: Path) -> dict[str, Any]:
    """Read a file that holds one JSON object."""
    content = path.read_bytes()
    with naming(path):
        return {**json.loads(content)}


def check_format(content: Mapping[str, Any], path: Path) -> None:
    """Refuse a file in a format that this version does not know."""
    if content.get("format") not in range(1, FORMAT + 1):
        raise ValueError(
            f"{path} has the format {content.get('format')!r}, and this version of mdpl_lite "
            f"knows formats up to {FORMAT}. Upgrade the package."
        )
