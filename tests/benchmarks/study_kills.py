"""Kills a study with SIGKILL at random moments, and sets it beside an undisturbed one.

    python -m tests.benchmarks.study_kills [--kills 20] [--seed 0]

A third of the runs are paid, on a stand-in whose queue is a folder. The undisturbed study runs in
one process, and the killed one at times with two workers. Two commands at once then finish it.
"""

import argparse
import random
import sys
import tempfile
from pathlib import Path

from tests.experiments.killing import Place, without_times
from tests.experiments.shop import paid_for

CONFIG = """
data: {dataset: wine, test_size: 0.8}
grid:
  model.kernel.feature_map: [packed, zz]
  model.n_qubits: [2, 3, 4]
backends:
  - {label: ideal}
  - {label: Garnet, noise: "profile:iqm_garnet", shots: 200}
  - {label: paid, name: shop, shots: 50, budget: {usd: 6}, options: {folder: jobs}}
repeats: 3
"""


def main(kills, seed, folder):
    calm, killed = Place(folder / "calm", CONFIG), Place(folder / "killed", CONFIG)
    said = (process := calm.start("--jobs", "1")).communicate()[1]
    if process.returncode or "failed" in said:
        sys.exit(said)
    rng, kept, repeated, orphans = random.Random(seed), {}, 0, 0
    for n_fits in sorted(rng.choices(range(1, len(calm.stored())), k=kills)):
        process = killed.start("--jobs", rng.choice("12"))
        orphans += len(killed.kill_after(process, max(n_fits, len(kept) + 1), rng.uniform(0, 0.1)))
        now = killed.stored()
        repeated += sum(now.get(name) != written for name, written in kept.items())
        print(
            f"killed with {len(kept := now)} fits and {len(paid_for(killed.jobs))} jobs", flush=True
        )
    both = [killed.start("--jobs", "2") for _ in range(2)]
    for process in both:
        process.communicate()
    repeated += sum(killed.stored().get(name) != written for name, written in kept.items())
    tables = [without_times(place.out / "runs.csv") for place in (calm, killed)]
    checks = {
        f"the same runs.csv, of {len(tables[0])} runs": tables[0].equals(tables[1]),
        f"the same {len(paid_for(calm.jobs))} jobs": paid_for(calm.jobs) == paid_for(killed.jobs),
        "no stored fit made again": not repeated,
        "no process left behind": not orphans,
        "two commands at once both succeed": not any(each.returncode for each in both),
    }
    for check, holds in checks.items():
        print(f"{'yes' if holds else 'NO ':4}{check}")
    return all(checks.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not main(**vars(parser.parse_args()), folder=Path(scratch)))
