"""What AutoMDPL learns from, and which of its models do the work."""

import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.datasets import load_digits
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor

import mdpl_lite as mdpl
from mdpl_lite.learners.auto import learner, trees

pytestmark = pytest.mark.filterwarnings("error")


def accuracy(model, X, Y, S, n):
    return mdpl.hamming_accuracy(Y[n:], model.fit(X[:n], S[:n]).predict(X[n:]))


def weights_of(model):
    return model.report_.groupby("model")["weight"].sum()


def test_a_raw_table_with_categories_gaps_dates_and_text():
    rng = np.random.default_rng(0)
    Y = pd.DataFrame(rng.integers(3, size=(260, 3)), columns=["a", "b", "c"])
    X = pd.DataFrame(
        {
            "coat": np.array(["long", "short", None])[Y["a"]],
            "born": pd.Timestamp("2020") + pd.to_timedelta(300 * Y["b"] + rng.random(260), "D"),
            "note": [f"a {word} dog" for word in np.array(["calm", "loud", "shy"])[Y["c"]]],
            "mass": np.where(rng.random(260) < 0.3, np.nan, rng.normal(size=260)),
        }
    )
    S = mdpl.make_candidates(Y, 2, random_state=0)
    model = mdpl.AutoMDPL(text="note")
    assert accuracy(model, X, Y, S, 90) > 0.95
    assert model.predict(X[:1].assign(coat="curly"))["c"].item() == Y["c"][0]
    with pytest.raises(ValueError, match="Did you mean 'note'"):
        mdpl.AutoMDPL(text="notes").fit(X, S)


def test_unnamed_columns_and_wild_values():
    X = np.random.default_rng(0).normal(size=(40, 2))
    y, wild = X[:, 0] > 0, [[1e200, 0], [-1e200, 0]]
    for table in (X, pd.DataFrame(X), pd.DataFrame(X, columns=["a", 1])):
        model = mdpl.AutoMDPL().fit(table, y)
        with pytest.warns(UserWarning, match="far outside"):
            assert model.predict(wild).tolist() == [True, False]
        assert model.score(pd.DataFrame(table), y) > 0.9


def test_a_wide_sparse_matrix_does_as_well_as_the_best_linear_model():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=900)
    topical = (np.arange(1500) % 3 == y[:, None]) & (np.arange(1500) < 300)
    X = sparse.csr_array(rng.random(topical.shape) < np.where(topical, 0.06, 0.005))
    S = mdpl.make_candidates(y, 1.5, random_state=0)
    rivals = [mdpl.BinaryRelevance("likelihood", alpha, tol=1e-4) for alpha in (0.1, 0.01, 0.001)]
    best = max(accuracy(rival, X, y, S, 300) for rival in rivals)
    assert accuracy(mdpl.AutoMDPL(), X, y, S, 300) > best - 0.02 > 0.7


def test_it_finds_rules_among_irrelevant_features_and_says_so():
    X = np.random.default_rng(0).normal(size=(1400, 12))
    y = (X[:, 0] > 0.5) + 2 * (np.abs(X[:, 1]) > 0.7)
    model = mdpl.AutoMDPL()
    assert accuracy(model, X, y, mdpl.make_candidates(y, 2, random_state=0), 400) > 0.95
    weights, losses = weights_of(model), model.report_["held-out loss"]
    assert weights["boosting"] + weights["extra trees"] > 0.8 * weights["blend"]
    assert weights.drop("blend").sum() == pytest.approx(weights["blend"])
    assert losses.iloc[-1] == losses.min()


@pytest.mark.parametrize("n, m, rule", [(300, 200, np.add), (800, 30, np.multiply)])
def test_exact_labels_among_useless_columns_are_learnt_as_by_boosting(n, m, rule):
    X = np.random.default_rng(0).normal(size=(n + 2000, m))
    y = rule(X[:, 0], X[:, 1]) > 0
    rival = accuracy(HistGradientBoostingClassifier(), X, y, y, n)
    assert accuracy(mdpl.AutoMDPL(), X, y, y, n) > rival - 0.02 > 0.85


def test_kernels_are_used_on_digits():
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    X, y, model = X[order], y[order], mdpl.AutoMDPL()
    assert accuracy(model, X, y, mdpl.make_candidates(y, 3, random_state=0), 290) > 0.88
    assert weights_of(model)[["Gaussian kernel", "Laplace kernel"]].sum() > 0.3


def test_a_member_that_uses_dependence_between_dimensions_can_be_added():
    data = mdpl.data.make_clustered_labels(1300, 6, 6, n_clusters=6, n_candidates=4, random_state=0)
    alone, added = (
        mdpl.AutoMDPL(members=["ridge", *more]) for more in ([], [mdpl.ProductMixture()])
    )
    given = data.X, data.Y, data.S, 300
    assert accuracy(added, *given) > accuracy(alone, *given) + 0.03
    assert weights_of(added).drop("blend").idxmax() == "ProductMixture"


def test_scikit_learns_classifiers_and_regressors_can_be_members():
    X = np.random.default_rng(0).normal(size=(900, 2))
    y = np.digitize(np.hypot(*X.T), [0.9, 1.5])
    S = mdpl.make_candidates(y, 1.5, random_state=0)
    model = mdpl.AutoMDPL(members=[LogisticRegression(), KNeighborsRegressor()])
    assert accuracy(model, X, y, S, 300) > 0.85
    assert weights_of(model)["KNeighborsRegressor"] > 2 * weights_of(model)["LogisticRegression"]
    assert not hasattr(model.members[0], "coef_")


@pytest.mark.parametrize(
    "members, message",
    [(["boosted"], "Did you mean 'boosting'"), ("ridge", "must be a list"), ([len], "regressor")],
)
def test_bad_members_are_refused(members, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mdpl.AutoMDPL(members=members).fit([[0], [1]], [0, 1])


def test_the_plain_trees_give_what_the_libraries_give():
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(2, 200, 4)).astype(np.float32)
    forest = ExtraTreesRegressor(5, random_state=0).fit(X, X[:, :3] ** 2)
    np.testing.assert_allclose(trees.from_forest(forest)(new), forest.predict(new), rtol=1e-5)
    # The last class is too rare to split, so its trees are single leaves.
    labels = np.r_[2, X[1:, 0] > X[1:, 1]]
    settings = {"objective": "multiclass", "num_class": 3, "verbose": -1, "min_gain_to_split": 9}
    booster = lightgbm.train(settings, lightgbm.Dataset(X, labels), 4)
    scores = trees.from_booster(booster, np.array([3, 0, 1]), 4)(new)
    np.testing.assert_allclose(
        scores[:, [3, 0, 1]], booster.predict(new, raw_score=True), rtol=1e-5
    )


@pytest.mark.parametrize("copies", ["identical", "near", "grouped"])
def test_repeated_noise_gains_no_confidence(copies):
    rng = np.random.default_rng(0)
    groups = np.arange(140).repeat(2)
    X, y = rng.normal(size=(140, 5)), rng.choice(4, size=140, p=[0.55, 0.15, 0.15, 0.15])
    X, S = X[groups], mdpl.make_candidates(y, 2, random_state=0)[groups]
    X += {"identical": 0, "near": 0.01, "grouped": 0.2}[copies] * rng.normal(size=X.shape)
    model = mdpl.AutoMDPL().fit(X, S, groups=groups if copies == "grouped" else None)
    assert np.mean(model.predict(rng.normal(size=(500, 5))) == 0) > 0.95
    assert model.held_out_proba(X)[0].max(axis=1).mean() < 0.65


def test_the_rows_of_a_category_are_not_taken_for_copies():
    site = np.arange(30).repeat(8)
    X = pd.DataFrame({"site": [f"site {s}" for s in site]})
    assert mdpl.AutoMDPL().fit(X, site % 3).score(X, site % 3) == 1


def test_a_large_table_is_sampled_and_its_labelled_rows_come_first(monkeypatch):
    monkeypatch.setattr(learner, "FITTED_ROWS", 300)
    data = mdpl.data.make_clustered_labels(1200, 2, 3, separation=2, random_state=0)
    S, model = data.S.copy(), mdpl.AutoMDPL()
    S.iloc[:750] = None
    assert accuracy(model, data.X, data.Y, S, 1000) > 0.8
    used = model.training_rows(data.X)
    assert used.sum() == 300 and used[750:1000].all()


def test_too_many_rows_times_classes_are_refused_before_fitting():
    with pytest.raises(ValueError, match="20,000 rows x 5,000 classes.*12,000 rows or fewer"):
        mdpl.AutoMDPL().fit(np.zeros((20_000, 1)), np.arange(20_000) % 5000)


def test_text_under_pandas_output():
    X = pd.DataFrame({"note": [f"{word} dog {i}" for i in range(15) for word in ("calm", "loud")]})
    with config_context(transform_output="pandas"):
        assert mdpl.AutoMDPL(text="note").fit(X, [0, 1] * 15).score(X, [0, 1] * 15) == 1


@pytest.fixture(scope="module")
def on_one_core():
    data = mdpl.data.make_clustered_labels(420, 2, 3, n_features=4, random_state=0)
    return data, mdpl.AutoMDPL().fit(data.X, data.S)


def assert_same_fit(model, data, other):
    pd.testing.assert_frame_equal(model.report_, other.report_)
    np.testing.assert_array_equal(model.predict_proba(data.X), other.predict_proba(data.X))


def test_the_seed_fixes_the_result_on_any_number_of_threads(on_one_core):
    data, model = on_one_core
    assert_same_fit(mdpl.AutoMDPL(n_jobs=2).fit(data.X, data.S), data, model)
    assert_same_fit(pickle.loads(pickle.dumps(model)), data, model)


def test_progress_is_shown_when_asked_for(monkeypatch, capsys):
    monkeypatch.setattr("mdpl_lite.learners.auto.learner.PROGRESS_DELAY", 0)
    mdpl.AutoMDPL(progress=True).fit(np.arange(30.0)[:, None], np.arange(30) // 15)
    assert "fold" in capsys.readouterr().err
