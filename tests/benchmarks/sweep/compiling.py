"""The ZZ map on ``fake_fez`` as qfs compiles it, beside Qiskit's level 2 on its own map."""

from qiskit.circuit.library import zz_feature_map
from qiskit.transpiler import generate_preset_pass_manager

import qfs
from tests.benchmarks.sweep import Line
from tests.benchmarks.sweep._timing import once

CASES = [("linear", 6), ("linear", 100), ("linear", 122), ("chip", 100), ("full", 4), ("full", 20)]


def time_compiling():
    """qfs searches for better qubits and routes, and then runs Qiskit's passes as well."""
    backend = qfs.Executor("qiskit:fake_fez").backend
    backend.compile(qfs.ZZFeatureMap().circuit(3))  # imports what routing needs

    def by_qiskit(circuit):
        target = backend.compiler.target
        return generate_preset_pass_manager(2, target=target, seed_transpiler=0).run(circuit)

    for shape, n in CASES:
        feature_map = qfs.ZZFeatureMap(2, backend.description if shape == "chip" else shape)
        pairs = shape
        if shape == "chip":
            pairs = {1: [(q,) for q in range(n)], 2: [*feature_map.entanglement.among(n)]}
        took, _ = once(backend.compile, feature_map.circuit(n))
        their_time, _ = once(by_qiskit, zz_feature_map(n, 2, pairs).measure_all(inplace=False))
        work = f"{n} qubits, " + ("the chip's couplers" if shape == "chip" else shape)
        yield Line(f"Compiling {work}", took, "Qiskit", their_time, 5)
