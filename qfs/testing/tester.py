"""A backend under test: the ways to measure it, and how close each must come to the truth."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.stats import binom

from qfs.circuits import (
    AnyBatch,
    Batch,
    Circuit,
    Expectations,
    Measurement,
    Probabilities,
    Samples,
    States,
)
from qfs.circuits.outcomes import as_weighted, from_samples, from_states
from qfs.core.errors import InputError
from qfs.execution import BackendLike, Executor
from qfs.execution.settings import BackendSettings
from qfs.native.reference import reference_states

FALSE_ALARM = 1e-10  # for one comparison; the suite makes fewer than 50,000
_DEFAULT_SHOTS = 1000


class Mismatch(Exception):
    """The backend's answer is wrong."""


class NotApplicable(Exception):
    """The backend does not claim what the check is about."""


def ideal(circuit: Circuit, values: np.ndarray, measurement: Measurement) -> np.ndarray:
    return from_states(reference_states(circuit, values), measurement)


def shot_slack(shots: int | None) -> float:
    """Hoeffding's bound on the error of a mean of values in an interval of length 1."""
    return 0.0 if shots is None else float(np.sqrt(np.log(2 / FALSE_ALARM) / (2 * shots)))


class Tester:
    def __init__(self, backend: BackendLike, tolerance: float, noise_allowance: float) -> None:
        settings = BackendSettings.of(backend)
        if settings.mitigation:
            raise InputError("The suite checks the backend itself. Leave out `mitigation`.")
        self.executor = Executor(settings.model_copy(update={"shots": "auto", "seed": None}))
        self.backend, self.claims = self.executor.backend, self.executor.capabilities
        self.tolerance = tolerance
        self.allowance = noise_allowance if self.claims.noisy else 0.0
        self.seed = (settings.seed or 0) if self.claims.seeded else None
        wanted = settings.shots if isinstance(settings.shots, int) else _DEFAULT_SHOTS
        self.shots = min(filter(None, [wanted, self.claims.max_shots, self.claims.max_executions]))

    def width(self, wanted: int, least: int = 1) -> int:
        """As many of the wanted qubits as the backend has."""
        width = min(wanted, self.claims.max_qubits or wanted)
        if width < least:
            raise NotApplicable(f"it has fewer than {least} qubits")
        return width

    def measure(self, batch: AnyBatch, sampled: bool = False) -> np.ndarray:
        """The backend's values for the batch as it is, or with the suite's shots and seed."""
        if sampled:
            batch = replace(batch, shots=self.shots, seed=self.seed)
        return self.executor.run([batch])[0].values

    def routes(self, qubits: Sequence[int]) -> Iterator[tuple[Measurement, bool]]:
        """Each measurement on offer that gives probabilities, and whether it takes shots."""
        outcomes = Probabilities(tuple(qubits))
        for exact in (States(), outcomes, as_weighted(outcomes)):
            if exact.kind in self.claims.exact:
                yield exact, False
        for sampled in (Samples(tuple(qubits)), as_weighted(outcomes)):
            if sampled.kind in self.claims.sampled:
                yield sampled, True

    def expect_outcomes(
        self, what: str, circuit: Circuit, values: np.ndarray, qubits: Sequence[int] | None = None
    ) -> None:
        """The outcomes of the qubits (by default all) are the ideal ones, by every route."""
        outcomes = Probabilities(tuple(range(circuit.n_qubits) if qubits is None else qubits))
        expected = ideal(circuit, values, outcomes)
        for measurement, takes_shots in self.routes(outcomes.qubits):
            got = self.measure(Batch(circuit, values, measurement), takes_shots)
            if isinstance(measurement, States):
                got = from_states(got, outcomes)
            elif isinstance(measurement, Samples):
                got = from_samples(got, outcomes).values
            route = f"{what}, by {'sampled' if takes_shots else 'exact'} {measurement.kind}"
            self.expect_probabilities(route, got, expected, takes_shots, self.allowance)

    def expect_means(self, circuit: Circuit, values: np.ndarray, wanted: Expectations) -> None:
        shots = self.executor.shots and self.shots
        got = self.measure(Batch(circuit, values, wanted, shots, self.seed))
        expected, slack = ideal(circuit, values, wanted), 2 * (self.allowance + shot_slack(shots))
        self.expect_close(f"The means of {wanted.paulis}", got, expected, slack)

    def expect_probabilities(
        self, what: str, got: np.ndarray, expected: np.ndarray, sampled: bool, allowance: float
    ) -> None:
        """Compare tables of probabilities, whose columns are outcomes in binary order."""
        if got.shape != expected.shape:
            raise Mismatch(f"{what}: the shape is {got.shape}, not {expected.shape}.")
        low, high = expected - self.tolerance, expected + self.tolerance
        if sampled:
            low = binom.ppf(FALSE_ALARM, self.shots, np.clip(low, 0, 1)) / self.shots - 1e-12
            high = binom.isf(FALSE_ALARM, self.shots, np.clip(high, 0, 1)) / self.shots + 1e-12
        above, below = np.maximum(got - high, 0), np.maximum(low - got, 0)
        distances = np.maximum(above.sum(axis=1), below.sum(axis=1))
        if (wrong := distances > allowance).any():
            row = wrong.argmax()
            outcome = int(np.argmax(above[row] + below[row]))
            bits = f"{outcome:0{got.shape[1].bit_length() - 1}b}"
            raise Mismatch(
                f"{what}: in row {row} the outcome {bits} has the probability "
                f"{got[row, outcome]:.6g}, not {expected[row, outcome]:.6g} (off by "
                f"{abs(got - expected)[row, outcome]:.2g})."
            )

    def expect_close(
        self, what: str, got: np.ndarray, expected: np.ndarray, slack: float | np.ndarray = 0.0
    ) -> None:
        errors = abs(got - expected)
        if not (close := errors <= self.tolerance + slack).all():
            row, column = np.argwhere(~close)[0]
            raise Mismatch(
                f"{what}: row {row}, column {column} is {got[row, column]:.6g}, not "
                f"{expected[row, column]:.6g} (off by {errors[row, column]:.2g})."
            )
