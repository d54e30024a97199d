"""Fits one unchanged model, raw and mitigated, on a vendor's offline devices.

``.ci/providers`` runs it for each vendor, in an environment that holds that vendor's package.
"""

import sys

import numpy as np
from sklearn.base import clone

import qfs

X = np.array([[2.7, 2.8], [2.8, 2.6], [2.9, 2.9], [3.5, 3.6], [3.6, 3.4], [3.4, 3.5]])
Y = np.array([0, 0, 0, 1, 1, 1])
FEATURE_MAP = qfs.ZZFeatureMap(reps=2)
MODEL = qfs.QSVC(qfs.FidelityKernel(FEATURE_MAP), bandwidth=None, random_state=0)


def fitted_errors(device, **settings):
    """The error in each entry of the kernel of a model that has learned the rows."""
    model = clone(MODEL).set_params(backend={"name": device, **settings}).fit(X, Y)
    assert model.score(X, Y) == 1
    errors = (model.gram_.values - MODEL.kernel(X))[np.triu_indices(len(X), 1)]
    name = getattr(device, "name", device)
    print(f"{name} {settings}: mean error {errors.mean():.2g}, largest {abs(errors).max():.2g}")
    return errors


def fitted_error(device, **settings):
    return abs(fitted_errors(device, **settings)).max()


def check_noisy(device, shots):
    raw = fitted_errors(device, shots=shots)
    mitigated = fitted_errors(device, shots=shots, mitigation=["readout", "zne"])
    assert abs(mitigated.mean()) < 0.6 * abs(raw.mean()) and abs(mitigated).max() < 0.08


def check_exact(name):
    import pennylane as qml

    for device in (f"pennylane:{name}", qml.device(name, wires=["a", "b", "c"])):
        assert fitted_error(device) < 1e-10
        assert fitted_error(device, mitigation=["readout", "zne"]) < 1e-9
        assert 0 < fitted_error(device, shots=4000) < 0.04
        projected = qfs.ProjectedKernel(FEATURE_MAP)
        np.testing.assert_allclose(projected(X, backend=device), projected(X), atol=1e-10)
        sampled = projected(X, backend={"name": device, "shots": 4000, "seed": 0})
        np.testing.assert_allclose(sampled, projected(X), atol=0.06)


def iqm():
    from iqm.qiskit_iqm import IQMFakeAdonis, IQMFakeDeneb

    # They take no seed, so the shots are many. Deneb's qubits meet through a resonator.
    for device in (IQMFakeAdonis(), IQMFakeDeneb()):
        check_noisy(device, shots=20_000)
    assert fitted_error("qiskit:aer") < 1e-10  # beside IQM's older Qiskit and Aer


def aqt():
    from qiskit_aqt_provider import AQTProvider

    offline = AQTProvider().offline
    assert fitted_error(offline.ideal(), shots=4000) < 0.04  # it takes 2,000 at a time
    check_noisy(offline.noisy(), shots=2000)


CHECKS = {
    "iqm": iqm,
    "aqt": aqt,
    "qulacs": lambda: check_exact("qulacs.simulator"),
    "braket": lambda: check_exact("braket.local.qubit"),
}

if __name__ == "__main__":
    assert "loopback" in sys.modules, "Put tests/cloud/guard on PYTHONPATH."
    CHECKS[sys.argv[1]]()
