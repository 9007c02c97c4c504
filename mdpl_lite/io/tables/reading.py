"""The record of how a file was read, by which a later file is read alike."""

import json
import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

from ...data.values.spelling import FEW_ROWS
from .grid import plain

FORMAT = 1
# A reading is saved with a model, so it holds no rare word, and no file's name or address.
_PATH = re.compile(r".*\.[A-Za-z]\w{1,3}|(\w+:|\.*|~)[/\\].*")


@dataclass
class FeatureReading:
    """How one feature column is read. None is "not known yet"."""

    type: str | None = None
    unit: str | None = None
    categories: list[str] = field(default_factory=list)  # as the training file spelt them
    ordered: bool = False  # the categories run from low to high
    blank: bool = False  # in every training row, so that its type is a guess

    def remember(self, values: pd.Series) -> None:
        """Record the common categories of a training column."""
        if self.type == "category":
            self.ordered = values.dtype == "category"
            counts = values.value_counts().sort_index()
            common = counts.index[counts >= FEW_ROWS]
            self.categories = [word for word in common if not _PATH.fullmatch(word)]


@dataclass
class DimensionReading:
    """How one label column is read."""

    classes: list[Any] = field(default_factory=list)
    declared: bool = False  # the classes came from classes=
    ordered: bool = False
    separator: str | None = None  # as given
    marks: list[str] = field(default_factory=list)  # as found between candidates
    aliases: dict[str, list[Any]] = field(default_factory=dict)


@dataclass
class Reading:
    """The columns' roles and the file's conventions. Most fields are ``read_table``'s options."""

    features: dict[str, FeatureReading] = field(default_factory=dict)
    labels: dict[str, DimensionReading] = field(default_factory=dict)
    id: str | None = None
    group: str | None = None
    item: str | bool | None = None
    worker: str | None = None
    unknown: list[str] = field(default_factory=list)
    decimal: str | None = None
    dayfirst: bool | None = None
    delimiter: str = ""
    encoding: str | None = None
    sheet: str | None = None
    header: list[str] | None = None  # the columns' names, if the file had none
    skip: list[int] = field(default_factory=list)
    skipped: list[int] = field(default_factory=list)  # checksums of those rows

    def __bool__(self) -> bool:
        """An empty record stands for "there is no training file"."""
        return bool(self.features or self.labels)

    def to_dict(self) -> dict[str, Any]:
        """Return what JSON gives back for this record."""
        return {"format": FORMAT, **json.loads(json.dumps(asdict(self), default=plain))}


def recall(like: Any) -> Reading:
    """Return a copy of the record held by a table, by a model, or as a dict."""
    stored = getattr(like, "reading_", None) or getattr(like, "reading", like)
    if not isinstance(stored, Mapping) or "format" not in stored:
        raise TypeError(
            "like= must be what read_table returned for the training file, or a model from "
            "load_model."
        )
    if stored["format"] != FORMAT:
        raise ValueError(
            f"like= describes its file in format {stored['format']!r}, and this version of "
            f"mdpl_lite reads format {FORMAT}. Upgrade it."
        )
    try:
        fields = deepcopy({key: value for key, value in stored.items() if key != "format"})
        features = {name: FeatureReading(**own) for name, own in fields.pop("features").items()}
        labels = {name: DimensionReading(**own) for name, own in fields.pop("labels", {}).items()}
        return Reading(features, labels, **fields)
    except (TypeError, KeyError, AttributeError) as error:
        raise ValueError(f"The description of the file in like= is damaged: {error}") from None


def minimal_reading(
    types: Mapping[str, str],
    id: str | None = None,
    group: str | None = None,
    classes: Mapping[str, Sequence[Any]] | None = None,
) -> dict[str, Any]:
    """Describe a training file of which only the columns are known, not the conventions."""
    features = {name: FeatureReading(kind) for name, kind in types.items()}
    labels = {name: DimensionReading(list(own)) for name, own in (classes or {}).items()}
    return Reading(features, labels, id, group).to_dict()
