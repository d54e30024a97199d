"""Real devices' records, read into ``qfs.Device``."""

import json
import subprocess
import sys

import pytest

import qfs

GARNET = "iqm_garnet_device_capabilities.json"
FORTE = "ionq_forte_enterprise_device_capabilities.json"
CEPHEUS = "rigetti_device_capabilities.json"


@pytest.fixture
def record(shared_data):
    return lambda name: json.loads((shared_data / "devices" / name).read_bytes())


@pytest.mark.parametrize(
    "name, qubits, gates, two_qubit, readout, usd",
    [
        (GARNET, 20, "cz prx rz", 0.00413, 0.0185, 0.00145),
        ("emerald_properties_251106.json", 54, "cz prx rz", 0.00541, 0.0319, 0.0016),
        (CEPHEUS, 107, "cz rz sx sxdg x", 0.01159, 0.041, 0.000425),
        (FORTE, 36, "rz rzz sx sxdg x", 0.0075, 0.0045, 0.08),
    ],
)
def test_the_published_figures(shared_data, name, qubits, gates, two_qubit, readout, usd):
    device = qfs.Device.of(shared_data / "devices" / name)
    medians = device.median_errors
    assert (round(medians["two_qubit"], 5), round(medians["readout"], 4)) == (two_qubit, readout)
    assert (device.n_qubits, device.gates) == (qubits, tuple(gates.split()))
    assert device.price.usd_per_shot == usd


def test_iqm_agrees_with_the_figures_that_it_states_in_its_own_form(record):
    device, own = qfs.Device.of(record(GARNET)), record(GARNET)["provider"]["properties"]
    for labels, pair in own["two_qubit"].items():
        assert device.part(tuple(map(int, labels.split("-")))).error == 1 - pair["fCZ"]
    for label, stated in own["one_qubit"].items():
        qubit = device.qubits[int(label)]
        assert qubit.readout == (stated["readout_error_0_to_1"], stated["readout_error_1_to_0"])
        assert (qubit.error, qubit.t1) == (1 - stated["f1Q_simultaneous_RB"], stated["T1"])
        assert qubit.duration is None


def test_ionq_states_one_figure_for_all_its_qubits(record):
    device = qfs.Device.of(record(FORTE))
    qubit, coupler = device.qubits[35], device.part((35, 0))
    assert (qubit.error, qubit.t1, qubit.t2) == pytest.approx((0.0001, 188, 0.95))
    assert (qubit.duration, coupler.duration, qubit.readout_duration) == (63e-6, 650e-6, 250e-6)
    limits = device.limits
    assert (limits.min_shots, limits.max_shots, limits.max_gates) == (100, 5000, 2000)
    assert (len(device.couplers), str(device.date)) == (36 * 35 // 2, "2026-05-03")


def test_what_a_record_does_not_state_is_unknown(record):
    bare = {key: part for key, part in record(GARNET).items() if key != "standardized"}
    assert set(qfs.Device.of(bare).median_errors.values()) == {None}


def test_rigettis_broken_qubits(record):
    qubits = qfs.Device.of(record(CEPHEUS)).qubits
    assert [label for label, qubit in qubits.items() if not qubit.works] == [37, 41, 45, 69]


def test_the_sdks_object_and_the_whole_reply_give_the_same(record):
    from braket.schema_common import BraketSchemaBase

    for name in (GARNET, FORTE):
        text, device = json.dumps(record(name)), qfs.Device.of(record(name))
        assert qfs.Device.of(BraketSchemaBase.parse_raw_schema(text)) == device
        assert qfs.Device.of({"deviceName": device.name, "deviceCapabilities": text}) == device


@pytest.mark.parametrize(
    "change, message",
    [
        ({"paradigm": {"qubitCount": 34}}, "simulator"),
        ({"service": {}}, "damaged.*shotsRange"),
        ({"standardized": {"oneQubitProperties": []}}, "damaged"),
        ({"deviceCapabilities": "{"}, "damaged"),
    ],
)
def test_a_record_that_cannot_be_read(record, change, message):
    with pytest.raises(qfs.InputError, match=message):
        qfs.Device.of(record(GARNET) | change)


def test_it_needs_no_sdk(shared_data):
    program = (
        "import sys; sys.modules.update(dict.fromkeys(['braket', 'boto3', 'botocore']))\n"
        "import qfs; print(qfs.Device.of(sys.argv[1]).n_qubits)"
    )
    command = [sys.executable, "-c", program, shared_data / "devices" / FORTE]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "36\n"
