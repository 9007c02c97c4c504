"""A body that the dimensions share, a linear head for each, and the way rows reach them."""

import copy
import inspect
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy import sparse
from sklearn.preprocessing import StandardScaler
from sklearn.utils import gen_batches
from torch import Tensor, nn

from ...common.arrays import Array


class Perceptron(nn.Module):
    """The default body: fully connected ReLU layers, each followed by dropout.

    It scales its inputs as the training rows ``X`` suggest. Dense columns are standardised,
    except those of 0s and 1s, where that would inflate rare categories. Sparse columns are only
    scaled down to at most 1, which keeps their zeros and TF-IDF's weights.
    """

    def __init__(self, X: Any, hidden: Sequence[int], dropout: float) -> None:
        super().__init__()
        if sparse.issparse(X):
            self.centre = np.zeros(X.shape[1])
            self.scale = np.maximum(abs(X).max(axis=0).toarray().ravel(), 1.0)
        else:
            binary = ((X == 0) | (X == 1)).all(axis=0)
            standard = StandardScaler().fit(X)
            self.centre = np.where(binary, 0, standard.mean_)
            self.scale = np.where(binary, 1, standard.scale_)
        self.layers = nn.Sequential()
        for n_in, n_out in zip([X.shape[1], *hidden], hidden):
            self.layers.extend([nn.Linear(n_in, n_out), nn.ReLU(), nn.Dropout(dropout)])

    def scaled(self, X: Any) -> Any:
        """Done before rounding to single precision, which would erase 1e9 + 1 from 1e9."""
        if sparse.issparse(X) and not self.centre.any():
            return X @ sparse.diags(1 / self.scale)
        return ((X.toarray() if sparse.issparse(X) else X) - self.centre) / self.scale

    def forward(self, inputs: Tensor) -> Any:
        return self.layers(inputs)


class Network(nn.Module):
    """Maps rows of ``X`` to scores, with the dimensions' heads side by side in one layer."""

    def __init__(self, body: nn.Module, X: Any, n_classes: Sequence[int]) -> None:
        super().__init__()
        self.body = body
        self.n_classes = n_classes
        first = next((p for p in body.parameters() if p.is_floating_point()), torch.empty(0))
        width = self._width(X, first)
        self.heads = nn.Linear(width, sum(n_classes), dtype=first.dtype)

    def forward(self, X: Any) -> Any:
        """n x (k_1 + ... + k_d) scores, from an array or sparse matrix."""
        features = self.body(self._tensor(X, like=self.heads.weight))
        # Without hidden layers the features may be sparse, which cannot be reshaped.
        return self.heads(features if features.ndim == 2 else features.reshape(len(features), -1))

    @torch.no_grad()
    def probabilities(self, X: Any, batch_size: int) -> list[Array]:
        """Each dimension's softmax for any number of rows, without dropout or gradients."""
        self.eval()
        batches = gen_batches(X.shape[0], batch_size)
        scores = torch.cat([self(X[rows]) for rows in batches]).cpu().double()
        if not scores.isfinite().all():
            raise diverged("The network's scores are not finite")
        return [g.softmax(1).numpy() for g in scores.split(self.n_classes, dim=1)]

    def _tensor(self, X: Any, like: Tensor) -> Tensor:
        if isinstance(self.body, Perceptron):
            X = self.body.scaled(X)
            if sparse.issparse(X):
                return _sparse_tensor(X).to(like)
        # Few modules take sparse tensors, so a user's gets each minibatch dense.
        rows: Array = X.toarray() if sparse.issparse(X) else np.array(X, order="C")
        return torch.from_numpy(rows).to(like)

    @torch.no_grad()
    def _width(self, X: Any, like: Tensor) -> int:
        """How many features the body returns for a row, found by trying it on two."""
        inputs = self._tensor(X[[0, 0]], like)
        try:
            features = self.body.eval()(inputs)
        except (RuntimeError, TypeError, ValueError, IndexError) as error:
            raise ValueError(
                f"module failed on a {inputs.dtype} tensor of shape (2 rows, {X.shape[1]} "
                f"features): {error}"
            ) from error
        is_tensor = isinstance(features, Tensor)
        if not is_tensor or features.shape[:1] != (2,):
            found = f"shape {tuple(features.shape)}" if is_tensor else type(features).__name__
            raise ValueError(
                f"module must return one tensor with a row for each row of its input, "
                f"but for 2 rows it returned {found}."
            )
        return int(features[0].numel())


def diverged(symptom: str) -> ValueError:
    """The error for scores or losses that have become infinite or NaN."""
    return ValueError(
        f"{symptom}. Lower learning_rate, scale the features, or look for a log of zero in your "
        "own loss or module."
    )


def own_copy(module: Any, n_features: int) -> nn.Module:
    """The user's module, or what their factory makes, as a copy on the CPU that we may train."""
    if callable(module) and not isinstance(module, nn.Module):
        try:
            inspect.signature(module).bind()
        except TypeError:  # It needs an argument.
            module = partial(module, n_features)
        module = module()
    if not isinstance(module, nn.Module):
        raise TypeError(
            "module must be a torch.nn.Module, or a function or class that makes one, "
            f"but it gives {module!r}."
        )
    return copy.deepcopy(module).cpu()


def _sparse_tensor(X: Any) -> Tensor:
    entries = X.tocoo()
    positions = torch.from_numpy(np.vstack([entries.row, entries.col]).astype(np.int64))
    values = torch.from_numpy(entries.data)
    # SciPy has checked the indices. Some versions of torch warn unless told so in this form.
    with torch.sparse.check_sparse_tensor_invariants(False):
        return torch.sparse_coo_tensor(positions, values, X.shape)
