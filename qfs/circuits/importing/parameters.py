"""Sorts the named parameters of a user's circuit into features and weights."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from qfs.circuits.angles import Slot, slots_of
from qfs.circuits.circuit import Circuit
from qfs.circuits.importing.builder import Opening
from qfs.core.errors import InputError

FEATURE_NAMES = {"x", "features", "inputs", "data"}

_Key = tuple[str, tuple[int, ...]]


class Imported(NamedTuple):
    """A circuit, its parameters' names in slot order, and any starting values of its weights."""

    circuit: Circuit
    features: tuple[str, ...] = ()
    weights: tuple[str, ...] = ()
    values: tuple[float, ...] | None = None
    opening: Opening = Opening()


class NamedCircuit(NamedTuple):
    """A circuit whose feature slot ``i`` is the parameter ``names[i]``, whatever its role."""

    circuit: Circuit
    names: tuple[str, ...]
    opening: Opening = Opening()

    def assign(self, features: Any = None, weights: Any = None) -> Imported:
        """Give each parameter its role; ``FeatureMap.from_circuit`` describes the arguments."""
        names = _Names(self.names)
        values = None
        if isinstance(weights, Mapping):
            groups = [starting_values(value) for value in weights.values()]
            for name, given in zip(weights, groups, strict=True):
                _check_count(len(given), names.select(name))
            weights, values = list(weights), [value for given in groups for value in given]
        elif holds_numbers(weights):
            weights, values = None, list(starting_values(weights))

        trainable = [] if weights is None else names.select(weights)
        if features is None or isinstance(features, Integral):
            columns = names.obvious_features(names.without(trainable))
            if features not in (None, len(columns)):
                raise InputError(
                    f"features={features} was given, but the circuit has {len(columns)}: "
                    f"{_listed(columns)}. Give their names instead."
                )
        else:
            columns = names.select(features)
        if weights is None:
            trainable = names.without(columns)
        if values is not None:
            _check_count(len(values), trainable)
        circuit = self._with_roles(columns, trainable)
        starts = tuple(values) if values else None
        return Imported(circuit, tuple(columns), tuple(trainable), starts, self.opening)

    def _with_roles(self, columns: list[str], trainable: list[str]) -> Circuit:
        repeated = [name for name, count in Counter(columns + trainable).items() if count > 1]
        if repeated:
            raise InputError(
                f"The features and weights hold {_listed(repeated)} more than once. "
                "Name each parameter once."
            )
        slots = {name: Slot(index) for index, name in enumerate(columns)}
        slots |= {name: Slot(index, is_weight=True) for index, name in enumerate(trainable)}
        used = {s.index for op in self.circuit.ops for angle in op.angles for s in slots_of(angle)}
        missing = [self.names[index] for index in sorted(used) if self.names[index] not in slots]
        if missing:
            raise InputError(
                f"The circuit uses {_listed(missing)}, which is among neither the features nor "
                "the weights. Add it to one of them."
            )
        ops = self.circuit.substituted(lambda slot: slots[self.names[slot.index]])
        return Circuit(self.circuit.n_qubits, ops, len(columns), len(trainable))


class _Names:
    """Names in families: ``x[0]``, ``x1``, ``x_2`` and ``_x_3_`` are all members of ``x``."""

    def __init__(self, names: Sequence[str]) -> None:
        self.keys = {name: _key(name) for name in names}
        self.families: dict[str, list[str]] = {}
        for name in sorted(names, key=self.keys.__getitem__):
            self.families.setdefault(self.keys[name][0], []).append(name)

    def without(self, taken: Iterable[str]) -> list[str]:
        left = self.keys.keys() - taken
        return [name for family in self.families.values() for name in family if name in left]

    def select(self, chosen: Any) -> list[str]:
        if isinstance(chosen, Iterable) and not isinstance(chosen, str):
            if isinstance(chosen, set | frozenset):
                raise InputError("A set has no order. Give the parameters as a list.")
            return [name for part in chosen for name in self.select(part)]
        name = str(chosen)
        if name in self.keys:
            return [name]
        stem, indices = _key(name)
        family = [n for n in self.families.get(stem, []) if indices in ((), self.keys[n][1])]
        if not family:
            raise InputError(
                f"The circuit has no parameter {name!r}. Choose from: {_listed(self.without([]))}."
            )
        return self._in_order(family)

    def obvious_features(self, names: list[str]) -> list[str]:
        stems = list(dict.fromkeys(self.keys[name][0] for name in names))
        if len(stems) > 1:
            likely = [stem for stem in stems if stem.lower() in FEATURE_NAMES]
            example = repr(likely) if likely else "[...]"
            raise InputError(
                f"The circuit has the parameters {_listed(stems)}, so it is not clear which take "
                "the columns of the data. List those in column order, as in "
                f"from_circuit(circuit, features={example}); the others become weights."
            )
        return self._in_order(names)

    def _in_order(self, family: list[str]) -> list[str]:
        """The family, if its numbers leave no doubt about which member comes where."""
        indices = [self.keys[name][1] for name in family]
        leading = sorted({index[0] for index in indices if index})
        if len(family) > 1 and (
            len(set(indices)) < len(indices)
            or len(set(map(len, indices))) > 1
            or leading[-1] - leading[0] >= len(leading)
        ):
            raise InputError(
                f"The numbers of {_listed(family)} have gaps or repeats, so their places are not "
                "clear. List each of them in order, as in features=[...]."
            )
        return family


def _key(name: str) -> _Key:
    stem = name.rstrip("0123456789[]_,")
    return stem.strip("_"), tuple(map(int, re.findall(r"\d{1,18}", name[len(stem) :])))


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:12]) + (", ..." if len(names) > 12 else "") or "none"


def _check_count(n_values: int, names: list[str]) -> None:
    if n_values != len(names):
        raise InputError(
            f"{n_values} starting value(s) were given for {len(names)} weight(s): "
            f"{_listed(names)}. Give one for each, and name the features with features=."
        )


def holds_numbers(value: Any) -> bool:
    """Whether this is a number or an array of them, and not names or parameters."""
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "iuf"
    if isinstance(value, list | tuple):
        return bool(value) and all(map(holds_numbers, value))
    return isinstance(value, Real)


def starting_values(values: Any) -> tuple[float, ...]:
    try:
        return tuple(np.asarray(values, dtype=float).ravel().tolist())
    except (TypeError, ValueError) as error:
        raise InputError(f"The weights' starting values must be numbers: {error}.") from error


def slot_names(circuit: Circuit) -> list[str]:
    """A name for each column of a circuit's table, padded so that sorting as text keeps order."""
    return [
        f"{stem}_{index:0{len(str(count - 1))}}"
        for stem, count in (("x", circuit.n_features), ("w", circuit.n_weights))
        for index in range(count)
    ]
