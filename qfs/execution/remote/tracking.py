"""Takes single jobs through their states, so that a crash at any line loses and repeats nothing."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from qfs.backends import Backend
from qfs.backends.remote import Answer, JobFailed, Rejected, RemoteBackend, TryLater
from qfs.circuits import Batch, Result
from qfs.core.errors import BackendError, QfsError, UnsupportedError
from qfs.core.secrets import redacted, secrets_in
from qfs.execution.adapted import Adapted
from qfs.execution.journal import Journal
from qfs.execution.pages import Entry
from qfs.execution.work import stored_options

logger = logging.getLogger("qfs")


class Tracker:
    """Needs only the journal to find, fetch or cancel a job, so ``qfs jobs`` uses it too."""

    def __init__(self, backend: Backend, journal: Journal) -> None:
        self.backend = backend if isinstance(backend, RemoteBackend) else Adapted(backend)
        self.journal = journal
        self._safe_to_repeat: set[str] = set()

    @property
    def _has_no_queue(self) -> bool:
        return isinstance(self.backend, Adapted) and not hasattr(self.backend.inner, "submit")

    def _redacted(self, text: str) -> str:
        return redacted(
            text, [*self.backend.secrets(), *secrets_in(self.backend.options.to_config())]
        )

    @contextmanager
    def asking(self, to: str) -> Iterator[None]:
        """A service may echo a request's headers, so its errors lose their text's secrets."""
        try:
            yield
        except QfsError as error:
            raise type(error)(self._redacted(str(error))) from None
        except Exception as error:
            cause = self._redacted(f"{type(error).__name__}: {error}")
            raise BackendError(f"Could not {to} on {self.backend.name!r} ({cause}).") from None

    def _update(self, entry: Entry, **cells: Any) -> bool:
        with self.journal.open(writing=True) as pages:
            return pages.update(entry.tag, **cells)

    def send(self, tag: str, build: Callable[[], Sequence[Batch]]) -> bool:
        """See that the job is queued, once. False if it has to wait for its turn."""
        with self.journal.sending_to(self.backend.name) as alone:
            if not alone:
                return False
            with self.journal.open() as pages:
                entries = pages.entries([tag])
                most, seconds = self.backend.rate_limit or (1, 0.0)
                recent = pages.sent_since(self.backend.name, time.time() - seconds)
            for entry in entries:
                if entry.state == "sending" and self._recover(entry):
                    break
                if entry.state in ("reserved", "sending"):
                    if recent >= most:
                        return False
                    self._submit(entry, build())
        return True

    def _recover(self, entry: Entry) -> bool:
        """The job's sender died or lost its connection. True if the job had arrived."""
        if self._has_no_queue:  # its answer went with the process that was waiting for it
            with self.journal.open(writing=True) as pages:
                pages.forget(entry.tag)
            return True
        if entry.tag in self._safe_to_repeat:
            return False
        arrived = self._adopt(entry, entry.handle)
        if arrived is None and self.backend.capabilities.paid and not self.backend.idempotent:
            raise BackendError(
                f"The job {entry.tag} was being sent when a run broke off, and "
                f"{self.backend.name!r} cannot tell whether it arrived. Look it up with the "
                f"provider. To send it again, first run `qfs jobs forget {entry.tag}`."
            )
        return bool(arrived)

    def _submit(self, entry: Entry, batches: Sequence[Batch]) -> None:
        with self.journal.open(writing=True) as pages:
            if not pages.update(entry.tag, state="sending"):
                return
            (entry,) = pages.entries([entry.tag])  # another run may have charged it anew
        if self._has_no_queue:
            with self.asking("run a job"):
                answer = Answer([self.backend.run(batch) for batch in batches])
            self._store(entry, answer)
            self._update(entry, was=["done"], sent=time.time())
            return
        try:
            with self.asking(f"send the job {entry.tag}"):
                handle = str(self.backend.submit_together(batches, entry.tag, entry.time_limit))
        except QfsError as error:
            if isinstance(error, TryLater) and self.backend.idempotent:
                self._safe_to_repeat.add(entry.tag)
                raise
            # A client that retries can be refused after an earlier try was accepted.
            try:
                if self._adopt(entry, None):
                    return
            except TryLater:
                raise  # the job stays "sending", to be looked for once the service is back
            except QfsError:
                raise error from None
            if isinstance(error, TryLater | Rejected):
                self._update(entry, state="reserved")
            raise
        state = "queued" if self.backend.idempotent else "sending"
        self._update(entry, state=state, handle=handle, sent=time.time())
        if state == "sending":
            self._adopt(entry, handle)

    def _adopt(self, entry: Entry, handle: str | None) -> bool | None:
        """Keep the oldest job with the tag and cancel the rest. None if there is no telling."""
        with self.asking(f"look for the job {entry.tag}"):
            found = self.backend.find(entry.tag)
        handles = list(dict.fromkeys([*(found or []), *filter(None, [handle])]))
        if not handles:
            return None if found is None else False
        self._update(entry, handle=handles[0])
        for duplicate in handles[1:]:
            with self.asking(f"cancel the duplicate {duplicate}"):
                cancelled = False
                with suppress(UnsupportedError):
                    cancelled = self.backend.cancel(duplicate)
            if not cancelled:
                logger.warning(
                    "The duplicate job %s could not be cancelled, and counts.", duplicate
                )
                with self.journal.open(writing=True) as pages:
                    pages.charge_again(entry.tag, duplicate)
        self._update(entry, state="queued", sent=time.time())
        return True

    def locate(self, entry: Entry) -> Entry:
        """The entry, with its handle if it was left half sent and did arrive."""
        if entry.state != "sending":
            return entry
        with self.journal.sending_to(self.backend.name) as alone:
            if not alone:
                raise TryLater(f"Another process is sending to {self.backend.name!r}. Try again.")
            self._adopt(entry, entry.handle)
        with self.journal.open() as pages:
            return (pages.entries([entry.tag]) or [entry])[0]

    def poll(self, entry: Entry, failure: str = "failed") -> bool:
        """Fetch a queued job into the journal. False if it has not ended."""
        assert entry.handle is not None
        try:
            with self.asking(f"fetch the job {entry.handle}"):
                answer = self.backend.fetch(entry.handle)
        except JobFailed as error:
            self._update(entry, state=failure, reason=str(error))
        else:
            if answer is None:
                return False
            self._store(entry, answer if isinstance(answer, Answer) else Answer([answer]))
        self.settle(only=entry.tag)
        return True

    def settle(self, only: str | None = None) -> None:
        """Replace ended jobs' charges by their bills. Until a bill can be had, the charge stays."""
        with self.journal.open() as pages:
            entries = [entry for entry in pages.unsettled() if only in (None, entry.tag)]
        device = self.backend.name, stored_options(self.backend)
        for entry in entries:
            bill = None
            if (entry.backend, entry.options) == device:
                with suppress(QfsError), self.asking(f"get the bill for {entry.label}"):
                    bill = self.backend.bill(entry.label)
            if bill is not None:
                with self.journal.open(writing=True) as pages:
                    pages.settle(entry.tag, bill.seconds or None, bill.usd or None)
                    if entry.state != "done" and 0 in (bill.seconds, bill.usd):
                        pages.refund(entry.tag)

    def _store(self, entry: Entry, answer: Answer) -> None:
        results = list(answer.results)
        for number, shape in enumerate(entry.shapes[: len(results)]):
            if all((number, row) in answer.failed for row in range(shape[0])):
                results[number] = Result(np.zeros(shape, dtype=np.uint8))
        shapes = [list(np.shape(getattr(result, "values", ()))) for result in results]
        if shapes != entry.shapes:
            raise BackendError(
                f"The job {entry.label} gave results of the shapes {shapes}, where {entry.shapes} "
                f"were due. Check the plugin. To send it again, run `qfs jobs forget {entry.tag}`."
            )
        failed = {
            (number, int(row)): "not a measurement"
            for number, result in enumerate(results)
            for row in _impossible_rows(np.asarray(result.values))
        } | dict(answer.failed)
        reason = None
        if failed:
            why = "; ".join(list(dict.fromkeys(failed.values()))[:3])
            reason = self._redacted(
                f"{len(failed)} of its {entry.circuits} circuits failed ({why})"
            )
        with self.journal.open(writing=True) as pages:
            if not pages.update(entry.tag, state="done", reason=reason):
                return
            for part in pages.parts_of(entry.tag):
                result = results[part.batch]
                values = np.asarray(result.values)[: part.size]
                if part.columns is not None:
                    values = values.take(part.columns, axis=2) == 1
                rows = sorted(
                    row for batch, row in failed if batch == part.batch and row < part.size
                )
                pages.store(part, Result(values, result.variances), [*map(int, rows)])

    def cancel(self, entry: Entry) -> None:
        """A job that has finished is fetched instead, and one that will not stop stays queued."""
        entry = self.locate(entry)
        if entry.state == "queued":
            assert entry.handle is not None
            if self.poll(entry):
                return
            with self.asking(f"cancel the job {entry.handle}"):
                stopped = self.backend.cancel(entry.handle)
            if self.poll(entry, "cancelled" if stopped else "failed") or not stopped:
                return
        with self.journal.open(writing=True) as pages:
            ended = pages.update(
                entry.tag, [entry.state], state="cancelled", reason="it was cancelled"
            )
            if ended and entry.state == "reserved":
                pages.refund(entry.tag)


def _impossible_rows(values: np.ndarray) -> np.ndarray:
    if values.ndim == 2:
        return np.flatnonzero(~np.isfinite(values).all(axis=1))
    if values.dtype.kind in "bu":
        return np.flatnonzero(values.max(axis=(1, 2)) > 1)
    return np.flatnonzero(((values != 0) & (values != 1)).any(axis=(1, 2)))
