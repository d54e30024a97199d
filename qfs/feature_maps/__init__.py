"""Feature maps: the circuits that turn a row of numbers into a quantum state."""

from qfs.feature_maps.base import FeatureMap, InputSpec, TrainableFeatureMap

__all__ = ["FeatureMap", "InputSpec", "TrainableFeatureMap"]
