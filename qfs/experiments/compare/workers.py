"""Spreads a study's fits over this machine's cores or a Dask cluster, or runs them here."""

import pickle
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from joblib import wrap_non_picklable_objects

from qfs.core import registry
from qfs.core.blas import one_blas_thread
from qfs.core.errors import InputError
from qfs.core.memory import available_memory
from qfs.core.processes import Pool, one_thread, own_cores
from qfs.core.progress import displayed_by
from qfs.execution import BackendSettings
from qfs.execution.runners.cluster import ClusterRunner
from qfs.experiments.compare.design import Design
from qfs.experiments.compare.fits import Fit
from qfs.experiments.compare.records import Run

# A few runs each do better with all the threads.
FEW_RUNS = 8
# A worker takes seconds to start, so none does unless this much work seems to be left.
SECONDS_WORTH_SPREADING = 8.0
SECONDS_TO_JUDGE_BY = 0.5
FITS_WORTH_SPREADING = 300
BYTES_OF_A_WORKER = 2**29
# On few cores, and while fits are short, this process is one of the workers, which saves a start.
FEW_CORES, SECONDS_OF_A_SHORT_FIT = 4, 3.0
# So many fits wait at each other worker, or it would be idle until this process has ended its own.
FITS_AHEAD = 4

_CRASHED = Fit(
    Run(
        error="Its worker process ended without an answer, most likely for want of memory. Run "
        "again with fewer workers: --jobs, or n_jobs."
    )
)
# The cache of matrices, and the capture of warnings, are the whole process's.
_one_at_a_time = threading.Lock()
# The keys that this process, as a worker, has found to be the program's.
_confirmed: set[str] = set()


@dataclass(frozen=True, eq=False)
class Task:
    """A fit or a plot to make. One that is not ``portable`` needs what only this process has.

    ``keys`` has those of its parts that may hold the user's code, each with the call that gave it.
    """

    key: str
    call: Callable[[], Any]
    portable: bool
    keys: dict[str, Callable[[], str]]


Each = Callable[[Sequence[Callable[[], Any]]], list[Any]]


def each_here(calls: Sequence[Callable[[], Any]]) -> list[Any]:
    return [call() for call in calls]


class Workers(ExitStack):
    """No process starts until there is work for it, and all end when this is closed."""

    def __init__(
        self, designs: Sequence[Design], n_jobs: int | None = None, scheduler: Any = None
    ) -> None:
        super().__init__()
        self.n_runs = sum(len(design.backends) * len(design.splits) for design in designs)
        # A measured matrix has its variances, raw values and repair beside it.
        bytes_of_a_fit = 80 * max(len(design.splits[0].y_train) for design in designs) ** 2
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise InputError(f"The number of jobs is a whole number from 1, not {n_jobs!r}.")
        self._is_large, self._at_once = self.n_runs > FEW_RUNS, n_jobs is not None
        self._cluster = None
        if scheduler is not None:
            self._cluster = ClusterRunner(BackendSettings(scheduler=scheduler))
        self._most = 1 if n_jobs is None else int(n_jobs)
        if n_jobs is None and self._is_large:
            room = available_memory() // (BYTES_OF_A_WORKER + bytes_of_a_fit)
            self._most = max(1, min(own_cores(), room))
        elif self._most < 0:  # as in scikit-learn
            self._most = max(1, self._most + own_cores() + 1)
        self._is_spreading, self._helps = False, not self._at_once and self._most <= FEW_CORES
        self._count, self._seconds, self._longest = 0, 0.0, 0.0
        self._ahead = FITS_AHEAD
        self._pool = Pool[Task](_answer)
        self.callback(self._pool.close)
        self._beside_workers = self.enter_context(ExitStack())

    def completed(self, tasks: Sequence[Task], n_later: int = 0) -> Iterator[tuple[Task, Fit]]:
        """Each task with its fit, as it ends. ``n_later`` more tasks are expected after these.

        What fails on a worker is tried here, since the worker may have lacked a module or memory.
        """
        may_move = not registry.has_own_plugins()
        here = [task for task in tasks if not (may_move and task.portable)]
        moving = deque(task for task in tasks if may_move and task.portable)
        spread = self._on_cluster(moving) if self._cluster else self._on_cores(moving, n_later)
        for task, fit in spread:
            if fit is None:
                here.append(task)
            else:
                yield task, fit
        self._beside_workers.close()
        for task in here:
            yield task, self._run_here(task)

    def each(self, calls: Sequence[Callable[[], Any]]) -> list[Any]:
        """What the calls return. The workers that the fits have started take their share."""
        if not self._pool.n_ready:
            return each_here(calls)
        tasks = [Task("", call, True, {}) for call in calls]
        self._helps, self._at_once, self._ahead = True, False, 2
        done = dict(self._on_cores(deque(tasks), 0))
        return [t.call() if done[t] is None or done[t] is _CRASHED else done[t] for t in tasks]

    def _run_here(self, task: Task) -> Fit:
        # The last digits depend on the number of threads, and must not on who runs the task.
        with one_blas_thread() if self._is_large and task.portable else nullcontext():
            return task.call()

    def _on_cluster(self, tasks: deque[Task]) -> Iterator[tuple[Task, Fit | None]]:
        assert (cluster := self._cluster) is not None

        def start(task: Task) -> Any:
            return cluster.client.submit(_answer, _packed(task), pure=False)

        for task, answer in cluster.completed(tasks, start) if tasks else ():
            yield task, _unpacked(answer)

    def _on_cores(self, tasks: deque[Task], n_later: int) -> Iterator[tuple[Task, Fit | None]]:
        """Unless workers were asked for, this process does not wait for them to start."""
        pool, is_held = self._pool, False
        while tasks or pool.is_busy:
            self._is_spreading = self._is_spreading or self._is_worth_spreading(len(tasks), n_later)
            if self._is_spreading:
                pool.grow(min(self._most - self._helps, len(tasks) + n_later))
                if not is_held:
                    self._beside_workers.enter_context(one_thread())
                    is_held = True
            works = not pool.n_alive if self._at_once else self._helps or not pool.n_ready
            self._hand_out(tasks)
            ended = pool.collect(tasks, block=not (works and tasks))
            self._hand_out(tasks)
            for task, future in ended:  # to try a crash again here might end this process too
                yield task, _CRASHED if future.exception() else _unpacked(future.result())
            if works and tasks:
                yield (task := tasks.popleft()), self._timed_here(task)

    def _hand_out(self, tasks: deque[Task]) -> None:
        depth = min(self._ahead, 1 + len(tasks) // self._most) if self._helps else 1
        self._pool.hand_out(tasks, _packed, depth)

    def _timed_here(self, task: Task) -> Fit:
        started, fit = time.process_time(), self._run_here(task)
        self._count, seconds = self._count + 1, time.process_time() - started
        self._seconds, self._longest = self._seconds + seconds, max(self._longest, seconds)
        if self._count > 1 and seconds > SECONDS_OF_A_SHORT_FIT:
            self._helps = False  # others' finished fits would wait too long to be stored
        return fit

    def _is_worth_spreading(self, n_now: int, n_later: int) -> bool:
        """The longest fit is left out, since it paid for imports and compiling."""
        if self._most < 2 or self._at_once or n_now + n_later >= FITS_WORTH_SPREADING:
            return self._most > 1
        seconds = self._seconds - self._longest
        n_left = n_now + n_later / 4  # the later ones make no search
        expected = seconds / max(1, self._count - 1) * n_left
        return seconds > SECONDS_TO_JUDGE_BY and expected > SECONDS_WORTH_SPREADING and n_left > 1


def _packed(value: Any) -> bytes | None:
    """With the code of any class or function that a script or a notebook defines."""
    with suppress(Exception):  # a stranger's object may raise anything
        return pickle.dumps(wrap_non_picklable_objects(value, keep_wrapper=False))
    return None


def _unpacked(packed: bytes | None) -> Any:
    with suppress(Exception):
        return packed and pickle.loads(packed)
    return None


def _answer(packed: bytes | None) -> bytes | None:
    """None unless the fit succeeds, with the very code and variables that the program has.

    A worker imports the user's modules afresh, and so misses what the program has set in them.
    """
    if (task := _unpacked(packed)) is None:
        return None
    with _one_at_a_time, one_blas_thread(), displayed_by(None):
        with suppress(Exception):  # this process may lack a plugin
            _confirmed.update(k for k in task.keys.keys() - _confirmed if task.keys[k]() == k)
        if not task.keys.keys() <= _confirmed:
            return None
        made = task.call()
    return None if isinstance(made, Fit) and made.run.answers is None else _packed(made)
