"""Vote counts and workers in a parsed table, and tables that are read by their codes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, train_test_split

import mdpl_lite as mdpl
from mdpl_lite.candidates import parse
from mdpl_lite.candidates.votes import Votes


def named_votes(table, j):
    answers = table.answers[j]
    return sorted(
        (int(row), answers.workers[pair], answers.labels[pair])
        for row, pair in zip(*answers.counts.nonzero())
    )


def as_categories(cells):
    return pd.Series(pd.Categorical.from_codes(*pd.factorize(cells)))


@pytest.fixture
def table():
    first = Votes({"x": 1, "y": 2}, (("ann", "x"), ("bob", "y")))
    return parse([["p", first], ["q", {"x": 100, "y": 200}], ["p", {"x", "z"}], ["q", None]])


def test_counts_are_kept_beside_the_weights(table):
    assert table.weights[1].tolist() == [[0.5, 1, 0], [0.5, 1, 0], [1, 0, 1], [1, 1, 1]]
    assert table.counts(1).tolist() == [[1, 2, 0], [100, 200, 0], [0, 0, 0], [0, 0, 0]]
    assert table.voted.T.tolist() == [[False] * 4, [True, True, False, False]]
    assert not table.counts(0).any() and not parse(["a", "b"]).voted.any()


@pytest.mark.parametrize("rows", [[1, 0], slice(1, None, -1), np.array([1, 0])])
def test_take_select_and_over_keep_counts_and_workers(table, rows):
    part = table.take(rows).select([1]).over([np.array(["y", "new", "x"])])
    assert part.counts(0).tolist() == [[200, 0, 100], [2, 0, 1]]
    assert named_votes(part, 0) == [(1, "ann", "x"), (1, "bob", "y")]


def test_a_cell_that_lost_votes_forgets_its_workers():
    cells = [Votes({"x": 1, "y": 1}, (("ann", "x"), ("bob", "y"))) for _ in range(2)]
    cells[1] = cells[1].copy()
    del cells[0]["x"]
    assert named_votes(parse(cells), 0) == [(1, "ann", "x"), (1, "bob", "y")]


@pytest.mark.parametrize("k", [2, 9, 70])
def test_a_compact_table_holds_the_same_sets(k):
    rng = np.random.default_rng(k)
    masks = [(rng.random((200, k)) < 0.1) | np.eye(k, dtype=bool)[rng.integers(k, size=200)]] * 2
    classes = {"u": [f"c{a}" for a in range(k)], "v": list(range(k))}
    S = mdpl.from_masks(masks, classes, compact=True)
    assert S["u"].tolist() == mdpl.from_masks(masks, classes)["u"].tolist()
    assert len(S["u"].cat.categories) == len(np.unique(masks[0], axis=0))
    for part in train_test_split(S, random_state=0):
        for found, mask in zip(mdpl.to_masks(part, classes), masks):
            np.testing.assert_array_equal(found, mask[part.index])


def test_a_compact_table_goes_through_a_grid_search():
    y = np.arange(60) % 3
    S = mdpl.from_masks(np.eye(3)[y], compact=True)
    search = GridSearchCV(mdpl.CandidateKNN(), {"random_state": [0, 1]}, cv=3)
    assert search.fit(np.eye(3)[y], S).predict(np.eye(3)[y]).tolist() == y.tolist()


def test_a_categorical_column_means_what_its_cells_mean():
    cells = pd.Series([("a", "b"), None, "c", ("a", "b"), "unused"], dtype=object)
    coded, plain = parse(as_categories(cells)[:4]), parse(cells[:4])
    assert coded.classes[0].tolist() == ["a", "b", "c"]
    np.testing.assert_array_equal(coded.weights, plain.weights)
    np.testing.assert_array_equal(coded.unknown, plain.unknown)
    numbers = pd.Series([2, None, 1], dtype="Int64").astype("category")
    assert [type(label) for label in parse(numbers).classes[0].tolist()] == [int, int]


def test_an_error_in_a_categorical_column_names_the_real_row():
    cells = as_categories(pd.Series([("a",), ("a",), ("a",), ()], dtype=object))
    with pytest.raises(ValueError, match="row 3, .* is empty"):
        parse(cells)
    with pytest.raises(ValueError, match="'b' in row 2"):
        parse(pd.Series(list("aab"), dtype="category"), classes=["a"])


def test_a_matrix_of_counts_becomes_votes():
    counts = np.array([[4, 1, 0], [0, 1, 0], [0, 0, 0]])
    S = mdpl.from_masks([counts, np.eye(3)], {"tree": ["ash", "elm", "oak"], "age": [1, 2, 3]})
    assert S["tree"].tolist() == [{"ash": 4, "elm": 1}, {"elm": 1}, None]
    assert S["age"].tolist() == [{1}, {2}, {3}]


@pytest.mark.parametrize("nothing", [None, np.nan])
def test_a_class_with_a_missing_count_has_no_votes(nothing):
    cells = [{"oak": 2, "elm": nothing}, {"oak": 1, "elm": 2.0}, {"oak": nothing, "elm": nothing}]
    table = parse(pd.Series(cells))
    assert table.counts(0).tolist() == [[0, 2], [2, 1], [0, 0]]
    assert table.unknown[:, 0].tolist() == [False, False, True]


ORDER = ["low", "mid", "high"]


def test_an_ordered_categorical_orders_its_classes():
    risk = pd.Categorical(["high", "low", None, "mid"], [*ORDER, "unused"], ordered=True)
    S = pd.DataFrame({"tree": list("baab"), "risk": risk})
    table = parse(S)
    assert table.ordered == [False, True] and table.classes[1].tolist() == ORDER
    assert table.masks[1][0].tolist() == [False, False, True]
    assert table.select([1]).take([0]).ordered == [True]
    assert parse(S, {"risk": ORDER}).ordered == [False, True]
    # Declared classes set the masks' columns, which are then in no order.
    assert parse(S, {"risk": sorted(ORDER)}).ordered == [False, False]
    assert parse(S["tree"]).ordered == [False]


def test_the_order_of_sets_survives_a_split_but_not_new_labels():
    S = pd.DataFrame({"risk": [{"low", "mid"}, {"high": 2, "mid": 1}, "low", None] * 5})
    S.attrs["ordered"] = {"risk": ORDER}
    for part in [*train_test_split(S, test_size=0.5, random_state=0), S[:4], S["risk"]]:
        assert parse(part).ordered == [True] and parse(part).classes[0].tolist() == ORDER
    S.loc[0, "risk"] = "severe"
    assert parse(S).ordered == [False]
