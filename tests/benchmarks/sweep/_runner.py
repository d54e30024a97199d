"""Times every feature beside its floor or its fastest peer, and lists the worst first.

Each module runs in a new process and an empty folder, with a journal of its own. The worst line is
the one that is furthest past its aim.
"""

import argparse
import importlib
import logging
import multiprocessing
import os
import pkgutil
import sys
import tempfile
import traceback
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from pathlib import Path

from tests.benchmarks import sweep
from tests.benchmarks.sweep._timing import CPU_VARIABLE

MODULES = [found.name for found in pkgutil.iter_modules(sweep.__path__) if found.name[0] != "_"]
ROOT = Path(__file__).parents[3]


def row(line):
    ours, theirs = (f"{figure(value)} {line.unit}".strip() for value in (line.ours, line.theirs))
    cells = line.work, ours, line.beside, theirs, figure(line.ratio), figure(line.at_most)
    return f"| {' | '.join(cells)} |"


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def run_module(module, word):
    """Its lines, and the names of the cases that failed."""
    lines, failed = [], []
    cases = vars(importlib.import_module(f"{sweep.__name__}.{module}"))
    warnings.simplefilter("ignore")  # such as that a short training has not converged
    logging.getLogger("qfs").setLevel(logging.ERROR)
    for name in [name for name in cases if name.startswith("time_") and word in name]:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            os.environ["QFS_JOURNAL"] = folder
            try:
                for line in cases[name]():
                    print(row(line), file=sys.stderr, flush=True)
                    lines.append(line)
            except Exception:  # such as a missing peer: the other cases go on
                traceback.print_exc()
                failed.append(f"{module}.{name}")
    return lines, failed


def main():
    parser = argparse.ArgumentParser("python -m tests.benchmarks.sweep", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        default=MODULES,
        metavar="MODULE[.WORD]",
        help=f"Any of {', '.join(MODULES)}. A word picks the cases whose names hold it.",
    )
    parser.add_argument("--cpu", action="store_true", help="Count CPU time, on a busy machine.")
    given = parser.parse_args()
    chosen = [name.partition(".")[::2] for name in given.names]
    if unknown := {module for module, _ in chosen}.difference(MODULES):
        parser.error(f"There is no module {min(unknown)}. Choose among {', '.join(MODULES)}.")
    os.environ[CPU_VARIABLE] = "1" if given.cpu else ""
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.getenv("PYTHONPATH"), str(ROOT)]))
    lines, failed = [], []
    for module, word in chosen:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            own, own_failed = process.submit(run_module, module, word).result()
        lines, failed = lines + own, failed + own_failed
    print("| Work | qfs | Beside | Its cost | Ratio | Aim |\n|---|---|---|---|---|---|")
    for line in sorted(lines, key=lambda line: line.ratio / line.at_most, reverse=True):
        print(row(line))
    sys.exit(f"These cases failed: {', '.join(failed)}" if failed else 0)
