"""Bloch vectors from classical shadows (Huang, Kueng and Preskill 2020).

Each qubit meets X, Y and Z equally often, in a random order of its own. The shadow's estimate,
the mean of 3 (outcome) [the basis was P], is then the mean outcome where the basis was P. Its
variance is 3 (1 - <P>^2) / M, where bases drawn independently would give (3 - <P>^2) / M.
"""

from dataclasses import replace

import numpy as np

from qfs.circuits import Batch, Circuit, Result, Slot, Weighted, gate
from qfs.core.memory import require_memory
from qfs.execution import Executor
from qfs.mitigation.readout import calibration_shifts

# The angles of rz and then ry that turn X, Y and Z into Z.
_TURNS = np.array([[0, -np.pi / 2], [-np.pi / 2, -np.pi / 2], [0, 0]])


def bases(n_snapshots: int, n_qubits: int) -> np.ndarray:
    """(snapshots, qubits) of 0, 1, 2 for X, Y, Z. Always the same, so that a run can resume."""
    in_turn = np.tile(np.arange(n_snapshots)[:, None] % 3, n_qubits)
    return np.random.default_rng(0).permuted(in_turn, axis=0)


def snapshots(
    circuit: Circuit, values: np.ndarray, n: int, count: int, executor: Executor
) -> Batch:
    """Each row's first ``n`` qubits in each basis, as one circuit whose last angles choose it."""
    require_memory(
        32 * len(values) * count * (circuit.n_columns + 4 * n),
        f"Taking {count:,} snapshots of each of {len(values):,} rows",
        "Lower `shadows`, or leave it out to measure each row with three circuits.",
    )
    turns = [
        gate(name, q, Slot(circuit.n_weights + 2 * q + k, is_weight=True))
        for q in range(n)
        for k, name in enumerate(("rz", "ry"))
    ]
    angles = _TURNS[bases(count, n)].reshape(count, 2 * n)
    table = np.hstack([np.repeat(values, count, axis=0), np.tile(angles, (len(values), 1))])
    shots = 1 if executor.settings.shots == "auto" else executor.shots
    return Batch(
        circuit.with_ops([*circuit.ops, *turns]), table, Weighted.of(range(n), _signs(n)), shots
    )


def _signs(n_qubits: int) -> np.ndarray:
    """The weights of Z on each qubit."""
    return np.where(np.eye(n_qubits, dtype=bool)[..., None], [1.0, -1.0], [1.0, 1.0])


def bloch_vectors(measured: Result, count: int) -> Result:
    """From the result of :func:`snapshots` to X, Y and Z of qubit 0, of qubit 1, and so on."""
    n = measured.values.shape[1]
    chosen = np.eye(3)[bases(count, n)]
    times = chosen.sum(axis=0)

    def mean(outcomes: np.ndarray) -> np.ndarray:
        sums = np.einsum("rsq,sqp->rqp", outcomes.reshape(-1, count, n), chosen)
        return (sums / times).reshape(-1, 3 * n)

    values, variances = mean(measured.values), None
    if measured.variances is not None:
        variances = np.maximum(mean(measured.values**2) - values**2, 0) / (times.ravel() - 1)
        # All snapshots share one readout calibration.
        signs = Weighted.of(range(n), _signs(n).repeat(3, axis=0))
        variances += (calibration_shifts(replace(measured, values=values), signs) ** 2).sum(axis=0)
    raw = None if measured.raw is None else mean(measured.raw)
    return replace(measured, values=values, variances=variances, raw=raw)
