"""Reads a Qiskit ``Target``: its gates by their names in qfs, and the ``Device`` that it states."""

from collections.abc import Collection, Iterable
from itertools import combinations
from typing import Any

from qiskit.circuit import Parameter
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.transpiler import Target

from qfs.backends import Coupler, Device, Limits, Qubit, Rates
from qfs.backends.device import VIRTUAL_GATES
from qfs.circuits.gates import ALL_GATES
from qfs.core.errors import InputError

IBM_LIMITS = Limits(max_executions=10_000_000)
# IBM's rule of thumb is 0.35 ms a shot on devices that wait 0.25 ms between two.
_SECONDS_FOR_A_JOB, _USUAL_DELAY, _SECONDS_FOR_A_CIRCUIT = 2.0, 0.00025, 0.0001

_CORE_NAMES = {"r": "prx", "u1": "p", "u3": "u"}
_DIRECTED = frozenset({"cx", "cy", "ecr", "crx", "cry", "crz"})
# The one-qubit gate whose calibration stands for the qubit's. u2 is sx on the oldest devices.
_PULSES = ("sx", "u2", "r", "rx", "ry", "u", "u3", "x", "h")


def gate_names(target: Target) -> dict[str, str]:
    """For each gate of qfs that the target takes at any angle, its name there."""
    standard, names = get_standard_gate_name_mapping(), {}
    for name in sorted(standard.keys() & set(target), reverse=True):
        core, operation = _CORE_NAMES.get(name, name), target.operation_from_name(name)
        angles = [] if isinstance(operation, type) else operation.params
        if core in ALL_GATES and all(isinstance(angle, Parameter) for angle in angles):
            names[core] = name
    return names


def entanglers(gates: Iterable[str]) -> list[str]:
    return sorted(name for name in gates if ALL_GATES[name].n_qubits == 2)


def is_coupled(target: Target) -> bool:
    """Whether it names the pairs of qubits that take a gate."""
    names = gate_names(target)
    return any(None not in target[names[gate]] for gate in entanglers(names))


def usable_gates(target: Target) -> dict[str, str]:
    """Those of :func:`gate_names` that serve on every qubit or coupler that the best one does."""
    names, usable = gate_names(target), dict[str, str]()
    for width in (1, 2):
        places = {
            gate: _places(target, name, width)
            for gate, name in names.items()
            if ALL_GATES[gate].n_qubits == width
        }
        enough = [on for gate, on in places.items() if gate not in {"id", "swap", *VIRTUAL_GATES}]
        most = max(enough, key=len, default=set())
        usable |= {gate: names[gate] for gate, on in places.items() if on >= most}
    return usable


def _places(target: Target, name: str, width: int) -> set[frozenset[int]]:
    everywhere = None in target[name]
    listed = combinations(range(target.num_qubits or 0), width) if everywhere else target[name]
    return set(map(frozenset, listed))


def with_virtual_rz(gates: Collection[str]) -> frozenset[str]:
    """A device whose pulses have a phase shifts that, whether it lists ``rz`` or not."""
    return frozenset(gates) | ({"rz"} if "prx" in gates else set())


def read_target(
    target: Target, name: str | None = None, gates: dict[str, str] | None = None, **facts: Any
) -> Device:
    """``gates`` is as from :func:`usable_gates`, and ``facts`` are what a target cannot state."""
    name, gates = name or target.description or "target", gates or usable_gates(target)
    if not target.num_qubits:
        raise InputError(f"{name!r} does not state its qubits. Write its qfs.Device down yourself.")
    pairs: dict[tuple[int, int], Coupler] = {}
    for gate in entanglers(gates.keys() - {"swap"}):
        stated = dict(target[gates[gate]])
        if None in stated:
            everywhere = combinations(range(target.num_qubits), 2)
            stated = {on: stated[None] for pair in everywhere for on in (pair, pair[::-1])}
        pairs = {on: Coupler(**_calibration(known)) for on, known in stated.items()} | pairs
    directed = bool(_DIRECTED & gates.keys()) and any(
        coupler.works and not (on[::-1] in pairs and pairs[on[::-1]].works)
        for on, coupler in pairs.items()
    )
    if not directed:
        pairs = {on: pair for on, pair in pairs.items() if on < on[::-1] or on[::-1] not in pairs}
    qubits = {q: _qubit(target, q) for q in range(target.num_qubits)}
    stated_here = {"name": name, "qubits": qubits, "couplers": pairs, "directed": directed}
    return Device(**stated_here, gates=tuple(with_virtual_rz(gates)), **facts)


def _calibration(known: Any) -> dict[str, Any]:
    error, duration = (None, None) if known is None else (known.error, known.duration)
    return {"error": error and min(error, 1.0), "duration": duration}


def _on_qubit(target: Target, name: str | None, q: int) -> dict[str, Any]:
    if name not in target:
        return _calibration(None)
    if None not in target[name] and (q,) not in target[name]:
        return {"error": 1.0, "duration": None}  # a vendor leaves out what does not work
    return _calibration(target[name].get((q,)))


def _qubit(target: Target, q: int) -> Qubit:
    pulse = _on_qubit(target, next((name for name in _PULSES if name in target), None), q)
    readout = _on_qubit(target, "measure", q)
    decay = (target.qubit_properties or [])[q : q + 1]
    times = {time: getattr(each, time, None) or None for each in decay for time in ("t1", "t2")}
    return Qubit(**pulse, readout=readout["error"], readout_duration=readout["duration"], **times)


def ibm_rates(backend: Any) -> Rates:
    """Every shot waits for the device's repetition delay, which is 16 times longer on some."""
    delay = getattr(backend.configuration(), "default_rep_delay", None) or _USUAL_DELAY
    per_shot = round(delay + _SECONDS_FOR_A_CIRCUIT, 9)
    return Rates(seconds_per_job=_SECONDS_FOR_A_JOB, seconds_per_shot=per_shot)


def read_ibm(backend: Any, gates: dict[str, str] | None = None) -> Device:
    """An IBM device or its snapshot. Its properties hold the readout error in both directions."""
    properties = backend.properties()
    device = read_target(
        backend.target,
        backend.name,
        gates,
        price=ibm_rates(backend),
        limits=IBM_LIMITS,
        date=properties.last_update_date.date(),
        source="IBM Quantum's calibration",
    )
    qubits = dict(device.qubits)
    for q, qubit in qubits.items():
        stated = properties.qubit_property(q)
        if qubit.works and {"prob_meas1_prep0", "prob_meas0_prep1"} <= stated.keys():
            readout = stated["prob_meas1_prep0"][0], stated["prob_meas0_prep1"][0]
            qubits[q] = qubit.model_copy(update={"readout": readout})
    return device.model_copy(update={"qubits": qubits})
