"""CPU time and peak memory to read, split and encode tables of 20 columns.

Usage: python tests/benchmarks/reading.py
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

KINDS = ("numbers", "decimal commas", "numbers, text and dates", "text")


def write(path, kind, n_rows):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(n_rows, 20)).round(6)).add_prefix("x")
    rows["y"] = np.where(rows["x0"] + rows["x1"] * rows["x2"] > 0, "yes", "no")
    sizes = {KINDS[2]: [2, 3, 5, 12, 40], "text": [60] * 20}.get(kind, [])
    for i, size in enumerate(sizes):
        rows[f"x{19 - i}"] = rng.choice([*(f"word {j}" for j in range(size)), ""], n_rows)
    if kind == KINDS[2]:
        moments = pd.to_datetime(rng.integers(16 * 10**8, 17 * 10**8, n_rows), unit="s")
        for i, spelling in enumerate(["%Y-%m-%dT%H:%M:%S+01:00", "%d/%m/%Y", "%H:%M"]):
            rows[f"x{10 + i}"] = moments.strftime(spelling)
        rows["x13"] = [f"customer {i}" for i in range(n_rows)]
        rows["x14"] = [f"${price:,.2f}" for price in rng.uniform(0, 5000, n_rows)]
    marks = {"sep": ";", "decimal": ","} if kind == "decimal commas" else {}
    rows.to_csv(path, index=False, **marks)


def measure(path):
    from qfs.experiments.config.schema import DataConfig
    from qfs.experiments.data import Data

    started = time.process_time()
    Data.load(DataConfig(path=path)).split(0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{time.process_time() - started:.1f} s, {peak:.1f} GiB")


def in_own_process(*arguments):
    """A peak never falls, and is inherited, so each step has a process to itself."""
    return subprocess.check_output([sys.executable, __file__, *map(str, arguments)], text=True)


match sys.argv[1:]:
    case [path, kind, n_rows]:
        write(path, kind, int(n_rows))
    case [path]:
        measure(path)
    case _:
        print("| Columns | 50,000 rows | 500,000 rows |\n|---|---|---|")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "table.csv")
            for kind in KINDS:
                cells = []
                for n_rows in (50_000, 500_000):
                    in_own_process(path, kind, n_rows)
                    cells.append(in_own_process(path).strip())
                print(f"| {kind.capitalize()} | {' | '.join(cells)} |")
