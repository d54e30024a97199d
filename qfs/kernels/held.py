"""Keeps the states of a model's support vectors between its predictions."""

import os
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from weakref import WeakSet

import numpy as np

from qfs.backends.base import HeldOverlaps
from qfs.circuits import Result
from qfs.core.memory import available_memory

MAX_BYTES = 2**29  # for all models together

States = np.ndarray | HeldOverlaps


def room() -> int:
    return min(MAX_BYTES, available_memory() // 4)


class _Entry(NamedTuple):
    key: Hashable
    rows: np.ndarray
    states: States


class HeldStates:
    """One model's. They leave memory with the model, and are in no pickle or deep copy of it."""

    def __init__(self) -> None:
        self._entry: _Entry | None = None
        self._lock, self._last_used = threading.Lock(), 0.0
        with _holders_lock:
            _holders.add(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return HeldStates, ()

    def states(
        self, key: Hashable, rows: np.ndarray, prepare: Callable[[], States | None]
    ) -> States | None:
        """What ``prepare`` fits in the :func:`room`, or last gave for this key and these rows."""
        with self._lock:  # of several threads, one prepares them
            if (found := self._found(key, rows)) is None:
                self._entry = None
                if (found := prepare()) is not None:
                    self._keep(_Entry(key, rows.copy(), found))
        return found

    def _found(self, key: Hashable, rows: np.ndarray) -> States | None:
        self._last_used = time.monotonic()
        entry = self._entry  # read once, since another thread may replace it
        if entry is None or entry.key != key or not np.array_equal(entry.rows, rows):
            return None
        return entry.states

    def _keep(self, entry: _Entry) -> None:
        """The models that have waited longest for a row make room."""
        with _holders_lock:
            free = MAX_BYTES - entry.states.nbytes
            for other in sorted(_holders, key=lambda each: -each._last_used):
                if (theirs := other._entry) is not None and (
                    free := free - theirs.states.nbytes
                ) < 0:
                    other._entry = None
            self._entry = entry


_holders: WeakSet[HeldStates] = WeakSet()
_holders_lock = threading.Lock()


def _renew_locks() -> None:
    """A forked child has none of the threads that would release them."""
    global _holders_lock
    _holders_lock = threading.Lock()
    for each in _holders:
        each._lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_locks)


@dataclass(frozen=True, eq=False)
class Support(Result):
    """Embedded rows that others are compared with again and again."""

    held: HeldStates = field(default_factory=HeldStates)
