"""A plain NumPy simulator: slow, short, and the yardstick for the fast one."""

import numpy as np

from qfs.backends import Backend, Capabilities
from qfs.circuits import ALL_GATES, Batch, Circuit, Result, Samples
from qfs.circuits.angles import evaluate
from qfs.circuits.outcomes import draw_samples, marginal
from qfs.core.memory import require_memory


def reference_states(circuit: Circuit, values: np.ndarray) -> np.ndarray:
    """One state vector for each row of ``values``."""
    rows, n = len(values), circuit.n_qubits
    require_memory(3 * 16 * rows * 2**n, f"Simulating {n} qubits", "Use fewer features or qubits.")
    states = np.zeros((rows, 2**n), dtype=complex)
    states[:, 0] = 1
    for op in circuit.gates:
        angles = [evaluate(a, lambda slot: values[:, circuit.column(slot)]) for a in op.angles]
        k = len(op.qubits)
        axes, front = [q + 1 for q in op.qubits], list(range(1, k + 1))
        tensor = np.moveaxis(states.reshape(rows, *[2] * n), axes, front)
        turned = ALL_GATES[op.name].matrix(*angles) @ tensor.reshape(rows, 2**k, 2 ** (n - k))
        states = np.moveaxis(turned.reshape(tensor.shape), front, axes).reshape(rows, 2**n)
    return states


class ReferenceBackend(Backend):
    cacheable = True
    capabilities = Capabilities(exact=frozenset({"states"}))

    def run(self, batch: Batch) -> Result:
        states = reference_states(batch.circuit, batch.values)
        if not isinstance(batch.measurement, Samples):
            return Result(states)
        assert batch.shots is not None
        distribution = marginal(np.abs(states) ** 2, batch.measurement.qubits)
        return Result(draw_samples(distribution, batch.shots, np.random.default_rng(batch.seed)))
