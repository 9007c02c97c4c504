"""Partial-label losses for your own torch model.

Each loss takes raw ``scores`` (logits) and Boolean ``masks`` as :func:`mdpl_lite.to_masks` gives
them. With several dimensions, pass a list of masks, and either a list of score matrices or one
matrix that holds them side by side. Losses are summed over the dimensions and averaged over the
rows, as in ``BinaryRelevance``; ``reduction="none"`` keeps one value per row.

Masks may be NumPy arrays or tensors, and are moved to the scores' device. Half-precision scores
are promoted to single precision. An empty candidate set is an error.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor

from .common.arguments import check_choice, check_number

__all__ = [
    "cavl_loss",
    "clpl_loss",
    "likelihood_loss",
    "lws_loss",
    "naive_loss",
    "proden_loss",
    "proden_weights",
]

_Scores: TypeAlias = Tensor | Sequence[Tensor]


def clpl_loss(scores: _Scores, masks: Any, *, reduction: str = "mean") -> Tensor:
    """ψ(mean candidate score) + Σ ψ(−score) over the other classes, ψ(u) = max(0, 1 − u)².

    The loss of the paper's MDPL-BR. The scores that it trains are not log-probabilities.

    Examples
    --------
    >>> clpl_loss(torch.tensor([[1.0, 0.0, -0.5]]), [[True, True, False]]).item()
    0.5
    """
    losses = []
    for g, mask in _pairs(scores, masks):
        shortfall = (1 - _mean_inside(g, mask)).relu()
        excess = (1 + g.masked_fill(mask, -1)).relu()
        losses.append(shortfall.square() + excess.square().sum(1))
    return _total(losses, reduction)


def naive_loss(scores: _Scores, masks: Any, *, reduction: str = "mean") -> Tensor:
    """Minus the mean of ln p_a over the candidates: cross-entropy against an even target.

    It trains the softmax to predict candidates, distractors included, not the true label.

    Examples
    --------
    >>> round(naive_loss(torch.zeros(1, 4), [[True, True, False, False]]).item(), 3)  # ln 4
    1.386
    """
    losses = [-_mean_inside(g.log_softmax(1), mask) for g, mask in _pairs(scores, masks)]
    return _total(losses, reduction)


def likelihood_loss(scores: _Scores, masks: Any, *, reduction: str = "mean") -> Tensor:
    """−ln Σ p_a over the candidates. It trains the softmax to estimate the true label.

    Examples
    --------
    One output layer for two dimensions, of three and two classes:

    >>> from mdpl_lite import to_masks
    >>> masks = to_masks([[{"a", "b"}, "x"], ["c", {"x", "y"}]])
    >>> likelihood_loss(torch.zeros(2, 5), masks, reduction="none")  # ln(3/2) + ln 2, and ln 3
    tensor([1.0986, 1.0986])
    """
    losses = []
    for g, mask in _pairs(scores, masks):
        losses.append(-g.log_softmax(1).masked_fill(~mask, -torch.inf).logsumexp(1))
    return _total(losses, reduction)


def proden_weights(scores: _Scores, masks: Any) -> Any:
    """The softmax over the candidates alone, detached: EM's E-step, and PRODEN's weights.

    Returns a list of n x k tensors for a list of masks, and one tensor for one mask.

    Examples
    --------
    >>> proden_weights(torch.tensor([[0.0, 0.0, 9.0]]), [[True, True, False]])
    tensor([[0.5000, 0.5000, 0.0000]])
    """
    weights = [_softmax_over(g, mask) for g, mask in _pairs(scores, masks)]
    return weights if _is_several(masks) else weights[0]


def proden_loss(
    scores: _Scores, weights: Any, *, earlier: _Scores | None = None, reduction: str = "mean"
) -> Tensor:
    """−Σ t_a ln p_a, with the weights t held constant and scaled to sum to 1 in each cell.

    With fresh :func:`proden_weights` its gradient is that of :func:`likelihood_loss`. With the
    masks themselves it is :func:`naive_loss`. The weights may also be counts of votes.
    Given ``earlier``, the same rows' scores on their last visit, the weights are first multiplied
    by its softmax. That is PRODEN (Lv et al., 2020).

    Examples
    --------
    >>> scores, mask = torch.tensor([[0.0, 0.0, 0.0]]), [[True, True, False]]
    >>> round(proden_loss(scores, proden_weights(scores, mask)).item(), 3)  # ln 3
    1.099
    """
    if earlier is not None:
        priors = _pairs(earlier, weights, boolean=False)
        weights = [(old.detach() + t.log()).softmax(1) for old, t in priors]
    losses = []
    for g, t in _pairs(scores, weights, boolean=False):
        log_p = g.log_softmax(1).masked_fill(t == 0, 0)
        losses.append(-(t / t.sum(1, keepdim=True) * log_p).sum(1))
    return _total(losses, reduction)


def cavl_loss(
    scores: _Scores, masks: Any, *, earlier: _Scores | None = None, reduction: str = "mean"
) -> Tensor:
    """Cross-entropy against the candidate of largest ``g·|1 − g|`` (Zhang et al., 2022).

    The scores g come from ``earlier``, the same rows' scores on their last visit, or else
    from ``scores``. Tied candidates share the target, so zeros give the method's even start.

    Examples
    --------
    The second score is higher, but 0.9·0.1 is less than 0.5·0.5:

    >>> scores = torch.tensor([[0.5, 0.9, 2.0]])
    >>> cavl_loss(scores, [[True, True, False]]) == -scores.log_softmax(1)[0, 0]
    tensor(True)
    """
    targets = []
    for g, mask in _pairs(scores if earlier is None else earlier, masks):
        # Filled, not multiplied: a non-candidate's 0 would beat candidates with negative scores.
        activation = (g * (1 - g).abs()).masked_fill(~mask, -torch.inf)
        targets.append(mask & ~(activation < activation.amax(1, keepdim=True)))
    return naive_loss(scores, targets, reduction=reduction)


def lws_loss(
    scores: _Scores,
    masks: Any,
    *,
    beta: float = 1.0,
    earlier: _Scores | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Σ t_a σ(−g_a) over the candidates + β·Σ t_a σ(g_a) over the rest (Wen et al., 2021).

    This is the leveraged weighted loss with the sigmoid σ. The weights t are held constant: they
    are the softmax of ``earlier`` (as in :func:`cavl_loss`), taken once over the candidates and
    once over the other classes. The scores that it trains are not log-probabilities.

    β = 1 is the setting of its authors' example. With β = 2 a model may never predict some classes.

    Examples
    --------
    >>> lws_loss(torch.zeros(1, 3), [[True, True, False]], beta=2).item()  # 1/2 + 2·1/2
    1.5
    """
    check_number("beta", beta, 0)
    pairs = _pairs(scores, masks)
    losses = []
    for (g, mask), (old, _) in zip(pairs, pairs if earlier is None else _pairs(earlier, masks)):
        inside = (_softmax_over(old, mask).nan_to_num(0) * (-g).sigmoid()).sum(1)
        # A set of all the classes leaves none outside, and so no weights.
        outside = (_softmax_over(old, ~mask).nan_to_num(0) * g.sigmoid()).sum(1)
        losses.append(inside + beta * outside)
    return _total(losses, reduction)


def _softmax_over(scores: Tensor, mask: Tensor) -> Tensor:
    """Detached, and zero outside the mask."""
    return scores.detach().masked_fill(~mask, -torch.inf).softmax(1)


def _mean_inside(values: Tensor, mask: Tensor) -> Tensor:
    # Filled, not multiplied: a class switched off with a score of -inf would give 0 x inf.
    return (values.masked_fill(~mask, 0) / mask.sum(1, keepdim=True)).sum(1)


def _total(losses: list[Tensor], reduction: str) -> Tensor:
    """Add up the dimensions' losses, which have a value for each row, and then reduce the rows."""
    check_choice("reduction", reduction, ["mean", "sum", "none"])
    rows = torch.stack(losses).sum(0)
    if reduction == "none":
        return rows
    return rows.mean() if reduction == "mean" else rows.sum()


def _is_several(masks: Any) -> bool:
    if not isinstance(masks, list | tuple) or not masks:
        return False
    return torch.as_tensor(masks[0]).ndim > 1


def _pairs(scores: _Scores, masks: Any, *, boolean: bool = True) -> list[tuple[Tensor, Tensor]]:
    """Each dimension's scores and mask, checked and on one device."""
    given = [torch.as_tensor(mask) for mask in (masks if _is_several(masks) else [masks])]
    parts = [scores] if isinstance(scores, Tensor) else list(scores)
    shapes = [tuple(mask.shape) for mask in given]
    if all(len(shape) == 2 for shape in shapes):
        widths = [k for _, k in shapes]
        if isinstance(scores, Tensor) and scores.shape[1:] == (sum(widths),):
            parts = list(scores.split(widths, dim=1))
    found = [tuple(g.shape) for g in parts]
    if found != shapes or any(len(shape) != 2 or shape[0] != shapes[0][0] for shape in shapes):
        raise ValueError(
            f"Scores of shapes {found} do not fit masks of shapes {shapes}. Each dimension needs "
            "a matrix of rows x classes; the scores may also come side by side in one matrix."
        )
    pairs = []
    for j, (g, mask) in enumerate(zip(parts, given)):
        _check_mask(mask, j, boolean)
        g = g.to(torch.promote_types(g.dtype, torch.float32))
        pairs.append((g, mask.detach().to(g.device, torch.bool if boolean else g.dtype)))
    return pairs


def _check_mask(mask: Tensor, j: int, boolean: bool) -> None:
    if mask.dtype != torch.bool:
        valid = (mask == 0) | (mask == 1) if boolean else mask.isfinite() & (mask >= 0)
        if not valid.all():
            row = int((~valid).nonzero()[0, 0])
            need = "0s and 1s (proden_loss takes weights)" if boolean else "finite weights >= 0"
            raise ValueError(f"Row {row}, dimension {j} must hold {need}: {mask[row].tolist()}.")
    empty = ~mask.bool().any(1)
    if empty.any():
        row = int(empty.nonzero()[0, 0])
        raise ValueError(f"The candidate set in row {row}, dimension {j} is empty.")
