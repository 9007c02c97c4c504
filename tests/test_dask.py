"""A Dask cluster gives exactly the results of one process.

Each cluster lives in an interpreter of its own. A closed cluster leaves threads, sockets and
finalisers behind, whose warnings would fail whichever test was running when they were collected.
"""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

pytestmark = pytest.mark.skipif(
    find_spec("distributed") is None and os.environ.get("CI") != "true",
    reason="The extra 'dask' is not installed.",
)

SCRIPT = """
import sys
from unittest.mock import patch

import joblib
import numpy as np
import pandas as pd
from distributed import Client

import mdpl_lite as mdpl
from mdpl_lite.experiments import Setting

# With over 1,000 rows, even a mask of the rows is large enough for joblib to scatter.
data = mdpl.data.make_clustered_labels(1100, 2, 3, n_features=4, random_state=0)
methods = {"CP": mdpl.ClassPowerset(tol=1e-3), "kNN": mdpl.CandidateKNN(random_state=None)}
setting = Setting("penguins", (2, 2, 1))


def tasks_done(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


if __name__ == "__main__":
    if sys.argv[1] == "processes":
        workers = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    else:
        workers = {"n_workers": 1, "threads_per_worker": 2, "processes": False}
    client = Client(dashboard_address=None, **workers)
    with client, joblib.parallel_config(backend="dask"):
        with patch.object(client, "scatter", wraps=client.scatter) as scatter:
            model = mdpl.AutoMDPL(n_jobs=-1).fit(data.X, data.S)
        folds = tasks_done(client)
        rows = mdpl.run_experiment(methods, setting, n_jobs=-1)
        assert folds >= 4
        assert tasks_done(client) >= folds + len(rows)
        assert not scatter.called, scatter.call_args_list

    local = mdpl.AutoMDPL().fit(data.X, data.S)
    pd.testing.assert_frame_equal(model.report_, local.report_)
    np.testing.assert_array_equal(model.predict_proba(data.X), local.predict_proba(data.X))
    pd.testing.assert_frame_equal(
        rows.drop(columns="cpu_seconds"),
        mdpl.run_experiment(methods, setting).drop(columns="cpu_seconds"),
        check_exact=True,
    )
"""


@pytest.mark.parametrize("workers", ["threads", "processes"])
def test_a_cluster_runs_the_tasks_and_gives_the_same_results(tmp_path, workers):
    script = tmp_path / "cluster.py"
    script.write_text(SCRIPT)
    result = subprocess.run([sys.executable, script, workers], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
