"""Packing, planning and memory for a 4-qubit kernel on a stand-in for IBM's 156-qubit Fez.

The real client runs in a process of its own, so its memory is measured apart from the server's.
The limit of five jobs a minute is lifted on both sides.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[2]))

from tests.cloud.guard import loopback

SHOTS = 250


def client(n_rows, copies):
    from qfs_qiskit import device, ibm  # noqa: F401  (the SDK loads before the clock starts)

    import qfs

    device.RATE_LIMIT = None
    X = np.random.default_rng(0).uniform(0, 0.5, (n_rows, 4))
    kernel = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=2, entanglement="linear"))
    backend = {"name": "qiskit:ibm_fez", "shots": SHOTS, "budget": {"seconds": 10**5}}
    backend["copies"] = copies
    model = qfs.QSVC(kernel, bandwidth=None, backend=backend)
    started = time.perf_counter()
    plan = qfs.plan(model, X, np.arange(n_rows) % 2)
    planned = time.perf_counter()
    measured = kernel(X, backend=backend)
    # getrusage would carry over the peak of the parent, which is the server.
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
    exact = kernel(X)
    noise = np.sqrt((exact * (1 - exact)).mean() / SHOTS)
    return {
        "planned": [plan.circuits, plan.shots, plan.jobs],
        "QPU seconds": round(plan.seconds, 1),
        "seconds to plan": round(planned - started, 1),
        "seconds to run": round(time.perf_counter() - planned, 1),
        "peak MiB": round(peak),
        "error over shot noise": round(float(np.sqrt(((measured - exact) ** 2).mean()) / noise), 3),
    }


def measure(n_rows, copies):
    from tests.cloud.standins.ibm import IBMStandIn

    with tempfile.TemporaryDirectory() as home, IBMStandIn().running(home) as service:
        service.window = 0
        os.environ["QFS_JOURNAL"] = home
        command = [sys.executable, __file__, json.dumps([n_rows, copies])]
        figures = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    assert figures.pop("planned") == list(service.counted) and not service.violations
    counted = dict(zip(["circuits", "executions", "jobs"], service.counted, strict=True))
    print(f"{n_rows} rows, copies={copies}: {counted | figures}", flush=True)
    return counted["executions"]


if __name__ == "__main__":
    loopback.install()
    if sys.argv[1:]:
        print(json.dumps(client(*json.loads(sys.argv[1]))))
    else:
        alone, packed = measure(100, 1), measure(100, "auto")
        print(f"Packing cuts the executions {alone / packed:.1f}-fold.")
        measure(500, "auto")
        measure(1000, "auto")
