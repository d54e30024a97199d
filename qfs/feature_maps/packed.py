"""A map with several columns on each qubit."""

from functools import lru_cache
from itertools import cycle
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from qfs.circuits import Circuit, Op, features, gate
from qfs.core.errors import InputError
from qfs.feature_maps.base import MAX_QUBITS, FeatureMap, InputSpec, frozen_stream
from qfs.feature_maps.entanglement import groups

FEWEST_QUBITS, MOST_QUBITS = 6, 10  # unless `qubits` is stated
MOST_COLUMNS_ON_A_QUBIT = 40
BANDWIDTHS = (0.8, 1.3, 2.0, 3.0)  # 2 matches scikit-learn's default gamma
NARROW_BANDWIDTHS = (4.5, 7.0, 11.0, 17.0)


class PackedFeatureMap(FeatureMap):
    """Several columns on each qubit. It is the default map of the kernel estimators.

    It is H on every qubit, then an RZ for each column, with CX gates on a line between them. Each
    CX leaves a new parity of the qubits on its target, and each column turns a parity of its own,
    so no column hides another. The fidelity kernel depends only on x - y, and is close to
    ``exp(-|x - y|^2 / 4)``. Few columns are repeated, which lets a model bend more along each.
    In a config its type is ``packed``.

    Parameters
    ----------
    qubits : int, default=None
        None is one for each column, but at least 6 and at most 10. An estimator's ``n_qubits``
        sets it. Ten qubits take 384 columns, eight 96, six 24 and four 15.

    Examples
    --------
    >>> import qfs
    >>> qfs.PackedFeatureMap().circuit(30).n_qubits
    10
    """

    qubits: Annotated[int, Field(ge=1, le=MAX_QUBITS)] | None = None

    @property
    def input(self) -> InputSpec:
        return InputSpec(bandwidths=BANDWIDTHS, spare_bandwidths=NARROW_BANDWIDTHS, softens=True)

    def n_qubits(self, n_features: int) -> int:
        return self.qubits or min(max(n_features, FEWEST_QUBITS), MOST_QUBITS)

    def n_columns(self, n_qubits: int) -> int:
        n = self.qubits or n_qubits
        # There are 2**n - 1 parities, and the last ones take ever more CX gates to reach.
        return min(max(4 * n, 3 * 2**n // 8), MOST_COLUMNS_ON_A_QUBIT * n, 2**n - 1)

    def on_qubits(self, n_qubits: int) -> Self:
        return self if self.qubits else self.model_copy(update={"qubits": n_qubits})

    def check_width(self, n_features: int) -> None:
        n_qubits = self.n_qubits(n_features)
        if n_features > (most := self.n_columns(n_qubits)):
            raise InputError(
                f"PackedFeatureMap takes {most} columns on {n_qubits} qubits, but X has "
                f"{n_features}. Give it more qubits, or let an estimator reduce the columns."
            )

    def circuit(self, n_features: int) -> Circuit:
        self.check_width(n_features)
        n = self.n_qubits(n_features)
        with_copies = min(max(3 * n_features, 2 * n - 1), 4 * n, self.n_columns(n))
        return _packed(n, n_features, max(n_features, with_copies))


@lru_cache(maxsize=32)
def _packed(n_qubits: int, n_features: int, n_rotations: int) -> Circuit:
    x, columns = features(n_features), np.arange(n_rotations) % n_features
    shares = np.bincount(columns) ** -0.5  # a column's copies share its length
    angles = [x[column] * float(shares[column]) for column in columns[::-1]]
    ops: list[Op] = [gate("h", q) for q in range(n_qubits)]
    ops += [gate("rz", q, angles.pop()) for q in range(n_qubits)]
    parities, written = [1 << q for q in range(n_qubits)], [0] * n_qubits
    used, stream = set(parities), frozen_stream(0)
    for step, (a, b) in enumerate(cycle(groups("pairwise", n_qubits)), 1):
        if not angles:
            break
        parity = parities[a] ^ parities[b]
        # A new parity replaces the older of the two. At a used one, chance breaks any cycle.
        forward = stream.randint(2) if parity in used else written[b] <= written[a]
        control, target = (a, b) if forward else (b, a)
        parities[target], written[target] = parity, step
        ops.append(gate("cx", (control, target)))
        if parity not in used:
            used.add(parity)
            ops.append(gate("rz", target, angles.pop()))
    return Circuit(n_qubits, ops)
