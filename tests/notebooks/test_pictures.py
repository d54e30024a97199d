import base64
import re
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import qfs
from qfs.backends.chip_picture import positions
from qfs.circuits import Circuit, features, gate, weights

X = np.random.default_rng(0).random((12, 3))


def words(shown):
    """Each text of a display's picture, with its element."""
    svg = base64.b64decode(re.search('base64,(.*?)"', shown._repr_html_())[1])
    return [(each.text, each) for each in ElementTree.fromstring(svg).findall(".//{*}text")]


def marked(picture):
    return {int(text) for text, each in words(picture) if "#ffffff" in each.get("style")}


def test_gates_stand_on_their_wires_in_their_order():
    (x,), (w,) = features(1), weights(1)
    ops = [gate("h", 1), gate("barrier"), gate("crz", (1, 0), w * x), gate("ry", 1, x * 1)]
    at = {text: each.attrib for text, each in words(Circuit(2, ops, layout=(7, 3)))}
    assert at.keys() == {"q7", "q3", "H", "RZ(w0*x0)", "RY(x0)"}
    assert at["q3"]["y"] == at["H"]["y"] == at["RY(x0)"]["y"] != at["RZ(w0*x0)"]["y"]
    assert at["RZ(w0*x0)"]["y"] == at["q7"]["y"]
    assert float(at["H"]["x"]) < float(at["RZ(w0*x0)"]["x"]) < float(at["RY(x0)"]["x"])


def test_a_long_circuit_says_what_is_left_out():
    *others, note = sorted((text for text, _ in words(Circuit(9, [gate("h", 0)] * 999))), key=len)
    assert note == f"Cut short: {others.count('H')} of 999 gates."
    overview = Circuit(21, [gate("h", 0)] * 1500)
    assert "Cut short: 1,000 of 1,500 gates." in dict(words(overview))


def test_a_wide_circuit_is_drawn_whole_in_a_small_file():
    picture = qfs.ZZFeatureMap(entanglement="linear").picture(156)
    assert len(picture._repr_html_()) < 150_000
    assert {"Qubit", "140", "reads the row"} <= dict(words(picture)).keys()
    assert not any("Cut short" in text for text, _ in words(picture))


def test_maps_and_ansatz_circuits_show_themselves():
    assert "RZ(2*x3)" in dict(words(qfs.ZZFeatureMap()))
    assert "on 3 columns" in qfs.PackedFeatureMap(qubits=2)._repr_html_()  # it takes no more
    assert "RZ(w23)" in dict(words(qfs.LayeredAnsatz(depth=2)))
    own = qfs.Ansatz.from_circuit("input float a; qubit[2] q; rx(a) q[1];")
    assert dict(words(own)).keys() == {"q0", "q1", "RX(w0)"}
    assert qfs.ZZFeatureMap(entanglement=[(0, 9)])._repr_html_() is None  # its repr shows


@pytest.mark.parametrize("name", ["ibm_heron", "rigetti_cepheus", "iqm_garnet"])
def test_on_a_lattice_only_coupled_qubits_are_close(name):
    device = qfs.Device.of(f"profile:{name}")
    qubits = list(device.qubits)
    distances = squareform(pdist(positions(qubits, device.couplers)))
    close = np.argwhere(np.triu(distances < 1.2, 1))
    assert {(qubits[a], qubits[b]) for a, b in close} == device.couplers.keys()
    assert distances[np.triu_indices(len(qubits), 1)].min() > 0.7


@pytest.mark.parametrize("copies", [1, 3])
def test_a_plan_marks_the_qubits_that_run(copies):
    backend = {"noise": "profile:iqm_garnet", "shots": 10, "copies": copies}
    model = qfs.QSVC(qfs.FidelityKernel(qfs.ZFeatureMap()), bandwidth=1.0, backend=backend)
    plan = qfs.plan(model, X, np.arange(12) % 2)
    used = set(plan.runs[0].jobs[0].programs[0].batch().circuit.layout)
    assert len(used) == 3 * copies and marked(plan.picture()) == used
    assert ("the first of 3 copies" in str(plan)) == (copies == 3)


def test_saving_neither_takes_nor_changes_the_users_style(tmp_path):
    picture = qfs.Device.of("profile:ionq_forte").picture([0, 9])
    picture.save(tmp_path / "plain.svg")
    with matplotlib.rc_context({"text.usetex": True, "font.size": 40, "savefig.bbox": "tight"}):
        before = matplotlib.rcParams.find_all("^(?!backend$)")
        for name, start in {"a.svg": b"<?xml", "a.PNG": b"\x89PNG", "a.pdf": b"%PDF"}.items():
            picture.save(tmp_path / name)
            assert (tmp_path / name).read_bytes().startswith(start)
        assert matplotlib.rcParams.find_all("^(?!backend$)") == before
    assert (tmp_path / "a.svg").read_bytes() == (tmp_path / "plain.svg").read_bytes()


def test_what_cannot_be_drawn_is_refused(tmp_path):
    garnet = qfs.Device.of("profile:iqm_garnet")
    huge = qfs.Device(name="huge", qubits=5000, couplers=[], gates=["rz", "sx", "cz"])
    ideal = qfs.plan(qfs.QSVC(bandwidth=1.0), X, np.arange(12) % 2)
    for call, message in [
        (lambda: garnet.picture([0, 1]), "has qubit 0, which profile:iqm_garnet lacks"),
        (lambda: garnet.picture().save(tmp_path / "chip.jpg"), "End it in .svg, .png or .pdf"),
        (huge.picture, "holds 1,200 qubits"),
        (ideal.picture, "no layout to draw"),
        (qfs.TreeAnsatz().picture, "as in n_qubits=4"),
    ]:
        with pytest.raises(qfs.QfsError, match=message):
            call()
    assert "<img" not in huge._repr_html_() + ideal._repr_html_()
