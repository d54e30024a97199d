"""Feature maps: the circuits that turn a row of numbers into a quantum state.

``base`` has the interface and ``imported`` a user's own circuit. ``entanglement`` says which
qubits interact in the built-in maps, which the other files hold by family.
"""

from qfs.feature_maps.base import FeatureMap, InputSpec, TrainableFeatureMap

__all__ = ["FeatureMap", "InputSpec", "TrainableFeatureMap"]
