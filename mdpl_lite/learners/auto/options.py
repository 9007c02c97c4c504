"""Read the arguments that name dimensions or columns."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from ...candidates import Candidates
from ...common.arguments import suggest
from ...common.arrays import Array


def find_names(argument: str, chosen: Any, names: Sequence[Any], kind: str) -> list[int]:
    """The positions of one name, or of a list of them, among the ``names`` of some ``kind``."""
    chosen = [chosen] if isinstance(chosen, str | int) else list(chosen)
    for name in chosen:
        if name not in names:
            raise ValueError(
                f"{argument} names {name!r}, but the {kind} are {list(names)[:20]}."
                f"{suggest(name, names)}"
            )
    return [names.index(name) for name in chosen]


def ordered_dimensions(ordinal: Any, table: Candidates, declared: Any) -> Array:
    """Whether each dimension's classes run from low to high.

    Words have no order unless the table, or ``classes``, declares one.
    """
    if isinstance(ordinal, bool) or ordinal is None:
        ordinal = table.names if ordinal else []
    ordered = np.array(table.ordered or [False] * len(table.names))
    for j in find_names("ordinal", ordinal, table.names, "dimensions"):
        name, labels = table.names[j], table.classes[j].tolist()
        is_listed = name in declared if isinstance(declared, dict) else declared is not None
        if not (ordered[j] or is_listed or all(isinstance(label, Real) for label in labels)):
            raise ValueError(
                f"The classes of {name!r} are not numbers, so their order is unknown. List them "
                f"from lowest to highest in classes=. They are {labels[:10]}."
            )
        ordered[j] = True
    return ordered
