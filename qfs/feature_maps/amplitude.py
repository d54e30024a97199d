"""Rows as amplitudes."""

from functools import lru_cache
from typing import ClassVar

import numpy as np

from qfs.circuits import Circuit, features
from qfs.circuits.preparation import preparation, preparation_rotations
from qfs.core.errors import InputError
from qfs.feature_maps.base import FeatureMap, InputSpec, check_size


@lru_cache(maxsize=8)
def _tree_circuit(n_qubits: int) -> Circuit:
    return Circuit(n_qubits, preparation(range(n_qubits), features(2**n_qubits - 1)))


class AmplitudeFeatureMap(FeatureMap):
    """The row, padded with zeros to a power of two and normalized, is the state.

    The fidelity kernel is the squared cosine between rows. n qubits take 2**n columns and about
    2**n CX gates. A row of zeros is refused. In a config its type is ``amplitude``.

    Examples
    --------
    >>> import qfs
    >>> qfs.FidelityKernel(qfs.AmplitudeFeatureMap())([[1, 0, 0]], [[1, 1, 0]]).round(6)
    array([[0.5]])
    """

    cacheable: ClassVar[bool] = True

    @property
    def input(self) -> InputSpec:
        return InputSpec(rescale=False)

    def n_qubits(self, n_features: int) -> int:
        return max(1, (n_features - 1).bit_length())

    def n_columns(self, n_qubits: int) -> int:
        return 2**n_qubits

    def circuit(self, n_features: int) -> Circuit:
        check_size(2 * 2 ** self.n_qubits(n_features), self)
        return _tree_circuit(self.n_qubits(n_features))

    def slot_values(self, X: np.ndarray) -> np.ndarray:
        if len(empty := np.flatnonzero(~X.any(axis=1))):
            raise InputError(
                f"Row {empty[0]} is all zeros, which has no direction to encode as amplitudes. "
                "Remove it, or add a constant column."
            )
        padding = 2 ** self.n_qubits(X.shape[1]) - X.shape[1]
        return preparation_rotations(np.pad(X, ((0, 0), (0, padding))))
