"""The engine among other threads and processes, and where it cannot write."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import numpy as np
import pytest
from joblib import Parallel, delayed
from numpy.testing import assert_allclose

import qfs
from qfs.native.jit import threads
from tests.native.local_circuits import near_pi

LINEAR_ZZ = qfs.ZZFeatureMap(entanglement="linear")
JOBS = [
    (qfs.FidelityKernel(), near_pi(0, 70, 9)),
    (qfs.FidelityKernel(LINEAR_ZZ), near_pi(1, 70, 30)),
    (qfs.ProjectedKernel(LINEAR_ZZ), near_pi(2, 70, 9)),
]


@pytest.fixture
def cores(monkeypatch):
    def pretend(count):
        monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
        monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
        monkeypatch.setattr(numba.config, "NUMBA_DEFAULT_NUM_THREADS", count)

    return pretend


@pytest.fixture
def expected(cores):
    cores(1)
    matrices = [kernel(X) for kernel, X in JOBS]
    cores(3)
    return matrices


def assert_all_equal(matrices, expected):
    for matrix, wanted in zip(matrices, expected, strict=True):
        assert_allclose(matrix, wanted, rtol=0, atol=1e-13)


def test_work_is_shared_between_threads_and_covers_each_item_once(cores):
    cores(3)
    seen, all_here = np.zeros(101, dtype=int), threading.Barrier(3, timeout=30)
    names = set()

    def task(items):
        if threading.current_thread().name not in names:
            names.add(threading.current_thread().name)
            all_here.wait()
        seen[items] += 1

    threads.for_slices(task, 101, work=2**30, unit=4)
    assert len(names) == 3
    assert (seen == 1).all()


def test_results_keep_their_order_whichever_slice_ends_first(cores):
    cores(2)
    last_is_done = threading.Event()

    def task(items):
        if items.start == 0:
            assert last_is_done.wait(30)
        if items.stop == 9:
            last_is_done.set()
        return items.start

    assert threads.for_slices(task, 9, work=2**30, most=1) == list(range(9))


def test_an_error_reaches_the_caller_and_stops_the_other_slices(cores):
    cores(2)
    started = []

    def task(items):
        started.append(items)
        if items.start == 1:
            raise IndexError("in a slice")
        time.sleep(0.01)

    with pytest.raises(IndexError, match="in a slice"):
        threads.for_slices(task, 1000, work=2**30, most=1)
    assert len(started) < 500


def test_a_workers_thread_limit_is_kept(cores, monkeypatch):
    cores(8)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert threads.thread_count() == 2


def test_from_several_threads_at_once(expected):
    with ThreadPoolExecutor(6) as pool:
        assert_all_equal(pool.map(lambda job: job[0](job[1]), JOBS * 4), expected * 4)


def test_shots_do_not_depend_on_the_number_of_threads(cores):
    kernel, X = qfs.ProjectedKernel(LINEAR_ZZ), near_pi(0, 7, 30)
    matrices = []
    for count in (1, 3):
        cores(count)
        matrices.append(kernel(X, backend={"name": "native", "shots": 50, "seed": 0}))
    assert np.array_equal(*matrices)


def test_in_joblib_workers(expected):
    assert_all_equal(Parallel(n_jobs=2)(delayed(kernel)(X) for kernel, X in JOBS), expected)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_in_a_child_forked_after_the_threads_started(expected):
    kernel, X = JOBS[1]
    kernel(X)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_all_equal([pool.apply_async(kernel, (X,)).get(timeout=60)], expected[1:2])


def test_it_starts_where_nothing_can_be_written(tmp_path):
    # Root ignores permissions, so files stand where the cache folders would have to go.
    copy, home = tmp_path / "qfs", tmp_path / "home"
    shutil.copytree(Path(qfs.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    for blocker in (copy / "native" / "statevector" / "__pycache__", home):
        blocker.touch()
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
    environment |= {"HOME": str(home), "XDG_CACHE_HOME": str(home), "PYTHONPATH": str(tmp_path)}
    code = (
        "import qfs; from qfs.native.statevector.evolution import _apply as gates; "
        "print(qfs.__file__, qfs.FidelityKernel()([[.1, .2]], [[.5, .7]])[0, 0], "
        "len(gates.signatures))"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    source, value, times_compiled = done.stdout.rsplit(maxsplit=2)
    assert times_compiled == "1"
    assert Path(source).parent == copy
    assert float(value) == pytest.approx(0.20300628, abs=1e-8)
    assert not list(tmp_path.rglob("*.nbi"))
