"""Small devices whose errors are known in closed form."""

import numpy as np

import qfs
from qfs.circuits import Batch, Result
from qfs.native.reference import ReferenceBackend

NO_VALUES = np.empty((1, 0))


def measure(circuit, measurement, values=NO_VALUES, **backend):
    return qfs.Executor(backend).run([Batch(circuit, values, measurement)])[0]


def near_pi(count, width, spread=0.3, seed=0):
    """Rows whose ZZ kernel entries are far from 0."""
    return np.random.default_rng(seed).normal(np.pi, spread, (count, width))


def off_diagonal(matrix):
    return matrix[np.triu_indices(len(matrix), 1)]


class Scripted(qfs.Backend):
    """Answers every term with the value listed for the circuit's number of two-qubit gates."""

    capabilities = qfs.Capabilities(exact={"weighted"}, gates={"rz", "sx", "cx"}, noisy=True)

    def __init__(self, answers):
        super().__init__()
        self.answers = answers

    def run(self, batch):
        shape = len(batch), len(batch.measurement.weights)
        return Result(np.full(shape, self.answers[batch.circuit.two_qubit_gates]))


class Optimising(ReferenceBackend):
    capabilities = qfs.Capabilities(exact={"states"}, keeps_folds=False)
