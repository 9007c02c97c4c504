import copy
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from torch import nn

import mdpl_lite as mdpl
from mdpl_lite import NeuralMDPL, losses
from mdpl_lite.learners.neural import learner

pytestmark = pytest.mark.filterwarnings("error")


def quadrants(n, seed=0):
    """Two labels, of which no linear model can learn the first."""
    X = np.random.default_rng(seed).normal(size=(n, 2))
    Y = pd.DataFrame({"sign": np.digitize(X.prod(axis=1), [-0.2, 0.2]), "side": X[:, 0] > 0})
    return X, Y, mdpl.make_candidates(Y, [1.6, 1.3], random_state=seed)


X, Y, S = quadrants(400)
X_TEST, Y_TEST, _ = quadrants(300, seed=1)


def probabilities(model, X=X_TEST):
    return np.hstack(model.predict_proba(X))


def body():
    return nn.Sequential(nn.Linear(2, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Dropout(0.1))


@pytest.mark.parametrize("loss", ["proden", "likelihood", "naive", "clpl", "cavl", "lws"])
def test_each_loss_learns_what_no_linear_model_can(loss):
    model = NeuralMDPL(loss=loss, hidden=(64,), dropout=0, learning_rate=0.02, max_epochs=40)
    predicted = model.fit(X, S).predict(X_TEST)
    assert (predicted == Y_TEST).mean().min() > 0.7
    assert model.estimates_truth == (loss in ("proden", "likelihood"))


def within(p, mask):
    return (p * mask / (p * mask).sum(1, keepdim=True)).nan_to_num(0)


def proden_step(g, mask, weights):
    """Each of these returns a method's losses, and the weights for the rows' next visit."""
    return -(weights * mask * g.log_softmax(1)).sum(1), within(g.softmax(1), mask)


def cavl_step(g, mask, weights):
    chosen = torch.where(mask, g * (1 - g).abs(), -torch.inf).argmax(1)
    return -(weights * mask * g.log_softmax(1)).sum(1), torch.eye(3)[chosen]


def lws_step(g, mask, weights):
    terms = weights / (1 + torch.where(mask, g, -g).exp())
    return terms.sum(1), within(g.softmax(1), mask) + within(g.softmax(1), ~mask)


@pytest.mark.parametrize(
    ("loss", "step"), [("proden", proden_step), ("cavl", cavl_step), ("lws", lws_step)]
)
def test_training_uses_the_weights_stored_on_the_last_visit(loss, step):
    """Against the algorithm written out, with one minibatch and a linear model."""
    settings = {"module": nn.Identity(), "early_stopping": False, "batch_size": len(X)}
    start = NeuralMDPL(**settings, max_epochs=1, learning_rate=0).fit(X, S["sign"])
    net, order = nn.Linear(2, 3), start._ranks[0]
    net.load_state_dict({k: v[order] for k, v in start._network.heads.state_dict().items()})
    optimiser = torch.optim.Adam(net.parameters(), 0.1, weight_decay=1e-3)
    mask, inputs = torch.tensor(mdpl.to_masks(S[["sign"]])[0]), torch.tensor(X).float()
    weights = within(1.0, mask) + within(1.0, ~mask)
    for _ in range(8):
        values, weights = step(net(inputs), mask, weights.detach())
        optimiser.zero_grad()
        values.mean().backward()
        optimiser.step()
    expected = net(inputs).softmax(1).detach().numpy()
    model = NeuralMDPL(**settings, loss=loss, max_epochs=8, learning_rate=0.1)
    np.testing.assert_allclose(probabilities(model.fit(X, S["sign"]), X), expected, atol=1e-5)
    fresh = model.set_params(loss="likelihood").fit(X, S["sign"])
    assert np.abs(probabilities(fresh, X) - expected).max() > 1e-3


@pytest.mark.parametrize(
    "own",
    [
        losses.likelihood_loss,
        lambda scores, mask: -(scores.softmax(1) * mask).sum(1).log(),
        lambda scores, mask: -(scores.softmax(1) * mask).sum(1).log().mean(),
    ],
)
def test_a_function_trains_as_the_loss_that_it_spells_out(own):
    table = S.assign(side=S["side"].where(X[:, 1] > 0))
    fits = [
        NeuralMDPL(loss=loss, hidden=(8,), max_epochs=3, early_stopping=False).fit(X, table)
        for loss in (own, "likelihood")
    ]
    np.testing.assert_allclose(*map(probabilities, fits), atol=1e-5)


def test_a_function_sees_the_classes_in_their_declared_order():
    def prefers_the_first(scores, mask):
        assert mask.sum(0).tolist() == [1, 3, 2]
        return -scores.log_softmax(1)[:, 0]

    model = NeuralMDPL(loss=prefers_the_first, hidden=(), learning_rate=0.1)
    assert model.fit(np.zeros((6, 1)), list("bbbcca")).predict([[0]]) == ["a"]


@pytest.mark.parametrize("name", ["proden", "likelihood", "naive", "clpl", "cavl", "lws"])
def test_a_named_loss_trains_and_stops_as_a_function_does(name):
    settings = {"hidden": (8,), "max_epochs": 8, "learning_rate": 0.1, "patience": 2}
    # Wrapped, so that nothing can recognise the function.
    function = partial(getattr(losses, f"{name}_loss"))
    own, named = (NeuralMDPL(loss=loss, **settings).fit(X, S) for loss in (function, name))
    np.testing.assert_allclose(own.history_["score"], named.history_["score"], atol=1e-4)
    np.testing.assert_allclose(probabilities(own), probabilities(named), atol=1e-4)


def test_a_loss_can_ask_for_the_epoch_and_the_positions_of_its_cells():
    table = S.assign(side=S["side"].where(X[:, 1] > 0))
    masks, visits = mdpl.to_masks(table), []

    class Loss(nn.Module):
        def forward(self, scores, mask, epoch, rows, dimension):
            assert (masks[dimension][rows] == mask.numpy()).all()
            visits.extend((epoch, dimension, row) for row in rows.tolist())
            return losses.naive_loss(scores, mask)

    NeuralMDPL(loss=Loss(), hidden=(), max_epochs=2, early_stopping=False).fit(X, table)
    known = np.argwhere(table.notna().to_numpy().T).tolist()
    assert sorted(visits) == [(epoch, j, row) for epoch in (1, 2) for j, row in known]


def test_a_loss_that_returns_its_mean_cannot_be_weighted():
    model = NeuralMDPL(loss=lambda scores, mask: losses.naive_loss(scores, mask))
    with pytest.raises(ValueError, match="for each row"):
        model.fit(X, S, sample_weight=np.arange(len(X)))


def test_a_module_is_copied_and_starts_from_its_own_weights():
    module = body()
    module[0].bias.requires_grad_(False)
    before = copy.deepcopy(module.state_dict())
    # 129 rows leave one for the last minibatch, which batch normalisation would refuse.
    model = NeuralMDPL(module, max_epochs=2).fit(X[:129], S[:129])
    torch.testing.assert_close(module.state_dict(), before, rtol=0, atol=0)
    assert module.training and module[0].weight.grad is None
    assert model.module_[0].bias.equal(module[0].bias)
    assert not model.module_[0].weight.equal(module[0].weight)


@pytest.mark.parametrize(
    "module",
    [
        body,
        lambda n_features: nn.Linear(n_features, 3).double(),
        nn.Identity,
        nn.LazyLinear(3),
        nn.Sequential(nn.Unflatten(1, (1, 2)), nn.Conv1d(1, 3, 1)),
    ],
)
def test_any_module_or_factory_works_on_dense_and_sparse_rows(module):
    model = NeuralMDPL(module, max_epochs=10, learning_rate=0.05)
    dense = probabilities(model.fit(X, S["side"]))
    assert (model.predict(X_TEST) == Y_TEST["side"]).mean() > 0.9
    np.testing.assert_allclose(probabilities(model.fit(sparse.csr_matrix(X), S["side"])), dense)


def test_the_default_module_keeps_wide_sparse_rows_sparse(monkeypatch):
    words = np.arange(150) % 3 * 20_000
    wide = sparse.csr_matrix((np.ones(150), (np.arange(150), words)), shape=(150, 50_000))
    monkeypatch.setattr(sparse.csr_matrix, "toarray", only_one_row(sparse.csr_matrix.toarray))
    model = NeuralMDPL(hidden=(8,), dropout=0, learning_rate=0.1, max_epochs=8).fit(wide, words)
    assert model.score(wide, words) == 1


def only_one_row(toarray):
    return lambda self, *a, **k: toarray(self, *a, **k) if self.shape[0] == 1 else pytest.fail()


def test_the_seed_alone_fixes_the_result_even_in_threads():
    def fit(seed):
        return probabilities(NeuralMDPL(body, max_epochs=2, random_state=seed).fit(X, S))

    expected = fit(0)
    with torch.random.fork_rng([]):
        state = torch.manual_seed(5).get_state()
        with ThreadPoolExecutor(2) as pool:
            first, second, other = pool.map(fit, [0, 0, 1])
        assert torch.get_rng_state().equal(state)
    assert (first == expected).all() and (second == expected).all()
    assert np.abs(other - expected).max() > 0.01


def test_early_stopping_keeps_the_best_epoch():
    noise = np.random.default_rng(0).normal(size=(len(S), 20))
    model = NeuralMDPL(hidden=(32,), patience=4).fit(noise, S)
    best = model.best_epoch_
    assert best == model.history_["score"].idxmax() and best < len(model.history_) <= best + 4
    shorter = NeuralMDPL(hidden=(32,), max_epochs=best).fit(noise, S)
    assert (probabilities(model, noise) == probabilities(shorter, noise)).all()
    assert len(model.set_params(early_stopping=False, max_epochs=30).fit(noise, S).history_) == 30


@pytest.mark.parametrize("by", ["copies", "groups"])
def test_linked_rows_are_held_out_together(by):
    trained = []

    def spy(scores, mask, rows):
        trained.extend(rows.tolist())
        return losses.naive_loss(scores, mask)

    link = np.arange(len(X)) % 100
    features, groups = (X[link], None) if by == "copies" else (X, link)
    NeuralMDPL(loss=spy, max_epochs=1).fit(features, S, groups=groups)
    held = np.setdiff1d(np.arange(len(X)), trained)
    assert len(held) == 40 and not set(link[held]) & set(link[trained])


@pytest.mark.parametrize("loss", ["proden", losses.likelihood_loss])
def test_weights_set_each_cells_share(loss):
    table = pd.DataFrame({"u": ["a", "b"], "v": ["a", "b"]})
    model = NeuralMDPL(loss=loss, hidden=(), learning_rate=0.03, weight_decay=0, max_epochs=150)
    model.set_params(early_stopping=False)
    model.fit(np.zeros((2, 1)), table, sample_weight=pd.DataFrame({"v": [1, 4], "u": [3, 1]}))
    np.testing.assert_allclose(probabilities(model, [[0]]), [[0.75, 0.25, 0.2, 0.8]], atol=0.01)


@pytest.mark.parametrize("loss", ["proden", "likelihood", "naive"])
def test_votes_count_and_unknown_cells_do_not(loss):
    model = NeuralMDPL(loss=loss, hidden=(), learning_rate=0.1, weight_decay=0)
    cells = [{"a": 1, "b": 9}] + [None] * 9
    assert probabilities(model.fit(np.zeros((10, 1)), cells), [[0]])[0, 1] > 0.85


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"module": "mlp"}, "module must be a torch.nn.Module"),
        ({"module": lambda: 3}, "makes one, but it gives 3"),
        ({"module": nn.Linear}, "Linear.*missing 1 required positional argument"),
        ({"module": nn.Linear(5, 3)}, "2 features"),
        ({"module": nn.LSTM(2, 3)}, "returned tuple"),
        ({"module": nn.Flatten(0)}, r"returned shape \(4,\)"),
        ({"loss": "prodem"}, "Did you mean 'proden'"),
        ({"loss": lambda scores, mask: scores}, r"returned shape \(128, 3\)"),
        ({"loss": lambda scores, mask: scores.detach().sum()}, "no gradient"),
        ({"loss": lambda scores, mask: (-scores.abs()).log().mean()}, "nan in epoch 1"),
        ({"learning_rate": 1e30}, "learning_rate"),
        ({"learning_rate": 1e30, "max_epochs": 1, "batch_size": 400}, "learning_rate"),
        ({"hidden": 64}, "tuple of widths"),
        ({"batch_size": 0}, "batch_size"),
        ({"device": "gpu"}, "device='gpu'"),
    ],
)
def test_a_bad_setting_is_named_and_loses_no_earlier_fit(settings, cause):
    model = NeuralMDPL(hidden=(4,), max_epochs=2).fit(X[:20], S[:20])
    before, good = probabilities(model), model.get_params()
    with pytest.raises((TypeError, ValueError), match=cause):
        model.set_params(**settings).fit(X, S)
    assert (probabilities(model.set_params(**good)) == before).all()


def test_a_model_predicts_on_the_cpu_when_its_device_is_missing():
    model = NeuralMDPL(body(), max_epochs=1).fit(X, S)
    expected = probabilities(model)
    moved = pickle.loads(pickle.dumps(model.set_params(device="cuda:99")))
    assert (probabilities(moved) == expected).all()


@pytest.mark.parametrize("progress", [True, False])
def test_a_long_fit_shows_its_epochs(progress, monkeypatch, capsys):
    monkeypatch.setattr(learner, "PROGRESS_DELAY", 0)
    NeuralMDPL(max_epochs=2, progress=progress).fit(X, S)
    assert ("epoch" in capsys.readouterr().err) == progress


needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no CUDA GPU.")


@needs_gpu
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("loss", [*learner.NAMED_LOSSES, losses.likelihood_loss])
def test_a_gpu_agrees_with_the_cpu(loss, form):
    # Without dropout, whose random numbers differ between devices.
    fits = [
        NeuralMDPL(loss=loss, dropout=0, max_epochs=5, device=device).fit(form(X), S)
        for device in ("cpu", "cuda")
    ]
    np.testing.assert_allclose(*map(probabilities, fits), atol=1e-3)


@needs_gpu
def test_a_model_trained_on_a_gpu_is_seeded_and_loads_without_one(tmp_path):
    def note_device(scores, mask):
        devices.add(scores.device.type)
        return losses.likelihood_loss(scores, mask)

    devices, module = set(), body().cuda()
    states = torch.get_rng_state(), torch.cuda.get_rng_state()
    NeuralMDPL(loss=note_device, max_epochs=1, device="auto").fit(X, S)
    first, second = (NeuralMDPL(module, max_epochs=5, device="cuda").fit(X, S) for _ in range(2))
    assert devices == {"cuda"} and (probabilities(first) == probabilities(second)).all()
    assert states[0].equal(torch.get_rng_state()) and states[1].equal(torch.cuda.get_rng_state())
    (tmp_path / "saved").write_bytes(pickle.dumps((first, X_TEST, probabilities(first))))
    script = """
import pickle, sys, numpy as np, torch
assert not torch.cuda.is_available()
model, X, expected = pickle.load(open(sys.argv[1], "rb"))
np.testing.assert_allclose(np.hstack(model.predict_proba(X)), expected, atol=1e-5)
"""
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    subprocess.run([sys.executable, "-c", script, tmp_path / "saved"], env=hidden, check=True)
