"""An adapter for each labelling tool, whose table is known by the exact names of some columns.

An adapter leaves a plain grid. Where the tool gives each answer a row, it declares the columns of
the item and the worker, and ``answers`` does the rest.
"""

from typing import Any

from .cells import chosen_labels
from .grid import Export, Grid

_ANSWERS = ("choices", "taxonomy", "rating", "number")  # Label Studio's types for a whole item
_ANNOTATION = ("id", "annotator", "annotation_id")  # the columns that identify one of its answers


def adapt_export(grid: Grid, labels: list[str]) -> Grid:
    """Apply the adapter of the tool that wrote this table, if any. ``labels`` are columns."""
    names = set(grid.columns)
    if names.issuperset(["HITId", "WorkerId"]):
        _mechanical_turk(grid)
    elif names.issuperset(_ANNOTATION):
        return _label_studio(grid)
    elif names.issuperset(["_task_hash", "answer"]) and labels and "answer" not in labels:
        _prodigy(grid, labels)
    return grid


def _mechanical_turk(grid: Grid) -> None:
    grid.export = Export(
        "HITId",
        "WorkerId",
        r"(?i)(HIT|Worker|Assignment|Answer\.|Request|Approv|Reject).*|Title|Description|Keywords"
        r"|Reward|Expiration|.*(Time|InSeconds|ApprovalRate|Assignments|HITs)",
    )
    if n := grid.columns.get("AssignmentStatus", ()).count("Rejected"):
        grid.notes.append(f"{n:,} rejected assignments were read too. Leave them out with skip=.")


def _label_studio(grid: Grid) -> Grid:
    """Keep the last copy of each annotation, since exports that were joined may overlap."""
    grid.export = Export("id", "annotator", r"annotat.*|(cre|upd)ated_at|lead_time|agreement")
    keys = zip(*(grid.columns[name] for name in _ANNOTATION))
    last_rows = {key: i for i, key in enumerate(keys)}
    if n := len(grid.lines) - len(last_rows):
        grid.notes.append(f"{n:,} annotations were in the file twice, and were counted once.")
    return grid.take(list(last_rows.values()), grid.columns)


def _prodigy(grid: Grid, labels: list[str]) -> None:
    """Empty the labels that the annotator did not accept."""
    accepted = [answer == "accept" for answer in grid.columns.pop("answer")]
    for name in labels:
        grid.columns[name] = [cell if ok else "" for cell, ok in zip(grid.columns[name], accepted)]
    if n := accepted.count(False):
        grid.notes.append(f"In {n:,} rows 'answer' is not 'accept', so their labels are unknown.")


def is_task(record: dict[str, Any]) -> bool:
    """Recognise a task in Label Studio's full JSON."""
    return isinstance(record.get("data"), dict) and "annotations" in record


def task_rows(task: dict[str, Any], number: int, unread: set[str]) -> list[dict[str, Any]]:
    """Return a row for each annotation of a task, with the columns of Label Studio's CSV.

    ``unread`` receives the types of the results that are not about the whole item.
    """
    item = {"id": task.get("id", number), **task["data"]}
    rows = []
    for position, annotation in enumerate(task["annotations"]):
        if annotation.get("was_cancelled"):  # the annotator skipped the task
            continue
        who = annotation.get("completed_by")
        row = {"annotator": who["id"] if isinstance(who, dict) else who}
        for result in annotation["result"]:
            kind = result.get("type", "choices")
            if kind not in _ANSWERS:
                unread.add(kind)
            elif result["value"].keys() != {kind}:  # it comes with a position
                unread.add(f"{kind} for a region")
            else:
                answer = result["value"][kind]
                if isinstance(answer, list):
                    answer = chosen_labels(answer)
                row[result["from_name"]] = answer
        rows.append(item | row | {"annotation_id": annotation.get("id", position)})
    return rows or [item]
