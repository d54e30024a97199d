"""The ideal simulators that the tests in this folder run on."""

import pytest


def aer(**options):
    return {"name": "qiskit:aer", "options": options}


MAIN = [
    "native",
    "qiskit:aer",
    "pennylane:default.qubit",
    "pennylane:lightning.qubit",
    "pennylane:default.mixed",
    "braket:local",
    "braket:local_dm",
]
EVERY = {name: {"name": name} for name in MAIN} | {
    "aer sampler": aer(sampler="aer"),
    "aer density_matrix": aer(method="density_matrix"),
    "aer matrix_product_state": aer(method="matrix_product_state"),
}

on_every_simulator = pytest.mark.parametrize("backend", EVERY.values(), ids=EVERY)
on_main_simulators = pytest.mark.parametrize("backend", [EVERY[name] for name in MAIN], ids=MAIN)
