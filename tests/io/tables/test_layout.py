"""However a table is saved, it reads as the clean file does."""

import subprocess
import sys

import numpy as np
import pytest

from mdpl_lite import read_table
from mdpl_lite.io import limits

HEADER = "kg,town,breed,size\n"
ROWS = """21.5,Zürich,Husky|Malamute,small
30,Oslo,Husky,small|large
,Köln,?,large
8.25,Oslo,Samoyed,
"""
CLEAN = HEADER + ROWS
LABELS = ["breed", "size"]


def each_line(change, text=CLEAN):
    return "".join(change(line) + "\n" for line in text.splitlines())


SAVED = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "utf-16 big-endian": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "bars": CLEAN.replace("|", "/")
    .replace(",", "|")
    .replace("Samoyed|", "Samoyed|")
    .replace("Husky/Malamute", '"Husky|Malamute"')
    .replace("small/large", '"small|large"'),
    "spaces": each_line(lambda line: "  ".join(cell or "?" for cell in line.split(","))),
    "title": "Dogs; by breed and size\n\n" + CLEAN,
    "padded title": "Dogs,,,\n,,,\n" + CLEAN,
    "title with a quote": '"Best in show" 2024\n' + CLEAN,
    "title that names the labels": "breed,size\n" + CLEAN,
    "comments": "# exported today\n# by us\n" + CLEAN + "# the end\n",
    "commented header": "# " + CLEAN,
    "two header rows": "Measured,,Judged,\n" + CLEAN,
    "names in two rows": ",town,breed,size\nkg,,,\n" + ROWS,
    "currency row": HEADER + "$,-,,\n" + ROWS,
    "unquoted sets": CLEAN.replace("Husky|Malamute", "{Husky, Malamute}").replace(
        "small|large", "['small', 'large']"
    ),
    "units row": HEADER + "(kg),,,\n" + ROWS,
    "empty rows": CLEAN.replace("\n30", "\n\n  \n,,,\n30") + ",,,\n\n",
    "empty columns": each_line(lambda line: f",{line},,"),
    "trailing delimiter in the rows only": HEADER + each_line(lambda line: line + ",", ROWS),
    "a stray tab": CLEAN.replace(",", "\t").replace("\n30", "\t\n30"),
    "last blank left out": CLEAN.replace("Samoyed,", "Samoyed"),
    "total": CLEAN + "Total,59.75,,\n",
    "footnote": CLEAN + "\nSource: our own kennel,,,\n",
    "header repeated": CLEAN.replace("\n30", "\n" + HEADER + "30"),
    "all quoted": each_line(lambda line: ",".join(f'"{cell}"' for cell in line.split(","))),
    "spaces around quotes": each_line(lambda ln: " , ".join(f'"{c}"' for c in ln.split(","))),
    "padded cells": CLEAN.replace(",", " ,\u00a0"),
    "label names typed otherwise": CLEAN.replace("breed,size", "Breed , SIZE"),
    "labels in another order": each_line(
        lambda line: ",".join(line.split(",")[j] for j in (3, 0, 2, 1))
    ),
    "code fence": f"```csv\n{CLEAN}```\n",
    "pandas index": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    "R row names": HEADER
    + "".join(f"{i + 1},{line}\n" for i, line in enumerate(ROWS.splitlines())),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_reads_as_the_clean_file(read, content):
    data = read(content, LABELS)
    assert list(data.X) in (["kg", "town"], ["# kg", "town"])
    np.testing.assert_array_equal(data.X.iloc[:, 0], [21.5, 30, np.nan, 8.25])
    assert data.X["town"].tolist() == ["Zürich", "Oslo", "Köln", "Oslo"]
    assert data.S.to_dict("list") == {
        "breed": [{"Husky", "Malamute"}, {"Husky"}, None, {"Samoyed"}],
        "size": [{"small"}, {"small", "large"}, {"large"}, None],
    }
    assert list(data.S) == LABELS
    assert data.classes == {"breed": ["Husky", "Malamute", "Samoyed"], "size": ["large", "small"]}


def test_a_clean_file_gives_no_warning_and_a_dropped_row_does(read):
    read(CLEAN, LABELS)
    assert read.notes == ""
    read(SAVED["total"], LABELS)
    assert "row 6 ('Total')" in read.notes
    read(SAVED["last blank left out"], LABELS)
    assert "Row 5 has fewer cells" in read.notes


@pytest.mark.parametrize("last", ["Average,3,", "Total,3,a", "Mean Girls,3,", "Sumatra,3,a"])
def test_rows_that_only_resemble_totals_stay(read, last):
    assert len(read(f"rating,x,y\nAverage,1,a\nTotal,2,b\nGood,2,b\n{last}\n").X) == 4


def test_the_delimiter_can_be_given(read):
    assert read("x:y\n1,5:a\n", delimiter=":").X["x"].tolist() == [1.5]


def test_a_later_file_with_a_single_column(read):
    training = read("full name,y\nred oak,a\nred oak,b\n")
    assert len(read("Full name\nred oak\nbig elm\n", [], like=training).X) == 2


def test_columns_that_every_row_leaves_out_are_blank(read):
    assert read("x,y,Approve\n1,a\n2,b\n").X["Approve"].isna().all() and not read.notes


def test_a_last_example_that_is_called_like_a_summary(read):
    assert read("dog,kg,y\nRex,3,1\nMax,4,2\n").rows == [2, 3]
    assert read("dog,kg,y\nRex,3,1\nMax,4,2\nTotal,7,3\n").rows == [2, 3]


def test_a_comment_above_a_few_long_texts(read):
    text = '# exported by us\nt,y\n"We came, and it was good",a\nIt was not so good at all,b\n'
    assert read(text).rows == [3, 4]


def test_long_names_can_be_told_apart_in_an_error(read):
    with pytest.raises(ValueError, match="so - oak', .*so - elm'"):
        read(f"{'so ' * 30}- oak,{'so ' * 30}- elm\n1,0\n")


def test_a_first_row_without_a_label_is_not_a_row_of_units(read):
    assert len(read("kg,town,y\nunknown,Oslo,\n2,Rome,a\n3,Oslo,b\n4,Oslo,b\n").X) == 4


def test_rows_are_counted_as_an_editor_counts_them(read):
    data = read('Title\n\nnote,y\n"two\nlines",a\n\nthird,b\n')
    assert data.rows == [4, 7]
    assert data.X["note"].tolist() == ["two lines", "third"]


@pytest.mark.parametrize(
    "content",
    ['t\ty\n"big" dog\ta\n', 't,y\n"\\"big\\" dog",a\n', 't,y\n"""big"" dog",a\n'],
)
def test_quotation_marks_in_text(read, content):
    assert read(content).X["t"].tolist() == ['"big" dog']


def test_a_label_that_is_also_its_columns_name(read):
    assert read(",y\n0,y\n1,n\n").S["y"].tolist() == [{"y"}, {"n"}]


def test_a_very_long_cell(read):
    assert len(read(f"t,y\n{'a' * 200_000},b\n").X["t"][0]) == 200_000


def test_a_markdown_table(read):
    data = read("| x | y |\n|---|:--:|\n| 1.5 | a, b |\n| 2 | a |\n| 3 | b |\n")
    assert data.X["x"].tolist() == [1.5, 2, 3]
    assert data.S["y"].tolist() == [{"a", "b"}, {"a"}, {"b"}]


def test_repeated_feature_names_are_numbered(read):
    assert read("x,x,y\n1,2,a\n").X.to_dict("list") == {"x": [1], "x (2)": [2]}


def test_another_script_needs_its_encoding(read):
    content = "x,y\n1,Хаски\n".encode("cp1251")
    with pytest.raises(ValueError, match="line 2 .* encoding="):
        read(content)
    assert read(content, encoding="cp1251").classes == {"y": ["Хаски"]}


@pytest.mark.parametrize(
    ("content", "labels", "message"),
    [
        (CLEAN, ["bred", "size"], "no column 'bred'. Did you mean 'breed'"),
        ("Dogs\n\n" + SAVED["decimal commas"], "bred", "Did you mean 'breed'"),
        ("Dogs of the north\n" + CLEAN, "colour", "columns are 'kg', 'town', 'breed', 'size'"),
        ("x,y,y\n1,a,b\n", "y", "More than one column is called 'y'"),
        ("x,y\n1,a\n2,a, b\n", "y", "Row 3 has 3 cells, but the header has 2"),
        ("x,y,z\n1,a,c\n2,a, b,\n", ["y", "z"], "Row 3 has 4 cells, but the header has 3"),
        ('x,y\n1,a\n2,"a\n3,b\n', "y", "quotation mark in row 3"),
        (CLEAN.encode().replace("ö".encode(), b"\xf6"), LABELS, "not UTF-8, and line 2"),
        (HEADER, LABELS, "header but no rows"),
        ("", LABELS, "empty"),
        ("\n \n", LABELS, "empty"),
        (CLEAN, ["breed", "Breed"], "named twice"),
        (CLEAN, [], "labels="),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "y", "Save it as plain xlsx"),
        (b"PK\x03\x04 cut off", "y", "damaged"),
        (b"MATLAB 5.0 MAT-file", "y", "read_mat"),
        (bytes(range(256)), "y", "not a text file"),
    ],
)
def test_errors_name_the_cause(read, content, labels, message):
    with pytest.raises(ValueError, match=message):
        read(content, labels)


@pytest.mark.parametrize(
    "options",
    [
        {"types": {"kg": "float"}},
        {"types": {"kilos": "number"}},
        {"classes": {"colour": ["a"]}},
        {"separator": {"colour": "/"}},
        {"decimal": ";"},
        {"group": "owner"},
        {"encoding": "latin-99"},
    ],
)
def test_a_mistyped_option_is_refused(read, options):
    with pytest.raises(ValueError, match="float|kilos|colour|';'|owner|latin-99"):
        read(CLEAN, LABELS, **options)


def test_absent_file_and_folder(tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere.csv"):
        read_table(tmp_path / "nowhere.csv", "y")
    with pytest.raises(IsADirectoryError):
        read_table(tmp_path, "y")


def test_limits(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 15)
    with pytest.raises(ValueError, match="20 cells or more, and the limit is 15"):
        read(CLEAN, LABELS)
    monkeypatch.setattr(limits, "MAX_BYTES", 50)
    with pytest.raises(ValueError, match="MB"):
        read(CLEAN, LABELS)


def test_the_readers_load_no_learning_library():
    code = (
        "import sys; from mdpl_lite import from_votes, read_mat, read_table; "
        "print({'torch', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_rows_of_types_and_roles_under_the_header(read):
    rows = "".join(f"{n}\t{n}\toak\n" for n in range(4))
    data = read("tag\tm\ty\nd\tc\td\ni\t\t\n" + rows)
    assert data.rows == [4, 5, 6, 7] and data.classes == {"y": ["oak"]}


def test_a_second_header_above_a_single_row(read):
    data = read("V1,V2,y\nAge,Height,Which tree?\n31,1.8,oak\n")
    assert data.X.to_dict("list") == {"V1": [31], "V2": [1.8]}
