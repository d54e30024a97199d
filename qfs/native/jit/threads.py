"""One pool of plain threads for every engine.

numba's own parallel loops are avoided: depending on what is installed, they abort the process
when two threads enter them, or after a fork.
"""

import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numba

T = TypeVar("T")

# Work is counted in complex multiplications. Less than this is done before a thread would wake.
_WORTH_A_THREAD = 2**20


def thread_count() -> int:
    """The usable cores, or fewer where the environment says so, as joblib and Dask workers' do."""
    # Not numba.config.NUMBA_NUM_THREADS: any library may overwrite it, and one puts -1 there.
    cores = _limit("NUMBA_NUM_THREADS") or int(numba.config.NUMBA_DEFAULT_NUM_THREADS)
    return min(cores, _limit("OMP_NUM_THREADS") or cores)


def _limit(variable: str) -> int | None:
    value = os.environ.get(variable, "").partition(",")[0]
    return max(1, int(value)) if value.isdecimal() else None


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix="qfs")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child inherits no threads


def for_slices(
    task: Callable[[slice], T], count: int, work: float, most: int | None = None, unit: int = 1
) -> list[T]:
    """The results of ``task`` on slices that cover ``range(count)``, from threads if that pays.

    ``work`` is the cost of all of it. A slice holds a multiple of ``unit`` items, and about
    ``most`` at most. A task must not call this function: it would wait for its own thread.
    """
    threads = thread_count() if work >= _WORTH_A_THREAD else 1
    # Several slices for each thread even out their speeds, and let an interrupt through.
    wanted = max(1 if threads == 1 else 4 * threads, int(work) >> 30)
    size = min(-(-count // wanted), most or count)
    size = max(1, -(-size // unit)) * unit
    slices = [slice(start, min(start + size, count)) for start in range(0, count, size)]
    if threads == 1 or len(slices) <= 1:
        return list(map(task, slices))
    return _on_threads(task, slices, threads)


def _on_threads(task: Callable[[slice], T], slices: list[slice], threads: int) -> list[T]:
    """Threads help themselves: a future for each slice would wake the caller to take the GIL."""
    waiting, results = deque(enumerate(slices)), dict[int, T]()

    def work_off() -> None:
        try:
            while True:
                try:
                    number, part = waiting.popleft()
                except IndexError:
                    return
                results[number] = task(part)
        finally:
            waiting.clear()

    try:
        for future in [_pool(threads).submit(work_off) for _ in slices[:threads]]:
            future.result()
    finally:  # after an error or an interrupt, no further slice starts
        waiting.clear()
    return [results[number] for number in range(len(slices))]
