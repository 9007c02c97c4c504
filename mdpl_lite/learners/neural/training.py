"""Minibatch training: the device, the seed, a pass over the rows, and its held-out score."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from ...common.arrays import Array
from ..held_out import assign_folds
from ..sharpening import best_power, log_likelihood, sharpen
from .criteria import Criterion
from .network import Network, diverged

# Fewer held-out rows than this would choose an epoch by chance.
_FEWEST_HELD_OUT = 20

_generator_lock = threading.RLock()


def find_device(device: Any) -> torch.device:
    """The device that the setting names, checked by putting a number on it."""
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.zeros(1, device=device).device
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise ValueError(
            f"device={device!r} cannot be used here ({str(error).splitlines()[0]}). "
            "'auto' takes a GPU if there is one, and otherwise the CPU."
        ) from error


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch's global generators for a while, and then put back their states.

    Initial weights and dropout draw from those generators and take no other, so fits in several
    threads of one process take turns.
    """
    others = [] if device.type == "cpu" else [device]
    kind = device.type if others else "cuda"
    with _generator_lock, torch.random.fork_rng(others, device_type=kind):
        # Not torch.manual_seed, which would also seed the devices whose states were not saved.
        torch.default_generator.manual_seed(seed)
        if others:
            state = torch.Generator(device).manual_seed(seed).get_state()
            getattr(torch, device.type).set_rng_state(state, device)
        yield


def hold_out(links: Array, fraction: float, rng: np.random.Generator) -> Array:
    """Which rows to hold out: the last of 1 / fraction folds, or none if its size is unfit."""
    if fraction > 0:
        folds = assign_folds(links, round(1 / fraction), rng)
        is_held = folds == folds.max()
        # With a few large groups, even the smallest fold can take too many rows from training.
        if _FEWEST_HELD_OUT <= is_held.sum() <= 3 * fraction * len(links) and not is_held.all():
            return np.asarray(is_held)
    return np.zeros(len(links), dtype=bool)


def minibatches(rows: Array, size: int, rng: np.random.Generator) -> list[Array]:
    """Shuffle and divide. A last row joins the batch before it: batch normalisation needs two."""
    return np.split(rng.permutation(rows), range(size, len(rows) - (size > 1), size))


def train_epoch(
    network: Network,
    optimiser: torch.optim.Optimizer,
    criterion: Criterion,
    X: Any,
    batches: list[Array],
    epoch: int,
) -> float:
    """Take a step for each minibatch, and return the mean loss."""
    network.train()
    total = 0.0
    for rows in batches:
        loss = criterion(network(X[rows]), rows, epoch)
        if not loss.isfinite():
            raise diverged(f"The loss became {loss.item()} in epoch {epoch}")
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        total += loss.item() * len(rows)
    return total / sum(map(len, batches))


def judge(
    probabilities: list[Array], cells: list[Array], cell_weights: Array
) -> tuple[float, list[float]]:
    """The mean log-likelihood of held-out cells at each dimension's best power, and those powers.

    Losses put their scores on different scales. The powers undo that, so one rule suits them all.
    """
    total, powers = 0.0, []
    for p, likelihood, weights in zip(probabilities, cells, cell_weights.T):
        powers.append(best_power(p, likelihood, weights))
        total += log_likelihood(sharpen(p, powers[-1]), likelihood, weights)
    return total / cell_weights.sum(), powers
