"""No SDK disturbs qfs, another SDK or the user's program, in any order and from any thread."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.fresh_process import run_python
from tests.plugins.users_program import KERNEL, SHAPES, gram


@pytest.mark.parametrize(
    ("steps", "used"),
    [
        ("threads:vendors native threads: vendors", ""),
        ("native vendors native fits converters dask threads:", ""),
        ("import-braket native threads:braket native", ("native", "braket")),
    ],
)
def test_simulators_agree_in_any_order_and_leave_the_program_as_it_was(steps, used):
    found = json.loads(run_python("-m", "tests.plugins.users_program", *steps.split()))
    assert found["changed"] == {}
    assert found["numba"]
    assert {name for name, _, _ in found["results"]} == {n for n in SHAPES if n.startswith(used)}
    for backend, X, K in found["results"]:
        expected = KERNEL(X, backend="qiskit:fake_manila" if "fake" in backend else "native")
        np.testing.assert_allclose(K, expected, rtol=0, atol=1e-10, err_msg=backend)


OWN_PARALLEL_CODE = """
import multiprocessing, numba, numpy as np, qfs

def gram(shift):
    return qfs.FidelityKernel()(np.eye(3) + shift, backend="braket:local_dm")

@numba.njit(parallel=True)
def total(n):
    result = 0
    for i in numba.prange(n):
        result += i
    return result

def work(shift):
    numba.set_num_threads(numba.config.NUMBA_NUM_THREADS)
    return total(100), gram(shift)

gram(0)
multiprocessing.set_start_method("fork")
with multiprocessing.Pool(1) as pool:
    in_a_child = pool.apply_async(work, (1,)).get(timeout=200)
assert in_a_child[0] == 4950 and np.allclose(in_a_child[1], gram(1))
import braket.default_simulator
print(numba.config.THREADING_LAYER)
"""


def test_after_braket_a_program_can_choose_to_fork_and_run_its_own_parallel_loops():
    printed = run_python("-W", "ignore:This process", "-c", OWN_PARALLEL_CODE)
    assert printed.strip() == "default"


@pytest.mark.parametrize("device", ["default.qubit", "default.mixed", "lightning.qubit"])
def test_nothing_lands_on_the_tape_that_the_caller_is_recording(device):
    import pennylane as qml

    with qml.queuing.AnnotatedQueue() as tape:
        first = qml.Hadamard(0)
        X, K = gram(f"pennylane:{device}", 0)
        last = qml.PauliX(0)
    assert tape.queue == [first, last]
    np.testing.assert_allclose(K, KERNEL(X), rtol=0, atol=1e-10)


def test_nothing_lands_on_the_tape_of_another_thread():
    import pennylane as qml

    gram("pennylane:default.qubit", 0)
    done = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        with qml.queuing.AnnotatedQueue() as tape:
            running = pool.submit(gram, "pennylane:default.qubit", 1)
            running.add_done_callback(lambda _: done.set())
            done.wait(0.5)
            own = qml.Hadamard(0)
        X, K = running.result()
    assert tape.queue == [own]
    np.testing.assert_allclose(K, KERNEL(X), rtol=0, atol=1e-10)
