"""Shots of local means on wide, ideal circuits."""

import numpy as np

import qfs
from qfs.circuits import Batch, Circuit, Expectations, features, gate


def test_each_mean_has_its_closed_form_and_a_binomial_scatter():
    angles = np.linspace(0.3, 2.8, 30)
    ops = [gate("ry", q, x) for q, x in enumerate(features(30))]
    circuit = Circuit(30, [*ops, gate("cx", (3, 4))])
    paulis = ("I" * 29 + "Z", "IIIZZ" + "I" * 25, "X" + "I" * 29, "IIIIZ" + "I" * 25)
    expected = np.r_[np.cos(angles[[29, 4]]), np.sin(angles[0]), np.cos(angles[3:5]).prod()]
    batch = Batch(circuit, np.tile(angles, (3000, 1)), Expectations(paulis))
    (found,) = qfs.Executor({"shots": 200, "seed": 0}).run([batch])
    variance = (1 - expected**2) / 200
    assert (np.abs(found.values.mean(axis=0) - expected) < 4 * np.sqrt(variance / 3000)).all()
    np.testing.assert_allclose(found.values.var(axis=0), variance, rtol=0.1)
    np.testing.assert_allclose(found.variances.mean(axis=0), variance, rtol=0.03)
