"""A compiled circuit as the journal keeps it.

Devices are recalibrated while jobs wait, and a compiler then picks other qubits. Remote work
therefore keeps its placements, or a restart would pay for all of it again.
"""

from typing import Any

import numpy as np

from qfs.backends import Placement
from qfs.circuits import Angle, Call, Circuit, Op, Slot
from qfs.core.component import to_plain


def to_record(placement: Placement) -> dict[str, Any]:
    def plain(angle: Angle) -> Any:
        if isinstance(angle, Call):
            return [angle.function, *map(plain, angle.arguments)]
        return [int(angle.index), angle.is_weight] if isinstance(angle, Slot) else to_plain(angle)

    circuit = placement.circuit
    return {
        "ops": [[op.name, [*map(int, op.qubits)], [*map(plain, op.angles)]] for op in circuit.ops],
        "sizes": [circuit.n_qubits, circuit.n_features, circuit.n_weights],
        "layout": to_plain(circuit.layout),
        "ends": np.array([placement.start, placement.end]).tolist(),
    }


def from_record(stored: dict[str, Any]) -> Placement:
    def angle(plain: Any) -> Angle:
        if not isinstance(plain, list):
            return plain
        head, *rest = plain
        return Call(head, tuple(map(angle, rest))) if isinstance(head, str) else Slot(*plain)

    ops = [Op(name, tuple(at), tuple(map(angle, angles))) for name, at, angles in stored["ops"]]
    n_qubits, n_features, n_weights = stored["sizes"]
    circuit = Circuit(n_qubits, ops, n_features, n_weights, stored["layout"])
    return Placement(circuit, *map(tuple, stored["ends"]))
