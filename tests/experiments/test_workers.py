"""Who runs a study's fits changes none of its numbers."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import Client, LocalCluster
from sklearn.datasets import make_moons

import qfs
from qfs.analysis.planning import Consent
from qfs.experiments.compare import compare_config, workers
from qfs.experiments.compare.design import designs_of
from qfs.experiments.compare.results import save_results
from qfs.experiments.compare.store import Store
from qfs.experiments.config.loading import ConfigFile

pytestmark = pytest.mark.filterwarnings("ignore::qfs.QfsWarning")
X, y = make_moons(24, noise=0.2, random_state=0)
PLAIN = qfs.QSVC(qfs.FidelityKernel(qfs.AngleFeatureMap()), bandwidth=None)


def study(**where):
    backends = [{"shots": 20}, {"noise": {"readout": [0.02, 0.05]}, "shots": 50}]
    found = qfs.compare(PLAIN, X, y, backends, grid={"C": [1, 10, 100]}, repeats=2, **where)
    return found.runs().drop(columns="seconds")


def test_a_small_study_starts_no_process(monkeypatch):
    monkeypatch.setattr(workers.Pool, "grow", lambda *_: pytest.fail("It started one."))
    assert len(qfs.compare(PLAIN, X, y, repeats=9).runs()) == 9


def test_this_process_shares_a_large_study_with_a_worker(monkeypatch):
    """A thread stands in for the worker's process, which takes seconds to start."""

    class Threaded(ThreadPoolExecutor):
        def __init__(self, size, **_):
            started.append(super().__init__(size))

        def submit(self, call, packed):
            sent.append(packed)
            (future := super().submit(call, packed)).result()
            return future

        def shutdown(self, kill_workers):
            super().shutdown()

    started, sent, here = [], [], study(n_jobs=1)
    monkeypatch.setattr("joblib.externals.loky.ProcessPoolExecutor", Threaded)
    monkeypatch.setattr(workers, "own_cores", lambda: 2)
    monkeypatch.setattr(workers, "FITS_WORTH_SPREADING", 20)
    assert study().equals(here)
    assert len(started) == 1 and 1 < len(sent) < 6 + 2 + 12  # exact fits, baselines and runs


def test_the_workers_of_a_study_draw_the_same_figures(tmp_path):
    config = tmp_path / "study.yaml"
    config.write_text(
        "data: {dataset: moons, options: {n_samples: 20}}\nmodel: {bandwidth: 1, n_qubits: 2}\n"
        "grid: {model.C: [1, 2]}\nbackends: [{shots: 20}]"
    )
    file = ConfigFile.read(config, [])
    with workers.Workers(designs := designs_of(file), 2) as pool:
        found = compare_config(file, designs, Store(), Consent(), pool)
        assert set(pool.each([os.getpid] * 6)) - {os.getpid()}
        save_results(found, tmp_path / "spread", False, pool.each)
    found.save(tmp_path / "here")
    spread, here = (
        {file.name: file.read_bytes() for file in (tmp_path / name / "figures").iterdir()}
        for name in ("spread", "here")
    )
    assert len(here) == 4 and spread == here


def test_a_cluster_gives_the_same_numbers(monkeypatch):
    here = study(n_jobs=1)
    monkeypatch.setattr(workers.Workers, "_run_here", lambda *_: pytest.fail("It ran here."))
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with LocalCluster(n_workers=2, processes=False, **local) as cluster, Client(cluster) as client:
        assert study(scheduler=client).equals(here)


def test_a_script_without_a_main_guard_spreads_its_own_classes_if_it_can(tmp_path):
    (tmp_path / "script.py").write_text(
        textwrap.dedent("""
        import os, threading, qfs
        from sklearn.datasets import make_moons

        print("started")
        program, lock = os.getpid(), threading.Lock()

        class Own(qfs.AngleFeatureMap):
            def encode(self, X):
                open(f"{'here' if os.getpid() == program else 'worker'}.txt", "w").close()
                return super().encode(X)

        class Unpicklable(qfs.AngleFeatureMap):
            def encode(self, X):
                with lock:
                    return super().encode(X)

        maps = [Own(), Unpicklable(), qfs.AngleFeatureMap()]
        model, grid = qfs.QSVC(bandwidth=None), {"kernel__feature_map": maps}
        X, y = make_moons(24, noise=0.2, random_state=0)
        runs = qfs.compare(model, X, y, [{"shots": 20}], grid=grid, n_jobs=2).runs()
        print(*runs["status"], runs["kernel_rmse"].nunique())
        """)
    )
    quiet = os.environ | {"PYTHONWARNINGS": "ignore"}
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, env=quiet, capture_output=True, text=True
    )
    assert done.stdout == "started\nok ok ok 1\n", done.stderr
    assert (tmp_path / "worker.txt").exists()
