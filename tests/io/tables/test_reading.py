"""The record of how a file was read, and tables that we write and read back."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mdpl_lite.common.files import as_text
from mdpl_lite.data.values.spelling import fold, tidy
from mdpl_lite.io.results.tables import as_written
from mdpl_lite.io.results.writing import write_csv
from mdpl_lite.io.tables.reading import minimal_reading

TRAINING = (
    "tag;litter;kg;seen;town;grade;y\n"
    "a;1;2,5;31/01/2024;Tromsø;1;oak\nb;1;3,5;;Rome;2;elm\nc;2;4;;Rome;3;NA\n"
    "d;3;4;;Rome;1;oak\ne;3;4;;Rome;1;oak\nf;4;4;;Rome;1;oak\n"
)
OPTIONS = {"id": "tag", "group": "litter", "ordinal": "grade", "unknown": "NA"}


@pytest.fixture
def model(read):
    table = read(TRAINING, ["grade", "y"], aliases={"y": {"any": ["oak", "elm"]}}, **OPTIONS)
    assert table.reading == json.loads(json.dumps(table.reading))
    return SimpleNamespace(reading_=table.reading)


@pytest.mark.parametrize(("names", "cells"), [("", ""), (";grade;y", ";;")])
def test_a_stored_reading_is_enough(read, model, names, cells):
    new = read(f"TOWN;seen;kg;tag{names}\nROME;01/02/2024;1.234;z{cells}\n", [], like=model)
    assert new.X.loc["z"].tolist() == [1234, pd.Timestamp(2024, 2, 1), "Rome"]
    assert new.S is None and new.groups is None and not new.notes


def test_later_labels_follow_the_training_rules(read, model):
    before = json.dumps(model.reading_)
    text = "kg,seen,town,litter,grade,y\n1,,Rome,5,2+,ANY\n2,,Rome,6,<2,NA\n3,,Rome,6,3,ash\n"
    new = read(text, ["grade", "y"], like=model)
    assert new.S.to_dict("list") == {
        "grade": [{2, 3}, {1}, {3}],
        "y": [{"oak", "elm"}, None, {"ash"}],
    }
    assert new.ordinal == ["grade"] and new.groups.tolist() == [5, 6, 6]
    assert new.notes == ["Column 'y': the training file never had 'ash'."]
    assert json.dumps(model.reading_) == before


def test_a_reading_holds_no_rare_word_id_worker_or_path(read):
    rows = [
        f"secret{i},secret{k},{'Rome' if i else 'secret'},secret/{i % 2}.png,"
        f"3 {'secret' * (not i)},oak"
        for i in range(12)
        for k in range(3)
    ]
    data = read("\n".join(["dog_id,rater,town,picture,size,y", *rows]))
    assert list(data.X) == ["town", "picture", "size"] and len(data.X) == 12
    assert "secret" not in json.dumps(data.reading)
    assert data.reading["features"]["town"]["categories"] == ["Rome"]
    # The table itself still knows the rare spellings.
    new = read("town,picture,size\nSECRET,,3\n", [], like=data)
    assert new.X["town"][0] == "secret" and "secret" not in json.dumps(new.reading)


def test_a_reading_that_release_2_wrote(read):
    feature = {"type": "number", "unit": "mw", "categories": [], "blank": False}
    town = {"type": "category", "unit": None, "categories": ["Oslo"], "blank": False}
    features = {"power": feature, "town": town, "vector": {"type": "text"}}
    reading = {"format": 1, "features": features, "delimiter": ","}
    new = read("power,town,vector\n5 MW,OSLO,[1 2]\n", [], like=reading)
    assert new.X.iloc[0].tolist() == [5, "Oslo", "[1 2]"]


def test_a_minimal_reading(read):
    reading = minimal_reading({"zip": "category", "m": "number"}, id="tag")
    new = read("m,tag,zip\n3 m,t,2134\n", [], like=SimpleNamespace(reading_=reading))
    assert new.X.to_dict("index") == {"t": {"zip": "2134", "m": 3}}


def test_the_encoding_is_recalled_only_if_the_file_is_not_unicode(read):
    training = read("x,y\nХаски,a\nХаски,b\n".encode("cp1251"), encoding="cp1251")
    for encoding in ["cp1251", "utf-8"]:
        assert read("x\nХаски\n".encode(encoding), [], like=training).X["x"][0] == "Хаски"


def test_a_reading_that_cannot_be_used(read, model):
    with pytest.raises(ValueError, match="format 2.* Upgrade"):
        read(TRAINING, like=model.reading_ | {"format": 2})
    with pytest.raises(ValueError, match="damaged"):
        read(TRAINING, like=model.reading_ | {"features": {"kg": 3}})
    with pytest.raises(TypeError, match="load_model"):
        read(TRAINING, like=object())


@st.composite
def frames(draw):
    """Numbers, dates, awkward categories and candidate sets, with some of each missing."""
    word = st.tuples(st.sampled_from("k=-@+é犬"), st.text("aB1 /,;|'\"\\[]{}#%", max_size=5))
    word = word.map(lambda parts: tidy("".join(parts) + "z"))
    words = st.sampled_from(draw(st.lists(word, min_size=1, max_size=4, unique_by=fold)))
    number = st.floats(-1e9, 1e9).map(lambda value: float(f"{value:.9g}"))
    date = st.dates(pd.Timestamp(1950, 1, 1).date(), pd.Timestamp(2090, 1, 1).date())
    cell = st.sets(words, min_size=1) | st.dictionaries(words, st.integers(1, 9), min_size=1)
    row = st.tuples(number, st.none() | date, st.none() | words, st.none() | cell)
    rows = [draw(st.tuples(number, date, words, cell)), *draw(st.lists(row, max_size=6))]
    return pd.DataFrame(
        draw(st.permutations(rows)), columns=["m", "day", "soil", "y"], dtype=object
    )


seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


@seeded
@given(frames())
def test_a_table_that_we_write_is_read_back(read, tmp_path, frame):
    write_csv(frame.assign(y=as_written(frame["y"].tolist())), tmp_path / "table.csv")
    data = read(None, id="row", types={"soil": "category"})
    assert data.S["y"].to_dict() == frame["y"].to_dict()
    assert data.X["soil"].fillna("").tolist() == frame["soil"].fillna("").tolist()
    assert data.X["m"].tolist() == frame["m"].tolist()
    assert data.X["day"].tolist() == pd.to_datetime(frame["day"]).tolist()


@seeded
@given(frames(), st.sampled_from([",", ";", "\t", "xlsx"]), st.booleans())
def test_a_table_that_pandas_writes_is_read_back(read, tmp_path, frame, form, decimal_comma):
    written = frame.astype({"m": float}).assign(
        soil=frame["soil"].map(as_text), y=frame["y"].map(str, na_action="ignore")
    )
    if form == "xlsx":
        written.to_excel(tmp_path / "table.xlsx", index=False)
        data = read(None, name="table.xlsx", types={"soil": "category"})
    else:
        mark = "," if decimal_comma else "."
        text = written.to_csv(index=False, sep=form, decimal=mark)
        data = read(text, decimal=mark, types={"soil": "category"})
    assert data.S["y"].tolist() == frame["y"].tolist()
    assert data.X["soil"].fillna("").tolist() == frame["soil"].fillna("").tolist()
    np.testing.assert_array_equal(data.X["m"], written["m"])
    assert data.X["day"].tolist() == pd.to_datetime(frame["day"]).tolist()
