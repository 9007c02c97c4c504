"""Checks on what a learner is given, whose messages name the row, feature or label at fault."""

import math
import re
from typing import Any

import numpy as np
from scipy import sparse

from ..candidates import Candidates
from ..candidates.shapes import column_names, declared_classes
from ..common.arguments import check_number, warn
from ..common.arrays import Array


def check_numeric(X: Any) -> None:
    """Refuse a DataFrame with a column that does not hold numbers."""
    for name, column in X.select_dtypes(exclude=["number", "bool"]).items():
        try:
            column.astype(float)
        except (TypeError, ValueError):
            raise ValueError(
                f"Feature {name!r} is not numeric. Put make_preprocessor() before the learner "
                "in a pipeline, or use AutoMDPL."
            ) from None


def check_finite(X: Any, names: Any) -> None:
    """Refuse an array or sparse matrix that holds NaN or infinity."""
    if np.isfinite(X.data if sparse.issparse(X) else X).all():
        return
    entries = sparse.coo_array(X)
    first = np.argmin(np.isfinite(entries.data))
    row, column = entries.row[first], int(entries.col[first])
    name = column if names is None else names[column]
    found = "NaN" if np.isnan(entries.data[first]) else "infinity"
    raise ValueError(
        f"X contains {found} in row {row}, feature {name!r}. Features must be finite; "
        "make_preprocessor() fills in missing values."
    )


def unless_auto(name: str, value: Any, *span: float, whole: bool = False) -> Any:
    """A setting that is a number within ``span``, or None if it is "auto"."""
    if value == "auto":
        return None
    check_number(f"{name}, if not 'auto',", value, *span, whole=whole)
    return value


def check_size(learner: Any, limit: int, remedy: str, **sizes: int) -> None:
    """Refuse a fit, before it takes the memory, if the product of the named sizes is too large."""
    if math.prod(sizes.values()) > limit:
        needed = " x ".join(f"{size:,} {name.replace('_', ' ')}" for name, size in sizes.items())
        raise ValueError(
            f"{type(learner).__name__} would need {needed}, and its limit is {limit:,}. {remedy}"
        )


def check_entries(
    learner: Any,
    candidates: Candidates,
    limit: int,
    bytes_each: int,
    remedy: str = "Fit a sample of the rows, or use BinaryRelevance, which works in blocks.",
) -> None:
    """Refuse more than ``limit`` rows x classes, for a learner that keeps a number for each.

    ``remedy`` ends the message. In it, ``{rows}`` is the most rows that would fit.
    """
    n, q = len(candidates), sum(candidates.n_classes)
    memory = f"That would take about {n * q * bytes_each / 1e9:,.0f} GB of memory. "
    check_size(learner, limit, memory + remedy.format(rows=limit // q), rows=n, classes=q)


def cell_weights(sample_weight: Any, candidates: Candidates) -> Array:
    """An n x d weight for each cell, from a weight for each row or for each cell; or else ones."""
    n, d = candidates.unknown.shape
    if sample_weight is None:
        return np.broadcast_to(1.0, (n, d))
    given, names = column_names(sample_weight), list(candidates.names)
    if given is not None and set(given) == set(names):
        sample_weight = np.column_stack([sample_weight[name] for name in names])
    elif given is not None and len(given) > 1 and candidates.layout.labelled:
        raise ValueError(f"sample_weight has the columns {given}, but the labels have {names}.")
    try:
        weights = np.asarray(sample_weight, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold numbers: {error}.") from None
    if weights.shape not in [(n,), (n, d)]:
        raise ValueError(f"sample_weight must have the shape {(n,)} or {(n, d)}: {weights.shape}.")
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise ValueError("sample_weight must be finite and not negative, and not all zero.")
    return np.broadcast_to(weights.reshape(n, -1), (n, d))


def row_weights(sample_weight: Array, learner: Any) -> Array:
    """Each row's weight, from n x d weights, for a learner whose loss covers a whole row."""
    uneven = (sample_weight != sample_weight[:, :1]).any(axis=1)
    if uneven.any():
        raise ValueError(
            f"{type(learner).__name__} fits the dimensions together, so sample_weight needs one "
            f"weight for each row, but the cells of row {uneven.argmax()} differ. BinaryRelevance "
            "and AutoMDPL take one for each cell."
        )
    return sample_weight[:, 0]


def warn_of_doubtful_labels(candidates: Candidates, classes: Any) -> None:
    """Warn of the first label that may not be a class, where ``classes`` does not list them."""
    declared = declared_classes(classes, candidates.layout)
    for name, labels, listed in zip(candidates.names, candidates.classes, declared):
        if listed is None and (doubt := _first_doubt(labels.tolist())):
            label, fault, remedy = doubt
            warn(
                f"The label {label!r} in dimension {name!r} {fault}, but is fitted as a class of "
                f"its own. {remedy} If it is a class, list the classes in classes=."
            )
            return


def _first_doubt(labels: list[Any]) -> tuple[Any, str, str] | None:
    """A label, what it seems to be, and the remedy. Numbers come sorted, and before strings."""
    use_none = "For an unknown label, make the cell None."
    # scikit-learn marks unlabelled rows by -1, among the classes 0, 1, 2 and so on.
    if len(labels) > 2 and labels[0] == -1 and labels[1] in (0, 1):
        return -1, "may mean 'unlabelled'", use_none
    texts = [label for label in labels if isinstance(label, str)]
    known = {text.strip() for text in texts} - {""}
    for text in texts:
        if not text.strip():
            return text, "is blank", use_none
        if _looks_unsplit(text, known):
            fault = "looks like a set of candidates written as one string"
            return text, fault, "Split such cells into sets, or load the file with read_table."
    return None


def _looks_unsplit(label: str, known: set[str]) -> bool:
    # A set that was saved to CSV comes back as its printed form, such as "{'a', 'b'}".
    if re.fullmatch(r"""[{\[(]['"].*['"],?[}\])]|\{\d+(, \d+)*\}""", label):
        return True
    if "|" in label:
        return True
    # These marks also occur inside names ("Yes, often"), so their parts must be labels too.
    for separator, enough in [(";", any), (",", all), ("/", all)]:
        if separator in label and enough(part.strip() in known for part in label.split(separator)):
            return True
    return False
