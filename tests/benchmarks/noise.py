"""What each mitigation wins back on simulated devices, and how true its standard errors are."""

from itertools import product

import numpy as np

import qfs

MANILA = "qiskit:fake_manila"
KERNEL = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=2, entanglement="linear"))


def rows(count, width, seed, spread=0.3):
    return np.random.default_rng(seed).normal(np.pi, spread, (count, width))


def errors():
    choices = [[], ["readout"], ["readout", "zne"], ["readout", "depolarizing"]]
    print("Kernel RMSE over 5 sets of 10 rows; then the least gain of readout and zne in a set")
    print("qubits, shots, mean entry,", *choices)
    for width, spread, shots in [(3, 0.45, 8192), (5, 0.33, 8192), (5, 2.0, 8192), (5, 2.0, 200)]:
        squares, entries = np.zeros((5, len(choices))), []
        for seed in range(5):
            X, upper = rows(10, width, seed, spread), np.triu_indices(10, 1)
            entries.append(KERNEL(X)[upper])
            for k, listed in enumerate(choices):
                backend = {"name": MANILA, "shots": shots, "seed": seed, "mitigation": listed}
                squares[seed, k] = np.mean((KERNEL(X, backend=backend)[upper] - entries[-1]) ** 2)
        least = np.sqrt(squares[:, 0] / squares[:, 2]).min()
        rmse = np.sqrt(squares.mean(axis=0)).round(4)
        print(width, shots, f"{np.mean(entries):.2f}", rmse, f"{least:.1f}x")


def coherent_errors():
    cases = [
        (
            {"detuning": 2e5},
            [[], ["decoupling"], ["readout", "zne"], ["readout", "zne", "decoupling"]],
        ),
        ({"over_rotation": 0.1}, [[], ["zne"], ["twirl", "zne"], ["readout", "twirl", "zne"]]),
    ]
    print("Kernel RMSE over 5 sets of 10 rows, on 4 qubits with 8,192 shots")
    for source, (change, choices) in product(["qiskit:fake_fez", "profile:ibm_heron"], cases):
        device, squares = qfs.Device.of(source, **change), np.zeros(len(choices))
        for seed, (k, listed) in product(range(5), enumerate(choices)):
            X, upper = rows(10, 4, seed), np.triu_indices(10, 1)
            backend = {"noise": device, "shots": 8192, "seed": seed, "mitigation": listed}
            squares[k] += np.mean((KERNEL(X, backend=backend) - KERNEL(X))[upper] ** 2) / 5
        print(source, change, *zip(choices, np.sqrt(squares).round(3).tolist(), strict=True))


def standard_errors():
    row = np.pi + np.linspace(0.2, -0.3, 4)[None]
    others = row + np.outer([0, 0.05, 0.15, 0.25, 0.4], np.cos(np.arange(4)))
    print("Over 300 seeds, for entries of", KERNEL(row, others)[0].round(2))
    for name, strength in [("zne", 0.005), ("zne", 0.085), ("depolarizing", 0.005)]:
        noise = {"depolarizing_2q": strength, "readout": [0.02, 0.05]}
        backend = {"noise": noise, "shots": 1000, "mitigation": ["readout", name]}
        runs = [KERNEL.evaluate(row, others, backend | {"seed": seed}) for seed in range(300)]
        values = np.vstack([run.values for run in runs])
        stated = np.vstack([run.standard_errors for run in runs])
        covered = np.abs(values - values.mean(axis=0)) < 2 * stated
        print(
            f"{name} at {strength}: stated / scatter {(stated.mean(0) / values.std(0)).round(2)}, "
            f"within two standard errors {covered.mean(axis=0).round(2)}"
        )


if __name__ == "__main__":
    errors()
    coherent_errors()
    standard_errors()
