"""Feature columns, ids and groups, and files of new rows."""

import numpy as np
import pandas as pd
import pytest

from mdpl_lite import make_preprocessor

NAN = np.nan


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (["1e3", " -2 ", "+.5"], [1000, -2, 0.5]),
        (["1,234.5", "12", "1,000"], [1234.5, 12, 1000]),
        (["1.234,5", "12", "1.000"], [1234.5, 12, 1000]),
        (["1\u00a0234,5", "1'000", "12,34,567"], [1234.5, 1000, 1234567]),
        (["1,200", "950"], [1200, 950]),
        (["12.5", "12,5"], [12.5, 12.5]),
        (["12%", "7.5 %", "0"], [0.12, 0.075, 0]),
        (["$1,200.50", "-$3", "($4)", "$ -"], [1200.5, -3, -4, NAN]),
        (["12,50 €", "3 €"], [12.5, 3]),
        (["12 kg", "13KG", "14"], [12, 13, 14]),
        (["1 year", "2 years"], [1, 2]),
        (["−1.5", "2-", "１２", "'3"], [-1.5, -2, 12, 3]),
        (["1", "NA", "n/a", "-", "#DIV/0!", "?", "null", "inf"], [1] + [NAN] * 7),
        (["01.50", "12.25"], [1.5, 12.25]),
        (["1:30", "1:30 PM", "0:00:36"], [1.5, 13.5, 0.01]),
        (["-1:30", "120:00"], [-1.5, 120]),
        (["5 ml", "6 mL"], [5, 6]),
        (["", ""], [NAN, NAN]),
    ],
)
def test_numbers(read_columns, column, expected):
    np.testing.assert_allclose(read_columns({"x": column}).X["x"], expected)


@pytest.mark.parametrize(
    "column",
    [
        ["02134", "10001"],
        ["0", "1", "2", "3+"] * 5,
        ["3A", "12C", "7B"],
        ["1st", "2nd", "3rd"],
        ["NA", "None", "DE"],
        ["1_1", "1_2"],
        ["10-20", "20-30"],
        ["A", "a"] * 5,
        ["1.2.3", "1.2.4"],
        ["807.png", "925.png"],
    ],
)
def test_categories_stay_as_written(read_columns, column):
    assert read_columns({"x": column}).X["x"].tolist() == column


def test_spellings_of_a_category_are_merged(read_columns):
    column = read_columns({"x": ["Oslo", " oslo", "Oslo.", "Oslo", "?"]}).X["x"]
    assert column[:4].tolist() == ["Oslo"] * 4 and pd.isna(column[4])


@pytest.mark.parametrize(
    "column",
    [
        ["2024-02-01", "2024-01-31"],
        ["2024-02-01", "2024-01-31 00:00:00.000"],
        ["2024/2/1", "2024-01-31T01:00:00+01:00"],
        ["01/02/2024", "31/01/2024"],
        ["2/1/24", "1/31/24 12:00 AM"],
        ["1.2.2024", "31.01.2024"],
        ["1 Feb 2024", "January 31st, 2024"],
        ["01/02/2024 00h00", "31/01/2024"],
        ["01-Feb-24", "Wed, 31 Jan 2024 00:00:00 GMT"],
    ],
)
def test_dates(read_columns, column):
    dates = read_columns({"x": [*column, ""]}).X["x"]
    assert dates.tolist() == [pd.Timestamp(2024, 2, 1), pd.Timestamp(2024, 1, 31), pd.NaT]


@pytest.mark.parametrize(
    ("column", "delimiter", "message", "options", "first"),
    [
        (["1.234", "5"], ";", "decimal=", {"decimal": ","}, 1234),
        (["1,234", "5"], "\t", "decimal=", {"decimal": ","}, 1.234),
        (["1,234", "1.5", "2,5"], ",", "decimal=", {"decimal": "."}, 1234),
        (["01/02/2024"], ",", "dayfirst=", {"dayfirst": True}, pd.Timestamp(2024, 2, 1)),
        (["1.5", "about 3", "2.5"], ",", "row 3: 'about 3'", {"types": {"x": "number"}}, 1.5),
        (["1.5 kg", "300 g"], ",", "row 3: '300 g'", {"types": {"x": "category"}}, "1.5 kg"),
        (["5 mW", "5 MW"], ",", "'5 MW' is not in 'mW'", {"types": {"x": "category"}}, "5 mW"),
        (["5 °C", "9 °F"], ",", "'9 °F' is not in '°C'", {"types": {"x": "category"}}, "5 °C"),
        (["12%", "15"], ",", "row 3: '15' has no %", {"types": {"x": "category"}}, "12%"),
    ],
)
def test_doubt_is_an_error_that_an_option_settles(
    read_columns, column, delimiter, message, options, first
):
    with pytest.raises(ValueError, match=message):
        read_columns({"x": column}, delimiter=delimiter)
    assert read_columns({"x": column}, delimiter=delimiter, **options).X["x"][0] == first


@pytest.mark.parametrize(("other", "expected"), [("2,5", 1234), ("2.5", 1.234)])
def test_another_column_settles_the_decimal_mark(read_columns, other, expected):
    assert read_columns({"x": ["1.234"], "z": [other]}, delimiter=";").X["x"][0] == expected


def test_serial_numbers_are_dates_only_on_request(read_columns, read):
    assert read_columns({"x": ["45323", "45400"]}).X["x"][0] == 45323
    assert "types={'x': 'date'}" in read.notes
    assert read_columns({"x": ["45323"]}, types={"x": "date"}).X["x"][0] == pd.Timestamp(2024, 2, 1)


def test_numbers_never_become_categories_silently(read_columns, read):
    assert read_columns({"x": ["12", "15", "heavy"]}).types["x"] == "category"
    assert "because of 'heavy'" in read.notes


def test_a_unit_that_only_some_cells_have_gets_a_note(read_columns, read):
    assert read_columns({"x": ["12 kg", "14"]}).X["x"].tolist() == [12, 14]
    assert "'14' was taken to have the unit of '12 kg'" in read.notes


def test_a_date_with_points_begins_with_the_day_unless_the_caller_says_otherwise(read_columns):
    assert read_columns({"x": ["1.2.2024", "02/13/2024"]}).X["x"][0] == pd.Timestamp(2024, 2, 1)
    assert read_columns({"x": ["1.2.2024"]}, dayfirst=False).X["x"][0] == pd.Timestamp(2024, 1, 2)


def test_a_code_for_no_value_gets_a_note(read_columns, read):
    assert read_columns({"x": [3, -999, 5]}).X["x"][1] == -999 and "-999 was read" in read.notes
    assert read_columns({"x": [-3, -999, 5]}).X["x"][1] == -999 and not read.notes


def test_a_column_that_was_blank_in_training_may_hold_anything_later(read):
    new = read("kg,remark\n3,see row 2\n", [], like=read("kg,remark,y\n1,,a\n2,,b\n"))
    assert new.X["remark"].isna().all() and "'see row 2'" in read.notes


def test_late_evidence_settles_the_decimal_mark(read_columns):
    column = ["1.234"] * 300 + ["2.5"]
    assert read_columns({"x": column}, delimiter=";").X["x"][0] == 1.234


def test_free_text_is_recognised_and_left_alone(read_columns):
    notes = [f"Dog {i} barked at the postman." for i in range(30)]
    data = read_columns({"note": notes})
    assert data.types["note"] == "text" and data.X["note"].tolist() == notes


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("id", [5, 3, 9]),
        ("Dog ID", ["007", "008", "7"]),
        ("sampleId", [5, 3, 9]),
        ("subject_ids", [5, 3, 9]),
        ("No.", [1, 2, 3]),
        ("picture", [f"{i * 7}.jpg" for i in range(25)]),
        ("name", ["Rex", "Bo", "Lu"]),
        ("chip", [f"AB{i * 7}" for i in range(25)]),
    ],
)
def test_an_id_becomes_the_index(read_columns, read, name, values):
    data = read_columns({name: values})
    assert list(data.X) == ["x"] and repr(name) in read.notes
    assert data.X.index.tolist() == data.S.index.tolist() == values
    assert name in read_columns({name: values}, types={name: "category"}).X


@pytest.mark.parametrize("name", ["acid", "Humid", "PAID", "NO"])
def test_measurements_are_not_taken_for_ids(read_columns, name):
    assert name in read_columns({name: [0.5, 1.5, 3.5]}).X


def test_a_running_number_is_never_used_silently(read_columns, read):
    assert list(read_columns({"x": range(1, 31), "z": [7] * 30}).X) == ["z"]
    assert "year" in read_columns({"year": range(1990, 2020)}).X and "id='year'" in read.notes


def test_id_group_and_ignore(read_columns, read):
    columns = {"tag": [4, 5, 6, 7], "owner": ["Al", "al ", "", ""], "junk": [1, 1, 2, 2]}
    data = read_columns(columns, id="tag", group="Owner", types={"junk": "ignore"})
    assert list(data.X) == ["x"] and data.X.index.tolist() == [4, 5, 6, 7] and not read.notes
    assert pd.factorize(data.groups)[0].tolist() == [0, 0, 1, 2]


TRAINING = (
    "id;kg;zip;town;seen;fee;y\n"
    "1;2,5;02134;Oslo;31/01/2024;1.200 €;Black/White|Tan\n2;3,5;10001;Rome;;80 €;Tan\n"
)


def test_new_rows_are_read_as_the_training_file_was(read):
    training = read(TRAINING)
    # Alone, this file would have numeric zip codes, no towns, and two ambiguous numbers.
    text = "Seen;extra;ZIP;kg;fee;town;id\n01/02/2024;x;10001;1.234;2.000;;8\n;x;2134;;;ROME;9\n"
    new = read(text, [], like=training)
    assert new.S is None and new.types == training.types
    assert new.X.dtypes.to_dict() == training.X.dtypes.to_dict()
    assert new.X.loc[8].drop("town").tolist() == [1234, "10001", pd.Timestamp(2024, 2, 1), 2000]
    assert new.X.loc[9, ["zip", "town"]].tolist() == ["02134", "Rome"]
    assert np.isfinite(make_preprocessor().fit(training.X).transform(new.X)).all(axis=None)


def test_new_rows_may_follow_other_customs_and_bring_labels(read):
    text = "kg,zip,town,seen,fee,y\n1.234,10001,Bern,1/31/2024,5,black/white\n"
    new = read(text, like=read(TRAINING))
    assert new.X["kg"][0] == 1.234 and new.X["seen"][0] == pd.Timestamp(2024, 1, 31)
    assert new.S["y"][0] == {"Black/White"} and "never had 'Bern'" in read.notes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kgs;zip;town;seen;fee\n1;1;a;;\n", "no column 'kg'. Did you mean 'kgs'"),
        ("kg;zip;town;seen;fee\nheavy;1;a;;\n", "row 2: 'heavy' is not a number"),
        ("kg;zip;town;seen;fee\n1;1;a;;$5\n", "row 2: '\\$5' is not in '€'"),
    ],
)
def test_new_rows_that_do_not_fit(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text, [], like=read(TRAINING))


@pytest.mark.parametrize(
    ("column", "kind"),
    [
        (["1", "2", "3", "1,2", "2,3"], "category"),
        (["1", "1,2,4"], "category"),
        (["1", "2", "5", "1,5", "2,5"], "number"),
        (["1", "2", "3", "3,2"], "number"),
    ],
)
def test_ticked_codes_are_told_from_decimals_with_a_note(read_columns, read, column, kind):
    assert read_columns({"x": column}).types["x"] == kind and "Column 'x'" in read.notes


@pytest.mark.parametrize("word", ["X", "dont_know"])
def test_a_word_among_counts_is_missing(read_columns, read, word):
    data = read_columns({"x": [*range(10), *[word] * 4]})
    np.testing.assert_array_equal(data.X["x"], [*range(10), *[NAN] * 4])
    assert f"{word!r} is not a number, and is missing" in read.notes


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([f"Dog {i} barked at the postman." for i in range(20)], "text"),
        ([f"这只狗对着邮递员叫了{i}次" for i in range(20)], "text"),
        ([f"Dog {i} barked at the postman, who has not come back since." for i in "AB"], "text"),
        (["Neither agree nor disagree", "I do not agree at all"], "category"),
    ],
)
def test_long_strings_are_text_however_often_they_recur(read_columns, values, kind):
    assert read_columns({"x": values * 5}).types["x"] == kind


def test_an_id_without_a_gap_in_its_name(read_columns):
    assert list(read_columns({"Patientid": [1, 1, 2], "lipid": [3, 3, 4]}).X) == ["x", "lipid"]


def test_a_few_decimals_and_an_open_end_are_options(read, read_columns):
    data = read_columns({"x": ["2.5", "3.5", "3.5", "2.5", "2.5", "4.5 or more"]})
    assert data.types == {"x": "category"} and "because of '4.5 or more'" in read.notes


def test_a_year_of_two_digits_has_a_fixed_century(read_columns, read):
    years = read_columns({"x": ["25/06/58", "25/06/39", "25-Jun-40"]}).X["x"].dt.year
    assert years.tolist() == [1958, 2039, 1940] and "1940 or later" in read.notes


def test_a_time_zone_is_known_or_refused(read_columns):
    moments = read_columns({"x": ["4 Jun 2024 10:00 JST", "4 Jun 2024 11:00 AEST"]}).X["x"]
    assert moments.tolist() == [pd.Timestamp("2024-06-04 01:00")] * 2
    with pytest.raises(ValueError, match="row 2: .*Replace 'IST' by an offset"):
        read_columns({"x": ["4 Jun 2024 10:00 IST"]})


def test_a_frequent_word_among_dates_is_missing(read_columns, read):
    dates = read_columns({"x": ["2024-01-31", "2024-02-01", *["pending"] * 8]}).X["x"]
    assert dates.dt.day.dropna().tolist() == [31, 1] and "'pending' is not a date" in read.notes


def test_a_recurring_id_is_a_group(read_columns, read):
    rows = range(40)
    ids = {"site_id": [i // 20 for i in rows], "patient_id": [f"P{i // 4}" for i in rows]}
    columns = {"visit_id": [i // 2 for i in rows], "row_id": rows, **ids}
    data = read_columns(columns)
    assert data.groups.tolist() == ids["patient_id"] and "group=False" in read.notes
    assert data.groups.index.equals(data.X.index) and data.X.index.name == "row_id"
    assert read_columns(columns, group=False).groups is None
    assert read_columns({"tag": ids["patient_id"]}, id="tag").groups.nunique() == 10
    # A number within each group recurs too, but holds no group whole.
    edits = {"edit_id": [i % 8 for i in range(96)], "review_id": [i // 8 for i in range(96)]}
    assert read_columns(edits).groups.name == "review_id"
    assert read_columns({"row_id": rows}).groups is None


@pytest.mark.parametrize("write", [str, lambda vector: str(np.array(vector))])
def test_a_column_of_vectors_is_numbers(read_columns, write):
    data = read_columns({"x": [write([0.5, -2e-9]), "", write([1.234, 3])]})
    assert data.types == {"x[0]": "number", "x[1]": "number"}
    np.testing.assert_allclose(data.X, [[0.5, -2e-9], [NAN, NAN], [1.234, 3]])
    assert read_columns({"x": ["[1, 2]"]}, like=data).X.to_numpy().tolist() == [[1, 2]]


def test_a_feature_can_be_ordered(read_columns):
    options = {"ordinal": "x", "classes": {"x": ["S", "M", "L"]}}
    data = read_columns({"x": ["L", "s", "", "M"] * 5}, **options)
    assert data.X["x"].cat.ordered and data.X["x"].cat.codes[:4].tolist() == [2, 0, -1, 1]
    assert read_columns({"x": ["m"]}, like=data.reading).X["x"].dtype == data.X["x"].dtype
    with pytest.raises(ValueError, match="'XL' is not in its classes="):
        read_columns({"x": ["XL"]}, **options)
