"""An immutable parametrised circuit."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import isfinite
from typing import Any, NamedTuple

import numpy as np

from qfs.circuits.angles import (
    Angle,
    Expression,
    Slot,
    as_angle,
    evaluate,
    features,
    slots_of,
    substitute,
)
from qfs.circuits.gates import ALL_GATES, BARRIER
from qfs.core.digest import digest
from qfs.core.display import counted
from qfs.core.docstrings import documented
from qfs.core.errors import InputError
from qfs.core.pictures import Picture
from qfs.core.validation import suggestion

MOST_LABELED_QUBITS = 20

_INVERSES = {"s": "sdg", "sdg": "s", "t": "tdg", "tdg": "t", "sx": "sxdg", "sxdg": "sx"}


class Op(NamedTuple):
    """One gate, or a barrier. Build it with :func:`gate`.

    Attributes
    ----------
    name : str
    qubits : tuple of int
        A barrier has none.
    angles : tuple of float or Expression
    """

    name: str
    qubits: tuple[int, ...] = ()
    angles: tuple[Angle, ...] = ()

    def angles_for(self, columns: Any) -> list[Any]:
        """The angles of a lowered gate, given each column's value or array of values."""
        return [columns[angle.index] if isinstance(angle, Slot) else angle for angle in self.angles]

    def inverse(self) -> list["Op"]:
        """The ops that undo this one."""
        if self.name == "iswap":
            return [self, Op("z", self.qubits[:1]), Op("z", self.qubits[1:])]
        match self.name, self.angles:
            case "u", (tilt, after, before):
                angles = [-tilt, -before, -after]
            case "prx", (turn, phase):
                angles = [-turn, phase]
            case "ms", (first, second, turn):
                angles = [first, second, -turn]
            case "gpi", (phase,):
                angles = [phase]
            case "gpi2", (phase,):
                angles = [phase + np.pi]
            case _:
                angles = [-angle for angle in self.angles]
        return [Op(_INVERSES.get(self.name, self.name), self.qubits, tuple(angles))]


def gate(name: str, qubits: int | Iterable[int] = (), *angles: Any) -> Op:
    """Make one gate of a circuit. A rotation by t about P is exp(-i t P / 2).

    Parameters
    ----------
    name : str
        A key of ``ALL_GATES``, such as "h", "cx" or "rzz", or "barrier".
    qubits : int or iterable of int, default=()
        The qubits that it acts on, with any control first. A barrier takes none, and spans all.
    *angles : float or Expression
        As many as the gate takes.

    Returns
    -------
    Op

    Examples
    --------
    >>> from qfs.circuits import features, gate
    >>> x = features(2)
    >>> ops = [gate("h", 0), gate("barrier"), gate("rzz", (0, 1), 2 * x[0] * x[1])]
    """
    if name == BARRIER:
        return Op(BARRIER)
    if name not in ALL_GATES:
        raise InputError(f"Unknown gate {name!r}. {suggestion(name, ALL_GATES)}")
    targets = tuple(map(int, qubits)) if isinstance(qubits, Iterable) else (int(qubits),)
    known = ALL_GATES[name]
    if not len(targets) == len(set(targets)) == known.n_qubits or len(angles) != known.n_angles:
        raise InputError(
            f"The gate {name!r} takes {known.n_qubits} different qubit(s) and {known.n_angles} "
            f"angle(s), but got the qubits {targets} and {len(angles)} angle(s)."
        )
    return Op(name, targets, tuple(map(as_angle, angles)))


def inverted(ops: Sequence[Op]) -> list[Op]:
    distinct = {id(op): op for op in ops}  # repetitions of a layer share their ops
    inverses = {key: op.inverse() for key, op in distinct.items()}
    return [undo for op in reversed(ops) for undo in inverses[id(op)]]


def conjugated(turn: Sequence[Op], ops: Iterable[Op]) -> list[Op]:
    """The ops in another basis: ``turn`` comes before them, and its inverse after."""
    return [*turn, *ops, *inverted(turn)]


def depth_of(ops: Iterable[Op], n_qubits: int, width: int = 1) -> int:
    """The longest chain of gates on ``width`` or more qubits. All qubits wait at a barrier."""
    levels = [0] * n_qubits
    for op in ops:
        qubits = op.qubits or range(n_qubits)
        level = max(levels[q] for q in qubits) + (len(op.qubits) >= width)
        for q in qubits:
            levels[q] = level
    return max(levels, default=0)


@documented()
@dataclass(frozen=True, init=False, eq=False, repr=False)
class Circuit:
    """Gates in time order, applied to all zeros. It never changes.

    A table of values for it has ``n_features + n_weights`` columns, with the features first.

    Parameters
    ----------
    n_qubits : int
        The width.
    ops : iterable of Op, default=()
        The gates, from :func:`gate`.
    n_features, n_weights : int, default=0
        The numbers of slots. Each is raised to cover the highest slot in use.
    layout : sequence of int, default=None
        On a circuit compiled for a device, the physical qubit that each qubit stands for.
    decoupling : {"XX", "XY4"}, default=None
        The pulses with which the device is to fill its qubits' waits.
    twirls : int, default=1
        Above 1, it stands for the mean of so many Pauli-twirled copies. Only a backend with
        ``twirling`` is given such a circuit.

    Examples
    --------
    >>> from qfs.circuits import Circuit, features, gate
    >>> x = features(2)
    >>> Circuit(2, [gate("h", 0), gate("rzz", (0, 1), x[0] * x[1])])
    <Circuit: 2 qubits, 2 gates, 2 features, 0 weights>
    """

    n_qubits: int
    ops: tuple[Op, ...]
    n_features: int
    n_weights: int
    layout: tuple[int, ...] | None
    decoupling: str | None
    twirls: int = 1

    def __init__(
        self,
        n_qubits: int,
        ops: Iterable[Op] = (),
        n_features: int = 0,
        n_weights: int = 0,
        layout: Sequence[int] | None = None,
        decoupling: str | None = None,
        twirls: int = 1,
    ) -> None:
        ops = tuple(ops)
        counts = [n_features, n_weights]
        for op in set(ops):
            if op.qubits and not 0 <= min(op.qubits) <= max(op.qubits) < n_qubits:
                raise InputError(
                    f"The gate {op.name!r} acts on the qubits {op.qubits}, but the circuit has "
                    f"only 0 to {n_qubits - 1}."
                )
            for angle in op.angles:
                for slot in slots_of(angle):
                    counts[slot.is_weight] = max(counts[slot.is_weight], slot.index + 1)
        self.__dict__.update(
            n_qubits=int(n_qubits),
            ops=ops,
            n_features=int(counts[0]),
            n_weights=int(counts[1]),
            layout=None if layout is None else tuple(map(int, layout)),
            decoupling=decoupling,
            twirls=twirls,
        )

    @cached_property
    def digest(self) -> str:
        """A hash of its content, which is the same in every process."""
        plain = digest(self.n_qubits, self.ops, self.n_features, self.n_weights, self.layout)
        plain = digest(plain, self.twirls) if self.twirls > 1 else plain
        return digest(plain, self.decoupling) if self.decoupling else plain

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Circuit) and (self is other or self.digest == other.digest)

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return (
            f"<Circuit: {self.n_qubits} qubits, {len(self.gates)} gates, "
            f"{self.n_features} features, {self.n_weights} weights>"
        )

    def _repr_html_(self) -> str:
        return self.picture()._repr_html_()

    def picture(self, overview: bool = False) -> Picture:
        """Draw the circuit. Gates that read the row are blue, and those with weights are orange.

        A picture of several hundred gates, or an overview of 1,000 layers or 30,000 gates, is cut
        short and says so. A compiled circuit's wires have their physical qubits' numbers.

        Parameters
        ----------
        overview : bool, default=False
            Give each gate only a colored mark, and not its name and angles. A circuit of more
            than 20 qubits is always drawn so.

        Returns
        -------
        Picture

        Examples
        --------
        >>> from qfs.circuits import Circuit, gate
        >>> Circuit(2, [gate("h", 0), gate("cx", (0, 1))]).picture()
        <Picture: 2 qubits, 2 gates, depth 2.>
        """
        from qfs.circuits.diagram import paint_labeled, paint_overview  # loads matplotlib

        is_labeled = not overview and self.n_qubits <= MOST_LABELED_QUBITS
        paint = paint_labeled if is_labeled else paint_overview
        size = f"{counted(self.n_qubits, 'qubit')}, {counted(len(self.gates), 'gate')}"
        return Picture(
            f"{size}, depth {self.depth:,}.",
            lambda figure: paint(figure, self.ops, self.physical_qubits),
        )

    @property
    def n_columns(self) -> int:
        """The width of its table of values."""
        return self.n_features + self.n_weights

    @cached_property
    def gates(self) -> tuple[Op, ...]:
        """The ops without the barriers."""
        return tuple(op for op in self.ops if op.name != BARRIER)

    @cached_property
    def depth(self) -> int:
        """The length of the longest chain of gates."""
        return depth_of(self.ops, self.n_qubits)

    @cached_property
    def two_qubit_depth(self) -> int:
        """The depth if one-qubit gates took no time."""
        return depth_of(self.ops, self.n_qubits, 2)

    @cached_property
    def two_qubit_gates(self) -> int:
        """The number of gates on more than one qubit."""
        return sum(len(op.qubits) > 1 for op in self.ops)

    def column(self, slot: Slot) -> int:
        """Where a slot's values are in a table."""
        return slot.index + (self.n_features if slot.is_weight else 0)

    def with_ops(self, ops: Iterable[Op]) -> "Circuit":
        """Other gates on the same qubits, slots and layout."""
        return replace(self, ops=tuple(ops))

    def inverse(self) -> "Circuit":
        """The circuit that undoes this one, with the same slots."""
        return self.with_ops(inverted(self.ops))

    def substituted(self, replacement: Callable[[Slot], Angle]) -> list[Op]:
        """The ops, with every slot replaced by a number or another expression."""
        return self._with_expressions(lambda angle: substitute(angle, replacement))

    @cached_property
    def _varying(self) -> list[int]:
        """The positions of the ops with an expression. Once compiled, most ops have none."""
        angles = ((at, angle) for at, op in enumerate(self.ops) for angle in op.angles)
        return list(dict.fromkeys(at for at, angle in angles if isinstance(angle, Expression)))

    def _with_expressions(self, rewrite: Callable[[Expression], Angle]) -> list[Op]:
        ops, done = list(self.ops), dict[int, Op]()  # repetitions of a layer share their ops
        for at in self._varying:
            name, qubits, angles = op = self.ops[at]
            if id(op) not in done:
                angles = tuple(rewrite(a) if isinstance(a, Expression) else a for a in angles)
                done[id(op)] = Op(name, qubits, angles)
            ops[at] = done[id(op)]
        return ops

    @property
    def physical_qubits(self) -> Sequence[int]:
        """Where each qubit lies on the chip: at its own number, unless there is a layout."""
        return self.layout or range(self.n_qubits)

    def bound(self, row: Sequence[float] | np.ndarray) -> "Circuit":
        """The circuit for one row of a table: all its angles are numbers."""
        ops = self.substituted(lambda slot: float(row[self.column(slot)]))
        return replace(self, ops=tuple(ops), n_features=0, n_weights=0)

    @cached_property
    def factored(self) -> tuple["Circuit", tuple[Expression, ...]]:
        """The circuit with a feature slot for each distinct expression, and those expressions."""
        for angle in (angle for op in self.ops for angle in op.angles):
            if not (isinstance(angle, Expression) or isfinite(angle)):
                raise InputError(f"A gate's angle is {angle}. Check the circuit's constants.")
        slots: dict[Expression, Slot] = {}
        ops = self._with_expressions(lambda angle: slots.setdefault(angle, Slot(len(slots))))
        return replace(self, ops=tuple(ops), n_features=0, n_weights=0), tuple(slots)

    @cached_property
    def _is_lowered(self) -> bool:
        return digest(*self.factored[1]) == digest(*features(self.n_columns))

    def lowered(self, values: np.ndarray) -> tuple["Circuit", np.ndarray]:
        """An equal circuit and table in which each angle is a number or a bare feature slot.

        This is the form that backends get. Equal expressions share a column.
        """
        circuit, expressions = self.factored
        if self._is_lowered and np.isfinite(values).all():
            return self, np.ascontiguousarray(values)
        columns = np.ascontiguousarray(values.T)
        table = np.empty((len(expressions), len(values)))
        with np.errstate(all="ignore"):
            for index, expression in enumerate(expressions):
                table[index] = evaluate(expression, lambda slot: columns[self.column(slot)])
        if not np.isfinite(table).all():
            row = np.flatnonzero(~np.isfinite(table).all(axis=0))[0]
            raise InputError(
                f"Row {row} gives a gate an angle that is NaN or infinite. Keep the features "
                "within the range on which the circuit's expressions are defined."
            )
        return circuit, np.ascontiguousarray(table.T)
