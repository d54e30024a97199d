"""Keeps the states of a model's support vectors between its predictions."""

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from weakref import WeakSet

import numpy as np

from qfs.circuits import Result
from qfs.core.memory import available_memory

MAX_BYTES = 2**29  # for all models together


class _Entry(NamedTuple):
    key: Hashable
    rows: np.ndarray
    states: np.ndarray


class HeldStates:
    """One model's. They leave memory with the model, and are in no pickle or deep copy of it."""

    def __init__(self) -> None:
        self._entry: _Entry | None = None
        self._lock, self._last_used = threading.Lock(), 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        return HeldStates, ()

    def states(
        self, key: Hashable, rows: np.ndarray, n_qubits: int, prepare: Callable[[], np.ndarray]
    ) -> np.ndarray | None:
        """What ``prepare`` gives, or last gave for this key and these rows. None if too large."""
        if (size := 16 * len(rows) << n_qubits) > MAX_BYTES:
            return None
        with self._lock:  # of several threads, one prepares them
            if (found := self.found(key, rows)) is None and 4 * size <= available_memory():
                self._entry = None
                found = prepare()
                self._keep(_Entry(key, rows.copy(), found))
        return found

    def found(self, key: Hashable, rows: np.ndarray) -> np.ndarray | None:
        self._last_used = time.monotonic()
        entry = self._entry  # read once, since another thread may replace it
        if entry is None or entry.key != key or not np.array_equal(entry.rows, rows):
            return None
        return entry.states

    def _keep(self, entry: _Entry) -> None:
        """The models that have waited longest for a row make room."""
        with _holders_lock:
            room = MAX_BYTES - entry.states.nbytes
            for other in sorted(_holders, key=lambda each: -each._last_used):
                if (theirs := other._entry) is not None and (
                    room := room - theirs.states.nbytes
                ) < 0:
                    other._entry = None
            self._entry = entry
            _holders.add(self)


_holders: WeakSet[HeldStates] = WeakSet()
_holders_lock = threading.Lock()


@dataclass(frozen=True, eq=False)
class Support(Result):
    """Embedded rows that others are compared with again and again."""

    held: HeldStates = field(default_factory=HeldStates)
