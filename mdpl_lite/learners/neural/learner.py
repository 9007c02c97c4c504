"""A neural network trained on candidate sets."""

import copy
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import nn

from ...candidates import Candidates
from ...common.arguments import Seed, check_choice, check_number, make_rng
from ...common.arrays import Array
from ...common.progress import progress_bar
from ...losses import likelihood_loss, proden_loss
from ..base import PROGRESS_DELAY
from ..held_out import GroupedLearner, linked_groups
from ..own_loss import Loss
from ..sharpening import sharpen
from .criteria import NAMED_LOSSES, Criterion
from .network import Network, Perceptron, own_copy
from .training import find_device, hold_out, judge, minibatches, seeded, train_epoch

# A table too small to hold rows out gets one or two steps an epoch. On generated data, further
# epochs added confidence and no accuracy.
_SMALL_TABLE_EPOCHS = 50
# Weights for each feature in a user's module. It only decides when to use more than one thread.
_ASSUMED_WIDTH = 1000
# A gain below a thousandth of the likelihood does not prolong training.
_SMALLEST_GAIN = 1e-3


class NeuralMDPL(GroupedLearner):
    """A torch module with a linear head for each dimension, trained by Adam on minibatches.

    ``fit`` takes ``groups``, and a ``sample_weight`` for each row or for each cell.

    Parameters
    ----------
    module : torch.nn.Module, or a function or class that makes one, optional
        Maps a float tensor of rows x features to a tensor with as many rows, which is flattened
        and given to the heads. A copy is trained, starting from the module's own weights. A
        function or class is called with the number of features if it needs an argument. By
        default: fully connected ReLU layers, on standardised features.
    loss : {"proden", "likelihood", "naive", "clpl", "cavl", "lws"} or function
        See :mod:`mdpl_lite.losses`. PRODEN, CAVL and LWS take a row's weights from the scores
        that its last visit trained on. (Published code for CAVL and LWS scores the row again
        after the step.) Only with ``"proden"`` and ``"likelihood"`` does ``predict_proba``
        estimate the true label's probability, and only those and ``"naive"`` use votes.
        A function is called with one dimension's n x k scores and Boolean mask, ordered as
        ``classes_``, and returns n losses or their mean. If it has parameters of these names, it
        also gets ``earlier`` (the last visit's scores, at first zeros), ``votes`` (n x k, with
        a largest of 1 in each row), ``epoch`` (from 1), ``rows`` (a tensor of the n rows'
        positions in ``X``) and ``dimension`` (a position too).
    hidden : tuple of int
        The widths of the default module's layers. ``()`` gives a linear model.
    dropout : float
        The default module's rate of dropout.
    max_epochs, batch_size : int
        The most passes over the rows, and the rows in a step.
    learning_rate, weight_decay : float
        Adam's step size, and its L2 penalty.
    early_stopping : bool
        Hold out some rows, and keep the epoch whose softmax makes their candidates likeliest,
        whatever the loss. Each dimension's softmax is first raised to the power that suits those
        rows best, here and in ``predict_proba``. Identical rows, and rows of one group, are held
        out together. If that would be fewer than 20 rows, or over three times the share below,
        it trains on all the rows for at most 50 epochs.
    validation_fraction : float
        The share of rows to hold out, rounded to one of a whole number of folds.
    patience : int
        Stop after this many epochs without a gain.
    device : str or torch.device
        Such as ``"cuda"``; ``"auto"`` takes a CUDA GPU if there is one. The fitted network is
        kept on the CPU, and predicts there if the device is missing. The tests compare a CUDA
        GPU with the CPU where they find one.
    progress : bool, optional
        Show a bar on long fits; by default, only in a notebook or a terminal.
    classes : list of lists, or dict of lists by column name, optional
        The label space; by default the labels seen in ``fit``.
    random_state : int, Generator or None
        Fixes the initial weights, dropout, the held-out rows and the minibatches.

    Attributes
    ----------
    module_ : torch.nn.Module
        The trained copy of ``module``, without the heads.
    history_ : DataFrame
        For each epoch, the mean training ``loss`` and, if rows are held out, their ``score``.
    best_epoch_ : int
        The epoch whose weights are kept.

    Examples
    --------
    >>> X = [[-2.0], [-1.0], [1.0], [2.0]]
    >>> S = [[{"a", "b"}, "x"], [{"a", "c"}, "x"], [{"a", "c"}, None], [{"b", "c"}, "y"]]
    >>> NeuralMDPL().fit(X, S).predict([[-1.5], [1.5]]).tolist()
    [['a', 'x'], ['c', 'y']]
    """

    def __init__(
        self,
        module: nn.Module | Callable[..., nn.Module] | None = None,
        loss: str | Loss = "proden",
        *,
        hidden: Sequence[int] = (256,),
        dropout: float = 0.5,
        max_epochs: int = 200,
        batch_size: int = 128,
        learning_rate: float = 5e-3,
        weight_decay: float = 1e-3,
        early_stopping: bool = True,
        validation_fraction: float = 0.1,
        patience: int = 15,
        device: str | torch.device = "cpu",
        progress: bool | None = None,
        classes: Any = None,
        random_state: Seed = 0,
    ) -> None:
        self.module = module
        self.loss = loss
        self.hidden = hidden
        self.dropout = dropout
        self.max_epochs = max_epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.device = device
        self.progress = progress
        self.classes = classes
        self.random_state = random_state

    @property
    def estimates_truth(self) -> bool:
        return self.loss in ("proden", "likelihood", proden_loss, likelihood_loss)

    @property
    def module_(self) -> nn.Module:
        return self._network.body

    def _fit_grouped(
        self, X: Any, candidates: Candidates, sample_weight: Array, groups: Any
    ) -> None:
        self._check_parameters()
        device = find_device(self.device)
        weights = _known_only(sample_weight, candidates)
        rng = make_rng(self.random_state)
        train = np.flatnonzero(weights.any(axis=1))
        held = train[:0]
        if self.early_stopping:
            is_held = hold_out(linked_groups(X, groups)[train], self.validation_fraction, rng)
            train, held = train[~is_held], train[is_held]
        with seeded(int(rng.integers(2**63)), device), torch.enable_grad():
            if self.module is None:
                body: nn.Module = Perceptron(X, self.hidden, self.dropout)
            else:
                body = own_copy(self.module, X.shape[1])
            network = Network(body, X, candidates.n_classes).to(device)
            self._train(network, X, candidates, weights, train, held, rng)
        network.zero_grad()
        self._network = network.cpu().eval()

    def _check_parameters(self) -> None:
        if not callable(self.loss):
            check_choice("loss", self.loss, NAMED_LOSSES)
        if np.ndim(self.hidden) != 1:
            raise ValueError(f"hidden must be a tuple of widths, like (64,), not {self.hidden!r}.")
        for width in self.hidden:
            check_number("Each width in hidden", width, 1, whole=True)
        for name in ("max_epochs", "batch_size", "patience"):
            check_number(name, getattr(self, name), 1, whole=True)
        for name in ("learning_rate", "weight_decay"):
            check_number(name, getattr(self, name), 0)
        check_number("dropout", self.dropout, 0, 0.95)
        check_number("validation_fraction", self.validation_fraction, 0, 0.5)
        check_choice("early_stopping", self.early_stopping, [True, False])

    def _train(
        self,
        network: Network,
        X: Any,
        candidates: Candidates,
        weights: Array,
        train: Array,
        held: Array,
        rng: np.random.Generator,
    ) -> None:
        device = network.heads.weight.device
        criterion = Criterion(self.loss, candidates, self._ranks, weights, device)
        # The fused step is faster, but torch 2.4 has it only for these two kinds of device.
        fused = device.type in ("cpu", "cuda")
        optimiser = torch.optim.Adam(
            network.parameters(), self.learning_rate, weight_decay=self.weight_decay, fused=fused
        )
        X_held, held_cells = X[held], candidates.take(held).weights
        epochs = self.max_epochs
        if self.early_stopping and not len(held):
            epochs = min(epochs, _SMALL_TABLE_EPOCHS)

        history, best_weights = [], None
        best_score = last_gain = -np.inf
        last_epoch = self.patience  # unless a gain puts it off
        self.best_epoch_, self._powers = epochs, [1.0] * len(held_cells)
        with progress_bar(epochs, "epoch", self.progress, delay=PROGRESS_DELAY) as bar:
            for epoch in range(1, epochs + 1):
                batches = minibatches(train, self.batch_size, rng)
                loss = train_epoch(network, optimiser, criterion, X, batches, epoch)
                history.append({"epoch": epoch, "loss": loss})
                bar.update()
                if not len(held):
                    continue
                probabilities = network.probabilities(X_held, self.batch_size)
                score, powers = judge(probabilities, held_cells, weights[held])
                history[-1]["score"] = score
                if score > best_score:
                    best_score, best_weights = score, copy.deepcopy(network.state_dict())
                    self.best_epoch_, self._powers = epoch, powers
                if score > last_gain + _SMALLEST_GAIN:
                    last_gain, last_epoch = score, epoch + self.patience
                if epoch == last_epoch:
                    break
        if best_weights:
            network.load_state_dict(best_weights)
        network.probabilities(X[train[:2]], self.batch_size)  # raises if the last step diverged
        self.history_ = pd.DataFrame(history).set_index("epoch")

    def _width(self) -> int:
        # However many rows there are, one step of the default module is a small problem.
        return 0 if self.module is None else _ASSUMED_WIDTH

    def _predict_proba(self, X: Any) -> list[Array]:
        network, device = self._network, torch.device("cpu")
        with suppress(ValueError):
            device = find_device(self.device)
        if device.type != "cpu":
            network = copy.deepcopy(network).to(device)
        elif isinstance(network.body, Perceptron):
            # In single precision, rounding would depend on the other rows of the batch.
            network = copy.deepcopy(network).double()
        probabilities = network.probabilities(X, self.batch_size)
        return [sharpen(p, power) for p, power in zip(probabilities, self._powers)]

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if isinstance(self.module, nn.Module):
            # A module that the user keeps on a GPU must not make the pickle need one.
            state["module"] = copy.deepcopy(self.module).cpu()
        return state


def _known_only(sample_weight: Array, candidates: Candidates) -> Array:
    """n x d weights with a mean of 1, and zero for unknown cells, which would teach nothing."""
    weights: Array = ~candidates.unknown * sample_weight
    if not weights.any():
        raise ValueError("There is nothing to learn from: each cell is unknown or has no weight.")
    weights /= weights[weights > 0].mean()
    return weights
