"""Tables with a row for each answer, in which several people labelled the same item.

Two columns make such a table: the *item* says what was labelled, and the *worker* by whom. They are
given by the caller, declared by a tool's adapter in ``exports``, or else guessed.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence

from ...data.values.numbers import is_missing, parse_number
from ...data.values.spelling import NOTHING, fold, listing, tidy
from ...data.values.typer import is_text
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
_FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]\d*")


def find_items(grid: Grid, free: list[str], reading: Reading) -> list[str]:
    """Set the grid's items, if rows are answers, and return the columns that are then no features.

    ``free`` columns have no other role. The item and worker columns are recorded in ``reading``.
    """
    stated = reading.item or reading.worker
    item, worker = _item_and_worker(grid, free, reading)
    if not item:
        if stated:
            raise ValueError("It is not clear which rows are about the same item. Pass item=.")
        return []
    reading.item, reading.worker = item, worker

    keys = grid.columns[item]
    items = _rows_by_key(keys)
    if worker and (again := _second_answers(keys, grid.columns[worker])):
        grid.notes.append(
            f"In {again:,} rows a worker answers about an item again, and each answer was counted. "
            "If those answer different questions, use from_votes."
        )
    unused = _about_answers(grid, [name for name in free if name != item], worker, items)
    # A text or a measurement may tell the items apart, and is still a feature.
    if item in free and not is_text(keys) and not any(map(_FRACTION.fullmatch, keys)):
        reading.id = reading.id or item
        unused.append(item)
    if stated:
        grid.items = items
    elif len(items) < len(keys):
        grid.items = items
        grid.notes.append(
            f"The {len(keys):,} rows were read as answers by {worker!r} about {len(items):,} items "
            f"(told apart by {item!r}), and collected into "
            "votes. If every row is an example of its own, pass item=False."
        )
    return unused


def find_raters(grid: Grid, free: list[str]) -> list[str]:
    """Where each row stays an example, return the columns that say who labelled it."""
    named = [name for name in free if _ONLY_WORKER.fullmatch(name_key(name))]
    raters = [name for name in named if len(set(grid.columns[name])) > 2]  # not yes or no
    if raters:
        grid.notes.append(
            f"Not used, since they say who answered: {listing(raters)}. To use one, pass types=."
        )
    return raters


def _item_and_worker(
    grid: Grid, free: list[str], reading: Reading
) -> tuple[str | None, str | None]:
    """Return the two columns. There may be an item without a worker."""
    item = grid.require(str(reading.item)) if reading.item else None
    worker = grid.require(reading.worker) if reading.worker else None
    if grid.export:
        return item or grid.export.item, worker or grid.export.worker
    if worker:
        return item or _guess_item(grid, free, worker, reading), worker
    for name in free:
        cells = grid.columns[name]
        # A worker gives several answers. In a survey with a row for each user, users are examples.
        is_worker = _WORKER.fullmatch(name_key(name)) and len(cells) >= 1.5 * len(set(cells))
        if is_worker and (item := item or _guess_item(grid, free, name, reading)):
            return item, name
    return item, None


def _about_answers(grid: Grid, names: list[str], worker: str | None, items: Items) -> list[str]:
    """Return those of these columns that describe an answer, and not its item."""
    unused, averaged = [], []
    for name in names:
        if name == worker or (grid.export and re.fullmatch(grid.export.bookkeeping, name)):
            unused.append(name)
        elif _varies(grid.columns[name], items):
            # A tool's export varies only in answers. Elsewhere, each rater may measure the item.
            if not grid.export and _is_measurement(name, grid.columns[name]):
                averaged.append(name)
            else:
                unused.append(name)
    if averaged:
        grid.notes.append(f"Averaged over each item's rows: {listing(averaged)}.")
    if unused:
        grid.notes.append(f"Not used, since they describe the answers: {listing(unused)}.")
    return unused


def _is_measurement(name: str, cells: Sequence[str]) -> bool:
    if named_like_id(name) or _ABOUT_ANSWER.search(name_key(name)):
        return False
    return all(parse_number(cell) or is_missing(cell) for cell in set(cells))


def _guess_item(grid: Grid, free: list[str], worker: str, reading: Reading) -> str | None:
    """Return the column that tells the items apart, if rows are answers by these workers."""
    columns, workers = grid.columns, grid.columns[worker]
    ids, features = [], []
    for name in free:
        if name == reading.id or named_like_id(name):
            ids.append(name)
        elif name != worker and not _ABOUT_ANSWER.search(name_key(name)):
            features.append(name)
    texts = [name for name in features if is_text(columns[name])]
    named = [name for name in features + ids if _ITEM.fullmatch(name_key(name))]

    # 1. Find a column that recurs under different workers. Of those with a telling name or a text,
    # the one with the most values names the item, and the others name batches of items.
    telling = [name for name in ids + named + texts if _recurs(columns[name], workers)]
    telling.sort(key=lambda name: -len(set(columns[name])))
    # Failing those, take the first that fits, as a table's key usually comes first.
    for item in telling or [name for name in features if _recurs(columns[name], workers)]:
        items = _rows_by_key(columns[item])
        varying = {name for name in features if _varies(columns[name], items)}
        fixes_the_rest = len(features) > 1 and not varying
        # Any measurement recurs by chance, so a column without a telling name needs more evidence.
        if telling or fixes_the_rest or _one_answer_each(columns[item], workers):
            break
    else:
        return None

    # 2. Check that its rows show one thing. Under an item's id, a text for each person is a review,
    # and an example of its own.
    shares_a_text = not varying.issuperset(texts)
    mostly_alike = item in named and 2 * len(varying) <= len(features) and not texts
    if reading.worker or not varying or shares_a_text or mostly_alike:
        return item

    # 3. The rows may be ratings or examples. A group keeps them together whichever they are.
    if reading.group:
        return None
    doubt = (
        f"{item!r} recurs under different values of {worker!r}, but {listing(sorted(varying))} "
        f"differs too. If the rows are answers about one item, pass item={item!r}: they become "
        f"votes, and numbers are averaged. If each is an example, pass group={item!r}."
    )
    if item not in ids:  # which are groups by default
        raise ValueError(f"{doubt} If they are unrelated, pass item=False.")
    grid.notes.append(doubt)
    return None


def _second_answers(keys: Sequence[str], workers: Sequence[str]) -> int:
    """Count the rows in which a worker answers about an item again."""
    return len(keys) - len(set(zip(keys, workers)))


def _recurs(keys: Sequence[str], workers: Sequence[str]) -> bool:
    """Say whether rows share their keys, though seldom with a row of the same worker."""
    counts = Counter(keys)
    shared = sum(count for key, count in counts.items() if count > 1 and key)
    # A tenth of the rows is a usual overlap between workers.
    if len(counts) < 2 or shared < len(keys) / 10:
        return False
    return _second_answers(keys, workers) <= shared / 20


def _one_answer_each(keys: Sequence[str], workers: Sequence[str]) -> bool:
    """Say whether a worker answers twice about an item far less often than by chance."""
    # Expected second answers = P(two rows have one worker) * (pairs of rows with one key).
    same_worker = sum((n / len(workers)) ** 2 for n in Counter(workers).values())
    pairs = sum(math.comb(len(rows), 2) for rows in _rows_by_key(keys))
    return same_worker * pairs >= 5 + 10 * _second_answers(keys, workers)


def _rows_by_key(keys: Sequence[str]) -> Items:
    rows: dict[str | int, list[int]] = {}
    for i, key in enumerate(map(tidy, keys)):
        rows.setdefault(i if key in NOTHING else key, []).append(i)  # a blank ties no rows together
    return list(rows.values())


def _varies(cells: Sequence[str], items: Items) -> bool:
    """Say whether the rows of any item differ in more than spelling and blanks."""
    for rows in items:
        distinct = {cells[i] for i in rows}
        if len(distinct) > 1 and len(set(map(fold, distinct)) - {""}) > 1:
            return True
    return False
