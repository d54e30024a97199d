"""Maps with one rotation for each column."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from qfs.circuits import Circuit, features, gate
from qfs.feature_maps.base import FeatureMap


def _upper(value: Any) -> Any:
    return value.upper() if isinstance(value, str) else value


class AngleFeatureMap(FeatureMap):
    """Turns qubit k by x_k. The kernel is the product of cos^2((x_k - y_k) / 2) on every axis."""

    rotation: Annotated[Literal["X", "Y", "Z"], BeforeValidator(_upper)] = "Y"

    def circuit(self, n_features: int) -> Circuit:
        # RZ does nothing to |0>, so it needs an H first.
        ops = [gate("h", q) for q in range(n_features) if self.rotation == "Z"]
        ops += [gate(f"r{self.rotation.lower()}", x.index, x) for x in features(n_features)]
        return Circuit(n_features, ops)
