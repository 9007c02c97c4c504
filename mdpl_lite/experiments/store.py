"""Result rows in a CSV file that survives being killed, and that several runs may share.

Every change replaces the whole file at once. Writers take turns by a lock file, and each first
reads what the others have added.
"""

import os
from collections.abc import Container
from pathlib import Path

from filelock import SoftFileLock

from ..common.files import atomic_path
from .rows import FORMAT, Cells, Identity, Row, as_cells, identity, read_cells, typed, write_cells

LOCK_SECONDS = 120  # A writer holds the lock for milliseconds, so a longer wait is a fault.


class Store:
    """A results file, which need not exist yet."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        target = self.path.resolve()
        # This kind of lock leaves no file behind, and is broken if the process that held it died.
        self._lock = SoftFileLock(target.with_name(f".{target.name}.lock"), timeout=LOCK_SECONDS)
        # What this store last read or wrote, so that a long run does not parse it for every job.
        self._content = b""
        self._cells: list[Cells] = []

    def rows(self) -> list[Row]:
        """The rows that the file has now."""
        return list(map(typed, self._read()))

    def check_writable(self) -> None:
        """Fail now, and not after the first fit, if rows could not be saved."""
        try:
            with self._lock:
                if self.path.exists():
                    self.path.open("ab").close()
        except OSError as error:
            error.add_note(f"Results cannot be saved in {self.path}, so nothing was fitted.")
            raise

    def add(self, *rows: Row) -> None:
        """Put these rows last. Each takes the place of any other with its key and data."""
        new = {identity(row): as_cells(row | {"format": FORMAT}) for row in rows}
        with self._lock:
            self._write([*self._all_but(new), *new.values()])

    def remove(self, identities: Container[Identity]) -> None:
        """Drop these rows. A file that is left with none is deleted."""
        with self._lock:
            self._write(self._all_but(identities))

    def _all_but(self, identities: Container[Identity]) -> list[Cells]:
        return [cells for cells in self._read() if identity(cells) not in identities]

    def _read(self) -> list[Cells]:
        """The rows as the file spells them, so that writing them again changes none."""
        content = self.path.read_bytes() if self.path.exists() else b""
        if content != self._content:
            self._content, self._cells = content, read_cells(content, self.path)
        return self._cells

    def _write(self, rows: list[Cells]) -> None:
        if not rows:
            self.path.unlink(missing_ok=True)
            return
        self._content, self._cells = write_cells(rows), rows
        with atomic_path(self.path) as draft:
            draft.write_bytes(self._content)


def journal_path(path: Path, folder: Path) -> Path:
    """Where the rows for a results file are collected until all of them are ready."""
    return folder / f"{path.stem}.partial.csv"


def drop_other_rows(path: Path, journals: Path) -> int:
    """Keep only the rows that a finished ``rerun="all"`` wrote to its journal; count the rest."""
    current = set(map(identity, Store(journal_path(path, journals)).rows()))
    file = Store(path)
    obsolete = set(map(identity, file.rows())) - current
    if not current or not obsolete:
        return 0
    file.remove(obsolete)
    return len(obsolete)
