"""Names, missing or unsupported SDKs, and which devices a saved model may select."""

import sys
from importlib import metadata

import pytest

import qfs
from qfs.core import registry
from qfs.core.archive import read_archive, write_archive
from tests.plugins.simulators import MAIN

X, Y = [[0.1, 0.2], [0.3, 0.1], [1.5, 1.7], [1.9, 1.4]], [0, 0, 1, 1]
PACKAGES = {
    "qiskit:aer": "qiskit",
    "pennylane:default.qubit": "pennylane",
    "braket:local": "amazon-braket-sdk",
}
LOCAL = [
    *MAIN,
    *["Qiskit:Aer", "qiskit:fake_manila", "qiskit:FAKE_Manila", "braket:LOCAL_DM"],
    *["pennylane:Default.Qubit", "pennylane:lightning.gpu", "pennylane:default.tensor"],
]
NOT_LOCAL = [
    *["qiskit:ibm_torino", "QISKIT:IBM_Torino", "qiskit:ibm_fake_aer", "qiskit:unheard_of"],
    "braket:arn:aws:braket:::device/quantum-simulator/amazon/sv1",
    "braket:arn:aws:braket:eu-north-1::device/qpu/iqm/local",
    *["pennylane:qiskit.remote", "pennylane:braket.aws.qubit", "pennylane:ionq.simulator"],
    *["pennylane:default.qubit.cloud", "pennylane:lightning.remote", "pennylane"],
]


@pytest.fixture
def saved_for(tmp_path):
    def save(name):
        qfs.QSVC(bandwidth=None, backend="reference").fit(X, Y).save(path := tmp_path / "m.qfs")
        content = read_archive(path, "model")
        content["settings"]["backend"]["name"] = name
        write_archive(path, "model", content)
        return path

    return save


@pytest.mark.parametrize("name", LOCAL)
def test_a_saved_model_keeps_a_local_simulator(name, saved_for):
    assert qfs.load(saved_for(name)).backend["name"] == name


@pytest.mark.parametrize("name", NOT_LOCAL)
def test_a_saved_model_selects_nothing_else(name, saved_for):
    with pytest.warns(UserWarning, match="predicts on 'native'"):
        assert qfs.load(saved_for(name)).backend is None


@pytest.mark.parametrize("name", ["Qiskit:AER", "PennyLane:Default.Qubit", " braket:Local "])
def test_names_ignore_case(name):
    assert qfs.FidelityKernel()(X[:1], X[:2], backend=name)[0, 0] == pytest.approx(1)


@pytest.mark.parametrize(
    ("backend", "message"),
    [
        ("qiskit", "Use qiskit:aer"),
        ("qiskit:aer_simulator", "Use qiskit:aer"),
        ("braket:sv1", "Use braket:local.*ARN"),
        ("pennylane", "default.qubit"),
        ("pennylane:lightning", "lightning.qubit"),
        ("pennylane:null.qubit", "returns zeros"),
        ("pennylane:default.qutrit", "no qubits"),
        ({"name": "pennylane:default.tensor", "shots": 10}, "Leave out `shots`"),
        ({"name": "braket:local", "options": {"batch_size": 2}}, "batch_size"),
        ({"name": "qiskit:aer", "options": {"methd": "statevector"}}, "methd.*method"),
    ],
)
def test_what_cannot_be_honoured_is_refused_with_a_cure(backend, message):
    with pytest.raises(qfs.InputError, match=f"(?s){message}"):
        qfs.FidelityKernel()(X, backend=backend)


@pytest.fixture
def installed(monkeypatch):
    """``installed(vendor, package, version)``, where None stands for a missing package."""
    real = metadata.version

    def pretend(vendor, package, version):
        def version_of(name):
            if name == package and version is None:
                raise metadata.PackageNotFoundError(name)
            return version if name == package else real(name)

        registry.lookup("backend", vendor)
        monkeypatch.setattr(metadata, "version", version_of)
        monkeypatch.delitem(sys.modules, f"qfs_{vendor}.provider")

    return pretend


@pytest.mark.parametrize("name", PACKAGES)
@pytest.mark.parametrize(
    ("version", "cause"),
    [(None, "is not installed"), ("0.1.0", "0.1.0 is installed"), ("99.0", "supports only")],
)
def test_a_missing_or_unsupported_sdk_disables_only_itself(name, version, cause, installed):
    vendor = name.partition(":")[0]
    installed(vendor, PACKAGES[name], version)
    with pytest.raises(qfs.PluginError, match=rf'{cause}.*pip install "\.\[{vendor}\]"'):
        qfs.QSVC(backend=name).fit(X, Y)
    for other in PACKAGES.keys() - {name} | {"native"}:
        assert qfs.QSVC(bandwidth=None, backend=other).fit(X, Y).score(X, Y) == 1


def test_aers_gpu_build_counts_as_aer(installed, monkeypatch):
    installed("qiskit", "qiskit-aer", None)  # that build is the package qiskit-aer-gpu
    assert qfs.Executor("qiskit:aer").backend.name == "qiskit:aer"
    monkeypatch.delitem(sys.modules, "qfs_qiskit.provider")
    monkeypatch.setattr("qiskit_aer.__version__", "0.15.1")
    with pytest.raises(qfs.PluginError, match="qiskit-aer 0.15.1 is installed"):
        qfs.Executor("qiskit:aer")


def test_only_ibms_devices_need_the_newest_qiskit(installed):
    installed("qiskit", "qiskit", "2.1.2")  # as IQM's package holds it
    assert qfs.Executor("qiskit:aer").backend.name == "qiskit:aer"
    with pytest.raises(qfs.PluginError, match="qiskit 2.1.2 is installed"):
        qfs.Executor("qiskit:fake_lima")
