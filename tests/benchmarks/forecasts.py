"""Sets a plan's forecasts beside what the whole experiment then measures, all in simulation.

Run: python tests/benchmarks/forecasts.py [signal] [iris] [wine] [breast_cancer]
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.datasets import make_classification

import qfs
from qfs.backends.profiles import PROFILES


def signal_left(kernel, X, noise):
    """The spread of all rows' noisy values, as a share of that of their ideal ones."""

    def spread(backend):
        if isinstance(kernel, qfs.ProjectedKernel):
            return np.sqrt(kernel.embed(X, qfs.Executor(backend)).values.var(axis=0).mean())
        return kernel(X, backend=backend)[np.triu_indices(len(X), 1)].std()

    return spread({"noise": noise}) / spread(None)


def signal(noise="qiskit:fake_fez"):
    print(f"The signal left on {noise}: linear ZZ, 2 repetitions, 100 rows, 4,000 shots")
    qfs.plan(qfs.QSVC(bandwidth=1.0, backend={"name": noise, "shots": 9}), np.eye(4), [0, 1] * 2)
    for n in (8, 100):
        X, y = make_classification(100, n, n_informative=n // 2, random_state=1)
        for kind in (qfs.FidelityKernel, qfs.ProjectedKernel):
            kernel = kind(qfs.ZZFeatureMap(reps=2, entanglement="linear"))
            model = qfs.QSVC(kernel, bandwidth=1.0, n_qubits=n)
            rows = model.workload(X, y).X
            started = time.process_time()
            plan = qfs.plan(model.set_params(backend={"name": noise, "shots": 4000}), X, y)
            seconds, found = time.process_time() - started, plan.resolution
            print(
                f"{n:3} qubits {kind.__name__:15} forecast {found.survival:6.1%} from {found.rows} "
                f"rows, whole rehearsal {signal_left(kernel, rows, noise):6.1%}; "
                f"the plan took {seconds:.1f} CPU seconds",
                flush=True,
            )


def command(*arguments):
    line = [sys.executable, "-m", "qfs.cli", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(line, check=True, capture_output=True).stdout)


def devices(dataset):
    backends = [{"label": name, "noise": name, "shots": 1000} for name in PROFILES]
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "config.json")
        config.write_text(json.dumps({"data": {"dataset": dataset}, "backends": backends}))
        plans = {each["label"]: each for each in command("plan", config)["plans"]}
        results = command("compare", config, "--jobs", 1, "--out", Path(folder, "out"))["results"]
    print(f"{dataset}, 1,000 shots: the kernel error and the score, as forecast and as measured")
    for result in results:
        plan = plans[result["label"]]
        forecast, measured = plan["kernel_rmse"], result["kernel_rmse"]
        print(
            f"{result['label']:24} {forecast:.4f} {measured:.4f} ({forecast / measured - 1:+.1%})"
            f"   {plan['score']:.3f} {result['score']:.3f}",
            flush=True,
        )


if __name__ == "__main__":
    for part in sys.argv[1:] or ["signal", "iris", "wine", "breast_cancer"]:
        signal() if part == "signal" else devices(part)
