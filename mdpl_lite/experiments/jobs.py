"""The one way in which rows are computed: jobs run through joblib, and a store keeps their rows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

from joblib import Parallel, delayed

from ..common.progress import progress_bar
from ..common.threads import one_thread
from .rows import Row, as_cells, identity, typed
from .store import Store


@dataclass(frozen=True)
class Job:
    """A call that computes one row for each of its keys."""

    compute: Callable[[], list[Row]]
    keys: list[str]
    data: str = ""
    """The fingerprint of its data set, if it has one. Its rows have it as their ``data``."""

    def run(self) -> list[Row]:
        """Its rows, computed on one thread, with the versions of the libraries that made them."""
        # A job may be the first to use torch, which can be limited only once it is loaded.
        import torch  # noqa: F401

        with one_thread():
            rows = self.compute()
        return [row | {"versions": _versions(), "key": key} for row, key in zip(rows, self.keys)]


def run_jobs(
    jobs: Sequence[Job],
    store: Store | None = None,
    known: Iterable[Row] = (),
    n_jobs: int | None = 1,
    progress: bool | None = None,
) -> dict[str, Row]:
    """The jobs' rows, by key. Those that are not ``known`` are computed, and added to the store."""
    wanted = {(key, job.data) for job in jobs for key in job.keys}
    rows = {row["key"]: row for row in known if identity(row) in wanted}
    unfinished = [job for job in jobs if not all(key in rows for key in job.keys)]
    if not unfinished:
        return rows
    if store:
        store.check_writable()
    if len(unfinished) == 1:
        n_jobs = 1  # It would take longer to start a worker.
    parallel = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
    with progress_bar(len(unfinished), "job", progress) as bar:
        for computed in parallel(delayed(job.run)() for job in unfinished):
            new = [row for row in computed if row["key"] not in rows]
            if store:
                store.add(*new)
            for row in new:
                rows[row["key"]] = typed(as_cells(row))  # as it would be read from a file
            bar.update()
    return rows


@cache
def _versions() -> str:
    names = ("mdpl-lite", "numpy", "scikit-learn", "torch")
    return "; ".join(f"{name} {version(name)}" for name in names)
