"""The backend 'cirq': Cirq's simulator, which runs a batch as one parameter sweep."""

import cirq
import numpy as np
import sympy

from qfs.backends import Backend, Capabilities
from qfs.circuits import Batch, Circuit, Result, Samples, Slot

FIXED = {"h": cirq.H, "x": cirq.X, "cx": cirq.CNOT, "cz": cirq.CZ}
ROTATIONS = {"rx": cirq.rx, "ry": cirq.ry, "rz": cirq.rz}


def to_cirq(circuit: Circuit, qubits: list[cirq.LineQubit]) -> cirq.Circuit:
    operations = cirq.I.on_each(qubits)  # Cirq would drop a qubit that no gate touches
    for op in circuit.gates:
        angles = [sympy.Symbol(f"p{a.index}") if isinstance(a, Slot) else a for a in op.angles]
        gate = ROTATIONS[op.name](*angles) if angles else FIXED[op.name]
        operations.append(gate.on(*[qubits[q] for q in op.qubits]))
    return cirq.Circuit(operations)


class CirqDevice(Backend):
    capabilities = Capabilities(
        exact={"states"}, sampled={"samples"}, gates={*FIXED, *ROTATIONS}, max_qubits=24
    )

    def run(self, batch: Batch) -> Result:
        qubits = cirq.LineQubit.range(batch.circuit.n_qubits)
        circuit = to_cirq(batch.circuit, qubits)
        sweep = [{f"p{k}": value for k, value in enumerate(row)} for row in batch.values.tolist()]
        # Cirq defaults to single precision, and takes only 32 bits as a plain seed.
        rng = np.random.RandomState(np.random.PCG64(batch.seed))
        simulator = cirq.Simulator(dtype=np.complex128, seed=rng)
        if isinstance(batch.measurement, Samples):
            circuit.append(cirq.measure([qubits[q] for q in batch.measurement.qubits], key="bits"))
            runs = simulator.run_sweep(circuit, sweep, repetitions=batch.shots)
            return Result(np.array([run.measurements["bits"] for run in runs]))
        runs = simulator.simulate_sweep(circuit, sweep, qubit_order=qubits)
        return Result(np.array([run.final_state_vector for run in runs]))
