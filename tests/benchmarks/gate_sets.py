"""The gates of a kernel circuit in each machine's set, and the time to compile a wide map.

Usage: python -m tests.benchmarks.gate_sets
"""

import time

import qfs
from qfs.circuits import to_native

SETS = ["prx rz rxx", "gpi gpi2 rzz", "prx rz cz", "u cz", "rz sx x cz", "rz sx iswap"]
FEATURE_MAP = qfs.ZZFeatureMap(reps=2, entanglement="full")

small, wide = FEATURE_MAP.circuit(4), FEATURE_MAP.circuit(100)
print("| Gates | All gates | Two-qubit gates | Compiling 100 qubits |")
for names in SETS:
    half = to_native(small, set(names.split()))
    started = time.process_time()
    to_native(wide, set(names.split()))
    seconds = time.process_time() - started
    print(f"| {names} | {2 * len(half.gates)} | {2 * half.two_qubit_gates} | {seconds:.2f} s |")
