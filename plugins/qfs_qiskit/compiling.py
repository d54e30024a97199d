"""Fits a neutral circuit to an IBM device, fake or real, and puts it back on the chip."""

from collections.abc import Collection, Sequence
from typing import Any

from qiskit.circuit import Measure, ParameterExpression
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.transpiler import Target, TranspilerError, generate_preset_pass_manager

from qfs.backends import Placement
from qfs.backends.chip import Chip
from qfs.backends.routing import composed, loss, on_pairs, placed, takes_a_network
from qfs.circuits import Angle, Circuit, Expression, Op, to_native
from qfs.circuits.hardware import in_rounds
from qfs.circuits.hardware.merging import in_few_pulses
from qfs.core.errors import UnsupportedError
from qfs_qiskit.convert import to_qiskit

# Older devices list the same three pulses under other names.
_ONE_QUBIT_GATES = {"rz": "u1", "sx": "u2", "x": "u3"}
_TWO_QUBIT_GATES = ("cx", "cz", "ecr")
_CIRCUITS_KEPT = 64


def device_gates(offered: Collection[str]) -> frozenset[str]:
    """The gates to which circuits are compiled, on a device that offers these."""
    return frozenset(_ONE_QUBIT_GATES) | frozenset(_TWO_QUBIT_GATES).intersection(offered)


def error_of(properties: Any) -> float:
    """An instruction's error rate, or 0 if it has no calibration."""
    return getattr(properties, "error", None) or 0.0


def working_target(target: Target) -> Target:
    """The device in rz, sx, x and its fixed two-qubit gates, without the couplers that are dead.

    Couplers to a dead qubit go too.
    """
    standard = get_standard_gate_name_mapping()
    working = Target(num_qubits=target.num_qubits, qubit_properties=target.qubit_properties)
    for name, older in _ONE_QUBIT_GATES.items():
        working.add_instruction(standard[name], dict(target[name if name in target else older]))
    working.add_instruction(Measure(), dict(target["measure"]))
    dead = {q for name in working for (q,), known in working[name].items() if error_of(known) >= 1}
    for name in filter(target.__contains__, _TWO_QUBIT_GATES):
        couplers = {on: known for on, known in target[name].items() if dead.isdisjoint(on)}
        if alive := {on: known for on, known in couplers.items() if error_of(known) < 1}:
            working.add_instruction(standard[name], alive)
    return working


class DeviceCompiler:
    """Compiles each circuit once, onto well-calibrated qubits, and always in the same way.

    Parameters
    ----------
    target : qiskit.transpiler.Target
    name : str
        The device's name, for messages.
    """

    def __init__(self, target: Target, name: str) -> None:
        self.target = working_target(target)
        self.name = name
        self.gates = device_gates(self.target)
        self._placements: dict[Circuit, Placement] = {}

    def compile(self, circuit: Circuit, chip: Chip) -> Placement:
        """The circuit on just the qubits that it uses; its ``layout`` names the physical ones."""
        placement = self._placements.get(circuit)
        if placement is None:
            if len(self._placements) >= _CIRCUITS_KEPT:
                self._placements.clear()
            placement = self._placements[circuit] = self._compile(circuit, chip)
        return placement

    def check(self, circuit: Circuit) -> None:
        """Refuse a circuit with a gate that the device lacks, or has only on other qubits."""
        layout = circuit.physical_qubits
        for name, qubits in {(op.name, op.qubits) for op in circuit.gates}:
            physical = tuple(layout[q] for q in qubits)
            if name not in self.gates or physical not in self.target[name]:
                raise UnsupportedError(
                    f"{self.name!r} has no working gate {name!r} on the qubits {physical}. Pass "
                    "the circuit through the backend's `compile`, as qfs.execution.Executor does."
                )

    def _compile(self, circuit: Circuit, chip: Chip) -> Placement:
        """The core chooses the qubits. Where it needs swaps, Qiskit's own routing competes."""
        routed = placed(circuit, chip)
        native = to_native(routed.circuit, self.gates, chip.couplers)
        own = composed(routed, self._transpiled(native, native.layout))
        if routed.circuit.ops == on_pairs(circuit).ops or takes_a_network(circuit):
            return own
        return min(own, self._transpiled(circuit, None), key=lambda each: loss(each.circuit, chip))

    def _transpiled(self, circuit: Circuit, qubits: Sequence[int] | None) -> Placement:
        plain, angles = in_rounds(circuit).factored
        logical, _ = to_qiskit(plain)
        # Readout quality then counts in the choice of qubits. The barrier that comes with it stops
        # the transpiler from dropping phases that a Z measurement would not see.
        logical.measure_all()
        passes = generate_preset_pass_manager(
            2,
            target=self.target,
            initial_layout=qubits and list(qubits),
            seed_transpiler=0,
            qubits_initially_zero=False,
        )
        try:
            built = passes.run(logical)
        except TranspilerError as error:
            raise UnsupportedError(
                f"{self.name!r} has no {circuit.n_qubits} qubits joined by working couplers that "
                f"can hold this circuit ({error.message}) Use fewer qubits or another device."
            ) from error
        ops = [
            Op(each.name, tuple(built.find_bit(q).index for q in each.qubits), tuple(each.params))
            for each in built.data
            if each.name != "measure"
        ]
        del ops[max(k for k, op in enumerate(ops) if op.name == "barrier")]
        start, end = list(range(circuit.n_qubits)), list(range(circuit.n_qubits))
        if built.layout is not None:
            start = built.layout.initial_index_layout(filter_ancillas=True)
            end = built.layout.final_index_layout()
        used = (q for op in ops if op.name != "barrier" for q in op.qubits)
        layout = list(dict.fromkeys([*start, *end, *used]))
        compact = {physical: q for q, physical in enumerate(layout)}
        ops = [
            Op(name)
            if name == "barrier"
            else Op(name, tuple(compact[q] for q in on), tuple(_angle(v, angles) for v in values))
            for name, on, values in ops
        ]
        merged = in_few_pulses(ops, self.gates)  # Qiskit merges no gates with free angles
        return Placement(
            Circuit(len(layout), merged, circuit.n_features, circuit.n_weights, layout),
            tuple(compact[q] for q in start),
            tuple(compact[q] for q in end),
        )


def _angle(value: Any, angles: Sequence[Expression]) -> Angle:
    """Back from Qiskit, whose passes only add, negate and halve the angles that they are given."""
    if not isinstance(value, ParameterExpression):
        return float(value)
    total: Angle = float(value.bind(dict.fromkeys(value.parameters, 0.0)))
    for parameter in sorted(value.parameters, key=lambda parameter: parameter.index):
        slope = float(value.gradient(parameter))
        term = angles[parameter.index] if slope == 1 else slope * angles[parameter.index]
        total = term if total == 0 else total + term
    return total
