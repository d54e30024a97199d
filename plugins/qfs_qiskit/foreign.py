"""Any ``BackendV2``: compiled from its target, sent through ``run``, and read from counts."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

from pydantic import field_validator
from qiskit import QuantumCircuit
from qiskit.transpiler import Target, generate_preset_pass_manager

from qfs.backends import AdaptedBackend, Capabilities, Device, Limits, Options, Placement
from qfs.backends.counts import from_counted
from qfs.backends.routing import compiled
from qfs.circuits import Batch, Circuit, Result, Samples, translate
from qfs.circuits.hardware import for_hardware, in_rounds
from qfs.circuits.translation import require_universal
from qfs.core.errors import BackendError, InputError, QfsError, UnsupportedError
from qfs_qiskit import objects, targets
from qfs_qiskit.convert import on_chip

_DEFAULT_SHOTS = 1024
# A machine has one or two kinds of two-qubit gate. More are the menu of a compiler or simulator.
_MOST_NATIVE_ENTANGLERS = 2


class RunOptions(Options):
    """``arguments`` go to the device's ``run`` as keywords."""

    arguments: dict[str, Any] = {}

    @field_validator("arguments")
    @classmethod
    def _only_the_devices_own(cls, arguments: dict[str, Any]) -> dict[str, Any]:
        if taken := arguments.keys() & {"shots", "seed_simulator"}:
            raise InputError(f"qfs sets {min(taken)} itself. Put shots and seed beside `name`.")
        return arguments


class QiskitDevice(AdaptedBackend):
    """Waits for each job. ``BackendSamplerV2`` would give zeros where shots have no memory."""

    Options: ClassVar[type[Options]] = RunOptions

    @cached_property
    def target(self) -> Target:
        return self.source.target  # Aer builds one for each look

    @cached_property
    def gate_names(self) -> dict[str, str]:
        """The gates to compile to, each with its name in the target."""
        names = self.chosen_gates()
        try:
            require_universal(targets.with_virtual_rz(names))
        except UnsupportedError as error:
            raise UnsupportedError(
                f"The target of {self.name!r} has {', '.join(sorted(self.target)) or 'no gates'}, "
                f"and qfs compiles to Qiskit's standard gates only. {error}"
            ) from None
        return names

    def chosen_gates(self) -> dict[str, str]:
        return targets.usable_gates(self.target)

    @cached_property
    def is_native(self) -> bool:
        """Whether its gates are a machine's own, which nothing will compile again."""
        return len(targets.entanglers(self.gate_names.keys() - {"swap"})) <= _MOST_NATIVE_ENTANGLERS

    @cached_property
    def capabilities(self) -> Capabilities:
        kind, most_shots = objects.runs_as(self.source), objects.max_shots(self.source)
        is_local = kind in objects.LOCAL_SIMULATORS
        paid = not is_local if self.foreign.paid is None else self.foreign.paid
        usual_shots = min(_DEFAULT_SHOTS, most_shots or _DEFAULT_SHOTS)
        return Capabilities(
            gates=targets.with_virtual_rz(self.gate_names),
            max_qubits=self.target.num_qubits or None,
            max_shots=most_shots,
            max_rows=self.source.max_circuits or Capabilities.max_rows,
            default_shots=objects.options_of(self.source).get("shots") or usual_shots,
            noisy=kind != "qiskit.BasicSimulator",
            seeded=objects.LOCAL_SIMULATORS.get(kind, False),
            keeps_folds=is_local or self.is_native,
            paid=paid,
        )

    @cached_property
    def description(self) -> Device | None:
        if not self.target.num_qubits:
            return None
        if objects.is_a(self.source, "qiskit_ibm_runtime.FakeBackendV2"):
            return targets.read_ibm(self.source, self.gate_names)
        most_shots, most_circuits = objects.max_shots(self.source), self.source.max_circuits
        limits = Limits(max_shots=most_shots, max_circuits=most_circuits or None)
        return targets.read_target(self.target, self.source.name, self.gate_names, limits=limits)

    def distinctions(self) -> Any:
        return objects.distinctions(self.source)

    def compile(self, circuit: Circuit) -> Placement:
        if self.description is not None and (self.is_native or targets.is_coupled(self.target)):
            return compiled(circuit, self.description)
        if self.capabilities.paid:  # its own compiler would keep the written order
            circuit = in_rounds(circuit)
        return Placement.in_place(translate(circuit, frozenset(self.capabilities.gates)))

    def check(self, batch: Batch) -> None:
        layout, chip = batch.circuit.physical_qubits, self.chip
        for qubits in {op.qubits for op in batch.circuit.gates} if chip else ():
            on = tuple(layout[q] for q in qubits)
            if chip and not (on in chip.couplers if on[1:] else on[0] in chip.qubits):
                raise UnsupportedError(
                    f"{self.name!r} has no working gate on the qubits {on}. If it was recalibrated "
                    "since this work began, raise the backend's `trial` to begin again elsewhere."
                )

    def as_listed(self, circuit: Circuit) -> Circuit:
        """A target may list a gate such as cz for one order of a pair only."""
        layout, ops = circuit.physical_qubits, []
        for op in circuit.ops:
            if len(op.qubits) == 2:
                listed = self.target[self.gate_names[op.name]]
                if None not in listed and tuple(layout[q] for q in op.qubits) not in listed:
                    op = op._replace(qubits=op.qubits[::-1])
            ops.append(op)
        return circuit.with_ops(ops)

    def circuits(self, batch: Batch) -> list[QuantumCircuit]:
        """One for each row, as the provider takes it."""
        assert isinstance(batch.measurement, Samples)
        measured = batch.measurement.qubits[::-1]  # Qiskit's first bit is the least significant
        batch = for_hardware(batch, self.gate_names.keys(), quarter_turns=self.is_native)
        width = max(batch.circuit.physical_qubits) + 1
        built, _ = on_chip(self.as_listed(batch.circuit), width, measured, self.gate_names)
        columns = [slot.index for slot in built.parameters]
        bound = [built.assign_parameters(row) for row in batch.values[:, columns].tolist()]
        for number, circuit in enumerate(bound):
            circuit.name = f"row{number}"
        return bound if self._last_stage is None else [*map(self._last_stage.run, bound)]

    @cached_property
    def _last_stage(self) -> Any:
        """A provider's own finishing passes, such as those that route through a resonator."""
        if not callable(getattr(self.source, "get_scheduling_stage_plugin", None)):
            return None
        return generate_preset_pass_manager(0, backend=self.source).scheduling

    def start(self, circuits: list[QuantumCircuit], batch: Batch) -> Any:
        arguments = self.options.arguments | {"shots": batch.shots}
        if self.capabilities.seeded and batch.seed is not None:
            arguments["seed_simulator"] = batch.seed
        return self.source.run(circuits, **arguments)

    def run(self, batch: Batch) -> Result:
        assert isinstance(batch.measurement, Samples) and batch.shots is not None
        try:
            result = self.start(self.circuits(batch), batch).result()
            rows = [counts_of(result, row) for row in range(len(batch))]
        except QfsError:
            raise
        except Exception as error:
            raise BackendError(
                f"{self.name!r} failed ({type(error).__name__}: {error})."
            ) from error
        return from_counted(rows, batch.measurement, batch.shots, batch.seed)


def counts_of(result: Any, row: int) -> Mapping[str, int]:
    """By binary keys. Qiskit leaves them hexadecimal where a result does not state its bits."""
    return {
        f"{int(key, 16):b}" if key.startswith("0x") else key.replace(" ", ""): count
        for key, count in result.get_counts(row).items()
    }
