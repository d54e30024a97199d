"""A remembered matrix is never one that the user's own code would now give otherwise."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pydantic import ConfigDict, PrivateAttr

import qfs
from qfs.circuits import Result
from qfs.circuits.expansion import Expansion
from qfs.native.reference import ReferenceBackend

X = np.array([[0.1], [0.9], [1.7], [2.2]])
y = [0, 0, 1, 1]
SETTING = {}


def cosines(scale):
    return np.cos(scale * (X - X.T) / 2) ** 2


def gram(kernel, backend=None):
    return qfs.QSVC(kernel, bandwidth=None, backend=backend).fit(X, y).gram_.values


class Scaled(qfs.Kernel):
    def scale(self):
        return SETTING["scale"]

    def compare(self, left, right, executor):
        return Result(np.cos(self.scale() * (left.values - (right or left).values.T) / 2) ** 2)


class ScaledFidelity(qfs.FidelityKernel):
    def embed(self, X, executor):
        return Result(SETTING["scale"] * X)


class Private(Scaled):
    _scale: float = PrivateAttr(default_factory=lambda: SETTING["scale"])

    def scale(self):
        return self._scale


class Long(Scaled):
    model_config = ConfigDict(arbitrary_types_allowed=True)
    table: np.ndarray

    def scale(self):
        return self.table[1000]


class ClosedForm(qfs.AngleFeatureMap):
    def closed_form(self, X, Y):
        return np.cos(SETTING["scale"] * (X - Y.T) / 2) ** 2


class Stretched(qfs.AngleFeatureMap):
    def slot_values(self, X):
        return SETTING["scale"] * X


KERNELS = {
    "global": Scaled,
    "subclass": lambda: ScaledFidelity("angle"),
    "private": Private,
    "array": lambda: Long(table=SETTING["scale"] * np.eye(1, 2000, 1000)[0]),
    "closed form": lambda: qfs.FidelityKernel(ClosedForm()),
    "map": lambda: qfs.FidelityKernel(Stretched()),
}


@pytest.mark.parametrize("make", KERNELS.values(), ids=KERNELS)
def test_a_users_kernel_or_map_is_run_as_it_now_is(make):
    process = qfs.GaussianProcessKernel()
    for SETTING["scale"] in (1.0, 2.0):
        assert_allclose(gram(make()), cosines(SETTING["scale"]), atol=1e-12)
        process.kernel = make()
        if not isinstance(process.kernel, Long):  # pydantic cannot compare arrays
            assert_allclose(process(X), cosines(SETTING["scale"]), atol=1e-12)


@pytest.mark.parametrize("make", KERNELS.values(), ids=KERNELS)
def test_nor_is_its_old_matrix_taken_from_disk(make, tmp_path):
    SETTING["scale"] = 1.0
    for _ in range(2):
        assert_allclose(qfs.write_gram(tmp_path, make(), X), cosines(1), atol=1e-12)
    SETTING["scale"] = 2.0
    with pytest.raises(qfs.InputError, match="differs in its"):
        qfs.write_gram(tmp_path, make(), X)


class Reading(ReferenceBackend):
    def run(self, batch):
        return super().run(replace(batch, values=SETTING["scale"] * batch.values))


class Opening(ReferenceBackend):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.scale = SETTING["scale"]

    def run(self, batch):
        return super().run(replace(batch, values=self.scale * batch.values))


@pytest.mark.parametrize("device", [Reading, Opening])
def test_a_registered_backend_is_asked_again(device, plugin):
    plugin(qfs_backends=lambda: {"mine": device})
    for SETTING["scale"] in (1.0, 2.0):
        assert_allclose(gram(qfs.FidelityKernel("angle"), "mine"), cosines(SETTING["scale"]))


def test_so_is_a_device_that_native_imitates(plugin):
    class Misreading(ReferenceBackend):
        def channels(self, circuit):
            return qfs.NoiseModel(readout=(SETTING["error"], 0)).channels(circuit)

    plugin(qfs_backends=lambda: {"mine": Misreading})
    for SETTING["error"] in (0.1, 0.2):
        found = gram(qfs.FidelityKernel("angle"), {"noise": "mine"})[0, 1]
        assert found == pytest.approx((1 - SETTING["error"]) * cosines(1)[0, 1])


def test_and_a_users_mitigation():
    class Shrink(qfs.Mitigation):
        order: ClassVar[int] = 50

        def expand(self, batch, device, calibrations):
            return Expansion([batch], lambda results: Result(results[0].values / SETTING["scale"]))

    for SETTING["scale"] in (1.0, 2.0):
        found = gram(qfs.FidelityKernel("angle"), {"mitigation": Shrink(), "seed": 0})[0, 1]
        assert found == pytest.approx(cosines(1)[0, 1] / SETTING["scale"])


def test_a_backend_that_says_it_is_cacheable_is_asked_once(plugin):
    class Steady(ReferenceBackend):
        cacheable = True

        def run(self, batch):
            asked.append(batch)
            return super().run(batch)

    asked = []
    plugin(qfs_backends=lambda: {"mine": Steady})
    assert_allclose(gram("fidelity", "mine"), gram("fidelity", "mine"))
    assert len(asked) == 1
