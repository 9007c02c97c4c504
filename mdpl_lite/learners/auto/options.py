"""Read the arguments that name dimensions or columns."""

from collections.abc import Sequence, Set
from numbers import Real
from typing import Any

import numpy as np

from ...candidates import Candidates
from ...candidates.shapes import classes_by_dimension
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
    ordered = np.array(table.ordered)
    given = classes_by_dimension(declared, table.layout)
    for j in find_names("ordinal", ordinal, table.names, "dimensions"):
        name, labels = table.names[j], table.classes[j].tolist()
        is_listed = given[j] is not None and not isinstance(given[j], Set)
        are_rising = all(isinstance(label, Real) for label in labels) and labels == sorted(labels)
        if not (ordered[j] or is_listed or are_rising):
            raise ValueError(
                f"The classes of {name!r} are not rising numbers, so their order is unknown. List "
                f"them from lowest to highest in classes=. They are {labels[:10]}."
            )
        ordered[j] = True
    return ordered
