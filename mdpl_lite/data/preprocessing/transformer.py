"""The transformer that turns a mixed table into numbers.

``fit`` learns a ``Column`` for each column, and then one ``Scaling`` for all their numbers.
``encode`` puts side by side the scaled numbers, their marks for "missing", and the counted
outputs: categories, then terms. ``transform`` wraps that matrix as the caller expects it.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import MaxAbsScaler
from sklearn.utils.validation import check_is_fitted

from ...candidates.shapes import column_names
from ...common.arguments import warn
from ...common.arrays import Array
from ..values.spelling import FEW_ROWS
from ..values.typer import is_text
from .categories import Categories, learn_categories, learn_ranks
from .columns import Column, as_frame, as_strings, labelled, require
from .dates import Dates, learn_dates
from .numbers import Numbers, holds_quantities, learn_numeric_strings, type_of
from .scaling import Scaling, SparseScaling, learn_scaling
from .text import Terms, learn_terms
from .vectors import Embeddings, learn_embeddings, learn_vectors

MAX_CATEGORIES = 200
MAX_DENSE_BYTES = 100e6
_WIDE = 300  # More outputs than this, if mostly zeros, are faster to learn from when sparse.
_FAR_OUT_SHARE = 0.1  # Fewer far-out rows than this are to be expected of a long tail.
_BLANK_CHANCE = 0.001  # A blank column is reported if it is less likely than this to be chance.


def make_preprocessor(
    *,
    text: Sequence[Any] | str | None = None,
    embed: Mapping[Any, Any] | None = None,
    device: str = "cpu",
    plain: bool = False,
) -> "TablePreprocessor":
    """Make a transformer that turns a mixed table into numbers.

    - **Numbers** get their training median where missing, and are standardised. Wild values, five
      times as far from the median as nine in ten are, are first pulled in, keeping their order.
      If five training rows lack the number, an output ``name=`` marks the rows that do. Strings
      that are plainly numbers, such as a column with one "?", are read as numbers with a warning.
    - **Ordered Categoricals** are numbers: their ranks. So are the entries of **vectors**.
    - **Dates**, also as ISO strings, give the time, and their place in each of the year, week
      and day of which training spans at least half. All are held within their training range.
    - **Text** gives the TF-IDF of its 20,000 commonest words and word pairs (in Chinese, Japanese
      or Thai: characters). The result is then a sparse matrix.
    - **Other columns** are one-hot encoded, with "missing" as one more category. The 200
      commonest categories are kept. A later value finds its category despite capitals and
      spaces, if only one fits, and is otherwise all zeros.

    Later rows get a warning if a column has gone blank, has almost only new categories, or is far
    outside its training range in over a tenth of them.

    A DataFrame gives a DataFrame with its index. If that would pass 100 MB and be mostly zeros,
    as it did in training, its columns are sparse. A sparse matrix stays sparse, and is only scaled.

    Parameters
    ----------
    text : list of column names, optional
        The columns of free text. By default they are recognised by their length, as
        ``read_table`` recognises them. A Categorical is never taken for text.
    embed : dict, optional
        ``{column: model}``, for columns of texts or of paths to images. Each cell becomes numbers:
        the mean of a pretrained network's last layer, after the model's own tokenizer or image
        processor. A text is cut at 512 tokens. It keeps its TF-IDF, with equal weight, unless
        ``text`` is given and leaves it out.
        A model is a folder, or a name on the Hugging Face Hub, with safetensors weights. It is
        downloaded once, unless ``MDPL_OFFLINE=1``, and a name stays tied to the revision that was
        first used. Results are kept in ``MDPL_CACHE`` under each cell's contents, so an
        interrupted run resumes. What is not there yet needs the ``photos`` extra.
    device : str
        Where torch runs those networks, such as ``"cuda"``.
    plain : bool
        Only fill in medians, standardise and one-hot encode, as the protocol of Table 2 does. A
        date is then one number, and only the columns in ``text`` are text.

    Examples
    --------
    >>> X = pd.DataFrame({"mass": [1.0, None, 3.0], "coat": ["long", "short", "long"]})
    >>> make_preprocessor().fit_transform(X).round(2)
       mass  coat=long  coat=short
    0 -1.22        1.0         0.0
    1  0.00        0.0         1.0
    2  1.22        1.0         0.0
    """
    return TablePreprocessor(text, embed=embed, device=device, plain=plain)


class TablePreprocessor(TransformerMixin, BaseEstimator):
    """See :func:`make_preprocessor`. Outputs are numbers, missing marks, categories, then terms.

    Not a ``ColumnTransformer``: its encoders refuse a column that mixes numbers and strings or
    changes dtype between two files, and its errors do not name the column.

    Parameters
    ----------
    text, embed, device, plain
        As in ``make_preprocessor``, but ``plain`` is the default here. The keys of stored results
        leave defaults out, so a default must keep its meaning.
    private : bool
        Know a category or term that fewer than five rows contain only by a 20-bit hash.
    max_categories : int
        The most categories kept for a column.
    min_count : int
        The fewest training rows that a category or term must have.

    Attributes
    ----------
    state_ : list of dataclasses
        All that was learned: the scaling, and then each column's encoding. See ``from_state``.
    columns_ : list
        The names of the input columns, or their positions.
    sources_ : array of int
        For each output column, the position of the input column that it came from.
    n_numeric_ : int
        The number of leading output columns that are numbers.
    """

    def __init__(
        self,
        text: Sequence[Any] | str | None = None,
        *,
        embed: Mapping[Any, Any] | None = None,
        device: str = "cpu",
        plain: bool = True,
        private: bool = False,
        max_categories: int = MAX_CATEGORIES,
        min_count: int = 1,
    ) -> None:
        self.text = text
        self.embed = embed
        self.device = device
        self.plain = plain
        self.private = private
        self.max_categories = max_categories
        self.min_count = min_count

    @classmethod
    def from_state(cls, state: Sequence[Any]) -> Self:
        """Rebuild a fitted transformer from its ``state_``."""
        return cls()._adopt(list(state), n_rows=0)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's kind, and the medians, scales, categories and vocabularies."""
        if sparse.issparse(X):
            return self._adopt([SparseScaling(MaxAbsScaler().fit(X).scale_)], X.shape[0])
        frame = as_frame(X).infer_objects()
        if len(frame) == 0:
            raise ValueError("X has no rows.")
        columns = self._learn_columns(frame)
        scaling = self._learn_scaling(frame, columns)
        return self._adopt([scaling, *columns], len(frame))

    def _learn_columns(self, frame: pd.DataFrame) -> list[Column]:
        """An encoding for each column. A text that is embedded may have two."""
        embed = dict(self.embed or {})
        text = [self.text] if isinstance(self.text, str) else list(self.text or [])
        require([*text, *embed], frame.columns)
        types = {} if self.plain else frame.attrs.get("types", {})  # from read_table
        frame.attrs = {}  # pandas would copy them for every column.
        columns: list[Column] = []
        for name, cells in frame.items():
            if name in embed:
                embeddings = learn_embeddings(cells, embed[name], self.device)
                columns.append(embeddings)
                if self.text is None and embeddings.task == "text":
                    text.append(name)
            if name in text:
                columns.append(learn_terms(cells, self.min_count, self.private))
            elif name not in embed:
                columns.append(self._learn_column(cells, types.get(name)))
        if not self.plain:
            blank = frame.isna().mean().to_dict()
            for column in columns:
                column.blank = blank[column.name]
        return columns

    def _learn_column(self, cells: pd.Series, stated: str | None) -> Column:
        """Decide what a column holds, unless ``read_table`` has stated it, and learn from it."""
        if not self.plain and getattr(cells.dtype, "ordered", False):
            return learn_ranks(cells, self.private)
        is_free_text = stated == "text"
        if stated not in ("text", "category") and cells.dtype != "category":
            if numeric := learn_vectors(cells) or self._learn_quantities(cells):
                return numeric
            is_free_text = not self.plain and is_text(as_strings(cells).tolist())
        if is_free_text and self.text is None:
            return learn_terms(cells, self.min_count, self.private)
        return learn_categories(cells, self.max_categories, self.min_count, self.private)

    def _learn_quantities(self, cells: pd.Series) -> Dates | Numbers | None:
        """None unless the column holds dates or numbers, or strings that can be read as such."""
        kind = type_of(cells)
        if kind == "date" and not self.plain and (dates := learn_dates(cells)):
            return dates
        if holds_quantities(cells):
            return Numbers(cells.name)
        if kind in ("words", "mixed"):
            return None
        return learn_numeric_strings(cells)

    def _learn_scaling(self, frame: pd.DataFrame, columns: list[Column]) -> Scaling:
        numeric = _numeric(columns)
        numbers = _numbers(frame, numeric)  # (rows, outputs)
        widths = np.array([len(column.labels()) for column in numeric], dtype=int)
        is_date = np.repeat([isinstance(column, Dates) for column in numeric], widths)

        flagged = []
        if not self.plain:
            # The outputs of one column are missing together, so its first stands for them all.
            firsts = np.cumsum(widths) - widths
            n_missing = np.isnan(numbers).sum(axis=0)[firsts]
            flagged = firsts[(n_missing >= FEW_ROWS) & (n_missing < len(frame))].tolist()
        scaling = learn_scaling(numbers, is_date, flagged, self.plain)

        # Beside its TF-IDF, whose rows have length 1, a text's embedding gets that length too.
        # Otherwise one penalty could not suit both, and a linear model would ignore the terms.
        texts = {column.name for column in columns if isinstance(column, Terms)}
        beside_terms = [column.name in texts for column in numeric]
        scaling.scale *= np.repeat(np.where(beside_terms, np.sqrt(widths), 1), widths)
        return scaling

    def _adopt(self, state: list[Any], n_rows: int) -> Self:
        """Take a state, and lay out the outputs that it gives."""
        scaling, *columns = self.state_ = state
        self._numeric = _numeric(columns)
        categories = [column for column in columns if isinstance(column, Categories)]
        texts = [column for column in columns if isinstance(column, Terms)]
        self._counted = [*categories, *texts]
        self._has_text = bool(texts)
        self._widths = [len(column.labels()) for column in self._counted]
        for column in columns:
            if isinstance(column, Embeddings):
                column.device = self.device
        self.n_numeric_ = len(scaling.scale)
        if isinstance(scaling, SparseScaling):
            self.columns_ = list(range(self.n_numeric_))
            outputs = [(position, f"x{position}") for position in self.columns_]
        else:
            self.columns_ = list(dict.fromkeys(column.name for column in columns))
            outputs = _outputs(self._numeric)
            outputs += [(outputs[j][0], f"{outputs[j][0]}=") for j in scaling.flagged]
            outputs += _outputs(self._counted)
        positions = {name: position for position, name in enumerate(self.columns_)}
        self.sources_ = np.array([positions[name] for name, _ in outputs], dtype=int)
        self.n_features_in_ = len(self.columns_)
        self._names = [label for _, label in outputs]
        self._large_in_training = self._is_large(n_rows)
        return self

    def transform(self, X: Any) -> Any:
        """Encode a table that has the training columns, in any order."""
        encoded = self.encode(X)
        is_pandas = isinstance(X, pd.DataFrame)
        # scikit-learn keeps the choice of set_output here, and cannot wrap a sparse matrix.
        own_choice = getattr(self, "_sklearn_output_config", {}).get("transform")
        container = own_choice or get_config()["transform_output"]
        as_matrix = self._has_text or sparse.issparse(X)
        # An estimator that was trained on a dense result may refuse a sparse one; not the reverse.
        stays_sparse = as_matrix or (self._large_in_training and self._is_large(encoded.shape[0]))
        if sparse.issparse(encoded) and (container == "polars" or not stays_sparse):
            encoded = encoded.toarray(order="F")
        if container == "pandas" or (container == "default" and is_pandas and not as_matrix):
            return labelled(encoded, X.index if is_pandas else None, self._names)
        return encoded

    def encode(self, X: Any) -> Any:
        """As ``transform``, but CSR if there is text or it is wide, and otherwise an array."""
        if not hasattr(self, "state_"):
            check_is_fitted(self)
        scaling = self.state_[0]
        if isinstance(scaling, SparseScaling):
            self._check_width(np.shape(X)[1])
            return sparse.csr_matrix(X).multiply(1 / scaling.scale).tocsr()
        frame = self._named(X)
        numbers = _numbers(frame, self._numeric)
        self._warn_if_far_out(numbers)
        self._warn_if_blank(frame)
        dense = scaling.limited(numbers)
        dense -= scaling.mean
        dense /= scaling.scale
        if scaling.flagged:
            dense = np.hstack([dense, np.isnan(numbers[:, scaling.flagged])])
        return self._with_counts(dense, frame) if self._counted else dense

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """Name the output columns."""
        check_is_fitted(self)
        return np.array(self._names, dtype=object)

    @property
    def feature_names_in_(self) -> Array:
        if not all(isinstance(name, str) for name in self.columns_):
            raise AttributeError("The training columns were not named by strings.")
        return np.array(self.columns_, dtype=object)

    def _with_counts(self, dense: Array, frame: pd.DataFrame) -> Any:
        """Append the categories and terms."""
        n, n_dense = dense.shape
        entries, width = [], 0
        for column, n_outputs in zip(self._counted, self._widths):
            rows, outputs, values = column.encode(frame[column.name])
            entries.append((rows, width + outputs, values))
            width += n_outputs
        rows, outputs, values = map(np.concatenate, zip(*entries))
        if self._has_text or (self._mostly_zeros and width > _WIDE) or self._is_large(n):
            counts = sparse.csr_matrix((values, (rows, outputs)), shape=(n, width))
            return sparse.hstack([sparse.csr_matrix(dense), counts], format="csr")
        whole = np.zeros((n, n_dense + width), order="F")
        whole[:, :n_dense] = dense
        whole[rows, n_dense + outputs] = values
        return whole

    @property
    def _mostly_zeros(self) -> bool:
        """Whether under a quarter of a row is filled, at one entry for each counted column."""
        return 4 * (self.n_numeric_ + len(self._counted)) < len(self._names)

    def _is_large(self, n_rows: int) -> bool:
        """Whether a dense result, at 8 bytes an entry, would waste much memory."""
        return self._mostly_zeros and 8 * n_rows * len(self._names) > MAX_DENSE_BYTES

    def _warn_if_far_out(self, numbers: Array) -> None:
        n_far_out = self.state_[0].count_far_out(numbers)
        far = np.flatnonzero(n_far_out > _FAR_OUT_SHARE * len(numbers))
        if names := [self.columns_[source] for source in np.unique(self.sources_[far])]:
            warn(
                f"These rows are far outside the training range of the features {names[:5]}, so "
                "their predictions may be wrong. Check the units, or train on newer rows."
            )

    def _warn_if_blank(self, frame: pd.DataFrame) -> None:
        if len(frame) < FEW_ROWS:
            return
        is_blank = frame.isna().all().to_dict()
        for column in self.state_[1:]:
            if is_blank[column.name] and column.blank ** len(frame) < _BLANK_CHANCE:
                warn(
                    f"Feature {column.name!r} is blank in all of these rows, but was filled in "
                    f"{1 - column.blank:.0%} of the training rows."
                )

    def _named(self, X: Any) -> pd.DataFrame:
        """The columns under their training names. Without names on both sides, by position."""
        frame = as_frame(X)
        trained_by_position = self.columns_ == list(range(len(self.columns_)))
        if column_names(X) is None or (trained_by_position and X is not frame):
            self._check_width(frame.shape[1])
            frame.columns = self.columns_
        require(self.columns_, dict.fromkeys(frame.columns.tolist()))
        # Without attrs, which pandas would copy for every column.
        return pd.DataFrame(frame) if frame.attrs else frame

    def _check_width(self, width: int) -> None:
        if width != self.n_features_in_:
            raise ValueError(f"X has {width} features, not {self.n_features_in_}.")


def _numeric(columns: list[Column]) -> list[Column]:
    return [column for column in columns if not isinstance(column, Categories | Terms)]


def _numbers(frame: pd.DataFrame, numeric: list[Column]) -> Array:
    """The outputs that are numbers, before scaling, with NaN where they are missing."""
    # A table of plain numbers is converted at once: for one row, each column would cost 40 µs.
    expected = [column.name for column in numeric if type(column) is Numbers]
    is_plain = all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in frame.dtypes)
    if is_plain and frame.columns.tolist() == expected:
        numbers = np.asfortranarray(frame.to_numpy(dtype=float))
        if not np.isinf(numbers).any():  # or else the column itself names the row
            return numbers
    blocks = [column.encode(frame[column.name]) for column in numeric]
    return np.asfortranarray(np.hstack([np.empty((len(frame), 0)), *blocks]))


def _outputs(columns: Sequence[Column]) -> list[tuple[Any, str]]:
    """The input column and the name of each output."""
    return [(column.name, label) for column in columns for label in column.labels()]
