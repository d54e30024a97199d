"""``qiskit:aer`` without noise."""

from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt, model_validator
from qiskit import QuantumCircuit
from qiskit.quantum_info import Pauli
from qiskit_aer import AerSimulator

from qfs.backends import Backend, Capabilities, Options
from qfs.backends.simulators import state_bytes
from qfs.circuits import GATES, Batch, Circuit, Expectations, Probabilities, Result, Samples
from qfs.circuits.outcomes import from_distribution
from qfs.core.errors import BackendError, InputError, UnsupportedError
from qfs_qiskit.convert import to_qiskit
from qfs_qiskit.counts import from_aer_counts

_MPS = "matrix_product_state"
_WIDEST_MPS_AS_A_VECTOR = 16

# Aer's parameter_binds passes over controlled rotations, and silently runs them at the angle 0.
BINDABLE_GATES = frozenset(GATES) - {"cp", "crx", "cry", "crz"}


class AerOptions(Options):
    """Each has the name and meaning of an ``AerSimulator`` option."""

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


def simulator_for(options: AerOptions, **overrides: Any) -> AerSimulator:
    if options.device not in AerSimulator().available_devices():
        raise UnsupportedError(
            "Aer finds no GPU. It needs an NVIDIA GPU with CUDA, and the package qiskit-aer-gpu in "
            "place of qiskit-aer. Or leave out the option `device`."
        )
    chosen = {name: value for name, value in options.get_params().items() if value is not None}
    return AerSimulator(**chosen | overrides)


class AerBackend(Backend):
    """Runs each batch as one parametrised circuit with a table of bindings."""

    Options: ClassVar[type[Options]] = AerOptions

    @property
    def method(self) -> str:
        # Left to choose, Aer takes Clifford circuits to a method that has no state vector.
        return "statevector" if self.options.method == "automatic" else self.options.method

    @cached_property
    def simulator(self) -> AerSimulator:
        return simulator_for(self.options, method=self.method)

    @cached_property
    def capabilities(self) -> Capabilities:
        states = set() if self.method == "density_matrix" else {"states"}
        return Capabilities(
            exact=frozenset({"probabilities", "expectations", *states}),
            sampled=frozenset({"samples", "weighted"}),
            gates=BINDABLE_GATES.intersection(self.simulator.configuration().basis_gates),
        )

    def prefers_states(self, circuit: Circuit, n_rows: int) -> bool:
        too_wide = self.method == _MPS and circuit.n_qubits > _WIDEST_MPS_AS_A_VECTOR
        return not too_wide and super().prefers_states(circuit, n_rows)

    def run(self, batch: Batch) -> Result:
        n, measurement = batch.circuit.n_qubits, batch.measurement
        if self.method in ("statevector", "density_matrix") and self.options.device == "CPU":
            state_bytes(n, mixed=self.method == "density_matrix")
        # Qiskit's qubit 0 is the least significant bit, so mirroring gives the core's order.
        circuit, slots = to_qiskit(batch.circuit, range(n - 1, -1, -1))
        measured = [n - 1 - q for q in reversed(getattr(measurement, "qubits", ()))]

        def saved(key: str) -> list[Any]:
            return [data[key] for data in self.execute(circuit, slots, batch)]

        if batch.shots is not None:
            circuit = QuantumCircuit(n, len(measured)).compose(circuit)
            circuit.measure(measured, range(len(measured)))
            return from_aer_counts(saved("counts"), batch)
        assert not isinstance(measurement, Samples)
        if isinstance(measurement, Expectations):
            for k, pauli in enumerate(measurement.paulis):
                circuit.save_expectation_value(Pauli(pauli), range(n), label=str(k))
            labels = [str(k) for k in range(len(measurement.paulis))]
            rows = self.execute(circuit, slots, batch)
            return Result(np.array([[data[label] for label in labels] for data in rows]))
        if not isinstance(measurement, Probabilities):
            circuit.save_statevector()
            return Result(np.array([state.data for state in saved("statevector")]))
        if measurement == Probabilities.of_zeros(range(n)):
            circuit.save_amplitudes_squared([0], label="zeros")
            return Result(np.array(saved("zeros")))
        circuit.save_probabilities(measured)
        return Result(from_distribution(np.array(saved("probabilities")), measurement))

    def execute(
        self, circuit: QuantumCircuit, slots: Any, batch: Batch, **run_options: Any
    ) -> list[dict[str, Any]]:
        """Aer's data for each row of the batch, whose columns are bound to ``slots``."""
        seed = int(np.random.default_rng(batch.seed).integers(2**62))
        settings = {"shots": batch.shots or 1, "seed_simulator": seed, **run_options}
        if circuit.num_parameters:
            binds = dict(zip(slots, batch.values.T.tolist(), strict=True))
            result = self.simulator.run(circuit, parameter_binds=[binds], **settings).result()
        else:
            result = self.simulator.run([circuit] * len(batch), **settings).result()
        if not result.success:
            raise BackendError(f"Aer failed: {result.status}. Check the options of {self.name!r}.")
        return [row.data.to_dict() for row in result.results]
