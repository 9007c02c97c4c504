"""The tables of ``labels.csv`` and ``predictions.csv``."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...candidates import parse
from ...common.arrays import Array
from ...data.values.spelling import NOTHING
from ...trust.models import view
from ...trust.posterior import judge
from ..saved.sets import SavedSets
from ..tables.table import Table
from .fitting import Examples
from .identity import row_names

_PROBABLY_WRONG = 0.5  # the set is likelier to miss the truth than to hold it
DIGITS = 4
# A label that would be misread between bars, and one that would be only if it stood alone.
_NEEDS_QUOTES = re.compile(r"""[|｜¦"“”()\[\]{}?]|^['‘]|['’]$|\B'.*'\B""")
_MAY_BE_SPLIT = re.compile(r"(?i)[;,/#，、；／]| or ")


def judge_cells(examples: Examples, model: Any, held_out: list[Array]) -> dict[Any, pd.DataFrame]:
    """For each dimension, a row for each cell: its label, and the doubts about its set.

    ``held_out`` has the tested rows' probabilities, and ``model`` judges any other rows.
    ``outside`` rests on the model's rate of wrong sets or, if it has none, on a small assumed one.
    That can rank the cells, but cannot call one wrong.
    """
    data, sets = examples.data, examples.sets
    fitted = view(model, data.X, sets)
    probabilities = fitted.held_out(data.X)
    for p, tested in zip(probabilities, held_out):
        p[examples.split.tested] = tested
    best = judge(fitted, probabilities, parse(examples.narrowed), overrule=False)
    outside = judge(fitted, probabilities, sets, overrule=True).outside
    known = pd.notna(examples.truth)
    listed = sets.contains(parse(sets.layout.build(best.labels)))
    tables = {}
    for j, (name, cells) in enumerate(examples.S.items()):
        wrong = (outside[j] > _PROBABLY_WRONG) & (fitted.noise[j] > 0)
        likeliest_outside = np.where(sets.masks[j], -1, probabilities[j]).argmax(axis=1)
        columns = {
            "label": best.labels[j],
            "confidence": np.where(known[:, j], 1, best.confidence[j]),
            "candidates": as_written(cells),
            "outside": np.where(known[:, j], ~listed[:, j], outside[j]),
            "flag": np.select([known[:, j], wrong], ["checked", "probably wrong"], ""),
            "suggestion": sets.classes[j][likeliest_outside].astype(object),
        }
        tables[name] = pd.DataFrame(columns, row_names(data))
    return tables


def labels_table(judged: dict[Any, pd.DataFrame]) -> pd.DataFrame:
    """The tables of ``judge_cells``, with a suggestion only for a set that is probably wrong."""
    parts = {name: table.copy() for name, table in judged.items()}
    for table in parts.values():
        table.loc[table["flag"] != "probably wrong", "suggestion"] = None
    return _side_by_side(parts)


def predictions_table(model: Any, new: Table, calibration: SavedSets | None) -> pd.DataFrame:
    """Each dimension's predicted label, its probability and, if asked for, its prediction set."""
    sets = calibration.predict(model, new.X) if calibration else None
    parts = {}
    answers = zip(model.predict(new.X).items(), model.classes_, model.predict_proba(new.X))
    for (name, labels), classes, p in answers:
        chosen = p[np.arange(len(p)), pd.Index(classes).get_indexer(labels)]
        parts[name] = pd.DataFrame({"label": labels.array, "probability": chosen}, row_names(new))
        if sets is not None:
            parts[name]["set"] = as_written(sets[name])
    return _side_by_side(parts)


def _side_by_side(parts: dict[Any, pd.DataFrame]) -> pd.DataFrame:
    """One table, with headings such as ``breed`` and ``breed confidence``."""
    table = pd.concat(parts, axis=1).round(DIGITS)
    return table.set_axis([" ".join(pair).removesuffix(" label") for pair in table], axis=1)


def as_written(cells: Collection[Any]) -> list[str]:
    """Candidate cells as text that ``read_table`` reads back the same.

    >>> as_written([{"b", "a"}, {"a": 2, "b": 1}, None, {"a/b"}, {"c|d", "a"}])
    ['a|b', "{'a': 2, 'b': 1}", '', "['a/b']", "['a', 'c|d']"]
    """
    words = [sorted(map(str, _members(cell))) for cell in cells]
    # A label that stands between bars or quotation marks somewhere is known to be one label.
    whole = set()
    for cell, own in zip(cells, words):
        if isinstance(cell, Mapping) or len(own) > 1:
            whole.update(own)

    def needs_quotes(word: str) -> bool:
        may_be_split = word not in whole and _MAY_BE_SPLIT.search(word)
        return bool(may_be_split or word in NOTHING or _NEEDS_QUOTES.search(word))

    texts = []
    for cell, own in zip(cells, words):
        if isinstance(cell, Mapping):
            texts.append(str({str(label): _count(votes) for label, votes in cell.items()}))
        elif any(map(needs_quotes, own)):
            texts.append(str(own))
        else:
            texts.append("|".join(own))
    return texts


def _members(cell: Any) -> Any:
    if isinstance(cell, Mapping | set | frozenset):
        return cell
    return [] if pd.isna(cell) else [cell]


def _count(votes: float) -> float:
    return int(votes) if votes % 1 == 0 else float(votes)
