"""Derivatives with respect to a circuit's weights: the interface, and the chain rule."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from qfs.circuits.angles import Angle, Slot, derivative, evaluate, slots_of
from qfs.circuits.circuit import Op
from qfs.core.errors import InputError

# From a loss's derivative by each value, (rows, terms), to its derivative by each weight.
# For states it takes the derivative by their conjugates.
Pullback = Callable[[np.ndarray], np.ndarray]


class Differentiable(Protocol):
    """A circuit's measured values on fixed rows of features, as a function of its weights."""

    def values(self, weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """For (points, weights) and some row numbers, the values as (points, rows, terms)."""

    def linearised(self, weights: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, Pullback]:
        """The values at one point, as (rows, terms), and their pullback."""


def has_weights(angle: Angle) -> bool:
    return any(slot.is_weight for slot in slots_of(angle))


def is_trainable(op: Op) -> bool:
    return any(map(has_weights, op.angles))


class AngleTable:
    """Evaluates and differentiates many angles at once. Bare weights cost least."""

    def __init__(self, angles: Sequence[Angle]) -> None:
        self.angles = angles
        self._slots = [set(slots_of(angle)) for angle in angles]
        self.by_row = any(not slot.is_weight for slots in self._slots for slot in slots)
        bare = {k: a.index for k, a in enumerate(angles) if isinstance(a, Slot) and a.is_weight}
        self._bare = np.array(list(bare), dtype=int)
        self._bare_weights = np.array(list(bare.values()), dtype=int)
        self._computed = [k for k, slots in enumerate(self._slots) if slots and k not in bare]
        self._constants = np.array([a if isinstance(a, float) else 0.0 for a in angles])

    def values(self, features: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """With shape (rows, angles), or (1, angles) if no angle depends on the features."""
        table = np.empty((len(features) if self.by_row else 1, len(self.angles)))
        table[:] = self._constants
        table[:, self._bare] = weights[self._bare_weights]
        for k in self._computed:
            with np.errstate(all="ignore"):
                table[:, k] = evaluate(self.angles[k], _lookup(features, weights))
        return _finite(table)

    def pull_back(
        self, slopes: np.ndarray, features: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """From derivatives by each angle, (rows, angles), to their sum's by each weight."""
        totals = slopes.sum(axis=0)[self._bare]
        gradient = np.bincount(self._bare_weights, totals, len(weights)).astype(float)
        for k in self._computed:
            for slot in self._slots[k]:
                if slot.is_weight:
                    with np.errstate(all="ignore"):
                        inner = derivative(self.angles[k], slot, _lookup(features, weights))
                    gradient[slot.index] += np.sum(slopes[:, k] * inner)
        return _finite(gradient)


def _lookup(features: np.ndarray, weights: np.ndarray) -> Callable[[Slot], Any]:
    return lambda slot: weights[slot.index] if slot.is_weight else features[:, slot.index]


def _finite(values: np.ndarray) -> np.ndarray:
    if not np.isfinite(values).all():
        raise InputError(
            "Training reached weights at which a gate's angle or its slope is NaN or infinite. "
            "Use expressions that are defined for every weight and row."
        )
    return values
