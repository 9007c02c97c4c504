"""The linear learners against dense autograd and scikit-learn."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from torch.utils._python_dispatch import TorchDispatchMode

import mdpl_lite as mdpl
from mdpl_lite import losses
from mdpl_lite.candidates import parse
from mdpl_lite.experiments import PAPER_SETTINGS
from mdpl_lite.learners.linear import design as design_module
from mdpl_lite.learners.linear.clpl import CLPL
from mdpl_lite.learners.linear.combinations import Combinations
from mdpl_lite.learners.linear.design import Design
from mdpl_lite.learners.linear.learner import SOFTMAX_LOSSES
from mdpl_lite.learners.linear.preconditioner import hessian_blocks

pytestmark = pytest.mark.filterwarnings("error")
PLAIN = {"clpl": losses.clpl_loss, "naive": losses.naive_loss, "likelihood": losses.likelihood_loss}


def problem(n=70, shape=(3, 4, 2), sizes=(2, 2, 1), m=4, votes=False):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, m)) * np.linspace(0.5, 2, m) + 1
    Y = np.column_stack(
        [(X @ rng.normal(size=(m, k)) + rng.gumbel(size=(n, k)) * 3).argmax(1) for k in shape]
    )
    classes = [range(k) for k in shape]
    S = mdpl.make_candidates(Y, sizes, classes, random_state=0)
    if votes:
        S = [[{a: int(rng.integers(1, 4)) for a in cell} for cell in row] for row in S]
    return X, Y, S, classes


def joint(weights, combinations):
    return torch.tensor(
        np.prod([w[:, c] for w, c in zip(weights, np.transpose(combinations))], 0, float)
    )


def dense_loss(loss, scores, A, sample_weight=None):
    """The plain function of ``losses.py``. ``A`` is a mask, or votes."""
    if loss == "naive":
        rows = losses.proden_loss(scores, A, reduction="none")
    else:
        rows = PLAIN[loss](scores, A > 0, reduction="none")
    if loss == "likelihood":
        # Votes are a prior: the candidates' probability, times their mean vote under the model.
        posterior = scores.masked_fill(A == 0, -torch.inf).softmax(1)
        rows = rows - (posterior * A).sum(1).log()
    weight = torch.ones(len(rows)) if sample_weight is None else torch.tensor(sample_weight)
    return (rows * weight).sum() / weight.sum()


def value_and_slope(loss, X, A, W, b, alpha):
    W, b = torch.tensor(W, requires_grad=True), torch.tensor(b, requires_grad=True)
    value = dense_loss(loss, torch.tensor(X) @ W.T + b, A) + alpha / 2 * W.square().sum()
    value.backward()
    return value.item(), max(W.grad.abs().max(), b.grad.abs().max())


@pytest.mark.parametrize("loss", ["naive", "likelihood"])
@pytest.mark.parametrize("votes", [False, True])
@pytest.mark.parametrize("spread", [1, 10, 300], ids=["mild", "some overflow", "all overflow"])
@pytest.mark.parametrize("weight", [np.ones(40), np.arange(40) % 4 / 3], ids=["plain", "weighted"])
def test_the_softmax_kernels_match_their_plain_functions(loss, votes, spread, weight, monkeypatch):
    monkeypatch.setattr(design_module, "BLOCK", 64)
    X, _, S, classes = problem(40, (4, 5, 3, 4), (2, 2, 1, 3), votes=votes)
    weights = parse(S, classes).weights
    combinations = Combinations(weights, torch.float64, merge=loss == "naive")
    everything = list(itertools.product(*classes))
    possible = {c for c, used in zip(everything, joint(weights, everything).any(0)) if used}
    assert set(map(tuple, combinations.codes)) == possible != set(everything)
    assert (combinations.sizes.max() > 1) == (loss == "naive")
    design = Design(X, torch.float64)
    assert len(list(design.blocks(len(combinations.sizes)))) > 1
    objective = SOFTMAX_LOSSES[loss](design, combinations, len(everything), weight)
    objective.set_alpha(0.3)

    theta = torch.tensor(
        np.random.default_rng(1).normal(0, spread, objective.start.shape), requires_grad=True
    )
    each = theta[combinations.group]
    scores = (
        design._Z @ each.T - torch.tensor(combinations.sizes[combinations.group]).double().log()
    )
    penalty = 0.3 / 2 * (each - each.mean(0))[:, :-1].square().sum()
    expected = dense_loss(loss, scores, joint(weights, combinations.codes), weight) + penalty
    expected.backward()
    value, gradient = objective(theta.detach())
    assert value == pytest.approx(expected.item(), rel=1e-11)
    torch.testing.assert_close(gradient, theta.grad)
    torch.testing.assert_close(objective(theta.detach(), np.arange(40)[::-1].copy())[1], theta.grad)


@pytest.mark.parametrize("weight", [np.ones(70), np.arange(70) % 4 / 3], ids=["plain", "weighted"])
def test_the_clpl_kernel_matches_its_plain_function(weight):
    X, _, S, classes = problem()
    mask, design = mdpl.to_masks(S, classes)[1], Design(X, torch.float64)
    theta = torch.tensor(np.random.default_rng(1).normal(size=(4, 5)), requires_grad=True)
    expected = dense_loss("clpl", design._Z @ theta.T, torch.tensor(mask), weight)
    expected.backward()
    objective = CLPL(design, mask, weight)
    value, gradient = objective(theta.detach())
    assert value == pytest.approx(expected.item())
    torch.testing.assert_close(gradient, theta.grad)
    assert objective.at_zero == pytest.approx(objective(objective.start)[0])


@pytest.mark.parametrize("k", [2, 9], ids=["few scores", "many scores"])
def test_the_preconditioners_blocks_are_the_hessians(k):
    X, _, S, classes = problem(shape=(k,), sizes=1.5)
    mask, design = mdpl.to_masks(S, classes)[0], Design(X, torch.float64)
    theta, weight = torch.tensor(np.random.default_rng(1).normal(size=(k, 5))), np.arange(70.0)
    hessian = torch.autograd.functional.hessian(
        lambda t: dense_loss("clpl", design._Z @ t.T, torch.tensor(mask), weight), theta
    )
    blocks = hessian_blocks(CLPL(design, mask, weight), theta)
    torch.testing.assert_close(blocks, hessian[range(k), :, range(k)])


@pytest.mark.parametrize(
    "learner, loss",
    [(mdpl.BinaryRelevance, loss) for loss in PLAIN]
    + [(mdpl.ClassPowerset, loss) for loss in SOFTMAX_LOSSES],
)
@pytest.mark.parametrize("weight", [None, 1 + np.arange(70) % 3], ids=["plain", "weighted"])
def test_a_loss_given_as_a_function_fits_the_same_model(learner, loss, weight):
    X, _, S, _ = problem(shape=(3, 3), sizes=1.5)
    named, own = (learner(f, 0.05).fit(X, S, sample_weight=weight) for f in (loss, PLAIN[loss]))
    assert own.objective_ == pytest.approx(named.objective_, abs=1e-5)
    np.testing.assert_allclose(own.predict_proba(X), named.predict_proba(X), atol=3e-3)
    assert own.estimates_truth == named.estimates_truth == (loss == "likelihood")


def test_a_function_gets_its_columns_in_the_order_of_the_classes():
    X, S = [[0], [1], [2], [3]], [["b", "y"], ["b", "y"], ["b", "x"], ["a", "y"]]
    seen = []

    def loss(scores, mask):
        seen.append(mask.int().argmax(1).tolist())
        return losses.naive_loss(scores, mask)

    mdpl.BinaryRelevance(loss).fit(X, S)
    assert (seen[0], seen[-1]) == ([1, 1, 1, 0], [1, 1, 0, 1])
    model = mdpl.ClassPowerset(loss).fit(X, S)
    assert seen[-1] == [3, 3, 2, 1] and model.predict(X).tolist() == S


@pytest.mark.parametrize("learner", [mdpl.BinaryRelevance, mdpl.ClassPowerset])
@pytest.mark.parametrize(
    "loss, weight, error, message",
    [
        (lambda scores, mask: 1.0, None, TypeError, "must return a torch tensor"),
        (lambda scores, mask: scores * mask, None, TypeError, "one for each row"),
        (lambda scores, mask: scores.log().mean(), None, ValueError, "not finite"),
        (lambda scores, mask: scores.square().mean(), [1, 2], ValueError, "not their mean"),
    ],
)
def test_a_faulty_loss_is_explained(learner, loss, weight, error, message):
    with pytest.raises(error, match=message):
        learner(loss).fit([[0], [1]], ["a", "b"], sample_weight=weight)


@pytest.mark.parametrize("model", [mdpl.BinaryRelevance(), mdpl.ClassPowerset()], ids=repr)
def test_a_path_of_penalties_gives_the_separate_fits(model):
    X, _, S, _ = problem()
    grid, weight = [{"alpha": alpha} for alpha in (1, 0.01, 0.001)], 1 + np.arange(70) % 3
    path = list(model.fit_path(X, S, grid, sample_weight=weight))
    for params, fitted in zip(grid, path, strict=True):
        alone = clone(model).set_params(**params).fit(X, S, sample_weight=weight)
        assert fitted.objective_ == pytest.approx(alone.objective_, abs=1e-5)
        np.testing.assert_allclose(fitted.predict_proba(X)[0], alone.predict_proba(X)[0], atol=5e-3)
    assert not hasattr(model, "classes_")
    with pytest.raises(TypeError, match="groups"):
        next(model.fit_path(X, S, grid, groups=weight))
    with pytest.raises(ValueError, match="alpha"):
        list(model.fit_path(X, S, [{"alpha": 1}, {"alpha": -1}]))


@pytest.mark.parametrize("loss", ["naive", "likelihood"])
@pytest.mark.parametrize("shape", [(3, 4, 2), (7, 7, 7)], ids=["double", "single"])
def test_the_fitted_powerset_is_a_stationary_point_of_the_dense_objective(loss, shape):
    X, _, S, classes = problem(shape=shape)
    model = mdpl.ClassPowerset(loss, 0.05, classes=classes).fit(X, S)
    A = joint(mdpl.to_masks(S, classes), model.combinations_)
    value, slope = value_and_slope(loss, X, A, model.coef_, model.intercept_, 0.05)
    assert value == pytest.approx(model.objective_, abs=1e-5) and slope < 1e-3
    p = softmax(X @ model.coef_.T + model.intercept_, axis=1)
    assert (model.predict(X) == model.combinations_[p.round(9).argmax(1)]).all()
    marginals = [p @ np.eye(k)[c] for k, c in zip(shape, model.combinations_.T)]
    np.testing.assert_allclose(np.hstack(model.predict_proba(X)), np.hstack(marginals), atol=1e-9)
    decoded = model.set_params(decode="marginal").predict(X)
    for marginal, column in zip(marginals, decoded.T):
        np.testing.assert_allclose(marginal[np.arange(len(X)), column], marginal.max(1))


@pytest.mark.parametrize("loss", ["clpl", "naive", "likelihood"])
def test_binary_relevance_minimises_the_sum_over_dimensions(loss):
    X, _, S, classes = problem()
    model = mdpl.BinaryRelevance(loss, 0.05).fit(X, S)
    parts = [
        value_and_slope(loss, X, torch.tensor(mask).double(), W, b, 0.05)
        for mask, W, b in zip(mdpl.to_masks(S), model.coef_, model.intercept_)
    ]
    assert sum(value for value, _ in parts) == pytest.approx(model.objective_)
    assert max(slope for _, slope in parts) < 1e-3


@pytest.mark.parametrize("learner", [mdpl.BinaryRelevance, mdpl.ClassPowerset])
@pytest.mark.parametrize("loss", ["naive", "likelihood"])
@pytest.mark.parametrize("k", [2, 4])
def test_exact_labels_give_logistic_regression(learner, loss, k):
    X, Y, _, _ = problem(150, (k,), 1)
    C = (2 if k == 2 else 1) / (len(X) * 0.02)
    expected = LogisticRegression(C=C, tol=1e-10, max_iter=2000).fit(X, Y[:, 0]).predict_proba(X)
    np.testing.assert_allclose(
        learner(loss, 0.02).fit(X, Y).predict_proba(X)[0], expected, atol=3e-4
    )


@pytest.mark.parametrize("learner", [mdpl.BinaryRelevance, mdpl.ClassPowerset])
def test_wide_sparse_features_give_the_dense_answer(learner):
    _, _, S, _ = problem()
    X = sparse.random(70, 300, density=0.05, random_state=0, format="csr")
    expected = np.hstack(learner().fit(X.toarray(), S).predict_proba(X))
    np.testing.assert_allclose(np.hstack(learner().fit(X, S).predict_proba(X)), expected, atol=2e-3)


@pytest.mark.parametrize(
    "model",
    [mdpl.BinaryRelevance(loss, 0.05) for loss in ("clpl", "naive", "likelihood")]
    + [mdpl.ClassPowerset(loss, 0.05) for loss in ("naive", "likelihood")],
    ids=repr,
)
def test_sgd_reaches_the_same_objective(model):
    X, _, S, _ = problem(150)
    best = model.set_params(solver="lbfgs").fit(X, S).objective_
    reached = model.set_params(solver="sgd", tol=1e-5).fit(X, S).objective_
    # Under the likelihood some biases head for minus infinity, which SGD follows only slowly.
    assert reached == pytest.approx(best, abs=1e-2 if model.loss == "likelihood" else 1e-3)


@pytest.mark.parametrize("learner", [mdpl.BinaryRelevance, mdpl.ClassPowerset])
@pytest.mark.parametrize(
    "settings",
    [{"max_iter": 1}, {"solver": "sgd", "max_iter": 1}, {"solver": "sgd", "learning_rate": 1e9}],
)
def test_stopping_short_warns(learner, settings):
    X, _, S, _ = problem()
    with pytest.warns(ConvergenceWarning):
        learner(**settings).fit(X, S)


def test_no_rows_by_combinations_matrix_is_ever_made():
    class Largest(TorchDispatchMode):
        size = 0

        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **(kwargs or {}))
            self.size = max(self.size, result.numel() if torch.is_tensor(result) else 0)
            return result

    X, _, S, _ = problem(600, (4,) * 7, 3)
    for loss in SOFTMAX_LOSSES:
        with Largest() as largest:
            model = mdpl.ClassPowerset(loss, 0.1, tol=0.5).fit(X, S)
        assert len(model.combinations_) == 4**7
        assert 4**7 < largest.size <= 600 * 4**7 / 15


def test_a_huge_label_space_is_refused_with_its_size_and_an_alternative():
    Y = np.tile(np.arange(10)[:, None], 20)
    with pytest.raises(ValueError, match=f"{10**20:,} label combinations.*ProductMixture"):
        mdpl.ClassPowerset().fit(np.eye(10), Y)
    assert (mdpl.ClassPowerset(allowed=Y).fit(np.eye(10), Y).predict(np.eye(10)) == Y).all()


def test_allowed_combinations_match_by_name_and_must_cover_every_row():
    X, S = [[0], [1]], pd.DataFrame({"u": ["a", "b"], "v": [{0, 1}, {0, 1}]})
    allowed = pd.DataFrame({"v": [1, 0, 0], "u": ["a", "b", "never seen"]})
    model = mdpl.ClassPowerset(allowed=allowed).fit(X, S)
    assert model.predict(X)["v"].tolist() == [1, 0]
    assert model.objective_ < math.log(2)
    with pytest.raises(ValueError, match="row 1 include none"):
        mdpl.ClassPowerset(allowed=allowed[:1]).fit(X, S)


@pytest.mark.parametrize("learner", [mdpl.BinaryRelevance, mdpl.ClassPowerset])
@pytest.mark.parametrize("loss", ["naive", "likelihood"])
def test_votes_settle_what_sets_cannot(learner, loss):
    X, S = [[0], [1]] * 5, [{"a": 4, "b": 1}, {"a": 1, "b": 4}] * 5
    assert learner(loss).fit(X, S).predict([[0], [1]]).tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"loss": "niave"}, "Did you mean 'naive'"),
        ({"alpha": -1}, "alpha"),
        ({"decode": "x"}, "decode"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(ValueError, match=cause):
        mdpl.ClassPowerset(**settings).fit([[0], [1]], ["a", "b"])


def test_outlying_rows_do_not_stall_a_loose_tolerance(needs_data):
    needs_data("thyroid")
    split = PAPER_SETTINGS[16].split(0)
    X = mdpl.make_preprocessor().fit_transform(split.data.X.iloc[split.train])
    S = split.data.S.iloc[split.train]
    best, loose = (mdpl.ClassPowerset(alpha=1e-5, tol=t).fit(X, S).objective_ for t in (3e-4, 3e-3))
    assert loose - best < 0.01 * (math.log(7200) - best)
