"""A backend under test. Checks state their work as probes, so that it is priced before it runs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from secrets import randbits

import numpy as np

from qfs.backends.asking import without_credentials
from qfs.circuits import (
    AnyBatch,
    Batch,
    Circuit,
    Expectations,
    Measurement,
    Probabilities,
    Result,
    Samples,
    States,
    features,
    gate,
)
from qfs.circuits.outcomes import as_weighted, from_samples, from_states
from qfs.core.errors import InputError
from qfs.execution import BackendLike, BackendSettings, Executor, Phase, PlannedRun
from qfs.execution.budget import Ask
from qfs.testing.jobs import Queue
from qfs.testing.judging import Margin, NotApplicable, ideal
from qfs.testing.stated_noise import allowance

NO_VALUES = np.empty((1, 0))
_DEFAULT_SHOTS = 1000


@dataclass(frozen=True)
class Probe:
    """``judge`` gets a result for each batch, and raises ``Mismatch`` if they are wrong.

    ``noise`` is how far the judge lets noise move them.
    """

    subject: str
    batches: Sequence[AnyBatch]
    judge: Callable[..., None]
    noise: float = 0.0


@dataclass(frozen=True)
class JobProbe(Probe):
    """Its judge gets the record of each job, as soon as they are all queued.

    A judge that sends them again says so in ``sendings``, which the plan counts.
    """

    sendings: int = 1


Probes = Iterator[Probe]


class Tester:
    def __init__(
        self,
        backend: BackendLike,
        tolerance: float = 1e-10,
        noise_allowance: float | None = None,
        ask: Ask | None = None,
        only_plans: bool = False,
    ) -> None:
        settings = BackendSettings.of(backend)
        if settings.mitigation or settings.copies != 1:
            raise InputError(
                "The suite checks the backend itself. Leave out mitigation and copies."
            )
        plain = settings.model_copy(update={"shots": "auto", "seed": None})
        self.executor = Executor(plain, ask=ask, only_plans=only_plans)
        self.backend = self.executor.backend
        self.claims = claims = self.backend.capabilities
        if claims.journaled:  # under a trial of its own, nothing in the journal can answer
            self.executor.settings = plain.model_copy(update={"trial": 2 + randbits(62)})
        self.queue = Queue(self.executor, settings) if claims.remote else None
        if claims.paid and claims.sampled:  # exact values have no price that a budget could cap
            self.claims = replace(claims, exact=frozenset())
        self.tolerance, self.noise_allowance = tolerance, noise_allowance
        self.seed = (settings.seed or 0) if claims.seeded else None
        self.shots = self.allowed_shots(
            settings.shots if isinstance(settings.shots, int) else _DEFAULT_SHOTS
        )

    def redacted(self, text: str) -> str:
        return without_credentials(self.backend, text)

    def allowed_shots(self, wanted: int) -> int:
        claims = self.claims
        enough = max(wanted, claims.min_shots, claims.min_executions)
        return min(filter(None, [enough, claims.max_shots, claims.max_executions]))

    def width(self, wanted: int, least: int = 1) -> int:
        """As many of the wanted qubits as the backend has."""
        chip = self.backend.chip
        width = min(wanted, self.claims.max_qubits or wanted, len(chip.qubits) if chip else wanted)
        if width < least:
            raise NotApplicable(f"it has fewer than {least} qubits")
        return width

    def entangled(self, n_rows: int = 4) -> tuple[Circuit, np.ndarray]:
        """A circuit with complex amplitudes and no symmetry between its qubits, and rows for it."""
        n = self.width(3)
        x = features(2 * n)
        ops = [gate("ry", q, x[q]) for q in range(n)]
        ops += [gate("cx", (q, q + 1)) for q in range(n - 1)]
        ops += [gate("rx", q, x[n + q]) for q in range(n)]
        return Circuit(n, ops), np.random.default_rng(n_rows).uniform(-3, 3, (n_rows, 2 * n))

    def sampled(self, batch: AnyBatch, shots: int | None = None) -> AnyBatch:
        """With the suite's seed, and its shots unless fewer will do."""
        if not self.claims.sampled:
            raise NotApplicable("it takes no shots")
        return replace(batch, shots=self.allowed_shots(shots or self.shots), seed=self.seed)

    def at_best(self, batch: AnyBatch, shots: int | None = None) -> AnyBatch:
        """Exact if it can be."""
        return batch if self.claims.exact else self.sampled(batch, shots)

    def planned(self, batches: Sequence[AnyBatch]) -> PlannedRun:
        return self.executor.plan([Phase("", [batches])]).runs[0]

    def compiled(self, batch: AnyBatch) -> list[tuple[Circuit, Sequence[int]]]:
        """Each circuit that the backend would get for the batch, and the qubits that count."""
        sources = {chunk.source.circuit: chunk.source for chunk in self.planned([batch]).chunks}
        return [
            (circuit, range(circuit.n_qubits))
            if isinstance(source.measurement, States | Expectations)
            else (circuit, source.measurement.qubits)
            for circuit, source in sources.items()
        ]

    def margin(self, batch: AnyBatch) -> Margin:
        """How far the answer may lie from the ideal one."""
        noise = self.noise_allowance if self.claims.noisy else 0.0
        if noise is None:
            stated = [allowance(self.backend, *each) for each in self.compiled(batch)]
            noise = max(stated, default=0.0)
        return Margin(self.tolerance, batch.shots, noise)

    def routes(self, qubits: Sequence[int]) -> Iterator[tuple[Measurement, bool]]:
        """Each measurement on offer that gives probabilities, and whether it takes shots."""
        outcomes = Probabilities(tuple(qubits))
        for exact in (States(), outcomes, as_weighted(outcomes)):
            if exact.kind in self.claims.exact:
                yield exact, False
        for sampled in (Samples(tuple(qubits)), as_weighted(outcomes)):
            if sampled.kind in self.claims.sampled:
                yield sampled, True

    def outcomes(
        self,
        subject: str,
        circuit: Circuit,
        values: np.ndarray = NO_VALUES,
        qubits: Sequence[int] | None = None,
        shots: int | None = None,
    ) -> Probes:
        """The outcomes of the qubits (by default all) are the ideal ones, by every route."""
        wanted = Probabilities(tuple(range(circuit.n_qubits) if qubits is None else qubits))
        expected = ideal(circuit, values, wanted)

        def probe(batch: AnyBatch) -> Probe:
            margin = self.margin(batch)

            def judge(result: Result) -> None:
                got = result.values
                if isinstance(batch.measurement, States):
                    got = from_states(got, wanted)
                elif isinstance(batch.measurement, Samples):
                    got = from_samples(got, wanted).values
                margin.expect_distributions(got, expected)

            return Probe(subject, [batch], judge, margin.noise)

        for measurement, takes_shots in self.routes(wanted.qubits):
            batch = Batch(circuit, values.copy(), measurement)
            yield probe(self.sampled(batch, shots) if takes_shots else batch)

    def means(self, subject: str, batch: AnyBatch, span: float = 1.0) -> Probe:
        """The batch's values, which lie in an interval of length ``span``, are the ideal ones."""
        plain, margin = batch.rows(0, len(batch)), self.margin(batch)
        expected = ideal(plain.circuit, plain.values, plain.measurement)
        return Probe(
            subject,
            [batch],
            lambda got: margin.expect_values(got.values, expected, span),
            margin.noise,
        )
