"""Reads a device's chip from the properties that Braket publishes."""

from itertools import permutations
from typing import Any

from qfs.backends import Chip

_UNCALIBRATED_ERROR = 0.05
_DEAD_ERROR = 0.5  # some providers mark a broken part with a fidelity of one half


def listed_couplers(properties: Any) -> set[tuple[int, int]]:
    """In the directions in which the device lists them. Labels need not begin at 0."""
    connectivity = properties.paradigm.connectivity
    graph = connectivity.connectivityGraph
    if connectivity.fullyConnected:
        return set(permutations([*map(int, graph)] or range(properties.paradigm.qubitCount), 2))
    return {(int(a), int(b)) for a, others in graph.items() for b in others}


def chip_of(properties: Any) -> Chip:
    calibration = getattr(properties, "standardized", None)
    readout, gates = {}, {}
    for label, qubit in (getattr(calibration, "oneQubitProperties", None) or {}).items():
        for known in qubit.oneQubitFidelity:
            if known.fidelityType and known.fidelityType.name == "READOUT":
                readout[int(label)] = 1 - known.fidelity
    for labels, pair in getattr(calibration, "twoQubitProperties", {}).items():
        fidelities = [known.fidelity for known in pair.twoQubitGateFidelity]
        if fidelities:
            gates[frozenset(map(int, labels.split("-")))] = 1 - min(fidelities)
    listed = listed_couplers(properties)
    qubits = {q: readout.get(q, _UNCALIBRATED_ERROR) for pair in sorted(listed) for q in pair}
    couplers = {
        pair: gates.get(frozenset(pair), _UNCALIBRATED_ERROR)
        for a, b in sorted(listed)
        for pair in ((a, b), (b, a))
    }
    return Chip(
        {qubit: error for qubit, error in qubits.items() if error < _DEAD_ERROR},
        {pair: error for pair, error in couplers.items() if error < _DEAD_ERROR},
    )
