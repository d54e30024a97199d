"""Pauli twirling."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import product
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, NonNegativeInt

from qfs.backends import Capabilities
from qfs.circuits import GATES, PULSES, AnyBatch, Circuit, Op, Result, to_native, translate
from qfs.circuits.expansion import Expansion
from qfs.circuits.gates import BARRIER, ONE_QUBIT_GATES
from qfs.circuits.hardware import is_hardware_set
from qfs.circuits.hardware.merging import ROTATION_ENTANGLERS
from qfs.core.digest import derive_seed
from qfs.core.errors import InputError
from qfs.mitigation.base import Mitigation, require_kept_gates

_CLIFFORD_GATES = frozenset({"cx", "cy", "cz", "ecr", "swap", "iswap"})
# In this order, the product of two Paulis is the XOR of their numbers, up to a phase.
_PAULIS = ("id", "x", "z", "y")
_PAIRS = list(product(range(4), repeat=2))
# A run is expanded twice: to be priced, and again once its calibrations have been measured.
_to_native = lru_cache(maxsize=32)(to_native)


@cache
def _images(name: str) -> list[tuple[int, ...]]:
    """For each of the 16 pairs P, the pair G P G^-1 that undoes it after the gate G."""
    matrix = GATES[name].matrix()
    paulis = np.array([np.kron(*[GATES[_PAULIS[p]].matrix() for p in pair]) for pair in _PAIRS])
    overlaps = np.einsum("pab,qab->pq", matrix @ paulis @ matrix.conj().T, paulis.conj())
    return [_PAIRS[k] for k in np.abs(overlaps).argmax(axis=1)]


@lru_cache(maxsize=32)
def twirled(circuit: Circuit, copies: int, seed: int) -> list[Circuit]:
    """Equal circuits with Paulis around each two-qubit gate, which must be a Clifford gate.

    Each gate meets the 16 pairs of Paulis in random order before it meets any again. The draw
    depends on the circuit alone, so a resumed run asks for the same work as the first.
    """
    rng = np.random.default_rng(derive_seed(seed, circuit.digest))
    rounds = np.broadcast_to(np.arange(16), (circuit.two_qubit_gates, -(-copies // 16), 16))
    draws = rng.permuted(rounds, axis=2).reshape(len(rounds), 16 * rounds.shape[1])
    return [_with_paulis(circuit, draws[:, copy]) for copy in range(copies)]


def _with_paulis(circuit: Circuit, draws: np.ndarray) -> Circuit:
    ops: list[Op] = []
    waiting = [0] * circuit.n_qubits  # Paulis that meet on a qubit become one gate
    remaining = iter(draws)

    def flush(qubits: Sequence[int]) -> None:
        for q in qubits:
            if waiting[q]:
                ops.append(Op(_PAULIS[waiting[q]], (q,)))
                waiting[q] = 0

    for op in circuit.ops:
        draw = next(remaining) if len(op.qubits) == 2 else None
        if draw is not None:
            for q, pauli in zip(op.qubits, _PAIRS[draw], strict=True):
                waiting[q] ^= pauli
        flush(range(circuit.n_qubits) if op.name == BARRIER else op.qubits)
        ops.append(op)
        if draw is not None:
            for q, pauli in zip(op.qubits, _images(op.name)[draw], strict=True):
                waiting[q] = pauli
    flush(range(circuit.n_qubits))
    return circuit.with_ops(ops)


class PauliTwirling(Mitigation):
    """Averages over copies with random Paulis around each two-qubit gate.

    That turns the gates' coherent errors, which add up in step, into Pauli noise, which
    extrapolates well. It does nothing for noise that is already of that kind. The copies share
    the shots. Under noise without coherent errors, 16 or more copies are so close to the mean over
    all Paulis that ``native`` simulates that mean, in the time of one copy.

    In a backend's ``mitigation`` its name is "twirl".

    Parameters
    ----------
    copies : int, default=16
        How many circuits take the place of each.
    seed : int, default=0
        Chooses the Paulis.
    each_copy : bool, default=False
        Simulate the copies one by one, as a device runs them, and never their mean.

    Examples
    --------
    >>> import qfs
    >>> chip = qfs.Device.of("profile:ibm_heron", over_rotation=0.02)
    >>> model = qfs.QSVC(backend={"noise": chip, "mitigation": [{"type": "twirl", "copies": 8}]})
    """

    order: ClassVar[int] = 90
    cacheable: ClassVar[bool] = True
    takes_tallies: ClassVar[bool] = True
    _for_simulators: ClassVar[frozenset[str]] = frozenset({"each_copy"})

    copies: Annotated[int, Field(ge=2, le=1024)] = 16
    seed: NonNegativeInt = 0
    each_copy: bool = False

    def expand(
        self, batch: AnyBatch, device: Capabilities, calibrations: Sequence[Result] | None
    ) -> Expansion:
        require_kept_gates(device, "twirl")
        if not batch.circuit.two_qubit_gates:
            return Expansion.of(batch)
        if batch.shots == 1:
            raise InputError(
                "`twirl` shares a circuit's shots among its copies, and one shot cannot be shared. "
                f"Set the backend's `shots` to {self.copies} or more, or leave out `twirl`."
            )
        gates = (device.gates & ONE_QUBIT_GATES) | (device.gates & _CLIFFORD_GATES or {"cz"})
        recompiles = _recompiles(batch.circuit, device)
        if recompiles:  # merging nests the angles' expressions, so it begins with plain ones
            batch = (
                batch.lowered().transformed(partial(_to_native, gates=frozenset(gates))).lowered()
            )
        else:
            batch = batch.transformed(partial(translate, gates=gates))
        count = min(self.copies, batch.shots or self.copies)

        def native(copy: AnyBatch) -> AnyBatch:
            rotations = partial(_to_native, gates=frozenset(device.gates - _CLIFFORD_GATES))
            return copy.transformed(rotations) if recompiles else copy

        if device.twirling and count >= len(_PAIRS) and not self.each_copy:
            mean = native(batch).transformed(partial(replace, twirls=count))
            # With no Paulis between them, two gates may have become one.
            if mean.circuit.two_qubit_gates == batch.circuit.two_qubit_gates:
                return Expansion.of(mean)
        copies = []
        for k in range(count):
            copy = batch.transformed(lambda half, k=k: twirled(half, count, self.seed)[k])  # type: ignore[misc]
            copies.append(replace(native(copy), shots=batch.shots and (batch.shots + k) // count))
        return Expansion(copies, _averaged)


def _recompiles(circuit: Circuit, device: Capabilities) -> bool:
    """Whether rotations must become Clifford gates and then rotations again, with few pulses.

    Not on a paid device whose gates version 0.1.0 took: its journals name the work gate by gate.
    """
    is_older = not device.gates & PULSES.keys() and device.gates & (_CLIFFORD_GATES | {"rzz"})
    rotates = device.gates & ROTATION_ENTANGLERS & {op.name for op in circuit.ops}
    return bool(rotates) and is_hardware_set(device.gates) and not (device.journaled and is_older)


def _averaged(results: Sequence[Result]) -> Result:
    values = np.array([result.values for result in results])
    raw = np.mean([result.unmitigated for result in results], axis=0)
    variances = None
    if results[0].variances is not None:
        # The scatter between copies includes the shots' own, but is a rough estimate of it.
        within = np.array([result.variances for result in results]).mean(axis=0)
        variances = np.maximum(within, values.var(axis=0, ddof=1)) / len(results)
    return Result.derived(results, values.mean(axis=0), variances, raw)
