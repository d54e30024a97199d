"""A user's own circuit as a feature map."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import NonNegativeInt, field_validator, model_validator

from qfs.circuits import Circuit
from qfs.circuits.converters import converter_for
from qfs.circuits.importing.builder import Opening
from qfs.circuits.importing.parameters import Imported
from qfs.circuits.qasm import MAX_BYTES, read_qasm, write_qasm
from qfs.core.errors import InputError
from qfs.core.files import decode, read_bytes
from qfs.feature_maps.base import InputSpec, TrainableFeatureMap, frozen_stream

Names = tuple[str, ...] | None


_parsed = lru_cache(maxsize=16)(read_qasm)


@lru_cache(maxsize=16)
def _circuit(text: str, features: Names, trainable: Names) -> Circuit:
    return _parsed(text).assign(features, trainable).circuit


class ImportedFeatureMap(TrainableFeatureMap):
    """A circuit kept as OpenQASM text. :meth:`FeatureMap.from_circuit` makes one from any SDK's.

    Parameters
    ----------
    text : str
        The program itself, never a path.
    features : names of inputs, optional
        What takes the columns, in order. The name of an array stands for all its items.
    trainable : names of inputs, optional
        The weights, in order. By default, every input that is not a feature.
    seed : int
        Draws the weights' starting values, between -pi and pi, where ``weights`` is None.
    """

    text: str
    features: Names = None
    trainable: Names = None
    seed: NonNegativeInt = 0

    @field_validator("features", "trainable", mode="before")
    @classmethod
    def _one_name_is_a_list(cls, names: Any) -> Any:
        return (names,) if isinstance(names, str) else names

    @model_validator(mode="after")
    def _check_the_circuit(self) -> Self:
        if not self.circuit().n_columns:
            raise InputError(
                "The circuit has no parameters, so every row would give the same state. Leave its "
                "angles unbound; in OpenQASM, declare each as `input float name;`."
            )
        self.weight_values(self.circuit().n_features)
        return self

    @property
    def input(self) -> InputSpec:
        return InputSpec(width=self.circuit().n_features, rescale=False)

    def circuit(self, n_features: int | None = None) -> Circuit:
        """The same circuit whatever ``n_features`` is: ``encode`` checks the width."""
        return _circuit(self.text, self.features, self.trainable)

    def opening(self) -> Opening:
        return _parsed(self.text).opening

    def n_columns(self, n_qubits: int) -> int:
        return self.circuit().n_features if n_qubits >= self.n_qubits(0) else 0

    def initial_weights(self, n_features: int) -> np.ndarray:
        return frozen_stream(self.seed).uniform(-np.pi, np.pi, self.circuit().n_weights)

    @staticmethod
    def from_circuit(
        circuit: Any, features: Any = None, weights: Any = None
    ) -> "ImportedFeatureMap":
        """See :meth:`FeatureMap.from_circuit`, which calls this."""
        if _names_a_file(circuit):
            circuit = decode(read_bytes(Path(circuit), MAX_BYTES), Path(circuit))
        if isinstance(circuit, str):
            text, found = circuit, _parsed(circuit).assign(features, weights)
        else:
            found = _converted(circuit, features, weights)
            text = write_qasm(found.circuit, found.opening)
            found = found._replace(
                features=("x",) if found.circuit.n_features else (),
                weights=("w",) if found.circuit.n_weights else (),
            )
        return ImportedFeatureMap(
            text=text, features=found.features, trainable=found.weights, weights=found.values
        )


def _converted(source: Any, features: Any, weights: Any) -> Imported:
    if not isinstance(source, Circuit):
        return converter_for(source).read(source, features, weights)
    if features is not None or weights is not None:
        raise InputError("A qfs Circuit has its roles already. Omit features and weights.")
    return Imported(source)


def _names_a_file(source: Any) -> bool:
    """Every program has a semicolon."""
    if not isinstance(source, str):
        return isinstance(source, os.PathLike)
    return not {*"\n;"} & set(source) and Path(source).suffix[1:2].isalpha()
