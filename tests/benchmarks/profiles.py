"""Times a Gram matrix on each profile, in CPU seconds. Run: python tests/benchmarks/profiles.py"""

import time

import numpy as np

import qfs
from qfs.backends.profiles import PROFILES

KERNEL = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=2, entanglement="linear"))


def cpu_seconds(rows, backend):
    started = time.process_time()
    KERNEL(rows, backend=backend)
    return time.process_time() - started


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    KERNEL(rng.normal(size=(9, 2)), backend={"noise": {}})  # loads the engine
    print("200 x 200, 1,000 shots: the first call, which compiles; a later one; readout and zne")
    for name in PROFILES:
        plain = {"noise": name, "shots": 1000}
        backends = plain, plain, plain | {"mitigation": ["readout", "zne"]}
        for n in (4, 6):
            times = [cpu_seconds(rng.normal(np.pi, 0.3, (200, n)), each) for each in backends]
            print(f"{name:24} {n} qubits", *(f"{seconds:7.3f}" for seconds in times))
