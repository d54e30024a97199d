"""The trainable circuit that follows the feature map."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from numbers import Integral
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import Field

from qfs.circuits import Circuit, Op, Slot, gate
from qfs.core.docstrings import documented
from qfs.core.errors import InputError, TooLargeError
from qfs.core.pictures import Picture
from qfs.feature_maps.base import EXAMPLE_WIDTH, MAX_GATES, MAX_QUBITS, Importable
from qfs.feature_maps.entanglement import Entanglement, groups
from qfs.feature_maps.imported import ImportedFeatureMap, Names

Depth = Annotated[int, Field(ge=0, le=1000)]


class ModelCircuit(NamedTuple):
    """A whole circuit, the qubits that hold its answer, and any starting values of its weights."""

    circuit: Circuit
    outputs: tuple[int, ...]
    start: tuple[float, ...] | None = None


class Ansatz(Importable):
    """The trainable circuit that follows a feature map. A subclass implements ``after``."""

    kind: ClassVar[str] = "ansatz_circuit"

    @abstractmethod
    def after(self, encoding: Circuit, n_outputs: int = 1) -> ModelCircuit:
        """``encoding`` and then this ansatz, whose weights are numbered after the encoding's.

        An ansatz that gathers its answer on a few qubits keeps at least ``n_outputs`` of them.
        """

    def check_trainable(self) -> None:
        """Refuse an ansatz that cannot follow a feature map."""

    def n_ancillas(self) -> int:
        """How many of the last qubits of ``after`` serve only routing."""
        return 0

    def picture(self, n_qubits: int | None = None, overview: bool = False) -> Picture:
        """Draw the ansatz alone. A fitted model's ``summary().circuit`` has its feature map too.

        Parameters
        ----------
        n_qubits : int, default=None
            It is needed unless the ansatz is a circuit of your own.
        overview : bool, default=False
            Give each gate only a colored mark, as is always done past 20 qubits.

        Returns
        -------
        Picture

        Examples
        --------
        >>> import qfs
        >>> qfs.LayeredAnsatz(depth=1).picture(2).caption
        'LayeredAnsatz, without the feature map: 2 qubits, 9 gates, depth 5.'
        """
        drawn = self._alone(n_qubits).picture(overview)
        caption = f"{type(self).__name__}, without the feature map: {drawn.caption}"
        return replace(drawn, caption=caption)

    def _alone(self, n_qubits: int | None) -> Circuit:
        if not isinstance(n_qubits, Integral) or not 1 <= n_qubits <= MAX_QUBITS:
            raise InputError(
                f"{type(self).__name__} takes its width from the feature map. Give a number of "
                f"qubits up to {MAX_QUBITS:,}, as in n_qubits=4."
            )
        return self.after(Circuit(n_qubits)).circuit

    def _example(self) -> Picture:
        return self._at_one_width(self.picture(EXAMPLE_WIDTH), "n_qubits")

    @staticmethod
    def from_circuit(circuit: Any, features: Any = (), weights: Any = None) -> "ImportedAnsatz":
        """Make your own circuit an ansatz that runs on every backend and is saved with a model.

        Parameters
        ----------
        circuit : str, path, Circuit, or an SDK's circuit or function
            In any form that ``FeatureMap.from_circuit`` takes.
        features : names, parameters or vectors, default=()
            Any parameters that read the row again, in column order. All others are weights.
        weights : names, parameters, vectors, floats or mapping, default=None
            The weights in their order, their starting values, or a mapping from one to the other.

        Returns
        -------
        Ansatz
            An ansatz of fixed width, which keeps the circuit as OpenQASM text.
        """
        has_roles = isinstance(circuit, Circuit) and features == ()
        found = ImportedFeatureMap.from_circuit(circuit, None if has_roles else features, weights)
        ansatz = ImportedAnsatz(**found.model_dump(exclude={"seed"}))
        ansatz.check_trainable()
        return ansatz


def _new_weights(encoding: Circuit) -> Iterator[Slot]:
    return (Slot(index, is_weight=True) for index in count(encoding.n_weights))


class NoAnsatz(Ansatz):
    """Nothing after the feature map, for a map whose own weights are all that is to be trained.

    In a config its type is ``none``.

    Examples
    --------
    >>> import qfs
    >>> model = qfs.VQC(qfs.ReuploadingFeatureMap(), qfs.NoAnsatz())
    """

    def after(self, encoding: Circuit, n_outputs: int = 1) -> ModelCircuit:
        return ModelCircuit(encoding, tuple(range(encoding.n_qubits)))


class LayeredAnsatz(Ansatz):
    """RY and RZ on every qubit, then ``depth`` times CZ on each edge and those rotations again.

    This is the hardware-efficient circuit of Havlíček et al. 2019, with 2 n (depth + 1) weights on
    n qubits. It is the variational models' default. In a config its type is ``layered``.

    Parameters
    ----------
    depth : int, default=2
        The number of rounds of CZ.
    entanglement : str, list of pairs or Device, default="linear"
        The edges, in any form that ``ZZFeatureMap`` takes.

    Examples
    --------
    >>> import qfs
    >>> qfs.LayeredAnsatz(depth=1).after(qfs.ZZFeatureMap().circuit(3)).circuit.n_weights
    12
    """

    depth: Depth = 2
    entanglement: Entanglement = "linear"

    def _between(self, encoding: Circuit) -> list[Op]:
        return [gate("cz", edge) for edge in groups(self.entanglement, encoding.n_qubits)]

    def after(self, encoding: Circuit, n_outputs: int = 1) -> ModelCircuit:
        qubits, weights = range(encoding.n_qubits), _new_weights(encoding)
        ops, between = list(encoding.ops), self._between(encoding)
        if self.depth * (len(between) + 2 * len(qubits)) > MAX_GATES:
            raise TooLargeError(f"The ansatz would pass {MAX_GATES:,} gates. Lower its depth.")
        for layer in range(self.depth + 1):
            ops += between if layer else []
            ops += [gate(name, q, next(weights)) for q in qubits for name in ("ry", "rz")]
        return ModelCircuit(encoding.with_ops(ops), tuple(qubits))


@documented()
class ReuploadingAnsatz(LayeredAnsatz):
    """The ``LayeredAnsatz``, with the feature map applied again after each round of CZ.

    In a config its type is ``reuploading``.

    Examples
    --------
    >>> import qfs
    >>> ansatz = qfs.ReuploadingAnsatz(depth=1)
    >>> ansatz.after(qfs.ZZFeatureMap(reps=1).circuit(2)).circuit.two_qubit_gates
    3
    """

    def _between(self, encoding: Circuit) -> list[Op]:
        return [*super()._between(encoding), *encoding.ops]


class TreeAnsatz(Ansatz):
    """Pairs the qubits, keeps one of each pair, and repeats (Grant et al. 2018).

    A block is RY on both qubits and CX onto the one kept. What remains gets a last RY, and is
    measured. In a config its type is ``tree``.

    Examples
    --------
    >>> import qfs
    >>> qfs.TreeAnsatz().after(qfs.AngleFeatureMap().circuit(4)).outputs
    (3,)
    """

    def _disentangled(self, active: list[int]) -> list[tuple[int, int]]:
        return []

    def after(self, encoding: Circuit, n_outputs: int = 1) -> ModelCircuit:
        active, weights = list(range(encoding.n_qubits)), _new_weights(encoding)
        ops = list(encoding.ops)
        while len(active) > n_outputs:
            pairs = list(zip(active[::2], active[1::2], strict=False))[: len(active) - n_outputs]
            for pair in self._disentangled(active) + pairs:
                ops += [*(gate("ry", q, next(weights)) for q in pair), gate("cx", pair)]
            active = sorted(set(active) - {dropped for dropped, _ in pairs})
        ops += [gate("ry", q, next(weights)) for q in active]
        return ModelCircuit(encoding.with_ops(ops), tuple(active))


class MERAAnsatz(TreeAnsatz):
    """The ``TreeAnsatz``, with a block between neighboring pairs before each level.

    In a config its type is ``mera``.

    Examples
    --------
    >>> import qfs
    >>> qfs.MERAAnsatz().after(qfs.AngleFeatureMap().circuit(4)).circuit.two_qubit_gates
    4
    """

    def _disentangled(self, active: list[int]) -> list[tuple[int, int]]:
        return list(zip(active[1::2], active[2::2], strict=False))


class ImportedAnsatz(Ansatz):
    """A circuit kept as OpenQASM text. :meth:`Ansatz.from_circuit` makes one from any SDK's.

    Parameters
    ----------
    text : str
    features : names of inputs
        These get the feature map's inputs, in order.
    trainable : names of inputs, optional
        The weights, in order. By default, every input that is not a feature.
    weights : floats, optional
        Where training starts.
    """

    text: str
    features: Names = ()
    trainable: Names = None
    weights: tuple[float, ...] | None = None

    def _as_map(self) -> ImportedFeatureMap:
        return ImportedFeatureMap(**self.model_dump())

    def _alone(self, n_qubits: int | None) -> Circuit:
        if n_qubits not in (None, own := self._as_map().n_qubits(0)):
            raise InputError(f"This ansatz has {own} qubits, not {n_qubits}. Leave out n_qubits.")
        return self._as_map().circuit()

    def _example(self) -> Picture:
        return self.picture()

    def n_ancillas(self) -> int:
        return self._as_map().circuit().n_qubits - self._as_map().n_qubits(0)

    def check_trainable(self) -> None:
        if self._as_map().opening().resets:
            raise InputError(
                "The ansatz begins with a reset or a state preparation. After the feature map "
                "that is mid-circuit and would erase the row. Remove it, or write it as gates."
            )

    def after(self, encoding: Circuit, n_outputs: int = 1) -> ModelCircuit:
        imported = self._as_map()
        own, opening = imported.circuit(), imported.opening()
        n_qubits = opening.n_own_qubits(own)
        if n_qubits != encoding.n_qubits or own.n_features not in (0, encoding.n_features):
            raise InputError(
                f"The ansatz has {n_qubits} qubits and {own.n_features} features, but the "
                f"feature map {encoding.n_qubits} and {encoding.n_features}. Set "
                f"n_qubits={n_qubits}, or change the circuit."
            )
        shift = encoding.n_weights
        ops = own.substituted(lambda s: Slot(s.index + shift * s.is_weight, s.is_weight))
        ops = [*encoding.ops, *opening.swaps(), *ops]
        circuit = Circuit(own.n_qubits, ops, encoding.n_features, shift + own.n_weights)
        return ModelCircuit(circuit, tuple(range(n_qubits)), self.weights)
