"""AutoMDPL on votes, with and without the workers' names."""

import numpy as np
import pandas as pd
import pytest

import mdpl_lite as mdpl

pytestmark = pytest.mark.filterwarnings("error")
N = 400


def crowd(workers, k=3, signal=1.5):
    """Each worker is a function from the true labels and a generator to answers, −1 for none."""
    rng = np.random.default_rng(0)
    truth = rng.integers(k, size=N)
    X = signal * np.eye(k)[truth] + rng.normal(size=(N, k))
    answers = pd.DataFrame(
        (item, name, label if label >= 0 else None)
        for name, answer in workers.items()
        for item, label in enumerate(answer(truth, rng).tolist())
    )
    return X, truth, answers.set_axis(["item", "worker", "label"], axis=1)


def attends(share):
    return lambda y, rng: np.where(rng.random(N) < share, y, rng.integers(3, size=N))


def fit(X, answers, worker="worker", checked=None, **options):
    S = mdpl.from_votes(answers, worker=worker)
    return mdpl.AutoMDPL(members=["Gaussian kernel"], **options).fit(X, S, checked=checked), S


def test_reliability_is_the_chance_that_a_vote_is_no_guess():
    shares = {"a": 0.95, "b": 0.8, "c": 0.6, "d": 0.3, "e": 0, "f": 0}
    workers = {name: attends(share) for name, share in shares.items()}
    X, truth, answers = crowd(workers | {"g": lambda y, rng: 0 * y})
    (named, S), (anonymous, counts) = fit(X, answers), fit(X, answers, None)
    assert anonymous.reliability_ is None
    np.testing.assert_allclose(named.reliability_["label"], [*shares.values(), 0], atol=0.16)
    right = [
        np.mean(mdpl.disambiguate(model, X, cells)["label"] == truth)
        for model, cells in [(named, S), (anonymous, counts)]
    ]
    assert right[0] > right[1] + 0.05


def test_naming_rules_that_vote_for_one_class_or_abstain_does_no_harm():
    def rule(says):
        return lambda y, rng: np.where(rng.random(N) < np.where(y == says, 0.6, 0.1), says, -1)

    X, truth, answers = crowd({f"rule {r}": rule(r % 2) for r in range(4)}, k=2)
    named, anonymous = (fit(X, answers, worker)[0].predict(X) for worker in ("worker", None))
    assert np.mean(named["label"] == truth) > np.mean(anonymous["label"] == truth) - 0.01 > 0.8


def test_probabilities_are_those_of_one_more_rater_unless_checked_cells_say_more():
    X, truth, answers = crowd({name: attends(0.55) for name in "abcde"}, signal=5)
    model, _ = fit(X, answers)
    assert model.predict_proba(X)[0].max(axis=1).mean() == pytest.approx(0.7, abs=0.04)
    model, _ = fit(X, answers, checked=pd.DataFrame({"label": truth[:80]}).reindex(range(N)))
    assert model.predict_proba(X)[0].max(axis=1).mean() > 0.9


def test_a_given_share_of_wrong_sets_applies_to_votes():
    X, _, answers = crowd({name: attends(1) for name in "abc"}, signal=5)
    (plain, S), (noisy, _) = fit(X, answers), fit(X, answers, noise=0.2)
    assert noisy.noise_.item() == 0.2 and plain.cell_likelihood(S)[0].min() == 0
    np.testing.assert_allclose(np.sort(noisy.cell_likelihood(S)[0][0]), [0.1, 0.1, 0.8])
    assert noisy.predict_proba(X)[0].max(axis=1).mean() == pytest.approx(0.8, abs=0.03)


def test_checking_only_the_doubtful_cells_still_improves_the_calibration():
    X, truth, answers = crowd({name: attends(0.55) for name in "abcde"}, signal=2)
    model, S = fit(X, answers)
    rows = mdpl.doubtful_cells(model, X, S)["row"][:80]
    after, _ = fit(X, answers, checked=pd.DataFrame({"label": truth}).loc[rows].reindex(range(N)))
    without, stated = (each.predict_proba(X)[0].max(axis=1).mean() for each in (model, after))
    assert without + 0.05 < stated < np.mean(after.predict(X)["label"] == truth) + 0.05


def test_the_report_counts_the_least_voted_class_as_a_candidate():
    X = np.random.default_rng(0).normal(size=(80, 2))
    model = mdpl.AutoMDPL().fit(X, [{"a": 3, "b": 2}, {"a": 2, "b": 3}] * 40)
    np.testing.assert_allclose(model.report_["in candidates"], 1)
