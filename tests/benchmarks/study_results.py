"""The time and memory of all that follows the runs, for studies of 1,000 and of 10,000 runs.

    python -m tests.benchmarks.study_results [SCORE]

The answers are made up, for 50 test rows. ``study.py`` measures the runs themselves. Memory is the
most that Python and NumPy hold beyond the runs' records, in a second pass.
"""

import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from qfs.experiments.compare.study_report import comparison_report
from tests.experiments.made_up import made_up_study

BACKENDS = {f"{shots} shots": {"shots": shots} for shots in (30, 100, 300, 1000, 3000)}


def study(n_runs):
    grid = {"data": ["a", "b", "c", "d"], "n_qubits": range(2, 7), "C": range(1, n_runs // 200 + 1)}
    return made_up_study(grid, BACKENDS, repeats=2, scoring=(sys.argv[1:] or [None])[0])


STEPS = {
    "statistics": lambda found, folder: found.to_dict(),
    "frames": lambda found, folder: (found.runs(), found.to_frame()),
    "tables": lambda found, folder: (found.to_markdown(), found.to_latex()),
    "figures and report": lambda found, folder: comparison_report(found, folder, ["png"]),
}


def seconds(action, *arguments):
    started = time.process_time()
    action(*arguments)
    return time.process_time() - started


def measured(n_runs, folder):
    found = study(n_runs)
    figures = {f"{name}, s": seconds(step, found, folder) for name, step in STEPS.items()}
    figures["save, all in all, s"] = seconds(study(n_runs).save, folder)
    found = study(n_runs)
    tracemalloc.start()
    path = found.save(folder)
    figures["peak memory, MB"] = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return figures | {"report, MB": path.stat().st_size / 1e6}


with tempfile.TemporaryDirectory() as name:
    made_up_study({"C": [1, 2]}, BACKENDS).save(name)  # loads the fonts
    small, large = measured(1_000, Path(name)), measured(10_000, Path(name))
print(f"{'':22} {'1,000':>8} {'10,000':>8} {'Ratio':>6}")
for key in small:
    print(f"{key:22} {small[key]:8.2f} {large[key]:8.2f} {large[key] / small[key]:6.1f}")
