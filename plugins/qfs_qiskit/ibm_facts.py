"""What an IBM device's snapshot has in common with the device: its chip, and its price."""

from math import ceil
from typing import Any

from qiskit.transpiler import Target

from qfs.backends.chip import Chip
from qfs.backends.price import Price

_SECONDS_FOR_A_JOB, _SECONDS_FOR_A_SHOT = 2.0, 0.00035


def ibm_price(circuits: int, shots: int) -> Price:
    """IBM's own rule of thumb for QPU time. What a second costs depends on the account's plan."""
    if not shots:
        return Price()
    seconds = _SECONDS_FOR_A_JOB + _SECONDS_FOR_A_SHOT * circuits * shots
    return Price(seconds=float(ceil(round(seconds, 6))))  # a job's limit is in whole seconds


def error_of(properties: Any) -> float:
    """An instruction's error rate, or 0 if it has no calibration."""
    return getattr(properties, "error", None) or 0.0


def chip_of(target: Target) -> Chip:
    """From a target that has lost its dead couplers."""

    def errors(name: str) -> dict[tuple[int, ...], float]:
        return {on: error_of(known) for on, known in target[name].items()}

    pulses = errors("sx")
    qubits = {q: error for (q,), error in errors("measure").items() if pulses.get((q,), 1) < 1}
    couplers = {(on[0], on[1]): e for name in target for on, e in errors(name).items() if on[1:]}
    return Chip(qubits, couplers)
