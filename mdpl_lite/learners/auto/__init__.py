"""AutoMDPL: a few kinds of model, fitted in folds and stacked by held-out likelihood.

Throughout this folder the dimensions' classes lie side by side in q columns, and a *score* is
what a model adds to the log of the class frequencies: zero means "the features say nothing".

Chapter 18 builds a small version by hand. Here, read ``AutoMDPL.fit`` in ``learner`` first, and
then ``fit_ensemble`` in ``ensemble``, which runs the chapter's three steps: ``settling``,
``members`` and ``stacking``. All three take the features as ``views``, and the labels as ``cells``.
"""

from .learner import AutoMDPL

__all__ = ["AutoMDPL"]
