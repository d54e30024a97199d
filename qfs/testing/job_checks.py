"""Checks of what keeps money and results safe: prices, bills, and finding and stopping jobs."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from qfs.backends import Answer, Price, RemoteBackend
from qfs.circuits import Batch, Circuit, Probabilities, Slot, gate
from qfs.core.errors import BackendError, UnsupportedError
from qfs.execution.cost import amount
from qfs.execution.journal import JobRecord, new_tag
from qfs.testing.jobs import Queue, patiently
from qfs.testing.judging import Mismatch, NotApplicable, require
from qfs.testing.tester import JobProbe, Probes, Tester

SECONDS_TO_SETTLE = 10.0  # for a bill to come in, or a cancelled job to show as ended


def _queue(tester: Tester, *methods: str) -> Queue:
    """Of a remote backend that has written one of these methods for itself."""
    if tester.queue is None:
        raise NotApplicable("it is not remote")
    own = [cls for cls in type(tester.backend).__mro__ if cls is not RemoteBackend]
    if methods and not any(name in vars(cls) for name in methods for cls in own):
        raise NotApplicable(f"it has no `{methods[0]}`")
    return tester.queue


def _jobs(tester: Tester, judge: Callable[..., None], *sizes: tuple[int, int]) -> JobProbe:
    """A job for each size of (rows, shots). Their angles keep them apart from any other's."""
    circuit, batches = Circuit(1, [gate("ry", 0, Slot(0))]), []
    for n_rows, shots in sizes or [(1, 100)]:
        values = np.random.default_rng().uniform(1, 2, (n_rows, 1))
        batches.append(tester.at_best(Batch(circuit, values, Probabilities((0,))), shots))
    return JobProbe("jobs", batches, judge)


def _soon(ask: Callable[[], object]) -> object:
    """The first answer that is not None, or None once the time is up."""
    deadline, pause = time.monotonic() + SECONDS_TO_SETTLE, 0.01
    while (answer := ask()) is None and time.monotonic() < deadline:
        time.sleep(pause := min(2 * pause, 1))
    return answer


def _fetched(backend: RemoteBackend, job: JobRecord) -> list:
    """A finished job's results, without the order of the shots, which a plugin may shuffle."""
    answer = patiently(backend.fetch, job.handle)
    if answer is None:
        raise Mismatch("`fetch` gave None for a job that has finished.")
    results = answer.results if isinstance(answer, Answer) else [answer]
    return [sorted(np.asarray(row).tolist()) for result in results for row in result.values]


def _found(backend: RemoteBackend, job: JobRecord) -> list[str] | None:
    return patiently(backend.find_since, job.tag, job.created)


def price(tester: Tester) -> None:
    """A price is a number that never falls as a job grows, and what costs something is paid."""
    backend, claims = tester.backend, tester.claims
    few, many = tester.allowed_shots(1), tester.allowed_shots(10_000)
    rows = min(10, claims.max_rows or 10)
    prices = [backend.price(*size) for size in [(1, few), (1, many), (rows, many)]]
    require(all(isinstance(each, Price) for each in prices), f"It gave {prices[0]!r}, no Price.")
    for unit in ("seconds", "usd"):
        amounts = [vars(each)[unit] for each in prices]
        if amounts == [None] * len(amounts):
            continue
        is_sound = None not in amounts and all(a <= b for a, b in pairwise([0, *amounts, 1e12]))
        require(is_sound, f"Ever larger jobs cost {amounts} in {unit}.")
        require(
            rows == 1 or amounts[0] == amounts[1] or amounts[1] < amounts[2],
            f"{rows} circuits cost as much as one. `shots` counts those of each circuit.",
        )
        require(
            claims.paid or not (claims.remote and amounts[-1]),
            "It has a price but claims paid=False, so it would run without a budget.",
        )
    require(
        not claims.paid or prices[-1] != Price(0.0, 0.0),
        "It is paid, but its price is nothing. An unknown price is Price(), never 0.",
    )
    if claims.paid and backend.description is not None:
        due, usd = backend.description.price.of_job(rows, many).usd, prices[-1].usd
        require(
            due is None or (usd or 0) >= 0.99 * due,
            f"It gives {amount('usd', usd)} for a job of {amount('usd', due)} by its description.",
        )


def bill(tester: Tester) -> Probes:
    """A job is billed what its price said, or else a budget could not be kept."""
    queue = _queue(tester, "bill")

    def judge(*jobs: JobRecord) -> None:
        for job in jobs:
            queue.finish(job)
            billed = _soon(partial(patiently, queue.backend.bill, job.handle))
            if billed is None:
                raise NotApplicable(f"no bill came within {SECONDS_TO_SETTLE:g} s")
            require(isinstance(billed, Price), f"`bill` gave {billed!r}, which is no Price.")
            stated = queue.backend.price(job.circuits, job.shots // job.circuits)
            for unit, paid in vars(billed).items():
                if not paid or (due := vars(stated)[unit]) is None:
                    continue
                # Time is an estimate, which the plugin may follow with a margin. Money is a tariff.
                low, high = due / 2, due * 1.01
                if unit == "seconds":
                    low, high = 0, due + (queue.backend.time_margin(due) or due)
                require(
                    low <= paid <= high,
                    f"A job of {job.circuits} circuits and {job.shots:,} shots was priced at "
                    f"{amount(unit, due)} and billed {amount(unit, paid)}.",
                )

    yield _jobs(tester, judge, (1, 100), (min(8, tester.claims.max_rows or 8), tester.shots + 1))


def find(tester: Tester) -> Probes:
    """`find` gives the job with a tag and no other, so that a crash never pays twice."""
    queue = _queue(tester, "find", "find_since")
    # Before anything is sent: qfs would cancel these jobs, as duplicates of its own.
    strangers = patiently(queue.backend.find_since, new_tag(), time.time())
    require(not strangers, "It finds jobs for a tag that no job has.")

    def judge(*jobs: JobRecord) -> None:
        for moment in ("just sent", "finished"):
            for job in jobs:
                found = _found(queue.backend, job)
                if found is None:
                    raise NotApplicable("it cannot tell")
                require(found == [job.handle], f"For {job.handle}, {moment}, it gave {found!r}.")
            for job in jobs:
                queue.finish(job)
        handles = {job.handle for job in jobs}
        require(len(handles) == len(jobs), "It gives one job for two tags.")
        oldest = queue.oldest()
        found = _found(queue.backend, oldest)
        require(found == [oldest.handle], f"For the earlier job {oldest.handle} it gave {found!r}.")

    yield _jobs(tester, judge, (1, 100), (1, tester.allowed_shots(100) + 1))


def duplicates(tester: Tester) -> Probes:
    """A tag sent twice gives one job if `idempotent`. Else `find` gives the live ones, in order."""
    is_idempotent = _queue(tester).backend.idempotent
    queue = _queue(tester) if is_idempotent else _queue(tester, "find", "find_since")

    def judge(job: JobRecord) -> None:
        submit, stopped = queue.backend.submit_together, False
        again = str(patiently(submit, queue.batches(job.tag), job.tag, job.time_limit))
        try:
            found = _found(queue.backend, job)
            with suppress(UnsupportedError):
                stopped = again != job.handle and patiently(queue.backend.cancel, again)
        finally:
            if again != job.handle and not stopped:
                with queue.tracker.journal.open(writing=True) as journal:
                    journal.charge_again(job.tag, again)
        queue.finish(job)
        require(again == job.handle or not is_idempotent, f"It made {again} beside {job.handle}.")
        if found is not None:
            both = list(dict.fromkeys([job.handle, again]))
            require(found == both, f"It gave {found!r}, not {both!r} with the oldest first.")
            if stopped:
                require(_found(queue.backend, job) == [job.handle], f"It lists {again}, cancelled.")

    yield replace(_jobs(tester, judge), sendings=2)


def cancel(tester: Tester) -> Probes:
    """`cancel` says True only if it stopped the job, which then fails, and it stops no other."""
    queue = _queue(tester, "cancel")

    def has_ended(job: JobRecord) -> bool | None:
        return patiently(queue.tracker.poll, job, "cancelled") or None

    def judge(*jobs: JobRecord) -> None:
        *kept, job = jobs
        try:
            stopped = patiently(queue.backend.cancel, job.handle)
        except UnsupportedError:
            raise NotApplicable("it cannot cancel jobs") from None
        require(isinstance(stopped, bool | np.bool_), f"It gave {stopped!r}, not True or False.")
        if stopped:
            require(_soon(lambda: has_ended(job)), "`fetch` waits on. It must raise JobFailed.")
            require(queue.now(job.tag).reason, "It gave True, but the job went on to its results.")
        else:
            with suppress(BackendError):  # a job that was stopping may have stopped by now
                queue.finish(job)
        for other in kept:
            try:
                queue.finish(other)
            except BackendError as error:
                raise Mismatch(f"Another job did not finish after that. {error}") from None
            too_late = not patiently(queue.backend.cancel, other.handle)
            require(too_late, "It gave True for a job that had finished.")
            _fetched(queue.backend, other)

    yield _jobs(tester, judge, (1, 100), (1, tester.allowed_shots(100) + 1))


def fetch_again(tester: Tester) -> Probes:
    """A job's results can be fetched again, and its handle holds no credential."""
    queue = _queue(tester)

    def judge(job: JobRecord) -> None:
        queue.finish(job)
        first, second = (_fetched(queue.backend, job) for _ in range(2))
        require(first == second, "Two fetches of one job gave other results.")
        leaks = tester.redacted(job.label) != job.label
        require(not leaks, "The handle holds a credential, and the journal stores it.")

    yield _jobs(tester, judge, (min(8, tester.claims.max_rows or 8), 100))


def another_process(tester: Tester) -> Probes:
    """A later process can fetch and find a job, knowing only the backend's name and options."""
    queue = _queue(tester)
    queue.require_copy()

    def judge(job: JobRecord) -> None:
        def look(backend: RemoteBackend) -> tuple[object, ...]:
            return _fetched(backend, job), _found(backend, job)

        queue.finish(job)
        here = look(queue.backend)
        there = queue.elsewhere(look)
        require(here[0] == there[0], "There `fetch` gave other results.")
        require(here[1] == there[1], f"There `find` gave {there[1]!r}, not {here[1]!r}.")

    yield _jobs(tester, judge, (min(8, tester.claims.max_rows or 8), 100))
