import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import mdpl_lite as mdpl
from mdpl_lite import doubtful_cells


class Oracle:
    """Its features are the logarithms of the true probabilities."""

    classes_ = np.arange(4)

    def predict_proba(self, X):
        return softmax(X, axis=1)


def draw(n, noise, seed=0):
    rng = np.random.default_rng(seed)
    X = 4 * rng.normal(size=(n, 4))
    Y = (X + rng.gumbel(size=X.shape)).argmax(axis=1)
    S = mdpl.make_candidates(Y, 1.5, range(4), rng, noise=noise)
    return X, Y, S, np.array([y not in cell for y, cell in zip(Y, S)])


def test_outside_and_confidence_are_calibrated_under_the_true_rate():
    X, Y, S, wrong = draw(8000, 0.1)
    table = doubtful_cells(Oracle(), X, S, noise=0.1, cv="prefit")
    assert table.attrs == {"noise": {0: 0.1}}
    assert table["outside"].is_monotonic_decreasing
    events = {"outside": wrong[table["row"]], "confidence": Y[table["row"]] == table["suggestion"]}
    for column, happened in events.items():
        bins = pd.cut(table[column], [0, 0.1, 0.5, 0.9, 1], include_lowest=True)
        gaps = (happened - table[column]).groupby(bins, observed=True).agg(["mean", "sem"])
        assert (gaps["mean"].abs() < 4 * gaps["sem"]).all()


def test_a_plain_classifier_is_fitted_under_the_given_rate():
    X, _, S, wrong = draw(3000, 0.1)
    table = doubtful_cells(LogisticRegression(), X, S, noise=0.1, cv=2)
    top = table[table["outside"] > 0.3]
    assert top["outside"].mean() == pytest.approx(wrong[top["row"]].mean(), abs=0.07)


def test_clean_sets_draw_little_doubt():
    X, _, S, _ = draw(3000, 0)
    assert doubtful_cells(Oracle(), X, S, cv="prefit")["outside"].mean() < 0.01


@pytest.mark.parametrize("signal", [0, 0.6])
def test_labels_that_are_hard_to_predict_are_not_called_wrong(signal):
    rng = np.random.default_rng(0)
    site = rng.integers(4, size=600)
    X = np.column_stack([np.eye(4)[site], rng.normal(size=600)])
    y = np.where(rng.random(600) < signal, site, rng.integers(4, size=600))
    table = doubtful_cells(LogisticRegression(), X, y)
    assert table.attrs == {"noise": {0: 0.01}}
    assert table["outside"].max() < 0.2


def test_a_rate_comes_from_the_caller_or_else_from_the_learner():
    X, _, S, _ = draw(150, 0.1)
    learner = mdpl.AutoMDPL(noise=0.2).fit(X, S)
    p = learner.held_out_proba(X)[0]
    inside = np.array([p[i, list(cell)].sum() for i, cell in enumerate(S)])
    c = np.array([len(cell) for cell in S])
    for given, rate in [(None, 0.2), (0.05, 0.05), (0, 0)]:
        table = doubtful_cells(learner, X, S, noise=given)
        assert table.attrs == {"noise": {0: pytest.approx(rate)}}
        if_wrong, if_right = rate * (1 - inside) / (4 - c).clip(1), (1 - rate) * inside / c
        expected = if_wrong / (if_wrong + if_right)
        # The learner also weighs a cell's candidates, which moves the chances a little.
        assert np.abs(table.sort_values("row")["outside"] - expected).mean() < 0.005


def test_a_text_pipeline_is_fitted_to_sets():
    texts = [f"{word} number{i}" for i in range(30) for word in ("woof", "meow")]
    S = ["dog", "cat"] * 30
    S[4], S[7] = "cat", {"cat", "dog"}
    table = doubtful_cells(
        make_pipeline(TfidfVectorizer(), LogisticRegression()), texts, S, noise=0.1
    )
    assert table.loc[0, ["row", "suggestion"]].tolist() == [4, "dog"]


@pytest.mark.parametrize("model", [LogisticRegression(), mdpl.BinaryRelevance("likelihood")])
def test_the_top_cells_hold_most_of_the_wrong_sets(model):
    X, _, S, wrong = draw(600, 0.1)
    table = doubtful_cells(model, X, S)
    assert wrong[table["row"][: wrong.sum()]].mean() > 0.6
    assert table.equals(doubtful_cells(model, X, S)) and not hasattr(model, "classes_")


def test_a_consistent_mistake_is_learnt_and_not_found():
    X, Y, _, _ = draw(600, 0)
    table = doubtful_cells(LogisticRegression(), X, np.where(Y == 3, 2, Y))
    assert (Y[table["row"][: np.sum(Y == 3)]] == 3).mean() < 0.3


@pytest.mark.parametrize("linked_by", ["groups", "features"])
def test_a_cell_is_not_vouched_for_by_itself_or_its_twin(linked_by):
    x, labels = np.arange(40.0).repeat(2), np.repeat(["a", "b"], 40)
    labels[20:22] = "b"
    groups = x if linked_by == "groups" else None
    X = (x + (linked_by == "groups") * np.tile([0, 0.01], 40))[:, None]
    table = doubtful_cells(KNeighborsClassifier(1), X, labels, groups=groups)
    # A neighbour that agreed with them would leave less than the assumed 1%.
    assert table.set_index("row").loc[[20, 21], "outside"].min() > 0.05


def test_every_cell_is_listed_under_its_own_names():
    X, Y, S, _ = draw(60, 0.1)
    X = pd.DataFrame(X, index=[f"r{i}" for i in range(60)])
    S = pd.DataFrame({"kind": S, "sign": np.where(Y < 2, "low", "high")}, index=X.index)
    S.loc["r0", "kind"], S.at["r1", "sign"] = None, None
    table = doubtful_cells(LogisticRegression(), X, S)
    assert list(table) == ["row", "dimension", "suggestion", "confidence", "outside"]
    cells = table.set_index(["row", "dimension"])
    assert cells.index.is_unique and len(cells) == 120
    assert cells.loc[[("r0", "kind"), ("r1", "sign")], "outside"].tolist() == [0, 0]


def test_mistakes_are_named():
    X, _, S, _ = draw(30, 0)
    with pytest.raises(TypeError, match='cv="prefit"'):
        doubtful_cells(Oracle(), X, S)
    with pytest.raises(ValueError, match="noise must be"):
        doubtful_cells(Oracle(), X, S, noise=5, cv="prefit")
    with pytest.raises(ValueError, match="cv must be"):
        doubtful_cells(LogisticRegression(), X, S, cv=1)
    with pytest.raises(ValueError, match="30 rows, but S has 29"):
        doubtful_cells(LogisticRegression(), X, S[1:])
    with pytest.raises(ValueError, match="one group"):
        doubtful_cells(LogisticRegression(), X, S, groups=[0] * 30)
