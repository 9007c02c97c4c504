"""Label cells as people type them."""

import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mdpl_lite.data.values.spelling import fold, tidy
from mdpl_lite.io.tables import labels

H, M, S = "Husky", "Malamute", "Samoyed"
WRITTEN = [
    *["Husky|Malamute", "Husky | Malamute", "Malamute|Husky|", "Husky|Husky|Malamute"],
    *["Husky/Malamute", "Husky / Malamute", "Husky, Malamute", "Husky,Malamute"],
    *["Husky; Malamute", "Husky or Malamute", "Husky OR Malamute", "Husky\nMalamute"],
    *["Husky，Malamute", "Husky｜Malamute", "Husky, or Malamute", "Husky, Malamute,"],
    *["{Husky, Malamute}", "{Husky|Malamute}", "{Husky/Malamute}", "(Husky, Malamute)"],
    *["['Husky', 'Malamute']", '["Husky","Malamute"]', "{'Husky', 'Malamute'}"],
    *["('Husky', 'Malamute')", "frozenset({'Husky', 'Malamute'})", "['Husky' 'Malamute']"],
    *["[np.str_('Husky'), np.str_('Malamute')]", 'c("Husky", "Malamute")', "[‘Husky’, ‘Malamute’]"],
    *["array(['Husky', 'Malamute'], dtype='<U8')", "husky| MALAMUTE ", "'Husky', 'Malamute'"],
]


def cells(read_columns, column, **options):
    return read_columns({"y": column}, **options).S["y"].tolist()


@pytest.mark.parametrize("cell", WRITTEN)
def test_ways_to_write_two_candidates(read_columns, cell):
    assert cells(read_columns, [cell, H, M, H, M, "?", ""]) == [{H, M}, *[{H}, {M}] * 2, None, None]


def test_all_those_ways_in_one_column(read_columns):
    assert cells(read_columns, [*WRITTEN, H, M]) == [{H, M}] * len(WRITTEN) + [{H}, {M}]


@pytest.mark.parametrize("mark", ["/", ", ", "; "])
def test_no_cell_need_hold_a_single_label(read_columns, mark):
    sets = [[H, M], [H, S], [M, S]]
    assert cells(read_columns, [mark.join(s) for s in sets]) == [set(s) for s in sets]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (["N/A", "a/b", "a", "b", "N/A/b"], [{"N/A"}, {"a", "b"}, {"a"}, {"b"}, {"N/A", "b"}]),
        (["Black/White", "Brown", "Grey"], [{"Black/White"}, {"Brown"}, {"Grey"}]),
        (["B/W|Red", "B", "W", "B/W"], [{"B/W", "Red"}, {"B"}, {"W"}, {"B/W"}]),
        (["B|Red", "B", "W", "B/W"], [{"B", "Red"}, {"B"}, {"W"}, {"B/W"}]),
        (["B/W, Red", "Red", "B/W", "Tan"], [{"B/W", "Red"}, {"Red"}, {"B/W"}, {"Tan"}]),
        (["M/H", "L/M", "L or H", *"LMH"], [{*"MH"}, {*"LM"}, {*"LH"}, {"L"}, {"M"}, {"H"}]),
        (["a, b or c", *"abc"], [{*"abc"}, {"a"}, {"b"}, {"c"}]),
        (["कम", "काम", "क", "म"], [{"कम"}, {"काम"}, {"क"}, {"म"}]),
        (
            ["a/b", "a", "b", "B2/W", "B2/W", "B2/W/a"],
            [{"a", "b"}, {"a"}, {"b"}, {"B2/W"}, {"B2/W"}, {"B2/W", "a"}],
        ),
        (["['B/W', 'x, y']", "['B/W']", "x, y"], [{"B/W", "x, y"}, {"B/W"}, {"x, y"}]),
        (["Salem, OR", "Bend, OR", "Salem, MA"], [{"Salem, OR"}, {"Bend, OR"}, {"Salem, MA"}]),
        (
            ["dog (big, old)", "cat", "cat, dog (big, old)"],
            [{"dog (big, old)"}, {"cat"}, {"cat", "dog (big, old)"}],
        ),
        (["(0, 10]", "(10, 20]", "[0, 5]"], [{"(0, 10]"}, {"(10, 20]"}, {"[0, 5]"}]),
        (["2", "3", "3 or more", "2 or 3"], [{"2"}, {"3"}, {"3 or more"}, {"2", "3"}]),
        (["01/02/2024", "02/01/2024"], [{"01/02/2024"}, {"02/01/2024"}]),
        (["King's|Queen's", "(none)", "6'"], [{"King's", "Queen's"}, {"(none)"}, {"6'"}]),
        (["a, b", "a", "c", "a, c"], [{"a", "b"}, {"a"}, {"c"}, {"a", "c"}]),
        (["a/b", "c/a"], [{"a", "b"}, {"c", "a"}]),
        (["1.0", "nan", "[1. 2.]"], [{1}, None, {1, 2}]),
        (['="007"', "007"], [{"007"}] * 2),
        (["None", "NA", "null|nan"], [{"None"}, {"NA"}, {"null", "nan"}]),
        (["007", "7", "7.0|007"], [{"007"}, {"7"}, {"7", "007"}]),
        (["1", "1.0", "2|1.00", "[1 2]", "-1"], [{1}, {1}, {1, 2}, {1, 2}, {-1}]),
        (["1,2", "2", "1", "2,3", "3"], [{1, 2}, {2}, {1}, {2, 3}, {3}]),
        (["1.5", "2", "2.0|2.5"], [{1.5}, {2}, {2, 2.5}]),
        (["1.1", "1.10", "1.2", "1.11"], [{"1.1"}, {"1.10"}, {"1.2"}, {"1.11"}]),
        ([H, "husky", " Husky ", "HUSKY.", "Ｈｕｓｋｙ", "Hus\u200bky"], [{H}] * 6),
        (["Café", "Cafe\u0301", '["Caf\\u00e9"]'], [{"Café"}] * 3),
        (["Husky|?", "#N/A", " ? ", H], [None, None, None, {H}]),
        (["{'a': 2, 'b': 1}", "{a: 3, b: 0}", "b"], [{"a": 2, "b": 1}, {"a": 3}, {"b"}]),
        (["'=1+1", "=1+1", "+|-", "A+", "A-"], [{"=1+1"}, {"=1+1"}, {"+", "-"}, {"A+"}, {"A-"}]),
    ],
)
def test_real_labels_survive(read_columns, column, expected):
    assert cells(read_columns, column) == expected


def test_each_column_may_have_its_own_separator(read_columns):
    columns = {"y": ["a/b", "a", "b"], "z": ["c, d", "c", "d"]}
    assert read_columns(columns, ["y", "z"]).classes == {"y": ["a", "b"], "z": ["c", "d"]}


@pytest.mark.parametrize("column", [["a/b", "a", "b"], ["a/b", "a", "c"]])
def test_a_given_separator_overrules_the_evidence(read_columns, column):
    assert cells(read_columns, column, separator={"y": "/"})[0] == {"a", "b"}
    assert cells(read_columns, column, separator="|")[0] == {"a/b"}


def test_numeric_labels_where_commas_are_decimal(read_columns):
    assert cells(read_columns, ["1", "1,0", "2,0"], delimiter=";") == [{1}, {1}, {2}]
    assert cells(read_columns, ["1,5", "1,5|2,0"], delimiter=";") == [{1.5}, {1.5, 2}]
    assert cells(read_columns, ["1", "1,0", "0"], delimiter=";") == [{1}, {0, 1}, {0}]


def test_n_and_a_as_classes(read_columns, read):
    column = ["N", "A", "V", "N/V", "N/A"]
    assert cells(read_columns, column)[-1] == {"N/A"} and "'N/A' was read as a class" in read.notes
    assert cells(read_columns, column, classes={"y": list("NAV")})[-1] == {"N", "A"}


def test_declared_classes_are_never_split_or_merged(read_columns):
    classes = {"y": ["Black/White", "Black", "White", "Aa", "aa", "unseen"]}
    column = ["black/white", "White/Black", "Black/White/Aa", "aa, Aa", "Black or White"]
    data = read_columns({"y": column}, classes=classes)
    assert data.S["y"].tolist() == [
        {"Black/White"},
        {"White", "Black"},
        {"Black/White", "Aa"},
        {"aa", "Aa"},
        {"Black", "White"},
    ]
    assert data.classes == classes


def test_declared_classes_keep_their_type(read_columns):
    assert cells(read_columns, ["1|2.0"], classes={"y": ["1", "2"]}) == [{"1", "2"}]
    assert cells(read_columns, ["TRUE", "false"], classes={"y": [False, True]}) == [{True}, {False}]


def test_unknown_words(read_columns, read):
    read_columns({"y": ["NA", "a"]})
    assert "unknown=['NA']" in read.notes
    assert cells(read_columns, ["NA", "a", "[]"], unknown=["na", "[]"]) == [None, {"a"}, None]


def test_guesses_are_announced(read_columns, read):
    read_columns({"y": [H] * 5 + ["husky", "Huskey", "Black/White"]})
    for said in ["'husky' as 'Husky'", "'Huskey' (for 'Husky'?)", "'Black/White' was read as one"]:
        assert said in read.notes


@pytest.mark.parametrize(
    ("column", "said"),
    [
        (["a & b", "a", "b"], "'a & b' was split at '&'"),
        (["x/y", "a/b", "a", "b"], "'x/y' was read as one label"),
        (["chêne ou pin noir", "chêne", "pin noir"], "'chêne ou pin noir' was read as one label"),
        (["1", "2", "-99"], "unknown=['-99']"),
        (["St. Bernard", "St Bernard"], "kept apart"),
        (["café", "cafe"], "kept apart"),
        (["2.5", "2.50"], "kept apart"),
        (["oak"] * 5, "every labelled row is 'oak'"),
        (["a, b", "a", "b", "a, c"], "never stands alone"),
        (["Coal/Marsh Tit/Wren", "Wren/Coal/Marsh Tit", "Marsh Tit", "Wren"], "never stands alone"),
        (["Coal/Wren/B/W", "Wren", "Jay", "Wren/Jay"], "'Coal/Wren/B/W' was split"),
    ],
)
def test_doubtful_labels_are_announced(read_columns, read, column, said):
    read_columns({"y": column})
    assert said in read.notes


def test_labels_that_differ_in_a_sign_raise_no_doubt(read_columns, read):
    read_columns({"y": ["A+", "A-", "A", "-1", "1"]})
    assert not read.notes


@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        (["a", "set()"], {}, "'y', row 3: 'set\\(\\)' is an empty set"),
        (["a", "[]"], {}, "row 3: .* unknown="),
        (["", "?"], {}, "holds no label"),
        (['[{"tree": "oak", "why": "bark"}]'], {}, "row 2: it holds 'tree', 'why' at once"),
        (["1", "2", "02-Jan"], {}, "row 4: .* date among numbers"),
        ([H, "Huskey/Malamute"], {"classes": {"y": [H, M]}}, "row 3: 'Huskey' .* mean 'Husky'"),
    ],
)
def test_errors_name_the_row(read_columns, column, options, message):
    with pytest.raises(ValueError, match=message):
        read_columns({"y": column}, **options)


def test_too_many_classes(read_columns, monkeypatch):
    monkeypatch.setattr(labels, "MAX_CLASSES", 5)
    with pytest.raises(ValueError, match="more than 5 different labels"):
        read_columns({"y": list("abcdef")})


def test_cells_are_not_shared(read_columns):
    first, second = cells(read_columns, ["a|b", "a|b"])
    assert first == second and first is not second


seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


@st.composite
def tables(draw, alphabet):
    """Candidate lists over some labels, each of which also occurs alone."""
    word = st.text(alphabet, max_size=6).map(lambda text: tidy(f"k{text}z"))
    classes = draw(st.lists(word, min_size=2, max_size=5, unique_by=fold))
    some = st.lists(st.sampled_from(classes), min_size=1, unique=True)
    return [[label] for label in classes] + draw(st.lists(some, min_size=1, max_size=8))


@seeded
@given(tables("aBé1 -&"), st.sampled_from(["|", " | ", "/", ", ", ",", "; ", " or ", "\n"]))
def test_joining_plain_labels_is_undone(read_columns, sets, mark):
    assert cells(read_columns, [mark.join(s) for s in sets]) == [set(s) for s in sets]


@seeded
@given(
    tables("aBé犬😀1 /,;|'\"\\[]{}():"),
    st.sampled_from([list, tuple, set, frozenset, json.dumps, np.array]),
)
def test_what_python_writes_is_undone_for_any_label(read_columns, sets, write):
    assert cells(read_columns, [str(write(s)) for s in sets]) == [set(s) for s in sets]


@seeded
@given(tables("aB1 /,;"))
def test_declared_labels_may_hold_any_weak_separator(read_columns, sets):
    classes = {"y": sorted({label for s in sets for label in s})}
    assert cells(read_columns, ["|".join(s) for s in sets], classes=classes) == list(map(set, sets))


@settings(seeded, max_examples=200)
@given(st.lists(st.text("ab1 /,;|'\"\\[]{}():?.\n", max_size=8), min_size=1, max_size=5))
def test_any_text_gives_sets_of_classes_or_an_error_about_the_column(read_columns, column):
    try:
        data = read_columns({"y": column})
    except ValueError as error:
        assert "Column 'y'" in str(error)
    else:
        assert len(data.S) == len(column)
        assert all(
            cell is None or cell and set(cell) <= set(data.classes["y"]) for cell in data.S["y"]
        )


OPTION = "Oak, beech, or other hardwood"


@pytest.mark.parametrize(
    ("column", "first"),
    [
        (["a#b", "a", "b"], {"a", "b"}),
        (["a#b", "b#c", "a#c"], {"a", "b"}),
        *[([f"oak{mark}ash", "oak", "ash"], {"oak", "ash"}) for mark in ":^~*\\+·"],
        (["oak : ash", "ash:elm"], {"oak", "ash"}),
        (["Oak Or Ash", "Oak", "Ash"], {"Oak", "Ash"}),
        (["oak or elm", "oak or ash", "oak", "ash"], {"oak", "elm"}),
        (['{"choices": ["a, b", "c"]}', "c"], {"a, b", "c"}),
        (['[{"rating":3}]', "4"], {3}),
        (["{'choices': ['a', 'b']}", "c"], {"a", "b"}),
        (['[{"taxonomy": [["T", "oak"], ["T", "elm"]]}]'], {"T > oak", "T > elm"}),
        (['[{"category":{"label":"a, b"}}]'], {"a, b"}),
        (['[{"tree":{"oak":true,"elm":false,"ash":true}}]'], {"oak", "ash"}),
        (["oak;", "oak;elm;", "elm;"], {"oak"}),
        ([f"Pine, {OPTION}", f"{OPTION}, Palm", OPTION, "Pine", "Palm"], {"Pine", OPTION}),
        (["Pine;a; b", "a; b", "a; b", "Pine", "Pine;Palm", "Palm"], {"Pine", "a; b"}),
        (["Coal/Marsh Tit", "Coal Tit", "Wren"], {"Coal Tit", "Marsh Tit"}),
        (["Coal/Marsh Tit/Wren", "Coal Tit", "Wren"], {"Coal Tit", "Marsh Tit", "Wren"}),
        (["Wren/Coal/Marsh Tit", "Coal Tit", "Wren"], {"Coal Tit", "Marsh Tit", "Wren"}),
        (["Larus fuscus/marinus", "Larus marinus"], {"Larus fuscus", "Larus marinus"}),
        (["Wren/Marsh Tit", "Wren", "Marsh Tit"], {"Wren", "Marsh Tit"}),
    ],
)
def test_a_mark_splits_where_the_column_gives_evidence(read_columns, column, first):
    assert cells(read_columns, column)[0] == first


@pytest.mark.parametrize(
    "column",
    [
        ["Often; every day", "Never"],
        ["oak or elm", "oak"],
        ["Black/White", "Black", "Brown"],
        ["Yes, often", "Yes", "No"],
        ["C#m", "F#m", "C", "F"],
        ["Greater/Lesser Scaup", "Wren"],
        ["3 or more", "5 or more", "3", "5"],
    ],
)
def test_without_evidence_a_cell_is_kept_whole_with_a_note(read_columns, read, column):
    assert cells(read_columns, column) == [{cell} for cell in column]
    assert repr(column[0]) in read.notes


def test_the_comma_in_a_price_is_no_mark(read_columns, read):
    column = ["$0 - $24,999", "$25,000 - $49,999"]
    assert read_columns({"y": column}).classes == {"y": column} and not read.notes


@pytest.mark.parametrize("form", ["{},{},{}", "{}|{}|{}", "['{}', '{}', '{}']"])
def test_lists_that_repeat_labels_are_votes(read, read_columns, form):
    answers = [("oak", "elm", "oak"), ("elm", "elm", "elm"), ("ash", "oak", "elm")]
    data = read_columns({"y": [*(form.format(*own) for own in answers), "oak", ""]})
    votes = [{"oak": 2, "elm": 1}, {"elm": 3}, {"ash": 1, "oak": 1, "elm": 1}, {"oak": 1}, None]
    assert data.S["y"].tolist() == votes and "counted as a vote" in read.notes


def test_a_mark_before_the_first_label_is_dropped(read_columns):
    assert read_columns({"y": ["; oak", "oak", "elm"]}).classes == {"y": ["elm", "oak"]}
