"""From a file of any format, or a DataFrame, to named columns of text."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ...data.arff import parse_arff
from ...data.values.spelling import tidy
from ..limits import check_cells, check_file
from .delimited import decode, read_delimited
from .frames import read_frame
from .grid import Grid, Numbers
from .layout import find_table
from .reading import Reading
from .records import read_json
from .workbook import read_workbook

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # a zip archive, and the container of xls
_OTHER_FORMATS = {
    rb"MATLAB \d": "It is a MATLAB file. Use read_mat.",
    rb"\x1f\x8b": "It is compressed. Unpack it first.",
    rb"(?i).{0,3}\s*<(\?xml|!doctype|html|table)": "It is HTML or XML. Save it as xlsx.",
}
_ARFF = re.compile(r"(?i)(?:\s*+%.*+)*+\s*@(relation|attribute)")  # after any comments
_JSON = re.compile(r'\s*(//.*\n\s*)?(\[\s*)?\{\s*"')  # a record, or a list of records


def read_grid(
    source: Path | pd.DataFrame, wanted: Sequence[str], reading: Reading, before: Reading
) -> Grid:
    """Read a file by what it holds, since extensions are often wrong.

    ``wanted`` are names that the header should have. ``reading`` holds the caller's options and
    receives what is found, and ``before`` is the reading of the training file.
    """
    notes: list[str] = []
    if isinstance(source, pd.DataFrame):
        return read_frame(source, notes)
    check_file(source)
    raw = source.read_bytes()
    for start, advice in _OTHER_FORMATS.items():
        if re.match(start, raw):
            raise ValueError(advice)
    if raw.startswith(b"PAR1") and raw.endswith(b"PAR1"):
        return read_frame(pd.read_parquet(source), notes)
    if raw.startswith(_WORKBOOKS):
        rows, reading.sheet = read_workbook(raw, wanted, reading.sheet, before.sheet, notes)
        return find_table(rows, wanted, reading, before, notes)
    text = decode(raw, reading.encoding, before.encoding, notes)
    text = re.sub(r"\A\s*```\w*\n(.*)\n```\s*\Z", r"\n\1", text, flags=re.S)  # from Markdown
    if _ARFF.match(text):
        return _read_arff(text, notes)
    if _JSON.match(text):
        return read_json(text, wanted, notes)
    rows, reading.delimiter = read_delimited(text, wanted, reading.delimiter)
    return find_table(rows, wanted, reading, before, notes)


def _read_arff(text: str, notes: list[str]) -> Grid:
    arff = parse_arff(text, check_cells)
    if arff.weighted:
        notes.append("The file gives weights to its rows. They were not read.")
    grid = Grid(arff.lines, notes)
    for attribute, values in zip(arff.attributes, arff.columns):
        # Nominal values are tidied, so that 1.0 is 1, only if that merges none of them.
        neat = {value: tidy(value) for value in attribute.values}
        if len(set(neat.values())) < len(neat):
            neat = {value: value for value in neat}
        if attribute.type == "number":
            name = grid.add(attribute.name, Numbers(np.array(values, dtype=float)))
        else:
            name = grid.add(attribute.name, [neat.get(own, own) if own else "" for own in values])
        grid.types[name] = attribute.type
        if neat:
            grid.values[name] = list(neat.values())
    # MEKA's "-C 3" makes the first three attributes the labels, and "-C -3" the last three.
    if meka := re.search(r"[\s:]-[Cc]\s+(-?\d+)", arff.relation):
        n, names = int(meka[1]), list(grid.columns)
        grid.labels = names[:n] if n >= 0 else names[n:]
    return grid
