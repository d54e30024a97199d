"""``pennylane:<device>``."""

from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from pydantic import field_validator

from qfs.backends import Backend, Capabilities, Options
from qfs.backends.counts import from_counted
from qfs.backends.noisy import NOISY_GATES, NoisySimulator
from qfs.backends.simulators import blocks, operations_for, run_in_blocks, state_bytes
from qfs.circuits import Batch, Expectations, Probabilities, Result, Samples, States, Weighted
from qfs.circuits.outcomes import from_distribution
from qfs.core.errors import BackendError, InputError, UnsupportedError
from qfs.core.isolation import undisturbed
from qfs.core.memory import require_memory
from qfs.core.secrets import without_secrets
from qfs_pennylane.catalogue import LOCAL_SIMULATORS, OWN_SIMULATORS, Simulator, import_device
from qfs_pennylane.objects import as_set_up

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
    def simulator(self) -> Simulator | None:
        """None for a device that may be remote."""
        known = LOCAL_SIMULATORS.get(self.device)
        if known is None or self.device in OWN_SIMULATORS or not self.options.arguments:
            return known
        return as_set_up(known, self.open_device(1, None))

    @cached_property
    def capabilities(self) -> Capabilities:
        if (known := self.simulator) is None:
            return Capabilities(paid=True, seeded=False, keeps_folds=False, noisy=True)
        if known.holds == "network":
            return Capabilities(exact=frozenset({"states", "expectations"}), sampled=frozenset())
        if known.holds == "shots":
            return Capabilities(seeded=False, noisy=known.noisy, keeps_folds=known.keeps_folds)
        sampled = {"samples"} if known.takes_seed else {"samples", "weighted"}
        if known.noisy:  # a user's noise is attached to gates such as CNOT, and not to IsingZZ
            return Capabilities(
                {"probabilities"}, sampled, NOISY_GATES, noisy=True, keeps_folds=known.keeps_folds
            )
        states = set() if known.holds == "matrix" else {"states"}
        return Capabilities({"probabilities", "expectations", *states}, sampled)

    def wires(self, n_qubits: int) -> list[Any]:
        """All the wires of the device that runs a circuit of this width."""
        return list(range(n_qubits))

    def may_renumber(self) -> bool:
        """Some devices number the wires by first use, whatever they were opened with."""
        return not (self.simulator and self.simulator.takes_seed)

    def open_device(self, n_qubits: int, seed: int | None) -> Any:
        """Naming the wires keeps idle qubits."""
        known = LOCAL_SIMULATORS.get(self.device)
        arguments = dict(self.options.arguments or (known.arguments if known else {}))
        if known and known.takes_seed:
            # Left out, the seed would come from NumPy's global generator.
            arguments["seed"] = seed
        try:
            import_device(self.device)
            return qml.device(self.device, wires=n_qubits, **arguments)
        except Exception as error:
            cure = "Check `options.arguments`"
            if known and known.gpu:
                cure += ", and that this machine has a GPU with its drivers"
            raise UnsupportedError(
                f"PennyLane cannot open {self.device} ({type(error).__name__}: {error}). {cure}."
            ) from error

    def run(self, batch: Batch) -> Result:
        known, n = self.simulator, batch.circuit.n_qubits
        if batch.shots and known and known.holds != "shots" and not known.takes_seed:
            return self._drawn(batch)
        row_bytes = 8 * n * (batch.shots or 0)
        require_memory(3 * row_bytes, f"Drawing one circuit's shots on {self.name!r}", "Use fewer.")
        if known and known.holds in ("vector", "matrix") and not known.gpu:
            width = len(self.wires(n)) if isinstance(batch.measurement, States) else n
            row_bytes += state_bytes(width, mixed=known.holds == "matrix")
        broadcasts = bool(known and known.broadcasts and batch.circuit.n_columns)
        if not broadcasts:
            row_bytes += _BYTES_FOR_AN_OPERATION * (1 + len(batch.circuit.ops))
        # default.mixed loses the axis of a broadcast of one row at some gates.
        parts = [
            self._values(block, broadcasts and len(block) > 1) for block in blocks(batch, row_bytes)
        ]
        return Result(parts[0] if len(parts) == 1 else np.concatenate(parts))

    def _drawn(self, batch: Batch) -> Result:
        assert isinstance(batch.measurement, Samples | Weighted)
        every = Probabilities(batch.measurement.qubits)
        return run_in_blocks(
            batch,
            16 * 2 ** len(every.qubits),
            lambda block: self.run(replace(block, measurement=every, shots=None)).values,
        )

    @unrecorded()
    def _values(self, batch: Batch, broadcasts: bool) -> np.ndarray:
        measurement, rows, n = batch.measurement, len(batch), batch.circuit.n_qubits
        answers = self._answers(batch, broadcasts)
        if isinstance(measurement, Samples) and self.device not in OWN_SIMULATORS:
            assert batch.shots is not None
            return from_counted(answers, measurement, batch.shots, batch.seed).values
        values = np.asarray(answers[0] if len(answers) == 1 else answers)
        if isinstance(measurement, Samples):
            return values.reshape(rows, -1, len(measurement.qubits)).astype(np.uint8)
        if isinstance(measurement, States):  # the device's other wires are all 0
            return np.ascontiguousarray(values.reshape(rows, 2**n, -1)[:, :, 0], dtype=complex)
        if isinstance(measurement, Expectations) and broadcasts and len(measurement.paulis) > 1:
            return values.reshape(-1, rows).T
        values = values.reshape(rows, -1)
        if isinstance(measurement, Probabilities):
            return from_distribution(values, measurement)
        return values

    def _answers(self, batch: Batch, broadcasts: bool) -> Any:
        """PennyLane's result for each row, or for all at once."""
        known, n = self.simulator, batch.circuit.n_qubits
        device, is_own = self.open_device(n, batch.seed), self.device in OWN_SIMULATORS
        # Identities put the wires in order only where they must: a user's noise may follow them.
        first_use = list(dict.fromkeys(q for op in batch.circuit.gates for q in op.qubits))
        in_order = first_use == list(range(n)) or not self.may_renumber()
        start = [] if in_order else [qml.Identity(q) for q in range(n)]
        build, wanted = operations_for(batch.circuit, to_operation), _measurements(batch, is_own)
        tapes = [
            qml.tape.QuantumScript(start + build(row), wanted, batch.shots, trainable_params=[])
            for row in ([batch.values.T] if broadcasts else batch.values)
        ]
        if (labels := self.wires(n)[:n]) != list(range(n)):
            tapes = qml.map_wires(tapes, dict(enumerate(labels)))[0]
        try:
            if known and known.direct and not self.options.arguments:
                return device.execute(tapes)
            return qml.execute(tapes, device, diff_method=None, cache=False)
        except Exception as error:
            raise BackendError(
                f"{self.name!r} failed ({type(error).__name__}: {error}). Check its options, or "
                "use another device."
            ) from error


class NoisyPennyLaneBackend(NoisySimulator, PennyLaneBackend):
    """PennyLane evolves the rows' density matrices, with its own channels after the gates."""

    cacheable = True

    def true_distribution(self, batch: Batch, qubits: tuple[int, ...]) -> np.ndarray:
        exact = Batch(self.with_channels(batch.circuit), batch.values, Probabilities(qubits))
        return PennyLaneBackend.run(self, exact).values


def _measurements(batch: Batch, is_own: bool) -> list[Any]:
    """Not every third party's device has samples of some wires, or a state of some."""
    match batch.measurement:
        case Samples(qubits):
            return [qml.sample(wires=qubits) if is_own else qml.counts(wires=qubits)]
        case Probabilities(qubits):
            return [qml.probs(wires=qubits)]
        case Expectations(paulis):
            return [qml.expval(qml.pauli.string_to_pauli_word(pauli)) for pauli in paulis]
    wires = qml.wires.Wires(range(batch.circuit.n_qubits))
    return [qml.measurements.StateMP(wires=wires) if is_own else qml.state()]
