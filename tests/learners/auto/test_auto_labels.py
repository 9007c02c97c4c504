"""AutoMDPL on labels that break the paper's assumptions, and its options for them."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

import mdpl_lite as mdpl
from mdpl_lite.learners.auto import rules

pytestmark = pytest.mark.filterwarnings("error")


def endings(n, seed=0):
    """Each ending has one set, {0, 1} or {2, 3}, or is exact. The context tells the truth."""
    rng = np.random.default_rng(seed)
    y = rng.integers(4, size=n)
    exact = rng.random(n) < np.where(y % 2, 0.15, 0.5)
    ending = np.where(exact, 2 + y, y // 2)
    context = np.where(rng.random(n) < 0.7, y, rng.integers(4, size=n))
    X = pd.DataFrame({"ending": ending, "context": context}).astype(str).add("x")
    X["length"] = rng.normal(size=n)
    return X, y, [{a} if e else {a, a ^ 1} for a, e in zip(y.tolist(), exact)]


def test_a_feature_that_fixes_the_sets_is_named_and_left_out_at_first():
    X, y, S = endings(1500)
    with pytest.warns(UserWarning, match=r"fixed by the features \['ending'\]"):
        found = mdpl.AutoMDPL().fit(X[:290], S[:290])
    told = mdpl.AutoMDPL(sets_from="ending").fit(X[:290], S[:290])
    assert found.sets_from_ == told.sets_from_ == ["ending"]
    np.testing.assert_array_equal(found.predict_proba(X), told.predict_proba(X))
    assert np.mean(told.predict(X[290:]) == y[290:]) > 0.85


def test_it_is_found_beside_an_unrelated_dimension_and_despite_unknown_cells():
    X, y, S = endings(290)
    other = mdpl.make_candidates(np.random.default_rng(1).permutation(y), 2, random_state=0)
    S = pd.DataFrame({"fixed": S, "other": other})
    S.loc[::10, "fixed"] = None
    with pytest.warns(UserWarning, match=r"fixed by the features \['ending'\]"):
        mdpl.AutoMDPL(members=["ridge"]).fit(X, S)


def test_it_is_found_among_one_hot_columns_too():
    X, _, S = endings(290)
    with pytest.warns(UserWarning, match="fixed by the features"):
        model = mdpl.AutoMDPL().fit(pd.get_dummies(X, dtype=float), S)
    assert model.sets_from_ and all(name.startswith("ending") for name in model.sets_from_)


def test_a_feature_that_only_predicts_the_truth_is_not_named():
    X, y, _ = endings(290)
    assert mdpl.AutoMDPL().fit(X, mdpl.make_candidates(y, 2, random_state=0)).sets_from_ == []


def test_a_feature_that_only_decides_the_size_of_the_sets_is_not_named():
    X, y, _ = endings(290)
    sites = np.arange(290) % 6
    loose = mdpl.make_candidates(y, 3, random_state=0)
    S = [{int(a)} if site < 3 else cell for a, site, cell in zip(y, sites, loose)]
    assert mdpl.AutoMDPL(members=["ridge"]).fit(X.assign(site=sites), S).sets_from_ == []


def test_a_tie_that_no_feature_breaks_shows_in_the_probabilities():
    X, y, S = endings(600)
    # Class 0 is far commoner than class 1 among the exact labels, but not among the sets.
    with pytest.warns(UserWarning, match="fixed by the features"):
        model = mdpl.AutoMDPL().fit(X[["ending", "length"]], S)
    p = model.predict_proba(X[["ending", "length"]])[0][X["ending"] == "0x"]
    np.testing.assert_allclose(p.mean(axis=0), [0.5, 0.5, 0, 0], atol=0.1)


def test_sets_from_must_leave_a_feature_and_name_real_ones():
    X, _, S = endings(30)
    with pytest.warns(UserWarning, match="no other feature is left"):
        mdpl.AutoMDPL(sets_from=list(X)).fit(X, S)
    with pytest.raises(ValueError, match="Did you mean 'ending'"):
        mdpl.AutoMDPL(sets_from=["endings"]).fit(X, S)


def test_the_share_of_wrong_sets_is_estimated_for_each_dimension_if_asked_for():
    X, y = make_blobs(600, centers=5 * np.eye(5), random_state=0)
    Y = pd.DataFrame({"wrong": y, "clean": (y + 1) % 5})
    S = mdpl.make_candidates(Y, 2, noise=[0.2, 0], random_state=0)
    missed = np.array([a not in s for a, s in zip(y, S["wrong"])])
    assert not mdpl.AutoMDPL(members=["ridge"]).fit(X, S).noise_.any()
    model = mdpl.AutoMDPL(noise="auto").fit(X, S)
    assert model.noise_["wrong"] == pytest.approx(missed.mean(), abs=0.03)
    assert model.noise_["clean"] == 0
    # Allowing for wrong sets does not make every class a candidate.
    assert model.report_["in candidates"].iloc[-1] == pytest.approx(1 - missed.mean() / 2, abs=0.02)
    assert all(a in s for a, s in zip(mdpl.disambiguate(model, X, S)["wrong"], S["wrong"]))
    assert np.mean((mdpl.disambiguate(model, X, S, overrule=True)["wrong"] == y)[missed]) > 0.9


@pytest.mark.parametrize("chosen", ["at random", "for looking doubtful"])
def test_checked_cells_measure_the_share_of_wrong_sets(chosen):
    X, y = make_blobs(600, centers=4 * np.eye(5), random_state=0)
    S = mdpl.make_candidates(y, 2, noise=0.15, random_state=0)
    model, rows = mdpl.AutoMDPL(members=["ridge"]), np.arange(150)
    if chosen == "for looking doubtful":
        rows = mdpl.doubtful_cells(model.fit(X, S), X, S)["row"][:150]
        assert np.mean([y[row] not in S[row] for row in rows]) > 0.4
    checked = pd.Series(y).where(np.isin(np.arange(600), rows))
    assert model.fit(X, S, checked=checked).noise_.item() == pytest.approx(0.15, abs=0.07)


def test_checked_cells_measure_wrong_sets_that_the_features_predict():
    X, y = make_blobs(400, centers=6 * np.eye(5), random_state=0)
    recorded, checked = np.where(y == 4, 0, y), pd.Series(y).where(np.arange(400) < 150)
    model = mdpl.AutoMDPL(members=["ridge"], classes=[range(5)]).fit(X, recorded, checked=checked)
    assert model.noise_.item() == pytest.approx(0.2, abs=0.05)


def test_labels_that_are_hard_to_predict_are_not_called_wrong():
    rng = np.random.default_rng(0)
    site = rng.integers(4, size=600)
    X = pd.DataFrame({"site": site.astype(str), "age": rng.normal(size=600)}).astype(
        {"site": "category"}
    )
    y = np.where(rng.random(600) < 0.6, site, rng.integers(4, size=600))
    model = mdpl.AutoMDPL().fit(X, y)
    assert model.predict_proba(X)[0].max(axis=1).mean() == pytest.approx(0.7, abs=0.05)
    assert mdpl.doubtful_cells(model, X, y)["outside"].max() < 0.5


def test_a_given_noise_rate_is_kept():
    X, y = make_blobs(40, centers=2, random_state=0)
    model = mdpl.AutoMDPL(noise=0.4).fit(X, y)
    assert model.noise_.tolist() == [0.4] and model.report_["in candidates"][0] == 0.5
    with pytest.raises(ValueError, match="noise"):
        mdpl.AutoMDPL(noise=0.5).fit(X, y)


def skewed(kind, n=280):
    rng, k = np.random.default_rng(0), 8
    y = rng.choice(k, n, p=0.7 ** np.arange(k) / np.sum(0.7 ** np.arange(k)))
    X = 3 * np.eye(k)[y] + rng.normal(size=(n, k))
    others = (y + rng.integers(1, k, size=n)) % k
    extra = {
        "uniform": [others],
        "look-alike": [np.where(rng.random(n) < 0.7, y ^ 1, others)],
        "other rows": [rng.choice(y, n), rng.choice(y, n)],
    }[kind]
    return X, [set(labels) for labels in np.column_stack([y, *extra]).tolist()]


@pytest.mark.parametrize("kind", ["uniform", "look-alike", "other rows"])
def test_common_classes_are_discounted_only_if_they_are_common_distractors(kind):
    model = mdpl.AutoMDPL(noise=0).fit(*skewed(kind))
    likelihood = model.cell_likelihood([{0, 1, 6}])[0][0]
    if kind != "other rows":
        assert likelihood[0] == likelihood[1] == likelihood[6]
    else:
        assert likelihood[0] < likelihood[6] / 2


def test_votes_decide_between_classes_that_are_always_listed_together():
    X, y = make_blobs(300, centers=5 * np.eye(4), random_state=0)
    votes = [{label: 3, label ^ 1: 1} for label in y.tolist()]
    assert np.mean(mdpl.AutoMDPL().fit(X[:100], votes[:100]).predict(X[100:]) == y[100:]) > 0.95


def test_clear_majorities_survive_when_most_votes_are_neutral():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 8))
    mood = 0.2 * X[:, 0] + 0.45 * rng.normal(size=600)
    answers = np.rint(3 + mood[:, None] + 0.5 * rng.normal(size=(600, 5))).clip(1, 5).astype(int)
    S = [pd.Series(row).value_counts().to_dict() for row in answers]
    model = mdpl.AutoMDPL().fit(X, S)
    cleaned = mdpl.disambiguate(model, X, S)
    assert np.mean([a == c for v, c in zip(S, cleaned) for a in v if a != 3 and v[a] >= 4]) > 0.9
    agreed = np.mean(model.predict(X)[:, None] == answers)
    assert model.predict_proba(X)[0].max(axis=1).mean() == pytest.approx(agreed, abs=0.03)


def test_declared_order_adds_a_model_that_fits_ordered_classes_better():
    rng, names = np.random.default_rng(0), ["none", "few", "some", "many", "most", "all"]
    X = rng.normal(size=(150, 10))
    y = np.array(names)[np.digitize(X.sum(axis=1) + rng.normal(size=150), [-3, -1.5, 0, 1.5, 3])]
    S = pd.DataFrame({"amount": y})
    model = mdpl.AutoMDPL(ordinal="amount", classes={"amount": names}).fit(X, S)
    best = model.report_.groupby("model")["held-out loss"].min()
    assert best["ordinal"] < best["ridge"] - 0.1
    as_categorical = mdpl.AutoMDPL().fit(X, S.astype(pd.CategoricalDtype(names, ordered=True)))
    pd.testing.assert_frame_equal(as_categorical.report_, model.report_)
    with pytest.raises(ValueError, match="their order is unknown"):
        mdpl.AutoMDPL(ordinal="amount").fit(X, S)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["low", "mid", "high"], [None, [0, 1]]),
        (["low", "mid", "high"], {"size": None}),
        (["low", "mid", "high"], {"size": {"low", "mid", "high"}}),
        ([1, 2, 10], {"size": {1, 2, 10}}),
    ],
)
def test_only_a_list_of_its_own_classes_gives_a_dimension_an_order(labels, classes):
    S = pd.DataFrame({"size": labels * 4, "wet": [0, 1] * 6})
    with pytest.raises(ValueError, match="'size'.*order is unknown"):
        mdpl.AutoMDPL(ordinal="size", classes=classes).fit(np.eye(12), S)


def test_a_table_without_any_label_is_refused_by_name():
    with pytest.raises(ValueError, match="Every cell of dimension 0 is unknown"):
        mdpl.AutoMDPL().fit(np.eye(12), [None] * 12)


def test_a_few_checked_labels_separate_classes_that_are_always_listed_together():
    X, y = make_blobs(200, centers=6 * np.eye(4), random_state=0)
    S = pd.Series([{a, a ^ 1} for a in y.tolist()])
    checked = pd.Series(y).where(np.arange(200) < 16)
    assert np.mean(mdpl.AutoMDPL().fit(X, S).predict(X) == y) < 0.8
    assert np.mean(mdpl.AutoMDPL().fit(X, S, checked=checked).predict(X) == y) > 0.95
    with pytest.raises(ValueError, match="row 0, which is no class"):
        mdpl.AutoMDPL().fit(X, S, checked=checked + 9)
    with pytest.raises(ValueError, match="like a plan"):
        mdpl.AutoMDPL().fit(X, S, checked=checked.notna())


def test_sample_weight_settles_a_conflict():
    X, y = make_blobs(120, centers=6 * np.eye(2), random_state=0)
    X_new, y_new = make_blobs(500, centers=6 * np.eye(2), random_state=1)
    flipped = np.arange(120) % 3 > 0
    S = np.where(flipped, 1 - y, y)
    for weight in (0, 0.05):
        model = mdpl.AutoMDPL().fit(X, S, sample_weight=np.where(flipped, weight, 1))
        assert np.mean(model.predict(X_new) == y_new) > 0.95


def test_balanced_weights_raise_the_recall_of_a_rare_class():
    rng = np.random.default_rng(0)
    y = rng.random(3000) < 0.06
    X = rng.normal(size=(3000, 2)) + y[:, None]
    plain, balanced = (
        mdpl.AutoMDPL(class_weight=w).fit(X[:290], y[:290]).predict(X) for w in (None, "balanced")
    )
    assert plain[y].mean() < 0.3 and balanced[y].mean() > 0.55 and balanced[~y].mean() < 0.4


def test_predictions_obey_forbidden_pairs():
    X, y = make_blobs(60, centers=6 * np.eye(2), random_state=0)
    S = pd.DataFrame({"age": np.array(["chick", "adult"])[y], "nest": np.array(["own", "no"])[y]})
    predicted = mdpl.AutoMDPL(forbidden=[{"age": "chick", "nest": "own"}]).fit(X, S).predict(X)
    assert predicted[y == 1].equals(S[y == 1])
    assert ((predicted == S)[y == 0].sum(axis=1) == 1).all()
    for wrong, message in [
        ([{"ages": "chick"}], "Did you mean 'age'"),
        ([{"age": "chik"}], "Did you mean 'chick'"),
        ([("chick", "own")], "must map dimensions"),
        ([{"age": {"chick", "adult"}}], "every combination"),
    ]:
        with pytest.raises(ValueError, match=message):
            mdpl.AutoMDPL(forbidden=wrong).fit(X, S)


def test_the_search_finds_the_best_allowed_combination():
    rng = np.random.default_rng(0)
    pairs = [(0, 1), (1, 2), (0, 2), (0, 1), (1, 2)]
    banned = [{j: rng.permutation(4) < 2 for j in pair} for pair in pairs]
    allowed = np.array(
        [
            codes
            for codes in product(range(4), repeat=3)
            if not any(all(mask[codes[j]] for j, mask in rule.items()) for rule in banned)
        ]
    )
    p = rng.dirichlet(np.ones(4), size=(3, 100))
    best = allowed[np.prod([p[j][:, allowed[:, j]] for j in range(3)], axis=0).argmax(axis=1)]
    np.testing.assert_array_equal(rules.obey(p.argmax(axis=2).T, p, banned), best)


def test_a_table_without_rows_is_refused_by_name():
    X, y, _ = endings(30)
    model = mdpl.AutoMDPL(members=["ridge"]).fit(X, y)
    with pytest.raises(ValueError, match="at least one row"):
        model.predict_proba(X[:0])
