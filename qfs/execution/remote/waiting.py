"""Sends recorded jobs in their turn, and waits until they have ended."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial

from qfs.backends.remote import TryLater
from qfs.circuits import Batch
from qfs.core.errors import BackendError
from qfs.core.progress import track
from qfs.execution.pages import Entry
from qfs.execution.tracking import Tracker

FIRST_PAUSE, LONGEST_PAUSE = 0.05, 30.0
PATIENCE = 900.0  # seconds for which a service may stay out of reach
_UNFINISHED_POLLS = 8  # queues run roughly in order, so a round stops after so many


@dataclass
class Wait:
    """``batches(tag)`` builds a job. The ``timeout`` runs from now."""

    tracker: Tracker
    batches: Callable[[str], Sequence[Batch]]
    timeout: float | None
    began: float = field(default_factory=time.monotonic)

    @property
    def deadline(self) -> float:
        return self.began + (self.timeout or float("inf"))

    def until_ended(self, tags: list[str]) -> None:
        pause, last_contact, n_open = FIRST_PAUSE, time.monotonic(), len(tags)
        name, deadline = self.tracker.backend.name, self.deadline
        with track(f"Jobs on {name}", len(tags)) as advance:
            while True:
                with self.tracker.journal.open() as pages:
                    entries = pages.entries(tags)
                _raise_failures(entries)
                waiting = [entry for entry in entries if entry.is_open]
                advance(n_open - len(waiting))
                if not (n_open := len(waiting)):
                    return
                if time.monotonic() >= deadline:
                    raise BackendError(
                        f"The timeout of {self.timeout:g} s ended the wait for "
                        f"{_listed([entry.label for entry in waiting])} on {name!r}. "
                        "Jobs that were sent keep running."
                    )
                try:
                    moved = self._step(waiting)
                    last_contact = time.monotonic()
                except TryLater:
                    moved = False
                    if time.monotonic() - last_contact > PATIENCE:
                        raise
                pause = FIRST_PAUSE if moved else min(1.5 * pause, LONGEST_PAUSE)
                time.sleep(0 if moved else max(0, min(pause, deadline - time.monotonic())))

    def _step(self, waiting: list[Entry]) -> bool:
        """Fetch what has finished, and send what may be sent. True if any job moved on."""
        moved, unfinished = False, 0
        for entry in waiting:
            if entry.state == "queued" and unfinished < _UNFINISHED_POLLS:
                ended = _before(self.deadline, partial(self.tracker.poll, entry))
                moved, unfinished = moved or ended, unfinished + (not ended)
        if moved:
            return True  # a failure must be seen before more is sent
        for entry in waiting:
            if entry.state != "queued":
                if not self.tracker.send(entry.tag, partial(self.batches, entry.tag)):
                    break
                moved = True
        return moved


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def _raise_failures(entries: Sequence[Entry]) -> None:
    if failures := [f"{entry.label}: {entry.reason}" for entry in entries if entry.reason]:
        raise BackendError(
            f"{len(failures)} job(s) on {entries[0].backend!r} did not give all results "
            f"({_listed(failures)})."
        )


def _before(deadline: float, call: Callable[[], bool]) -> bool:
    """False if the call outlasts the deadline: clients wait for ever on a dead connection."""
    if deadline == float("inf"):
        return call()
    outcome: Future[bool] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    if (left := deadline - time.monotonic()) > 0:
        threading.Thread(target=attempt, daemon=True).start()
    try:
        return outcome.result(left)
    except TimeoutError:
        return False
