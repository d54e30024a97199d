"""Noisy kernels and features beside Aer, and what mitigation adds to them."""

from contextlib import suppress

import numpy as np
from qiskit import transpile
from qiskit.circuit.library import zz_feature_map
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qfs
from qfs.backends.profiles import PROFILES
from tests.benchmarks.sweep import Line
from tests.benchmarks.sweep._inputs import KERNEL, LINEAR_ZZ, angles, drawing
from tests.benchmarks.sweep._timing import once, seconds

FEZ = {"noise": "qiskit:fake_fez"}
MAPPING = {"depolarizing_2q": 0.004, "amplitude_damping": 0.0005, "readout": [0.01, 0.02]}
SHOTS, SPREAD = 1000, 0.05


def matrix_seconds(backend, *shape, kernel=KERNEL):
    """On new rows, once the circuit is compiled."""
    kernel(angles(3, *shape[1:]), backend=backend)
    return seconds(lambda X: kernel(X, backend=backend), drawing(*shape))


def aer_seconds_for_a_pair(sample=300):
    """One compiled circuit with a table of bindings, exact, on all cores, fused or not."""
    device = FakeManilaV2()
    pair, back = (zz_feature_map(5, 2, "linear", parameter_prefix=name) for name in "xy")
    pair.barrier()
    pair = transpile(pair.compose(back.inverse()), device, seed_transpiler=0)
    pair.save_probabilities()
    model = NoiseModel.from_backend_properties(device.properties())
    binds = [dict(zip(pair.parameters, angles(10, sample).tolist(), strict=True))]

    def run(fusion):
        options = {"max_parallel_experiments": 0, "fusion_enable": fusion, "fusion_threshold": 1}
        aer = AerSimulator(method="density_matrix", noise_model=model, **options)
        assert aer.run(pair, parameter_binds=binds, shots=1).result().success

    return min(once(run, fusion)[0] for fusion in (False, True)) / sample


def time_narrow():
    pair = aer_seconds_for_a_pair()
    for n_rows in 20, 200:
        ours = matrix_seconds({"noise": "qiskit:fake_manila"}, n_rows, 5)
        work, beside = f"{n_rows} rows on 5 qubits of `fake_manila`", "Aer, scaled from 300 pairs"
        yield Line(work, ours, beside, pair * n_rows * (n_rows - 1) / 2, 0.1)
    floor = matrix_seconds({"noise": MAPPING, "shots": SHOTS}, 200, 6)
    for name in PROFILES:
        ours = matrix_seconds({"noise": name, "shots": SHOTS}, 200, 6)
        yield Line(f"200 rows on 6 qubits of `{name}`", ours, "Under a `noise` mapping", floor, 3)


def time_mitigation():
    """Under coherent errors, all 16 copies are simulated."""
    noises = {
        "a `noise` mapping": MAPPING,
        "`ibm_heron`": "profile:ibm_heron",
        "`ibm_heron` with `over_rotation`": qfs.Device.of("profile:ibm_heron", over_rotation=0.05),
        "`ionq_forte`": "profile:ionq_forte",
    }
    for name, noise in noises.items():
        plain = {"noise": noise, "shots": 4 * SHOTS}
        ours = matrix_seconds(plain | {"mitigation": ["readout", "zne", "twirl"]}, 200, 6)
        work = f"`[readout, zne, twirl]`, 200 rows x 6 qubits, {name}"
        yield Line(work, ours, "Unmitigated", matrix_seconds(plain, 200, 6), 20)


def aer_seconds_for_a_shot(X, error, shots=20):
    """With less to do than qfs: gates as written, and depolarizing noise on CX alone."""
    half = zz_feature_map(X.shape[1], entanglement="linear")
    half = transpile(half, basis_gates=["h", "p", "cx"], optimization_level=1)
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(error, 2), "cx")
    aer = AerSimulator(method="matrix_product_state", noise_model=model, seed_simulator=0)
    first, *others = map(half.assign_parameters, X)
    pairs = [first.compose(other.inverse()).measure_all(inplace=False) for other in others]
    # The difference leaves out what a call costs once.
    (few, _), (many, result) = (
        once(lambda: aer.run(pairs, shots=count).result()) for count in (shots, 2 * shots)
    )
    ones = [bits.count("1") for c in result.get_counts() for bits in c for _ in range(c[bits])]
    kernel = qfs.FidelityKernel(LINEAR_ZZ, bit_flips=round(np.mean(ones)))
    ours = kernel(X[:1], X[1:], backend={"noise": {"depolarizing_2q": error}}).mean()
    assert abs(ours - np.mean(np.array(ones) <= kernel.bit_flips)) < 2 / len(ones) ** 0.5
    return (many - few) / shots / len(pairs)


def time_wide():
    KERNEL(angles(2, 10), backend=FEZ)  # loads the device
    error = 4 / 3 * qfs.Device.of(FEZ["noise"]).median_errors["two_qubit"]
    shot = aer_seconds_for_a_shot(angles(4, 100, SPREAD), error)
    matrix, result = once(lambda: KERNEL.evaluate(angles(100, 100, SPREAD), backend=FEZ))
    work = "100 rows on 100 qubits of `fake_fez`, with compiling"
    yield Line(work, matrix, "Aer's MPS, scaled to 1,000 shots", shot * SHOTS * 4950, 0.001)
    bound, entry = result.info["truncation_error"], np.median(result.values)
    yield Line(
        "The error bound on 100 qubits of `fake_fez`", bound, "Its median entry", entry, 0.001, ""
    )
    ours = matrix_seconds(FEZ, 1000, 100, SPREAD, kernel=qfs.ProjectedKernel(LINEAR_ZZ))
    work = "The projected kernel, 1,000 rows on 100 qubits of `fake_fez`"
    yield Line(work, ours, "The fidelity kernel of 100 rows", matrix, 1)
    narrow, wide = (matrix_seconds({"noise": MAPPING}, 50, n, SPREAD) for n in (50, 400))
    yield Line("50 rows on 400 noisy qubits", wide, "On 50 qubits", narrow, 10)


def time_ring():
    """A ring has twice a line's bonds across each cut."""
    maps = [qfs.ZZFeatureMap(2, shape) for shape in ("circular", "linear")]
    kernels = [qfs.ProjectedKernel(each, observables="z") for each in maps]
    ours, line = (
        once(lambda: kernel(angles(2, 100, SPREAD), backend={"noise": MAPPING}))[0]
        for kernel in kernels
    )
    yield Line("Z of each qubit, 2 rows on a noisy ring of 100", ours, "On a line", line, 10)


def time_refusal():
    feature_map = qfs.ZZFeatureMap(2, "full")

    def refused():
        with suppress(qfs.TooLargeError):
            qfs.FidelityKernel(feature_map)(angles(3, 100), backend=FEZ)
            raise AssertionError("It was simulated.")

    KERNEL(angles(2, 10), backend=FEZ)
    ours = once(refused)[0]
    built = min(once(feature_map.circuit, n)[0] for n in (97, 98, 99))  # each is built only once
    work = "Refusing all pairs of 100 qubits under a device's noise"
    yield Line(work, ours, "Building the circuit", built, 10)
