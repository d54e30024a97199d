"""The habits of other libraries' users work, or fail with the cure. The manual's page for them
runs in test_docs.py."""

import numpy as np
import pytest
from qiskit.quantum_info import SparsePauliOp
from sklearn.svm import SVC

import qfs

X, Y = np.random.default_rng(0).uniform(0, 1, (6, 2)), [0, 1] * 3
KERNEL = qfs.FidelityKernel(qfs.AngleFeatureMap())


def test_evaluate_serves_as_a_kernel_for_scikit_learn():
    exact = np.prod(np.cos((X[:, None] - X) / 2) ** 2, axis=-1)
    np.testing.assert_allclose(
        SVC(kernel=KERNEL.evaluate).fit(X, Y).decision_function(X),
        SVC(kernel="precomputed").fit(exact, Y).decision_function(exact),
    )
    result = KERNEL.evaluate(X)
    assert not np.shares_memory(np.array(result), result.values)


@pytest.mark.parametrize(
    ("model", "cure"),
    [
        (qfs.VQC(optimizer="cobyla"), "'type': 'scipy', 'method'"),
        (qfs.VQC(optimizer=object()), "Expected an Optimizer.*'type': 'scipy', 'method'"),
        (qfs.VQR(observable=SparsePauliOp("ZI")), "Pauli strings.*first letter is qubit 0's"),
        (qfs.QuantumFeatures(observables=SparsePauliOp("ZI")), "first letter is qubit 0's"),
        (qfs.QSVC(backend="default.qubit"), "pennylane.*'PROVIDER:default.qubit'"),
        (qfs.QSVC(backend={"budget": 10}), "needs a unit.*'shots': 10"),
        (qfs.QSVC(backend={"noise": 0.01}), "'depolarizing_2q': 0.01"),
        (qfs.QSVC(backend={"noise": "iqm_garnet"}), "such as 'profile:"),
    ],
)
def test_a_refusal_names_the_cure(model, cure):
    with pytest.raises(qfs.InputError, match=cure):
        model.fit(X, Y)
