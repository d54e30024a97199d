"""qfs on each SDK against the same Gram matrix written by hand for that SDK.

The hand-written code builds its circuit and device before the clock starts, and qfs does not.
Exact matrices take one state a row, and sampled ones one circuit a pair. qfs is compared with the
quickest of the ways tried for each SDK.
"""

from itertools import combinations, product

import numpy as np
import pennylane as qml
from braket.default_simulator import StateVectorSimulation
from braket.default_simulator import gate_operations as braket
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import zz_feature_map
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2
from scipy.spatial.distance import squareform

import qfs
from tests.benchmarks.sweep import Line
from tests.benchmarks.sweep._inputs import RNG
from tests.benchmarks.sweep._timing import once

CASES = [(60, 4, None), (200, 8, None), (30, 4, 1024)]  # rows, qubits, shots
KERNEL = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=2, entanglement="full"))


def gates(n, shots):
    """The map as (name, qubits, column); with shots, followed by its inverse on further columns."""
    turned = [(q,) for q in range(n)] + list(combinations(range(n), 2))
    layer = [("h", (q,), None) for q in range(n)]
    layer += [("rz" if len(on) == 1 else "rzz", on, k) for k, on in enumerate(turned)]
    back = [(name, on, None if k is None else k + len(turned)) for name, on, k in layer[::-1]]
    return 2 * layer + (2 * back if shots else [])


def table(X, shots):
    products = [(np.pi - a) * (np.pi - b) for a, b in combinations(X.T, 2)]
    angles = 2 * np.column_stack([X, *products])
    i, j = np.triu_indices(len(X), 1)
    return np.hstack([angles[i], -angles[j]]) if shots else angles


def gram(answers, shots):
    answers = np.asarray(answers)
    if shots:
        return squareform(answers) + np.eye(len(squareform(answers)))
    return abs(answers @ answers.conj().T) ** 2


def drawn(chances, shots, rng):
    return rng.binomial(shots, np.minimum(chances, 1)) / shots


def aer_ways(n, shots):
    slots = ParameterVector("p", n * (n + 1) // (1 if shots else 2))
    circuit = QuantumCircuit(n)
    for name, on, k in gates(n, shots):
        getattr(circuit, name)(*([] if k is None else [slots[k]]), *on)
    measured, rng = circuit.measure_all(inplace=False), np.random.default_rng()
    circuit.save_amplitudes_squared([0], label="zeros") if shots else circuit.save_statevector()

    def rows_of(circuit, shots, **options):
        simulator = AerSimulator(method="statevector", shots=shots, **options)

        def run(values):
            binds = [dict(zip(slots, values.T.tolist(), strict=True))]
            rows = simulator.run(circuit, parameter_binds=binds).result().results
            return [row.data for row in rows]

        return run

    def saved(**options):
        run = rows_of(circuit, 1, **options)
        if not shots:
            return lambda values: [data.statevector.data for data in run(values)]
        return lambda values: drawn([data.zeros[0] for data in run(values)], shots, rng)

    def counted(**options):
        run = rows_of(measured, shots, **options)
        return lambda values: [data.counts.get("0x0", 0) / shots for data in run(values)]

    def with_sampler(values):
        bits = SamplerV2().run([(measured, values)], shots=shots).result()[0].data.meas
        return (bits.array == 0).all(axis=-1).mean(axis=1)

    ways = {
        "run-time binding": saved(runtime_parameter_bind_enable=True),
        "parallel rows": saved(max_parallel_experiments=0),
        "plain binding": saved(),
    }
    if shots:
        ways |= {"Aer's counts": counted(max_parallel_experiments=0), "SamplerV2": with_sampler}
    return ways


def pennylane_ways(name, n, shots):
    device, ops = qml.device(name, wires=n), gates(n, shots)
    fixed = [qml.Hadamard(q) for q in range(n)]
    classes = {"rz": qml.RZ, "rzz": qml.IsingZZ}

    def tape(columns, measurement):
        built = [fixed[on[0]] if k is None else classes[g](columns[k], on) for g, on, k in ops]
        return qml.tape.QuantumScript(built, [measurement], shots)

    def read(answers):
        return ~np.asarray(answers).any(axis=-1) @ np.full(shots, 1 / shots) if shots else answers

    wanted = qml.sample(wires=range(n)) if shots else qml.state()

    @qml.set_shots(shots=shots)
    @qml.qnode(device, diff_method=None)
    def qnode(values):
        for g, on, k in ops:
            qml.Hadamard(on) if k is None else classes[g](values[:, k], on)
        return qml.probs(wires=range(n)) if shots else qml.state()

    ways = {
        "device.execute, broadcast": lambda values: read(device.execute(tape(values.T, wanted))),
        "device.execute, a tape a row": lambda values: read(
            device.execute([tape(row, wanted) for row in values.tolist()])
        ),
        "broadcast QNode": lambda values: qnode(values)[:, 0] if shots else qnode(values),
    }
    del ways[f"device.execute, {'a tape a row' if name == 'default.qubit' else 'broadcast'}"]
    return ways


def braket_ways(n, shots):
    ops, rng = gates(n, shots), np.random.default_rng()
    fixed = [braket.Hadamard([q]) for q in range(n)]
    classes = {"rz": braket.RotZ, "rzz": braket.ZZ}

    def evolved(row):
        simulation = StateVectorSimulation(n, shots=0, batch_size=1)
        simulation.evolve(
            [fixed[on[0]] if k is None else classes[g](on, row[k]) for g, on, k in ops]
        )
        return simulation

    def run(values):
        if not shots:
            return [evolved(row).state_vector for row in values.tolist()]
        chances = [evolved(row).probabilities[0] for row in values.tolist()]
        return drawn(chances, shots, rng)

    return {"StateVectorSimulation": run}


WAYS = {
    "qiskit:aer": aer_ways,
    "pennylane:default.qubit": lambda n, shots: pennylane_ways("default.qubit", n, shots),
    "pennylane:lightning.qubit": lambda n, shots: pennylane_ways("lightning.qubit", n, shots),
    "braket:local": braket_ways,
}


def race(contenders, n_rows, n, shots, budget=1.0):
    """Each one's best time. They take turns on the same new rows, and their matrices must agree."""
    times = {name: [] for name in contenders}
    for run in contenders.values():
        run(RNG.uniform(0, 2, (3, n)))
    racing = list(contenders)
    while True:
        X = RNG.uniform(0, 2, (n_rows, n))
        expected = KERNEL(X, backend="reference")
        for name in racing:
            took, matrix = once(contenders[name], X)
            np.testing.assert_allclose(matrix, expected, atol=3 / shots**0.5 if shots else 1e-10)
            times[name].append(took)
        if len(times[racing[0]]) < 2:  # one round can be spoiled by a collection of garbage
            continue
        best = {name: min(own) for name, own in times.items()}
        racing = [name for name in racing if best[name] < 3 * min(best.values())]
        if sum(sum(times[name]) for name in racing) > budget:
            return best


def with_qfs(name, shots, **options):
    return lambda X: KERNEL(X, backend={"name": name, "shots": shots, "options": options})


def time_hand_written():
    for name, (n_rows, n, shots) in product(WAYS, CASES):
        contenders = {
            f"By hand: {way}": lambda X, run=run: gram(run(table(X, shots)), shots)
            for way, run in WAYS[name](n, shots).items()
        }
        times = race({"qfs": with_qfs(name, shots), **contenders}, n_rows, n, shots)
        work = f"`{name}`, {n_rows} rows x {n} qubits, {f'{shots:,} shots' if shots else 'exact'}"
        yield Line.beside_fastest(work, times.pop("qfs"), times, 1.3)


def time_qiskit_machine_learning(n_rows=20, n=4, shots=1024):
    """By default qfs draws the shots from Aer's probabilities, which is most of its lead."""
    from qiskit_machine_learning.kernels import FidelityQuantumKernel
    from qiskit_machine_learning.state_fidelities import ComputeUncompute

    fidelity = ComputeUncompute(SamplerV2(default_shots=shots))
    peer = FidelityQuantumKernel(
        feature_map=zz_feature_map(n), fidelity=fidelity, enforce_psd=False
    )
    ours = {s: with_qfs("qiskit:aer", shots, sampler=s) for s in ("automatic", "aer")}
    times = race({"peer": peer.evaluate, **ours}, n_rows, n, shots)
    for sampler in ours:
        work = f"`qiskit:aer` with `sampler: {sampler}`, {n_rows} rows, {shots:,} shots"
        yield Line(work, times[sampler], "`FidelityQuantumKernel` on Aer", times["peer"], 0.2)
