"""Kernel circuits on fake_fez as qfs compiles them, beside Qiskit's level 2 on its own ZZ map.

Usage: python tests/benchmarks/compiling.py
"""

from qiskit.circuit.library import zz_feature_map
from qiskit.transpiler import generate_preset_pass_manager

import qfs
from qfs.circuits import gate, translate

backend = qfs.Executor("qiskit:fake_fez").backend
device = backend.description
passes = generate_preset_pass_manager(2, target=backend.compiler.target, seed_transpiler=0)
CASES = [("linear", 6), ("linear", 20), ("linear", 100), ("linear", 122), (device, 100)]
CASES += [("full", 4), ("full", 10), ("full", 20)]

print("| Entanglement | Qubits | Gates | Two-qubit depth | Depth | Microseconds |")
for entanglement, n in CASES:
    feature_map = qfs.ZZFeatureMap(2, entanglement)
    half = backend.compile(feature_map.circuit(n)).circuit
    ours = half.with_ops([*half.ops, gate("barrier"), *half.inverse().ops])
    ours = translate(ours, backend.capabilities.gates)
    pairs = [*feature_map.entanglement.among(n)] if entanglement is device else entanglement
    pairs = {1: [(q,) for q in range(n)], 2: pairs} if entanglement is device else pairs
    measured = zz_feature_map(n, 2, pairs).measure_all(inplace=False)
    theirs = passes.run(measured)
    depth = 2 * theirs.depth(lambda each: each.name == "cz")
    print(
        f"| {feature_map.entanglement} | {n} "
        f"| {ours.two_qubit_gates} ({2 * theirs.count_ops()['cz']}) "
        f"| {ours.two_qubit_depth} ({depth}) | {ours.depth} | {device.duration(ours) * 1e6:.1f} |",
        flush=True,
    )
