"""How large a file the readers accept. Each limit is checked before the memory is taken."""

from pathlib import Path

MAX_BYTES = 1_000_000_000  # on disk, and again for a workbook once unzipped
MAX_CELLS = 50_000_000  # a table's cell costs about 90 bytes while it is being read
MAX_NUMBERS = 250_000_000  # a MATLAB matrix costs 8 bytes a number
_ADVICE = "Read a part of it, or load it yourself and pass X and S to a learner."


def check_bytes(size: int) -> None:
    """Refuse a file of more than ``MAX_BYTES``."""
    if size > MAX_BYTES:
        raise ValueError(
            f"It holds {size / 1e6:,.0f} MB, and the limit is {MAX_BYTES / 1e6:,.0f} MB. {_ADVICE}"
        )


def check_cells(count: int, limit: int | None = None) -> None:
    """Refuse a table of more than ``limit`` cells, by default ``MAX_CELLS``."""
    limit = limit or MAX_CELLS
    if count > limit:
        raise ValueError(f"It holds {count:,} cells or more, and the limit is {limit:,}. {_ADVICE}")


def check_file(path: Path) -> None:
    """Refuse a file that is empty or too large."""
    size = path.absolute().stat().st_size  # if it is absent, the error then shows where we looked
    if size == 0:
        raise ValueError("The file is empty.")
    check_bytes(size)
