import json
from statistics import median

import numpy as np
import pytest

import qfs
from qfs import Device
from qfs.backends.profiles import PROFILES
from qfs.circuits import Circuit, gate

SMALL = {
    "name": "small",
    "qubits": {
        1: {"error": 0.001, "readout": [0.01, 0.03], "duration": 1.0, "readout_duration": 100.0},
        2: {"error": 0.5, "readout": 0.04, "duration": 2.0, "readout_duration": 200.0},
        7: {"error": 0.002, "duration": 3.0, "readout_duration": 300.0},
    },
    "couplers": {(1, 2): {"duration": 10.0}, (7, 2): {"duration": 20.0}},
    "gates": ["rz", "sx", "cz"],
    "date": "2026-01-02",
}


def test_medians_count_broken_parts_and_guess_nothing():
    medians = Device(**SMALL).median_errors
    assert medians == {"one_qubit": 0.002, "two_qubit": None, "readout": pytest.approx(0.03)}


def test_a_shot_lasts_as_long_as_its_longest_path_and_readout():
    ops = [gate("sx", 0), gate("cz", (0, 1)), gate("rz", 1, 0.1), gate("sx", 2), gate("cz", (1, 2))]
    circuit, device = Circuit(3, ops, layout=[1, 2, 7]), Device(**SMALL)
    assert device.duration(circuit) == 1 + 10 + 20 + 300
    waiting = circuit.with_ops([*ops, gate("barrier"), gate("sx", 0)])
    assert device.duration(waiting) == 1 + 10 + 20 + 1 + 300
    assert Device.of("profile:iqm_garnet").duration(circuit) is None


@pytest.mark.parametrize("source", [SMALL, *PROFILES])
def test_a_saved_description_comes_back_whole(source, tmp_path):
    device = Device.of(source)
    device.save(tmp_path / "device.json")
    assert Device.of(tmp_path / "device.json") == device == Device.of(str(tmp_path / "device.json"))
    assert (tmp_path / "device.json").stat().st_size < 4000


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_of_version_1_opens(encoding, tmp_path):
    text = """{"format": "qfs-device", "version": 1, "name": "Zürich", "gates": ["prx", "rz", "cz"],
    "qubits": {"3": {"readout": [0.1, 0.2], "t1": 1e-4}, "4": {}}, "couplers": ["4-3"],
    "each_coupler": {"error": 0.01}, "limits": {"max_shots": 9}, "price": {"usd_per_shot": 2}}"""
    (tmp_path / "old.json").write_text(text, encoding=encoding, newline="\r\n")
    device = Device.of(tmp_path / "old.json")
    assert (device.name, device.n_qubits, list(device.couplers)) == ("Zürich", 2, [(4, 3)])
    assert (device.qubits[3].readout, device.qubits[3].t2) == ((0.1, 0.2), None)
    assert (device.part((3, 4)).error, device.limits.max_shots) == (0.01, 9)
    assert device.price.of_job(3, 5) == qfs.Price(usd=30)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": "qfs-device", "version": 2}, "version 2.*Upgrade"),
        ({"couplers": [[1, 3]]}, "1-3 must join two of the listed"),
        ({"couplers": [[1, 2], [2, 1]]}, "both ways"),
        ({"couplers": [{"error": 0.1}]}, "make couplers a mapping"),
        ({"couplers": {"1-2": {"error": 99.2}}}, "couplers.1-2.error: .* less than or equal to 1"),
        ({"gates": ["rz", "sx", "cnot"]}, "Unknown gate 'cnot'"),
        ({"qubits": 8, "each_qubit": {"eror": 0.1}}, "each_qubit.*Did you mean 'error'"),
        ({"each_qubit": {"error": 0.1}}, "must be a list"),
        ({"qubits": 10**9}, "10,000 qubits"),
        ({"qubits": 5000, "couplers": "all"}, "at most 256"),
        ({"colour": "red"}, "colour: unknown setting"),
    ],
)
def test_a_wrong_description_is_refused_with_its_file_and_cause(changes, cause, tmp_path):
    record = Device(**SMALL).to_config() | changes
    (tmp_path / "wrong.json").write_text(json.dumps(record))
    with pytest.raises(qfs.QfsError, match=f"wrong.json: .*{cause}"):
        Device.of(tmp_path / "wrong.json")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not JSON"),
        (b'{"qubits": {', "not JSON"),
        (b"[" * 10**5, "not JSON"),
        (b"\xff\xfe\x00", "not JSON"),
        (b"[1]", "holds no device"),
        (b'"profile:ibm_heron"', "not JSON"),
        (b'{"name": "qiskit:ibm_fez"}', "No installed plugin"),
    ],
    ids=range(7),
)
def test_another_kind_of_file_is_refused(content, cause, tmp_path):
    (tmp_path / "other.json").write_bytes(content)
    with pytest.raises(qfs.InputError, match=cause):
        Device.of(tmp_path / "other.json")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("profile:ionq_fort", "Did you mean 'profile:ionq_forte'"),
        ("native", "describes no machine"),
        ("missing.json", "Cannot read missing.json"),
        (3, "from this int"),
    ],
)
def test_a_source_that_is_no_device_is_refused(source, cause):
    with pytest.raises(qfs.QfsError, match=cause):
        Device.of(source)


def test_a_plugin_reads_its_vendors_records(plugin, tmp_path):
    def read(source):
        if isinstance(source, dict) and "ions" in source:
            gates = ["prx", "rz", "rxx"]
            return Device(name="trap", qubits=source["ions"], couplers="all", gates=gates)
        return None

    plugin(qfs_read_device=read)
    (tmp_path / "trap.json").write_text('{"ions": 4}')
    assert len(Device.of(tmp_path / "trap.json").couplers) == 6
    assert qfs.Executor({"noise": {"ions": 3}}).max_qubits == 3


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("iqm_garnet", "iqm_garnet_device_capabilities.json"),
        ("rigetti_cepheus", "rigetti_device_capabilities.json"),
        ("ionq_forte", "ionq_forte_enterprise_device_capabilities.json"),
    ],
)
def test_a_profile_has_the_medians_of_its_record(name, file, shared_data):
    typical, real = Device.of(f"profile:{name}"), Device.of(shared_data / "devices" / file)
    assert typical.typical and not real.typical
    assert {*map(frozenset, typical.couplers)} == {*map(frozenset, real.couplers)}
    assert typical.median_errors == pytest.approx(real.median_errors, rel=0.02)
    for figure in ("t1", "t2"):
        stated = median(filter(None, (getattr(q, figure) for q in real.qubits.values())))
        assert getattr(typical.qubits[1], figure) == pytest.approx(stated, rel=0.01)
    assert (typical.gates, typical.price, typical.date) == (real.gates, real.price, real.date)
    assert typical.limits.model_dump() | {"min_shots": real.limits.min_shots} == dict(real.limits)


def test_the_heron_profile_has_the_medians_of_ibms_record():
    heron, fez = Device.of("profile:ibm_heron"), Device.of("qiskit:fake_fez")
    assert list(heron.couplers) == list(fez.couplers)
    assert heron.median_errors == pytest.approx(fez.median_errors, rel=0.02)
    assert (heron.gates, heron.price, heron.limits) == (fez.gates, fez.price, fez.limits)


@pytest.mark.parametrize("name", PROFILES)
def test_a_profile_says_what_it_is(name):
    device = Device.of(name)
    assert f"typical figures of {device.date:%Y-%m-%d}" in repr(device)
    assert device.source and None not in device.median_errors.values()


def test_a_description_may_be_written_with_numpy_and_sets():
    plain = Device(name="line", qubits=3, couplers=[(0, 1), (1, 2)], gates=["u", "cz"])
    pairs = list(plain.couplers)
    for qubits, couplers in [(np.int64(3), set(pairs)), (np.arange(3), np.array(pairs))]:
        assert Device(name="line", qubits=qubits, couplers=couplers, gates={"u", "cz"}) == plain
    assert Device.of(plain.to_config() | {"version": 1.0}) == plain
