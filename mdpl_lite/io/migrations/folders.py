"""Results folders of formats 1 and 2, and bare pickles."""

from pathlib import Path
from typing import Any

import joblib

from ...common.arguments import warn
from ...trust.calibration import Calibration
from ..saved.records import RECORD, SETTINGS, check_format, checksum, naming, read_json
from ..saved.sets import SavedSets
from ..tables.reading import minimal_reading
from .conversion import convert
from .unpickling import read_pickle

PICKLE = "model.joblib"
_READING, _CALIBRATION = "reading.json", "calibration.joblib"
_NOT_RELEASED = (
    "It is damaged, or is not an AutoMDPL of version 1.0 or 2.0. Any other pickle can run any "
    "code, and needs allow_pickle=True."
)


def load_released(path: Path, allow_pickle: bool) -> Any:
    """A pickle's model. If it is a folder's, it gets that folder's reading and calibration."""
    is_in_folder = path.name == PICKLE
    record = _optional(path.with_name(RECORD)) if is_in_folder else {}
    if record:
        check_format(record, path.with_name(RECORD))
        if record["format"] > 2:
            raise FileNotFoundError(f"There is no model/model.json in {path.parent}.")
    try:
        with naming(path, _NOT_RELEASED):
            model = convert(_read(path, record))
    except ValueError:
        if not allow_pickle:
            raise
        with naming(path, f"It was saved with {record.get('versions', 'unknown versions')}."):
            model = joblib.load(path)
    if record.get("format") == 1:
        _add_format_1(model, path.parent, record)
    elif is_in_folder:
        _add_format_2(model, path.parent, record)
    return model


def _read(path: Path, record: dict[str, Any]) -> Any:
    content = read_pickle(path)
    if record.get("outputs", {}).get(path.name) not in (None, checksum(path)):
        warn(f"{path} has changed since it was saved, and may not fit the folder's other files.")
    return content


def _add_format_1(model: Any, home: Path, record: dict[str, Any]) -> None:
    """Make a reading from the record. The model itself matches the categories' spellings."""
    settings, findings = _optional(home / SETTINGS), record.get("findings", {})
    if "features" not in findings or hasattr(model, "reading_"):
        return
    model.reading_ = minimal_reading(
        findings["features"], settings.get("id"), settings.get("group"), findings.get("classes")
    )
    for name, value in (settings.get("options") or {}).items():
        if name in ("decimal", "dayfirst"):
            model.reading_[name] = value


def _add_format_2(model: Any, home: Path, record: dict[str, Any]) -> None:
    """Add the reading, and score the held-out rows by the model that was tested on them."""
    if (home / _READING).exists():
        model.reading_ = read_json(home / _READING)
    if (path := home / _CALIBRATION).exists():
        with naming(path):
            held_out = _read(path, record)
            tested = convert(held_out["model"])
            probabilities = tested.predict_proba(held_out["X"])
        scores = Calibration.from_probabilities(probabilities, tested.classes_, held_out["S"])
        settings = _optional(home / SETTINGS)
        options = settings.get("set_options", {})
        model.calibration_ = SavedSets(scores, settings.get("coverage"), options, tested)


def _optional(path: Path) -> dict[str, Any]:
    return read_json(path) if path.exists() else {}
