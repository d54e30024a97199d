"""The quantum recommendation algorithm beside its classical twin, and beside plain SVD.

First on five users, where the circuit runs. Then on made-up ratings that are too many for it.
"""

import argparse
import time

import numpy as np

from qfs.recommend import (
    EmulatedRecommender,
    InspiredRecommender,
    PopularityRecommender,
    QuantumRecommender,
    SVDRecommender,
    hit_rate,
    leave_one_out,
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--backend", default="native")
parser.add_argument("--quick", action="store_true", help="use fewer users")
arguments = parser.parse_args()

# The survey of Nader et al. (2020): five users, four titles, 0 for unrated.
survey = [
    [0.8, 0.8, 0.9, 0],
    [0.95, 0.2, 0.1, 0],
    [0.3, 0, 0, 0],
    [0, 0, 0.9, 0.4],
    [0, 0.9, 0.9, 0],
]
print("How often each title is sampled for the last user, at rank 1")
for model in (
    QuantumRecommender(rank=1, phase_bits=5, backend=arguments.backend, random_state=0),
    InspiredRecommender(rank=1, random_state=0),
    SVDRecommender(rank=1, random_state=0),
):
    shares = np.bincount(model.fit(survey).sample(4, 10_000), minlength=4) / 10_000
    print(f"  {model.label:44}{shares.round(2)}, best unrated: {model.recommend(4, 1)[0]}")

rng = np.random.default_rng(0)
n_users, n_items, n_tastes = 100 if arguments.quick else 1000, 300, 5
chances = rng.beta(0.15, 1.5, (n_tastes, n_items))[rng.integers(n_tastes, size=n_users)]
training, held_out = leave_one_out(rng.random(chances.shape) < chances)

print(f"\nHit rate in the top 10, for {n_users} made-up users with {n_tastes} tastes")
emulation = EmulatedRecommender(rank=n_tastes, phase_bits=8)
for model in (
    PopularityRecommender(),
    SVDRecommender(rank=n_tastes),
    InspiredRecommender(rank=n_tastes, random_state=0),
    emulation,
):
    started = time.perf_counter()
    rate = hit_rate(model.fit(training), held_out)
    print(f"  {model.label:44}{rate:.2f} in {time.perf_counter() - started:.2f} s")
size = emulation.registers_
print(
    f"That circuit would need {size.n_qubits} qubits and {size.two_qubit_gates:,} two-qubit gates."
)
