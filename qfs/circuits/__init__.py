"""The neutral circuit and the batch: what every backend runs.

``gates``, ``angles`` and ``circuit`` make a circuit; ``measurements``, ``batch``, ``expansion`` and
``outcomes`` state work and read its results; ``gradients`` has the chain rule. ``translation``,
``preparation`` and ``synthesis`` produce gates. ``converters``, ``qasm`` and ``importing`` exchange
circuits with other tools, and ``drawing`` and ``notation`` write them as text.

Qubit 0 is the most significant bit of a state's index and comes first in a bit string.
Rotations are exp(-i angle P / 2). Circuits are equal up to a global phase.
"""

from qfs.circuits.angles import Angle, Call, Expression, Slot, features, weights
from qfs.circuits.batch import AnyBatch, Batch, PairBatch, Pairs, Result
from qfs.circuits.circuit import Circuit, Op, gate
from qfs.circuits.gates import GATES
from qfs.circuits.measurements import (
    Expectations,
    Measurement,
    Probabilities,
    Samples,
    States,
    Weighted,
)
from qfs.circuits.translation import translate

__all__ = [
    "GATES",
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
    "Weighted",
    "features",
    "gate",
    "translate",
    "weights",
]
