"""Times ``qfs advantage`` with its defaults on 569 rows of 30 columns, start-up included."""

import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sklearn.datasets import load_breast_cancer

with tempfile.TemporaryDirectory() as folder:
    load_breast_cancer(as_frame=True).frame.to_csv(Path(folder) / "cancer.csv", index=False)
    command = [sys.executable, "-m", "qfs.cli", "advantage", "cancer.csv", "--json"]
    as_terminal = {**os.environ, "FORCE_COLOR": "1", "TERM": "xterm"}
    started = time.perf_counter()
    finished = subprocess.run(command, cwd=folder, env=as_terminal, capture_output=True, check=True)
    seconds = time.perf_counter() - started

result, used = json.loads(finished.stdout), resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"{seconds:.1f} s, of which {used.ru_utime + used.ru_stime:.1f} s on a CPU")
bars = re.findall(r"([A-Z][a-z ]+[a-z]) +\S*━", finished.stderr.decode())
print(f"Progress bars: {', '.join(dict.fromkeys(bars))}")
print(f"{result['kernels_screened']} quantum kernels screened, {result['kernel']} chosen")
print(
    f"{result['verdict']}: quantum {result['quantum_accuracy']:.3f}, "
    f"classical {result['classical_accuracy']:.3f} ({result['contest']['outcome']})"
)
