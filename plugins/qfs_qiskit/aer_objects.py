"""A user's own ``AerSimulator`` or ``NoiseModel``, with exact values where Aer has them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from qiskit_aer import AerSimulator

from qfs.backends import AdaptedBackend, Backend, Capabilities, ForeignDevice, Placement
from qfs.backends.device import VIRTUAL_GATES
from qfs.backends.noise import misread
from qfs.backends.simulators import run_in_blocks, state_bytes
from qfs.circuits import Batch, Circuit, Expectations, Result, States, translate
from qfs.circuits.translation import require_universal
from qfs.core.errors import UnsupportedError
from qfs_qiskit import objects, targets
from qfs_qiskit.aer import (
    UNBINDABLE_GATES,
    WIDEST_UNFUSED,
    AerBackend,
    AerOptions,
    NoisyAerBackend,
    execute,
)
from qfs_qiskit.convert import to_qiskit
from qfs_qiskit.foreign import QiskitDevice

_MIXED_METHODS = ("automatic", "density_matrix")
_EXACT_METHODS = (*_MIXED_METHODS, "statevector", "matrix_product_state")


def backend_for(foreign: ForeignDevice, options: Mapping[str, Any]) -> Backend:
    device = SampledAer(foreign, options)
    if foreign.paid or options:
        return device
    method = device.source.options.get("method")
    if device.model is None and not targets.is_coupled(device.target):
        return IdealAer(foreign) if method in _EXACT_METHODS else device
    return MixedAer(foreign) if method in _MIXED_METHODS and device.reads_plainly else device


def with_noise(model: Any, options: Mapping[str, Any]) -> Backend:
    """``qiskit:aer`` under Aer's own noise model."""
    named = NoisyAerBackend("aer", None, options).simulator
    named.set_options(noise_model=model)
    backend = backend_for(ForeignDevice(named), {})
    backend.name = "qiskit:aer"
    return backend


class IdealAer(AdaptedBackend, AerBackend):
    """As ``qiskit:aer``, on the user's simulator with its options."""

    def __init__(self, foreign: ForeignDevice) -> None:
        super().__init__(foreign)
        own = self.source.options
        self.options = AerOptions(method=own.get("method"), device=own.get("device"))

    @cached_property
    def simulator(self) -> AerSimulator:
        return self.source

    def distinctions(self) -> Any:
        return objects.distinctions(self.source)


class SampledAer(QiskitDevice):
    """Aer attaches noise to a gate's name, so circuits are written in the gates that have some."""

    @cached_property
    def model(self) -> Any:
        model = self.source.options.get("noise_model")
        return None if model is None or model.is_ideal() else model

    @cached_property
    def errors(self) -> list[dict[str, Any]]:
        return [] if self.model is None else self.model.to_dict()["errors"]

    @property
    def reads_plainly(self) -> bool:
        """Whether all the noise of a measurement is each qubit's own chance of a wrong bit."""
        return all(
            error["type"] == "roerror" and len(error["probabilities"]) == 2
            for error in self.errors
            if "measure" in error["operations"]
        )

    def chosen_gates(self) -> dict[str, str]:
        names = {k: v for k, v in super().chosen_gates().items() if k not in UNBINDABLE_GATES}
        if self.model is None:
            return names
        attached = set(self.model.noise_instructions)
        noisy = {gate for gate, name in names.items() if name in attached} - {"id"}
        if not noisy and "measure" not in attached:
            raise UnsupportedError(
                f"The noise model has errors only for {', '.join(sorted(attached))}, which qfs "
                "would never run. Attach them to gates such as sx and cx."
            )
        pairs = set(targets.entanglers(names))
        for kind in (pairs, names.keys() - pairs - VIRTUAL_GATES):
            without_ideal = {k: v for k, v in names.items() if k in noisy or k not in kind}
            if _is_universal(without_ideal):
                names = without_ideal
        return names

    @cached_property
    def capabilities(self) -> Capabilities:
        return replace(super().capabilities, noisy=self.model is not None)

    def compile(self, circuit: Circuit) -> Placement:
        if targets.is_coupled(self.target):
            return super().compile(circuit)
        return Placement.in_place(translate(circuit, frozenset(self.capabilities.gates)))


class MixedAer(SampledAer):
    """Aer evolves each row's density matrix. Readout error and shots are applied to that."""

    @cached_property
    def capabilities(self) -> Capabilities:
        return replace(
            super().capabilities,
            exact={"probabilities", "weighted"},
            sampled={"samples", "weighted"},
            max_shots=None,
        )

    def _misreading(self, qubit: int) -> tuple[float, float]:
        """P(1 given 0) and P(0 given 1). A qubit's own error replaces the one for all qubits."""
        matrices = {
            qubits[0]: error["probabilities"]
            for error in self.errors
            if error["type"] == "roerror"
            for qubits in error.get("gate_qubits", [[None]])
        }
        matrix = matrices.get(qubit, matrices.get(None, np.eye(2)))
        return matrix[0][1], matrix[1][0]

    def run(self, batch: Batch) -> Result:
        assert not isinstance(batch.measurement, States | Expectations)
        circuit, layout = self.as_listed(batch.circuit), batch.circuit.physical_qubits
        row_bytes = state_bytes(circuit.n_qubits, mixed=True)
        measured = [layout[q] for q in batch.measurement.qubits]
        errors = np.array([self._misreading(q) for q in measured])
        built, slots = to_qiskit(circuit, layout, max(layout) + 1, self.gate_names)
        built.save_probabilities(measured[::-1])  # Qiskit's first qubit is the least significant
        settings = {"shots": 1, "method": "density_matrix", "fusion_threshold": WIDEST_UNFUSED}

        def distribution(block: Batch) -> np.ndarray:
            rows = execute(self.source, built, slots, block, **settings)
            return misread(np.array([data["probabilities"] for data in rows]), errors)

        return run_in_blocks(batch, row_bytes, distribution)


def _is_universal(gates: Mapping[str, str]) -> bool:
    try:
        require_universal(targets.with_virtual_rz(gates))
    except UnsupportedError:
        return False
    return True
