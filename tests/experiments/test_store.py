"""A results file loses nothing: not to another run, a crash or a spreadsheet."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import mdpl_lite as mdpl
from mdpl_lite.experiments import Setting
from mdpl_lite.experiments.store import Store


def run(path, name="Régression"):
    methods = {name: mdpl.MostFrequent()}
    return mdpl.run_experiment(methods, Setting("penguins", 1.5), n_splits=2, store=path)


def row(number, **more):
    return {"value": number, **more, "key": f"k{number:015x}"}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    run(path := tmp_path_factory.mktemp("written") / "rows.csv")
    return path.read_text("utf-8")


def test_runs_that_start_on_one_new_file_keep_each_others_rows(tmp_path):
    stores = [Store(tmp_path / "rows.csv") for _ in range(3)]

    def fill(which):
        # Each has a column of its own, which the others must keep.
        for number in [99, *range(10 * which, 10 * which + 10)]:
            stores[which].add(row(number, **{f"column {which}": "007"}))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(fill, range(3)))
    table = pd.read_csv(tmp_path / "rows.csv", dtype=str)
    assert sorted(table["value"].astype(int)) == [*range(30), 99]
    assert set(table.filter(like="column").stack().dropna()) == {"'007"}
    assert [path.name for path in tmp_path.iterdir()] == ["rows.csv"]


def test_the_lock_of_a_killed_run_does_not_block_the_next(tmp_path):
    script = "import filelock, os\nwith filelock.SoftFileLock('.rows.csv.lock'): os._exit(0)"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / ".rows.csv.lock").exists()
    Store(tmp_path / "rows.csv").add(row(1))
    assert Store(tmp_path / "rows.csv").rows()[0]["value"] == 1


def with_accuracy(text, spelling):
    return text.replace(text.splitlines()[2].split(",")[4], spelling, 1)


HAND_MADE = "penguins,1.5,0,Theirs,0.9"
EDITS = {
    "percentage": (lambda t: with_accuracy(t, "87.9%").encode(), "'87.9%' as its hamming"),
    "out of 100": (lambda t: with_accuracy(t, "87.9").encode(), "'87.9' as its hamming"),
    "decimal comma": (lambda t: with_accuracy(t, '"0,879"').encode(), "'0,879' as its hamming"),
    "Windows-1252": (lambda t: t.encode("cp1252"), "not CSV in UTF-8"),
    "UTF-16": (lambda t: t.encode("utf-16"), "not CSV in UTF-8"),
    "semicolons": (lambda t: t.replace(",", ";").encode(), "not a results file"),
    "a date": (lambda t: t.replace(",1.5,", ",01-May,").encode(), "'01-May' as its setting"),
    "short row": (lambda t: f"{t}{HAND_MADE}\n".encode(), "row 3 has 5 cells"),
    "padded row, no line end": (lambda t: (t + HAND_MADE + "," * 16).encode(), "row 3 has ''"),
    "short row, no line end": (lambda t: (t.replace("\n", "\r\n") + HAND_MADE).encode(), "row 3"),
    "copied row": (
        lambda t: (t + t.splitlines()[1].replace("Régression", "Theirs") + "\n").encode(),
        "row 3 has 'Theirs' as its method",
    ),
    "later format": (lambda t: t.replace(",1,k", ",2,k").encode(), "later release"),
}


@pytest.mark.parametrize(("edit", "message"), EDITS.values(), ids=EDITS)
def test_a_file_that_was_saved_by_something_else_is_refused_whole(tmp_path, written, edit, message):
    (path := tmp_path / "rows.csv").write_bytes(edit(written))
    with pytest.raises(ValueError, match=message):
        run(path)
    assert path.read_bytes() == edit(written)


def test_other_line_ends_and_a_byte_order_mark_are_harmless(tmp_path, written):
    (path := tmp_path / "rows.csv").write_bytes(written.replace("\n", "\r\n").encode("utf-8-sig"))
    run(path), run(path, "Other")
    assert pd.read_csv(path)["method"].tolist() == ["Régression"] * 2 + ["Other"] * 2


def test_a_file_cut_at_any_byte_of_its_last_row_keeps_the_others(tmp_path, written):
    content, path = written.encode(), tmp_path / "rows.csv"
    for end in range(content.rindex(b"\n", 0, -1) + 2, len(content) - 1):
        path.write_bytes(content[:end])
        with pytest.warns(UserWarning, match="cut short"):
            assert len(Store(path).rows()) == 1


def test_a_save_that_is_interrupted_leaves_the_earlier_rows_whole(tmp_path, monkeypatch):
    def write_half(path, content):
        path.write_text(content[: len(content) // 2].decode())
        raise KeyboardInterrupt

    store = Store(tmp_path / "rows.csv")
    store.add(row(1))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "write_bytes", write_half)
        store.add(row(2))
    store.add(row(3))
    assert pd.read_csv(store.path)["value"].tolist() == [1, 3]


def test_a_store_that_cannot_be_written_fails_before_the_first_fit(tmp_path, monkeypatch):
    fitted, fit = [], mdpl.MostFrequent.fit
    monkeypatch.setattr(mdpl.MostFrequent, "fit", lambda *given: fitted.append(fit(*given)))
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match="nothing was fitted"):
        run(tmp_path / "file" / "rows.csv")
    assert not fitted
    run(tmp_path / "rows.csv")
    assert len(fitted) == 2
