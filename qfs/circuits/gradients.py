"""Derivatives with respect to a circuit's weights: the interface, and the chain rule."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from qfs.circuits.angles import Angle, Call, Expression, Slot, evaluate, slots_of, with_slopes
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
        """The values at one point, as (rows, terms), and their pullback.

        With ``all_gradients`` each row may have its own weights, and then gets its own gradient.
        """


def has_weights(angle: Angle) -> bool:
    return any(slot.is_weight for slot in slots_of(angle))


def is_trainable(op: Op) -> bool:
    return any(map(has_weights, op.angles))


class AngleTable:
    """Evaluates and differentiates many angles, those of the same form at once.

    ``weights`` are shared by all rows of ``features``, or have a row for each.
    """

    def __init__(self, angles: Sequence[Angle]) -> None:
        self.angles = angles
        self.by_row = any(not slot.is_weight for angle in angles for slot in slots_of(angle))
        members = defaultdict(list)
        for k, angle in enumerate(angles):
            leaves: list[Slot | float] = []
            form = _form_of(angle, leaves)
            members[form, tuple(isinstance(leaf, Slot) for leaf in leaves)].append((k, leaves))
        self._families = [_Family.of(form, each) for (form, _), each in members.items()]

    def values(self, features: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """With shape (rows, angles), or (1, angles) if they are the same for all rows."""
        by_row = self.by_row or weights.ndim == 2
        table = np.empty((len(features) if by_row else 1, len(self.angles)))
        with np.errstate(all="ignore"):
            for family in self._families:
                table[:, family.columns] = evaluate(family.form, family.lookup(features, weights))
        return _finite(table)

    def pull_back(
        self, slopes: np.ndarray, features: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """From derivatives by each angle, (rows, angles), to their sum's by each weight."""
        gradient = np.zeros(weights.size)
        starts = np.arange(len(slopes))[:, None] * weights.shape[1] if weights.ndim == 2 else None
        for family in self._families:
            if not has_weights(family.form):
                continue
            with np.errstate(all="ignore"):
                outer, inner = (
                    slopes[:, family.columns],
                    with_slopes(family.form, family.lookup(features, weights))[1],
                )
                by_leaf = [(leaf, outer * slope) for leaf, slope in inner]
            for leaf, shares in by_leaf:
                targets = family.leaves[leaf.index]
                if starts is None:
                    gradient += np.bincount(targets, shares.sum(axis=0), weights.size)
                else:
                    gradient += np.bincount(
                        (starts + targets).ravel(), shares.ravel(), weights.size
                    )
        return _finite(gradient.reshape(weights.shape))


def _form_of(angle: Angle, leaves: list[Slot | float]) -> Expression:
    """The angle with slot k in place of its kth number or slot, which is added to ``leaves``."""
    if isinstance(angle, Call):
        return Call(angle.function, tuple(_form_of(part, leaves) for part in angle.arguments))
    leaves.append(angle if isinstance(angle, Slot) else float(angle))  # type: ignore[arg-type]
    return Slot(len(leaves) - 1, isinstance(angle, Slot) and angle.is_weight)


class _Family(NamedTuple):
    """Angles of one form. For each of its leaves, their numbers (floats) or slots (integers)."""

    form: Expression
    columns: np.ndarray
    leaves: list[np.ndarray]

    @classmethod
    def of(cls, form: Expression, members: list[tuple[int, list[Slot | float]]]) -> "_Family":
        columns, rows = zip(*members, strict=True)
        leaves = [
            np.array([leaf.index if isinstance(leaf, Slot) else leaf for leaf in alike])
            for alike in zip(*rows, strict=True)
        ]
        return cls(form, np.array(columns), leaves)

    def lookup(self, features: np.ndarray, weights: np.ndarray) -> Callable[[Slot], np.ndarray]:
        def value_of(slot: Slot) -> np.ndarray:
            leaf = self.leaves[slot.index]
            if leaf.dtype.kind == "f":
                return leaf
            return (weights if slot.is_weight else features)[..., leaf]

        return value_of


def _finite(values: np.ndarray) -> np.ndarray:
    if not np.isfinite(values).all():
        raise InputError(
            "Training reached weights at which a gate's angle or its slope is NaN or infinite. "
            "Use expressions that are defined for every weight and row."
        )
    return values
