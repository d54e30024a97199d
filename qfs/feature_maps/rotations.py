"""Maps with one qubit for each column, which the column turns directly."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, NonNegativeInt

from qfs.circuits import Circuit, features, gate, weights
from qfs.core.docstrings import documented
from qfs.feature_maps.base import FeatureMap, TrainableFeatureMap, check_size, frozen_stream
from qfs.feature_maps.entanglement import Entanglement, Repetitions, groups
from qfs.feature_maps.pauli import ZZFeatureMap


def _upper(value: Any) -> Any:
    return value.upper() if isinstance(value, str) else value


class AngleFeatureMap(FeatureMap):
    """Turns qubit k by the angle x_k, and entangles nothing.

    On every axis the fidelity kernel is the product of cos^2((x_k - y_k) / 2). In a config its
    type is ``angle``.

    Parameters
    ----------
    rotation : {"X", "Y", "Z"}, default="Y"
        The axis. Before a rotation about Z, each qubit gets an H.

    Examples
    --------
    >>> import numpy as np, qfs
    >>> qfs.FidelityKernel(qfs.AngleFeatureMap())([[0.0]], [[np.pi / 2]]).round(6)
    array([[0.5]])
    """

    rotation: Annotated[Literal["X", "Y", "Z"], BeforeValidator(_upper)] = "Y"

    def circuit(self, n_features: int) -> Circuit:
        # RZ does nothing to |0>, so it needs an H first.
        ops = [gate("h", q) for q in range(n_features) if self.rotation == "Z"]
        ops += [gate(f"r{self.rotation.lower()}", x.index, x) for x in features(n_features)]
        return Circuit(n_features, ops)


@documented(ZZFeatureMap)
class IQPFeatureMap(FeatureMap):
    """PennyLane's ``IQPEmbedding``: H and RZ(x_i) on each qubit, then RZZ(x_i x_j) on each pair.

    In a config its type is ``iqp``.

    Parameters
    ----------
    reps : int, default=1
        How often the whole layer is repeated.

    Examples
    --------
    >>> import qfs
    >>> qfs.IQPFeatureMap().circuit(4).two_qubit_gates
    6
    """

    reps: Repetitions = 1
    entanglement: Entanglement = "full"

    def circuit(self, n_features: int) -> Circuit:
        x = features(n_features)
        ops = [gate("h", q) for q in range(n_features)]
        ops += [gate("rz", q, x[q]) for q in range(n_features)]
        ops += [gate("rzz", (i, j), x[i] * x[j]) for i, j in groups(self.entanglement, n_features)]
        check_size(len(ops) * self.reps, self)
        return Circuit(n_features, ops * self.reps)


@documented()
class ReuploadingFeatureMap(TrainableFeatureMap):
    """The data re-uploading of Pérez-Salinas et al. 2020, with one qubit for each column.

    A layer is RX(w x_k) and a trainable RZ RY RZ on each qubit, and then a chain of CZ. The
    weights run by layer, then by qubit, as (w, first RZ, RY, second RZ). In a config its type is
    ``reuploading``.

    Parameters
    ----------
    layers : int, default=2
        The number of layers.
    seed : int, default=0
        Draws the starting values of the rotations. Each w starts at 1.

    Examples
    --------
    >>> import qfs
    >>> qfs.ReuploadingFeatureMap(layers=2).circuit(3).n_weights
    24
    """

    layers: Repetitions = 2
    seed: NonNegativeInt = 0

    def initial_weights(self, n_features: int) -> np.ndarray:
        values = frozen_stream(self.seed).uniform(-np.pi, np.pi, (self.layers * n_features, 4))
        values[:, 0] = 1
        return values.ravel()

    def circuit(self, n_features: int) -> Circuit:
        check_size(5 * self.layers * n_features, self)
        x, slots = features(n_features), iter(weights(4 * self.layers * n_features))
        ops = []
        for _ in range(self.layers):
            for q in range(n_features):
                ops.append(gate("rx", q, next(slots) * x[q]))
                ops += [gate(name, q, next(slots)) for name in ("rz", "ry", "rz")]
            ops += [gate("cz", pair) for pair in groups("linear", n_features)]
        return Circuit(n_features, ops)
