"""``qiskit:aer``."""

from dataclasses import replace
from functools import cached_property, lru_cache, reduce
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt, model_validator
from qiskit import QuantumCircuit
from qiskit.quantum_info import Pauli
from qiskit_aer import AerSimulator, noise

from qfs.backends import Backend, Capabilities, Options
from qfs.backends.counts import from_counted
from qfs.backends.noisy import NoisySimulator
from qfs.backends.simulators import run_in_blocks, state_bytes
from qfs.circuits import (
    GATES,
    Batch,
    Circuit,
    Expectations,
    Measurement,
    Op,
    Probabilities,
    Result,
    Samples,
    States,
    Weighted,
)
from qfs.circuits.outcomes import from_distribution
from qfs.core.digest import derive_seed
from qfs.core.errors import BackendError, InputError, UnsupportedError
from qfs_qiskit.convert import noise_label, to_qiskit

_MPS = "matrix_product_state"
_WIDEST_MPS_AS_A_VECTOR = 16
_WIDEST_ON_ONE_THREAD = 13  # above it Aer shares out each state, and fuses gates
WIDEST_UNFUSED = 5  # merging gates with their noise pays from fewer qubits than Aer assumes

# Aer's parameter_binds passes over controlled rotations, and silently runs them at the angle 0.
UNBINDABLE_GATES = frozenset({"cp", "crx", "cry", "crz"})


class AerOptions(Options):
    """All but ``sampler`` have the name and meaning of an ``AerSimulator`` option.

    Aer takes longer to draw a small circuit's shots than to simulate it. So where there are no
    more outcomes than shots, they are drawn from Aer's probabilities, unless ``sampler`` is "aer".
    """

    sampler: Literal["automatic", "aer"] = "automatic"
    method: Literal[
        "automatic", "statevector", "density_matrix", "matrix_product_state", "tensor_network"
    ] = "automatic"
    device: Literal["CPU", "GPU"] = "CPU"
    precision: Literal["double", "single"] = "double"
    max_parallel_threads: PositiveInt | None = None
    matrix_product_state_max_bond_dimension: PositiveInt | None = None
    matrix_product_state_truncation_threshold: NonNegativeFloat | None = None

    @model_validator(mode="after")
    def _fit_the_method(self) -> "AerOptions":
        for name, value in self.get_params().items():
            if name.startswith(_MPS) and value is not None and self.method != _MPS:
                raise InputError(f"{name} has no effect unless you set method: {_MPS}.")
        if self.method == _MPS and (self.device, self.precision) != ("CPU", "double"):
            raise InputError(f"Aer runs {_MPS} only on the CPU, in double precision.")
        if self.method == "tensor_network" and self.device != "GPU":
            raise InputError("Aer runs tensor_network only with device: GPU.")
        return self


class AerBackend(Backend):
    """Runs each batch as one parametrised circuit with a table of bindings."""

    cacheable = True
    Options: ClassVar[type[Options]] = AerOptions

    @property
    def method(self) -> str:
        # Left to choose, Aer takes Clifford circuits to a method that has no state vector.
        return "statevector" if self.options.method == "automatic" else self.options.method

    @cached_property
    def simulator(self) -> AerSimulator:
        if self.options.device not in AerSimulator().available_devices():
            raise UnsupportedError(
                "Aer finds no GPU. It needs an NVIDIA GPU with CUDA, and the package "
                "qiskit-aer-gpu in place of qiskit-aer. Or leave out the option `device`."
            )
        chosen = self.options.model_dump(exclude={"sampler"}, exclude_none=True)
        return AerSimulator(**chosen | {"method": self.method})

    @cached_property
    def capabilities(self) -> Capabilities:
        states = set() if self.method == "density_matrix" else {"states"}
        offered = self.simulator.configuration().basis_gates
        return Capabilities(
            exact=frozenset({"probabilities", "expectations", *states}),
            sampled=frozenset({"samples", "weighted"}),
            gates=(GATES.keys() - UNBINDABLE_GATES) & set(offered),
        )

    def prefers_states(self, circuit: Circuit, n_rows: int) -> bool:
        too_wide = self.method == _MPS and circuit.n_qubits > _WIDEST_MPS_AS_A_VECTOR
        return not too_wide and super().prefers_states(circuit, n_rows)

    def run(self, batch: Batch) -> Result:
        if self.method in ("statevector", "density_matrix") and self.options.device == "CPU":
            state_bytes(batch.circuit.n_qubits, mixed=self.method == "density_matrix")
        measurement = batch.measurement
        if batch.shots is None:
            return Result(self._exact(batch, measurement))
        assert isinstance(measurement, Samples | Weighted)
        n_outcomes = 2 ** len(measurement.qubits)
        if self.options.sampler == "aer" or n_outcomes > batch.shots:
            rows = self.execute(*_measured(batch.circuit, Samples(measurement.qubits)), batch)
            counts = [data["counts"] for data in rows]  # far faster to get than single shots
            return from_counted(counts, measurement, batch.shots, batch.seed, base=16)
        # Under one seed, each platform in a comparison still has shot noise of its own.
        seed = None if batch.seed is None else derive_seed(batch.seed, "aer")
        every = Probabilities(measurement.qubits)
        return run_in_blocks(
            replace(batch, seed=seed), 16 * n_outcomes, lambda block: self._exact(block, every)
        )

    def _exact(self, batch: Batch, measurement: Measurement) -> np.ndarray:
        late = self.method == "statevector" and self._is_small(batch.circuit.n_qubits)
        circuit, slots = _measured(batch.circuit, measurement)
        rows = self.execute(circuit, slots, batch, shots=1, runtime_parameter_bind_enable=late)
        if isinstance(measurement, States):
            return np.array([data["statevector"].data for data in rows])
        if isinstance(measurement, Expectations):
            return np.array([[data[pauli] for pauli in measurement.paulis] for data in rows])
        if "zeros" in rows[0]:
            return np.array([data["zeros"] for data in rows])
        assert isinstance(measurement, Probabilities)
        return from_distribution(np.array([data["probabilities"] for data in rows]), measurement)

    def _is_small(self, n_qubits: int) -> bool:
        size = n_qubits * (2 if self.method == "density_matrix" else 1)
        return self.options.device == "CPU" and size <= _WIDEST_ON_ONE_THREAD

    def execute(
        self, circuit: QuantumCircuit, slots: Any, batch: Batch, **run_options: Any
    ) -> list[dict[str, Any]]:
        at_once = 0 if self._is_small(circuit.num_qubits) else 1  # 0 is all
        settings = {"method": self.method, "max_parallel_experiments": at_once, **run_options}
        return execute(self.simulator, circuit, slots, batch, **settings)


def execute(
    simulator: AerSimulator, circuit: QuantumCircuit, slots: Any, batch: Batch, **run_options: Any
) -> list[dict[str, Any]]:
    """Aer's data for each row of the batch, whose columns are bound to ``slots``."""
    settings = {
        "shots": batch.shots or 1,
        "seed_simulator": int(np.random.default_rng(batch.seed).integers(2**62)),
        **run_options,
    }
    if circuit.num_parameters:
        binds = dict(zip(slots, batch.values.T.tolist(), strict=True))
        result = simulator.run(circuit, parameter_binds=[binds], **settings).result()
    else:
        result = simulator.run([circuit] * len(batch), **settings).result()
    if not result.success:
        raise BackendError(f"Aer failed: {result.status}. Check its options.")
    return [vars(row.data) for row in result.results]


class NoisyAerOptions(AerOptions):
    """Aer's other methods draw noise shot by shot, with draws that overlap between rows."""

    method: Literal["automatic", "density_matrix"] = "automatic"
    sampler: Literal["automatic"] = "automatic"


class NoisyAerBackend(NoisySimulator, AerBackend):
    """Aer evolves each row's density matrix, with its own channels after the gates."""

    cacheable = True
    Options: ClassVar[type[Options]] = NoisyAerOptions

    @property
    def method(self) -> str:
        return "density_matrix"

    @cached_property
    def _errors(self) -> dict[int, Any]:
        damping = noise.amplitude_damping_error(self.model.amplitude_damping).compose(
            noise.phase_damping_error(self.model.phase_damping)
        )
        return {
            n: noise.depolarizing_error(self.model.depolarizing(n), n).compose(
                reduce(noise.QuantumError.tensor, [damping] * n)
            )
            for n in (1, 2)
        }

    def error(self, circuit: Circuit, op: Op) -> Any:
        """Aer's ``QuantumError`` that follows a gate, or None."""
        return self._errors[len(op.qubits)]

    def true_distribution(self, batch: Batch, qubits: tuple[int, ...]) -> np.ndarray:
        model = noise.NoiseModel()
        for (label, on), op in {
            (noise_label(op), op.qubits): op for op in batch.circuit.gates
        }.items():
            if (error := self.error(batch.circuit, op)) is not None:
                model.add_quantum_error(error, label, on)
        circuit, slots = to_qiskit(batch.circuit)
        circuit.save_probabilities(qubits[::-1])  # Qiskit's first qubit is the least significant
        rows = self.execute(
            circuit, slots, batch, shots=1, noise_model=model, fusion_threshold=WIDEST_UNFUSED
        )
        return np.array([data["probabilities"] for data in rows])


@lru_cache(maxsize=32)
def _measured(circuit: Circuit, measurement: Measurement) -> tuple[QuantumCircuit, list[Any]]:
    """Qiskit's circuit with what Aer is to save, and the parameter for each column."""
    n = circuit.n_qubits
    # Qiskit's qubit 0 is the least significant bit, so mirroring gives the core's order.
    built, slots = to_qiskit(circuit, range(n - 1, -1, -1))
    qubits = () if isinstance(measurement, States | Expectations) else measurement.qubits
    measured = [n - 1 - q for q in reversed(qubits)]
    if isinstance(measurement, States):
        built.save_statevector()
    elif isinstance(measurement, Samples):
        built = QuantumCircuit(n, len(measured)).compose(built)
        built.measure(measured, range(len(measured)))
    elif isinstance(measurement, Expectations):
        for pauli in set(measurement.paulis):
            built.save_expectation_value(Pauli(pauli), range(n), label=pauli)
    elif measurement == Probabilities.of_zeros(range(n)):
        built.save_amplitudes_squared([0], label="zeros")
    else:
        built.save_probabilities(measured)
    return built, list(slots)
