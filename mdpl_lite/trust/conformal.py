"""Split conformal prediction sets, calibrated on candidate sets or true labels."""

import math
from typing import Any

import pandas as pd
from scipy.special import bdtrc

from .calibration import Calibration
from .models import LearnerView, read_sets, view


def predict_sets(
    model: Any,
    X: Any,
    X_calibration: Any,
    S_calibration: Any,
    coverage: float = 0.9,
    *,
    whole_row: bool = False,
    by_class: bool = False,
    checked: Any = None,
    groups: Any = None,
    drop_unknown: bool = False,
) -> Any:
    """Predict, for each cell, a set that holds the true label with probability ``coverage``.

    A set lists the predicted label, the likeliest class, and every class whose probability reaches
    a threshold. The threshold is the highest that would have listed *all* the candidates in enough
    of the calibration cells. So it is valid whatever the distractors are, and however poor the
    model is. Large candidate sets make large prediction sets, and true labels make small ones.

    The guarantee is an average over calibration sets and new rows, not a promise for each row. It
    needs calibration rows that the model was not fitted on, that are exchangeable with the new
    rows (as independent rows from one source are), and whose sets hold the truth. If a share ε of
    such sets would miss it, the guarantee falls by ε.

    Parameters
    ----------
    model : fitted estimator with ``predict_proba`` and ``classes_``
    X
        The features of the rows to predict.
    X_calibration, S_calibration
        Features, and candidate sets or true labels. An unknown cell counts as a full set.
        ``AutoMDPL`` and ``SelfTraining`` recognise their own training rows, which are refused.
        Other models cannot tell.
    coverage : float
        Between 0 and 1. It takes at least coverage / (1 - coverage) calibration rows: 9 for 0.9.
    whole_row : bool
        Hold all of a row's labels at once with that probability, and not each on its own.
    by_class : bool
        Hold the truth with that probability for the members of each class, and not only on
        average, which may leave out a rare class entirely. Each class then needs that many exact
        or checked calibration cells; one that has fewer is listed in every set.
    checked : table shaped like ``S_calibration``, optional
        True labels, missing where nobody checked. They replace those cells' sets, which is valid
        however the cells were chosen.
    groups : array with a value for each calibration row, optional
        Rows that share a value are related, like the visits of one patient. The groups must then
        be exchangeable, and it takes 9 *groups* for 0.9. Each group counts equally, so the
        guarantee is for a row picked at random from a new group.
    drop_unknown : bool
        Leave out the unknown cells, or with ``whole_row`` the rows that have one. This is valid
        only if the known cells are a plain random sample, which those of :func:`plan_checks` and
        :func:`doubtful_cells` are not.

    Returns
    -------
    table of sets, in the form of ``S_calibration`` and with the index of ``X``
        To abstain, act only on the cells whose set has one member.

    Warns
    -----
    TrustWarning
        If the sets are full for want of calibration rows, if unknown cells make them large, or if
        the calibration rows have too many labels that the model cannot predict.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> model = LogisticRegression().fit([[-1], [1]], ["a", "b"])
    >>> X_calibration = [[x] for x in range(-5, 5)]
    >>> S_calibration = ["a"] * 4 + [{"a", "b"}] * 3 + ["b"] * 3
    >>> sets = predict_sets(model, [[-4], [0.5], [4]], X_calibration, S_calibration, coverage=0.8)
    >>> [sorted(cell) for cell in sets]
    [['a'], ['a', 'b'], ['b']]
    """
    table = read_sets(X_calibration, S_calibration)
    fitted = view(model, X_calibration, table)
    if isinstance(fitted, LearnerView) and fitted.has_held_out:
        _refuse_training_rows(fitted.learner, fitted.encode(X_calibration))
    calibration = Calibration.from_probabilities(
        fitted.probabilities(X_calibration), fitted.classes, table, checked=checked, groups=groups
    )
    index = X.index if isinstance(X, pd.DataFrame | pd.Series) else None
    return calibration.sets(
        fitted.probabilities(X),
        table.layout.build(list(fitted.predict(X)), index),
        coverage,
        whole_row=whole_row,
        by_class=by_class,
        drop_unknown=drop_unknown,
    )


def _refuse_training_rows(learner: Any, X: Any) -> None:
    """Refuse rows that equal training rows more often than new rows would.

    A new row equals a training row about as often as one training row equals another. That share
    is noisy in a small table, so its square root is allowed, and a tenth more. (If a tenth of the
    rows are reused, 90% sets still cover 89%.)
    """
    matches = learner.training_rows(X)
    chance = min(math.sqrt(learner.share_repeated) + 0.1, 1)
    if bdtrc(matches.sum() - 1, len(matches), chance) < 0.001:
        raise ValueError(
            f"{matches.sum()} of the {len(matches)} calibration rows are rows that the model was "
            "fitted on. It is too sure of those, so the sets would cover less than they promise. "
            "Keep some rows out of fit, and calibrate on them."
        )
