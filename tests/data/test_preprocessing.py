import dataclasses
import datetime
import json
import pickle
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

import mdpl_lite as mdpl
from mdpl_lite.data.preprocessing import KINDS, TablePreprocessor, transformer

pytestmark = pytest.mark.filterwarnings("error")


def test_new_rows_use_only_what_training_rows_taught():
    train = pd.DataFrame({"mass": [1.0, 2.0, 6.0], "coat": ["long", None, "short"]})
    new = pd.DataFrame({"coat": ["wiry", np.nan], "mass": [np.nan, 3.0]}, index=[5, 4])
    out = mdpl.make_preprocessor().fit(train).transform(new)
    assert out.index.tolist() == [5, 4]
    np.testing.assert_allclose(out["mass"], [-1 / np.std([1, 2, 6]), 0])
    assert out[["coat=", "coat=long", "coat=short"]].to_numpy().tolist() == [[0, 0, 0], [1, 0, 0]]


def test_awkward_columns_become_finite_numbers():
    X = pd.DataFrame(
        {
            "mixed": [1, "a", None],
            "empty": np.nan,
            "constant": 4,
            "flag": [True, False, True],
            "nullable": pd.array([1, None, 3], dtype="Int64"),
            "day": pd.to_datetime(["2020-01-01", None, "2020-01-03"], utc=True),
            0: pd.Categorical([5, 6, 5]),
        }
    )
    out = mdpl.make_preprocessor().fit_transform(X)
    assert np.isfinite(out.to_numpy()).all()
    np.testing.assert_allclose(out["day"], out["nullable"])
    assert out["0=5"].tolist() == [1, 0, 1] and out["mixed=1"].tolist() == [1, 0, 0]


def test_arrays_and_sparse_matrices_keep_their_kind():
    X = np.array([[0, 2.0], [4, 0]])
    assert mdpl.make_preprocessor().fit_transform(X).tolist() == [[-1, 1], [1, -1]]
    scaled = mdpl.make_preprocessor().fit_transform(sparse.csr_matrix(X))
    assert scaled.toarray().tolist() == [[0, 1], [1, 0]]


def test_text_columns_become_tf_idf():
    X = pd.DataFrame({"note": ["good food", None, "bad food"], "n": [1, 2, 3]})
    preprocessor = mdpl.make_preprocessor(text=["note"])
    out = preprocessor.fit_transform(X).toarray()
    good = list(preprocessor.get_feature_names_out()).index("note:good")
    assert (out[:, good] > 0).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        ({"mass": [1, np.inf]}, "'mass'.*row 1"),
        ({"mass": ["heavy"]}, "heavy"),
        ({"Mass": [1]}, "Did you mean"),
    ],
)
def test_bad_features_are_named(new, cause):
    preprocessor = mdpl.make_preprocessor().fit(pd.DataFrame({"mass": [1.0, 2.0]}))
    with pytest.raises(ValueError, match=cause):
        preprocessor.transform(pd.DataFrame(new))


DAYS = pd.date_range("2020-01-01", periods=30)
STEPS = np.arange(30.0)


def encode(train, new=None, **options):
    """The encoding of one column's new values, or of its training values."""
    frames = [pd.DataFrame({"x": values}) for values in (train, train if new is None else new)]
    options = {"plain": False} | options
    fitted = TablePreprocessor(**options).fit(frames[0])
    if "text" in options:
        return pd.DataFrame(
            fitted.encode(frames[1]).toarray(), columns=fitted.get_feature_names_out()
        )
    return fitted.transform(frames[1])


@pytest.mark.parametrize(
    "values",
    [
        [Decimal(i) / 4 for i in range(30)],
        list(DAYS.date),
        DAYS.to_period("D"),
        list(DAYS.to_period("D")),
        DAYS.tz_localize("Asia/Tokyo"),
        DAYS - DAYS[0],
        [datetime.time(9, i) for i in range(30)],
    ],
)
def test_decimals_dates_and_periods_are_numbers(values):
    expected = encode(STEPS)
    pd.testing.assert_frame_equal(encode(values)[["x"]], expected)
    assert encode(values, values[7:8])["x"][0] == pytest.approx(expected["x"][7])
    gap = pd.Series(values).where(STEPS != 3)
    np.testing.assert_allclose(
        encode(values, gap)["x"], expected["x"].where(STEPS != 3, 0), 0, 1e-9
    )


@pytest.mark.parametrize("dtype", ["date32[pyarrow]", "timestamp[s][pyarrow]", "object"])
def test_a_date_means_the_same_in_every_dtype(dtype):
    pytest.importorskip("pyarrow")
    other = pd.Series(DAYS).astype(dtype)
    pd.testing.assert_frame_equal(encode(DAYS, other), encode(other, DAYS))
    pd.testing.assert_frame_equal(encode(other), encode(DAYS))


@pytest.mark.parametrize("write", [str, float])
@pytest.mark.parametrize("word", ["?", " N/A", "pending"])
def test_numbers_with_a_word_among_them_are_numbers(write, word):
    with pytest.warns(UserWarning, match="'x'.*read as numbers") as caught:
        out = encode([*map(write, STEPS), word])
    assert len(caught) == 1 and repr(word) in str(caught[0].message)
    pd.testing.assert_frame_equal(out, encode([*STEPS, None]))


@pytest.mark.parametrize("mark", ["tbd", "#DIV/0!", "\u2014", "n.a."])
def test_a_mark_for_missing_is_the_readers(mark):
    values = ["1", "2", "3", mark] * 5
    with pytest.warns(UserWarning, match="read as numbers"):
        out = encode(values)
    read = mdpl.read_table(pd.DataFrame({"x": values, "y": ["oak", "elm"] * 10}), "y")
    pd.testing.assert_frame_equal(out, encode(read.X["x"]))


def test_durations_with_a_mark_among_them_are_numbers():
    with pytest.warns(UserWarning, match="read as numbers"):
        out = encode([*map(datetime.timedelta, STEPS), "?"])
    pd.testing.assert_frame_equal(out, encode([*STEPS, None]))


def test_the_word_may_be_in_the_new_rows_alone():
    with pytest.warns(UserWarning) as caught:
        out = encode([f"{x}.5" for x in range(30)], ["?", "29.5"])
    assert "'?' is read as missing" in str(caught[1].message)
    np.testing.assert_allclose(out, encode(STEPS, [None, 29]))


@pytest.mark.parametrize(
    "values",
    [
        ["1", "2", "3"] * 10,
        [f"{i:03}" for i in range(30)] + ["?"],
        [str(90200 + i) for i in range(15)] * 5,
        ["1", "2", "many"] * 10,
        [f"{i} kg" for i in range(30)],
        ["01/02/2024", "03/04/2024"] * 5,
        ["4 Jun 2024 10:00 IST", "5 Jun 2024 10:00 IST"] * 5,
        pd.Categorical([*map(str, STEPS), "?"]),
    ],
)
def test_codes_stay_categories(values):
    assert encode(values).shape[1] == len(set(values))


@pytest.mark.parametrize(
    ("train", "new"),
    [
        ([True, False, True], [1, 0, 1]),
        ([True, False, None], [1.0, 0.0, np.nan]),
        ([True, False, True], ["TRUE", "false", "TRUE"]),
        ([1, 0, 1], [True, False, True]),
        ([1, 0, None], [True, False, None]),
        (pd.Categorical([1, 0, 1]), [True, False, True]),
        (["New York", "Oslo", "Köln"], ["new  york", " OSLO", "KO\u0308LN"]),
        (["01", "02", "10"], [1, 2, 10]),
    ],
)
def test_another_spelling_finds_its_category(train, new):
    pd.testing.assert_frame_equal(encode(train, new), encode(train))


def test_a_spelling_that_fits_two_training_values_finds_neither():
    train = ["AA", "AA", "aa", "bb", "bb"]
    assert encode(train, ["Aa", "aa", "BB"]).sum(axis=1).tolist() == [0, 1, 1]
    assert encode(train, ["Aa", "aa", "BB"], min_count=2).sum(axis=1).tolist() == [0, 0, 1]


def test_unseen_categories_warn_only_where_they_are_a_surprise():
    coats = ["long", "short"] * 20
    with pytest.warns(UserWarning, match="'x'.*'lang'.*'long'"):
        assert not encode(coats, ["lang", "kurz", None]).any(axis=None)
    assert not encode(coats, ["lang"]).any(axis=None)
    assert encode(coats, ["wiry", "long"]).sum(axis=1).tolist() == [0, 1]
    assert not encode([f"a{i}" for i in range(40)], [f"b{i}" for i in range(40)]).any(axis=None)


@pytest.mark.parametrize("cell", [["a", "b"], {"a"}, np.zeros((2, 2)), {"a": 1}])
def test_a_cell_of_several_values_is_named(cell):
    with pytest.raises(ValueError, match="'x'.*row 1"):
        encode([None, cell])
    with pytest.raises(ValueError, match="'x'.*row 0"):
        encode(["a", "b"], [cell])


def mixed(n=30):
    rng = np.random.default_rng(0)
    columns = {
        "note": rng.choice(["good food", "bad food"], n),
        "coat": rng.choice(["long", "short"], n),
        "mass": rng.normal(size=n),
        "day": DAYS.date[:n],
    }
    return pd.DataFrame(columns, index=np.arange(n) + 50)


@pytest.mark.parametrize(("library", "make"), [("polars", "DataFrame"), ("pyarrow", "table")])
def test_other_libraries_tables_are_matched_by_name(library, make):
    make = getattr(pytest.importorskip(library), make)
    X = mixed()
    table, backwards = (make(frame.to_dict("list")) for frame in (X, X.iloc[:, ::-1]))
    fitted = mdpl.make_preprocessor().fit(table)
    assert fitted.feature_names_in_.tolist() == list(X)
    np.testing.assert_allclose(
        fitted.transform(backwards), mdpl.make_preprocessor().fit_transform(X)
    )
    with pytest.raises(ValueError, match="'tags'"):
        fitted.fit(make({"tags": [["a"], ["a", "b"]]}))


def test_it_describes_its_input_and_output():
    fitted = TablePreprocessor("note")
    assert not hasattr(fitted, "n_features_in_")
    fitted.fit(mixed())
    assert (fitted.n_features_in_, fitted.n_numeric_) == (4, 2)
    named = [re.split("[=:]", name)[0] for name in fitted.get_feature_names_out()]
    assert fitted.feature_names_in_[fitted.sources_].tolist() == named
    fitted = TablePreprocessor().fit(mixed()).fit(sparse.eye(3))
    assert fitted.n_features_in_ == 3 and not hasattr(fitted, "feature_names_in_")
    assert fitted.sources_.tolist() == [0, 1, 2]


def test_rare_categories_can_be_dropped():
    values = list("aaabbc")
    assert list(encode(values, min_count=2)) == ["x=a", "x=b"]
    assert list(encode(values, max_categories=1)) == ["x=a"]
    assert encode(list("abc"), min_count=2).shape == (3, 0)


@pytest.mark.parametrize("text", [None, "note"])
def test_every_form_of_output_holds_the_same_numbers(text):
    X = mixed()
    plain = TablePreprocessor(text).fit(X)
    matrix = sparse.csr_matrix(plain.encode(X))
    dense = pd.DataFrame(matrix.toarray(), columns=plain.get_feature_names_out())
    with config_context(transform_output="pandas"):
        fitted = TablePreprocessor(text).fit(X)
        frames = [fitted.transform(X)]
        assert not isinstance(fitted.encode(X), pd.DataFrame)
        assert TablePreprocessor().fit_transform(matrix).shape == matrix.shape
    frames.append(fitted.set_output(transform="pandas").transform(X))
    frames.append(pickle.loads(pickle.dumps(fitted)).transform(X))
    for frame in frames:
        assert frame.index.equals(X.index) and list(frame) == list(dense)
        np.testing.assert_array_equal(frame, dense)


def test_auto_mdpl_reads_text_under_pandas_output():
    X = mixed()
    with config_context(transform_output="pandas"):
        predicted = mdpl.AutoMDPL(text=["note"]).fit(X, X["note"]).predict(X)
    assert predicted.tolist() == X["note"].tolist()


def test_a_large_result_is_a_frame_of_sparse_columns(monkeypatch):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"code": [f"c{i % 50}" for i in range(500)], "mass": rng.normal(size=500)})
    X.index += 9
    dense = mdpl.make_preprocessor().fit_transform(X)
    monkeypatch.setattr(transformer, "MAX_DENSE_BYTES", 1e5)
    fitted = mdpl.make_preprocessor().fit(X)
    out = fitted.transform(X)
    assert out.memory_usage().sum() < dense.memory_usage().sum() / 10
    pd.testing.assert_frame_equal(out.sparse.to_dense(), dense)
    pd.testing.assert_frame_equal(fitted.transform(X[:5]), dense[:5])
    # What was dense in training stays dense.
    assert (mdpl.make_preprocessor().fit(X[:100]).transform(X).dtypes == "float64").all()
    y = X["code"].str[-1]
    model = make_pipeline(mdpl.make_preprocessor(), mdpl.BinaryRelevance()).fit(X, y)
    assert model.predict(X).to_dict() == y.to_dict()
    assert model.predict(X[:5]).to_dict() == y[:5].to_dict()


@pytest.mark.parametrize(
    ("texts", "terms"),
    [
        (["我喜欢狗", "iPhone很好"], {"狗", "喜 欢", "iphone", "很 好"}),
        (["犬が好きです", "猫"], {"犬", "好 き", "猫"}),
        (["मुझे कुत्ते पसंद हैं", "बिल्ली"], {"कुत्ते", "बिल्ली", "कुत्ते पसंद"}),
        (["ฉันรักหมา", "แมว"], {"รั", "รั ก"}),
    ],
)
def test_other_scripts_give_usable_terms(texts, terms):
    names = encode(texts, text="x").columns
    assert {f"x:{term}" for term in terms} <= set(names)


def test_english_terms_are_scikit_learns_even_beside_another_script():
    english = ["It's a café, 10/10 ❤️great", "I ate_it in 2½ hours"]
    expected = {f"x:{t}" for t in TfidfVectorizer(ngram_range=(1, 2)).fit(english).vocabulary_}
    assert set(encode(english, text="x")) == expected
    assert set(encode([*english, "狗"], text="x")) == expected | {"x:狗"}


def test_tf_idf_is_scikit_learns():
    texts = ["good food, good mood", "bad food", "", "a good day", "Bad, bad day"]
    reference = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit(texts)
    new = ["food food food and a good day", "unknown"]
    np.testing.assert_allclose(encode(texts, new, text="x"), reference.transform(new).toarray())


REVIEWS = [f"the soup at table {i} was cold" for i in range(30)]


@pytest.mark.parametrize(
    ("dtype", "types", "options", "first"),
    [
        (object, {}, {}, "x:10"),
        ("string", {}, {}, "x:10"),
        ("category", {}, {}, "x=the soup at table 0 was cold"),
        (object, {"x": "category"}, {}, "x=the soup at table 0 was cold"),
        (object, {"x": "category"}, {"text": "x"}, "x:10"),
        (object, {"x": "text"}, {"text": []}, "x=the soup at table 0 was cold"),
        (object, {}, {"plain": True}, "x=the soup at table 0 was cold"),
    ],
)
def test_text_is_recognised_unless_something_says_otherwise(dtype, types, options, first):
    X = pd.DataFrame({"x": REVIEWS}, dtype=dtype)
    X.attrs["types"] = types
    assert mdpl.make_preprocessor(**options).fit(X).get_feature_names_out()[0] == first


def test_ordered_categories_are_ranks():
    sizes = pd.Categorical(["small", "large", "medium"], ["small", "medium", "large"], ordered=True)
    pd.testing.assert_frame_equal(
        encode(sizes, ["Large", None, "small"]), encode([0, 2, 1], [2, None, 0])
    )


def test_vectors_are_numbers():
    numbers = np.random.default_rng(0).normal(size=(9, 3))
    out = encode([*numbers[:4], *numbers[4:].tolist(), None])
    assert list(out) == ["x[0]", "x[1]", "x[2]"]
    np.testing.assert_allclose(out["x[1]"], encode([*numbers[:, 1], None])["x"])
    with pytest.raises(ValueError, match="'x'.*3 finite numbers.*row 1"):
        encode(list(numbers), [[1, 2, 3], [1, 2]])


def test_being_missing_is_a_feature():
    ticks = [1, None] * 10
    assert encode(ticks)["x="].tolist() == [0, 1] * 10
    assert list(encode(ticks, plain=True)) == ["x"]


@pytest.mark.parametrize("wild", [1e12, -1e300])
@pytest.mark.parametrize("values", [np.linspace(-2, 2, 200), np.r_[np.zeros(190), np.ones(10)]])
def test_one_wild_value_leaves_the_others_their_spread(values, wild):
    out = encode([*values, wild])["x"]
    assert out[:-1].std() > 0.25 and np.corrcoef(out[:-1], values)[0, 1] == pytest.approx(1)
    assert abs(out.iloc[-1]) > out[:-1].abs().max()


YEARS = pd.date_range("2021-01-01", "2023-12-31")


@pytest.mark.parametrize(
    ("dates", "cycles"),
    [
        (YEARS, {"year", "week"}),
        (DAYS, {"week"}),
        (pd.date_range("2020-01-01", periods=40, freq="h"), {"day"}),
        (pd.date_range("2020-01-01", periods=60, freq="7D"), {"year"}),
    ],
)
def test_a_date_has_a_place_in_the_cycles_that_training_shows(dates, cycles):
    assert set(encode(dates)) == {"x"} | {f"x:{c} {w}" for c in cycles for w in ("sin", "cos")}


def test_a_later_year_has_the_same_seasons_and_the_last_time_seen():
    seen = encode(YEARS, pd.to_datetime(["2023-02-10", "2023-07-01", "2023-12-31"]))
    later = encode(YEARS, pd.to_datetime(["2024-02-10", "2024-07-01", "2024-12-31"]))
    season = ["x:year sin", "x:year cos"]
    np.testing.assert_allclose(later[season], seen[season], atol=0.03)
    assert (later["x"] == seen["x"][2]).all()


def test_no_date_goes_beyond_what_training_saw():
    junes = YEARS[(YEARS.month == 6) & (YEARS.day_of_week < 5)]
    seen = encode(junes)
    with pytest.warns(UserWarning, match="far outside.*'x'"):
        later = encode(junes, pd.date_range("2015-01-01", "2030-01-01"))
    assert (later.min() >= seen.min()).all() and (later.max() <= seen.max()).all()


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y/%m/%d", "%Y-%m-%dT%H:%M:%SZ", " %Y-%m-%d %H:%M"])
def test_dates_may_be_strings(form):
    strings, expected = [*DAYS.strftime(form), "?"], encode([*DAYS, None])
    pd.testing.assert_frame_equal(encode(strings), expected)
    pd.testing.assert_frame_equal(encode([*DAYS, None], strings), expected)
    with pytest.warns(UserWarning, match="'x' holds dates.*'pending'"):
        pd.testing.assert_frame_equal(encode([*strings[:-1], "pending"]), expected)


def test_rows_far_outside_the_training_range_get_a_warning():
    encode(STEPS, STEPS + 10)
    encode(STEPS, [*STEPS, 1e4])
    with pytest.warns(UserWarning, match="far outside.*'x'"):
        encode(STEPS, STEPS * 1000)


@pytest.mark.parametrize("values", [STEPS, DAYS, ["a", "b"] * 15, REVIEWS, list(np.eye(30))])
def test_a_column_gone_blank_gets_a_warning(values):
    encode(values, [None])
    encode([*values, *[None] * 60], [None] * 8)
    with pytest.warns(UserWarning, match="'x' is blank"):
        encode(values, [np.nan] * 8)


def every_kind():
    X = mixed(30).assign(review=REVIEWS, vector=list(np.eye(30)[:, :2]), tick=[1, None] * 15)
    X["grade"] = pd.Categorical(["low"] * 28 + ["topmost"] * 2, ["low", "topmost"], ordered=True)
    X["mail"] = ["ann@example.org"] * 4 + ["bob@example.org"] * 2 + ["office"] * 24
    X.loc[X.index[:3], "review"] = "ask for Zebedee at the door"
    return X


def as_json(state):
    """Fails unless every field is a JSON value or an array of numbers."""
    assert all(type(part) in KINDS for part in state)
    return json.dumps(list(map(dataclasses.asdict, state)), default=lambda a: (a + 0.0).tolist())


@pytest.mark.parametrize("X", [every_kind(), sparse.csr_matrix(np.eye(3) * 4)])
def test_the_state_is_plain_and_rebuilds_the_transformer(X):
    fitted = TablePreprocessor(plain=False, private=True).fit(X)
    as_json(fitted.state_)
    rebuilt = TablePreprocessor.from_state([dataclasses.replace(part) for part in fitted.state_])
    assert (rebuilt.encode(X) != fitted.encode(X)).nnz == 0
    assert rebuilt.sources_.tolist() == fitted.sources_.tolist()


def test_rare_words_cannot_be_read_but_still_work():
    X = every_kind().assign(dose=[*map(str, range(29)), "ask Yolanda"])
    secrets, products = ["ann@", "bob@", "zebedee", "topmost", "yolanda"], []
    for private in (False, True):
        with pytest.warns(UserWarning, match="'dose'"):
            fitted = TablePreprocessor(plain=False, private=private, min_count=2).fit(X)
        visible = (as_json(fitted.state_) + str(list(fitted.get_feature_names_out()))).lower()
        assert [word for word in secrets if word in visible] == ([] if private else secrets[:-1])
        assert "office" in visible and "soup" in visible
        encoded = fitted.encode(X.assign(mail=X["mail"].str.upper()))
        products.append((encoded @ encoded.T).toarray())  # the same in any order of outputs
    np.testing.assert_allclose(*products)


def test_a_long_tail_keeps_its_order():
    amounts = np.sort(np.random.default_rng(0).lognormal(sigma=4, size=500))
    out = encode(amounts)["x"]
    assert out.is_monotonic_increasing and out.is_unique and out.max() < 10


def test_equally_common_terms_are_kept_in_alphabetical_order_on_any_processor():
    words = [f"w{i:05}" for i in range(21_000)]
    X = pd.DataFrame({"note": [*words, *words[-100:]]})
    names = mdpl.make_preprocessor(text="note").fit(X).get_feature_names_out()
    assert list(names) == [f"note:{word}" for word in [*words[:19_900], *words[-100:]]]
