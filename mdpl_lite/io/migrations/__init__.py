"""Opens the pickled models of versions 1.0 and 2.0. Only the loaders import it.

``folders`` finds the files, ``unpickling`` reads a pickle without running it, and ``conversion``
makes a ``ReleasedModel`` (in ``learner``) of what it held, which predicts by ``steps``. None of
them needs the classes, or the libraries' versions, that wrote the pickle.

In both versions a model's logits are a weighted sum of its *members'* scores. Each member, such as
a ridge regression or a forest, reads one *view* of the features: their scaled values, their ranks,
or their similarities to some training rows. ``version_1`` and ``version_2`` write a member and its
view as steps, and ``formulas`` has those that they share.
"""
