"""Find a pinned public file: in ``MDPL_DATA``, in the cache, or on the network."""

import hashlib
import os
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import quote

import platformdirs
import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from ..common.files import atomic_path

BASE_URL = "https://raw.githubusercontent.com"
TIMEOUT = (4, 30)
"""Seconds to wait for a connection, and for each piece of a reply."""
RETRY = Retry(
    total=6,
    connect=0,  # Having no network fails at once.
    status_forcelist=(429, 500, 502, 503, 504),
    backoff_factor=1,  # Pauses of 0, 2, 4, ... 32 seconds outlast a limit on requests per minute.
    retry_after_max=120,  # The longest pause that a busy server can ask for.
    raise_on_status=False,
)


class DataUnavailableError(OSError):
    """A data set or pretrained model is not on this machine and could not be downloaded."""


@dataclass(frozen=True)
class Source:
    """A file in a public GitHub repository, pinned by commit and hash."""

    name: str
    """Its path inside ``MDPL_DATA`` and the cache."""
    repository: str
    commit: str
    path: str
    sha256: str

    @property
    def url(self) -> str:
        """Where it is downloaded from."""
        return f"{BASE_URL}/{self.repository}/{self.commit}/{quote(self.path)}"


def import_extra(module: str, extra: str) -> Any:
    """Import a module that needs one of the package's extras. A relative name is of this folder."""
    try:
        return import_module(module, __package__)
    except ImportError as error:
        raise DataUnavailableError(
            f"The optional package {error.name} is needed, and could not be imported. Run "
            f"pip install -e '.[{extra}]' in a checkout of mdpl_lite."
        ) from error


def cache_folder() -> Path:
    """``MDPL_CACHE`` if set, or else the user's usual cache folder."""
    return Path(
        os.environ.get("MDPL_CACHE") or platformdirs.user_cache_dir("mdpl_lite")
    ).expanduser()


def is_offline() -> bool:
    """Whether ``MDPL_OFFLINE`` forbids downloads."""
    return os.environ.get("MDPL_OFFLINE", "").lower() not in ("", "0", "false")


def fetch(source: Source) -> Path:
    """Return the path of a verified copy. ``MDPL_DATA`` is only read, never written."""
    folder = os.environ.get("MDPL_DATA")
    if folder and (given := Path(folder).expanduser() / source.name).is_file():
        if _hash(given.read_bytes()) != source.sha256:
            raise ValueError(
                f"{given} is not the expected file: its SHA-256 should be {source.sha256}. "
                f"Replace it with {source.url}, or remove it so that it is downloaded."
            )
        return given
    cached = cache_folder() / source.name
    if cached.is_file() and _hash(cached.read_bytes()) == source.sha256:
        return cached
    remedy = (
        f"Try again with a network, or save {source.url} as {source.name} in a folder "
        "and set MDPL_DATA to that folder."
    )
    if is_offline():
        raise DataUnavailableError(f"{source.name} is not here, and MDPL_OFFLINE is set. {remedy}")
    try:
        with requests.Session() as session:
            session.mount(BASE_URL, HTTPAdapter(max_retries=RETRY))
            reply = session.get(source.url, timeout=TIMEOUT)
        reply.raise_for_status()
    except requests.RequestException as error:
        cause = type(error).__name__ if error.response is None else error.response.status_code
        message = f"{source.name} could not be downloaded ({cause}). {remedy}"
        raise DataUnavailableError(message) from error
    if _hash(reply.content) != source.sha256:
        message = f"The download of {source.name} was corrupt, and was discarded. {remedy}"
        raise DataUnavailableError(message)
    try:
        with atomic_path(cached) as draft:
            draft.write_bytes(reply.content)
    except OSError as error:
        message = f"{cached} cannot be written ({error}). Set MDPL_CACHE to a writable folder."
        raise DataUnavailableError(message) from error
    return cached


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
