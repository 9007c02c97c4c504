"""The results folder, in which nothing is overwritten and a save is all or nothing.

The top of the folder holds the latest run. Before a run takes that place, the files of the one
before move to ``earlier/1``, ``earlier/2`` and so on. A file that the package did not write, that
has been changed, or that the run reads, is never moved or replaced.

A save holds a lock, and goes through two hidden folders:

1. Make ``_LEAVING``, and write the new run in ``_ARRIVING``.
2. Move the run that is at the top into ``_LEAVING``.
3. Rename ``_LEAVING`` to ``earlier/N``. This one step decides that the save has happened.
4. Move the new run to the top.

So wherever a save stops, the top lacks only the files in ``_LEAVING`` or, if that is gone, those
in ``_ARRIVING``. Moving them up undoes or finishes the save.
"""

import itertools
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from ...common.arguments import warn
from ..saved.records import FORMAT, RECORD, SETTINGS, check_format, checksum, read_json, versions
from .writing import write_json

_LEAVING, _ARRIVING, _LOCK = ".mdpl-leaving", ".mdpl-arriving", ".mdpl-lock"


class ResultsFolder:
    """A folder that is ready to take the files in ``names``, which programs look for by name."""

    def __init__(self, path: Path, inputs: Iterable[Path], names: Iterable[str]) -> None:
        self.path = path
        self.inputs = {source: checksum(source) for source in inputs}
        self.path.mkdir(parents=True, exist_ok=True)
        if not os.access(self.path, os.W_OK):
            raise PermissionError(f"{self.path} cannot be written to. Choose another folder.")
        with self._locked():
            self._check(names)

    def free_name(self, name: str) -> str:
        """``name``, or a numbered form of it if a file that must stay has that name.

        Ask while ``saving``, when no other run can take it.
        """
        return next(other for other in numbered(name) if not self._obstacle(other))

    @contextmanager
    def saving(self, findings: Any) -> Iterator[Path]:
        """Yield an empty folder. If the block succeeds, its files become the latest run."""
        arriving = self.path / _ARRIVING
        with self._locked():
            (self.path / _LEAVING).mkdir()
            arriving.mkdir()
            yield arriving
            files = sorted(path for path in arriving.rglob("*") if path.is_file())
            outputs = {path.relative_to(arriving).as_posix(): checksum(path) for path in files}
            record = {
                "format": FORMAT,
                "versions": versions(),
                "inputs": self.inputs,
                "outputs": outputs,
                "findings": findings,
            }
            write_json(record, arriving / RECORD)
            for path in [*files, arriving / RECORD]:
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
            self._check(os.listdir(arriving))
            moved_to = self._move_earlier()
            self._settle()
        if moved_to:
            warn(f"The folder held earlier results. They have moved to {moved_to}.")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Wait for any other save. Mend what a killed one left, and what this block leaves."""
        with FileLock(self.path / _LOCK):
            self._settle()
            try:
                yield
            finally:
                self._settle()

    def _settle(self) -> None:
        """Undo or finish a save. The record comes last, so that it marks a whole run."""
        for path in sorted(_waiting(self.path).glob("*"), key=lambda path: path.name == RECORD):
            # After a kill, the user may have saved a file of that name.
            targets = (self.path / name for name in numbered(path.name))
            path.rename(next(target for target in targets if not target.exists()))
        for name in (_ARRIVING, _LEAVING):
            if (self.path / name).exists():
                shutil.rmtree(self.path / name)

    def _outputs(self) -> dict[str, str]:
        """The checksums of the run that is here, or none if no run of ours is."""
        try:
            record = read_json(self.path / RECORD)
        except (OSError, ValueError):
            return {}
        match record:
            case {"versions": {"mdpl-lite": _}, "outputs": dict(outputs)}:
                check_format(record, self.path / RECORD)
                return outputs
        return {}

    def _check(self, names: Iterable[str]) -> None:
        for name in names:
            if obstacle := self._obstacle(name):
                raise FileExistsError(
                    f"{self.path / name} {obstacle}, so it will not be overwritten. Move it, or "
                    "choose another folder for the results."
                )

    def _obstacle(self, name: str) -> str | None:
        """Why the file or folder of this name must stay, if there is one and it must."""
        path = self.path / name
        if not path.exists():
            return None
        if any(source.exists() and path.samefile(source) for source in self.inputs):
            return "is an input of this run"
        outputs = self._outputs()
        if outputs and name in (RECORD, SETTINGS):  # users may edit the settings for the next run
            return None
        files = [file for file in outputs if file.split("/")[0] == name]
        if not files:
            return "was not written by an earlier run"
        for file in files:
            if not (self.path / file).is_file() or checksum(self.path / file) != outputs[file]:
                return "has been changed since an earlier run wrote it"
        return None

    def _move_earlier(self) -> Path | None:
        """Steps 2 and 3. Returns the run's new folder, or None if no run was here."""
        leaving, earlier = self.path / _LEAVING, self.path / "earlier"
        if not self._outputs():
            leaving.rmdir()
            return None
        present = sorted(path.name for path in self.path.iterdir() if path.name != RECORD)
        for name in [RECORD, *(name for name in present if not self._obstacle(name))]:
            (self.path / name).rename(leaving / name)
        earlier.mkdir(exist_ok=True)
        taken = [int(path.name) for path in earlier.iterdir() if path.name.isdecimal()]
        return leaving.rename(earlier / str(max(taken, default=0) + 1))


def _waiting(folder: Path) -> Path:
    """The hidden folder whose files belong at the top."""
    return folder / (_LEAVING if (folder / _LEAVING).exists() else _ARRIVING)


def locate(folder: Path, name: str) -> Path:
    """Where a file of the latest whole run is, even if a save was killed. Nothing is moved."""
    waiting = _waiting(folder) / name
    return waiting if waiting.exists() else folder / name


def numbered(name: str) -> Iterator[str]:
    """``report.html``, ``report-2.html``, ``report-3.html``, ..."""
    stem, suffix = os.path.splitext(name)
    yield name
    yield from (f"{stem}-{number}{suffix}" for number in itertools.count(2))
