import numpy as np
import pennylane as qml
import pytest
from qfs_pennylane import provider
from qfs_pennylane.catalogue import installed_devices

import qfs

X = np.array([[0.1, 0.9], [1.7, -0.4], [2.5, 0.3]])
CLOSED_FORM = np.prod(np.cos((X[:, None] - X) / 2) ** 2, axis=-1)
KERNEL = qfs.FidelityKernel(qfs.AngleFeatureMap())


@pytest.fixture
def install(monkeypatch):
    """``install(name, error)`` adds a device that is default.qubit inside."""
    opened, real = [], qml.device

    def add(name, error=None):
        def device(asked, wires, **arguments):
            opened.append((asked, arguments))
            if error:
                raise error
            return real("default.qubit", wires=wires, seed=0)

        monkeypatch.setattr(provider, "installed_devices", lambda: [name, *installed_devices()])
        monkeypatch.setattr(qml, "device", device)
        return opened

    return add


def test_a_gpu_device_that_is_not_installed_says_what_to_install(monkeypatch):
    monkeypatch.setattr(provider, "installed_devices", lambda: ["default.qubit"])
    with pytest.raises(qfs.UnsupportedError, match="GPU.*pip install pennylane-lightning-gpu"):
        KERNEL(X, backend="pennylane:lightning.gpu")


def test_a_gpu_device_without_a_gpu_is_a_clear_error(install):
    install("lightning.amdgpu", ValueError("No supported device found"))
    with pytest.raises(qfs.UnsupportedError, match="No supported device.*has a GPU"):
        KERNEL(X, backend="pennylane:lightning.amdgpu")


def test_a_gpu_device_is_opened_by_its_name_with_its_arguments(install):
    opened = install("lightning.gpu")
    backend = {"name": "pennylane:lightning.gpu", "options": {"arguments": {"use_async": True}}}
    np.testing.assert_allclose(KERNEL(X, backend=backend), CLOSED_FORM, 0, 1e-10)
    assert [(name, arguments["use_async"]) for name, arguments in opened] == [
        ("lightning.gpu", True)
    ]


def test_an_unknown_device_is_not_opened_without_a_budget(install):
    opened = install("acme.qubit")
    with pytest.raises(qfs.QfsError, match="budget"):
        KERNEL(X, backend="pennylane:acme.qubit")
    assert not opened
    backend = {"name": "pennylane:acme.qubit", "shots": 1000, "budget": {"shots": 3000}}
    np.testing.assert_allclose(KERNEL(X, backend=backend), CLOSED_FORM, 0, 0.07)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"shots": 5}, "beside `name`"),
        ({"api_key": "abc"}, "vendor's own store"),
        ({"login": {"auth": "abc"}}, "vendor's own store"),
        ({"unheard_of": 1}, "unheard_of.*options.arguments"),
    ],
)
def test_wrong_arguments_are_refused(arguments, message):
    with pytest.raises(qfs.InputError, match=message):
        KERNEL(X, backend={"name": "pennylane:default.qubit", "options": {"arguments": arguments}})


def test_shots_that_pennylane_could_not_hold_are_refused(monkeypatch):
    monkeypatch.setattr("qfs.core.memory.available_memory", lambda: 2**27)
    with pytest.raises(qfs.TooLargeError, match="shots on 'pennylane:default.qubit'"):
        KERNEL(X, backend={"name": "pennylane:default.qubit", "shots": 5 * 10**6})
