"""Waits, and the coherent errors that a device may state, against closed forms."""

import io
import json

import numpy as np
import pytest
import yaml

import qfs
from qfs.backends.schedule import Wait, schedule
from qfs.circuits import Circuit, Probabilities, gate
from qfs.core.archive import write_archive
from qfs.experiments.config.loading import load_config
from qfs.testing import check_backend
from tests.mitigation.devices import near_pi

KERNEL = qfs.FidelityKernel(qfs.ZZFeatureMap(reps=2, entanglement="linear"))
PULSE, COUPLING, HERON = 1.0, 10.0, "profile:ibm_heron"


def trio(**facts):
    return qfs.Device(
        name="trio",
        qubits=3,
        couplers="all",
        gates=["rz", "sx", "x", "cz"],
        each_qubit={"duration": PULSE},
        each_coupler={"duration": COUPLING},
        **facts,
    )


def ones_after(device, ops, decoupling=None):
    """The chance of a 1 on qubit 0, for gates that run as they are written."""
    circuit = Circuit(3, ops, layout=range(3), decoupling=decoupling)
    batch = qfs.circuits.Batch(circuit, np.empty((1, 0)), Probabilities((0,)))
    return qfs.Executor({"noise": device}).backend.run(batch).values[0, 1]


def waiting(before, after, couplings=3):
    """Qubit 0 waits between two gates, while the others are busy."""
    busy = [gate("barrier"), *[gate("cz", (1, 2))] * couplings, gate("barrier")]
    return [*(gate(name, 0) for name in before), *busy, *(gate(name, 0) for name in after)]


def test_gates_run_as_late_as_they_can_and_meet_at_barriers():
    ops = [gate("sx", 2), gate("cz", (0, 1)), gate("rz", 0, 1.0), gate("cz", (1, 2))]
    found = schedule(Circuit(3, [*ops, gate("barrier"), gate("x", 1)]), trio().gate_time)
    assert found.seconds == 21
    assert sorted(found.waits) == [Wait(0, 2, 9), Wait(2, 0, 10), Wait(6, 0, 1), Wait(6, 2, 1)]


def test_a_wait_relaxes_by_t1_and_dephases_by_t2():
    # Instant pulses leave the wait of 30 as the only time to decay.
    device = qfs.Device.of(trio(), qubits={q: {"t1": 100.0, "t2": 70.0} for q in range(3)})
    assert ones_after(device, waiting(["x"], [])) == pytest.approx(np.exp(-30 / 100))
    assert ones_after(device, waiting(["sx"], ["sx"])) == pytest.approx((1 + np.exp(-30 / 70)) / 2)
    assert ones_after(device, waiting([], ["x"])) == pytest.approx(1)


@pytest.mark.parametrize("detuning", [0.004, {0: 0.004, 1: 1.0}], ids=["all", "some"])
def test_a_detuning_gives_ramsey_fringes_which_decoupling_removes(detuning):
    device, turn = trio(detuning=detuning), 2 * np.pi * 0.004 * 30
    assert ones_after(device, waiting(["sx"], ["sx"])) == pytest.approx(np.cos(turn / 2) ** 2)
    undone = [*waiting(["sx"], []), gate("rz", 0, -turn), gate("sx", 0)]
    assert ones_after(device, undone) == pytest.approx(1)
    for sequence in ("XX", "XY4"):
        assert ones_after(device, waiting(["sx"], ["sx"]), sequence) == pytest.approx(1)


def test_each_pulse_has_a_gates_error_and_needs_room():
    def kept(seconds, sequence):
        qubits = {q: {"duration": seconds, "error": 0.01} for q in range(3)}
        device = qfs.Device.of(trio(), qubits=qubits)
        return 2 * ones_after(device, waiting(["x"], [], couplings=1), sequence) - 1

    assert [kept(2.5, each) for each in (None, "XX", "XY4")] == pytest.approx(
        0.98 ** np.r_[1, 3, 5]
    )
    assert [kept(3.0, each) for each in ("XX", "XY4")] == pytest.approx(0.98 ** np.r_[3, 1])


@pytest.mark.parametrize(("name", "axis"), [("cz", "ZZ"), ("cx", "ZX"), ("ecr", "ZX")])
def test_over_rotations_add_up_in_step(name, axis):
    # Two of these gates leave only a turn about the axis.
    start = [gate("sx", 0), *([gate("h", 1)] if axis == "ZX" else [])]
    device = qfs.Device.of(trio(over_rotation=0.2), gates=["rz", "sx", "x", "h", name])
    twice = [gate(name, (0, 1)), *([gate("x", 0)] if name == "ecr" else [])] * 2
    # With its X undone, an ecr is a quarter turn about ZX.
    expected = np.cos((0.4 + np.pi * (name == "ecr")) / 2) ** 2
    assert ones_after(device, [*start, *twice, gate("sx", 0)]) == pytest.approx(expected)


@pytest.mark.parametrize("mitigation", [[], ["decoupling"]], ids=["plain", "decoupled"])
def test_a_whole_pair_circuit_gives_the_numbers_of_its_halves(mitigation, batches):
    backend = {"noise": qfs.Device.of(HERON, detuning=2e5), "mitigation": mitigation}
    found = KERNEL(near_pi(6, 4), near_pi(6, 4, seed=1), backend=backend)
    (halves,) = batches
    whole = qfs.Executor(backend).backend.run(halves.rows(0, 36))
    np.testing.assert_allclose(whole.values.reshape(6, 6), found, atol=1e-12)


def test_coherent_errors_reach_files_configs_notes_and_saved_models(tmp_path):
    changes, rows = {"detuning": 2e5, "over_rotation": 0.03}, near_pi(6, 3)
    device = qfs.Device.of(HERON, **changes)
    device.save(tmp_path / "coherent.json")
    assert qfs.Device.of(tmp_path / "coherent.json") == device != qfs.Device.of(HERON)

    qfs.Device.of(HERON).save(tmp_path / "plain.json")
    noise = {"device": "plain.json", **changes}
    config = {"data": {"dataset": "iris"}, "backend": {"noise": noise}}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    assert load_config(tmp_path / "config.yaml").backend.noise == device

    backend = {"noise": noise | {"device": tmp_path / "plain.json"}, "mitigation": "decoupling"}
    model = qfs.QSVC(KERNEL, bandwidth=None, backend=backend).fit(rows, np.arange(6) % 2)
    assert "coherent errors other than its detuning and over-rotation" in " ".join(model.notes_)
    (tmp_path / "plain.json").unlink()
    model.save(stream := io.BytesIO())
    loaded = qfs.load(io.BytesIO(stream.getvalue()))
    assert loaded.device_ == device
    np.testing.assert_allclose(loaded.decision_function(rows), model.decision_function(rows))


@pytest.mark.parametrize(
    ("noise", "cause"),
    [
        ({"detuning": 1e5}, "belongs to a device"),
        ({"device": HERON, "detune": 1e5}, "detuning"),
        ({"device": HERON, "detuning": {156: 1e5}}, "qubit 156"),
        ({"device": HERON, "detuning": float("nan")}, "detuning"),
        ({"device": HERON, "over_rotation": 5}, "over_rotation"),
        ({"device": HERON, "over_rotation": True}, "over_rotation"),
    ],
)
def test_bad_coherent_errors_are_refused(noise, cause):
    with pytest.raises(qfs.InputError, match=cause):
        qfs.Executor({"noise": noise})


def test_a_devices_file_selects_no_other(tmp_path):
    (tmp_path / "loop.json").write_text(json.dumps({"device": str(tmp_path / "loop.json")}))
    with pytest.raises(qfs.InputError, match="names no other"):
        qfs.Device.of(tmp_path / "loop.json")


def test_a_saved_model_selects_no_device_through_its_noise():
    model = qfs.QSVC(KERNEL, bandwidth=None).fit(near_pi(4, 2), [0, 1] * 2)
    content = model.saved_content()
    content["settings"]["backend"]["noise"] = {"device": HERON, "detuning": 1e5}
    write_archive(stream := io.BytesIO(), "model", content)
    with pytest.raises(qfs.InputError, match="names another file"):
        qfs.load(io.BytesIO(stream.getvalue()))


def test_the_conformance_suite_follows_waits_and_coherent_errors():
    noise = qfs.Device.of(HERON, detuning=3e5, over_rotation=0.05)
    report = check_backend({"noise": noise}, only=["noise_channels"])
    assert "1 passed" in str(report)
