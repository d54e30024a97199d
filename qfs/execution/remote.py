"""Runs jobs on a remote device: sends what the journal lacks, waits, and reads it all back."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from qfs.backends import Backend
from qfs.backends.remote import TryLater
from qfs.circuits import Batch, Result
from qfs.core import registry
from qfs.core.digest import digest
from qfs.core.errors import BackendError, UnsupportedError
from qfs.core.progress import track
from qfs.execution.jobs import Job
from qfs.execution.journal import Entry, Pages, Part, new_tag, when
from qfs.execution.metering import MeteredRunner, Runs
from qfs.execution.settings import BackendSettings
from qfs.execution.shipments import Cost, Piece, Program, Shipment, shipments, total_cost
from qfs.execution.tracking import Tracker, logger
from qfs.execution.work import Work, content_of, device_of, stored_options

if TYPE_CHECKING:
    from qfs.execution.executor import Phase

FIRST_PAUSE, LONGEST_PAUSE = 0.05, 30.0
PATIENCE = 900.0  # seconds for which a service may stay out of reach
_UNFINISHED_POLLS = 8  # queues run roughly in order, so a round stops after so many
_HOW_TO_RESUME = (
    "Run the same experiment again to go on: only what is missing will be sent. `qfs jobs` lists "
    "the jobs, and `qfs jobs cancel --all` stops those that are waiting."
)


class RemoteRunner(MeteredRunner):
    """Also serves a paid device that has no queue, so that its results are recorded too."""

    def __init__(self, backend: Backend, settings: BackendSettings) -> None:
        super().__init__(backend, settings)
        self.settings = settings
        self.tracker = Tracker(backend, self.journal)
        self._own_tags: set[str] = set()
        self._notes: tuple[str, ...] = ()
        self._has_told_of_reuse = False

    def outstanding(self, runs: Runs) -> Cost:
        cost, counted = Cost(), set()
        with self.journal.open() as pages:
            for phase, jobs in runs:
                named = self._named(jobs)
                self.account.name_experiment(next(iter(named), ""))
                pieces = [Piece(job) for job in jobs]
                if _is_known(phase):
                    pieces, tags = _missing(pages, named)
                    counted |= tags
                cost += total_cost(self._shipments(pieces), self.backend) * phase.repeats
            if all(_is_known(phase) for phase, _ in runs):
                return cost
            return self.account.still_to_pay(pages, cost, counted)

    def prepare(self, jobs: Sequence[Job], work: Work) -> None:
        """Queue all of a run's jobs together, and return once their results are in the journal."""
        named = self._named(jobs)
        deadline = time.monotonic() + (self.settings.timeout or float("inf"))
        self._note_reuse(named)
        while tags := self._reserve(named, work):
            try:
                self._await(tags, named, deadline)
            except KeyboardInterrupt:
                logger.warning("Interrupted. Jobs that were sent keep running. %s", _HOW_TO_RESUME)
                raise
            except BackendError as error:
                raise BackendError(f"{error} {_HOW_TO_RESUME}") from None
            finally:
                with self.journal.open(writing=True) as pages:
                    for tag in self._own_tags.intersection(tags):
                        pages.withdraw(tag)

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, Result]]:
        for key, job in self._named(jobs).items():
            with self.journal.open() as pages:
                answer = replace(self._recorded(pages, key, job), notes=self._notes)
            registry.notify(
                "qfs_observe_batch", backend=self.backend, batch=job.batch(), result=answer
            )
            yield job, job.reduce(answer)

    def _recorded(self, pages: Pages, key: str, job: Job) -> Result:
        if _missing(pages, {key: job})[0]:
            raise BackendError(
                "The journal lacks a job that this run needs: it was forgotten meanwhile, or a "
                "mitigation changed its circuits once it had its calibrations."
            )
        first, *repairs = pages.parts_for(key)
        result = pages.result(first)
        for part in repairs:
            repair = pages.result(part)
            result.values[part.positions] = repair.values
            if result.variances is not None:
                result.variances[part.positions] = repair.variances
        return result

    def _named(self, jobs: Sequence[Job]) -> dict[str, Job]:
        device, content, seen = device_of(self.backend), cache(content_of), Counter[str]()
        named = {}
        for job in jobs:
            source = job.source
            name = digest(device, content(source), source.seed, job.start, job.stop, job.request)
            seen[name] += 1
            named[f"{name}-{seen[name]}"] = job
        return named

    def _shipments(self, pieces: Sequence[Piece]) -> list[Shipment]:
        return shipments(pieces, self.backend, self.packed)

    def _note_reuse(self, named: dict[str, Job]) -> None:
        with self.journal.open() as pages:
            entries = pages.entries(_missing(pages, named)[1] - self._own_tags)
        self._notes = ()
        if reused := [entry for entry in entries if entry.sent is not None]:
            dates = dict.fromkeys(when(entry.sent or 0) for entry in (reused[0], reused[-1]))
            self._notes = (
                f"Reused {len(reused)} job(s) with {sum(entry.circuits for entry in reused):,} "
                f"circuits from the journal, sent to {self.backend.name} on {' to '.join(dates)}. "
                f"For fresh measurements, set the backend's `trial` to {self.settings.trial + 1}.",
            )
            if not self._has_told_of_reuse:
                logger.warning("%s", *self._notes)
                self._has_told_of_reuse = True

    def _reserve(self, named: dict[str, Job], work: Work) -> list[str]:
        """Record and charge the missing jobs, all or none. Gives the tags still to wait for."""
        with self.journal.open() as pages:
            pieces, tags = _missing(pages, named)
            due, unsent = self._shipments(pieces), self._unsent(pages, tags)
            self.account.check(pages, cost := total_cost(due, self.backend))
        self._check_device(due)
        self.account.get_consent(sum(unsent.values(), cost))
        with self.journal.open(writing=True) as pages:
            if pages.placements(work.name) not in ({}, work.placements):
                raise BackendError(
                    "Another process has just begun the same work on other qubits. Run again to "
                    "share its jobs."
                )
            pieces, tags = _missing(pages, named)
            due, unsent = self._shipments(pieces), self._unsent(pages, tags)
            for tag in unsent:
                pages.refund(tag)
            self.account.check(pages, sum(unsent.values(), total_cost(due, self.backend)))
            for tag, cost in unsent.items():
                self.account.charge(pages, tag, cost)
            if due:
                pages.keep_placements(work.name, work.placements)
            tags |= {self._record(pages, shipment, work) for shipment in due}
            return [entry.tag for entry in pages.entries(tags) if entry.is_open]

    def _unsent(self, pages: Pages, tags: set[str]) -> dict[str, Cost]:
        """What an earlier run meant to send. It falls under this run's budget and consent."""
        costs = {}
        for entry in pages.entries(tags):
            if entry.state == "reserved":
                price = self.backend.price(entry.circuits, entry.shots // entry.circuits)
                costs[entry.tag] = Cost(entry.circuits, entry.shots, 1, price.seconds, price.usd)
        return costs

    def _check_device(self, due: Sequence[Shipment]) -> None:
        checked, device = set(), self.tracker.backend
        for shipment in due:
            if shipment.executions < device.min_executions:
                raise UnsupportedError(
                    f"{self.backend.name!r} takes no job of under {device.min_executions} "
                    f"shots in all, and one would have {shipment.executions}. Raise `shots`."
                )
            for program in shipment.programs:
                if (kind := (program.shots, *(p.circuit for p in program.pieces))) not in checked:
                    checked.add(kind)
                    with self.tracker.asking("check a circuit"):
                        device.check(program.batch(1))

    def _record(self, pages: Pages, shipment: Shipment, work: Work) -> str:
        tag, cost = new_tag(), shipment.cost(self.backend)
        entry = Entry(
            *(tag, self.backend.name, stored_options(self.backend), work.name),
            shapes=[program.shape for program in shipment.programs],
            circuits=cost.circuits,
            shots=cost.shots,
            state="reserved",
            created=time.time(),
        )
        parts = [
            Part(tag, piece.key, number, len(piece), piece.rows, columns, failed=[])
            for number, program in enumerate(shipment.programs)
            for piece, columns in zip(program.pieces, program.columns(), strict=True)
        ]
        pages.add(entry, parts)
        self.account.charge(pages, tag, cost)
        self._own_tags.add(tag)
        return tag

    def _batches(self, tag: str, named: dict[str, Job]) -> list[Batch]:
        programs: dict[int, Program] = {}
        with self.journal.open() as pages:
            for part in pages.parts_of(tag):
                piece = Piece(named[part.key], part.rows)
                programs.setdefault(part.batch, Program([])).pieces.append(piece)
        return [program.batch() for program in programs.values()]

    def _await(self, tags: list[str], named: dict[str, Job], deadline: float) -> None:
        pause, last_contact, n_open = FIRST_PAUSE, time.monotonic(), len(tags)
        with track(f"Jobs on {self.backend.name}", len(tags)) as advance:
            while True:
                with self.journal.open() as pages:
                    entries = pages.entries(tags)
                _raise_failures(entries)
                waiting = [entry for entry in entries if entry.is_open]
                advance(n_open - len(waiting))
                if not (n_open := len(waiting)):
                    return
                if time.monotonic() >= deadline:
                    raise BackendError(
                        f"The timeout of {self.settings.timeout:g} s ended the wait for "
                        f"{_listed([entry.label for entry in waiting])} on {self.backend.name!r}. "
                        "Jobs that were sent keep running."
                    )
                try:
                    moved = self._step(waiting, named, deadline)
                    last_contact = time.monotonic()
                except TryLater:
                    moved = False
                    if time.monotonic() - last_contact > PATIENCE:
                        raise
                pause = FIRST_PAUSE if moved else min(1.5 * pause, LONGEST_PAUSE)
                time.sleep(0 if moved else max(0, min(pause, deadline - time.monotonic())))

    def _step(self, waiting: list[Entry], named: dict[str, Job], deadline: float) -> bool:
        """Fetch what has finished, and send what may be sent. True if any job moved on."""
        moved, unfinished = False, 0
        for entry in waiting:
            if entry.state == "queued" and unfinished < _UNFINISHED_POLLS:
                ended = _before(deadline, partial(self.tracker.poll, entry))
                moved, unfinished = moved or ended, unfinished + (not ended)
        if moved:
            return True  # a failure must be seen before more is sent
        for entry in waiting:
            if entry.state != "queued":
                if not self.tracker.send(entry.tag, partial(self._batches, entry.tag, named)):
                    break
                moved = True
        return moved


def _is_known(phase: "Phase") -> bool:
    """Whether its jobs are the very ones that will run, and not just of their size."""
    return phase.repeats == 1 and not phase.upper_bound


def _missing(pages: Pages, named: dict[str, Job]) -> tuple[list[Piece], set[str]]:
    """The rows that no recorded job answers, and the tags of the jobs that answer the rest."""
    pieces, tags = [], set()
    for key, job in named.items():
        absent = np.ones(len(job), dtype=bool)
        for part in (parts := pages.parts_for(key)):
            absent[np.delete(part.positions, part.failed)] = False
            tags.add(part.tag)
        if absent.any():
            pieces.append(Piece(job, np.flatnonzero(absent).tolist() if parts else None, key))
    return pieces, tags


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
