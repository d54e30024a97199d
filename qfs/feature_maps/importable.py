"""Lets a user's circuit stand wherever a feature map or an ansatz is expected."""

from abc import abstractmethod
from collections.abc import Mapping
from numbers import Number
from typing import Any

from pydantic import model_validator

from qfs.core.component import Component, Settings

_NOT_CIRCUITS = (Mapping, Settings, Number, list, tuple, type, type(None))


class Importable(Component):
    """A family of components that takes a circuit in place of one of its members."""

    @staticmethod
    @abstractmethod
    def from_circuit(circuit: Any) -> Any: ...

    @model_validator(mode="wrap")
    @classmethod
    def _import_a_circuit(cls, value: Any, handler: Any) -> Any:
        return handler(cls.from_circuit(value) if _is_circuit(value) else value)


def _is_circuit(value: Any) -> bool:
    # Text is a name or a program, never a path: a saved model may not choose what qfs opens.
    return ";" in value if isinstance(value, str) else not isinstance(value, _NOT_CIRCUITS)
