"""Check what the caller of ``read_table`` says, and record it in the reading."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...common.arguments import check_choice, suggest
from ...data.values.spelling import listing
from .grid import Grid
from .reading import Reading

_TYPES = ("number", "category", "text", "date", "time", "ignore")


def strings(values: Sequence[Any] | str) -> list[str]:
    """Return one name, or several, as a list."""
    if isinstance(values, str | int):
        return [str(values)]
    return list(map(str, values))


def check_options(types: Any, classes: Any, aliases: Any, decimal: Any) -> None:
    """Refuse the options that are wrong whatever the file holds."""
    check_choice("decimal=", decimal, (None, ".", ","))
    if not all(isinstance(option, Mapping) for option in (types, classes, aliases)):
        raise TypeError("types=, classes= and aliases= must be dicts, with columns as their keys.")
    for kind in types.values():
        check_choice("Each type in types=", kind, _TYPES)
    for name, own in classes.items():
        if isinstance(own, str):
            raise TypeError(f"The classes of {name!r} must be a list of labels.")
    for name, own in aliases.items():
        if not isinstance(own, Mapping) or not all(map(strings, own.values())):
            raise ValueError(f"aliases= must map each word of {name!r} to a list of labels.")


def declare_labels(
    grid: Grid, reading: Reading, classes: Any, ordinal: list[str], aliases: Any, separator: Any
) -> list[str]:
    """Record what the caller or the table says about the labels. Return those with set classes."""
    if not isinstance(separator, Mapping):
        separator = dict.fromkeys(reading.labels, separator)
    for name in [*classes, *ordinal, *aliases, *separator]:
        if name in reading.labels:
            continue
        if name not in classes or name not in ordinal:
            raise ValueError(f"{name!r} is not among labels=.{suggest(str(name), reading.labels)}")
        grid.orders[grid.require(name)] = list(classes[name])  # an ordered feature
    declared = {**grid.classes, **grid.orders, **classes}
    for name, dimension in reading.labels.items():
        if name in declared:
            dimension.classes, dimension.declared = list(declared[name]), True
        dimension.ordered |= name in ordinal or name in grid.orders
        dimension.separator = separator.get(name) or dimension.separator
        for word, labels in aliases.get(name, {}).items():
            dimension.aliases[str(word)] = strings(labels)
    return list(declared)


def settle_roles(grid: Grid, labels: list[str], reading: Reading, before: Reading) -> None:
    """Find the caller's id, group, item and worker columns, or else the training file's."""
    reading.id = grid.require(reading.id) if reading.id else grid.find(before.id or grid.id)
    reading.group = grid.require(reading.group) if reading.group else grid.find(before.group)
    if reading.item is None:
        reading.item = grid.find(before.item) if isinstance(before.item, str) else before.item
    if reading.item:
        reading.worker = reading.worker or grid.find(before.worker)
    if len({*labels} - {reading.id, reading.group}) < len(labels):
        raise ValueError(f"A column is named twice among labels, id and group: {listing(labels)}.")
