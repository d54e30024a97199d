"""The neutral circuit and the batch: what every backend runs.

``gates``, ``angles`` and ``circuit`` make a circuit; ``measurements``, ``batch``, ``expansion`` and
``outcomes`` state work and read its results, and ``tallies`` counts ones; ``paulis`` names and
groups observables; ``gradients`` has the chain rule. ``translation``, ``rules``, ``preparation``,
``euler`` and ``synthesis`` produce gates, and ``hardware`` compiles for a device's own.
``converters``, ``qasm`` and ``importing`` exchange circuits with other tools. ``drawing`` and
``notation`` write them as text, ``diagram`` paints them, and ``moments`` places gates for both.

Qubit 0 is the most significant bit of a state's index and comes first in a bit string.
Rotations are exp(-i angle P / 2). Circuits are equal up to a global phase.
"""

from qfs.circuits.angles import Angle, Call, Expression, Slot, features, weights
from qfs.circuits.batch import AnyBatch, Batch, PairBatch, Pairs, Result
from qfs.circuits.circuit import Circuit, Op, gate
from qfs.circuits.gates import ALL_GATES, GATES, PULSES
from qfs.circuits.hardware import for_hardware, to_native
from qfs.circuits.measurements import (
    Expectations,
    Measurement,
    Probabilities,
    Samples,
    States,
    Tally,
    Weighted,
)
from qfs.circuits.translation import require_universal, translate

__all__ = [
    "ALL_GATES",
    "GATES",
    "PULSES",
    "Angle",
    "AnyBatch",
    "Batch",
    "Call",
    "Circuit",
    "Expectations",
    "Expression",
    "Measurement",
    "Op",
    "PairBatch",
    "Pairs",
    "Probabilities",
    "Result",
    "Samples",
    "Slot",
    "States",
    "Tally",
    "Weighted",
    "features",
    "for_hardware",
    "gate",
    "require_universal",
    "to_native",
    "translate",
    "weights",
]
