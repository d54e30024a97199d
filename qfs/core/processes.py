"""Worker processes on this machine: one thread each, and none outlives the program."""

import os
import signal
import threading
import time
from typing import Any

import psutil

_THREAD_VARIABLES = (
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "RAYON_NUM_THREADS",
)


def own_cores() -> int:
    """Within a worker of joblib's, or of ours, that is its share of the machine."""
    from joblib import cpu_count

    return min(cores := cpu_count(), int(os.environ.get("NUMBA_NUM_THREADS") or cores))


def start_worker() -> Any:
    """An executor with one process, so that a crash costs one task. It runs no script again."""
    from joblib.externals.loky import ProcessPoolExecutor

    threads = dict.fromkeys(_THREAD_VARIABLES, "1")
    return ProcessPoolExecutor(1, initializer=_serve, initargs=(os.getpid(),), env=threads)


def _serve(program: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the program ends its workers
    threading.Thread(target=_end_with, args=(program,), name="qfs_watch", daemon=True).start()


def _end_with(program: int) -> None:
    parent = os.getppid()  # it changes once the program has ended, except on Windows
    while os.getppid() == parent and psutil.pid_exists(program):
        time.sleep(0.2)
    os._exit(1)
