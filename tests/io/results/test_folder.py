"""Nothing in a results folder is overwritten, and a save is all or nothing."""

import itertools
import json
import multiprocessing
import os
import shutil
import sys
from pathlib import Path

import pytest

from mdpl_lite.io.results.folder import ResultsFolder, locate
from mdpl_lite.io.results.settings import AnalysisSettings

pytestmark = pytest.mark.filterwarnings("ignore:The folder held earlier results")


def run(home, text, inputs=()):
    folder = ResultsFolder(home, inputs, ["labels.csv"])
    with folder.saving(None) as draft:
        for name in ("labels.csv", folder.free_name("sheet.csv")):
            (draft / name).write_text(text)


def texts(home):
    return {path.relative_to(home).as_posix(): path.read_text() for path in home.rglob("*.csv")}


def test_earlier_runs_move_aside_and_edited_files_stay(tmp_path):
    run(tmp_path, "first")
    (tmp_path / "mine.csv").write_text("mine")
    run(tmp_path, "second")
    (tmp_path / "sheet.csv").write_text("answers")
    run(tmp_path, "third")
    assert texts(tmp_path) == {
        "earlier/1/labels.csv": "first",
        "earlier/1/sheet.csv": "first",
        "earlier/2/labels.csv": "second",
        "labels.csv": "third",
        "sheet.csv": "answers",
        "sheet-2.csv": "third",
        "mine.csv": "mine",
    }
    assert (tmp_path / "earlier/1/record.json").exists()


def test_a_file_that_cannot_be_moved_leaves_the_folder_as_it_was(tmp_path, monkeypatch):
    run(tmp_path, "first")
    before, rename = texts(tmp_path), Path.rename

    def locked(path, target):
        if path.name == "sheet.csv":
            raise PermissionError("open in another program")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", locked)
    with pytest.raises(PermissionError):
        run(tmp_path, "second")
    assert texts(tmp_path) == before


def save(home, text):
    """A run with two files and a folder, which all hold ``text``."""
    with ResultsFolder(home, [], ["labels.csv", "sheet.csv", "model"]).saving(text) as draft:
        (draft / "model").mkdir()
        for name in ("labels.csv", "sheet.csv", "model/part.csv"):
            (draft / name).write_text(text)


def runs(home):
    """The text of each run, oldest first, provided that each is whole and nothing else is left."""
    found = []
    for folder in [*sorted(home.glob("earlier/*"), key=lambda path: int(path.name)), home]:
        names = {path.name for path in folder.iterdir()} - {"earlier", ".mdpl-lock"}
        if not names and folder == home:
            continue
        assert names == {"labels.csv", "sheet.csv", "model", "record.json"}
        text = json.loads((folder / "record.json").read_text())["findings"]
        for name in ("labels.csv", "sheet.csv", "model/part.csv"):
            assert (folder / name).read_text() == text
        found.append(text)
    return found


def stopped_save(home, step, kill):
    """Stop just before the save's ``step``-th use of the file system."""
    steps = itertools.count()

    def stop(event, arguments):
        changes_files = event in ("open", "os.mkdir", "os.rename", "os.remove", "os.rmdir")
        if changes_files and next(steps) == step:
            if kill:
                os._exit(1)
            raise KeyboardInterrupt

    sys.addaudithook(stop)
    try:
        save(home, "second")
    except KeyboardInterrupt:
        os._exit(1)


needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="starting each process takes long")


def start(function, *arguments):
    process = multiprocessing.get_context("fork").Process(target=function, args=arguments)
    process.start()
    return process


@needs_fork
@pytest.mark.parametrize("before", [[], ["first"]])
@pytest.mark.parametrize("kill", [True, False], ids=["kill", "Ctrl-C"])
def test_a_save_that_is_stopped_at_any_step_is_undone_or_finished(tmp_path, before, kill):
    (tmp_path / "start").mkdir()
    for text in before:
        save(tmp_path / "start", text)
    outcomes = []
    for step in itertools.count():
        home = shutil.copytree(tmp_path / "start", tmp_path / str(step))
        process = start(stopped_save, home, step, kill)
        process.join()
        if process.exitcode == 0:
            break
        model = locate(home, "model") / "part.csv"
        loaded = [model.read_text()] if model.exists() else []
        if kill:
            ResultsFolder(home, [], [])
        outcomes.append(runs(home))
        assert outcomes[-1] in (before, [*before, "second"]) and loaded == outcomes[-1][-1:]
        save(home, "third")
        assert runs(home) == [*outcomes[-1], "third"]
    assert outcomes == sorted(outcomes, key=len) and outcomes[0] != outcomes[-1]


def save_often(home, name):
    for number in range(15):
        save(home, f"{name}{number}")


@needs_fork
def test_two_processes_keep_every_run_whole(tmp_path):
    processes = [start(save_often, tmp_path, name) for name in "ab"]
    for process in processes:
        process.join()
    assert sorted(runs(tmp_path)) == sorted(f"{name}{i}" for name in "ab" for i in range(15))


def test_a_file_that_the_user_saved_after_a_kill_is_kept(tmp_path):
    save(tmp_path, "first")
    (tmp_path / ".mdpl-leaving").mkdir()
    (tmp_path / "sheet.csv").rename(tmp_path / ".mdpl-leaving/sheet.csv")
    (tmp_path / "sheet.csv").write_text("answers")
    ResultsFolder(tmp_path, [], [])
    assert {"sheet.csv": "answers", "sheet-2.csv": "first"}.items() <= texts(tmp_path).items()


def test_an_edited_file_in_the_models_folder_stops_the_run(tmp_path):
    save(tmp_path, "first")
    (tmp_path / "model/part.csv").write_text("edited")
    with pytest.raises(FileExistsError, match="model has been changed"):
        save(tmp_path, "second")


def test_a_later_format_is_refused(tmp_path):
    run(tmp_path, "first")
    record = json.loads((tmp_path / "record.json").read_text())
    (tmp_path / "record.json").write_text(json.dumps(record | {"format": 99}))
    with pytest.raises(ValueError, match="format 99.*Upgrade"):
        run(tmp_path, "second")


def test_parameters_may_be_the_text_of_a_command_line():
    given = {"labels": "a, b", "id": "2024", "text": "['x,y']", "sets_hold_truth": "false"}
    given |= {"options": '{"header": false}', "forbidden": "{'a': 1, 'b': 2}", "ordinal": "[a]"}
    settings = AnalysisSettings("trees.csv", **given)
    assert (settings.labels, settings.id, settings.text) == (["a", "b"], "2024", ["x,y"])
    assert settings.sets_hold_truth is False and settings.options == {"header": False}
    assert settings.forbidden == {"a": 1, "b": 2} and settings.ordinal == ["a"]
    assert settings.output_dir == Path("trees-results").resolve()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("options", "{sheet: May}"),
        ("coverage", 90),
        ("n_checks", 1),
        ("set_options", {"whole": True}),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        AnalysisSettings("trees.csv", **{name: value})
