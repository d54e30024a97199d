"""Error mitigation, written once for every backend.

``base`` is the interface, and ``readout``, ``twirl``, ``decoupling``, ``depolarizing`` and ``zne``
hold one method each. ``zne`` amplifies noise with ``folding``, and fits with ``extrapolation``.
"""

from qfs.mitigation.base import Mitigation, fully_mixed_values
from qfs.mitigation.decoupling import DynamicalDecoupling
from qfs.mitigation.depolarizing import DepolarizingCorrection
from qfs.mitigation.readout import ReadoutInversion
from qfs.mitigation.twirl import PauliTwirling
from qfs.mitigation.zne import ZeroNoiseExtrapolation

__all__ = [
    "DepolarizingCorrection",
    "DynamicalDecoupling",
    "Mitigation",
    "PauliTwirling",
    "ReadoutInversion",
    "ZeroNoiseExtrapolation",
    "fully_mixed_values",
]
