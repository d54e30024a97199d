"""Runs batches as the backend settings ask."""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from qfs.backends import Backend, Capabilities, open_backend
from qfs.circuits import AnyBatch, Circuit, Result, Samples, States, translate
from qfs.circuits.batch import result_shape
from qfs.circuits.expansion import Expansion, batches_of, combined
from qfs.core import registry
from qfs.core.component import to_plain
from qfs.core.contents import is_cacheable
from qfs.core.digest import derive_seed
from qfs.core.errors import InputError, UnsupportedError
from qfs.core.progress import track
from qfs.execution import stages
from qfs.execution.jobs import Job, joined
from qfs.execution.metering import MeteredRunner
from qfs.execution.runners import Runner, choose_runner
from qfs.execution.settings import BackendLike, BackendSettings
from qfs.execution.shipments import Cost, cost_of
from qfs.execution.work import RemoteWork, Work, is_journaled
from qfs.mitigation import Mitigation

if TYPE_CHECKING:
    from qfs.execution.cluster import ClusterRunner

Calibrate = Callable[[list[AnyBatch]], Sequence[Result] | None]


@dataclass
class Usage:
    """The work done so far. A prepared state counts as one circuit.

    ``mitigation_circuits`` and ``mitigation_shots`` are the part that mitigation added.
    """

    circuits: int = 0
    shots: int = 0
    jobs: int = 0
    seconds: float = 0.0
    mitigation_circuits: int = 0
    mitigation_shots: int = 0

    def add(self, cost: Cost) -> None:
        self.circuits += cost.circuits
        self.shots += cost.shots
        self.jobs += cost.jobs


@dataclass(frozen=True)
class Phase:
    """One call of :meth:`Executor.run` that a model will make, ``repeats`` times over.

    ``upper_bound`` marks work whose size depends on results, and is given at its largest.
    """

    name: str
    batches: Sequence[AnyBatch]
    repeats: int = 1
    upper_bound: bool = False


# Loading a simulator can take seconds, so executors with equal settings share it.
_open_backends: dict[tuple[str, type], Backend] = {}
_MOST_OPEN_BACKENDS = 16


class Executor:
    """Compiles, mitigates, splits and runs batches on one backend, and counts what that took.

    Parameters
    ----------
    backend : str, mapping, Backend or None
        A name, or the ``backend`` block of a config. None is ``"native"``.
    random_state : int, optional
        The seed, unless the settings hold one.
    usage : Usage, optional
        A count to add to.
    """

    def __init__(
        self,
        backend: BackendLike = None,
        random_state: int | None = None,
        usage: Usage | None = None,
    ) -> None:
        self.settings = settings = BackendSettings.of(backend)
        self.usage = usage or Usage()
        self.backend = self._open()
        self._finished: Counter[str] = Counter()
        device = self.capabilities
        self.shots = settings.shots if settings.shots != "auto" else None
        if self.shots is None and not device.exact:
            if settings.shots is None:
                raise UnsupportedError(f"{self.backend.name!r} cannot be exact. Set `shots`.")
            self.shots = device.default_shots
        if settings.seed is not None and not device.seeded:
            raise UnsupportedError(f"{self.backend.name!r} cannot be seeded. Leave out `seed`.")
        if (settings.timeout is not None or settings.trial != 1) and not is_journaled(self.backend):
            raise UnsupportedError(
                f"`timeout` and `trial` are for remote devices, and {self.backend.name!r} runs "
                "here. Leave them out."
            )
        self.seed = random_state if settings.seed is None else settings.seed
        self.mitigations = sorted(settings.mitigation, key=lambda m: (m.order, type(m).__name__))

    @classmethod
    def of(cls, backend: "BackendLike | Executor") -> "Executor":
        return backend if isinstance(backend, Executor) else cls(backend)

    def for_search(self) -> "Executor":
        """The built-in engine, exact. If that is this backend, any truncation asked for stays."""
        built_in = self.capabilities.closed_forms and not self.capabilities.noisy
        return Executor({"options": self.settings.options} if built_in else None)

    def _open(self) -> Backend:
        settings = self.settings
        if isinstance(settings.name, Backend):
            if settings.noise is not None or settings.options:
                raise InputError("Give `noise` and `options` to the Backend object's constructor.")
            return settings.name
        vendor = registry.lookup("backend", settings.name.strip().partition(":")[0].lower())
        try:
            description = json.dumps(to_plain([settings.name, settings.noise, settings.options]))
        except TypeError as error:
            raise InputError(f"`options` must hold numbers, text and lists: {error}.") from None
        if (backend := _open_backends.get((description, vendor))) is None:
            backend = open_backend(settings.name, *deepcopy((settings.noise, settings.options)))
            if backend.is_cacheable:
                if len(_open_backends) >= _MOST_OPEN_BACKENDS:
                    _open_backends.clear()
                _open_backends[description, vendor] = backend
        return backend

    @property
    def capabilities(self) -> Capabilities:
        return self.backend.capabilities

    @cached_property
    def runner(self) -> Runner:
        return choose_runner(self.backend, self.settings, self.cluster)

    @cached_property
    def cluster(self) -> "ClusterRunner | None":
        """The workers that run the jobs. Paid ones stay here, with the one journal and budget."""
        if self.settings.scheduler is None or is_journaled(self.backend):
            return None
        from qfs.execution.cluster import ClusterRunner

        return ClusterRunner(self.settings)

    @property
    def is_ideal(self) -> bool:
        """No noise and no mitigation: with no shots either, values are the mathematical ones."""
        return not self.capabilities.noisy and not self.mitigations

    @property
    def is_exact(self) -> bool:
        return self.is_ideal and self.shots is None

    @property
    def identity(self) -> Any:
        """Equal for executors that give equal answers; None where answers may not be reused."""
        random = self.shots is not None or bool(self.mitigations)
        if isinstance(self.settings.name, Backend) or is_journaled(self.backend):
            return None
        if not self.backend.is_cacheable or not all(map(is_cacheable, self.mitigations)):
            return None
        if random and (self.seed is None or not self.capabilities.seeded):
            return None
        copies = self.settings.copies
        mitigations = tuple((type(m), repr(m)) for m in self.mitigations)
        return self.backend, self.shots, self.seed if random else None, mitigations, copies

    def prefers_states(self, circuit: Circuit, n_rows: int) -> bool:
        stages.check_width(circuit.n_qubits, self.backend)
        return self.is_exact and self.backend.prefers_states(circuit, n_rows)

    def run(self, batches: Sequence[AnyBatch]) -> list[Result]:
        """One result for each batch. A batch without shots of its own gets the settings'."""
        started = time.perf_counter()
        work = self._work(batches)
        work.shares = self.cluster.shares if self.cluster else 1
        runner, plain = self.runner, self._placed(batches, work)
        if isinstance(runner, MeteredRunner):
            runner.prepare(self._jobs(plain, work), work)
        run_as_given = partial(self._run_as_given, work=work)
        expansions = self._mitigated(plain, run_as_given)
        if self.mitigations:
            stages.check_mitigation_fits(batches, batches_of(expansions))
        results = combined(expansions, run_as_given(batches_of(expansions)))
        self._finished[work.subject] += 1
        self.usage.add(spent := self.cost(work.done))
        self.usage.seconds += time.perf_counter() - started
        if not self.mitigations:
            return results
        needed = self.cost(job for _, jobs in self._split(batches_of(plain), work) for job in jobs)
        self.usage.mitigation_circuits += spent.circuits - needed.circuits
        self.usage.mitigation_shots += spent.shots - needed.shots
        return [stages.clipped(*pair) for pair in zip(results, batches, strict=True)]

    def jobs(self, batches: Sequence[AnyBatch]) -> list[Job]:
        """The jobs that :meth:`run` would send, calibrations included. Nothing runs."""
        work = self._work(batches)
        return self._jobs(self._placed(batches, work), work)

    def cost(self, jobs: Iterable[Job]) -> Cost:
        """What the device counts and charges for the jobs of one run."""
        return cost_of(jobs, self.backend, packed=self.settings.copies != 1)

    def check_affordable(self, phases: Iterable[Phase]) -> None:
        """Refuse work that would pass the budget, before its first job."""
        if isinstance(self.runner, MeteredRunner):
            self.runner.check_affordable([(phase, self.jobs(phase.batches)) for phase in phases])

    def _work(self, batches: Sequence[AnyBatch]) -> Work:
        if is_journaled(self.backend):
            return RemoteWork(self.backend, self.settings, batches, self.seed, self._finished)
        return Work(self.backend, self.settings)

    def _jobs(self, plain: list[Expansion], work: Work) -> list[Job]:
        groups: list[list[AnyBatch]] = []
        groups.append(batches_of(self._mitigated(plain, groups.append)))
        return [job for group in groups for _, jobs in self._split(group, work) for job in jobs]

    def _placed(self, batches: Sequence[AnyBatch], work: Work) -> list[Expansion]:
        expansions = []
        for position, batch in enumerate(batches):
            stages.check_width(batch.circuit.n_qubits, self.backend)
            stages.check_measurement(batch)
            if batch.shots is None and not isinstance(batch.measurement, States):
                batch = replace(batch, shots=self.shots)
            batch = work.seeded(self._seeded(batch, position), position)
            batch = stages.compiled(batch, self.backend, work.compile)
            direct = not self.mitigations and stages.answers_directly(batch, self.capabilities)
            copies = work.spread(batch)
            expansions.append(copies if direct else copies.then(stages.in_z_basis))
        return expansions

    def _mitigated(self, expansions: list[Expansion], calibrate: Calibrate) -> list[Expansion]:
        for mitigation in self.mitigations:
            expansions = self._mitigate(expansions, mitigation, calibrate)
        return expansions

    def _seeded(self, batch: AnyBatch, position: int) -> AnyBatch:
        """Different work draws different samples under one seed, and the same work the same."""
        seed = self.seed if batch.seed is None else batch.seed
        if seed is None or (batch.shots is None and not self.mitigations):
            return batch
        return replace(batch, seed=derive_seed(int(seed), position, batch.digest))

    def _mitigate(
        self, expansions: list[Expansion], mitigation: Mitigation, calibrate: Calibrate
    ) -> list[Expansion]:
        distinct: dict[str, AnyBatch] = {}
        needs: dict[int, list[str]] = {}
        for batch in batches_of(expansions):
            needs[id(batch)] = []
            for calibration in mitigation.calibrations(batch):
                distinct.setdefault(calibration.digest, replace(calibration, seed=batch.seed))
                needs[id(batch)].append(calibration.digest)
        results = calibrate(list(distinct.values())) if distinct else []
        known = None if results is None else dict(zip(distinct, results, strict=True))

        def expand(batch: AnyBatch) -> Expansion:
            calibrations = None if known is None else [known[key] for key in needs[id(batch)]]
            return mitigation.expand(batch, self.capabilities, calibrations)

        return [expansion.then(expand) for expansion in expansions]

    def _split(self, batches: Sequence[AnyBatch], work: Work) -> list[tuple[AnyBatch, list[Job]]]:
        gates = self.capabilities.gates
        parts = []
        for position, batch in enumerate(batches):
            batch = batch.transformed(lambda circuit: translate(circuit, gates)).lowered()
            if batch.seed is not None:
                batch = replace(batch, seed=derive_seed(batch.seed, position, batch.circuit.digest))
            parts.append((batch, work.split(batch)))
        return parts

    def _run_as_given(self, batches: Sequence[AnyBatch], work: Work) -> list[Result]:
        parts = self._split(batches, work)
        done: dict[Job, Result] = {}
        total = sum(len(batch) for batch in batches)
        with track(f"Circuits on {self.backend.name}", total) as advance:
            for job, result in self.runner.run([job for _, jobs in parts for job in jobs]):
                done[job] = result
                work.done.append(job)
                advance(len(job))
        return [_assembled(batch, jobs, [done.pop(job) for job in jobs]) for batch, jobs in parts]


def _assembled(batch: AnyBatch, jobs: list[Job], results: list[Result]) -> Result:
    if not results:
        kinds: dict[type, type] = {States: complex, Samples: np.uint8}
        kind = kinds.get(type(batch.measurement), float)
        values: np.ndarray = np.empty(result_shape(batch), dtype=kind)
        sampled = batch.shots is not None and not isinstance(batch.measurement, Samples)
        return Result(values, values if sampled else None)
    result = joined(jobs, results)
    circuit = batch.circuit
    info = {"depth": circuit.depth, "two_qubit_gates": circuit.two_qubit_gates}
    layout = {} if circuit.layout is None else {"layout": list(circuit.layout)}
    return replace(result, info=info | layout | result.info)
