"""Error mitigation, written once for every backend.

``base`` is the interface, and ``readout``, ``twirl``, ``depolarizing`` and ``zne`` hold one method
each. ``zne`` amplifies noise with ``folding``, and takes its fits from ``extrapolation``.
"""

from qfs.mitigation.base import Mitigation, fully_mixed_values
from qfs.mitigation.depolarizing import DepolarizingCorrection
from qfs.mitigation.readout import ReadoutInversion
from qfs.mitigation.twirl import PauliTwirling
from qfs.mitigation.zne import ZeroNoiseExtrapolation

__all__ = [
    "DepolarizingCorrection",
    "Mitigation",
    "PauliTwirling",
    "ReadoutInversion",
    "ZeroNoiseExtrapolation",
    "fully_mixed_values",
]
