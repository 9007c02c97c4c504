"""DataFrames and Parquet files."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split

from mdpl_lite import from_votes, read_table
from mdpl_lite.candidates import parse

RISKS = ["low", "mid", "high"]


@pytest.fixture
def frame():
    columns = {
        "m": [1.234, np.nan, 1e-300],
        "rings": pd.array([3, None, 40], dtype="Int64"),
        "zip": pd.Categorical(["10", "20", "10"]),
        "size": pd.Categorical(["L", "S", None], ["S", "L"], ordered=True),
        "seen": pd.to_datetime(["2024-02-01 09:30", None, "1958-01-02 00:00"]),
        "vector": [np.array([0.1, 2]), None, np.array([3, 4.0])],
        "votes": [{"oak": 2}, {"elm": 2, "oak": 1}, None],
        "sets": [["oak", "a/b"], ["a"], ["c"]],
        "typed": ["oak|elm", "?", "Oak"],
        "risk": pd.Categorical(["high", "low", None], RISKS, ordered=True),
        "sick": [True, False, True],
    }
    return pd.DataFrame(columns, index=[7, 3, 5])


LABELS = ["votes", "sets", "typed", "risk", "sick"]


@pytest.mark.filterwarnings("ignore:.*read 'Oak' as 'oak'")
@pytest.mark.parametrize("parquet", [False, True])
def test_values_keep_their_meaning(frame, parquet, tmp_path):
    source = frame
    if parquet:
        pytest.importorskip("pyarrow")
        frame.to_parquet(source := tmp_path / "trees")
    data = read_table(source, LABELS)
    assert data.X.index.tolist() == data.S.index.tolist() == [7, 3, 5] and data.rows == [1, 2, 3]
    assert data.S.to_dict("list") == {
        "votes": [{"oak": 2}, {"elm": 2, "oak": 1}, None],
        "sets": [{"oak", "a/b"}, {"a"}, {"c"}],
        "typed": [{"oak", "elm"}, None, {"oak"}],
        "risk": [{"high"}, {"low"}, None],
        "sick": [{True}, {False}, {True}],
    }
    assert data.ordinal == ["risk"] and data.classes["risk"] == RISKS
    numbers = [[1.234, 3, 0.1, 2], [np.nan] * 4, [1e-300, 40, 3, 4]]
    np.testing.assert_array_equal(data.X[["m", "rings", "vector[0]", "vector[1]"]], numbers)
    assert data.X["seen"].tolist() == frame["seen"].tolist() and data.types["zip"] == "category"
    assert data.X["size"].cat.codes.tolist() == [1, 0, -1]


@pytest.mark.parametrize(("library", "make"), [("polars", "DataFrame"), ("pyarrow", "table")])
def test_polars_and_arrow(library, make):
    table = getattr(pytest.importorskip(library), make)({"m": [1.5, 2], "y": [[1, 2], None]})
    data = read_table(table, "y")
    assert data.X["m"].tolist() == [1.5, 2] and data.S["y"].tolist() == [{1, 2}, None]


def test_votes_keep_their_workers_and_a_named_index_is_the_id():
    answers = pd.DataFrame({"item": ["a", "a", "b"], "by": list("uvu"), "label": [1, 2, 1]})
    data = read_table(from_votes(answers, worker="by").assign(m=[0.5, 1.5]), "label")
    assert data.S["label"]["a"].answers == (("u", 1), ("v", 2)) and list(data.X) == ["m"]


def test_periods_durations_and_names_that_are_numbers():
    columns = {
        1: pd.period_range("2024-01", periods=2, freq="M"),
        2: pd.to_timedelta([1, -50], "h"),
    }
    data = read_table(pd.DataFrame({**columns, 3: ["a", "b"]}).rename_axis(0), [3])
    assert data.types == {"1": "date", "2": "time"} and data.X["2"].tolist() == [1, -50]


def test_order_and_types_travel_with_the_rows():
    frame = pd.DataFrame({"tag": list("abab") * 3, "risk": ["low-mid", "high", "mid", "low"] * 3})
    data = read_table(frame, "risk", ordinal="risk", classes={"risk": RISKS}, types={"tag": "text"})
    X, _, S, _ = train_test_split(data.X, data.S, random_state=0)
    assert parse(S).ordered == [True] and parse(S).classes[0].tolist() == RISKS
    assert X.attrs["types"] == {"tag": "text"}


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (3, {"labels": "rsk"}, "the DataFrame.* mean 'risk'"),
        (0, {}, "no rows"),
        (3, {"skip": 1}, "skip="),
    ],
)
def test_errors(frame, rows, options, message):
    with pytest.raises(ValueError, match=message):
        read_table(frame[:rows], **{"labels": "risk"} | options)
