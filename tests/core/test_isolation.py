import random
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from qfs.analysis.advantage.tuning import suited_threads
from qfs.core.blas import one_blas_thread
from qfs.core.isolation import undisturbed
from tests.fresh_process import run_python

RUDE_SDK = """
import logging, multiprocessing, random, warnings, numba, numpy
numba.config.NUMBA_NUM_THREADS, numba.config.INVENTED = -1, True
warnings.simplefilter("ignore")
logging.basicConfig(level=logging.DEBUG)
numpy.random.seed(0), random.random()
multiprocessing.set_start_method("spawn")
"""

USER = """
import sys, qfs
from qfs.core import errors, hooks, registry
from tests.plugins.global_state import changes, global_state

class Plugin:
    qfs_backends = qfs.hookimpl(lambda: {"rude": hooks.Lazy("rude_sdk:Device")})

sys.path.append(sys.argv[1])
qfs.register(Plugin)
before = global_state()
try:
    print(registry.lookup("backend", "rude"), changes(before))
except errors.PluginError:
    print("refused", changes(before))
"""


@pytest.mark.parametrize(("ending", "outcome"), [("Device = 7", "7"), ("1 / 0", "refused")])
def test_a_third_partys_sdk_changes_nothing_even_if_it_fails(tmp_path, ending, outcome):
    (tmp_path / "rude_sdk.py").write_text(RUDE_SDK + ending)
    assert run_python("-c", USER, str(tmp_path)).strip() == f"{outcome} {{}}"


def test_numba_gets_its_defaults_back_if_it_came_with_the_sdk():
    program = """
import os
from qfs.core.isolation import undisturbed
os.environ["NUMBA_NUM_THREADS"] = "3"
with undisturbed():
    import numba
    numba.config.NUMBA_NUM_THREADS, numba.config.THREADING_LAYER = -1, "workqueue"
print(numba.config.NUMBA_NUM_THREADS, numba.config.THREADING_LAYER)
"""
    assert run_python("-c", program).split() == ["3", "default"]


@pytest.mark.parametrize("draw", [random.random, np.random.random])
def test_another_threads_draws_are_not_dealt_twice(draw):
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(draw).result()
        with undisturbed():
            second = pool.submit(draw).result()
        assert pool.submit(draw).result() not in (first, second)


def test_limits_that_overlap_in_two_threads_give_blas_its_threads_back():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if "scipy" in pool["prefix"]}

    entered, may_leave = threading.Event(), threading.Event()

    def second():
        with suited_threads(10):
            entered.set()
            may_leave.wait(30)

    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as pool:
        with one_blas_thread():
            running = pool.submit(second)
            entered.wait(30)
            meanwhile = counts()
        may_leave.set()
        running.result()
        assert (meanwhile, counts()) == ({1}, {2})
