"""What ``BinaryRelevance``, ``ClassPowerset`` and ``ProductMixture`` are fitted with.

``ClassPowerset.fit`` takes these steps:

1. ``WeightedLearner.fit``, in ``../base.py``, checks the input and ranks the classes.
2. ``LinearLearner._fit_weighted``, in ``learner.py``, asks ``ClassPowerset._objectives`` what to
   minimise. That is an ``Objective``, from ``objectives.py``, and has three parts:

   - ``combinations.py``: the combinations that need a score, and each row's weight on them;
   - ``design.py``: the features, centred and rotated;
   - the loss: ``softmax.py``, or ``autograd.py`` for a user's. ``clpl.py`` is MDPL-BR's.

3. ``LinearLearner._solve`` hands it to one of ``solvers.py``. A long descent adds
   ``preconditioner.py``, for speed alone.
4. ``design.py`` maps the solution back to the features as given, and ``ClassPowerset._keep``
   stores it.
"""
