"""What an experiment is made of: settings, methods, and the split that they meet on."""

import inspect
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    ParameterGrid,
    ShuffleSplit,
)

from ..common.arguments import check_choice, check_number, warn
from ..common.arrays import Array
from ..data import Dataset, load_dataset, make_candidates, make_preprocessor

ALPHAS = (1.0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5)
"""The penalties that the protocol tries, strongest first so that it wins a tie."""
N_FOLDS = 5
"""The folds in each half of a data set: the default number of splits."""
BUDGET = 3
"""The grid points that a method may try on the benchmark's reported half."""


@dataclass(frozen=True)
class Setting:
    """A data set and a level of ambiguity: one row of Table 2.

    Parameters
    ----------
    dataset : str
        A name for ``load_dataset``, or any name if ``data`` is given. Settings with the same
        name get the same splits.
    sizes : number or tuple of numbers, optional
        For ``make_candidates``. By default the data's own candidate sets are used.
    data : Dataset, or a function of no arguments that returns one, optional
    n_train : int, optional
        Train on only this many of a split's training rows.
    half : {"development", "reported"}, optional
        Use fixed folds in place of random splits. Half of the groups are for development, in five
        folds that train on the rest of that half. The other half is reported, in five folds that
        train on all other rows. ``test_size`` then plays no part, and parameters are chosen on
        one validation fold of the ``cv``.
    name : str, optional
        What the ``setting`` column says; by default the sizes, ``n_train`` and ``half``.

    Examples
    --------
    >>> Setting("penguins", (2, 2, 1), n_train=50).name
    '2 2 1, n=50'
    """

    dataset: str
    sizes: float | Sequence[float] | None = None
    _: KW_ONLY
    data: Dataset | Callable[[], Dataset] | None = field(default=None, repr=False)
    n_train: int | None = None
    half: str | None = None
    name: str = ""

    def __post_init__(self) -> None:
        if self.n_train is not None:
            check_number("n_train", self.n_train, 1, whole=True)
        check_choice("half", self.half, [None, "development", "reported"])
        if self.sizes is not None and not isinstance(self.sizes, Real | tuple):
            object.__setattr__(self, "sizes", tuple(np.ravel(self.sizes).tolist()))
        if not self.name:
            parts = [self._sizes(), f"n={self.n_train}" if self.n_train else None, self.half]
            object.__setattr__(self, "name", ", ".join(filter(None, parts)))

    def _sizes(self) -> str:
        return "own" if self.sizes is None else " ".join(f"{c:g}" for c in np.ravel(self.sizes))

    def load(self) -> Dataset:
        """The whole data set."""
        if self.data is None:
            return load_dataset(self.dataset)
        return self.data() if callable(self.data) else self.data

    def split(self, number: int, *, test_size: float = 0.2, random_state: int = 0) -> "Split":
        """The very rows and candidates that ``run_experiment`` gives each method in a split."""
        return Split.draw(self, self.load(), number, test_size, random_state)


@dataclass(frozen=True)
class Method:
    """An estimator, and how the protocol should treat it.

    Parameters
    ----------
    estimator
        Anything with ``fit(X, S)``, and a ``predict(X)`` that returns labels. If its ``classes``
        parameter is None, it is given the data's label space; each ``random_state`` that is None,
        the split's seed; and if its ``fit`` takes ``groups``, the data's groups.
    grid : dict of lists, optional
        Parameter values to choose among, by cross-validation on the training rows' candidates.
        The first of equally good ones wins.
    labels : "candidates", "true", or a function of the candidate table
        What it is trained and validated on. ``"true"`` makes a fully supervised reference.
    preprocessor : transformer, "default" or None
        Fitted afresh on each set of training rows. The default is ``make_preprocessor()`` on the
        benchmark's fixed folds, and Table 2's ``make_preprocessor(plain=True)`` elsewhere.
    version : number or string, optional
        Give one if the method has code of your own, and change it when you change that code: the
        rows are tied to the version and to the parameters. Without it they are tied to a pickle of
        the code and of what it refers to, which can differ for the same code, so that a restarted
        notebook refits them. No key sees a file that the code opens or imports while it runs.
    """

    estimator: Any
    grid: Mapping[str, Sequence[Any]] | None = None
    _: KW_ONLY
    labels: str | Callable[[pd.DataFrame], Any] = "candidates"
    preprocessor: Any = "default"
    version: float | str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.estimator, type) or not (
            hasattr(self.estimator, "fit") and hasattr(self.estimator, "predict")
        ):
            raise TypeError(f"{self.estimator!r} is not an estimator object with fit and predict.")
        if not callable(self.labels):
            check_choice("labels", self.labels, ["candidates", "true"])

    @property
    def points(self) -> list[dict[str, Any]]:
        """Every combination of the grid, in order."""
        return list(ParameterGrid(dict(self.grid or {})))

    def on(self, half: str | None) -> Self:
        """The method as it runs on random splits or on a fixed half, with its preprocessor."""
        if self.preprocessor == "default":
            return replace(self, preprocessor=make_preprocessor(plain=half is None))
        return self

    def labels_of(self, data: Dataset) -> Any:
        """What it is trained and validated on."""
        if callable(self.labels):
            return self.labels(data.S)
        if self.labels == "candidates":
            return data.S
        if data.Y is None:
            raise ValueError("labels='true' needs a data set with true labels.")
        return data.Y


def as_methods(methods: Mapping[str, Any]) -> dict[str, Method]:
    """Wrap bare estimators. Each is tuned over the part of its ``default_grid`` that is open."""
    if not isinstance(methods, Mapping) or not methods:
        raise ValueError("methods must map names to estimators, as in {'kNN': CandidateKNN()}.")
    wrapped = dict(methods)
    for name, estimator in methods.items():
        if isinstance(estimator, Method):
            continue
        grid = _open_grid(estimator)
        siblings = [other for other in methods.values() if type(other) is type(estimator)]
        if any(grid.keys() - _open_grid(other) for other in siblings):
            warn(
                f"{name!r} has the default {', '.join(grid)}, so it is tuned, although other "
                "entries fix theirs. To use it as it is, write Method(estimator)."
            )
        wrapped[name] = Method(estimator, grid or None)
    return wrapped


def _open_grid(estimator: Any) -> dict[str, Sequence[Any]]:
    """The part of its ``default_grid`` whose parameters are at their defaults."""
    defaults = inspect.signature(type(estimator).__init__).parameters
    return {
        name: values
        for name, values in getattr(estimator, "default_grid", {}).items()
        if name in defaults and np.array_equal(getattr(estimator, name), defaults[name].default)
    }


@dataclass(frozen=True)
class Split:
    """One division into training and test rows, with its candidate sets."""

    data: Dataset
    """All the rows, with ``S`` filled in."""
    train: Array
    test: Array
    seed: int
    half: str | None = None

    @classmethod
    def draw(
        cls, setting: Setting, data: Dataset, number: int, test_size: float, random_state: int
    ) -> Self:
        """Draw it from seeds that depend on the names and the split's number alone."""
        entropy = [random_state, zlib.crc32(setting.dataset.encode()), number]
        seed = int(np.random.SeedSequence(entropy).generate_state(1)[0] // 2)
        if setting.half is None:
            splitter = ShuffleSplit if data.groups is None else GroupShuffleSplit
            splits = splitter(1, test_size=test_size, random_state=seed)
            train, test = next(splits.split(data.X, groups=data.groups))
        else:
            train, test = fixed_fold(data, setting.half, number)
        if (setting.n_train or 0) > len(train):
            raise ValueError(
                f"n_train is {setting.n_train}, but split {number} of {setting.dataset!r} has "
                f"only {len(train)} training rows."
            )
        train = np.random.default_rng(seed).permutation(train)[: setting.n_train]
        if (data.S if setting.sizes is None else data.Y) is None:
            lacks = "candidate sets: give sizes" if setting.sizes is None else "true labels to hide"
            raise ValueError(f"The data set {setting.dataset!r} has no {lacks}.")
        S = data.S
        if setting.sizes is not None:
            rng = np.random.default_rng([seed, zlib.crc32(setting._sizes().encode())])
            S = make_candidates(data.Y, setting.sizes, data.classes, rng)
        return cls(
            Dataset(data.X, data.Y, S, data.classes, data.groups), train, test, seed, setting.half
        )

    def folds(self, cv: int) -> list[tuple[Array, Array]]:
        """Divide the training rows for cross-validation, keeping groups whole."""
        groups = None if self.data.groups is None else np.asarray(self.data.groups)[self.train]
        splitter = (KFold if groups is None else GroupKFold)(
            cv, shuffle=True, random_state=self.seed
        )
        folds = [
            (self.train[a], self.train[b]) for a, b in splitter.split(self.train, None, groups)
        ]
        # One fold keeps the benchmark's cost at three fits' worth for each row.
        return folds if self.half is None else folds[:1]


def fixed_fold(data: Dataset, half: str, number: int) -> tuple[Array, Array]:
    """The training and test rows of one fold of one half. They depend on the groups alone."""
    check_choice("The split of a fixed half", number, range(N_FOLDS))
    groups = np.arange(np.shape(data.X)[0])
    if data.groups is not None:
        groups = pd.factorize(np.asarray(data.groups), use_na_sentinel=False)[0]
    # NumPy promises that RandomState, unlike its newer generators, never changes its numbers.
    shuffled = np.random.RandomState(0).permutation(groups.max() + 1)
    part = shuffled[groups] % (2 * N_FOLDS)
    if half == "development":
        tested = part == number
        usable = part < N_FOLDS
    else:
        tested = part == N_FOLDS + number
        usable = part >= 0
    return np.flatnonzero(usable & ~tested), np.flatnonzero(tested)
