"""From the content of a pickled ``AutoMDPL`` to a ``ReleasedModel``.

The names of classes and attributes here are those of versions 1.0 and 2.0. A named tuple's fields
are its ``args``.
"""

from typing import Any

import numpy as np

from ...candidates import Layout
from ...data.preprocessing import TablePreprocessor
from ...data.preprocessing.categories import Categories
from ...data.preprocessing.numbers import Numbers
from ...data.preprocessing.scaling import Scaling, SparseScaling
from ...data.preprocessing.text import Terms
from ...data.preprocessing.vocabulary import hashed
from . import version_1, version_2
from .learner import ReleasedModel
from .unpickling import Pickled

_ARGUMENTS = ("text", "sets_from", "noise", "ordinal", "forbidden", "class_weight", "classes")
_ATTRIBUTES = (
    "classes_",
    "feature_names_in_",
    "n_features_in_",
    "noise_",
    "reading_",
    "reliability_",
    "report_",
    "sets_from_",
    "_class_factors",
    "_discounts",
    "_noise",
    "_ranks",
    "_rules",
)
_WORD = r"(?u)\b\w\w+\b"
"""scikit-learn's pattern. Texts in a script that it does not suit had another."""


def convert(old: Pickled) -> ReleasedModel:
    """The model with the same predictions and public attributes."""
    if old.name != "AutoMDPL":
        raise TypeError(f"it holds a {old.name}")
    model, state = ReleasedModel(), vars(old)
    # Not every model has these three.
    model._class_factors = None
    model._rules = []
    model._noise = np.zeros(len(old.classes_))
    for name in state.keys() & _ATTRIBUTES:
        setattr(model, name, state[name])
    model._arguments = {name: state[name] for name in _ARGUMENTS if name in state}
    model._layout = Layout(**old._layout.state)
    if old._from_sparse:
        parts, is_sparse = [SparseScaling(1 / old._scale.data[0])], True
    else:
        parts = _table_state(old._preprocessor)
        is_sparse = state.get("_to_sparse", old._preprocessor.vectorizers_)
    model._preprocessor = TablePreprocessor.from_state(parts)
    model._single_precision = not is_sparse

    if "_ensemble" in state:
        encoder, fits, prior, blend = old._ensemble.args
        members = version_2.members(fits, encoder)
    else:
        prior, blend = old._prior, old._blend
        members = version_1.members(old, not is_sparse)
    # logits = prior + bias + Σ weight x scores, with a weight for each member and dimension.
    weights, bias, *_, dimensions = blend.args
    for steps, by_dimension in zip(members, weights):
        steps.append(("multiply", np.repeat(by_dimension, dimensions.sizes)))
    model._steps = [("sum", members), ("add", prior.astype(float) + bias)]
    return model


def _table_state(table: Pickled) -> list[Any]:
    """The same encoding, in the parts of today's preprocessor."""
    columns: dict[Any, Any] = {}
    for name in table.numeric_:
        words = getattr(table, "_words", {}).get(name, ())
        columns[name] = Numbers(name, [*map(hashed, words)])
    for name, kept in getattr(table, "categories_", {}).items():  # version 1.0
        columns[name] = Categories(name, list(kept))
    for name, lookup in getattr(table, "_lookups", {}).items():
        look_alikes = [value for value, position in lookup._positions.items() if position < 0]
        columns[name] = Categories(name, lookup.kept, lookup._unseen_rate, look_alikes)
    for name, tfidf in table.vectorizers_.items():
        terms = sorted(tfidf.vocabulary_)
        columns[name] = Terms(name, terms, tfidf._tfidf.idf_, tfidf.token_pattern != _WORD)
    unbounded = np.full(len(table.numeric_), np.inf)
    mean, scale = (getattr(table.scaler_, name, np.zeros(0)) for name in ("mean_", "scale_"))
    scaling = Scaling(table.medians_, -unbounded, unbounded, mean, scale, unbounded, [])
    return [scaling, *(columns[name] for name in table.columns_)]
