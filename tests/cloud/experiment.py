"""One small experiment, which tests run undisturbed, disturbed, and in other processes."""

import multiprocessing
import os
import signal
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from unittest import mock

import numpy as np

import qfs
from qfs.execution.journal import JournalTransaction
from qfs.execution.remote import waiting
from tests.cloud.guard import loopback

ROWS = np.random.default_rng(5).uniform(0, 1.5, (12, 2))
KERNEL = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=1))
PAIRS, JOBS, SHOTS = 66, 7, 200

# A fork server imports the SDKs once, which would take seconds in each new process.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    ["qfs.kernels.fidelity", "qfs_qiskit.provider", "qfs_qiskit.ibm", "qfs_braket.cloud"]
)


@contextmanager
def in_seven_jobs(rate_limit=None):
    """Braket's stand-in states a limit of ten circuits. IBM's would take ten million shots."""
    from qfs_qiskit.device import IBMQueue
    from qfs_qiskit.ibm import IBMBackend

    whole = IBMQueue.capabilities.func
    with ExitStack() as stack:
        small = property(lambda self: replace(whole(self), max_rows=10, rate_limit=rate_limit))
        stack.enter_context(mock.patch.object(IBMBackend, "capabilities", small))
        stack.enter_context(mock.patch.multiple(waiting, FIRST_PAUSE=0.005, LONGEST_PAUSE=0.05))
        yield


def start(backend, out, die_while_storing=False, barrier=None):
    """Measure the Gram matrix in another process, which saves it to ``out``."""
    loopback.install()
    arguments = dict(os.environ), backend, out, die_while_storing, barrier
    process = _PROCESSES.Process(target=_measure, args=arguments, daemon=True)
    process.start()
    return process


def barrier(parties):
    return _PROCESSES.Barrier(parties)


def _measure(environment, backend, out, die_while_storing, barrier):
    os.environ.clear()
    os.environ.update(environment)
    loopback.install()
    store, stored = JournalTransaction.store, []

    def store_then_die(*arguments):
        stored.append(store(*arguments))
        if die_while_storing and len(stored) == 3:
            os.kill(os.getpid(), signal.SIGKILL)

    with in_seven_jobs(), mock.patch.object(JournalTransaction, "store", store_then_die):
        executor = qfs.Executor(backend)
        if barrier:
            barrier.wait(60)
        np.save(out, KERNEL(ROWS, backend=executor))
