import datetime
import re
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from mdpl_lite.io import limits

ROWS = [["x", "y"], [1.234, "a|b"], [2, "a"]]


@pytest.fixture
def read_book(read, tmp_path):
    def read_book(sheets, change=lambda book: None, name="book.xlsx", **options):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            page = book.create_sheet(title)
            for row in rows:
                page.append(row)
        change(book)
        book.save(tmp_path / name)
        return read(None, name=name, **options)

    return read_book


@pytest.mark.parametrize(
    "sheets",
    [
        {"Dogs": ROWS},
        {"Notes": [["Fill in y"]], "Empty": [], "Dogs": ROWS, "Lists": [["y"], ["a"], ["b"]]},
        {"Dogs": [["Title"], [], *([None, *row] for row in ROWS), [], [None, "Total"]]},
    ],
)
def test_the_table_is_found(read_book, sheets):
    data = read_book(sheets, name="book.CSV")
    assert data.X.to_dict("list") == {"x": [1.234, 2]}
    assert data.S["y"].tolist() == [{"a", "b"}, {"a"}]


def test_two_fitting_sheets_need_a_choice(read_book):
    sheets = {"May": ROWS, "June": ROWS[:2]}
    with pytest.raises(ValueError, match="'May', 'June' .* sheet="):
        read_book(sheets)
    with pytest.raises(ValueError, match="Did you mean 'June'"):
        read_book(sheets, sheet="Jun")
    assert len(read_book(sheets, sheet="june").X) == 1
    assert len(read_book(sheets, lambda book: setattr(book["May"], "sheet_state", "hidden")).X) == 1


def test_merged_cells_hold_their_value_in_every_row(read_book):
    rows = [
        ["Dogs"],
        ["y", "Size"],
        [None, "x", "z"],
        ["a", 1, 5],
        [None, 2, 6],
        ["b", 3],
        [None, 4, 8],
    ]

    def merge(book):
        for cells in ["A1:C1", "A2:A3", "B2:C2", "A4:A5", "B6:C6"]:
            book["S"].merge_cells(cells)

    data = read_book({"S": rows}, merge)
    assert data.S["y"].tolist() == [{"a"}, {"a"}, {"b"}, None]
    assert data.X.to_dict("list") == {"x": [1, 2, 3, 4], "z": [5, 6, 3, 8]}


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ([1, 1.0, "1", "1|2"], [{1}, {1}, {1}, {1, 2}]),
        ([0.1 + 0.2, "0.3"], [{0.3}, {0.3}]),
        ([True, "TRUE", False, True], [{"True"}, {"True"}, {"False"}, {"True"}]),
        ([datetime.date(2024, 5, 1), "2024-05-01"], [{"2024-05-01"}] * 2),
        (["#N/A", "None"], [None, {"None"}]),
    ],
)
def test_stored_values_as_labels(read_book, column, expected):
    assert read_book({"S": [["x", "y"], *([7, y] for y in column)]}).S["y"].tolist() == expected


def test_a_merged_footnote_is_no_example(read_book):
    rows = [[None, "x", "z", "y"], [None, 1, 2, "a"], [None, "Measured in May"]]
    assert read_book({"S": rows}, lambda book: book["S"].merge_cells("B3:D3")).rows == [2]


def test_candidates_that_excel_made_a_date(read_book):
    with pytest.raises(ValueError, match="row 3: .* date among numbers"):
        read_book({"S": [["x", "y"], [1, 2], [2, datetime.datetime(2024, 1, 2)]]})


def test_stored_features_beside_typed_ones(read_book):
    noon = datetime.datetime(2024, 1, 2, 12)
    rows = [
        ["x", "share", "day", "at", "y"],
        [1.234, 0.12, noon, datetime.time(1, 30), "a"],
        ["2,5", "15%", "31/01/2024", datetime.timedelta(hours=-26.5), "a"],
    ]
    X = read_book({"S": rows}).X
    np.testing.assert_allclose(X[["x", "share", "at"]], [[1.234, 0.12, 1.5], [2.5, 0.15, -26.5]])
    assert X["day"].tolist() == [noon, pd.Timestamp(2024, 1, 31)]


def test_a_formula_without_a_result_is_not_taken_for_a_blank(read_book):
    with pytest.raises(ValueError, match="Cell A2 holds a formula"):
        read_book({"S": [["x", "y"], ["=1+1", "a"]]})


def test_limits(read_book, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 5)
    with pytest.raises(ValueError, match="6 cells or more"):
        read_book({"S": ROWS})
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    with pytest.raises(ValueError, match="MB"):
        read_book({"S": [["x" * 30_000]]})


def rewrite(path, change):
    """Change the parts of a workbook, given as a dict of text."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in change(parts).items():
            archive.writestr(name, text)


def replacing(*pairs):
    def change(parts):
        for old, new in pairs:
            assert any(re.search(old, text) for text in parts.values())
            parts = {name: re.sub(old, new, text) for name, text in parts.items()}
        return parts

    return change


STRICT = "http://purl.oclc.org/ooxml/"
ODD = {
    "strict": replacing(
        ("http://schemas.openxmlformats.org/spreadsheetml/2006/", STRICT + "spreadsheetml/"),
        ("http://schemas.openxmlformats.org/officeDocument/2006/", STRICT + "officeDocument/"),
    ),
    "no styles": lambda parts: {name: text for name, text in parts.items() if "styles" not in name},
    "absent style": replacing(('<c r="A2"', '<c r="A2" s="99"')),
    "calculated": replacing(("<v>2</v>", "<f>1+1</f><v>2</v>")),
}


@pytest.mark.parametrize("change", ODD.values(), ids=ODD)
def test_workbooks_of_other_programs(read_book, read, tmp_path, change):
    read_book({"S": ROWS})
    rewrite(tmp_path / "book.xlsx", change)
    assert read(None, name="book.xlsx").X["x"].tolist() == [1.234, 2]


@pytest.mark.parametrize(
    "formula", ["<f>1+1</f><v>0</v>", '<f t="array" ref="A3">SUM(1,1)</f><v />']
)
def test_placeholders_for_results_are_refused(read_book, read, tmp_path, formula):
    read_book({"S": ROWS})
    rewrite(tmp_path / "book.xlsx", replacing(("<v>2</v>", formula)))
    with pytest.raises(ValueError, match="Cell A3 holds a formula"):
        read(None, name="book.xlsx")


def test_a_calculated_zero_is_a_value(read_book, read, tmp_path):
    read_book({"S": ROWS})
    saved = replacing(("<v>2</v>", "<f>1-1</f><v>0</v>"), (' fullCalcOnLoad="1"', ""))
    rewrite(tmp_path / "book.xlsx", saved)
    assert read(None, name="book.xlsx").X["x"].tolist() == [1.234, 0]


def test_a_workbook_that_has_lost_bytes(read_book, read, tmp_path):
    read_book({"S": ROWS})
    raw = (tmp_path / "book.xlsx").read_bytes()
    with pytest.raises(ValueError, match="damaged"):
        read(raw[:100] + raw[120:])


def test_a_line_break_that_excel_escapes_is_not_part_of_a_label(read, tmp_path):
    with pytest.importorskip("xlsxwriter").Workbook(tmp_path / "book.xlsx") as book:
        page = book.add_worksheet()
        page.write_column(0, 0, ["x", 1, 2, 3])
        page.write_column(0, 1, ["y", "oak\r\n", "oak", "elm"])  # stored as "oak_x000D_\n"
    assert read(None, name="book.xlsx").S["y"].tolist() == [{"oak"}, {"oak"}, {"elm"}]


def test_xlsxwriters_uncalculated_formulas(read, tmp_path):
    with pytest.importorskip("xlsxwriter").Workbook(tmp_path / "book.xlsx") as book:
        page = book.add_worksheet()
        page.write_row(0, 0, ["x", "y"])
        page.write_row(1, 0, ["=1+1", "a"])
    with pytest.raises(ValueError, match="Cell A2 holds a formula"):
        read(None, name="book.xlsx")


def test_one_far_cell_does_not_fill_the_memory(read_book):
    with pytest.raises(ValueError, match="cells or more"):
        read_book({"S": ROWS}, lambda book: book["S"].cell(1_000_000, 16_000, "x"))


@pytest.mark.parametrize("name", ["trees.xls", "trees.ods"])
def test_older_and_open_formats(read, name):
    data = read((Path(__file__).parent / name).read_bytes())
    assert data.X.to_dict("list") == {
        "m": [1.234, 2],
        "planted": [pd.Timestamp(2024, 2, 1), pd.Timestamp(2024, 1, 31)],
    }
    assert data.S["y"].tolist() == [{"oak", "élm"}, {"oak"}]


def test_the_training_sheet_is_recalled_with_a_note(read_book, read):
    sheets = {"May": ROWS, "June": ROWS[:2]}
    training = read_book(sheets, sheet="June")
    assert len(read_book(sheets, like=training).X) == 1 and "'June' was read" in read.notes
    assert len(read_book({"July": ROWS}, like=training).X) == 2
