"""Pick the likeliest candidate in each cell."""

from typing import Any

from .models import read_sets, view
from .posterior import judge


def disambiguate(
    model: Any,
    X: Any,
    S: Any,
    return_confidence: bool = False,
    *,
    overrule: bool = False,
    noise: float | None = None,
) -> Any:
    """Choose, in each cell of ``S``, the candidate that a fitted model finds likeliest.

    The model's probabilities are multiplied by the likelihood of the cell, which is 1 for a
    candidate unless there are votes or the learner knows better, and scaled to sum to 1. An exact
    label stays as it is, and an unknown cell gets the model's prediction. A label that the model
    never saw is chosen only if the cell offers nothing else. A learner applies its own tie rule,
    and its rules between labels wherever the sets leave a combination that obeys them. The
    confidence is that of the cell alone: it does not count what a rule adds from the other cells.

    ``AutoMDPL`` and ``SelfTraining`` recognise their training rows, and judge each by fits that
    did not see it. Other models are surer of their training rows than they should be;
    :func:`doubtful_cells` refits them for a fair judgement.

    Parameters
    ----------
    model : fitted estimator with ``predict_proba`` and ``classes_``
        A learner, a scikit-learn classifier with one output or several, or a pipeline or search
        that ends in one. A classifier's outputs are matched to the columns of ``S`` by position.
    X, S
        Features and candidate sets: the training data, or new rows.
    return_confidence : bool
        Also return each choice's probability. A learner that gives only scores is refused: use
        ``AutoMDPL``, ``SelfTraining``, ``ProductMixture``, or ``loss="likelihood"``. If some sets
        may miss the truth, even an exact label has a confidence below 1. For a cell of votes, it
        is the chance that one more rater gives that label.
    overrule : bool
        Allow a label outside the set, where that is the likeliest.
    noise : float, optional
        The share of sets that miss the truth. By default it is the learner's ``noise_``. If that is
        0 or absent, ``overrule`` assumes 1%, and so overrules only where the model is all but sure.

    Returns
    -------
    labels, or (labels, confidence) : tables shaped like ``S``

    Examples
    --------
    >>> from mdpl_lite import BinaryRelevance
    >>> X, S = [[-2.0], [-1.0], [1.0], [2.0]], ["a", {"a", "b"}, {"a", "b"}, "b"]
    >>> model = BinaryRelevance(loss="likelihood").fit(X, S)
    >>> labels, confidence = disambiguate(model, X, S, return_confidence=True)
    >>> labels.tolist(), confidence.round(1).tolist()
    (['a', 'a', 'b', 'b'], [1.0, 0.9, 0.9, 1.0])
    """
    table = read_sets(X, S)
    fitted = view(model, X, table)
    if return_confidence and not fitted.estimates_truth:
        raise ValueError(
            "This model gives scores, not probabilities of the true label, so it has no confidence "
            'to report. Use AutoMDPL, SelfTraining, ProductMixture or loss="likelihood".'
        )
    result = judge(fitted, fitted.held_out(X), table, overrule=overrule, noise=noise)
    labels = table.layout.build(result.labels, table.index)
    if return_confidence:
        return labels, table.layout.build(result.confidence, table.index)
    return labels
