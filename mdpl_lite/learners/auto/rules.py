"""Forbidden combinations of labels, and the likeliest row that has none of them."""

import heapq
from collections.abc import Mapping, Sequence, Set
from itertools import count
from typing import Any, TypeAlias

import numpy as np

from ...candidates import Candidates
from ...common.arguments import suggest
from ...common.arrays import Array
from .options import find_names

Rule: TypeAlias = dict[int, Array]
"""By dimension, a mask of classes. A row breaks the rule if all its labels are in them."""


def read_rules(forbidden: Any, table: Candidates) -> list[Rule]:
    """Check the user's rules, such as ``[{"age": "chick", "sex": {"male", "female"}}]``."""
    rules = []
    for given in [forbidden] if isinstance(forbidden, Mapping) else forbidden or []:
        if not (isinstance(given, Mapping) and given):
            raise ValueError(
                "Each entry of forbidden must map dimensions to labels that cannot go together, "
                f"as in {{'age': 'chick', 'nest': 'own'}}, not {given!r}."
            )
        rule = {}
        for name, labels in given.items():
            (j,) = find_names("forbidden", [name], table.names, "dimensions")
            known = table.classes[j].tolist()
            rule[j] = np.zeros(len(known), dtype=bool)
            for label in labels if isinstance(labels, Set | list | tuple) else [labels]:
                if label not in known:
                    raise ValueError(
                        f"forbidden names {label!r}, which is no class of {name!r}."
                        f"{suggest(label, known)} If these rows lack it, list it in classes=."
                    )
                rule[j][known.index(label)] = True
        rules.append(rule)
    if rules and _best_allowed([np.zeros(k) for k in table.n_classes], rules) is None:
        raise ValueError("forbidden rules out every combination of labels.")
    return rules


def obey(codes: Array, scores: Sequence[Array], rules: Sequence[Rule]) -> Array:
    """Replace each row of n x d ``codes`` that breaks a rule by the allowed one of most score.

    A row's score is the product of its labels' ``scores``.
    """
    broken = np.zeros(len(codes), dtype=bool)
    for rule in rules:
        broken |= np.all([mask[codes[:, j]] for j, mask in rule.items()], axis=0)
    for row in np.flatnonzero(broken):
        logs = [np.log(np.maximum(s[row].astype(float), 1e-300)) for s in scores]
        codes[row] = _best_allowed(logs, rules)
    return codes


def _best_allowed(logs: list[Array], rules: Sequence[Rule]) -> list[int] | None:
    """Best-first search. A broken rule is mended by ruling its classes out of one dimension."""
    ties = count()
    queue = [(0.0, next(ties), logs)]
    while queue:
        _, _, logs = heapq.heappop(queue)
        best = [int(values.argmax()) for values in logs]
        rule = next((r for r in rules if all(mask[best[j]] for j, mask in r.items())), None)
        if rule is None:
            return best
        logs = list(logs)
        for j, mask in rule.items():
            mended = [*logs[:j], np.where(mask, -np.inf, logs[j]), *logs[j + 1 :]]
            if np.isfinite(total := sum(values.max() for values in mended)):
                heapq.heappush(queue, (-total, next(ties), mended))
            # Later branches keep this dimension inside the rule, so that none overlaps another.
            logs[j] = np.where(mask, logs[j], -np.inf)
    return None
