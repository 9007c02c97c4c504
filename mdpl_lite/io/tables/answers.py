"""Tables with a row for each answer, in which several people labelled the same item."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from ...data.values.numbers import is_missing, parse_number
from ...data.values.spelling import NOTHING, fold, listing, tidy
from ...data.values.typer import is_text
from .exports import find_export
from .grid import Grid, name_key
from .identifiers import named_like_id
from .reading import Reading

Items = list[list[int]]  # the rows of each item

_WORKER = re.compile(
    r"(.+[:.])?(worker|annotator|rater|coder|labell?er|judge|reviewer|grader|reader|assessor"
    r"|observer|participant|contributor|volunteer|expert|user|(completed|labell?ed|annotated) by)"
    r" ?(id|name|email)?"
)
#: Those of its words that would not name a feature, as "expert" or "user" might.
_ONLY_WORKER = re.compile(r"(worker|annotator|rater|coder|labell?er|grader)( ?name)?")
_ITEM = re.compile(
    r"(.+[:.])?(item|task|unit|stimulus|image|photo|audio|video|file|doc|document|url)"
    r" ?(id|name|url)?"
)
#: Words in the names of columns that describe the answering.
_ABOUT_ANSWER = re.compile(
    r"\b(time|timestamp|date|duration|seconds|created|updated|started|submitted|confidence|trust"
    r"|comments?|notes?|status|assignment|annotation|agreement|worker|annotator|rater)\b"
)


def find_items(grid: Grid, free: list[str], reading: Reading) -> list[str]:
    """Set the grid's items, if rows are answers, and return the columns that describe those.

    ``free`` columns have no other role. The item and worker columns are recorded in ``reading``.
    """
    item = grid.require(str(reading.item)) if reading.item else None
    worker = grid.require(reading.worker) if reading.worker else None
    stated = bool(item or worker)
    aside = []
    if export := find_export(grid):
        item, worker = item or export.signature[0], worker or export.signature[1]
        aside = [name for name in free if name != item and re.fullmatch(export.bookkeeping, name)]
    for name in [worker] if worker else [name for name in free if _names_workers(grid, name)]:
        if item := item or _guess_item(grid, free, name, reading):
            worker = name
            break
    if not item:
        if stated:
            raise ValueError("It is not clear which rows are about the same item. Pass item=.")
        return []

    keys = grid.columns[item]
    reading.item, reading.worker = item, worker
    items = _rows_by_key(keys)
    if worker and (again := len(keys) - len(set(zip(keys, grid.columns[worker])))):
        grid.notes.append(
            f"In {again:,} rows a worker answers about an item again, and each answer was counted. "
            "If those answer different questions, use from_votes."
        )
    if n := grid.columns.get("AssignmentStatus", ()).count("Rejected"):
        grid.notes.append(f"{n:,} rejected assignments were read too. Leave them out with skip=.")
    measured = []
    for name in free:
        if name not in aside and (name == worker or _varies(grid.columns[name], items)):
            # A tool's export varies only in answers. Elsewhere, each rater may measure the item.
            if name == worker or export or not _is_measured(grid, name):
                aside.append(name)
            else:
                measured.append(name)
    if measured:
        grid.notes.append(f"Averaged over each item's rows: {listing(measured)}.")
    if aside:
        grid.notes.append(f"Not used, since they describe the answers: {listing(aside)}.")
    # A text or a measurement may tell the items apart, and is still a feature.
    if item in free and not (is_text(keys) or _has_decimals(keys)):
        reading.id = reading.id or item
        aside.append(item)
    if stated or len(items) < len(keys):
        grid.items = items
    if grid.items and not stated:
        grid.notes.append(
            f"The {len(keys):,} rows were read as answers by {worker!r} about {len(items):,} items "
            f"(told apart by {item!r}), and collected into "
            "votes. If every row is an example of its own, pass item=False."
        )
    return aside


def find_raters(grid: Grid, free: list[str]) -> list[str]:
    """Where each row stays an example, return the columns that say who labelled it."""
    named = [name for name in free if _ONLY_WORKER.fullmatch(name_key(name))]
    raters = [name for name in named if len(set(grid.columns[name])) > 2]  # not yes or no
    if raters:
        grid.notes.append(
            f"Not used, since they say who answered: {listing(raters)}. To use one, pass types=."
        )
    return raters


def _names_workers(grid: Grid, name: str) -> bool:
    """A worker gives several answers. In a survey with a row for each user, users are examples."""
    cells = grid.columns[name]
    return bool(_WORKER.fullmatch(name_key(name))) and len(set(cells)) <= len(cells) / 1.5


def _is_measured(grid: Grid, name: str) -> bool:
    if named_like_id(name) or _ABOUT_ANSWER.search(name_key(name)):
        return False
    return all(parse_number(cell) or is_missing(cell) for cell in set(grid.columns[name]))


def _has_decimals(cells: Sequence[str]) -> bool:
    return any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", cell) for cell in cells)


def _guess_item(grid: Grid, free: list[str], worker: str, reading: Reading) -> str | None:
    """Return the column that tells the items apart, if rows are answers by these workers."""
    workers = grid.columns[worker]
    ids = [name for name in free if name == reading.id or named_like_id(name)]
    features = [
        n for n in free if n not in [*ids, worker] and not _ABOUT_ANSWER.search(name_key(n))
    ]
    texts = [name for name in features if is_text(grid.columns[name])]
    named = [name for name in features + ids if _ITEM.fullmatch(name_key(name))]
    by_name = [name for name in ids + named + texts if _recurs(grid.columns[name], workers)]
    # The column with the most values names the item, and the others name batches of items.
    by_name.sort(key=lambda name: -len(set(grid.columns[name])))
    # Without a telling name, it is the first that fits, as a table's key usually comes first.
    for item in by_name or [name for name in features if _recurs(grid.columns[name], workers)]:
        items = _rows_by_key(grid.columns[item])
        varying = {name for name in features if _varies(grid.columns[name], items)}
        # Any measurement recurs by chance, so a column without a telling name needs more evidence.
        if by_name or (features[1:] and not varying) or _one_answer_each(items, workers):
            break
    else:
        return None
    # Under an item's id, a text for each person is a review, and an example of its own.
    described = item in named and 2 * len(varying) <= len(features) and varying.isdisjoint(texts)
    if reading.worker or not varying or described or not varying.issuperset(texts):
        return item
    doubt = (
        f"{item!r} recurs under different values of {worker!r}, but {listing(sorted(varying))} "
        f"differs too. If the rows are answers about one item, pass item={item!r}: they become "
        f"votes, and numbers are averaged. If each is an example, pass group={item!r}."
    )
    if not reading.group:
        if item not in ids:  # which are groups by default
            raise ValueError(f"{doubt} If they are unrelated, pass item=False.")
        grid.notes.append(doubt)
    return None


def _recurs(keys: Sequence[str], workers: Sequence[str]) -> bool:
    """Say whether rows share their keys, though seldom with a row of the same worker."""
    counts = Counter(keys)
    shared = sum(count for key, count in counts.items() if count > 1 and key)
    repeats = len(keys) - len(set(zip(keys, workers)))
    # A tenth of the rows is a usual overlap.
    return len(counts) > 1 and shared >= len(keys) / 10 and repeats <= shared / 20


def _one_answer_each(items: Items, workers: Sequence[str]) -> bool:
    """Say whether a worker answers twice about an item far less often than by chance."""
    same_worker = sum((n / len(workers)) ** 2 for n in Counter(workers).values())
    by_chance = same_worker * sum(math.comb(len(rows), 2) for rows in items)
    repeats = sum(len(rows) - len({workers[i] for i in rows}) for rows in items)
    return by_chance >= 5 + 10 * repeats


def _rows_by_key(keys: Sequence[str]) -> Items:
    rows: dict[str | int, list[int]] = {}
    for i, key in enumerate(map(tidy, keys)):
        rows.setdefault(i if key in NOTHING else key, []).append(i)  # a blank ties no rows together
    return list(rows.values())


def _varies(cells: Sequence[str], items: Items) -> bool:
    for rows in items:
        distinct = {cells[i] for i in rows}
        if len(distinct) > 1 and len(set(map(fold, distinct)) - {""}) > 1:
            return True
    return False
