"""The checked form of a candidate table, which the rest of the package works on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ..common.arrays import Array
from .votes import Answers


@dataclass(frozen=True)
class Layout:
    """The shape that a user's table had, so that answers go back in the same shape."""

    names: tuple[Any, ...]
    """Column names, or positions if the table had none."""
    labelled: bool = False
    """Whether it was a DataFrame or Series."""
    flat: bool = False
    """Whether it was one-dimensional."""

    def build(self, columns: Sequence[Array], index: Any = None) -> Any:
        """Assemble one array per dimension into a table of this shape."""
        if self.flat and self.labelled:
            return pd.Series(columns[0], index=index, name=self.names[0])
        if self.flat:
            return columns[0]
        if self.labelled:
            return pd.DataFrame(dict(zip(self.names, columns)), index=index)
        # Stacking unlike types directly would turn the label 1 into 1.0 or "1".
        alike = len({column.dtype for column in columns}) == 1
        return np.column_stack([c if alike else c.astype(object) for c in columns])


@dataclass(frozen=True)
class Candidates:
    """Candidate sets for n examples in d dimensions."""

    weights: list[Array]
    """An n x k matrix per dimension: Boolean, or votes scaled so that a row's largest is 1."""
    classes: list[Array]
    """The label of each column of ``weights``."""
    unknown: Array
    """n x d: the cells that were left blank, and so admit any class, declared or not."""
    layout: Layout
    answers: list[Answers | None]
    """Who gave the votes, in each dimension where that is known."""
    ordered: list[bool]
    """Whether the table says that each dimension's classes run from low to high."""
    index: Any = None
    """The pandas index, if the table had one."""
    top_votes: Array | None = None
    """n x d: each cell's largest count, or 0 if it carries no votes. None if no cell does."""

    def __len__(self) -> int:
        return len(self.unknown)

    @property
    def names(self) -> tuple[Any, ...]:
        """The name of each dimension."""
        return self.layout.names

    @property
    def n_classes(self) -> list[int]:
        """The number of classes in each dimension."""
        return [len(labels) for labels in self.classes]

    @property
    def masks(self) -> list[Array]:
        """A Boolean n x k matrix per dimension."""
        return [w if w.dtype == bool else w > 0 for w in self.weights]

    @property
    def shares(self) -> list[Array]:
        """The weights scaled to sum to 1 in each cell."""
        return [w / w.sum(axis=1, keepdims=True) for w in self.weights]

    @property
    def voted(self) -> Array:
        """n x d: the cells that carry votes. The others are plain sets, or unknown."""
        return np.zeros_like(self.unknown) if self.top_votes is None else self.top_votes > 0

    def counts(self, dimension: int) -> Array:
        """n x k: the votes for each class. A cell that carries none has a row of zeros."""
        top = 0.0 if self.top_votes is None else self.top_votes[:, [dimension]]
        return np.asarray(self.weights[dimension] * top)

    def take(self, rows: Any) -> Self:
        """Keep some rows, by position, and the whole label space."""
        return replace(
            self,
            weights=[w[rows] for w in self.weights],
            unknown=self.unknown[rows],
            index=None,
            top_votes=None if self.top_votes is None else self.top_votes[rows],
            answers=[given and given.take(rows) for given in self.answers],
        )

    def select(self, dimensions: Sequence[int]) -> Self:
        """Keep some dimensions, by position."""
        return replace(
            self,
            weights=[self.weights[j] for j in dimensions],
            classes=[self.classes[j] for j in dimensions],
            unknown=self.unknown[:, list(dimensions)],
            layout=replace(self.layout, names=tuple(self.names[j] for j in dimensions)),
            top_votes=None if self.top_votes is None else self.top_votes[:, list(dimensions)],
            answers=[self.answers[j] for j in dimensions],
            ordered=[self.ordered[j] for j in dimensions],
        )

    def over(self, classes: list[Array]) -> Self:
        """The same cells, with a column for each of these classes. Other labels are dropped."""
        weights = []
        for j, labels in enumerate(classes):
            positions = self.positions(j, labels)
            found = positions >= 0
            matrix = np.zeros((len(self), len(labels)), dtype=self.weights[j].dtype)
            matrix[:, found] = self.weights[j][:, positions[found]]
            matrix[self.unknown[:, j]] = 1
            weights.append(matrix)
        return replace(self, weights=weights, classes=list(classes))

    def lined_up(self, other: "Candidates", what: str) -> "Candidates":
        """Return ``other`` with its dimensions in our order, after checking that it fits."""
        if len(other) != len(self):
            raise ValueError(f"There are {len(other)} rows of {what} for {len(self)} of labels.")
        if all(t.layout.labelled and not t.layout.flat for t in (self, other)):
            if set(other.names) != set(self.names):
                raise ValueError(
                    f"The {what} have the columns {list(other.names)}, "
                    f"but the labels have {list(self.names)}."
                )
            return other.select([other.names.index(name) for name in self.names])
        if len(other.names) != len(self.names):
            raise ValueError(
                f"The {what} have {len(other.names)} dimensions, "
                f"but the labels have {len(self.names)}."
            )
        return other

    def positions(self, dimension: int, labels: Array) -> Array:
        """Find labels among a dimension's classes; -1 marks one that is not there."""
        place = {label: a for a, label in enumerate(self.classes[dimension].tolist())}
        return np.array([place.get(label, -1) for label in labels.tolist()], dtype=np.intp)

    def codes(self, labels: "Candidates") -> Array:
        """n x d ``positions`` of a lined-up table of single labels, and -1 for an unknown cell."""
        codes = np.full(labels.unknown.shape, -1)
        for j, mask in enumerate(labels.masks):
            rows, columns = np.nonzero(mask & ~labels.unknown[:, [j]])
            codes[rows, j] = self.positions(j, labels.classes[j])[columns]
        return codes

    def admits(self, codes: Array) -> Array:
        """n x d: whether each cell admits the class at this position. Unknown cells admit -1."""
        inside = self.unknown.copy()
        for j, mask in enumerate(self.masks):
            rows = np.flatnonzero(codes[:, j] >= 0)
            inside[rows, j] |= mask[rows, codes[rows, j]]
        return inside

    def contains(self, predicted: "Candidates") -> Array:
        """n x d: whether each predicted label is a candidate. Columns must be lined up."""
        return self.admits(self.codes(predicted))
