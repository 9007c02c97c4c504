import os
import pickle
import subprocess
import sys
import threading
import warnings
from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_info, threadpool_limits

import mdpl_lite as mdpl
from mdpl_lite.experiments import ALPHAS, PAPER_SETTINGS, Method, Setting, plan, printed_table2

PENGUINS = Setting("penguins", (2, 2, 1))
SEEN = []


class Spy(BaseEstimator):
    def __init__(self, knob=0):
        self.knob = knob

    def fit(self, X, S, groups=None):
        SEEN.append((X, S, groups))
        self.model_ = mdpl.CandidateKNN().fit(X, S)
        return self

    def predict(self, X):
        return self.model_.predict(X)


@pytest.fixture(autouse=True)
def _forget():
    SEEN.clear()


def run(methods=None, settings=PENGUINS, **options):
    rows = mdpl.run_experiment(methods or {"spy": Spy()}, settings, **{"n_splits": 2} | options)
    return rows.drop(columns="cpu_seconds")


def test_the_paper_has_twenty_settings_and_its_known_means():
    assert len(PAPER_SETTINGS) == 20 and PAPER_SETTINGS[-1].sizes == (3, 3, 2, 1, 2, 2, 2)
    printed = printed_table2()
    means = printed.groupby("method")["mean"].mean().round(3)
    assert means[["MDPL-CP", "MDPL-BR", "MDPL-kNN"]].tolist() == [0.760, 0.658, 0.670]


def test_methods_share_splits_and_candidates_and_scaling_sees_only_training_rows():
    run({"a": Spy(), "b": Spy(1)})
    (X, S, _), (X_b, S_b, _), (X_next, _, _), _ = SEEN
    assert X.equals(X_b) and S.equals(S_b) and set(X.index) != set(X_next.index)
    assert len(X) == 275 and (S["species"].map(len) == 2).all()
    np.testing.assert_allclose(X.mean(), 0, atol=1e-12)


def test_a_row_matches_a_grid_search_done_by_hand():
    # The runner starts each penalty from the last, so the two agree only at a tight tolerance.
    row = run({"BR": mdpl.BinaryRelevance(tol=1e-6)}, n_splits=1).iloc[0]
    split = PENGUINS.split(0)
    X, Y, S = split.data.X, split.data.Y, split.data.S
    pipeline = make_pipeline(mdpl.make_preprocessor(plain=True), mdpl.BinaryRelevance(tol=1e-6))
    search = GridSearchCV(
        pipeline, {"binaryrelevance__alpha": ALPHAS}, cv=split.folds(3), refit=False
    )
    search.fit(X, S)
    assert row["cv_score"] == pytest.approx(search.best_score_)
    assert row["params"] == f'{{"alpha": {ALPHAS[search.best_index_]}}}'
    pipeline.set_params(**search.best_params_).fit(X.iloc[split.train], S.iloc[split.train])
    predicted = pipeline.predict(X.iloc[split.test])
    assert row["hamming_accuracy"] == mdpl.hamming_accuracy(Y.iloc[split.test], predicted)


def test_tuning_needs_no_true_label_and_never_divides_a_group():
    data = PENGUINS.split(0).data
    data.Y, data.groups = None, pd.Series(np.arange(344) // 8)
    rows = run({"spy": Method(Spy(), {"knob": [0, 1]})}, Setting("own", data=data), n_splits=1)
    assert rows["hamming_accuracy"].isna().all() and rows["partial_accuracy"][0] > 0.7
    assert len(SEEN) == 3 * 2 + 1
    for X, _, groups in SEEN:
        assert (groups.value_counts() == 8).all() and set(X.index) <= set(SEEN[-1][0].index)


def test_sharing_fits_between_decoders_changes_nothing():
    both = {d: mdpl.ClassPowerset(decode=d, tol=1e-3) for d in ("joint", "marginal")}
    apart = pd.concat([run({d: m}, n_splits=1) for d, m in both.items()], ignore_index=True)
    pd.testing.assert_frame_equal(run(both, n_splits=1), apart)
    assert apart["cv_score"].nunique() == 2


def test_settings_share_a_fit_to_true_labels_and_are_scored_on_their_own_sets(monkeypatch):
    methods = {"True": Method(mdpl.BinaryRelevance(), {"alpha": [0.1, 0.01]}, labels="true")}
    settings = [PENGUINS, Setting("penguins", (1, 1, 1)), Setting("penguins", 2, n_train=40)]
    apart = [mdpl.run_experiment(methods, [setting], n_splits=1) for setting in settings]
    sizes, evaluate = [], plan.evaluate
    monkeypatch.setattr(plan, "evaluate", lambda m, *a: sizes.append(len(m)) or evaluate(m, *a))
    together = mdpl.run_experiment(methods, settings, n_splits=1)
    assert sizes == [2, 1]
    pd.testing.assert_frame_equal(
        together.drop(columns="cpu_seconds"),
        pd.concat(apart, ignore_index=True).drop(columns="cpu_seconds"),
    )
    assert together["partial_accuracy"].nunique() == 3


def test_an_error_names_its_own_setting_among_those_that_share_a_fit():
    methods = {"True": Method(mdpl.MostFrequent(), labels="true")}
    with pytest.raises(ValueError, match="sizes") as caught:
        mdpl.run_experiment(methods, [PENGUINS, Setting("penguins", (2, 2), name="short")])
    assert "'setting': 'short'" in caught.value.__notes__[0]


def test_results_do_not_depend_on_the_workers():
    methods = {"CP": mdpl.ClassPowerset(tol=1e-3), "kNN": mdpl.CandidateKNN(random_state=None)}
    rows = run(methods, n_jobs=2)
    pd.testing.assert_frame_equal(rows, run(methods), check_exact=True)


def test_a_killed_run_resumes_in_another_process_with_nothing_lost(tmp_path):
    script = """
import os, signal, sys, mdpl_lite as mdpl
from mdpl_lite.experiments import Setting, plan
compute, calls = plan._compute, []
def counted(*args):
    if len(calls) == int(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)
    calls.append(1)
    return compute(*args)
plan._compute = counted
model = mdpl.CandidateKNN(classes={"sex": {"male", "female"}})
rows = mdpl.run_experiment({"kNN": model}, Setting("penguins", 2), store="rows.csv")
print(len(rows), len(calls))
"""
    killed, resumed = (
        subprocess.run(
            [sys.executable, "-c", script, limit],
            cwd=tmp_path,
            env=os.environ | {"PYTHONHASHSEED": limit},
            capture_output=True,
        )
        for limit in "39"
    )
    assert killed.returncode != 0 and resumed.stdout.split() == [b"5", b"2"]


def test_only_the_missing_row_of_a_shared_fit_is_added(tmp_path):
    both = {d: mdpl.ClassPowerset(alpha=0.1, decode=d) for d in ("joint", "marginal")}
    run({"joint": both["joint"]}, store=(path := tmp_path / "rows.csv"))
    before = path.read_text()
    pd.testing.assert_frame_equal(run(both, store=path), run(both))
    assert path.read_text().startswith(before) and len(pd.read_csv(path)) == 4


def test_a_torn_last_row_is_computed_again(tmp_path):
    path = tmp_path / "rows.csv"
    methods = {"spy": Method(Spy(), version=1)}
    expected = run(methods, store=path)
    whole = path.read_bytes()
    for cut in (5, 150):
        path.write_bytes(whole[:-cut])
        SEEN.clear()
        with pytest.warns(UserWarning, match="cut short"):
            pd.testing.assert_frame_equal(run(methods, store=path), expected)
        assert len(SEEN) == 1 and len(pd.read_csv(path)) == 2


def scaled(factor):
    return lambda S: S[: len(S) * factor]


def other_penguins():
    data = mdpl.load_dataset("penguins")
    data.X.iloc[0, 0] += 1
    return data


@pytest.mark.parametrize(
    "change",
    [
        {"methods": {"spy": Method(Spy(1), labels=scaled(1), version=1)}},
        {"methods": {"spy": Method(Spy(), {"knob": [5]}, labels=scaled(1), version=1)}},
        {"methods": {"spy": Method(Spy(), labels=scaled(2), version=1)}},
        {"methods": {"spy": Method(Spy(), labels=lambda S: S, version=1)}},
        {"settings": Setting("penguins", (2, 1, 1), name=PENGUINS.name)},
        {"settings": Setting("penguins", (2, 2, 1), data=other_penguins)},
        {"random_state": 1},
        {"test_size": 0.3},
        {"cv": 4},
    ],
)
def test_a_row_made_with_other_settings_is_kept_but_never_reused(tmp_path, change):
    options = {
        "methods": {"spy": Method(Spy(), labels=scaled(1), version=1)},
        "store": tmp_path / "r.csv",
    }
    run(**options)
    run(**options | change)
    run(**options)
    assert len(SEEN) == len(pd.read_csv(tmp_path / "r.csv")) == 4


def test_names_stay_text_in_the_file(tmp_path):
    path = tmp_path / "rows.csv"
    methods = {name: Method(Spy(), version=1) for name in ("=SUM(A1)", "007")}
    run(methods, store=path)
    assert "'=SUM(A1)" in path.read_text()
    assert list(run(methods, store=path)["method"][:2]) == list(methods) and len(SEEN) == 4


def test_someone_elses_file_is_left_alone(tmp_path):
    (path := tmp_path / "mine.csv").write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match="not a results file"):
        run(store=path)
    assert path.read_text() == "a,b\n1,2\n"


@pytest.mark.parametrize(
    ("terminal", "switch", "shown"), [(True, None, True), (False, None, False), (True, "0", False)]
)
def test_progress_is_for_people_only(capsys, monkeypatch, terminal, switch, shown):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.delenv("MDPL_PROGRESS", raising=False)
    if switch:
        monkeypatch.setenv("MDPL_PROGRESS", switch)
    run()
    assert ("0/2" in capsys.readouterr().err) == shown


def test_a_failure_names_the_method_and_the_place():
    with pytest.raises(ValueError, match="'bad' on .*penguins"):
        run({"bad": mdpl.CandidateKNN(0)})


def test_a_data_set_name_stands_for_its_settings():
    assert [cell.setting for cell in plan.plan({"spy": Spy()}, "flare", 1)] == [
        *PAPER_SETTINGS[4:8]
    ]
    with pytest.raises(ValueError, match="Two settings"):
        run(settings=[PENGUINS, PENGUINS])


def test_a_default_penalty_is_tuned_even_after_pickling_and_any_other_is_kept():
    bare = mdpl.BinaryRelevance(tol=1e-3)
    rows = run({"bare": bare, "pickled": pickle.loads(pickle.dumps(bare))}, n_splits=1)
    assert rows["params"][0] == rows["params"][1] != "{}"
    fixed = {"other": mdpl.BinaryRelevance(alpha=0.5), "as it is": Method(bare)}
    assert set(run(fixed, n_splits=1)["params"]) == {"{}"}


def test_a_sweep_that_passes_through_the_default_warns():
    with pytest.warns(UserWarning, match="0.01 has the default alpha, so it is tuned"):
        run({alpha: mdpl.BinaryRelevance(alpha=alpha) for alpha in (0.01, 1.0)}, n_splits=1)


def loss(scores, mask, q):
    return q


def loss_with(q):
    return lambda scores, mask: q


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (partial(loss, q=0.5), '"loss(q=0.5)"'),
        (loss_with(0.5), '"<lambda>(q=0.5)"'),
        (mdpl.CandidateKNN(3), '"CandidateKNN(n_neighbors=3)"'),
        (np.int64(2), "2"),
    ],
)
def test_the_chosen_parameters_are_stored_for_a_reader(value, text):
    rows = run({"spy": Method(Spy(), {"knob": [value]})}, n_splits=1)
    assert rows["params"][0] == f'{{"knob": {text}}}'


def test_positions_in_place_of_labels_are_refused():
    class Positions(Spy):
        def predict(self, X):
            return np.column_stack([p.argmax(axis=1) for p in self.model_.predict_proba(X)])

    with pytest.raises(ValueError, match="dimension 'species'.*not their positions"):
        run({"positions": Positions()})


def test_the_stated_probability_is_that_of_the_scored_predictions():
    model = mdpl.BinaryRelevance("likelihood")
    rows = run({"BR": Method(model), "kNN": mdpl.CandidateKNN()}, n_splits=1)
    split = PENGUINS.split(0)
    X, Y, S = split.data.X, split.data.Y, split.data.S
    pipeline = make_pipeline(mdpl.make_preprocessor(plain=True), model)
    pipeline.fit(X.iloc[split.train], S.iloc[split.train])
    top = np.column_stack([p.max(axis=1) for p in pipeline.predict_proba(X.iloc[split.test])])
    known = Y.iloc[split.test].notna().to_numpy()
    assert not known.all() and rows["stated_probability"][0] == pytest.approx(top[known].mean())
    assert np.isnan(rows["stated_probability"][1])


class Noisy(Spy):
    def fit(self, X, S):
        BOTH_ARE_FITTING.wait(30)
        if self.knob:
            warnings.warn("planted", FutureWarning, stacklevel=1)
        BOTH_ARE_FITTING.wait(30)
        return super().fit(X, S)


BOTH_ARE_FITTING = threading.Barrier(2)


def test_under_threads_a_warning_lands_on_its_own_row_and_blas_is_restored():
    filters, show = list(warnings.filters), warnings.showwarning
    with threadpool_limits(3), joblib.parallel_config("threading"):
        rows = run({"quiet": Noisy(0), "noisy": Noisy(1)}, n_splits=1, n_jobs=2)
        assert {pool["num_threads"] for pool in threadpool_info()} == {3}
    assert rows["warnings"].tolist() == ["", "FutureWarning"]
    assert (warnings.filters, warnings.showwarning) == (filters, show)


def test_the_longest_jobs_start_first_and_rows_keep_their_order():
    settings = [Setting("penguins", 2, n_train=n) for n in (20, 200)]
    rows = run(settings=settings, n_splits=1)
    assert [len(X) for X, _, _ in SEEN] == [200, 20] and rows["n_train"].tolist() == [20, 200]
