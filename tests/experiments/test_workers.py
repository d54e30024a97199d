"""Who runs a study's fits changes none of its numbers."""

import os
import subprocess
import sys
import textwrap

import pytest
from distributed import Client, LocalCluster
from sklearn.datasets import make_moons

import qfs
from qfs.experiments.compare import workers

pytestmark = pytest.mark.filterwarnings("ignore::qfs.QfsWarning")
X, y = make_moons(24, noise=0.2, random_state=0)
PLAIN = qfs.QSVC(qfs.FidelityKernel(qfs.AngleFeatureMap()), bandwidth=None)


def study(**where):
    backends = [{"shots": 20}, {"noise": {"readout": [0.02, 0.05]}, "shots": 50}]
    found = qfs.compare(PLAIN, X, y, backends, grid={"C": [1, 10, 100]}, repeats=2, **where)
    return found.runs().drop(columns="seconds")


def test_a_small_study_starts_no_process(monkeypatch):
    monkeypatch.setattr(workers, "start_worker", lambda: pytest.fail("It started one."))
    assert len(qfs.compare(PLAIN, X, y, repeats=9).runs()) == 9


def test_a_cluster_gives_the_same_numbers(monkeypatch):
    here = study(n_jobs=1)
    monkeypatch.setattr(workers.Workers, "_run_here", lambda *_: pytest.fail("It ran here."))
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with LocalCluster(n_workers=2, processes=False, **local) as cluster, Client(cluster) as client:
        assert study(scheduler=client).equals(here)


def test_a_script_without_a_main_guard_and_a_worker_that_dies(tmp_path):
    (tmp_path / "script.py").write_text(
        textwrap.dedent("""
        import os, threading, qfs
        from sklearn.datasets import make_moons

        print("started")
        program, lock = os.getpid(), threading.Lock()

        class Own(qfs.AngleFeatureMap):
            kind_of_trouble: str = "none"

            def encode(self, X):
                if self.kind_of_trouble == "crash" and os.getpid() != program:
                    os._exit(1)
                return super().encode(X)

        class Unpicklable(qfs.AngleFeatureMap):
            def encode(self, X):
                with lock:
                    return super().encode(X)

        maps = [Own(), Unpicklable(), qfs.AngleFeatureMap(), Own(kind_of_trouble="crash")]
        model, grid = qfs.QSVC(bandwidth=None), {"kernel__feature_map": maps}
        X, y = make_moons(24, noise=0.2, random_state=0)
        runs = qfs.compare(model, X, y, [{"shots": 20}], grid=grid, n_jobs=2).runs()
        print(*runs["status"], runs["kernel_rmse"].nunique(), runs["error"][3])
        """)
    )
    quiet = os.environ | {"PYTHONWARNINGS": "ignore"}
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, env=quiet, capture_output=True, text=True
    )
    assert done.stdout.startswith("started\nok ok ok failed 1 Its worker process ended"), (
        done.stderr
    )
