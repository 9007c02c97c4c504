"""Workbooks: the right sheet, its merged cells, and formulas that have no result."""

import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from typing import Any
from xml.etree import ElementTree

import python_calamine as calamine

from ...common.arguments import suggest
from ...data.values.spelling import fold, listing
from ..limits import check_bytes, check_cells
from .grid import Rows, Stored, as_cell
from .header import HEADER_DEPTH, filled, find_header

_DAMAGE = (
    *(calamine.CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError),
    *(OSError, EOFError, LookupError, RuntimeError, OverflowError, UnicodeError),
)
_SHOWN = calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible
_FILLED = re.compile(rb'c r="([A-Z]+)(\d+)"[^>/]*>')
_FORMULA = re.compile(
    rb'c r="([A-Z]+\d+)"([^>/]*)>\s*<(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*<[^>]*>)\s*'
    rb"(?:<(?:\w+:)?v>([^<]*))?"
)


def read_workbook(
    raw: bytes, wanted: Sequence[str], name: str | None, before: str | None, notes: list[str]
) -> tuple[Rows, str]:
    """Read the named sheet, or else the one that has the wanted columns. Return its name too."""
    try:
        book = _Workbook(raw)
        name = _choose(book, wanted, before, notes) if name is None else book.find(name)
        page = book.open(name)
        rows = _rows(page)
        book.refuse_uncalculated(name)
        merged = page.merged_cell_ranges or []
    except BaseException as error:
        # A failed check in calamine's Rust arrives as a PanicException, which has no import path.
        if not isinstance(error, _DAMAGE) and "Panic" not in type(error).__name__:
            raise
        raise ValueError(
            "It is not a workbook, or it is damaged or has a password. Save it as plain xlsx or "
            "CSV in a spreadsheet program. If it is a zip archive, unpack it."
        ) from error
    if re.search(rb'number-rows-spanned="(?!1")', book.parts.get("content.xml", b"")):  # in ods
        notes.append(
            "The workbook has merged cells, whose value was read in their first row only. Save it "
            "as xlsx to have it in every row."
        )
    _spread_merged(rows, merged, find_header(rows, wanted)[0])
    return dict(enumerate(rows, 1)), name


def _spread_merged(rows: list[list[str]], merged: list[Any], header: int) -> None:
    """Copy the value of each merged range to the cells that it covers."""
    last = max([header, *(bottom for (top, _), (bottom, _) in merged if top == header)])
    for (top, left), (bottom, right) in merged:
        if top >= len(rows) or left >= len(rows[top]):
            continue
        value = rows[top][left]
        if top > last:
            # A footnote starts at the margin or spans several columns, and is still one cell.
            span = slice(left, left + 1 if not left or right > left + 1 else right + 1)
            for row in rows[top : bottom + 1]:
                row[span] = [value] * len(row[span])
        elif top < bottom == last:  # in a header of two rows, the names belong in the lower one
            rows[top][left], rows[min(bottom, len(rows) - 1)][left] = "", value


class _Workbook:
    """Calamine reads the values. What it does not report is looked up in an xlsx file's XML."""

    def __init__(self, raw: bytes) -> None:
        self.parts: dict[str, bytes] = {}
        if raw.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(raw)) as archive:
                if any(member.header_offset < 0 for member in archive.infolist()):
                    raise zipfile.BadZipFile("Bytes are missing.")  # zipfile says "negative seek"
                check_bytes(sum(member.file_size for member in archive.infolist()))
                self.parts = {name: archive.read(name) for name in archive.namelist()}
        self.book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(raw))

    def _elements(self, part: str, path: str) -> list[dict[str, str]]:
        """Return the attributes of a part's elements, whichever namespace it uses."""
        found = ElementTree.fromstring(self.parts.get(part, b"<none/>")).findall(path)
        return [{key.split("}")[-1]: value for key, value in own.items()} for own in found]

    def _xml(self, name: str) -> bytes:
        sheets = self._elements("xl/workbook.xml", "*/{*}sheet")
        ids = [sheet["id"] for sheet in sheets if sheet["name"] == name]
        for link in self._elements("xl/_rels/workbook.xml.rels", "*"):
            if link["Id"] in ids:
                return self.parts["xl/" + link["Target"].lstrip("/").removeprefix("xl/")]
        return b""

    def open(self, name: str) -> Any:
        """Load a sheet. Calamine allots its whole rectangle, so that is measured first."""
        letters, height = set(), 0
        for cell in _FILLED.finditer(self._xml(name)):
            letters.add(cell[1])
            height = max(height, int(cell[2]))
        check_cells(height * max(map(_column_number, letters), default=0))
        page = self.book.get_sheet_by_name(name)
        check_cells((page.total_height + 1) * (page.total_width + 1))
        return page

    def find(self, name: str) -> str:
        """Return the workbook's spelling of a sheet's name."""
        titles = self.book.sheet_names
        for title in titles:
            if fold(title) == fold(name):
                return title
        raise ValueError(
            f"There is no sheet {name!r}.{suggest(name, titles)} The sheets are {listing(titles)}."
        )

    def refuse_uncalculated(self, name: str) -> None:
        """Refuse formulas without results, which calamine reads as blanks or zeros."""
        formulas = _FORMULA.findall(self._xml(name))
        # XlsxWriter stores 0 for every result, and asks for a calculation on opening.
        pending = re.search(rb'fullCalcOnLoad="(1|true)"', self.parts.get("xl/workbook.xml", b""))
        placeholders = pending and all(value in (b"", b"0") for _, _, value in formulas)
        for cell, kind, value in formulas:
            if placeholders or not (value or b'"str"' in kind):
                raise ValueError(
                    f"Cell {cell.decode()} holds a formula that was never calculated. Open the "
                    "workbook in a spreadsheet program, recalculate it and save it again."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**k for k, letter in enumerate(reversed(letters)))


def _choose(book: _Workbook, wanted: Sequence[str], before: str | None, notes: list[str]) -> str:
    """Return the visible sheet whose header has the most wanted names."""
    counts, widths = {}, {}
    for sheet in book.book.sheets_metadata:
        if (sheet.typ, sheet.visible) == _SHOWN and (
            top := _rows(book.open(sheet.name), HEADER_DEPTH)
        ):
            position, counts[sheet.name] = find_header(top, wanted)
            widths[sheet.name] = len(filled(top[position]))
    if not counts:
        raise ValueError("The file is empty.")
    fitting = [title for title in counts if counts[title] == max(counts.values())]
    title = max(fitting, key=lambda own: (own == before, widths[own]))
    # A sheet that only lists the allowed labels has their names too, but is much narrower.
    rivals = [own for own in fitting if widths[own] > widths[title] / 2]
    if counts[title] and rivals[1:] and title != before:
        raise ValueError(
            f"The sheets {listing(rivals)} all have these columns. Choose one, as in "
            f"sheet={title!r}."
        )
    if fitting[1:]:
        notes.append(
            f"Of the sheets {listing(fitting)}, {title!r} was read. Pass sheet= for another."
        )
    return title


def _rows(page: Any, most: int | None = None) -> list[list[str]]:
    return [list(map(_text, row)) for row in page.to_python(skip_empty_area=False, nrows=most)]


def _text(value: Any) -> str:
    if isinstance(value, float):  # a spreadsheet shows 15 digits, but a long id keeps them all
        return Stored(int(value) if value.is_integer() and abs(value) < 2**53 else f"{value:.15g}")
    return as_cell(value).replace("\r\n", "\n")
