"""Keeps qfs's operations off other tapes. PennyLane has one recorder for all threads."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import pennylane as qml


@contextmanager
def unrecorded() -> Iterator[None]:
    """Wait until no other thread records, keep them waiting, and pause this thread's own tape."""
    manager, held_by_every_tape = qml.QueuingManager, qml.queuing.AnnotatedQueue._lock
    with held_by_every_tape, manager.stop_recording() if manager.recording() else nullcontext():
        yield
