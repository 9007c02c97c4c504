"""What users stored with a release opens whole. ``record.py`` says how the files were made."""

import json
import os
import pickle
import shutil
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import mdpl_lite as mdpl
from mdpl_lite.experiments import Method, Setting
from mdpl_lite.io import Analysis, predict_file
from mdpl_lite.io.migrations.unpickling import read_pickle

HERE = Path(__file__).parent
MODELS = ["1.0/array.joblib", "1.0/text.joblib", "2.0/sparse.pickle", "2.0/trees", "2.0/votes"]


def recorded(name):
    return json.loads((HERE / name).with_suffix(".json").read_text())


def assert_predicts_as_it_did(model, name):
    then = recorded(name)
    if "X" not in then:
        X = mdpl.read_table(HERE / f"{name}-new.csv", like=model).X
    elif isinstance(then["X"], dict):
        X = pd.DataFrame(then["X"])
    else:
        X = np.array(then["X"])
    assert np.asarray(model.predict(X)).tolist() == then["labels"]
    for now, before in zip(model.predict_proba(X), then["probabilities"], strict=True):
        np.testing.assert_allclose(now, before, atol=1e-5)
    assert model.report_["model"].tolist() == then["models"]


def assert_gives_the_same_file(folder, name, tmp_path):
    predictions, _ = predict_file(folder, HERE / f"{name}-new.csv", tmp_path)
    then = pd.DataFrame(recorded(name)["file"])
    assert then.filter(like=" set").map(lambda cell: cell.count("|")).nunique().max() > 1
    predictions = predictions[list(then)].reset_index(drop=True)
    pd.testing.assert_frame_equal(predictions, then, check_dtype=False, atol=2e-4)


@pytest.mark.parametrize("name", MODELS)
def test_a_released_model_predicts_as_it_did_and_can_be_upgraded(name, tmp_path):
    model = mdpl.load_model(HERE / name)
    assert isinstance(model, mdpl.Learner)
    assert_predicts_as_it_did(model, name)
    with pytest.warns(UserWarning, match="holds training rows"):
        mdpl.save_model(model, tmp_path)
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".json", ".npz"]
    assert_predicts_as_it_did(mdpl.load_model(tmp_path), name)


@pytest.mark.parametrize("name", ["2.0/trees", "2.0/votes"])
@pytest.mark.filterwarnings("ignore:This model was fitted by an earlier version")
def test_a_folder_of_format_2_gives_the_same_sets_before_and_after_an_upgrade(name, tmp_path):
    assert_gives_the_same_file(HERE / name, name, tmp_path)
    model = mdpl.load_model(HERE / name)
    assert model.noise_.to_dict() == pytest.approx(recorded(name)["noise"])
    assert_gives_the_same_file(mdpl.save_model(model, tmp_path / "model"), name, tmp_path)


def test_a_model_of_format_3_predicts_as_it_did(tmp_path):
    assert_predicts_as_it_did(mdpl.load_model(HERE / "3.0/trees"), "3.0/trees")
    assert_gives_the_same_file(HERE / "3.0/trees", "3.0/trees", tmp_path)


def test_workers_are_read_from_an_old_folder_and_left_out_of_its_upgrade(tmp_path):
    model = mdpl.load_model(HERE / "2.0/votes")
    assert sorted(model.reliability_.index) == ["w1", "w2", "w3", "w4"]
    with pytest.warns(UserWarning):
        mdpl.save_model(model, tmp_path)
    assert '"w1"' not in (tmp_path / "model.json").read_text()


def test_a_model_of_a_sparse_matrix_takes_one():
    model, then = mdpl.load_model(HERE / "2.0/sparse.pickle"), recorded("2.0/sparse")
    assert model.predict(sparse.csr_matrix(then["X"])).tolist() == then["labels"]


def test_a_folder_of_format_1_predicts_a_file_that_is_written_in_another_way(tmp_path):
    rows = pd.read_csv(HERE / "trees.csv")
    rows = rows.assign(Bark=rows["Bark"].str.upper())[["Bark", "height", "tag"]]
    rows.to_csv(june := tmp_path / "june.csv", index=False, sep=";", decimal=",")
    then = pd.read_csv(HERE / "folder/predictions.csv", index_col="tag")
    now, _ = predict_file(HERE / "folder", june, tmp_path)
    pd.testing.assert_frame_equal(now[list(then)], then, check_dtype=False, atol=2e-4)
    with pytest.raises(ValueError, match="prediction sets need"):
        predict_file(HERE / "folder", june, tmp_path, coverage=0.9)


def test_the_trust_functions_take_a_released_model():
    model = mdpl.load_model(HERE / "folder")
    data = mdpl.read_table(HERE / "trees.csv", ["tree", "age"], like=model)
    then = pd.read_csv(HERE / "folder/labels.csv", index_col="tag")
    cleaned, confidence = mdpl.disambiguate(model, data.X, data.S, return_confidence=True)
    assert cleaned["tree"].tolist() == then["tree"].tolist() and confidence["tree"].min() > 0.5
    sets = mdpl.predict_sets(model, data.X[:4], data.X[4:], data.S[4:], 0.8, drop_unknown=True)
    assert all(label in own for label, own in zip(model.predict(data.X)["tree"], sets["tree"]))
    data.S.iloc[0, 0] = {"elm"}  # a tall tree with rough bark, like all the oaks
    for cv in ("prefit", 2):
        doubts = mdpl.doubtful_cells(model, data.X, data.S, cv=cv)
        assert doubts.query("dimension == 'tree'")["row"].iloc[0] == "t0"


def test_a_folder_that_was_saved_beside_pyarrow_opens_without_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.lib", None)
    assert b"pyarrow.lib" in (HERE / "2.0/sparse.pickle").read_bytes()
    assert mdpl.load_model(HERE / "2.0/sparse.pickle").report_["model"].iloc[0] == "constant"


class MakesAFolder:
    """Unpickling this runs code."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize("name", ["model.joblib", "calibration.joblib"])
def test_no_code_in_an_old_folder_is_run(name, tmp_path):
    folder = shutil.copytree(HERE / "2.0/votes", tmp_path / "folder")
    code = MakesAFolder(tmp_path / "ran")
    for content in (code, np.array([code])):
        joblib.dump(content, folder / name)
        with pytest.raises(ValueError, match=name), pytest.warns(UserWarning, match="has changed"):
            mdpl.load_model(folder)
    assert not code.path.exists()
    pickle.loads(pickle.dumps(code))
    assert code.path.exists()


def test_cells_are_read_as_older_joblib_wrote_them(tmp_path):
    cells = np.array([{"oak", "elm"}, frozenset({np.int64(3)}), None])
    (tmp_path / "cells").write_bytes(pickle.dumps(cells, protocol=2))
    assert read_pickle(tmp_path / "cells").tolist() == cells.tolist()


def test_another_model_in_an_old_folder_needs_the_argument(tmp_path):
    joblib.dump(mdpl.MostFrequent().fit([[0]], ["oak"]), tmp_path / "model.joblib")
    with pytest.raises(ValueError, match="allow_pickle=True"):
        mdpl.load_model(tmp_path)
    assert mdpl.load_model(tmp_path, allow_pickle=True).predict([[1]]).tolist() == ["oak"]


@pytest.mark.parametrize("name", ["model.joblib", "calibration.joblib", "reading.json"])
def test_a_truncated_file_of_an_old_folder_is_named(name, tmp_path):
    folder = shutil.copytree(HERE / "2.0/votes", tmp_path / "folder")
    (folder / name).write_bytes((folder / name).read_bytes()[:-50])
    with pytest.raises(ValueError, match=f"{name}.* damaged"):
        mdpl.load_model(folder)


def test_old_settings_run_again_and_the_old_run_moves_aside_whole(tmp_path):
    folder = shutil.copytree(HERE / "folder", tmp_path / "folder")
    settings = json.loads((folder / "settings.json").read_text())
    with pytest.warns(UserWarning, match="earlier"):
        Analysis(**settings | {"path": HERE / "trees.csv", "output_dir": folder}).save()
    for path in (HERE / "folder").iterdir():
        assert (folder / "earlier/1" / path.name).read_bytes() == path.read_bytes()
    assert isinstance(mdpl.load_model(folder), mdpl.AutoMDPL)


@pytest.mark.parametrize("name", ["results.csv", "2.0/results.csv"])
def test_stored_rows_are_reused_and_not_refitted(name, tmp_path, monkeypatch):
    path = Path(shutil.copy(HERE / name, tmp_path))
    methods = {
        "BR": mdpl.BinaryRelevance(),
        "CP": Method(mdpl.ClassPowerset(loss="likelihood"), {"alpha": [0.1, 0.01]}),
        "kNN": mdpl.CandidateKNN(5),
        "true": Method(mdpl.MostFrequent(), labels="true"),
    }
    for learner in (mdpl.BinaryRelevance, mdpl.ClassPowerset, mdpl.CandidateKNN, mdpl.MostFrequent):
        for call in ("fit", "fit_path"):
            monkeypatch.setattr(learner, call, lambda *_, **__: pytest.fail("It was fitted."))
    settings = [Setting("penguins", (2, 2, 1))]
    rows = mdpl.run_experiment(methods, settings, n_splits=1, store=path)
    stored = pd.read_csv(HERE / name).set_index("method").loc[rows["method"]]
    np.testing.assert_allclose(rows["hamming_accuracy"], stored["hamming_accuracy"])
    assert path.read_bytes() == (HERE / name).read_bytes()
    # Without the stored rows, a fit of each method is noticed.
    for key, method in methods.items():
        with pytest.raises(pytest.fail.Exception, match="It was fitted"):
            mdpl.run_experiment({key: method}, settings, n_splits=1, store=tmp_path / "new.csv")
