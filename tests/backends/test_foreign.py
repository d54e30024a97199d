"""The hook through which any SDK's device objects become backends."""

import numpy as np
import pytest

import qfs
from qfs.backends import AdaptedBackend, Adapter
from qfs.backends.traits import traits
from tests.fresh_process import run_python

X = np.array([[0.1, 0.9], [1.7, -0.4]])


class Machine:
    name = "north wing"

    def __init__(self, bias=0.0, api_key="a", log=None):
        self._bias, self.api_key, self.log, self.n_runs = bias, api_key, log, 0


class MachineBackend(AdaptedBackend):
    capabilities = qfs.Capabilities(exact={"states"})

    def run(self, batch):
        self.source.n_runs += 1
        return qfs.Executor("reference").run([batch])[0]


class MachineAdapter(Adapter):
    def is_device(self, source):
        return isinstance(source, Machine)

    def name_of(self, device):
        return device.name

    def open(self, foreign, options):
        return MachineBackend(foreign, options)


def test_another_sdk_offers_its_objects_through_the_hook(plugin):
    with pytest.raises(qfs.InputError):
        qfs.Executor(Machine())
    plugin(qfs_adapters=lambda: {__name__.partition(".")[0]: MachineAdapter})
    kernel, machine = qfs.FidelityKernel(), Machine()
    for n_runs in (1, 2):  # an object may have changed, so no matrix is remembered for it
        np.testing.assert_allclose(kernel(X, backend=machine), kernel(X), atol=1e-10)
        assert machine.n_runs == n_runs
    assert qfs.Executor(machine).backend.name == "object:north_wing"


def test_settings_tell_objects_apart_and_their_use_does_not():
    used = Machine(api_key="renewed", log=[3, 5])
    used.n_runs, used.last_task_arn = 7, "task/7"
    assert traits(used) == traits(Machine())
    others = [Machine(0.1), Machine([0.1, 0.2]), Machine({"a": 0.1}), Machine(np.ones(2))]
    assert len({repr(traits(each)) for each in [Machine(), *others]}) == 5


def test_no_sdk_is_imported_for_an_object_that_is_not_its_own():
    program = """
import contextlib, sys, qfs
class Device: name = "stranger"
for backend in (Device(), {"name": Device()}, {"noise": Device()}):
    with contextlib.suppress(qfs.InputError):
        print(qfs.Executor(backend))
print(sys.modules.keys() & {"qiskit", "qiskit_aer", "pennylane", "braket"})
"""
    assert run_python("-c", program).strip() == "set()"
