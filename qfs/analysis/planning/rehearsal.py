"""A kernel on a sample of rows, simulated on ``native`` under a device's noise. No job is sent.

The noise is simulated once. What any number of shots would measure is then drawn from that.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.spatial.distance import squareform

from qfs.backends import Backend, Device, Noise, NoiseModel
from qfs.backends.device_noise import omissions
from qfs.circuits import Result
from qfs.core.errors import TooLargeError
from qfs.execution import BackendSettings, Executor, Phase, Plan
from qfs.kernels import Kernel
from qfs.kernels.fidelity import FidelityKernel
from qfs.kernels.gram import rms_of_pairs
from qfs.kernels.histograms import TolerantMatrix
from qfs.kernels.projected import ProjectedKernel

_WIDE, _WIDEST_STATE = 14, 30
_AMPLITUDES_IN_A_SECOND = 3e9
# Where the sample is too slow even at its smallest, it may take this many times as long.
_PATIENCE = 8
_USUAL_SHOTS = 1000


@dataclass(frozen=True, eq=False)
class StandIn:
    """``native`` as a device: with its noise, qubits and mitigation, and without shots.

    ``expansion`` is the factor by which mitigation multiplies the circuits, and ``caveats`` are
    sentences on what it leaves out.
    """

    executor: Executor
    ideal: Executor
    shots: int | None
    states_shots: bool
    expansion: float
    caveats: tuple[str, ...] = ()

    @classmethod
    def of(cls, device: Executor, plan: Plan) -> "StandIn":
        ideal, settings, caveats = device.for_search(), device.settings, []
        kept: dict[str, Any] = {"mitigation": settings.mitigation}
        if not device.capabilities.noisy:
            kept |= {"options": ideal.settings.options}
        elif (noise := _noise_of(device)) is not None:
            kept |= {"noise": noise, "qubits": settings.qubits}
        else:
            caveats.append(
                f"{device.backend.name} does not describe its noise, so only its shots are judged."
            )
        if settings.copies != 1:
            caveats.append("The rehearsal runs on the qubits of the first copy, which are best.")
        executor = Executor(BackendSettings(shots=None, seed=0).model_copy(update=kept))
        if (described := executor.backend.description) is not None:
            caveats.append(omissions(described))
        ratios = [run.cost.circuits / (run.unmitigated_cost.circuits or 1) for run in plan.runs]
        shots = device.shots, settings.shots != "auto"
        return cls(executor, ideal, *shots, min(ratios, default=1), tuple(caveats))

    def changed(self, **settings: Any) -> "StandIn":
        return replace(self, executor=Executor(self.executor.settings.model_copy(update=settings)))

    @property
    def without_noise(self) -> "StandIn":
        return replace(self, executor=self.ideal, caveats=())

    def affordable_rows(self, kernel: Kernel, X: np.ndarray, fewest: int, seconds: float) -> int:
        """How many of the rows can be rehearsed in about so many seconds, by estimate."""
        kernel, circuit = _expected(kernel), kernel.feature_map.encode(X[:1])[0]
        runs, amplitudes = 1 if _is_binomial(kernel, self.executor) else 2, 0.0
        # Means may come from light cones, which a noisy run's estimate covers.
        may_be_whole = circuit.n_qubits <= _WIDEST_STATE and not self.executor.capabilities.noisy
        if may_be_whole or _compares_pairs(kernel, X, self.ideal):
            has_formula = kernel.feature_map.closed_form(X[:1], X[:1]) is not None
            if not has_formula and self.ideal.prefers_states(circuit, len(X)):
                amplitudes = 2.0 ** min(circuit.n_qubits, 100)

        if not (amplitudes or self.executor.capabilities.noisy) and circuit.n_qubits > _WIDE:
            X = X[: 2 * fewest]  # nothing estimates the time of matrix product states

        def needed(n_rows: int) -> float:
            ideal = n_rows * amplitudes * (len(circuit.ops) + n_rows) / _AMPLITUDES_IN_A_SECOND
            return ideal + runs * self.seconds(partial(kernel.phases, "", X[:n_rows], None))

        return rows_within(needed, fewest, len(X), seconds)

    def seconds(self, phases: Callable[[Executor], Iterable[Phase]]) -> float:
        """An estimate of the time that simulating the noise of these phases takes."""
        if not self.executor.capabilities.noisy:
            return 0.0
        # Merely planning a wide circuit's twirled and folded copies would take many seconds.
        plain = self.changed(mitigation=[]).executor
        chunks = [chunk for run in plain.plan(phases(plain)).runs for chunk in run.chunks]
        factor = 1.5 * self.expansion if self.executor.settings.mitigation else 1
        return factor * sum(plain.backend.effort(chunk.batch()) for chunk in chunks)


def rows_within(needed: Callable[[int], float], fewest: int, most: int, seconds: float) -> int:
    """The rows whose ``needed`` seconds, by estimate, are about so many.

    No clock is read, so that a plan comes out the same on every machine.
    """
    fewest = min(fewest, most)
    if (least := needed(fewest)) > _PATIENCE * seconds:
        raise TooLargeError(f"Even {fewest} rows would take about {least:,.0f} seconds.")
    # Much of a wide circuit's time is spent once, however few the rows.
    rows, seconds = most, max(seconds, 1.3 * least)
    while rows > fewest and (estimate := needed(rows)) > seconds:
        rows = max(fewest, int(rows * np.clip(seconds / estimate, 0.25, 0.8)))
    return rows


def _noise_of(device: Executor) -> Noise:
    """A free backend is imitated through its own channels, and a real one by its description."""
    backend, settings = device.backend, device.settings
    if isinstance(backend.noise, NoiseModel | Device | str):
        return backend.noise
    described = backend.description
    if described is not None and set(described.median_errors.values()) == {None}:
        described = None
    has_channels = type(backend).channels is not Backend.channels
    is_known_by_name = isinstance(settings.name, str) and not (settings.options or settings.noise)
    if has_channels and is_known_by_name and not (described and device.capabilities.journaled):
        return settings.backend_name
    return described


@dataclass(frozen=True, eq=False)
class Rehearsal:
    """``ideal`` and ``noisy`` hold what the circuits measure, as means over endless shots.

    That is the Gram matrix where circuits compare pairs, and else a vector for each of the prepared
    rows ``X``. Reading them raises ``TooLargeError`` where no method can simulate them.
    """

    kernel: Kernel
    X: np.ndarray
    stand_in: StandIn

    @cached_property
    def ideal(self) -> Result:
        return _measured(_expected(self.kernel), self.X, self.stand_in.ideal)

    @cached_property
    def noisy(self) -> Result:
        if self.stand_in.executor.is_exact:
            return self.ideal
        return _measured(_expected(self.kernel), self.X, self.stand_in.executor)

    @property
    def bit_flips(self) -> int:
        """The tolerance, as stated or as the rehearsal chose it."""
        return self.noisy.bit_flips if isinstance(self.noisy, TolerantMatrix) else 0

    @cached_property
    def _has_pairs(self) -> bool:
        return _compares_pairs(self.kernel, self.X, self.stand_in.ideal)

    def _table(self, values: np.ndarray) -> np.ndarray:
        """A column for each measured quantity, which varies down the column with the data."""
        return values[np.triu_indices(len(values), 1)][:, None] if self._has_pairs else values

    def spread(self, values: np.ndarray) -> float:
        """The standard deviation of measured values across the data."""
        return float(np.sqrt(self._table(values).var(axis=0).mean()))

    @property
    def shots(self) -> int | None:
        """For each circuit. A shadow's snapshots are one shot each, unless shots are stated."""
        is_single = _snapshots(self.kernel) and not self.stand_in.states_shots
        return 1 if is_single else self.stand_in.shots

    @property
    def counts_an_event(self) -> bool:
        """Whether the values are probabilities, and not means of shots that give 1 or -1."""
        return _is_inversion(self.kernel)

    @property
    def caveats(self) -> tuple[str, ...]:
        return self.stand_in.caveats

    @cached_property
    def _sampled(self) -> Result:
        executor = self.stand_in.changed(shots=self.shots or _USUAL_SHOTS).executor
        return _measured(_expected(self.kernel), self.X, executor)

    @cached_property
    def shot_variances(self) -> np.ndarray:
        """Of each measured value, had it one shot."""
        raw = self._table(self.noisy.unmitigated)
        variances = np.maximum(raw * (1 - raw) if self.counts_an_event else 1 - raw**2, 0)
        if not _is_binomial(self.kernel, self.stand_in.executor) and variances.any():
            # Mitigation magnifies shot noise at least as it does the signal. A run shows how much.
            errors = self._table(self._sampled.values - self.noisy.values)
            seen = np.mean(errors**2) * (self.shots or _USUAL_SHOTS) / variances.mean()
            gain = self.spread(self.noisy.values) / (self.spread(self.noisy.unmitigated) or np.inf)
            variances = variances * (seen if self.noisy.raw is None else max(seen, gain**2))
        return variances * 3 / count if (count := _snapshots(self.kernel)) else variances

    def gram(self, shots: int | None, rng: np.random.Generator) -> np.ndarray:
        """One draw of the training matrix that so many shots would give."""
        return self._as_gram(self.drawn(shots, rng))

    def drawn(self, shots: int | None, rng: np.random.Generator) -> np.ndarray:
        """One draw of what the circuits measure."""
        if shots is None:
            return self.noisy.values
        values = self._table(self.noisy.values)
        if self._has_pairs and _is_binomial(self.kernel, self.stand_in.executor):
            values = rng.binomial(shots, values.clip(0, 1)) / shots
        else:
            values = rng.normal(values, np.sqrt(self.shot_variances / shots))
        if not self._has_pairs:
            return values.clip(-1, 1)
        if self.noisy.raw is not None:
            values = values.clip(0, 1)
        return squareform(values[:, 0]) + np.diag(self.noisy.values.diagonal())

    @property
    def exact_gram(self) -> np.ndarray:
        return self._as_gram(self.ideal.values)

    @property
    def kernel_rmse(self) -> float:
        """Between the exact Gram matrix and the one that the device's shots give."""
        is_drawn = _is_binomial(self.kernel, self.stand_in.executor) or _snapshots(self.kernel)
        if self.shots is None or is_drawn:
            measured = self.gram(self.shots, np.random.default_rng(0))
        else:
            measured = self._as_gram(self._sampled.values)
        return rms_of_pairs(measured - self.exact_gram)

    def _as_gram(self, values: np.ndarray) -> np.ndarray:
        if self._has_pairs:
            return values
        return self.kernel.frozen(values).compare(Result(values), None, self.stand_in.ideal).values


def _compares_pairs(kernel: Kernel, X: np.ndarray, ideal: Executor) -> bool:
    return not kernel.embedding(X[:1], ideal).runs


def _measured(kernel: Kernel, X: np.ndarray, executor: Executor) -> Result:
    if _compares_pairs(kernel, X, executor):
        return kernel.matrix(X, None, executor)
    return kernel.embed(X, executor)


def _snapshots(kernel: Kernel) -> int | None:
    return kernel.shadows if isinstance(kernel, ProjectedKernel) else None


def _expected(kernel: Kernel) -> Kernel:
    """A shadow estimates the means that three circuits give, which are far quicker to simulate."""
    return kernel.simplest() if _snapshots(kernel) else kernel


def _is_inversion(kernel: Kernel) -> bool:
    return isinstance(kernel, FidelityKernel) and kernel.test == "inversion"


def _is_binomial(kernel: Kernel, executor: Executor) -> bool:
    """Whether each value is a plain mean of shots with two outcomes, whose variance is known."""
    is_plain = _is_inversion(kernel) or isinstance(kernel, ProjectedKernel)
    return is_plain and not executor.settings.mitigation
