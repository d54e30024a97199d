"""``pennylane:<device>``."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from pydantic import field_validator

from qfs.backends import Backend, Capabilities, Options
from qfs.backends.noisy import NoisySimulator
from qfs.backends.simulators import blocks, operations_for, state_bytes
from qfs.circuits import Batch, Expectations, Probabilities, Result, Samples
from qfs.circuits.outcomes import from_distribution
from qfs.core.errors import BackendError, InputError, UnsupportedError
from qfs.core.isolation import undisturbed
from qfs.core.memory import require_memory
from qfs.core.secrets import without_secrets
from qfs_pennylane.catalogue import LOCAL_SIMULATORS, import_device

with undisturbed():  # unpickling a backend imports this module without the registry
    import pennylane as qml

    from qfs_pennylane.convert import to_operation, unrecorded

_BYTES_FOR_AN_OPERATION = 1024


class PennyLaneOptions(Options):
    """``arguments`` go to ``qml.device`` as keywords."""

    arguments: dict[str, Any] = {}

    @field_validator("arguments")
    @classmethod
    def _only_the_devices_own(cls, arguments: dict[str, Any]) -> dict[str, Any]:
        for name, value in arguments.items():
            if name in ("wires", "shots", "seed"):
                raise InputError(f"qfs sets {name} itself. Put shots and seed beside `name`.")
            if without_secrets({name: value}) != {name: value}:
                raise InputError(
                    f"{name} holds a credential, and configs get shared. Keep credentials in "
                    "the vendor's own store, or in PennyLane's configuration file."
                )
        return arguments


class PennyLaneBackend(Backend):
    """Runs a batch as one broadcast tape where the device can, and else as one tape a row."""

    cacheable = True
    Options: ClassVar[type[Options]] = PennyLaneOptions

    @cached_property
    def capabilities(self) -> Capabilities:
        known = LOCAL_SIMULATORS.get(self.device)
        if known is None:
            return Capabilities(paid=True, seeded=False, keeps_folds=False, noisy=True)
        if known.holds == "network":
            return Capabilities(exact=frozenset({"states", "expectations"}), sampled=frozenset())
        states = set() if known.holds == "matrix" else {"states"}
        return Capabilities(exact=frozenset({"probabilities", "expectations", *states}))

    def open_device(self, batch: Batch) -> Any:
        """A device of the batch's width and seed. Naming the wires keeps idle qubits."""
        known, arguments = LOCAL_SIMULATORS.get(self.device), dict(self.options.arguments)
        if known and known.holds != "network":
            # Left out, the seed would come from NumPy's global generator.
            arguments["seed"] = batch.seed
        try:
            import_device(self.device)
            return qml.device(self.device, wires=batch.circuit.n_qubits, **arguments)
        except Exception as error:
            cure = "Check `options.arguments`"
            if known and known.gpu:
                cure += ", and that this machine has a GPU with its drivers"
            raise UnsupportedError(
                f"PennyLane cannot open {self.device} ({type(error).__name__}: {error}). {cure}."
            ) from error

    def run(self, batch: Batch) -> Result:
        known, n = LOCAL_SIMULATORS.get(self.device), batch.circuit.n_qubits
        row_bytes = 8 * n * (batch.shots or 0)
        require_memory(3 * row_bytes, f"Drawing one circuit's shots on {self.name!r}", "Use fewer.")
        if known and known.holds != "network" and not known.gpu:
            row_bytes += state_bytes(n, mixed=known.holds == "matrix")
        broadcasts = bool(known and known.broadcasts and batch.circuit.n_columns)
        if not broadcasts:
            row_bytes += _BYTES_FOR_AN_OPERATION * (1 + len(batch.circuit.ops))
        # default.mixed loses the axis of a broadcast of one row at some gates.
        parts = [
            self._values(block, broadcasts and len(block) > 1) for block in blocks(batch, row_bytes)
        ]
        return Result(parts[0] if len(parts) == 1 else np.concatenate(parts))

    @unrecorded()
    def _values(self, batch: Batch, broadcasts: bool) -> np.ndarray:
        measurement, rows = batch.measurement, len(batch)
        device, wanted = self.open_device(batch), _measurements(batch)
        known = LOCAL_SIMULATORS.get(self.device)
        # Some devices number the wires by first use, whatever they were opened with.
        renumbers = known is None or known.holds == "network"
        start = [qml.Identity(q) for q in range(batch.circuit.n_qubits) if renumbers]
        build = operations_for(batch.circuit, to_operation)
        tapes = [
            qml.tape.QuantumScript(start + build(row), wanted, batch.shots, trainable_params=[])
            for row in ([batch.values.T] if broadcasts else batch.values)
        ]
        try:
            if known and known.direct and not self.options.arguments:
                answers = device.execute(tapes)
            else:
                answers = qml.execute(tapes, device, diff_method=None, cache=False)
        except Exception as error:
            raise BackendError(
                f"{self.name!r} failed ({type(error).__name__}: {error}). Check its options, or "
                "use another device."
            ) from error
        values = np.asarray(answers[0] if len(answers) == 1 else answers)
        if isinstance(measurement, Samples):
            return values.reshape(rows, -1, len(measurement.qubits)).astype(np.uint8)
        if isinstance(measurement, Expectations) and broadcasts and len(wanted) > 1:
            return values.reshape(-1, rows).T
        values = values.reshape(rows, -1)
        if isinstance(measurement, Probabilities):
            return from_distribution(values, measurement)
        return values


class NoisyPennyLaneBackend(NoisySimulator, PennyLaneBackend):
    """PennyLane evolves the rows' density matrices, with its own channels after the gates."""

    cacheable = True

    def true_distribution(self, batch: Batch, qubits: tuple[int, ...]) -> np.ndarray:
        exact = Batch(self.with_channels(batch.circuit), batch.values, Probabilities(qubits))
        return PennyLaneBackend.run(self, exact).values


def _measurements(batch: Batch) -> list[Any]:
    match batch.measurement:
        case Samples(qubits):
            return [qml.sample(wires=qubits)]
        case Probabilities(qubits):
            return [qml.probs(wires=qubits)]
        case Expectations(paulis):
            return [qml.expval(qml.pauli.string_to_pauli_word(pauli)) for pauli in paulis]
    return [qml.measurements.StateMP(wires=qml.wires.Wires(range(batch.circuit.n_qubits)))]
