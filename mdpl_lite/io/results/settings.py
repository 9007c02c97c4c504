"""The parameters of an analysis, whether a program gives them or a command line."""

import ast
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from ...common.arguments import check_choice, check_number

FEWEST_CHECKS = 3
"""One for each kind of cell: predicted outside its set, inside a larger one, or exactly."""


@dataclass(eq=False, repr=False)
class AnalysisSettings:
    """The parameters of the chapter "Your own data", each brought to one form."""

    path: Any
    labels: Any = None
    output_dir: Any = None
    id: Any = None
    group: Any = None
    text: Any = None
    new_rows: Any = None
    options: Any = None
    new_options: Any = None
    seed: Any = 0
    checked: Any = None
    n_checks: Any = 100
    sets_hold_truth: Any = False
    coverage: Any = None
    set_options: Any = None
    aliases: Any = None
    ordinal: Any = None
    forbidden: Any = None
    sets_from: Any = None
    class_weight: Any = None
    noise: Any = None
    n_jobs: Any = None
    learner: Any = None
    embed: Any = None
    device: Any = None

    def __post_init__(self) -> None:
        for name, convert in _FORMS.items():
            setattr(self, name, convert(name, getattr(self, name)))
        source = self.path if isinstance(self.path, Path) else Path("table")
        self.output_dir = as_path(self.output_dir or source.with_name(f"{source.stem}-results"))

        # The learner checks its own options, before the first fit.
        check_number("n_checks", self.n_checks, FEWEST_CHECKS, whole=True)
        check_number("seed", self.seed, 0, 2**32 - 1, whole=True)
        if self.coverage is not None:
            check_number("coverage", self.coverage, 0.01, 0.999)
        for option in self.set_options:
            check_choice("A key of set_options", option, ["whole_row", "by_class", "drop_unknown"])
        if isinstance(self.learner, str):
            raise ValueError(
                f"learner must be an estimator, not the text {self.learner!r}. A command line or "
                "settings.json cannot hold one: give it in Python, or in the chapter's first cell."
            )

    def parameters(self) -> dict[str, Any]:
        """What ``settings.json`` holds: the arguments that make this analysis again.

        A DataFrame or a learner cannot be written there, and a description takes its place.
        """
        values = {field.name: getattr(self, field.name) for field in fields(AnalysisSettings)}
        return values | {
            "path": _described(self.path),
            "new_rows": _described(self.new_rows),
            "checked": list(map(_described, self.checked)),
            "learner": None if self.learner is None else repr(self.learner),
        }


def _described(table: Any) -> Any:
    return table if isinstance(table, Path | None) else "(a DataFrame)"


def as_path(path: Any) -> Path:
    """An absolute path."""
    return Path(_as_name("A file or folder", path)).expanduser().resolve()


def as_dict(name: str, value: Any) -> dict[str, Any]:
    """A dict, from a dict or from its text in Python or JSON."""
    value = _literal(name, value) or {}
    if not isinstance(value, Mapping):
        raise ValueError(f"{name} must be a dict, written as {{'key': 'value'}}, not {value!r}.")
    return dict(value)


def _as_name(name: str, value: Any) -> Any:
    """papermill's -p reads 2024.10 as 2024.1, and 007 as 7, so such a name cannot be recovered."""
    if isinstance(value, int | float) and value is not False:  # group=False is the reader's
        raise ValueError(
            f"{name} must be a name, not the number {value!r}. Put it in quotation marks or, on "
            "papermill's command line, give it with -r in place of -p."
        )
    return value


def _as_table(name: str, value: Any) -> Any:
    """A path, a DataFrame or None."""
    if isinstance(_as_name(name, value), str | os.PathLike):
        return as_path(value) if value else None
    return value


def _as_tables(name: str, value: Any) -> list[Any]:
    if str(value).startswith("["):
        return [_as_table(name, own) for own in _literal(name, value)]
    table = _as_table(name, value)
    return [] if table is None else [table]


def _as_names(name: str, value: Any) -> Any:
    """Column names, from a list, its text, or ``a,b``. None stays, and so does a dict."""
    if isinstance(_as_name(name, value), str):
        if re.match(r"\s*[\[{]\s*['\"]", value):
            return _literal(name, value)
        value = re.sub(r"^\[(.*)\]$", r"\1", value)
        return [part.strip() for part in value.split(",") if part.strip()]
    return list(map(str, value)) if isinstance(value, list | tuple) else value


def _as_bool(name: str, value: Any) -> bool:
    # As text, "false" and "no" would count as true.
    word = str(value).lower()
    check_choice(name, word, ["true", "false", "yes", "no", "1", "0"])
    return word in ("true", "yes", "1")


def _literal(name: str, value: Any) -> Any:
    if not isinstance(value, str) or not value.strip():
        return value
    for parse in (ast.literal_eval, json.loads):
        with suppress(ValueError, SyntaxError):
            return parse(value.strip())
    raise ValueError(
        f"{name} is neither Python nor JSON: {value}. Put quotation marks around each word, as in "
        "{'sheet': 'May'}."
    )


_FORMS = {
    **dict.fromkeys(["path", "new_rows"], _as_table),
    **dict.fromkeys(["output_dir", "id", "group"], _as_name),
    **dict.fromkeys(["labels", "text", "ordinal", "sets_from"], _as_names),
    **dict.fromkeys(["options", "new_options", "set_options", "aliases", "embed"], as_dict),
    "checked": _as_tables,
    "forbidden": _literal,
    "sets_hold_truth": _as_bool,
}
