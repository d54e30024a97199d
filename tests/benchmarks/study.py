"""The 324 runs of examples/study.yaml as one command, against a plain loop over ``qfs.compare``.

    python -m tests.benchmarks.study [--repeats 3]

Each side is a new process, with its imports. The loop writes nothing, so the command is timed both
up to its last stored run and with its report.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

CONFIG = Path(__file__).parents[2] / "examples" / "study.yaml"
# So that neither side compiles the engines.
WARM_UP = """
import qfs, sklearn.datasets
backends = ["native", {"shots": 100}, {"noise": "profile:ibm_heron", "shots": 100}]
grid = {"kernel__feature_map": ["packed", "zz", "iqp"], "n_qubits": [2, 4]}
X, y = sklearn.datasets.load_wine(return_X_y=True)
qfs.compare(qfs.QSVC(bandwidth=1), X, y, backends, grid=grid, n_jobs=1)
"""


def loop(repeats):
    from sklearn import datasets

    import qfs
    from qfs.experiments.config.yaml_files import read_yaml

    config, scores = read_yaml(CONFIG), []
    for data, feature_map, width in product(*config["grid"].values()):
        bunch = getattr(datasets, f"load_{data}")()
        model = qfs.QSVC({"feature_map": feature_map}, n_qubits=width)
        rows = bunch.data, bunch.target_names[bunch.target]
        found = qfs.compare(model, *rows, config["backends"], repeats=repeats)
        scores += found.runs()["score"].tolist()
    print(json.dumps(scores))


def timed(*arguments):
    """When the process began, its seconds, and what it printed."""
    began, before = time.time(), sum(os.times()[2:4])
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    seconds, busy = time.time() - began, sum(os.times()[2:4]) - before
    print(f"({busy / seconds:.2f} cores busy)", end=" ")
    return began, seconds, done.stdout


def main(repeats, out):
    import pandas as pd

    subprocess.run([sys.executable, "-c", WARM_UP], check=True, capture_output=True)
    command = "-m", "qfs.cli", "compare", CONFIG, "--repeats", repeats, "--out", out
    began, whole, _ = timed(*command)
    fits = max(file.stat().st_mtime for file in Path(out).glob("runs/*.qfs")) - began
    scores = pd.read_csv(Path(out, "runs.csv"))["score"]
    print(f"command: {fits:.1f} s to its last run, {whole:.1f} s with its report", flush=True)
    _, plain, printed = timed("-m", "tests.benchmarks.study", "--loop", "--repeats", repeats)
    print(f"loop: {plain:.1f} s, or {plain / fits:.2f}x and {plain / whole:.2f}x as long")
    print(f"mean score: {scores.mean():.4f} and {pd.Series(json.loads(printed)).mean():.4f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--loop", action="store_true", help="Be the loop.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        loop(given.repeats) if given.loop else main(given.repeats, scratch)
