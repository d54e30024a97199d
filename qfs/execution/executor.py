"""Plans work for one backend and executes the plan. There is no other way to a backend."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self, TypeVar

import numpy as np

from qfs.backends import Backend, Capabilities
from qfs.backends.base import HeldOverlaps, Overlaps
from qfs.circuits import AnyBatch, Circuit, Result
from qfs.circuits.expansion import batches_of, combined
from qfs.core import registry
from qfs.core.contents import is_cacheable
from qfs.core.digest import digest
from qfs.core.docstrings import documented
from qfs.core.errors import InputError, TooLargeError, UnsupportedError
from qfs.core.progress import track
from qfs.execution import stages
from qfs.execution.budget import Ask, Guard
from qfs.execution.chunks import Chunk, joined
from qfs.execution.cost import Cost, Usage
from qfs.execution.identity import Identity, identify
from qfs.execution.journal import Journal
from qfs.execution.opening import opened
from qfs.execution.plan import Plan, PlannedRun
from qfs.execution.planner import Planner, Stage, mitigated, reweighted
from qfs.execution.remote.runner import RemoteRunner
from qfs.execution.remote.tracking import Tracker
from qfs.execution.runners.cluster import ClusterRunner
from qfs.execution.runners.local import run_locally
from qfs.execution.settings import BackendLike, BackendSettings
from qfs.execution.work import KeptOnWorkers, Phase, RunRequest, Shortcut, Work

T = TypeVar("T")
# Gives each chunk with its result, in any order.
RunChunks = Callable[[Sequence[Chunk]], Iterator[tuple[Chunk, Result]]]


@documented()
class Executor:
    """Plans batches for one backend, executes the plan, and counts what that took.

    Parameters
    ----------
    backend : str, mapping, Backend or an SDK's device, default=None
        Where the circuits run: a name such as "qiskit:aer", or a mapping with the keys of
        ``BackendSettings``, such as ``{"noise": "profile:ibm_heron", "shots": 1000}``. None is the
        built-in simulator "native", without shots or noise. An ``Executor`` lends its open device
        and its budget, so all that are given one share both.
    random_state : int, default=None
        The seed, unless the settings hold one.
    usage : Usage, default=None
        A count to add to.
    ask : callable, default=None
        It gets the backend's name and a ``Cost`` before paid work is sent, and raises to refuse.
    only_plans : bool, default=False
        If true, it needs no budget, starts no cluster and executes nothing.
    max_qubits : int, default=None
        Holds circuits to a width below the device's own.
    stands_in_for : sequence of Executor, default=()
        What it chooses for a model will run on these, so their journal remembers the choices.

    Attributes
    ----------
    settings : BackendSettings
        The checked settings.
    backend : Backend
        The open device.
    shots : int or None
        For each circuit. None means exact values.
    usage : Usage
        What has run so far.

    Examples
    --------
    >>> import qfs
    >>> from qfs.circuits import Batch, Circuit, Expectations, features, gate
    >>> circuit = Circuit(1, [gate("ry", 0, *features(1))])
    >>> executor = qfs.Executor("native")
    >>> (result,) = executor.run([Batch(circuit, [[0.0], [3.1416]], Expectations(("Z",)))])
    >>> result.values.round(6).tolist(), executor.usage.circuits
    ([[1.0], [-1.0]], 2)
    """

    max_qubits: int | None
    cluster: ClusterRunner | None
    _stands_in_for: Sequence["Executor"] = ()

    def __init__(
        self,
        backend: "BackendOrExecutor" = None,
        random_state: int | None = None,
        usage: Usage | None = None,
        *,
        ask: Ask | None = None,
        only_plans: bool = False,
        max_qubits: int | None = None,
        stands_in_for: Sequence["Executor"] = (),
    ) -> None:
        self.seed: int | None = None
        if isinstance(backend, Executor):
            vars(self).update(vars(backend))
            vars(self).pop("identity", None)
            if ask is not None:
                raise InputError("Give `ask` to the executor that opens the device.")
        else:
            self._open(BackendSettings.of(backend), ask, only_plans)
        self.max_qubits = min(filter(None, [max_qubits, self.max_qubits]), default=None)
        self._stands_in_for = stands_in_for or self._stands_in_for
        if only_plans:
            self.only_plans, self.cluster = True, None
        seeds = self.settings.seed, random_state, self.seed
        self.seed = next((seed for seed in seeds if seed is not None), None)
        self.usage = usage or Usage()
        self._finished: Counter[str] = Counter()

    def _open(self, settings: BackendSettings, ask: Ask | None, only_plans: bool) -> None:
        self.settings, self.only_plans, self._repeat = settings, False, 0
        self._first_repeat: dict[str, int] = {}
        self.backend: Backend = opened(settings, needs_budget=not only_plans)
        device = self.capabilities
        self.max_qubits = len(settings.qubits) if settings.qubits else device.max_qubits
        default_shots = None if device.exact else device.default_shots
        self.shots = default_shots if settings.shots == "auto" else settings.shots
        self.guard: Guard | None = None
        self.cluster = None
        self._remote: RemoteRunner | None = None
        if device.journaled or settings.budget is not None:
            tracker = Tracker(self.backend, Journal())
            self.guard = Guard(settings, tracker, ask)
            if device.journaled:  # never on a cluster's workers: there is one journal and budget
                self._remote = RemoteRunner(tracker, self.guard, settings)
        if settings.scheduler is not None and not device.journaled:
            self.cluster = ClusterRunner(settings)
        if self.guard is not None and not only_plans:
            self.guard.check_limits()

    @classmethod
    def of(cls, backend: "BackendOrExecutor") -> "Executor":
        return backend if isinstance(backend, Executor) else cls(backend)

    def __sklearn_clone__(self) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Executor, (self.settings, self.seed)  # a connection cannot be copied

    @property
    def devices(self) -> tuple["Executor", ...]:
        """This executor, and those that it stands in for."""
        return (self, *self._stands_in_for)

    @property
    def fewest_shots(self) -> int | None:
        """For a circuit, here or on the devices that this executor stands in for."""
        counts = (each.shots for each in self.devices)
        return min(filter(None, counts), default=None)

    def for_search(self, shots: int | None = None, seed: int = 0) -> "Executor":
        """A free executor without noise, on which to choose among models."""
        stand_in = BackendSettings.of(self.backend.exact_stand_in())
        return Executor(stand_in.model_copy(update={"shots": shots or "auto"}), seed)

    def for_repeat(self, number: int, firsts: dict[str, int]) -> "Executor":
        """With a stated seed moved on by ``number``. It measures anew what other repeats ran.

        The repeats share ``firsts``, which notes the first of them to run each subject.
        """
        twin = Executor(self)
        twin._first_repeat = firsts
        if self.settings.seed is not None:
            twin.seed = self.settings.seed + number
            twin.settings = self.settings.model_copy(update={"seed": twin.seed})
        twin._repeat = number
        return twin

    @property
    def capabilities(self) -> Capabilities:
        """What the backend can do."""
        return self.backend.capabilities

    @property
    def is_ideal(self) -> bool:
        """Whether there is neither noise nor mitigation. There may be shots."""
        return not self.capabilities.noisy and not self.settings.mitigation

    @property
    def is_exact(self) -> bool:
        """Whether there are no shots, noise or mitigation, so values are the mathematical ones."""
        return self.is_ideal and self.shots is None

    @property
    def takes_shortcuts(self) -> bool:
        """The journal records circuits, so a paid device gets nothing else."""
        return self.is_ideal and not self.capabilities.journaled

    @cached_property
    def identity(self) -> Identity:
        return identify(
            self.backend, self.settings, self.shots, None if self.is_exact else self.seed
        )

    @property
    def is_repeatable(self) -> bool:
        """Whether an earlier answer of the same identity may stand in for a run."""
        mitigations = self.settings.mitigation
        if self.guard or not isinstance(self.settings.name, str):
            return False
        if not self.backend.is_cacheable or not all(map(is_cacheable, mitigations)):
            return False
        is_random = self.shots is not None or bool(mitigations)
        return not is_random or (self.seed is not None and self.capabilities.seeded)

    def check_width(self, n_qubits: int) -> None:
        if (listed := self.settings.qubits) and n_qubits > len(listed):
            raise UnsupportedError(
                f"The circuit needs {n_qubits} qubits, but `qubits` lists {len(listed)}. List "
                "more, or use fewer features or a smaller n_qubits."
            )
        if self.max_qubits is not None and n_qubits > self.max_qubits:
            raise UnsupportedError(
                f"The circuit needs {n_qubits} qubits, but "
                f"{self.settings.imitated or self.backend.name!r} has "
                f"{self.max_qubits}. Use fewer features or a smaller n_qubits, or a larger device."
            )

    def prefers_states(self, circuit: Circuit, n_rows: int) -> bool:
        self.check_width(circuit.n_qubits)
        return self.is_exact and self.backend.prefers_states(circuit, n_rows)

    def own_overlaps(self, circuit: Circuit) -> Overlaps | None:
        """The backend's, unless some setting needs the work as batches."""
        self.check_width(circuit.n_qubits)
        return None if self._needs_batches else self.backend.own_overlaps(circuit)

    @property
    def _needs_batches(self) -> bool:
        """Whether some setting rules out a backend's own ways to exact overlaps."""
        is_placed = self.settings.qubits or self.settings.copies != 1 or self.cluster
        return bool(is_placed) or not self.takes_shortcuts or self.shots is not None

    def held_overlaps(
        self, circuit: Circuit, left: np.ndarray, right: np.ndarray, memory: int
    ) -> HeldOverlaps | None:
        """The backend's, unless some setting needs the work as batches."""
        if self._needs_batches:
            return None
        return self.backend.held_overlaps(circuit, left, right, memory)

    def settled(self, question: Callable[[], str], choose: Callable[[], T]) -> T:
        """A choice, as JSON values, that decides what will be paid for.

        A journaled device keeps the first answer to each question, since another machine or
        another ``C`` might choose otherwise and pay again.
        """
        devices = [each for each in self.devices if each.capabilities.journaled]
        if not devices:
            return choose()
        asked, journal = question(), Journal()
        keys = [digest(each.identity.device, each.shots, asked) for each in devices]
        found = journal.lookup(lambda records: next(filter(None, map(records.choice, keys)), None))
        chosen = found or choose()
        if self.only_plans:
            return chosen
        with journal.open(writing=True) as records:
            kept = [records.keep_choice(key, chosen) for key in keys]
        return kept[0]

    def plan(self, phases: Iterable[Phase]) -> Plan:
        """What these phases would run, in their order. Nothing runs."""
        earlier, runs = Counter(self._finished), []
        for phase in phases:
            for request in phase.runs:
                subject, run = self._planned(request, earlier)
                earlier[subject] += 1
                runs.append(
                    replace(
                        run, phase=phase.name, repeats=phase.repeats, upper_bound=phase.upper_bound
                    )
                )
        # A run checks once it has to send, which work that has begun may never have to.
        if self.only_plans and self.guard is not None and not self.guard.has_begun(runs):
            self.guard.check_device(runs)
        return Plan.of(self.backend.name, runs, self.backend.description)

    def approved(self, phases: Iterable[Phase]) -> AbstractContextManager[None]:
        """Hold the phases against the budget as a whole. Within the block, their plan is executed.

        A backend that is free and has no budget plans each run only as it comes.
        """
        return self.guard.approving(self.plan(phases)) if self.guard else nullcontext()

    def perform(self, work: Work[T]) -> T:
        """Run some work, and return what its ``finish`` makes of the results."""
        return self.usage.timed(work.finish, map(self._answer, work.runs))

    def run(self, batches: Sequence[AnyBatch]) -> list[Result]:
        """Run batches, which share their calibrations and their jobs.

        Parameters
        ----------
        batches : sequence of Batch or PairBatch
            One without shots of its own gets those of the settings.

        Returns
        -------
        list of Result
            One for each batch, after any mitigation.
        """
        return self.perform(Work.of(batches, list))

    def _planned(self, request: RunRequest, earlier: Counter[str]) -> tuple[str, PlannedRun]:
        """Also gives the run's subject: the same subject once more gets new samples."""
        if isinstance(request, Shortcut):
            cost = Cost.of_job(self.backend, request.n_circuits, request.shots or 0)
            return "", PlannedRun(cost, cost, circuits=tuple(filter(None, [request.circuit])))
        batches = request.batches if isinstance(request, KeptOnWorkers) else request
        for batch in batches:
            self.check_width(batch.circuit.n_qubits)
        shares = self.cluster.shares if self.cluster and batches is request else 1
        planner = Planner(self.backend, self.settings, self.shots, self.seed, shares)
        if self.guard is None:
            return "", planner.plan(batches)
        seeds = [self.seed, *(batch.seed for batch in batches)]
        subject = self.identity.of_run(batches, seeds if self.capabilities.seeded else None)
        is_first = self._first_repeat.setdefault(subject, self._repeat) == self._repeat
        planner.name = digest(subject, earlier[subject], *([] if is_first else [self._repeat]))
        run = self.guard.approved_run(planner.name)
        # A tolerance that a fit has chosen since then reads the same shots in another way.
        if run and [b.measurement for b in run.batches] == [b.measurement for b in batches]:
            return subject, replace(run, repeats=1, upper_bound=False)
        if self._remote is not None:
            planner.device = self.identity.device
            kept = self._remote.journal.lookup(lambda records: records.placements(planner.name))
            planner.placements, planner.began_uncompiled = kept or {}, kept == {}
            planner.needs_keys = not self.only_plans or kept is not None
        return subject, planner.plan(batches)

    def _answer(self, request: RunRequest) -> Any:
        if self.only_plans:
            raise UnsupportedError("This executor only plans. Make one without `only_plans`.")
        if self.cluster is None and not isinstance(request, Shortcut | KeptOnWorkers):
            for batch in request:
                self.check_width(batch.circuit.n_qubits)
                self.backend.check_size(batch)
        subject, run = self._planned(request, self._finished)
        run_chunks = self._paid_for(run)
        if isinstance(request, Shortcut):
            answer = self._shortcut(request)
        elif isinstance(request, KeptOnWorkers):
            assert self.cluster is not None
            answer = [self.cluster.start(chunk) for chunk in run.chunks]
        else:
            answer = self._execute(run, run_chunks)
        self._finished[subject] += 1
        self.usage.add(run.cost, run.unmitigated_cost)
        if self.guard is not None:
            self.guard.finished(run)
        return answer

    def _paid_for(self, run: PlannedRun) -> RunChunks:
        """Charge the run. A remote device's results are in the journal once this returns."""
        if run.stages and self.settings.mitigation:
            stages.check_mitigation_fits(run.batches, [each.mitigated for each in run.stages[-1]])
        if self._remote is not None:
            return partial(self._remote.read_results, notes=self._remote.submit_and_wait(run))
        if self.guard is not None:
            self.guard.charge_rehearsal(run)
        return self.cluster.run if self.cluster else partial(run_locally, backend=self.backend)

    def _shortcut(self, shortcut: Shortcut) -> Any:
        answer = shortcut.compute()
        if registry.is_observed("qfs_observe_batch"):
            with suppress(TooLargeError):  # a closed form may stand for no circuit that is built
                batch, result = shortcut.as_batch(answer)
                registry.notify(
                    "qfs_observe_batch", backend=self.backend, batch=batch, result=result
                )
        return answer

    def _execute(self, run: PlannedRun, run_chunks: RunChunks) -> list[Result]:
        remaining, expansions = iter(run.stages), run.expansions

        def run_next_stage(batches: list[AnyBatch]) -> list[Result]:
            stage = next(remaining, ())
            if run.to_calibrate:
                stage = reweighted(stage, batches, self.backend)
            return self._run_stage(stage, run_chunks)

        for mitigation in run.to_calibrate:
            expansions = mitigated(expansions, mitigation, self.backend, run_next_stage)
        results = combined(expansions, run_next_stage(batches_of(expansions)))
        if not self.settings.mitigation:
            return results
        return [stages.clipped(*pair) for pair in zip(results, run.batches, strict=True)]

    def _run_stage(self, stage: Stage, run_chunks: RunChunks) -> list[Result]:
        chunks, done = [chunk for batch in stage for chunk in batch.chunks], {}
        with track(f"Circuits on {self.backend.name}", sum(map(len, chunks))) as advance:
            for chunk, result in run_chunks(chunks):
                done[chunk] = result
                advance(len(chunk))
        return [joined(batch, own, [*map(done.pop, own)]) for _, batch, own in stage]


BackendOrExecutor = BackendLike | Executor


def settings_of(backend: BackendOrExecutor) -> BackendSettings:
    """The checked settings of whatever ``backend=`` takes. It opens nothing."""
    return backend.settings if isinstance(backend, Executor) else BackendSettings.of(backend)
