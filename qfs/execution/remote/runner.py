"""Runs jobs on a remote device: sends what the journal lacks, waits, and reads it all back."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from math import floor
from typing import TYPE_CHECKING

import numpy as np

from qfs.backends import Backend
from qfs.circuits import Batch, Result
from qfs.core import registry
from qfs.core.digest import digest
from qfs.core.errors import BackendError, PluginError, UnsupportedError
from qfs.execution.jobs import Job
from qfs.execution.metering import Due, MeteredRunner, Runs
from qfs.execution.pages import Entry, Pages, Part, new_tag, when
from qfs.execution.settings import BackendSettings
from qfs.execution.shipments import Cost, Piece, Program, Shipment, cost_of, shipments, total_cost
from qfs.execution.tracking import Tracker, logger
from qfs.execution.waiting import Wait
from qfs.execution.work import Work, content_of, device_of, stored_options

if TYPE_CHECKING:
    from qfs.execution.executor import Phase

_HOW_TO_RESUME = (
    "Run the same experiment again to go on: only what is missing will be sent. `qfs jobs` lists "
    "the jobs, and `qfs jobs cancel --all` stops those that are waiting."
)


class RemoteRunner(MeteredRunner):
    """Also serves a paid device that has no queue, so that its results are recorded too."""

    def __init__(self, backend: Backend, settings: BackendSettings) -> None:
        if hasattr(backend, "submit") and not backend.capabilities.remote:
            raise PluginError(
                f"{backend.name!r} takes jobs through `submit`, but its capabilities do not say "
                "whether they cost anything. In the plugin, state `remote=True` and `paid`."
            )
        super().__init__(backend, settings)
        self.settings = settings
        self.tracker = Tracker(backend, self.journal)
        self._own_tags: set[str] = set()
        self._notes: tuple[str, ...] = ()
        self._has_told_of_reuse = False

    def outstanding(self, runs: Runs) -> Due:
        cost, unsent = Cost(), dict[str, Cost]()
        with self.journal.open() as pages:
            for phase, jobs in runs:
                pieces = [Piece(job) for job in jobs]
                if _is_known(phase):
                    pieces, tags = _missing(pages, self._named(jobs))
                    unsent |= self._unsent(pages, tags)
                cost += total_cost(self._shipments(pieces), self.backend) * phase.repeats
        return Due(sum(unsent.values(), cost), frozenset(unsent))

    def may_resume(self, runs: Runs) -> bool:
        if all(_is_known(phase) for phase, _ in runs):
            return False
        return not (_is_known(runs[0][0]) and self.outstanding(runs[:1]).cost.jobs)

    def check(self, due: Due) -> None:
        self.tracker.settle()
        super().check(due)

    def prepare(self, jobs: Sequence[Job], work: Work) -> None:
        """Queue all of a run's jobs together, and return once their results are in the journal."""
        named, whole = self._named(jobs), cost_of(jobs, self.backend, self.packed)
        wait = Wait(self.tracker, partial(self._batches, named), self.settings.timeout)
        self._note_reuse(named)
        while tags := self._reserve(named, work, whole):
            try:
                wait.until_ended(tags)
            except KeyboardInterrupt:
                logger.warning("Interrupted. Jobs that were sent keep running. %s", _HOW_TO_RESUME)
                raise
            except BackendError as error:
                raise BackendError(f"{error} {_HOW_TO_RESUME}") from None
            finally:
                with self.journal.open(writing=True) as pages:
                    for tag in self._own_tags.intersection(tags):
                        pages.withdraw(tag)
        self.outlook.left -= whole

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
                logger.warning("%s Later steps reuse what they can too.", *self._notes)
                self._has_told_of_reuse = True

    def _reserve(self, named: dict[str, Job], work: Work, whole: Cost) -> list[str]:
        """Record and charge the missing jobs, all or none. Gives the tags still to wait for."""
        with self.journal.open() as pages:
            pieces, tags = _missing(pages, named)
            due, unsent = self._shipments(pieces), self._unsent(pages, tags)
        cost = sum(unsent.values(), total_cost(due, self.backend))
        self.approve(Due(cost, frozenset(unsent)), whole)
        self._check_device(due)
        self.account.get_consent(cost)
        with self.journal.open(writing=True) as pages:
            if pages.placements(work.name) not in ({}, work.placements):
                raise BackendError(
                    "Another process has just begun the same work on other qubits. Run again to "
                    "share its jobs."
                )
            pieces, tags = _missing(pages, named)
            costs = self._unsent(pages, tags)
            for tag in costs:
                pages.refund(tag)
            for shipment in self._shipments(pieces):
                costs[self._record(pages, shipment, work)] = shipment.cost(self.backend)
            if pieces:
                pages.keep_placements(work.name, work.placements)
            self._charge(pages, costs, later=self.outlook.left - whole)
            return [entry.tag for entry in pages.entries({*tags, *costs}) if entry.is_open]

    def _charge(self, pages: Pages, costs: dict[str, Cost], later: Cost) -> None:
        """A job is charged the time at which it will be stopped, so slow ones keep the budget too.

        What the budget has to spare, beyond these jobs and those that come ``later``, is shared.
        """
        self.account.check(pages, total := sum(costs.values(), Cost()))
        wanted = {
            tag: margin
            for tag, cost in costs.items()
            if cost.seconds and (margin := self.tracker.backend.time_margin(cost.seconds))
        }
        spare = max(0, self.account.seconds_left(pages) - ((total + later).seconds or 0))
        share = min(1, spare / sum(wanted.values())) if wanted else 1
        for tag, cost in costs.items():
            if tag in wanted:
                cost = replace(cost, seconds=(cost.seconds or 0) + floor(share * wanted[tag]))
                pages.update(tag, time_limit=cost.seconds)
            self.account.charge(pages, tag, cost)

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
        self._own_tags.add(tag)
        return tag

    def _batches(self, named: dict[str, Job], tag: str) -> list[Batch]:
        programs: dict[int, Program] = {}
        with self.journal.open() as pages:
            for part in pages.parts_of(tag):
                piece = Piece(named[part.key], part.rows)
                programs.setdefault(part.batch, Program([])).pieces.append(piece)
        return [program.batch() for program in programs.values()]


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
