"""The whole job in a few calls: a report, the checking loop, and later files."""

import csv
import json
import re
import shutil
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import mdpl_lite as mdpl
from mdpl_lite.io import Analysis, predict_file

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

KINDS = np.array(["<b>柴", "=नस्ल", "oak"])
WRONG = list(range(0, 60, 5))  # rows whose cell is another class than the truth


def trees(n, seed):
    """Features that give the class away, and the classes."""
    rng, codes = np.random.default_rng(seed), np.arange(n) % 3
    X = {
        "tag": [f"t{seed}-{i}" for i in range(n)],
        "<i>mass": [f"{kg:.2f} kg" for kg in 10 + 10 * codes + rng.normal(size=n)],
        "bark": np.array(["Rough", "Smooth", "Scaly"])[codes],
    }
    return pd.DataFrame(X), KINDS[codes]


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """A saved analysis. Its training file is then taken away."""
    home = tmp_path_factory.mktemp("trees")
    X, truth = trees(120, 0)
    cells = [f"{a}|{KINDS[(i + 1 + i % 2) % 3]}" if i >= 60 else a for i, a in enumerate(truth)]
    for i in WRONG:
        cells[i] = KINDS[(i + 1 + i % 2) % 3]
    X.assign(種類=cells).to_csv(home / "trees.csv", index=False)
    analysis = Analysis(home / "trees.csv", "種類", id="tag", n_checks=20, noise=0.1)
    analysis.save()
    (home / "trees.csv").rename(home / "moved.csv")
    return analysis


@pytest.fixture
def folder(first, tmp_path):
    return Path(shutil.copytree(first.output_dir, tmp_path / "results"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*.*")}


def words(folder):
    body = (folder / "report.html").read_text(encoding="utf-8").partition("<body>")[2]
    return " ".join(unescape(re.sub("<[^>]*>", "", body)).split())


def test_the_report_speaks_of_the_users_data_alone_and_keeps_text_as_text(folder):
    html, text = (folder / "report.html").read_text(encoding="utf-8"), words(folder)
    assert not re.search(r"<script|<link|<img|src=|url\(|https?:|<b>柴|<i>mass", html)
    assert (
        not re.search(r"(?i)\b(dogs?|breed|husky|nan)\b", text) and str(folder.parent) not in text
    )
    assert all(name in text for name in [*KINDS, "<i>mass", "種類: the model does better"])
    assert "20 cells left to check" in text and "estimate" not in text.partition("Each class")[0]
    summary = text.partition("Summary")[2].partition("Accuracy is")[0]
    assert "constant" in summary and not re.search(
        r"[=_\[]|\(\)| -[a-z] ", summary.replace("=नस्ल", "")
    )
    assert re.search("How to run again.*JupyterLab.*papermill", text)


def test_no_cell_of_any_table_is_a_formula(folder):
    for path in folder.glob("[clpt]*.csv"):
        if path.name == "calibration.csv":  # it names no class
            continue
        with path.open(encoding="utf-8-sig", newline="") as file:
            cells = [cell for row in csv.reader(file) for cell in row]
        assert any("=नस्ल" in cell for cell in cells)
        assert not any(cell.startswith(("=", "+", "@")) for cell in cells)


def test_wrong_sets_are_flagged_and_not_overruled(first):
    cleaned = first.cleaned.reset_index()
    flagged = cleaned[cleaned["種類 flag"] == "probably wrong"]
    assert flagged.index.tolist() == WRONG
    assert flagged["種類 suggestion"].tolist() == KINDS[np.array(WRONG) % 3].tolist()
    assert flagged["種類"].tolist() == flagged["種類 candidates"].tolist()
    assert "12 sets probably miss" in words(first.output_dir)


def test_the_checking_loop(first, folder):
    before = contents(folder)
    sheet = pd.read_csv(folder / "to-check.csv", index_col="tag")
    truth = KINDS[[int(tag[3:]) % 3 for tag in sheet.index]].astype(object)
    truth[0], truth[-2:] = "(other)", None
    sheet.assign(**{"true label": truth}).to_csv(folder / "to-check.csv")
    filled = (folder / "to-check.csv").read_bytes()
    settings = json.loads(before["settings.json"])
    settings |= {"path": first.path.with_name("moved.csv"), "output_dir": folder, "n_checks": 25}
    settings |= {"noise": None, "learner": mdpl.BinaryRelevance(loss="likelihood")}
    second = Analysis(**settings | {"checked": folder / "to-check.csv"})
    with pytest.warns(UserWarning, match="earlier results.*moved"):
        second.save()

    overall = second.overall
    assert overall["checks"] == 18 and 0.5 < overall["checked from"] < overall["checked"] < 1
    assert "rests on 18 checked labels" in words(folder) and "random sample" not in words(folder)
    checked = second.cleaned.loc[sheet.index[:-2]]
    assert checked["種類"].tolist() == truth[:-2].tolist() and set(checked["種類 flag"]) == {
        "checked"
    }
    longer = pd.read_csv(folder / "to-check-2.csv")
    assert len(longer) == 25 and longer["true label"].count() == 18
    assert (folder / "to-check.csv").read_bytes() == filled
    assert contents(folder / "earlier/1") | {"to-check.csv": before["to-check.csv"]} == before

    # The new sheet is filled in too, but the next run names only the first.
    longer.fillna({"true label": "oak"}).to_csv(folder / "to-check-2.csv", index=False)
    with pytest.warns(UserWarning, match="to-check-2.csv holds 7 answers that were not used"):
        third = Analysis(**settings | {"checked": folder / "to-check.csv"})
    assert "7 answers" in third.cautions[-1]
    both = Analysis(**settings | {"checked": sorted(folder.glob("to-check*"))})
    assert both.sheet["true label"].count() == 25
    with pytest.raises(ValueError, match="no answer"):
        Analysis(**settings | {"checked": first.output_dir / "to-check.csv"})


def test_later_files_are_read_alike_and_replace_nothing(folder, tmp_path):
    before = contents(folder)
    X, truth = trees(9, 1)
    X["bark"] = X["bark"].str.upper()
    X.iloc[:, ::-1].to_excel(june := tmp_path / "june.xlsx", index=False)
    model = mdpl.load_model(folder)
    new = mdpl.read_table(june, like=model)
    assert set(new.X["bark"]) == {"Rough", "Smooth", "Scaly"}
    assert model.predict(new.X)["種類"].tolist() == truth.tolist()

    table, path = predict_file(folder, june)
    with_sets, second_path = predict_file(folder, june, coverage=0.8)
    assert (path.name, second_path.name) == ("predictions-june.csv", "predictions-june-2.csv")
    assert table["種類"].to_dict() == dict(zip(X["tag"], truth))
    assert all(label in own for label, own in zip(truth, with_sets["種類 set"]))
    assert before.items() <= contents(folder).items()


def test_a_file_that_lacks_a_feature_is_refused_and_leaves_nothing(folder, tmp_path):
    before = contents(folder)
    trees(9, 1)[0].drop(columns="bark").to_csv(tmp_path / "june.csv", index=False)
    with pytest.raises(ValueError, match="bark"):
        predict_file(folder, tmp_path / "june.csv")
    with pytest.raises(ValueError, match="new_rows"):
        predict_file(folder, None)
    assert contents(folder) == before


def test_a_row_for_each_answer_becomes_votes_and_shows_no_skill(tmp_path):
    rng, rows = np.random.default_rng(0), []
    vocabulary = [f"word{i}" for i in range(200)]
    for _ in range(60):
        text, (usual, other) = " ".join(rng.choice(vocabulary, 12)), rng.permutation(["yes", "no"])
        rows += zip(rng.choice(9, 3, replace=False), [text] * 3, [usual, usual, other])
    batch = pd.DataFrame(rows, columns=["worker_id", "post", "spam"])
    batch.to_csv(tmp_path / "batch.csv", index=False)
    analysis = Analysis(tmp_path / "batch.csv", "spam", learner=mdpl.CandidateKNN())
    analysis.save()
    assert (
        analysis.data.types == {"post": "text"} and analysis.accuracy["verdict"].item() != "better"
    )
    back = mdpl.read_table(analysis.output_dir / "labels.csv", "spam candidates").S.iloc[:, 0]
    assert back.tolist() == analysis.data.S["spam"].tolist()
    assert len(back) == 60 and sorted(back.iloc[0].values()) == [1, 2]


def test_what_the_expert_knows_reaches_the_model(tmp_path):
    rng, grade = np.random.default_rng(0), np.arange(60) % 3
    X = pd.DataFrame({"x": grade + rng.normal(0, 0.1, 60), "z": rng.random(60)})
    X["grade"] = np.array(["low", "mid", "high", "low", "mid", "not low"])[np.arange(60) % 6]
    X.assign(side=np.where(X["z"] < 0.5, "left", "right")).to_csv(tmp_path / "a.csv", index=False)
    analysis = Analysis(
        tmp_path / "a.csv",
        "grade,side",
        aliases="{'grade': {'not low': ['mid', 'high']}}",
        ordinal="{'grade': ['low', 'mid', 'high']}",
        forbidden="{'grade': 'low', 'side': 'left'}",
        sets_from="z",
        class_weight="balanced",
        noise=0.05,
    )
    assert analysis.data.S["grade"].iloc[5] == {"mid", "high"}
    given = analysis.model.get_params()
    assert (given["ordinal"], given["sets_from"]) == (["grade"], ["z"])
    assert (given["class_weight"], given["noise"]) == ("balanced", 0.05)
    assert ["low", "left"] not in analysis.model.predict(analysis.data.X).to_numpy().tolist()


def test_without_a_rate_no_set_is_called_wrong(analyse):
    X, truth = trees(90, 0)
    truth[WRONG] = KINDS[(np.array(WRONG) + 1) % 3]
    analysis = analyse(X.assign(y=truth), id="tag")
    analysis.save()
    assert set(analysis.cleaned["y flag"]) == {""} and analysis.cleaned["y suggestion"].isna().all()
    assert sorted(analysis.cleaned.reset_index().nlargest(12, "y outside").index) == WRONG
    assert not re.search("probably|Wrong sets|is wrong\\b(?!:)", words(analysis.output_dir))


def messages():
    rng, topics = (
        np.random.default_rng(0),
        {"pay": "invoice", "post": "parcel", "login": "password"},
    )
    y = rng.choice(list(topics), 45)
    texts = [f"hello about my {topics[own]} and order number {i} today" for i, own in enumerate(y)]
    cells = [{own, "pay"} if i % 5 == 0 else own for i, own in enumerate(y)]
    return pd.DataFrame({"message": texts, "hour": rng.random(45), "y": cells}, range(100, 145)), y


@pytest.mark.parametrize(
    "learner",
    [
        LogisticRegression(C=100),
        make_pipeline(TfidfVectorizer(), LogisticRegression()),
        make_pipeline(
            make_column_transformer((TfidfVectorizer(), "message")),
            GridSearchCV(mdpl.BinaryRelevance(loss="likelihood"), {"alpha": [0.01]}, cv=2),
        ),
    ],
    ids=["classifier", "text pipeline", "search"],
)
def test_a_frame_and_a_learner_of_ones_own(learner, tmp_path):
    frame, y = messages()
    before = frame.copy()
    options = {"learner": learner, "text": "message", "new_rows": frame[:9], "coverage": 0.8}
    analysis = Analysis(frame, "y", tmp_path, **options)
    analysis.save(allow_pickle=True)
    assert analysis.accuracy["verdict"].item() == "better" and not hasattr(learner, "classes_")
    assert analysis.predictions["y"].tolist() == y[:9].tolist() and frame.equals(before)
    frame[:9].drop(columns="y").to_csv(june := tmp_path / "june.csv", index=False)
    later = predict_file(tmp_path, june, allow_pickle=True)[0]
    assert analysis.cleaned.index.equals(frame.index) and analysis.predictions.index[0] == 100
    assert later.to_numpy().tolist() == analysis.predictions.to_numpy().tolist()
    # Its settings must not quietly run another model.
    with pytest.raises(ValueError, match="learner must be an estimator"):
        Analysis(**json.loads((tmp_path / "settings.json").read_bytes()) | {"path": frame})


def test_a_learner_is_pickled_only_on_request(tmp_path):
    messages()[0].assign(y=messages()[1]).to_parquet(path := tmp_path / "chat.parquet")
    with pytest.warns(UserWarning, match="allow_pickle"):
        report = Analysis(path, "y", learner=mdpl.MostFrequent()).save()
    assert (
        report == tmp_path / "chat-results/report.html" and not (report.parent / "model").exists()
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": 0.7}, "noise"),
        ({"noise": "10%"}, "noise"),
        ({"class_weight": "balance"}, "class_weight"),
        ({"sets_from": "brak"}, "Did you mean 'bark'"),
        ({"forbidden": {"y": "oak", "z": "elm"}}, "'z'"),
        ({"learner": LinearRegression()}, "predict_proba"),
        ({"learner": LogisticRegression(), "noise": 0.1}, "would not use noise"),
        ({"learner": make_pipeline(TfidfVectorizer(), LogisticRegression())}, "one column of text"),
        ({"output_dir": 2024.1}, "output_dir must be a name.*-r"),
        ({"group": 202405}, "group must be a name.*-r"),
        ({"labels": 7}, "labels must be a name.*-r"),
    ],
)
def test_a_bad_option_is_refused_before_any_fit(analyse, options, message):
    X, truth = trees(12, 0)
    with pytest.raises((ValueError, TypeError), match=message):
        analyse(X.assign(y=truth), **{"learner": None} | options)


@pytest.mark.parametrize("given", [None, [], "[]"])
def test_an_empty_sets_from_turns_the_search_off(analyse, given):
    X, truth = trees(12, 0)
    model = analyse(X.assign(y=truth), learner=None, sets_from=given).model
    assert model.sets_from == (None if given is None else [])


def test_a_table_past_the_limit_is_refused_at_once(analyse, monkeypatch):
    X, truth = trees(12, 0)
    monkeypatch.setattr("mdpl_lite.learners.auto.learner.MAX_ENTRIES", 35)  # 12 rows x 3 classes
    with pytest.raises(ValueError, match="limit"):
        analyse(X.assign(y=truth), learner=None)
