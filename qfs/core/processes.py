"""Worker processes on this machine: one thread each, and none outlives the program."""

import gc
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager, suppress
from typing import Any, Generic, TypeVar

import psutil

_THREAD_VARIABLES = (
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "RAYON_NUM_THREADS",
)

Item = TypeVar("Item")


def own_cores() -> int:
    """Within a worker of joblib's, or of ours, that is its share of the machine."""
    from joblib import cpu_count

    return min(cores := cpu_count(), int(os.environ.get("NUMBA_NUM_THREADS") or cores))


def collect_seldom() -> None:
    """For a process of our own. Searching the libraries' objects for cycles costs it seconds."""
    gc.set_threshold(20_000)


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold this process to one core, while workers have the others."""
    from threadpoolctl import threadpool_limits

    before = os.environ.get("OMP_NUM_THREADS")
    os.environ["OMP_NUM_THREADS"] = "1"  # the built-in engines read it at each call
    try:
        with threadpool_limits(1):
            yield
    finally:
        del os.environ["OMP_NUM_THREADS"]
        os.environ.update({} if before is None else {"OMP_NUM_THREADS": before})


class Pool(Generic[Item]):
    """Workers that call ``function``, each with a queue, so that a crash costs only one call.

    They run no script again. Each first calls it with None, and is ready once that has returned.
    """

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function, self.n_started = function, 0
        self._starting: dict[Any, Future[Any]] = {}
        self._queues: dict[Any, deque[tuple[Future[Any], Item]]] = {}

    def grow(self, size: int) -> None:
        """A worker that crashed is replaced, but not one that could not start."""
        from joblib.externals.loky import ProcessPoolExecutor

        while self.n_started < size:
            self.n_started += 1
            with suppress(AssertionError, OSError):  # a daemon may start no process
                threads = dict.fromkeys(_THREAD_VARIABLES, "1")
                worker = ProcessPoolExecutor(
                    1, initializer=_serve, initargs=(os.getpid(),), env=threads
                )
                self._starting[worker] = worker.submit(self._function, None)

    @property
    def n_ready(self) -> int:
        return len(self._queues)

    @property
    def n_alive(self) -> int:
        return len(self._queues) + len(self._starting)

    @property
    def is_busy(self) -> bool:
        return any(self._queues.values())

    def hand_out(self, items: deque[Item], argument: Callable[[Item], Any], depth: int) -> None:
        """Fill each ready worker's queue up to ``depth``."""
        for worker, queue in list(self._queues.items()):
            try:
                while items and len(queue) < depth:
                    queue.append((worker.submit(self._function, argument(items[0])), items[0]))
                    items.popleft()
            except BrokenExecutor:
                if not queue:  # it was killed while it had nothing to do
                    self._drop(worker)

    def collect(self, items: deque[Item], block: bool) -> list[tuple[Item, Future[Any]]]:
        """The calls that have ended. What waited behind a crash goes back to ``items``."""
        heads = [queue[0][0] for queue in self._queues.values() if queue]
        wait([*heads, *self._starting.values()], None if block else 0, FIRST_COMPLETED)
        for worker in [worker for worker, future in self._starting.items() if future.done()]:
            if self._starting.pop(worker).exception() is None:
                self._queues[worker] = deque()
        ended = []
        for worker, queue in list(self._queues.items()):
            while queue and queue[0][0].done():
                future, item = queue.popleft()
                ended.append((item, future))
                if future.exception() is not None:
                    items.extend(item for _, item in queue)
                    self._drop(worker)
                    break
        return ended

    def _drop(self, worker: Any) -> None:
        del self._queues[worker]
        self.n_started -= 1
        worker.shutdown(kill_workers=True)

    def close(self) -> None:
        for worker in [*self._starting, *self._queues]:
            worker.shutdown(kill_workers=True)


def _serve(program: int) -> None:
    from joblib.externals.loky import process_executor

    collect_seldom()
    # loky takes 300 MB of growth for a leak, and would start the worker again at every large fit.
    process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the program ends its workers
    threading.Thread(target=_end_with, args=(program,), name="qfs_watch", daemon=True).start()


def _end_with(program: int) -> None:
    parent = os.getppid()  # it changes once the program has ended, except on Windows
    while os.getppid() == parent and psutil.pid_exists(program):
        time.sleep(0.2)
    os._exit(1)
