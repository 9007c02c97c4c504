"""A saved model's two files: ``model.json``, and the arrays or the pickle that it names.

The second file has a new name in every save, so replacing ``model.json`` is the one step at which
a folder changes from one whole model to another.
"""

import hashlib
import io
import json
import pickle
import re
import uuid
import zipfile
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from ...common.arrays import Array
from ...common.files import atomic_path
from .records import FORMAT, check_format, checksum, naming, read_json, versions
from .values import NotPlainError, decode, encode

INDEX = "model.json"
_SECOND_FILE = re.compile(r"model-[0-9a-f]{8}\.(npz|pickle)")


def write_model(model: Any, folder: Path, allow_pickle: bool) -> None:
    """Save a model, in place of any that was saved in this folder."""
    arrays: dict[int, tuple[str, Array]] = {}
    try:
        tree, suffix = encode(model, arrays), "npz"
    except NotPlainError as error:
        if not allow_pickle:
            raise TypeError(
                f"A {error} can only be saved as a pickle, which may hold the training rows and "
                "can run any code when it is loaded. To accept that, pass allow_pickle=True."
            ) from None
        tree, suffix = None, "pickle"
    earlier = _earlier_file(folder / INDEX)
    path = folder / f"model-{uuid.uuid4().hex[:8]}.{suffix}"
    with atomic_path(path) as draft:
        if tree is None:
            draft.write_bytes(cloudpickle.dumps(model))
        else:
            np.savez(draft, **dict(arrays.values()))  # type: ignore[arg-type]
    index = {"format": FORMAT, "versions": versions(), "file": path.name}
    index |= {"file checksum": checksum(path), "model": tree}
    with atomic_path(folder / INDEX) as draft:
        draft.write_text(json.dumps(index | {"checksum": _digest(index)}, indent=1))
    if earlier:
        earlier.unlink(missing_ok=True)


def read_model(folder: Path, allow_pickle: bool) -> Any:
    """Open what ``write_model`` saved."""
    index = read_json(folder / INDEX)
    check_format(index, folder / INDEX)
    if index.pop("checksum", None) != _digest(index) or not _SECOND_FILE.fullmatch(index["file"]):
        raise ValueError(f"{folder / INDEX} is damaged, or has been changed since it was saved.")
    path = folder / index["file"]
    if checksum(path) != index["file checksum"]:
        raise ValueError(f"{path} is damaged: it is not the file that was saved with {INDEX}.")
    if path.suffix == ".pickle":
        if not allow_pickle:
            raise ValueError(
                f"{path} is a pickle, and loading it can run any code. If you trust whoever made "
                "it, pass allow_pickle=True."
            )
        with naming(path, f"It was saved with {index['versions']}."):
            return pickle.loads(path.read_bytes())
    with naming(path):
        arrays = _read_arrays(path)
    with naming(folder / INDEX, "It is damaged, or needs a later version of mdpl_lite."):
        return decode(index["model"], arrays)


def _earlier_file(path: Path) -> Path | None:
    """The second file of the model that is about to be replaced."""
    if not path.exists():
        return None
    index = read_json(path)
    if not _SECOND_FILE.fullmatch(str(index.get("file"))):
        raise FileExistsError(f"{path} is not a model of ours, so it will not be overwritten.")
    return path.with_name(index["file"])


def _digest(index: dict[str, Any]) -> str:
    """Of the content and not the bytes, so that a change of line endings does no harm."""
    return "sha256:" + hashlib.sha256(json.dumps(index).encode()).hexdigest()


def _read_arrays(path: Path) -> dict[str, Array]:
    """Not ``np.load``, which takes the memory that a header asks for before it reads the data."""
    arrays = {}
    with zipfile.ZipFile(path) as archive:
        entries = archive.infolist()
        is_compressed = any(entry.compress_type for entry in entries)
        if is_compressed or sum(entry.file_size for entry in entries) > path.stat().st_size:
            raise ValueError("its arrays could be larger than the file")
        for entry in entries:
            file = io.BytesIO(archive.read(entry))
            np.lib.format.read_magic(file)
            shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(file)
            # frombuffer refuses a type that holds objects.
            array = np.frombuffer(bytearray(file.read()), dtype)
            name = entry.filename.removesuffix(".npy")
            arrays[name] = array.reshape(shape, order="F" if is_fortran else "C")
    return arrays
