"""Time and memory that a study spends outside its fits, as the runs grow to 10,000.

    python -m tests.benchmarks.study_scale

Each kind of fit is made once and then only copied, so what is left is checking the cells, naming,
storing and finding their runs. Each size is a new process. The times are the processor's.
"""

import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import psutil

from qfs.analysis.planning import Consent
from qfs.experiments.compare import compare_config, fits
from qfs.experiments.compare.design import designs_of
from qfs.experiments.compare.store import opened_store
from qfs.experiments.compare.workers import Workers
from qfs.experiments.config.loading import ConfigFile

CONFIG = """
data: {dataset: iris}
model: {n_qubits: 2, bandwidth: 1}
backends: [{}, {shots: 10}, {shots: 20}, {noise: "profile:ibm_heron"}, {noise: "profile:aqt_ibex"}]
repeats: 2
"""


def made_once(make):
    made = []

    def copy(*given):
        if not made:
            made.append(make(*given))
        run = made[0].run
        return replace(
            made[0], run=replace(run, answers=run.answers[range(len(run.answers.predicted))])
        )

    return copy


def study(n_runs, folder):
    """Processor seconds, and the memory in use at the end."""
    started = time.process_time()
    grid = ("grid.model.C", list(range(1, n_runs // 10 + 1)))
    file = ConfigFile.read(folder.parent / "study.yaml", [grid])
    with opened_store(folder) as store, Workers(designs := designs_of(file), 1) as workers:
        found = compare_config(file, designs, store, Consent(), workers)
    assert (
        sum(run.error is None for c in found.records for r in c.runs.values() for run in r)
        == n_runs
    )
    return time.process_time() - started, psutil.Process().memory_info().rss


def measure(n_runs, folder):
    for name in ("fit_on", "fit_exactly", "fit_baseline"):
        setattr(fits, name, made_once(getattr(fits, name)))
    (folder / "study.yaml").write_text(CONFIG)
    _, before = study(20, folder / "warm")
    (new, after), (resumed, _) = (study(n_runs, folder / "out") for _ in range(2))
    each = [1000 * new / n_runs, 1000 * resumed / n_runs, (after - before) / 1024 / n_runs]
    print(
        f"{n_runs:>6,} runs: {each[0]:.2f} ms new, {each[1]:.2f} ms again, {each[2]:.1f} KiB a run"
    )


if __name__ == "__main__":
    if sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            measure(int(sys.argv[1]), Path(scratch))
    else:
        for size in (1000, 10_000):
            subprocess.run([sys.executable, "-m", __spec__.name, str(size)], check=True)
