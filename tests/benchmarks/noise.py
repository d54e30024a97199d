"""The noisy engine beside Aer, its memory, and what each mitigation wins back on a fake device."""

import resource
import time
from itertools import product

import numpy as np
from timing import best_time

import qfs

MANILA = "qiskit:fake_manila"
KERNEL = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=2, entanglement="linear"))
ROWS, AER_SAMPLE = 200, 600


def rows(count, width, seed, spread=0.3):
    return np.random.default_rng(seed).normal(np.pi, spread, (count, width))


def memory():
    noise = {"depolarizing_2q": 0.01, "amplitude_damping": 0.002, "readout": [0.02, 0.05]}
    seconds = best_time(lambda seed: KERNEL(rows(ROWS, 8, seed), backend={"noise": noise}), 2)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{ROWS} rows on 8 noisy qubits: {seconds:.2f} s, peak of the process {peak:.2f} GiB")


def aer_seconds_for_a_pair():
    """One compiled circuit with a table of bindings, exact, on all cores, fused or not."""
    from qiskit import transpile
    from qiskit.circuit.library import zz_feature_map
    from qiskit_aer import AerSimulator
    from qiskit_aer.noise import NoiseModel
    from qiskit_ibm_runtime.fake_provider import FakeManilaV2

    device = FakeManilaV2()
    pair, back = (zz_feature_map(5, 2, "linear", parameter_prefix=name) for name in "xy")
    pair.barrier()
    pair = transpile(pair.compose(back.inverse()), device, seed_transpiler=0)
    pair.save_probabilities()
    model = NoiseModel.from_backend_properties(device.properties())
    binds = [dict(zip(pair.parameters, rows(10, AER_SAMPLE, 0).tolist(), strict=True))]

    def run(fusion):
        options = {"max_parallel_experiments": 0, "fusion_enable": fusion, "fusion_threshold": 1}
        aer = AerSimulator(method="density_matrix", noise_model=model, **options)
        assert aer.run(pair, parameter_binds=binds, shots=1).result().success

    return min(best_time(lambda _, f=f: run(f), 2, False) for f in (False, True)) / AER_SAMPLE


def speed():
    def seconds(**settings):
        backend = {"noise": MANILA, **settings}
        return best_time(lambda seed: KERNEL(rows(ROWS, 5, seed), backend=backend), 5)

    own, aer = seconds(), aer_seconds_for_a_pair() * ROWS * (ROWS - 1) / 2
    print(
        f"{ROWS} x {ROWS} on 5 qubits of {MANILA}: native {own:.3f} s, Aer {aer:.1f} s "
        f"(from {AER_SAMPLE} pairs), {aer / own:.0f}x"
    )
    mitigated = seconds(shots=8192, mitigation=["readout", "zne"])
    print(f"  native with 8,192 shots, readout and zne: {mitigated:.3f} s")


def wide_device():
    X = rows(20, 4, 0)
    for state in ("loading the device", "loaded"):
        started = time.perf_counter()
        model = qfs.QSVC(backend={"name": "qiskit:fake_fez", "shots": 1024})
        model.fit(X, X[:, 0] > np.pi)
        seconds = time.perf_counter() - started
        print(f"QSVC, 20 rows, {model.n_qubits_} qubits of fake_fez, {state}: {seconds:.1f} s")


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
    memory()  # first, while the peak is its own
    speed()
    wide_device()
    errors()
    coherent_errors()
    standard_errors()
