"""AutoMDPL: a few kinds of model, fitted in folds and stacked by held-out likelihood.

Throughout this folder the dimensions' classes lie side by side in q columns, and a *score* is
what a model adds to the log of the class frequencies: zero means "the features say nothing".

The other words that these files share:

- A *cell* is one row's candidate set, or votes, in one dimension. See ``cells``.
- To *settle* the cells is to estimate each one's true class by EM. The results are the *targets*.
- A *view* is one form of the features, such as their ranks or a kernel. See ``views``.
- A *member* is one model of one view, and the *stack* is the weighted sum of the members' scores.
- A *discount* lowers the likelihood of a class that is often listed wrongly. See ``distractors``.
- A *source* is a feature from which the sets were made. See ``sources``.
- A *checked* cell is one whose true label the user gave. ``truth`` holds those labels.

The book's chapter 18 builds a small version by hand. Here, read ``AutoMDPL.fit`` in ``learner``
first, and then ``fit_ensemble`` in ``ensemble``, which runs the chapter's three steps:
``settling``, ``members`` and ``stacking``.
"""

from .learner import AutoMDPL

__all__ = ["AutoMDPL"]
